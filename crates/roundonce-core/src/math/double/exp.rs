//! Exponentials.
//!
//! **Reduction.** e^x = 2^n·T·e^r, where T is the f64 nearest to 2^(j/256) and |r| < 2^-9.5. The table
//! also has the logarithm of T's error, which joins r. The upper word of r is exact, and the lower,
//! which is below 2^-42, is within 2^-94.
//!
//! **Error.** In a power, e^r - 1 - r is below 2^-20. It takes the polynomial `EXP_TAIL` (2^-71.3) and
//! six roundings of that size (2^-70.4): 2^-69.7.
//!
//! In `expm1`, r + r²/2 is kept in two words. The rest is below 2^-21.6·r and takes the polynomial
//! `EXPM1_TAIL` (2^-74.1) and seven roundings (2^-71.8). Where j ≠ 0 the result is no smaller than r, so
//! that is relative to it as well: 2^-71.2.

use super::steps::{Pair, row};
use crate::lanes::exact::{two_product, two_sum};
use crate::lanes::polynomial::horner;
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::coefficients::{EXP_TAIL, EXPM1_TAIL, LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2};
use crate::math::estimate::Estimate;
use crate::math::kit::{ROUNDER, at_least, two_to};
use crate::math::pair::two_fma;
use crate::math::tables::POWERS_OF_2;

const STEPS: f64 = 256.0;
/// Up to here a power of e is normal.
pub const LARGEST: f64 = 708.0;
pub const ERROR: f64 = two_to(-68);

/// The number power·entry·e^(r.hi + r.lo).
#[derive(Clone, Copy)]
pub struct Exponential<L: Lanes> {
    pub power: L::F64,
    entry: L::F64,
    r: Pair<L>,
}

impl<L: Lanes> Exponential<L> {
    /// The step 2^(k/256) nearest to 2^(x·factor), with x in place of what is left over; and k.
    #[inline(always)]
    fn nearest_step(cx: L, x: L::F64, factor: f64) -> (Self, L::F64) {
        // The bias makes the bits above j an exponent field.
        const BIASED: f64 = ROUNDER + 1023.0 * STEPS;
        let rounded = x.fma(STEPS * factor, BIASED);
        let [entry, lo] = row(cx, &POWERS_OF_2, rounded.to_bits());
        let power = L::F64::from_bits(rounded.to_bits() >> 8_u64 << 52_u64);
        (Self { power, entry, r: Pair::<L> { hi: x, lo } }, rounded - BIASED)
    }

    #[inline(always)]
    pub fn of(cx: L, x: L::F64) -> Self {
        let (step, k) = Self::nearest_step(cx, x, LOG2_E[0]);
        let (hi, lo) = (k.fma(-LN_2[0] / STEPS, x), k.fma(-LN_2[1] / STEPS, step.r.lo));
        Self { r: Pair::<L> { hi, lo }, ..step }
    }

    /// For an argument whose lower word is about an ulp at most.
    #[inline(always)]
    pub fn of_pair(cx: L, x: Pair<L>) -> Self {
        let mut exponential = Self::of(cx, x.hi);
        exponential.r.lo = exponential.r.lo + x.lo;
        exponential
    }

    /// Makes r the product of an exact fraction with the logarithm of the base.
    #[inline(always)]
    fn in_base(self, fraction: L::F64, logarithm: [f64; 4], cx: L) -> Self {
        let Pair::<L> { hi, lo } = two_product(fraction, cx.f64(logarithm[0]));
        Self { r: Pair::<L> { hi, lo: fraction.fma(logarithm[1], lo + self.r.lo) }, ..self }
    }

    /// The number over `power`, from about 1 to 2. Its lower word is below 2^-20 of it.
    #[inline(always)]
    pub fn significand(self) -> Pair<L> {
        let r = self.r.hi + self.r.lo;
        let rest = (r * r).fma(horner(r, &EXP_TAIL), self.r.lo);
        let Pair::<L> { hi, lo } = two_fma(self.entry, self.r.hi, self.entry);
        Pair::<L> { hi, lo: self.entry.fma(rest, lo) }
    }

    /// power·entry, which is exact.
    #[inline(always)]
    pub fn step(self) -> L::F64 {
        self.entry * self.power
    }

    /// The number plus c, given [`step`](Self::step) + c. The lower word is below 2^-21 of it.
    #[inline(always)]
    pub fn plus(self, shifted: Pair<L>) -> Pair<L> {
        let Pair::<L> { hi: r, lo: rest } = self.r;
        let head = two_fma(r, r * 0.5_f64, r);
        let tail = (r * r * r).fma(horner(r, &EXPM1_TAIL), head.lo) + rest.fma(head.hi, rest);
        let Pair::<L> { hi, lo } = two_fma(self.step(), head.hi, shifted.hi);
        Pair::<L> { hi, lo: self.step().fma(tail, lo + shifted.lo) }
    }

    #[inline(always)]
    fn estimate(self, unusual: L::Mask) -> Estimate<L::F64> {
        Estimate::relative(self.significand(), ERROR).times(self.power).unless(unusual)
    }
}

#[inline(always)]
pub fn exp<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    Exponential::of(cx, x).estimate(x.abs().gt(LARGEST))
}

#[inline(always)]
pub fn exp2<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (step, k) = Exponential::nearest_step(cx, x, 1.0);
    step.in_base(k.fma(-1.0 / STEPS, x), LN_2, cx).estimate(x.abs().gt(LARGEST / LN_2[0]))
}

#[inline(always)]
pub fn exp10<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (mut step, k) = Exponential::nearest_step(cx, x, LOG2_10[0]);
    step.r.lo = k.fma(-LOG10_2[1] / STEPS * LN_10[0], step.r.lo);
    step.in_base(k.fma(-LOG10_2[0] / STEPS, x), LN_10, cx).estimate(x.abs().gt(LARGEST / LN_10[0]))
}

#[inline(always)]
pub fn expm1<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let exponential = Exponential::of(cx, at_least(x, -55.0));
    let value = exponential.plus(two_sum(exponential.step(), cx.f64(-1.0)));
    Estimate::relative(value, two_to(-69)).signed_as(x).unless(x.gt(LARGEST))
}
