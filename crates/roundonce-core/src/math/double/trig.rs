//! Sine, cosine and tangent.
//!
//! **Reduction.** x = k·π/512 + r, with |r| < 2^-8.3 in two words and within 2^-106·|x|. One table has
//! S and C, the sine and cosine at the step: sin x = S + C·r + S·(cos r - 1) + C·(sin r - r). Beyond
//! 2^36 the cold path reduces the argument.
//!
//! **Error.** S + C·r is kept in two words, and S is zero or at most twice the result. S·(cos r - 1) is
//! below 2^-17.7·S and takes six roundings, counting the lower word of r that it omits (2^-68.1·S). The
//! last term is below 2^-19.3·r and takes seven (2^-69.5·r), and the series are cut at 2^-82. That is
//! 2^-66.8 of the result. The tangent has two such errors, which are not large together, and 2^-67.1
//! from its quotient.

use super::steps::{Pair, row};
use crate::lanes::exact::two_product;
use crate::lanes::polynomial::horner;
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::coefficients::PI;
use crate::math::estimate::Estimate;
use crate::math::kit::{ROUNDER, two_to};
use crate::math::pair::{nudge, quotient, two_fma};
use crate::math::tables::SINES;

/// The steps in a half turn.
const STEPS: f64 = 512.0;
pub const LARGEST: f64 = two_to(36);
const REDUCTION_ERROR: f64 = two_to(-104);

#[derive(Clone, Copy)]
struct Angle<L: Lanes> {
    cx: L,
    step: L::U64,
    r: Pair<L>,
}

impl<L: Lanes> Angle<L> {
    #[inline(always)]
    fn of(cx: L, x: L::F64) -> Self {
        let rounded = x.fma(STEPS / PI[0], ROUNDER);
        let k = rounded - ROUNDER;
        let r = two_fma(k, cx.f64(-PI[1] / STEPS), k.fma(-PI[0] / STEPS, x));
        Self { cx, step: rounded.to_bits(), r }
    }

    /// The sine at the step, so many quarter turns on.
    #[inline(always)]
    fn entry(self, quarters: u64) -> [L::F64; 2] {
        let step = if quarters == 0 { self.step } else { self.step + quarters * STEPS as u64 / 2 };
        row(self.cx, &SINES, step)
    }

    /// S·cos r + C·sin r.
    #[inline(always)]
    fn rotate(self, [s, s_rest]: [L::F64; 2], [c, c_rest]: [L::F64; 2]) -> Pair<L> {
        let (r, square) = (self.r.hi, self.r.hi * self.r.hi);
        let cosine = square * horner(square, &[-0.5, 1.0 / 24.0, -1.0 / 720.0]);
        let sine =
            (square * r).fma(horner(square, &[-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0]), self.r.lo);
        let Pair::<L> { hi, lo } = two_fma(c, r, s);
        Pair::<L> { hi, lo: s.fma(cosine, c.fma(sine, c_rest.fma(r, s_rest) + lo)) }
    }
}

/// sin πx, for |x| ≤ [`LARGEST`].
#[inline(always)]
pub fn sine_of_half_turns<L: Lanes>(cx: L, x: L::F64) -> Pair<L> {
    let rounded = x.fma(STEPS, ROUNDER);
    let fraction = (rounded - ROUNDER).fma(-1.0 / STEPS, x);
    let r = nudge(two_product(fraction, cx.f64(PI[0])), fraction * PI[1]);
    let angle = Angle { cx, step: rounded.to_bits(), r };
    angle.rotate(angle.entry(0), angle.entry(1))
}

#[inline(always)]
fn shifted_sine<L: Lanes>(cx: L, x: L::F64, quarters: u64) -> Estimate<L::F64> {
    let angle = Angle::of(cx, x);
    let value = angle.rotate(angle.entry(quarters), angle.entry(quarters + 1));
    let error = value.hi.abs().fma(two_to(-66), x.abs() * REDUCTION_ERROR);
    Estimate::absolute(value, error).unless(x.abs().gt(LARGEST))
}

#[inline(always)]
pub fn sin<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let estimate = shifted_sine(cx, x, 0);
    estimate.signed_as(estimate.value.hi)
}

#[inline(always)]
pub fn cos<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    shifted_sine(cx, x, 1)
}

#[inline(always)]
pub fn tan<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let angle = Angle::of(cx, x);
    let (s, c) = (angle.entry(0), angle.entry(1));
    let (sine, cosine) = (angle.rotate(s, c), angle.rotate(c, [-s[0], -s[1]]));
    let value = quotient(sine.hi, Some(sine.lo), cosine);
    let slope = value.hi.fma(value.hi, 1.0_f64);
    let error = value.hi.abs().fma(two_to(-65), x.abs() * REDUCTION_ERROR * slope);
    Estimate::absolute(value, error).signed_as(value.hi).unless(x.abs().gt(LARGEST))
}
