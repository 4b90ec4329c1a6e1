//! Hyperbolic functions and their inverses. No formula subtracts nearly equal numbers.

use super::exp::{exp, expm1};
use super::log::{logarithm, lowered};
use super::{Number, Scaled, plain, weight};
use crate::lanes::{Lanes, Real};

/// (u + u/(u + 1))/2, with u = expm1 |x|.
pub fn sinh<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (u, k) = expm1::<L, N>(cx, x.abs());
    let one = weight::<L>(-k);
    ((u + u.scale(one) / (u + N::word(one))).signed_by(x), k - 1.0_f64)
}

pub fn cosh<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (e, k) = exp::<L, N>(cx, x.abs());
    (e + N::word(weight::<L>(k * -2.0_f64)) / e, k - 1.0_f64)
}

/// u/(u + 2), with u = expm1 2|x|.
pub fn tanh<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (u, k) = expm1::<L, N>(cx, x.abs() * 2.0_f64);
    plain((u / (u + N::word(weight::<L>(-k) * 2.0_f64))).signed_by(x))
}

/// log1p(a + a²/(1 + √(1 + a²))), with a = |x|.
pub fn asinh<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (a, exponent) = lowered(cx, x.abs());
    let (square, one) = (N::product(a, a), N::exactly(cx, 1.0));
    let u = N::word(a) + square / ((square + one).sqrt() + one);
    plain(logarithm(cx, u, exponent).signed_by(x))
}

pub fn acosh<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let ((x, exponent), one) = (lowered(cx, x), cx.f64(1.0));
    let excess = N::sum(x, -one);
    plain(logarithm(cx, excess + (excess * N::sum(x, one)).sqrt(), exponent))
}

/// log1p(2a/(1 - a))/2, with a = |x|.
pub fn atanh<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let u = N::word(x.abs() * 2.0_f64) / N::sum(cx.f64(1.0), -x.abs());
    (logarithm(cx, u, cx.f64(0.0)).signed_by(x), cx.f64(-1.0))
}
