//! Hyperbolic functions and their inverses, from [`exp`](super::exp) and [`log`](super::log).
//!
//! With a = |x|, no formula subtracts nearly equal numbers. A quotient adds 6u of its lower words.
//!
//! | function | formula | error |
//! |---|---|---|
//! | `sinh` | (v + v/e)/2, with e = exp a and v = e - 1 | 2^-71.2 for each, and 2^-71.4: 2^-70 |
//! | `cosh` | (e + 1/e)/2 | 2^-69.7, and half of 2^-70.4: 2^-69.3 |
//! | `tanh` | -v/(2 + v), with v = exp(-2a) - 1 | 2^-71.2 twice, and 2^-71.4: 2^-69.7 |
//! | `asinh` | log1p(a + √(a² + 1) - 1) | 2^-70.5, and 2^-77 from the root |
//! | `acosh` | log1p(x - 1 + √(x² - 1)) | 2^-70.5 |
//! | `atanh` | log1p(2a/(1 - a))/2 | 2^-70.5 |

use super::exp::{self, Exponential};
use super::log::{self, logarithm_1p};
use super::steps::{Pair, outside};
use crate::lanes::exact::{fast_two_sum, two_product, two_sum};
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::estimate::Estimate;
use crate::math::kit::{at_most, two_to};
use crate::math::pair::{nudge, quotient, scale};

/// Up to here the lower word of 1/exp is normal.
const LARGEST: f64 = 660.0;

/// The sum, for an `a` that is no smaller than `b`.
#[inline(always)]
fn sum<L: Lanes>(a: Pair<L>, b: Pair<L>) -> Pair<L> {
    nudge(fast_two_sum(a.hi, b.hi), a.lo + b.lo)
}

#[inline(always)]
pub fn sinh<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let e = Exponential::of(cx, x.abs());
    let v = e.plus(fast_two_sum(e.step(), cx.f64(-1.0)));
    let share = quotient(v.hi, Some(v.lo), e.plus(Pair::<L> { hi: e.step(), lo: cx.f64(0.0) }));
    let estimate = Estimate::relative(sum::<L>(v, share), exp::ERROR);
    estimate.times(cx.f64(0.5)).signed_as(x).unless(x.abs().gt(LARGEST))
}

#[inline(always)]
pub fn cosh<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let e = Exponential::of(cx, x.abs());
    let e = scale(e.significand(), e.power);
    let estimate = Estimate::relative(sum::<L>(e, quotient(cx.f64(1.0), None, e)), exp::ERROR);
    estimate.times(cx.f64(0.5)).unless(x.abs().gt(LARGEST))
}

#[inline(always)]
pub fn tanh<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let e = Exponential::of(cx, at_most(x.abs(), 27.0) * -2.0_f64);
    let above = e.plus(fast_two_sum(cx.f64(-1.0), e.step()));
    let below = nudge(fast_two_sum(cx.f64(2.0), above.hi), above.lo);
    Estimate::relative(quotient(above.hi, Some(above.lo), below), exp::ERROR).signed_as(x)
}

#[inline(always)]
pub fn asinh<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (a, square) = (x.abs(), two_product(x, x));
    let root = nudge(two_sum(cx.f64(1.0), square.hi), square.lo).loose_sqrt();
    let excess = nudge(fast_two_sum(root.hi, cx.f64(-1.0)), root.lo);
    let u = nudge(fast_two_sum(a, excess.hi), excess.lo);
    let estimate = Estimate::relative(logarithm_1p(cx, u.hi, Some(u.lo)), log::ERROR);
    estimate.signed_as(x).unless(a.gt(two_to(500)))
}

#[inline(always)]
pub fn acosh<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (square, minus_one) = (two_product(x, x), cx.f64(-1.0));
    let radicand = nudge(fast_two_sum(square.hi, minus_one), square.lo);
    let root = fast_two_sum(radicand.hi, radicand.lo).loose_sqrt();
    let u = sum::<L>(root, fast_two_sum(x, minus_one));
    let estimate = Estimate::relative(logarithm_1p(cx, u.hi, Some(u.lo)), log::ERROR);
    estimate.unless(outside::<L>(x, 1.0, two_to(500)))
}

#[inline(always)]
pub fn atanh<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let a = x.abs();
    let u = quotient(a + a, None, fast_two_sum(cx.f64(1.0), -a));
    let estimate = Estimate::relative(logarithm_1p(cx, u.hi, Some(u.lo)), log::ERROR);
    estimate.times(cx.f64(0.5)).signed_as(x).unless(a.ge(1.0_f64))
}
