//! The gamma function and its logarithm.
//!
//! **Reduction.** As [in f64](crate::math::double::gamma) but in base 2: Γ(x) = 2^s/d.
//!
//! **Error.** Seven terms of the series are within 2^-52, and with the polynomial `LOG2_FINE` s is within 2^-49 of
//! itself. Below zero, the sine adds 2^-43.7 to d. `tgamma` is in range only for |s| < 190, so with the exponential
//! (2^-40.2) it is within 2^-39.6. The error of `lgamma` is absolute: that of s, and under 2^-42.4 from log₂ d.

use super::Target;
use super::exp::power;
use super::log::logarithm;
use super::trig::sine;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::gamma as accurate;
use crate::math::coefficients::{LN_2, LOG2_E, LOG2_FINE, PI, STIRLING_OFFSET};
use crate::math::kit::{ROUNDER, at_least, at_most, polynomial, stirling_terms, two_to};
use crate::math::special::is_pole_of_gamma;

/// s and d.
#[inline(always)]
fn parts<L: Lanes>(cx: L, x: L::F64) -> (L::F64, L::F64) {
    let (a, one) = (x.abs(), cx.f64(1.0));
    let is_small = a.lt(8.0_f64);
    let z = a + is_small.select(cx.f64(9.0), one);
    let [p, q, r, s] = [8.0, 14.0, 18.0, 20.0].map(|c| a.fma(z, cx.f64(c)));
    let shift = is_small.select(p * q * (r * s), one);

    let inverse = one / z;
    let series = polynomial(inverse * inverse, &const { stirling_terms::<7>(0) });
    let rest = series.fma(inverse, STIRLING_OFFSET[0]) * LOG2_E[0];
    let s = (z - 0.5_f64).fma(logarithm(cx, z, &LOG2_FINE, 1.0) - LOG2_E[0], rest);
    let reflected = || {
        let rounded = x + ROUNDER;
        (-s, sine::<L>((x - (rounded - ROUNDER), rounded.to_bits())) / (shift * PI[0]))
    };
    cx.branch(x.lt(0.0_f64), reflected, || (s, shift * x))
}

#[inline(always)]
pub fn tgamma<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let cx = to.cx;
    let is_special = is_pole_of_gamma(cx, x) | x.ne(x);
    let ordinary = cx.widen(is_special.select(cx.f32(0.5), at_most(x, 36.0)));
    let (s, d) = parts(cx, ordinary);
    // Far below zero the result is a zero, which is never in doubt.
    let estimate = power(cx, at_least(s, -250.0), 1.0) / d;
    let value = to.settle_tiny(estimate, ("math.tgamma", ordinary, accurate::tgamma));
    cx.patch(value, is_special, || {
        x.eq(0.0_f32).select(cx.f32(f32::INFINITY).copysign(x), cx.f32(f32::NAN))
    })
}

#[inline(always)]
pub fn lgamma<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (cx, is_zero) = (to.cx, x.eq(1.0_f32) | x.eq(2.0_f32));
    let is_special = is_zero | is_pole_of_gamma(cx, x) | !x.lt(f32::INFINITY);
    let ordinary = cx.widen(is_special.select(cx.f32(0.5), x));
    let (s, d) = parts(cx, ordinary);
    let estimate = (s - logarithm(cx, d.abs(), &LOG2_FINE, 1.0)) * LN_2[0];
    let error = s.abs().fma(two_to(-48), two_to(-42));
    let fallback = ("math.lgamma", ordinary, accurate::lgamma as fn(_, _) -> _);
    let value = to.settle_between([estimate - error, estimate + error], fallback);
    cx.patch(value, is_special, || is_zero.select(cx.f32(0.0), x.abs() + f32::INFINITY))
}
