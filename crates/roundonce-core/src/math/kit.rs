//! Small steps that every format and path shares.

use crate::Format;
use crate::lanes::polynomial::horner;
use crate::lanes::{Lanes, Real};
use crate::math::coefficients::CBRT;
use crate::math::tables::STIRLING;
use core::f64::consts::SQRT_2;

/// Adding this to an f64 below 2^51 rounds it to an integer, which is then in the lowest bits.
pub const ROUNDER: f64 = (3_u64 << 51) as f64;

/// The same for an f32 below 2^22.
pub const SINGLE_ROUNDER: f32 = (3 << 22) as f32;

pub const fn floats<const N: usize>(bits: [u64; N]) -> [f64; N] {
    let (mut values, mut i) = ([0.0; N], 0);
    while i < N {
        values[i] = f64::from_bits(bits[i]);
        i += 1;
    }
    values
}

pub const fn singles<const N: usize>(bits: [u32; N]) -> [f32; N] {
    let (mut values, mut i) = ([0.0; N], 0);
    while i < N {
        values[i] = f32::from_bits(bits[i]);
        i += 1;
    }
    values
}

/// A constant as the nearest f32, and what that lacks.
pub const fn two_singles(value: f64) -> [f32; 2] {
    [value as f32, (value - value as f32 as f64) as f32]
}

/// A polynomial. A long one runs as its even and its odd half, which overlap.
#[inline(always)]
pub fn polynomial<R: Real<Scalar = f64>, const N: usize>(x: R, coefficients: &[f64; N]) -> R {
    if N <= 8 {
        return horner(x, coefficients);
    }
    let (cx, square) = (x.lanes(), x * x);
    let mut halves = [R::splat(cx, coefficients[N - 2]), R::splat(cx, coefficients[N - 1])];
    for i in (0..N - 2).rev() {
        halves[(N - i) % 2] = halves[(N - i) % 2].fma(square, R::splat(cx, coefficients[i]));
    }
    halves[(N + 1) % 2].fma(x, halves[N % 2])
}

/// The lesser of `x` and a limit. A NaN stays.
#[inline(always)]
pub fn at_most<R: Real>(x: R, limit: R::Scalar) -> R {
    let limit = R::splat(x.lanes(), limit);
    R::choose(limit.lt(x), limit, x)
}

/// The greater of `x` and a limit. A NaN stays.
#[inline(always)]
pub fn at_least<R: Real>(x: R, limit: R::Scalar) -> R {
    let limit = R::splat(x.lanes(), limit);
    R::choose(x.lt(limit), limit, x)
}

#[inline(always)]
pub fn clamp<R: Real>(x: R, low: R::Scalar, high: R::Scalar) -> R {
    at_most(at_least(x, low), high)
}

/// 2^n, which is normal.
#[inline(always)]
pub const fn two_to(n: i32) -> f64 {
    f64::from_bits(((1023 + n) as u64) << 52)
}

/// The same for a whole k in each lane.
#[inline(always)]
pub fn power_of_two<L: Lanes>(k: L::F64) -> L::F64 {
    L::F64::from_bits((k + (ROUNDER + 1023.0)).to_bits() << 52_u64)
}

/// For |x| < 2^51.
#[inline(always)]
pub fn nearest_whole<R: Real<Scalar = f64>>(x: R) -> R {
    let rounder = R::splat(x.lanes(), ROUNDER);
    x + rounder - rounder
}

/// The power 2^k nearest to `w`, and -k, which as +0 keeps the sign of a zero that is added to k·log 2.
#[inline(always)]
pub fn nearest_power<L: Lanes>(cx: L, w: L::F64) -> (L::F64, L::F64) {
    let power = (w * SQRT_2).to_bits() & Format::F64.infinity();
    let biased = L::F64::from_bits(power >> 52_u64 | ROUNDER.to_bits());
    (L::F64::from_bits(power), cx.f64(ROUNDER + 1023.0) - biased)
}

/// The cube root of a normal x within 2^-42: x·r²·(1 - h)^(-⅔), for a rough r ≈ |x|^(-⅓) and
/// h = 1 - |x|·r³, by the minimax polynomial `CBRT`.
#[inline(always)]
pub fn rough_cube_root<L: Lanes>(cx: L, x: L::F64) -> L::F64 {
    // A bit pattern is nearly a logarithm. This is 4/3 of the bias, less 0.066 to centre the error.
    const OFFSET: u64 = (1364 << 52) - (1 << 52) / 1000 * 66;
    let third = (x.abs().to_bits() >> 32_u64) * 0x5555_5555_u64;
    let r = L::F64::from_bits(cx.u64(OFFSET) - third);
    let rough = x * r * r;
    polynomial((-rough.abs()).fma(r, 1.0_f64), &CBRT) * rough
}

/// A column of a table, with zeros after the entries that are used.
pub const fn padded<const USED: usize, const N: usize>(entries: [u64; USED]) -> [u64; N] {
    let mut column = [0; N];
    column.split_at_mut(USED).0.copy_from_slice(&entries);
    column
}

/// Some coefficients of Stirling's series in 1/z², each in one word, from the `first` on.
pub const fn stirling_terms<const N: usize>(first: usize) -> [f64; N] {
    floats(*STIRLING[0].split_at(first).1.first_chunk().expect("the table has so many"))
}
