//! Logarithms.
//!
//! **Reduction.** w = 2^n·m with m between √½ and √2, and c is 1/m rounded to a multiple of 2^-9. Then
//! z = m·c - 1 is exact, |z| ≤ 2^-9.5, and log w = n·log 2 - log c + log(1 + z). The upper words of the
//! first two terms are multiples of 2^-42, so their sum is exact. It is zero, or at least twice z.
//!
//! **Error.** z - z²/2 is kept in two words. The rest is below 2^-20.6·z and takes the polynomial
//! `LOG_TAIL` (2^-74.1) and seven roundings (2^-70.8): 2^-70.5 of z, which is no larger than the result.
//! The lower words of the constants add 2^-84 of the result. Another base adds 2^-72.

use super::steps::{Pair, outside, row};
use crate::Format;
use crate::lanes::exact::{fast_two_sum, two_sum};
use crate::lanes::polynomial::horner;
use crate::lanes::{Lanes, Real};
use crate::math::coefficients::{LN_2_SPLIT, LOG_TAIL, LOG2_E, LOG10_E};
use crate::math::estimate::Estimate;
use crate::math::kit::{ROUNDER, two_to};
use crate::math::pair::{product, two_fma};
use crate::math::tables::LOGARITHMS;
use core::f64::consts::FRAC_1_SQRT_2;

pub const ERROR: f64 = two_to(-69);

/// A normal number above zero, reduced.
#[derive(Clone, Copy)]
pub struct Logarithm<L: Lanes> {
    pub z: L::F64,
    /// c·2^-n.
    factor: L::F64,
    /// n·log 2 - log c.
    base: Pair<L>,
}

impl<L: Lanes> Logarithm<L> {
    #[inline(always)]
    pub fn of(cx: L, w: L::F64) -> Self {
        const LEAST: u64 = FRAC_1_SQRT_2.to_bits();
        const GRID: f64 = ROUNDER / 512.0;
        let shifted = w.to_bits() + (Format::F64.one() - LEAST);
        let m = L::F64::from_bits((shifted & Format::F64.fraction_mask()) + LEAST);
        let n = L::F64::from_bits(shifted >> 52_u64 | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
        let inverse_power = cx.u64(2 * Format::F64.one()) - (shifted & Format::F64.infinity());

        let rounded = cx.f64(1.0) / m + GRID;
        let (c, [hi, lo]) = (rounded - GRID, row(cx, &LOGARITHMS, rounded.to_bits()));
        let base = Pair::<L> { hi: n.fma(LN_2_SPLIT[0], hi), lo: n.fma(LN_2_SPLIT[1], lo) };
        Self { z: m.fma(c, -1.0_f64), factor: c * L::F64::from_bits(inverse_power), base }
    }

    /// Its lower word is below 2^-20 of it.
    #[inline(always)]
    pub fn value(self) -> Pair<L> {
        let Self { z, base, .. } = self;
        let head = two_fma(z, z * -0.5_f64, z);
        let tail = (z * z * z).fma(horner(z, &LOG_TAIL), head.lo + base.lo);
        let sum = fast_two_sum(base.hi, head.hi);
        Pair::<L> { hi: sum.hi, lo: sum.lo + tail }
    }
}

/// log(1 + u + rest), where 1 + u is between 2^-1000 and 2^1000 and `rest` is about its ulp at most.
/// What the sum with 1 rounds off goes back into z, which near zero is then u itself.
#[inline(always)]
pub fn logarithm_1p<L: Lanes>(cx: L, u: L::F64, rest: Option<L::F64>) -> Pair<L> {
    let w = two_sum(cx.f64(1.0), u);
    let mut reduced = Logarithm::of(cx, w.hi);
    let Pair::<L> { hi: z, mut lo } = fast_two_sum(reduced.z, w.lo * reduced.factor);
    if let Some(rest) = rest {
        lo = rest.fma(reduced.factor, lo);
    }
    // This is lo/(1 + z).
    reduced.base.lo = lo.fma(z.fma(z, -z), reduced.base.lo + lo);
    Logarithm { z, ..reduced }.value()
}

#[inline(always)]
pub fn is_unusual<L: Lanes>(w: L::F64) -> L::Mask {
    outside::<L>(w, f64::MIN_POSITIVE, f64::INFINITY)
}

#[inline(always)]
pub fn log<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    Estimate::relative(Logarithm::of(cx, x).value(), ERROR).unless(is_unusual::<L>(x))
}

#[inline(always)]
fn in_base<L: Lanes>(cx: L, x: L::F64, log_e: [f64; 4]) -> Estimate<L::F64> {
    let factor = Pair::<L> { hi: cx.f64(log_e[0]), lo: cx.f64(log_e[1]) };
    let value = product(Logarithm::of(cx, x).value(), factor);
    Estimate::relative(value, ERROR).unless(is_unusual::<L>(x))
}

#[inline(always)]
pub fn log2<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    in_base(cx, x, LOG2_E)
}

#[inline(always)]
pub fn log10<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    in_base(cx, x, LOG10_E)
}

#[inline(always)]
pub fn log1p<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let unusual = outside::<L>(cx.f64(1.0) + x, two_to(-1000), two_to(1000));
    Estimate::relative(logarithm_1p(cx, x, None), ERROR).signed_as(x).unless(unusual)
}
