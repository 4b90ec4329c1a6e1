//! The error function and its complement.

use super::{Wide, constant, exp, number, series, word};
use crate::coefficients::FRAC_1_SQRT_PI;
use crate::kit::{ROUNDER, at_most};
use roundonce_core::lanes::{Lanes, Ordered, Real};

/// exp(-x²)/√π.
fn bell<L: Lanes>(cx: L, x: Wide<L>) -> Wide<L> {
    cx.call("math.bell", x, |cx, x| exp(cx, -(x * x)) * constant(cx, FRAC_1_SQRT_PI))
}

/// For |x| ≤ 5, by the series in 2x²/(2n + 1), whose terms are all positive.
pub fn erf<L: Lanes>(cx: L, x: Wide<L>) -> Wide<L> {
    let terms = at_most(x.hi.abs(), 5.0).fma(18.0_f64, ROUNDER + 20.0) - ROUNDER;
    let sum = series(cx, x * x, terms, |n| (cx.f64(2.0), n.fma(2.0_f64, 1.0_f64)));
    x.mul_word(cx.f64(2.0)) * sum * bell(cx, x)
}

/// From -5 up. Above 4, by Laplace's continued fraction.
pub fn erfc<L: Lanes>(cx: L, x: Wide<L>) -> Wide<L> {
    let fraction = || {
        let step = |(tail, n): (Wide<L>, L::F64)| {
            ((x + word(n * 0.5_f64) / tail, n - 1.0_f64), n.gt(1.0_f64))
        };
        bell(cx, x) / cx.repeat((x, cx.f64(60.0)), step).0
    };
    cx.branch(x.hi.gt(4.0_f64), fraction, || number(cx, 1.0) - erf(cx, x))
}
