//! Activation functions, each rounded once as a whole.
//!
//! | function | estimate | error |
//! |---|---|---|
//! | `sigmoid`, `silu` | 1/(1 + exp -x), x/(1 + exp -x) | 2^-40 |
//! | `gelu` | x·erfc(-x/√2)/2 | 2^-39.1 |
//! | `softplus` | max(x, 0) + log1p(exp -\|x\|), by the minimax polynomial `LOG_WIDE` (2^-43.7) | 2^-39.8 |
//!
//! At -∞ each has its limit, so `silu` and `gelu` give -0. For a subnormal x they are just above
//! x/2, which can be a tie; the accurate path keeps that excess in its lower word.

use super::Target;
use super::erf::tail;
use super::exp::power;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::activation as accurate;
use crate::math::coefficients::{FRAC_1_SQRT_2, LOG_WIDE, LOG2_E};
use crate::math::kit::{at_least, at_most, clamp, polynomial};

/// Beyond this, exp -x is lost beside 1 and exp x is below every f32.
const SATURATED: f32 = 120.0;

#[inline(always)]
pub fn sigmoid<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -SATURATED, SATURATED));
    let estimate = to.cx.f64(1.0) / (power(to.cx, x, -LOG2_E[0]) + 1.0_f64);
    to.settle_tiny(estimate, ("math.sigmoid", x, accurate::sigmoid))
}

#[inline(always)]
pub fn silu<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(at_least(x, -SATURATED));
    let estimate = x / (power(to.cx, at_most(x, SATURATED.into()), -LOG2_E[0]) + 1.0_f64);
    to.settle_tiny(estimate, ("math.silu", x, accurate::silu))
}

#[inline(always)]
pub fn gelu<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (cx, x) = (to.cx, to.cx.widen(at_least(x, -15.0)));
    let tail = tail(cx, at_most(x.abs(), 15.0) * FRAC_1_SQRT_2[0]);
    let estimate = x.lt(0.0_f64).select(tail, cx.f64(2.0) - tail) * (x * 0.5_f64);
    to.settle_tiny(estimate, ("math.gelu", x, accurate::gelu))
}

#[inline(always)]
pub fn softplus<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (ramp, a) = (to.cx.widen(at_least(x, 0.0)), to.cx.widen(at_most(x.abs(), SATURATED)));
    let u = power(to.cx, a, -LOG2_E[0]);
    let s = u / (u + 2.0_f64);
    to.settle_tiny(
        polynomial(s * s, &LOG_WIDE).fma(s, ramp),
        ("math.softplus", to.cx.widen(x), accurate::softplus),
    )
}
