//! Rounding to odd, which lets a result be rounded a second time without harm.
//!
//! An inexact result goes to whichever neighbour has an odd pattern, so it never looks like a
//! tie or an exact value of a format with at least two bits fewer.

use crate::Rounding;
use crate::lanes::exact::{Double, two_sum};
use crate::lanes::{Lanes, Mask, Ordered, Real, Word};

/// Turns a value that was rounded to nearest into the one rounded to odd.
#[inline(always)]
fn make_odd<L: Lanes, R: Real<Lanes = L>>(nearest: R, overshot: L::Mask, inexact: L::Mask) -> R {
    let truncated = nearest.to_bits() - R::Bits::from_mask(overshot);
    R::from_bits(truncated | R::Bits::from_mask(inexact))
}

/// Rounds to odd, given the nearest value and anything with the sign of `exact - nearest`. A NaN
/// there counts as no error.
#[inline(always)]
pub fn make_odd_by_error<L: Lanes, R: Real<Lanes = L>>(nearest: R, error: R, zero: R) -> R {
    let sign = nearest.to_bits() & (-zero).to_bits();
    let outward_error = R::from_bits(error.to_bits() ^ sign);
    make_odd(nearest, outward_error.lt(zero), zero.lt(error.abs()))
}

/// `a + b`, rounded to odd. The sum of finite operands must not overflow.
#[inline(always)]
pub fn sum<L: Lanes, R: Real<Lanes = L, Scalar: Default>>(cx: L, a: R, b: R) -> R {
    let Double { hi: sum, lo: error } = two_sum(a, b);
    make_odd_by_error(sum, error, R::splat(cx, Default::default()))
}

/// `a * b + c` for operands that are bf16 values, as an `f32` that rounds to the right bf16 in
/// both nearest modes.
///
/// The product has 16 bits and `c` has 8, so the f32 result is a false bf16 tie only if the product
/// is a tie itself and `c` vanishes beside it. The error estimate is exactly `c` then; elsewhere
/// it is zero or has the right sign, because rounding is monotonic.
#[inline(always)]
pub fn bf16_fma<L: Lanes>(cx: L, a: L::F32, b: L::F32, c: L::F32) -> L::F32 {
    let sum = a.fma(b, c);
    make_odd_by_error(sum, a.fma(b, -sum) + c, cx.f32(0.0))
}

/// An `f64` as an `f32`, rounded to odd.
#[inline(always)]
pub fn narrow<L: Lanes>(cx: L, value: L::F64) -> L::F32 {
    let nearest = cx.narrow(value);
    let back = cx.widen(nearest);
    make_odd(nearest, value.abs().lt(back.abs()), value.ne(back))
}

/// Moves the pattern of an `f32` so that its upper half is the value rounded to bf16.
///
/// The lower half of a NaN must be zero.
#[inline(always)]
pub fn round_upper_half<L: Lanes>(cx: L, mode: Rounding, bits: L::U32) -> L::U32 {
    let (none, all) = (cx.u32(0), cx.u32(0xffff));
    bits + match mode {
        Rounding::NearestEven => (bits >> 16_u32 & 1_u32) + 0x7fff_u32,
        Rounding::NearestAway => cx.u32(0x8000),
        Rounding::TowardZero => none,
        Rounding::Up => bits.lt_signed(0_u32).select(none, all),
        Rounding::Down => bits.lt_signed(0_u32).select(all, none),
    }
}

/// An integer as an `f64`, rounded to odd, so that it may be rounded again.
#[inline]
pub(crate) fn from_u128(magnitude: u128) -> f64 {
    let dropped = (u128::MAX >> magnitude.leading_zeros().min(127)) >> f64::MANTISSA_DIGITS;
    ((magnitude | ((magnitude & dropped) + dropped)) & !dropped) as f64
}
