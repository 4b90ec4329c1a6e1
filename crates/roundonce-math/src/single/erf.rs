//! The error function and its complement.
//!
//! **Reduction.** erf is 1 in every format from 4 up, and below that one polynomial serves.
//! erfc a = exp(-a²)·t·P(t), with t = 1/(a + 4), which flattens the tail; erfc(-a) = 2 - erfc a.
//!
//! **Error.** For erf, the minimax polynomial `ERF` (2^-44.5) and under 2^-47 from rounding: 2^-44.
//! For erfc, `ERFC` (2^-40.3), the exponential (2^-40.2) and 2^-45 from its argument: 2^-39.2.

use super::Target;
use super::exp::power;
use crate::accurate::erf as accurate;
use crate::coefficients::{ERF, ERFC, LOG2_E};
use crate::kit::{clamp, polynomial};
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

/// erfc a, for 0 ≤ a ≤ 10.7.
#[inline(always)]
pub fn tail<L: Lanes>(cx: L, a: L::F64) -> L::F64 {
    let t = cx.f64(1.0) / (a + 4.0_f64);
    polynomial(t - 5.0_f64 / 32.0, &ERFC) * t * power(cx, a * a, -LOG2_E[0])
}

#[inline(always)]
pub fn erf<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -4.0, 4.0));
    let estimate = polynomial(x.fma(x, -8.0_f64), &ERF) * x;
    to.settle_tiny(estimate, ("math.erf", x, accurate::erf))
}

#[inline(always)]
pub fn erfc<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -4.5, 10.5));
    let tail = tail(to.cx, x.abs());
    let estimate = x.lt(0.0_f64).select(to.cx.f64(2.0) - tail, tail);
    to.settle_tiny(estimate, ("math.erfc", x, accurate::erfc))
}
