//! Inputs on which other libraries were reported wrong.

use crate::paths::{Subject, answers};
use roundonce_core::{Bf16, F16, Rounding};

#[track_caller]
fn check<T: Subject>(operation: &str, operands: &[u64], expected: u64) {
    let answers = answers::<T>(operation, Rounding::NearestEven, operands);
    assert!(
        !answers.is_empty() && answers.iter().all(|answer| answer.1 == expected),
        "{answers:x?}"
    );
}

#[test]
fn fused_multiply_add() {
    // JuliaMath/BFloat16s.jl#103
    check::<Bf16>("fma", &[0x2a20, 0x51a6, 0x8001], 0x3c4f);
    // llvm/llvm-project#98389
    check::<F16>("fma", &[0x520b, 0x00e9, 0x2ff6], 0x3001);
    // llvm/llvm-project#128450
    check::<F16>("fma", &[0x0fae, 0x1240, 0x9000], 0x8fff);
    // VoidStarKat/half-rs#141
    check::<F16>("fma", &[0x3aa0, 0xd260, 0x0012], 0xd147);
    // rust-lang/compiler-builtins#1262
    check::<f32>("fma", &[0x97000800, 0x1cfff001, 0x00010002], 0x00010001);
    // rust-lang/libm#263
    check::<f32>("fma", &[0x4b7fffff, 0x4d800002, 0x427e0000], 0x59800001);
    // JuliaLang/julia#43088
    check::<f32>("fma", &[0xd58ceec0, 0x34670000, 0x980645fc], 0xca7e56df);
    // JuliaMath/openlibm#357
    check::<f32>("fma", &[0x3f7288d0, 0x34f91a50, 0xbe7916c0], 0xbe7916a3);
    // triton-lang/triton#11611
    check::<f32>("fma", &[0x45800800, 0x45800800, 0x30800000], 0x4b801001);
    // rust-lang/libm#252
    check::<f64>(
        "fma",
        &[0xbfefbe76c8b43958, 0xbfefbe76c8b43958, 0xbfefbe76c8b43958],
        0xbf8040bfe3b03e25,
    );
    // msys2/MSYS2-packages#2210
    check::<f64>(
        "fma",
        &[0x2320000000000003, 0x2320000000000007, 0x865000000000000a],
        0x0015000000000000,
    );
    // golang/go#73757
    check::<f64>(
        "fma",
        &[0x0010000000000000, 0x8010000000000000, 0x0000000000000000],
        0x8000000000000000,
    );
    // python/cpython#131032
    check::<f64>(
        "fma",
        &[0x20b0000000000004, 0x20affffffffffff8, 0x8170000000000000],
        0x8000000000000000,
    );
}

#[test]
fn conversions_and_division() {
    // VoidStarKat/half-rs#24
    check::<F16>("from_f32", &[0x44021000], 0x6010);
    // jax-ml/ml_dtypes#401
    check::<Bf16>("from_f64", &[0x3ff0100000001000], 0x3f81);
    // VoidStarKat/half-rs#151
    check::<F16>("from_f64", &[0x3ff0020040000000], 0x3c01);
    // VoidStarKat/half-rs#116
    check::<F16>("from_f64", &[0x409ffdffffff0000], 0x67ff);
    // VoidStarKat/half-rs#145
    check::<F16>("from_f64", &[0x3e60000000000001], 0x0001);
    // pytorch/pytorch#191495
    check::<f32>("div", &[0x43290000, 0x41500000], 0x41500000);
}

#[test]
fn whole_numbers() {
    // boostorg/math#8
    check::<f32>("round_away", &[0xbeffffff], 0x80000000);
    // prestodb/presto#5343
    check::<f64>("round_away", &[0x3fdfffffffffffff], 0x0000000000000000);
}

#[test]
fn minima_and_maxima() {
    // numpy/numpy#26746
    check::<f64>("fmin", &[0x8000000000000000, 0x0000000000000000], 0x8000000000000000);
    // rust-lang/rust#149537
    check::<f32>("fmax", &[0x7f800001, 0x00000000], 0x00000000);
    // pytorch/pytorch#193781
    check::<f32>("minimum", &[0x00000000, 0x80000000], 0x80000000);
    // pytorch/pytorch#193781
    check::<f32>("maximum", &[0x80000000, 0x00000000], 0x00000000);
}
