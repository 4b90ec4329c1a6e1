//! The error function and its complement.
//!
//! **Reduction.** erf is 1 in every format from 3.92 up, and below that one polynomial in
//! 1/(x² + 28) serves, which takes a third fewer terms than one in x².
//! erfc a = exp(-a²)·t·P(t), with t = 1/(a + 4), which flattens the tail; erfc(-a) = 2 - erfc a.
//!
//! **Error.** For erf, the minimax polynomial `ERF` (2^-42.5) and under 2^-45 from rounding: 2^-42.
//! For erfc, `ERFC` (2^-40.3), the exponential (2^-40.2) and 2^-45 from its argument: 2^-39.2.

use super::Target;
use super::exp::power;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::erf as accurate;
use crate::math::coefficients::{ERF, ERFC, LOG2_E};
use crate::math::kit::{clamp, polynomial};

/// erfc a, for 0 ≤ a ≤ 10.7.
#[inline(always)]
pub fn tail<L: Lanes>(cx: L, a: L::F64) -> L::F64 {
    let t = cx.f64(1.0) / (a + 4.0_f64);
    polynomial(t - 5.0_f64 / 32.0, &ERFC) * t * power(cx, a * a, -LOG2_E[0])
}

#[inline(always)]
pub fn erf<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -3.92, 3.92));
    let estimate = polynomial(to.cx.f64(1.0) / x.fma(x, 28.0_f64) - 1.0_f64 / 32.0, &ERF) * x;
    to.settle_tiny(estimate, ("math.erf", x, accurate::erf))
}

#[inline(always)]
pub fn erfc<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -4.5, 10.5));
    let tail = tail(to.cx, x.abs());
    let estimate = x.lt(0.0_f64).select(to.cx.f64(2.0) - tail, tail);
    to.settle_tiny(estimate, ("math.erfc", x, accurate::erfc))
}
