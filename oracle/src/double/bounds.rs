//! Measures the real error of each level of the f64 functions against the bound that it claims.

use super::{Args, families, inputs, midpoints, scaled};
use crate::library::{Path, Tested};
use crate::{precise, sweep};
use roundonce_check::Random;
use roundonce_check::math::Subject;
use roundonce_ir::{DType, Math};
use roundonce_math::math::probe;
use rug::Float;

/// The share of its bound that an error may reach.
const LIMIT: f64 = 0.75;
const PRECISION: u32 = 320;

/// The largest ratio of an error to its bound.
#[derive(Default)]
struct Worst {
    ratio: f64,
    args: Args,
    count: usize,
}

impl Worst {
    fn add(&mut self, args: Args, error: Float, bound: Float) {
        let ratio = if error.is_zero() { 0.0 } else { (error / bound).to_f64().abs() };
        let ratio = if ratio.is_nan() { f64::INFINITY } else { ratio };
        if ratio > self.ratio {
            (self.ratio, self.args) = (ratio, args);
        }
        self.count += 1;
    }
}

fn magnitude(words: &[f64]) -> Float {
    words.iter().fold(Float::new(PRECISION), |sum, &word| sum + word).abs()
}

/// Where the cold levels claim no bound: they give only the first term of a series and the sign of
/// the next, or a power that is far outside the range. Near a root of `lgamma` their error is absolute.
fn is_exempt(function: Math, [x, y]: Args) -> bool {
    match function {
        Math::Silu | Math::Gelu => x.abs() < scaled(1.0, -69),
        Math::Atan => x.abs() > scaled(1.0, 69),
        Math::Atan2 => (x / y).abs().min((y / x).abs()) < scaled(1.0, -69),
        Math::Tgamma => x.abs() < scaled(1.0, -119),
        Math::Lgamma => core_math::lgamma(x).abs() < scaled(1.0, -10),
        Math::Pow => (y * core_math::log2(x.abs())).abs() > 1100.0,
        _ => false,
    }
}

/// The fast path, and the double-word and quad-word levels.
fn measure(function: Math, count: usize) -> [Worst; 3] {
    let [mut fast, mut double, mut quad] = <[Worst; 3]>::default();
    let random = &mut Random::named(function.name());
    let mut rows = families::particular(function);
    random.shuffle(&mut rows);
    rows.truncate(count / 8);
    rows.resize_with(count, || inputs::any(function, random));
    rows.extend(midpoints::all(function));
    for (i, args) in rows.into_iter().enumerate() {
        let given = &args[..function.arity()];
        let exact = |precision| precise::evaluate(function, args, precision).0.abs();
        if let Some(claim) = probe::fast(function, given) {
            let error = magnitude(&claim.words) * claim.scale.abs() - exact(128);
            // The bound of a tiny result can underflow. One word alone is 2^-1075 or more from a tie.
            let floor = Float::with_val(53, u32::from(claim.words[1] == 0.0)) >> 1100_u32;
            fast.add(args, error, floor.max(&Float::with_val(53, claim.error)) * claim.scale);
        }
        if i % 8 == 0
            && !is_exempt(function, args)
            && let Some(claim) = probe::accurate(function, given)
        {
            let exact = exact(PRECISION);
            let error = (magnitude(&claim.double) << claim.double_exponent) - &exact;
            double.add(args, error, exact.clone() >> probe::DOUBLE_BITS);
            let error = (magnitude(&claim.quad) << claim.quad_exponent) - &exact;
            quad.add(args, error, exact >> probe::QUAD_BITS);
        }
    }
    [fast, double, quad]
}

/// `EFFORT=N` takes N times as many inputs, and `--nocapture` shows the ratios.
#[test]
fn no_error_comes_near_its_bound() {
    let effort = sweep::setting("EFFORT").unwrap_or(1) as usize;
    let mut failures = String::new();
    for &function in Math::ALL {
        // MPFR's error and gamma functions are slow.
        let is_slow =
            matches!(function, Math::Erf | Math::Erfc | Math::Gelu | Math::Tgamma | Math::Lgamma);
        let count = effort * if is_slow { 8_000 } else { 32_000 };
        let levels = ["fast", "double", "quad"].into_iter().zip(measure(function, count));
        print!("{:8}", function.name());
        for (level, Worst { ratio, args, count: measured }) in levels {
            print!("  {level} {ratio:9.3e} of {measured:6}");
            if ratio > LIMIT || measured < count / 32 {
                let (name, bits) = (function.name(), &args.map(f64::to_bits)[..function.arity()]);
                failures += &format!(
                    "{name}{bits:016x?} ({:e}): {level} has {ratio:.3e} of its bound, in {measured} inputs\n",
                    args[0]
                );
            }
        }
        println!();
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn few_ordinary_inputs_take_the_cold_path() {
    const COUNT: usize = 200_000;
    let mut failures = Vec::new();
    for &function in Math::ALL {
        let random = &mut Random::named(function.name());
        let is_cold = |args: &Args| {
            !probe::fast(function, &args[..function.arity()]).is_some_and(|fast| fast.settled)
        };
        let cold = (0..COUNT).map(|_| inputs::ordinary(function, random)).filter(is_cold).count();
        println!("{:8}  {cold} of {COUNT} are cold", function.name());
        failures.extend((cold >= COUNT / 1000).then_some((function, cold)));
    }
    assert!(failures.is_empty(), "{failures:?} of {COUNT}");
}

/// The long check tries every family, on the scalar library too.
#[test]
fn the_jit_is_right_on_each_functions_own_families() {
    let mut compared = 0;
    for subject in Subject::all().filter(|subject| subject.ty == DType::F64) {
        let rows = families::particular(subject.function);
        if rows.is_empty() {
            continue;
        }
        let operands = super::operands(subject, &rows);
        let [mut expected, mut results] = [(); 2].map(|()| vec![0; operands[0].len()]);
        super::fill(subject, [&operands[0], &operands[1]], &mut expected, super::quick);
        let wrong = Tested::new(subject, Path::Jit).count_wrong(&operands, &expected, &mut results);
        assert_eq!(wrong, 0, "{subject}");
        compared += rows.len();
    }
    assert!(compared > 200_000, "{compared}");
}
