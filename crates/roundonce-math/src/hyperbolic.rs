//! Hyperbolic functions and their inverses, from the estimates of [`exp`](crate::exp) and
//! [`log`](crate::log). No formula subtracts nearly equal numbers.
//!
//! | function | formula | error |
//! |---|---|---|
//! | `sinh` | (u + u/(u + 1))/2, with u = expm1 \|x\| | 2^-41 |
//! | `cosh` | (e + 1/e)/2, with e = exp \|x\| | 2^-40 |
//! | `tanh` | u/(u + 2), with u = expm1 2x | 2^-41 |
//! | `asinh` | log(\|x\| + √(x² + 1)) | 2^-39.5: the sum is within 2^-51.6, and the result above 2^-12 |
//! | `acosh` | log(x + √(x² - 1)) | 2^-41: likewise, above 2^-11 |
//! | `atanh` | log1p(2\|x\|/(1 - \|x\|))/2 | 2^-43 |

use crate::accurate::{self, number, word};
use crate::coefficients::{LN_2, LOG, LOG2_E};
use crate::exp::{power, power_m1};
use crate::kit::{at_most, clamp, outside, times_sign};
use crate::log::{logarithm, logarithm_1p};
use crate::target::Target;
use roundonce_core::lanes::exact::two_sum;
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

#[inline(always)]
pub fn sinh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(at_most(x.abs(), 90.0));
    let u = power_m1(to.cx, a, LOG2_E[0]);
    let accurate = |cx: L, a| {
        let u = accurate::expm1(cx, word(a));
        (u + u / (u + number(cx, 1.0))).mul_word(cx.f64(0.5))
    };
    times_sign::<L>(
        to.settle((u + u / (u + 1.0_f64)) * 0.5_f64, ("math.sinh", a, accurate)),
        x.to_bits(),
    )
}

#[inline(always)]
pub fn cosh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(at_most(x.abs(), 90.0));
    let e = power(to.cx, a, LOG2_E[0]);
    let accurate = |cx: L, a| {
        let e = accurate::exp(cx, word(a));
        (e + number(cx, 1.0) / e).mul_word(cx.f64(0.5))
    };
    to.settle(e.fma(0.5_f64, to.cx.f64(0.5) / e), ("math.cosh", a, accurate))
}

#[inline(always)]
pub fn tanh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -10.0, 10.0));
    let u = power_m1(to.cx, x, 2.0 * LOG2_E[0]);
    let accurate = |cx: L, x: L::F64| {
        let u = accurate::expm1(cx, word(x + x));
        u / (u + number(cx, 2.0))
    };
    to.settle(u / (u + 2.0_f64), ("math.tanh", x, accurate))
}

#[inline(always)]
pub fn asinh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(x.abs());
    let estimate = logarithm(to.cx, a + a.fma(a, 1.0_f64).sqrt(), &LOG, LN_2[0]);
    let accurate = |cx: L, a: L::F64| {
        let one = cx.f64(1.0);
        accurate::log1p(cx, two_sum(a, -one) + two_sum(a * a, one).sqrt())
    };
    let value = times_sign::<L>(to.settle(estimate, ("math.asinh", a, accurate)), x.to_bits());
    // Below 2^-12, the x³/6 that comes off is under a quarter of an ulp.
    outside::<L>(x.abs(), 1.0 / 4096.0, f32::INFINITY).select(x, value)
}

#[inline(always)]
pub fn acosh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(x);
    let estimate = logarithm(to.cx, a + a.fma(a, -1.0_f64).sqrt(), &LOG, LN_2[0]);
    let accurate = |cx: L, a: L::F64| {
        let one = cx.f64(1.0);
        accurate::log1p(cx, two_sum(a, -one) + two_sum(a * a, -one).sqrt())
    };
    let value = to.settle(estimate, ("math.acosh", a, accurate));
    to.cx.patch(value, outside::<L>(x, 1.0, f32::INFINITY), || {
        x.gt(1.0_f32).select(x, to.cx.f32(f32::NAN))
    })
}

#[inline(always)]
pub fn atanh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (cx, a) = (to.cx, to.cx.widen(x.abs()));
    let estimate = logarithm_1p(cx, (a + a) / (cx.f64(1.0) - a)) * 0.5_f64;
    let accurate = |cx: L, a: L::F64| {
        accurate::log1p(cx, word(a + a) / two_sum(cx.f64(1.0), -a)).mul_word(cx.f64(0.5))
    };
    let edge = || x.abs().eq(1.0_f32).select(cx.f32(f32::INFINITY), cx.f32(f32::NAN));
    let value = cx.patch(
        to.settle(estimate, ("math.atanh", a, accurate)),
        outside::<L>(x.abs(), 0.0, 1.0),
        edge,
    );
    times_sign::<L>(value, x.to_bits())
}
