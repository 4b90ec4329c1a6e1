//! Times the scalar library beside its peers. Each line is a row, its peer and two times in ns.

use roundonce_core::{Bf16, F16, software};
use std::hint::black_box;
use std::time::Instant;

/// Few enough to stay in cache, and too many for the branch predictor to learn.
const LENGTH: usize = 1 << 14;
const TURNS: usize = 300;

/// Triples of either sign, with full significands, over sixteen binades.
fn operands<T>(convert: impl Fn(f64) -> T) -> Vec<[T; 3]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draw = || convert((2.0 * rng.f64() - 1.0) / 3.0 * 2_f64.powi(rng.i32(-8..8)));
    (0..LENGTH).map(|_| [draw(), draw(), draw()]).collect()
}

/// One call for each triple. `black_box` keeps the calls scalar.
fn each<T: Copy>(triples: &[[T; 3]], function: impl Fn(T, T, T) -> T) -> impl FnMut() {
    move || {
        for &[a, b, c] in black_box(triples) {
            black_box(function(a, b, c));
        }
    }
}

fn nanoseconds(pass: &mut impl FnMut()) -> f64 {
    let start = Instant::now();
    pass();
    start.elapsed().as_secs_f64() * 1e9 / LENGTH as f64
}

/// The contenders take turns, and the least time of each counts.
fn row(name: &str, peer: &str, mut ours: impl FnMut(), mut theirs: impl FnMut()) {
    let mut least = [f64::INFINITY; 2];
    for _ in 0..TURNS {
        least = [least[0].min(nanoseconds(&mut ours)), least[1].min(nanoseconds(&mut theirs))];
    }
    println!("{name}\t{peer}\t{}\t{}", least[0], least[1]);
}

fn main() {
    let (doubles, singles) = (&operands(|x| x), &operands(|x| x as f32));
    assert!(doubles.iter().all(|&[a, b, c]| software::fma(a, b, c) == a.mul_add(b, c)));
    assert!(singles.iter().all(|&[a, b, c]| software::fmaf(a, b, c) == a.mul_add(b, c)));
    row("software fma f64", "libm", each(doubles, software::fma), each(doubles, libm::fma));
    row("software fma f32", "libm", each(singles, software::fmaf), each(singles, libm::fmaf));
    row("fma f64", "std", each(doubles, roundonce_core::fma), each(doubles, f64::mul_add));
    row("fma f32", "std", each(singles, roundonce_core::fmaf), each(singles, f32::mul_add));

    let (ours, theirs) = (&operands(Bf16::from_f64), &operands(half::bf16::from_f64));
    row("a*b + c bf16", "half", each(ours, |a, b, c| a * b + c), each(theirs, |a, b, c| a * b + c));
    let (ours, theirs) = (&operands(F16::from_f64), &operands(half::f16::from_f64));
    row("a*b + c f16", "half", each(ours, |a, b, c| a * b + c), each(theirs, |a, b, c| a * b + c));
}
