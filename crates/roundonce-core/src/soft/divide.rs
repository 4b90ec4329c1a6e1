//! Operations that find their result digit by digit: quotient, remainder and square root.

use super::round::round;
use super::unpacked::{POINT, Packed, Unpacked, unless_nan, with_sign};
use super::{Outcome, flag};
use crate::lanes::{Lanes, Mask, Ordered, Word};
use crate::{Format, Rounding};

/// The significand as an integer with the format's precision.
#[inline(always)]
fn integer<L: Lanes>(format: Format, value: Unpacked<L>) -> L::U64 {
    value.significand >> (POINT - u64::from(format.fraction_bits()))
}

/// How far such an integer can move up in a lane: the size of a digit in long division.
#[inline(always)]
fn digit_bits(format: Format) -> u64 {
    63 - u64::from(format.fraction_bits())
}

/// `a / b`.
#[inline(always)]
pub fn div<L: Lanes>(cx: L, format: Format, mode: Rounding, a: L::U64, b: L::U64) -> Outcome<L> {
    let (a, b) = (Packed::new(cx, format, a), Packed::new(cx, format, b));
    let negative = a.negative ^ b.negative;
    let (x, y) = (a.unpack(), b.unpack());
    let (dividend, divisor) = (integer(format, x), integer(format, y));
    let below_one = L::U64::from_mask(dividend.lt_signed(divisor));

    let (mut quotient, mut remainder) = (cx.u64(1), (dividend << below_one) - divisor);
    let wanted = u64::from(format.fraction_bits()) + 1;
    let mut missing = wanted;
    while missing > 0 {
        let step = missing.min(digit_bits(format));
        let digit = (remainder << step) / divisor;
        (quotient, remainder) = (quotient << step | digit, (remainder << step) - digit * divisor);
        missing -= step;
    }
    let significand = quotient << (POINT - wanted) | L::U64::from_mask(remainder.ne(0_u64));
    let exponent = x.exponent - y.exponent - below_one;
    let ordinary = round(cx, format, mode, Unpacked { negative, exponent, significand });

    cx.patch(ordinary, !(a.is_finite() & b.is_finite()) | a.is_zero() | b.is_zero(), || {
        let invalid = a.is_zero() & b.is_zero() | a.is_infinite() & b.is_infinite();
        let magnitude =
            (a.is_infinite() | b.is_zero()).select(cx.u64(format.infinity()), cx.u64(0));
        let bits = with_sign::<L>(format, negative, magnitude);
        let by_zero = b.is_zero() & a.is_finite() & !a.is_zero();
        by_zero.select(
            Outcome { bits, flags: cx.u64(flag::DIVIDE_BY_ZERO) },
            unless_nan(cx, format, &[a, b], invalid, bits),
        )
    })
}

/// C's `fmod`: the exact remainder of `a / b` truncated, with the sign of `a`.
#[inline(always)]
pub fn fmod<L: Lanes>(cx: L, format: Format, a: L::U64, b: L::U64) -> Outcome<L> {
    let dividend = a;
    let (a, b) = (Packed::new(cx, format, a), Packed::new(cx, format, b));
    let reduces = a.is_finite() & !b.is_zero() & b.magnitude.le(a.magnitude);
    let reduce = || {
        let (x, y) = (a.unpack(), b.unpack());
        let start = (integer(format, x), x.exponent - y.exponent);
        let (remainder, _) = cx.repeat(start, |(remainder, gap)| {
            let step = gap.lt_signed(digit_bits(format)).select(gap, cx.u64(digit_bits(format)));
            (((remainder << step) % integer(format, y), gap - step), gap.ne(step))
        });
        let shift = remainder.leading_zeros() - 1_u64;
        let exponent = y.exponent + (POINT - u64::from(format.fraction_bits())) - shift;
        let exact = Unpacked { negative: a.negative, exponent, significand: remainder << shift };
        round(cx, format, Rounding::TowardZero, exact)
    };
    cx.branch(reduces, reduce, || {
        let invalid = (a.is_infinite() | b.is_zero()) & !(a.is_nan() | b.is_nan());
        unless_nan(cx, format, &[a, b], invalid, dividend)
    })
}

/// The square root of `a`.
#[inline(always)]
pub fn sqrt<L: Lanes>(cx: L, format: Format, mode: Rounding, a: L::U64) -> Outcome<L> {
    let bits = a;
    let a = Packed::new(cx, format, a);
    let x = a.unpack();
    let wanted = u64::from(format.fraction_bits()) + 1;
    // The radicand lies in [1, 4), and gives up two bits for each bit of the root.
    let start = (x.significand << (x.exponent & 1_u64), cx.u64(0), cx.u64(0), cx.u64(wanted));
    let (_, root, remainder, _) = cx.repeat(start, |(radicand, root, remainder, missing)| {
        let remainder = remainder << 2_u64 | radicand >> POINT;
        let trial = root << 2_u64 | 1_u64;
        let short = remainder.lt_signed(trial);
        let root = root << 1_u64 | L::U64::from_mask(!short);
        let remainder = short.select(remainder, remainder - trial);
        ((radicand << 2_u64, root, remainder, missing - 1_u64), missing.ne(0_u64))
    });
    let exact = Unpacked {
        negative: cx.mask(false),
        exponent: x.exponent.shr_signed(1_u64),
        significand: root << (POINT - wanted) | L::U64::from_mask(remainder.ne(0_u64)),
    };
    cx.patch(round(cx, format, mode, exact), a.negative | a.is_zero() | !a.is_finite(), || {
        unless_nan(cx, format, &[a], a.negative & !(a.is_zero() | a.is_nan()), bits)
    })
}
