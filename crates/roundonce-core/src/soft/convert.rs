//! Conversions between formats, and to and from integers.

use super::round::{increment, round};
use super::unpacked::{POINT, Packed, Unpacked, shr_sticky, unless_nan, with_sign};
use super::{Outcome, flag};
use crate::lanes::{Lanes, Mask, Ordered, Word};
use crate::{Format, Rounding};

/// `a`, a value of `from`, rounded to `to`.
#[inline(always)]
pub fn convert<L: Lanes>(cx: L, from: Format, to: Format, mode: Rounding, a: L::U64) -> Outcome<L> {
    let a = Packed::new(cx, from, a);
    cx.patch(round(cx, to, mode, a.unpack()), !a.is_finite(), || {
        let infinity = with_sign::<L>(to, a.negative, cx.u64(to.infinity()));
        unless_nan(cx, to, &[a], cx.mask(false), infinity)
    })
}

/// A 64-bit integer rounded to `to`.
#[inline(always)]
pub fn from_integer<L: Lanes>(
    cx: L,
    signed: bool,
    to: Format,
    mode: Rounding,
    a: L::U64,
) -> Outcome<L> {
    let negative = if signed { a.lt_signed(0_u64) } else { cx.mask(false) };
    from_scaled(cx, to, mode, negative, negative.select(-a, a), cx.u64(0))
}

/// `±magnitude · 2^exponent` rounded to `to`. The exponent is in two's complement.
#[inline(always)]
pub fn from_scaled<L: Lanes>(
    cx: L,
    to: Format,
    mode: Rounding,
    negative: L::Mask,
    magnitude: L::U64,
    exponent: L::U64,
) -> Outcome<L> {
    let zeros = magnitude.leading_zeros();
    let significand = shr_sticky::<L>(magnitude << zeros, cx.u64(1));
    round(cx, to, mode, Unpacked { negative, exponent: exponent + 63_u64 - zeros, significand })
}

/// `a` rounded to an integer of the same format. It is inexact where that changes it.
///
/// The largest number of `format` must be an integer, as it is in every IEEE format.
#[inline(always)]
pub fn round_to_integral<L: Lanes>(cx: L, format: Format, mode: Rounding, a: L::U64) -> Outcome<L> {
    let a = Packed::new(cx, format, a);
    let fraction_bits = u64::from(format.fraction_bits());
    let field = a.magnitude >> fraction_bits;

    // From 1 up, the pattern rounds like an integer: a carry moves on into the exponent.
    let dropped = cx.u64(format.fraction_mask()) >> (field - format.bias());
    let leading_one = format.fraction_mask() + 1;
    let odd = L::U64::from_mask(((a.magnitude | leading_one) & (dropped + 1_u64)).ne(0_u64));
    let bump = increment(cx, mode, a.negative, dropped, odd) & dropped;
    let large = (a.magnitude + bump) & !dropped;

    // Below 1 only the side of a half matters: two bits, the lower one sticky.
    let half = if format.bias() > 1 { format.one() - leading_one } else { leading_one >> 1 };
    let at_least_half = !a.magnitude.lt_signed(half);
    let sticky = a.magnitude.ne(half) & !a.is_zero();
    let quarters = L::U64::from_mask(at_least_half) << 1_u64 | L::U64::from_mask(sticky);
    let reaches_one = (quarters + increment(cx, mode, a.negative, cx.u64(3), cx.u64(0))) >> 2_u64;
    let small = -reaches_one & format.one();

    let magnitude = field.lt_signed(format.bias()).select(small, large);
    let finite = Outcome {
        bits: with_sign::<L>(format, a.negative, magnitude),
        flags: magnitude.eq(a.magnitude).select(cx.u64(0), cx.u64(flag::INEXACT)),
    };
    cx.patch(finite, !a.is_finite(), || {
        let infinity = with_sign::<L>(format, a.negative, a.magnitude);
        unless_nan(cx, format, &[a], cx.mask(false), infinity)
    })
}

/// `a` rounded to an integer of 1 to 64 `bits`, extended to 64 in two's complement.
///
/// A result out of range saturates, a NaN gives 0, and both are invalid.
#[inline(always)]
pub fn to_integer<L: Lanes>(
    cx: L,
    from: Format,
    signed: bool,
    bits: u32,
    mode: Rounding,
    a: L::U64,
) -> Outcome<L> {
    let a = Packed::new(cx, from, a);
    let x = a.unpack();
    // Below 2^61 there is room for two more bits, the lower one sticky; above it is no fraction.
    let quarters = shr_sticky::<L>(x.significand, cx.u64(POINT - 2) - x.exponent);
    let bump = increment(cx, mode, x.negative, cx.u64(3), (quarters >> 2_u64) & 1_u64);
    let whole = (x.significand << 1_u64) >> (cx.u64(63) - x.exponent);
    let (magnitude, fraction) = x
        .exponent
        .lt_signed(POINT - 1)
        .select(((quarters + bump) >> 2_u64, quarters & 3_u64), (whole, cx.u64(0)));

    let largest = u64::MAX.unbounded_shr(64 - bits + u32::from(signed));
    let limit = x.negative.select(cx.u64(if signed { largest + 1 } else { 0 }), cx.u64(largest));
    let invalid = !(a.is_finite() & x.exponent.lt_signed(64_u64)) | magnitude.gt(limit);
    let inexact = fraction.eq(0_u64).select(cx.u64(0), cx.u64(flag::INEXACT));
    let saturated = (a.is_nan().select(cx.u64(0), limit), cx.u64(flag::INVALID));
    let (magnitude, flags) = invalid.select(saturated, (magnitude, inexact));
    Outcome { bits: x.negative.select(-magnitude, magnitude), flags }
}
