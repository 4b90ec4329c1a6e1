//! Hyperbolic functions and their inverses, from the estimates of [`exp`](super::exp) and
//! [`log`](super::log). No formula subtracts nearly equal numbers. E and O are the even and the odd
//! polynomial `EXP2_EVEN` and `EXP2_ODD`.
//!
//! | function | formula | error |
//! |---|---|---|
//! | `sinh` | (u + u/(u + 1))/2, with u = expm1 \|x\| | 2^-41 |
//! | `cosh` | (e + 1/e)/2, with e = exp \|x\| | 2^-40 |
//! | `tanh` | (e - 1)/(e + 1), with e = exp 2x = 2^k·(E + O)/(E - O), so that one division serves | 2^-42 |
//! | `asinh` | log(\|x\| + √(x² + 1)) | 2^-39.5: the sum is within 2^-51.6, and the result above 2^-12 |
//! | `acosh` | log(x + √(x² - 1)) | 2^-41: likewise, above 2^-11 |
//! | `atanh` | log1p(2\|x\|/(1 - \|x\|))/2 | 2^-43 |

use super::Target;
use super::exp::{power, power_m1, reduce};
use super::log::{logarithm, logarithm_1p};
use super::steps::{outside, times_sign};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::hyperbolic as accurate;
use crate::math::coefficients::{EXP2_EVEN, EXP2_ODD, LN_2, LOG, LOG2_E};
use crate::math::kit::{at_most, clamp, polynomial};

#[inline(always)]
pub fn sinh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(at_most(x.abs(), 90.0));
    let u = power_m1(to.cx, a, LOG2_E[0]);
    times_sign::<L>(
        to.settle((u + u / (u + 1.0_f64)) * 0.5_f64, ("math.sinh", a, accurate::sinh)),
        x.to_bits(),
    )
}

#[inline(always)]
pub fn cosh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(at_most(x.abs(), 90.0));
    let e = power(to.cx, a, LOG2_E[0]);
    to.settle(e.fma(0.5_f64, to.cx.f64(0.5) / e), ("math.cosh", a, accurate::cosh))
}

#[inline(always)]
pub fn tanh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let x = to.cx.widen(clamp(x, -10.0, 10.0));
    let (scale, r) = reduce::<L>(x, to.cx.f64(2.0 * LOG2_E[0]));
    let (square, one) = (r * r, to.cx.f64(1.0));
    let odd = (square + EXP2_ODD[0]) * r;
    let half_sum = odd.fma(0.5_f64, polynomial(square, &EXP2_EVEN.map(|it| 0.5 * it)));
    // Subtracting from `odd` keeps the sign of a zero.
    let (above, below) = ((-(one - scale)).fma(half_sum, odd), (one + scale).fma(half_sum, -odd));
    to.settle(above / below, ("math.tanh", x, accurate::tanh))
}

#[inline(always)]
pub fn asinh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(x.abs());
    let estimate = logarithm(to.cx, a + a.fma(a, 1.0_f64).sqrt(), &LOG, LN_2[0]);
    let value =
        times_sign::<L>(to.settle(estimate, ("math.asinh", a, accurate::asinh)), x.to_bits());
    // Below 2^-12, the x³/6 that comes off is under a quarter of an ulp.
    outside::<L>(x.abs(), 1.0 / 4096.0, f32::INFINITY).select(to.nearly(x), value)
}

#[inline(always)]
pub fn acosh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(x);
    let estimate = logarithm(to.cx, a + a.fma(a, -1.0_f64).sqrt(), &LOG, LN_2[0]);
    let value = to.settle(estimate, ("math.acosh", a, accurate::acosh));
    to.cx.patch(value, outside::<L>(x, 1.0, f32::INFINITY), || {
        x.gt(1.0_f32).select(x, to.cx.f32(f32::NAN))
    })
}

#[inline(always)]
pub fn atanh<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (cx, a) = (to.cx, to.cx.widen(x.abs()));
    let estimate = logarithm_1p(cx, (a + a) / (cx.f64(1.0) - a)) * 0.5_f64;
    let edge = || x.abs().eq(1.0_f32).select(cx.f32(f32::INFINITY), cx.f32(f32::NAN));
    let value = cx.patch(
        to.settle(estimate, ("math.atanh", a, accurate::atanh)),
        outside::<L>(x.abs(), 0.0, 1.0),
        edge,
    );
    times_sign::<L>(value, x.to_bits())
}
