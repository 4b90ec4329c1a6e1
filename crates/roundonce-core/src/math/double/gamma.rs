//! The gamma function and its logarithm.
//!
//! **Reduction.** As in the [accurate path](crate::math::accurate::gamma), Γ(x) = exp(s)/d. Here z is a + 9 below 8,
//! and otherwise a + 1. The eight factors of Q pair up as t + 8, t + 14, t + 18 and t + 20, with t = a·(a + 9).
//!
//! **Error.** The series' first term is kept in two words. The rest is below 2^-18, takes twelve roundings (2^-67.4)
//! and is cut at 2^-72.5. The logarithm of z adds 2^-79 of s. Below zero, the sine adds 2^-66.8. These errors are
//! absolute for `lgamma`, and relative for `tgamma`, whose exponential adds 2^-69.7.

use super::exp::Exponential;
use super::log::{self, Logarithm};
use super::steps::{Pair, outside};
use super::trig::{self, sine_of_half_turns};
use crate::lanes::exact::{fast_two_sum, two_sum};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::coefficients::{PI, STIRLING_OFFSET};
use crate::math::estimate::Estimate;
use crate::math::kit::{polynomial, stirling_terms, two_to};
use crate::math::pair::{nudge, product, quotient, scale};
use crate::math::tables::STIRLING;

/// Up to here the exponential is normal.
const LARGEST: f64 = 169.0;

#[inline(always)]
fn normalised<L: Lanes>(pair: Pair<L>) -> Pair<L> {
    fast_two_sum(pair.hi, pair.lo)
}

/// The logarithm of a positive number.
#[inline(always)]
fn logarithm<L: Lanes>(cx: L, w: Pair<L>) -> Pair<L> {
    normalised::<L>(nudge(Logarithm::of(cx, w.hi).value(), w.lo / w.hi))
}

/// log Γ(z) = (z - ½)·(log z - 1) + the offset + the series in 1/z, for z ≥ 9.
#[inline(always)]
fn stirling<L: Lanes>(cx: L, z: Pair<L>) -> Pair<L> {
    let inverse = quotient(cx.f64(1.0), None, z);
    let twelfth = [0, 1].map(|word| cx.f64(f64::from_bits(STIRLING[word][0])));
    let first = product(inverse, Pair::<L> { hi: twelfth[0], lo: twelfth[1] });
    let square = inverse.hi * inverse.hi;
    let tail = square * inverse.hi * polynomial(square, &const { stirling_terms::<13>(1) });

    let logarithm = logarithm(cx, z);
    let less_one = Pair::<L> { hi: logarithm.hi - 1.0_f64, ..logarithm };
    let main = product(nudge(fast_two_sum(z.hi, cx.f64(-0.5)), z.lo), less_one);
    let rest =
        nudge(fast_two_sum(cx.f64(STIRLING_OFFSET[0]), first.hi), first.lo + STIRLING_OFFSET[1]);
    normalised::<L>(nudge(fast_two_sum(main.hi, rest.hi), main.lo + rest.lo + tail))
}

/// s, d, and the error of s together with the relative error of d.
#[inline(always)]
fn parts<L: Lanes>(cx: L, x: L::F64) -> (Pair<L>, Pair<L>, L::F64) {
    let (a, one) = (x.abs(), Pair::<L> { hi: cx.f64(1.0), lo: cx.f64(0.0) });
    let is_small = a.lt(8.0_f64);
    let z = two_sum(a, is_small.select(cx.f64(9.0), one.hi));
    let t = z.mul_word(a);
    let [p, q, r, s] = [8.0, 14.0, 18.0, 20.0].map(|c| nudge(two_sum(t.hi, cx.f64(c)), t.lo));
    let shift = is_small.select(normalised::<L>(product(product(p, q), product(r, s))), one);

    let s = stirling(cx, z);
    let error = s.hi.fma(two_to(-78), two_to(-66));
    let reflected = || {
        let sine = normalised::<L>(sine_of_half_turns(cx, x));
        let below = product(shift, Pair::<L> { hi: cx.f64(PI[0]), lo: cx.f64(PI[1]) });
        (-s, normalised::<L>(quotient(sine.hi, Some(sine.lo), below)), error + two_to(-66))
    };
    cx.branch(x.lt(0.0_f64), reflected, || (s, shift.mul_word(x), error))
}

#[inline(always)]
pub fn tgamma<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (s, d, error) = parts(cx, x);
    let power = Exponential::of_pair(cx, s);
    let above = normalised::<L>(power.significand());
    let estimate = Estimate::relative(quotient(above.hi, Some(above.lo), d), error);
    estimate.times(power.power).unless(outside::<L>(x.abs(), two_to(-400), LARGEST))
}

#[inline(always)]
pub fn lgamma<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (s, d, error) = parts(cx, x);
    let magnitude = scale(d, cx.f64(1.0).copysign(d.hi));
    let of_d = logarithm(cx, magnitude);
    let is_extreme = outside::<L>(x.abs(), two_to(-400), two_to(400)) | x.lt(-trig::LARGEST);
    let value = nudge(two_sum(s.hi, -of_d.hi), s.lo - of_d.lo);
    Estimate::absolute(value, error).unless(is_extreme | log::is_unusual::<L>(magnitude.hi))
}
