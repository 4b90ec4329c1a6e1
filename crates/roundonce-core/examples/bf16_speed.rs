//! Times bf16 slice `fma` in cache beside loops over `half::bf16`, for `bench/run`.
//!
//! Each line is a kind of data, then nanoseconds an element for us and for the two loops.

use half::bf16;
use std::hint::black_box;
use std::time::Instant;

/// Four arrays of this length fit a first-level cache.
const LEN: usize = 2048;
const CALLS: usize = 20;
const TURNS: usize = 500;

#[inline(never)]
fn through_f32([a, b, c]: [&[u16]; 3], out: &mut [u16], formula: impl Fn(f32, f32, f32) -> f32) {
    let widen = |bits: &u16| bf16::from_bits(*bits).to_f32();
    for (out, (a, (b, c))) in out.iter_mut().zip(a.iter().zip(b.iter().zip(c))) {
        *out = bf16::from_f32(formula(widen(a), widen(b), widen(c))).to_bits();
    }
}

fn main() {
    type Contender = fn([&[u16]; 3], &mut [u16]);
    let contenders: [Contender; 3] = [
        |[a, b, c], out| roundonce_core::bf16::fma_slice(a, b, c, out).unwrap(),
        |inputs, out| through_f32(inputs, out, |a, b, c| a * b + c),
        |inputs, out| through_f32(inputs, out, f32::mul_add),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut uniform = || [(); LEN].map(|()| bf16::from_f32(rng.f32() * 6.0 - 3.0).to_bits());
    let (a, b, c, mut out) = (uniform(), uniform(), uniform(), [0; LEN]);

    for (data, c) in [("uniform", c), ("c = 0", [0; LEN]), ("c = NaN", [0x7fc0; LEN])] {
        let mut least = [f64::INFINITY; 3];
        for _ in 0..TURNS {
            for (contender, least) in contenders.iter().zip(&mut least) {
                let start = Instant::now();
                for _ in 0..CALLS {
                    contender(black_box([&a, &b, &c]), black_box(&mut out));
                }
                *least = least.min(start.elapsed().as_secs_f64() * 1e9 / (CALLS * LEN) as f64);
            }
        }
        println!("{data}\t{}\t{}\t{}", least[0], least[1], least[2]);
    }
}
