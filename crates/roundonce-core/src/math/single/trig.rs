//! Sine, cosine and tangent.
//!
//! **Reduction.** x/π = k + r, with 1/π as a sum of two and one `fma` for each. From 2^33 up, the
//! constant comes from a table that omits the bits which would only add whole turns. Either way r is
//! within 2^-72, and no f32 but zero comes nearer than 2^-31 to a multiple of ½: 2^-41 relatively.
//!
//! **Error.** With the minimax polynomial `SIN_PI` (2^-43.8), or for the tangent Lambert's
//! continued fraction (2^-42.2): 2^-40.

use super::Target;
use super::steps::{Attempt, outside};
use super::target::is_near_tie;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::trig as accurate;
use crate::math::coefficients::{SIN_PI, TAN_DENOMINATOR, TAN_NUMERATOR};
use crate::math::kit::{ROUNDER, at_least, polynomial};
use crate::math::tables::FRAC_1_PI;

const INVERSE_PI: [f64; 2] = [f64::from_bits(FRAC_1_PI[0][0]), f64::from_bits(FRAC_1_PI[1][0])];
/// From here up, the reduction needs the table.
const HUGE: f32 = (1_u64 << 33) as f32;

/// One part of the entry of [`FRAC_1_PI`] for `x`, which is the value of an f32.
#[inline(always)]
fn frac_1_pi<L: Lanes>(cx: L, x: L::F64, part: usize) -> L::F64 {
    // The first entries are all 1/π itself, so those below 1 may as well be read as that of 1.
    let field = at_least(x.abs(), 1.0).to_bits() >> 52_u64;
    L::F64::from_bits(cx.lookup_u64(&FRAC_1_PI[part], (field - (1023_u64 - 127)) >> 3_u64))
}

/// r, and a word whose lowest bit is that of k, for x·factor/π + shift = k + r.
#[inline(always)]
fn split<L: Lanes>(x: L::F64, [high, low]: [L::F64; 2], shift: f64) -> (L::F64, L::U64) {
    let rounded = if shift == 0.0 { x.fma(high, ROUNDER) } else { x.fma(high, shift) + ROUNDER };
    let whole = if shift == 0.0 { rounded - ROUNDER } else { rounded - ROUNDER - shift };
    (x.fma(low, x.fma(high, -whole)), rounded.to_bits())
}

#[inline(always)]
fn reduce<L: Lanes>(cx: L, x: L::F32, factor: f64, shift: f64) -> (L::F64, L::U64) {
    let wide = cx.widen(x);
    let usual =
        split::<L>(wide, [cx.f64(factor * INVERSE_PI[0]), cx.f64(factor * INVERSE_PI[1])], shift);
    let huge = !outside::<L>(x.abs(), HUGE, f32::INFINITY);
    cx.patch(
        usual,
        huge,
        #[inline(always)]
        || {
            split::<L>(
                wide,
                [frac_1_pi(cx, wide, 0) * factor, frac_1_pi(cx, wide, 1) * factor],
                shift,
            )
        },
    )
}

/// sin(π·(turns + r)).
#[inline(always)]
pub fn sine<L: Lanes>((r, turns): (L::F64, L::U64)) -> L::F64 {
    polynomial(r * r, &SIN_PI) * L::F64::from_bits(r.to_bits() ^ turns << 63_u64)
}

/// sin(x + π·shift) in f32, with a huge argument and a NaN left in doubt, so that one test serves for all.
pub fn ordinary_sine<L: Lanes>(cx: L, x: L::F32, shift: f64) -> Attempt<L> {
    let estimate = sine::<L>(split::<L>(cx.widen(x), INVERSE_PI.map(|word| cx.f64(word)), shift));
    (cx.narrow(estimate), is_near_tie(cx, estimate) | !x.abs().lt(HUGE))
}

#[inline(always)]
pub fn sin<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    to.settle(sine::<L>(reduce(to.cx, x, 1.0, 0.0)), ("math.sin", to.cx.widen(x), accurate::sin))
}

#[inline(always)]
pub fn cos<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    to.settle(sine::<L>(reduce(to.cx, x, 1.0, 0.5)), ("math.cos", to.cx.widen(x), accurate::cos))
}

#[inline(always)]
pub fn tan<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (r, quarters) = reduce(to.cx, x, 2.0, 0.0);
    let (sine, cosine) =
        (polynomial(r * r, &TAN_NUMERATOR) * r, polynomial(r * r, &TAN_DENOMINATOR));
    let (above, below) = (quarters & 1_u64).eq(0_u64).select((sine, cosine), (-cosine, sine));
    to.settle(above / below, ("math.tan", to.cx.widen(x), accurate::tan))
}
