//! Fused multiply-add, and the sums and products that are its special cases.

use super::Outcome;
use super::round::round;
use super::unpacked::{Packed, Unpacked, unless_nan, with_sign};
use super::wide::Wide;
use crate::lanes::{Lanes, Mask, Ordered, Word};
use crate::{Format, Rounding};

/// `a + b`.
#[inline(always)]
pub fn add<L: Lanes>(cx: L, format: Format, mode: Rounding, a: L::U64, b: L::U64) -> Outcome<L> {
    fma(cx, format, mode, a, cx.u64(format.one()), b)
}

/// `a - b`.
#[inline(always)]
pub fn sub<L: Lanes>(cx: L, format: Format, mode: Rounding, a: L::U64, b: L::U64) -> Outcome<L> {
    add(cx, format, mode, a, b ^ format.sign_mask())
}

/// `a * b`.
#[inline(always)]
pub fn mul<L: Lanes>(cx: L, format: Format, mode: Rounding, a: L::U64, b: L::U64) -> Outcome<L> {
    // The zero that changes no sum, not even the sign of another zero.
    let neutral = if mode == Rounding::Down { 0 } else { format.sign_mask() };
    fma(cx, format, mode, a, b, cx.u64(neutral))
}

/// `a * b + c`, rounded once.
#[inline(always)]
pub fn fma<L: Lanes>(
    cx: L,
    format: Format,
    mode: Rounding,
    a: L::U64,
    b: L::U64,
    c: L::U64,
) -> Outcome<L> {
    fma_narrowing(cx, format, format, mode, [a, b, c])
}

/// `a * b + c` for operands in `from`, rounded once to `to`.
///
/// Zero times infinity is invalid even when `c` is a quiet NaN.
#[inline(always)]
pub fn fma_narrowing<L: Lanes>(
    cx: L,
    from: Format,
    to: Format,
    mode: Rounding,
    [a, b, c]: [L::U64; 3],
) -> Outcome<L> {
    let (a, b, c) = (Packed::new(cx, from, a), Packed::new(cx, from, b), Packed::new(cx, from, c));
    let finite = round(cx, to, mode, exact_fma(cx, mode, a.unpack(), b.unpack(), c.unpack()));
    cx.patch(finite, !(a.is_finite() & b.is_finite() & c.is_finite()), || {
        let product_negative = a.negative ^ b.negative;
        let product_infinite = (a.is_infinite() | b.is_infinite()) & !(a.is_nan() | b.is_nan());
        let cancels = c.is_infinite() & (product_negative ^ c.negative);
        let invalid = product_infinite & (a.is_zero() | b.is_zero() | cancels);
        let negative = product_infinite.select(product_negative, c.negative);
        unless_nan(cx, to, &[a, b, c], invalid, with_sign::<L>(to, negative, cx.u64(to.infinity())))
    })
}

#[inline(always)]
fn exact_fma<L: Lanes>(
    cx: L,
    mode: Rounding,
    a: Unpacked<L>,
    b: Unpacked<L>,
    c: Unpacked<L>,
) -> Unpacked<L> {
    // Each term is an integer below 2^126, times 2^(exponent - 124). Both end in at least 20
    // zeros, so aligning them drops bits only where too little can cancel to expose the sticky one.
    let (high, low) = a.significand.widening_mul(b.significand);
    let product = (Wide::<L> { high, low }, a.exponent + b.exponent, a.negative ^ b.negative);
    let addend =
        (Wide { high: c.significand >> 1_u64, low: cx.u64(0) }, c.exponent - 1_u64, c.negative);
    let opposed = product.2 ^ addend.2;
    let ((large, exponent, negative), (small, small_exponent, _)) =
        product.1.lt_signed(addend.1).select((addend, product), (product, addend));

    let sum = large.add(small.shr_sticky(cx, exponent - small_exponent).negate_if(opposed));
    let flipped = sum.high.lt_signed(0_u64);
    let (significand, moved) = cx.patch(sum, flipped, || sum.negate_if(flipped)).normalize(cx);
    let cancelled = opposed & significand.eq(0_u64);
    Unpacked {
        negative: cancelled.select(cx.mask(mode == Rounding::Down), negative ^ flipped),
        exponent: exponent + 2_u64 - moved,
        significand,
    }
}
