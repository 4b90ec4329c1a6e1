//! Arrays of f64 inputs that are all hard to round.

use roundonce_check::vectors::{self, VectorFile};
use roundonce_core::math::function::Function;
use roundonce_core::math::probe;
use std::path::Path;

const COUNT: usize = 1 << 10;
const TRIES: usize = 1 << 22;

/// `COUNT` of them, repeated if there are fewer, or none.
fn filled(inputs: impl Iterator<Item = [f64; 2]> + Clone) -> Vec<[f64; 2]> {
    inputs.cycle().take(COUNT).collect()
}

/// The share of `ordinary` inputs that the fast path does not settle, and an array of those.
pub fn cold(function: Function, ordinary: impl Iterator<Item = [f64; 2]>) -> (f64, Vec<[f64; 2]>) {
    let is_cold = |args: &[f64; 2]| {
        !probe::fast(function, &args[..function.arity()]).is_some_and(|fast| fast.settled)
    };
    let cold: Vec<_> = ordinary.take(TRIES).filter(is_cold).collect();
    (cold.len() as f64 / TRIES as f64, filled(cold.into_iter()))
}

/// The inputs nearest to a tie, of the function's vector files in and below `folder`.
pub fn hardest(function: Function, folder: &Path) -> Vec<[f64; 2]> {
    let found = vectors::find(&[folder.into()]).unwrap_or_else(|error| panic!("{error}"));
    let name = format!("{}.f64.txt", function.name());
    let mut ranked = Vec::new();
    for path in found.runnable.iter().filter(|path| path.ends_with(&name)) {
        for case in VectorFile::read(path).unwrap_or_else(|error| panic!("{error}")).cases() {
            let args = [0, function.arity() - 1].map(|i| f64::from_bits(case.operands[i]));
            let value = probe::accurate(function, &args[..function.arity()]);
            let value = value.filter(|_| f64::from_bits(case.expected).is_normal());
            ranked.extend(value.map(|value| (distance_to_tie(value.quad), args)));
        }
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A file of few cases has no more than a few hard ones.
    filled(ranked[..ranked.len().div_ceil(10)].iter().map(|row| row.1))
}

/// Relative to the sum of the words.
fn distance_to_tie([first, second, third, _]: [f64; 4]) -> f64 {
    let nearest = first + second;
    let rest = first - nearest + second;
    let neighbour = if rest > 0.0 { nearest.next_up() } else { nearest.next_down() };
    ((rest - (neighbour - nearest) / 2.0 + third) / nearest).abs()
}
