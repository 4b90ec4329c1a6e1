//! Exponentials.
//!
//! **Reduction.** b^x is 2^k · 2^r, where k is the integer nearest to x·log₂b and |r| ≤ ½. One
//! `fma` gives r, so its error is that of the constant: under 2^-45 for |k| ≤ 200.
//!
//! **Error.** With the minimax polynomials `EXP2` (2^-40.2) and `EXP2_M1` (2^-43.5), and under
//! 2^-50 from rounding: 2^-40 for a power and 2^-42 for `expm1`, whose subtraction loses under a bit.
//!
//! Where a large table is cheap, k is a multiple of 1/256 instead, and `EXP2_M1_STEP` (2^-47.9) serves both. The
//! entry's rounding is at most 2^-44.5 of `expm1`.

use super::Target;
use crate::lanes::{Lanes, Real};
use crate::math::accurate::exp as accurate;
use crate::math::coefficients::{EXP2, EXP2_M1, EXP2_M1_STEP, LOG2_10, LOG2_E};
use crate::math::kit::{ROUNDER, clamp, polynomial};
use crate::math::tables::POWERS_OF_2;

/// 2^k and r, for |x·factor| < 1000.
#[inline(always)]
pub fn reduce<L: Lanes>(x: L::F64, factor: L::F64) -> (L::F64, L::F64) {
    // The bias makes the lowest bits an exponent field.
    let biased = x.fma(factor, ROUNDER + 1023.0);
    let whole = biased - (ROUNDER + 1023.0);
    (L::F64::from_bits(biased.to_bits() << 52_u64), x.fma(factor, -whole))
}

/// 2^k and 2^r - 1 with a table, if that is cheap.
#[inline(always)]
fn by_table<L: Lanes>(cx: L, x: L::F64, factor: f64) -> Option<(L::F64, L::F64)> {
    const STEPS: usize = POWERS_OF_2[0].len();
    if cx.small_table() < 2 * STEPS {
        return None;
    }
    let rounded = x.fma(factor, ROUNDER / STEPS as f64);
    let (k, r) = (rounded.to_bits(), x.fma(factor, -(rounded - ROUNDER / STEPS as f64)));
    let scale = cx.lookup_u64(&POWERS_OF_2[0], k) + (k >> u64::from(STEPS.ilog2()) << 52_u64);
    Some((L::F64::from_bits(scale), polynomial(r, &EXP2_M1_STEP) * r))
}

/// 2^(x·factor).
#[inline(always)]
pub fn power<L: Lanes>(cx: L, x: L::F64, factor: f64) -> L::F64 {
    if let Some((scale, excess)) = by_table(cx, x, factor) {
        return excess.fma(scale, scale);
    }
    let (scale, r) = reduce::<L>(x, cx.f64(factor));
    polynomial(r, &EXP2) * scale
}

/// 2^(x·factor) - 1.
#[inline(always)]
pub fn power_m1<L: Lanes>(cx: L, x: L::F64, factor: f64) -> L::F64 {
    // Adding -0 rather than +0 keeps the sign of a zero.
    if let Some((scale, excess)) = by_table(cx, x, factor) {
        return excess.fma(scale, -(cx.f64(1.0) - scale));
    }
    let (scale, r) = reduce::<L>(x, cx.f64(factor));
    polynomial(r, &EXP2_M1).fma(r * scale, -(cx.f64(1.0) - scale))
}

#[inline(always)]
pub fn exp<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -110.0, 90.0));
    to.settle_tiny(power(to.cx, x, LOG2_E[0]), ("math.exp", x, accurate::exp))
}

#[inline(always)]
pub fn exp2<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -160.0, 130.0));
    to.settle_tiny(power(to.cx, x, 1.0), ("math.exp2", x, accurate::exp2))
}

#[inline(always)]
pub fn exp10<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -48.0, 39.0));
    to.settle_tiny(power(to.cx, x, LOG2_10[0]), ("math.exp10", x, accurate::exp10))
}

#[inline(always)]
pub fn expm1<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -20.0, 90.0));
    to.settle(power_m1(to.cx, x, LOG2_E[0]), ("math.expm1", x, accurate::expm1))
}
