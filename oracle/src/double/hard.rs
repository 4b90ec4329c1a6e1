//! Finds f64 inputs whose results lie near a tie.

use super::{Args, families, inputs, midpoints, stepped};
use crate::precise;
use roundonce_check::Random;
use roundonce_ir::Math;
use rug::Float;

/// The result's magnitude in units in the last place, unless it is far outside the range.
fn units(function: Math, args: Args, precision: u32) -> Option<Float> {
    let value = precise::evaluate(function, args, precision).0.abs();
    let exponent = value.get_exp().filter(|exponent| (-1075..=1024).contains(exponent))?;
    Some(value >> (exponent - 53).max(-1074))
}

/// Log₂ of the result's relative distance from a tie.
pub fn closeness(function: Math, args: Args) -> f64 {
    closeness_at(function, args, 2400)
}

fn closeness_at(function: Math, args: Args, precision: u32) -> f64 {
    let Some(units) = units(function, args, precision) else { return 0.0 };
    let distance = Float::with_val(53, (units.clone().fract() - 0.5_f64).abs() / units);
    distance.log2().to_f64()
}

/// Where one step of the argument moves the result by nearly a whole number of units, the result's
/// fraction drifts slowly, and Newton's method finds where it crosses a half.
fn slide(function: Math, [mut x, y]: Args) -> Option<Args> {
    for _ in 0..6 {
        let here = units(function, [x, y], 192)?;
        let step = units(function, [stepped(x, 1), y], 192)? - &here;
        let drift = (step.clone() - step.round()).to_f64();
        let steps = ((0.5_f64 - here.fract()).to_f64() / drift).round();
        if drift.abs() > 0.01 || steps.is_nan() || steps.abs() > 4e15 {
            return None;
        } else if steps == 0.0 {
            return Some([x, y]);
        }
        x = stepped(x, steps as i64);
    }
    None
}

/// What sliding makes of some random inputs, and of the small ones that suit it best.
pub fn near_ties(function: Math, tries: usize) -> Vec<Args> {
    let random = &mut Random::named(function.name());
    let start = |_| {
        let [x, y] = inputs::any(function, random);
        [if random.below(4) == 0 { inputs::in_binades(-54, -8, random) } else { x }, y]
    };
    (0..tries).map(start).filter_map(|args| slide(function, args)).collect()
}

fn ranked(function: Math, rows: Vec<Args>) -> Vec<(f64, Args)> {
    let mut rows: Vec<_> =
        rows.into_iter().map(|args| (closeness_at(function, args, 192), args)).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows
}

/// The few to record: the hardest of some ordinary inputs, a spread of the near-ties among the
/// families, and some of the function's own family, whether near a tie or not.
pub fn cases(function: Math) -> Vec<Args> {
    let random = &mut Random::new(0);
    let ordinary = (0..1 << 15).map(|_| inputs::ordinary(function, random)).collect();
    let mut cases: Vec<Args> = ranked(function, ordinary)[..2].iter().map(|row| row.1).collect();
    let mut ties = ranked(function, families::all(function));
    ties.retain(|row| row.0 < -85.0);
    cases.extend(ties.iter().step_by(ties.len() / (5 * function.arity()) + 1).map(|row| row.1));
    let mut particular = families::particular(function);
    random.shuffle(&mut particular);
    cases.extend(particular.iter().take(2 * function.arity()));
    cases.extend(midpoints::inexact(function));
    cases
}
