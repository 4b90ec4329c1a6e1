//! Small steps that the fast paths share.

use roundonce_core::lanes::polynomial::horner;
use roundonce_core::lanes::{Lane, Lanes, Mask, Real, Word};

/// Adding this to an f64 below 2^51 rounds it to an integer, which is then in the lowest bits.
pub const ROUNDER: f64 = (3_u64 << 51) as f64;

const SIGN: u32 = 1 << 31;

pub const fn floats<const N: usize>(bits: [u64; N]) -> [f64; N] {
    let (mut values, mut i) = ([0.0; N], 0);
    while i < N {
        values[i] = f64::from_bits(bits[i]);
        i += 1;
    }
    values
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

/// `value`, negated if `source` has its sign bit set.
#[inline(always)]
pub fn times_sign<L: Lanes>(value: L::F32, source: L::U32) -> L::F32 {
    L::F32::from_bits(value.to_bits() ^ (source & SIGN))
}

/// `value`, negated where `mask` holds.
#[inline(always)]
pub fn negate_if<L: Lanes>(mask: L::Mask, value: L::F32) -> L::F32 {
    let cx = value.lanes();
    L::F32::from_bits(value.to_bits() ^ mask.select(cx.u32(SIGN), cx.u32(0)))
}

/// Whether `x` is NaN or outside `low..high`, which is not below +0. It takes one comparison.
#[inline(always)]
pub fn outside<L: Lanes>(x: L::F32, low: f32, high: f32) -> L::Mask {
    let last = x.lanes().u32((high.to_bits() - low.to_bits() - 1) ^ SIGN);
    last.lt_signed(x.to_bits() - (low.to_bits() ^ SIGN))
}

/// Whether `x` is anything but above zero and finite.
///
/// A function patches its special cases under such a test. That is still vector code, which
/// ordinary data skips.
#[inline(always)]
pub fn is_edge<L: Lanes>(x: L::F32) -> L::Mask {
    outside::<L>(x, f32::from_bits(1), f32::INFINITY)
}
