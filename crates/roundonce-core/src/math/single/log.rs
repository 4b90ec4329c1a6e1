//! Logarithms.
//!
//! **Reduction.** With 2^k the power of two nearest to w, log w = k·log 2 + log((1 + s)/(1 - s)) for
//! s = (w - 2^k)/(w + 2^k), and |s| ≤ 0.1716. The difference is exact, also for w = 1 + x.
//!
//! **Error.** The minimax polynomials `LOG`, `LOG2` and `LOG10` are within 2^-45, and rounding adds
//! under 2^-50. The two terms never cancel by more than half: 2^-44.

use super::Target;
use super::steps::is_edge;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::log as accurate;
use crate::math::coefficients::{LN_2, LOG, LOG2, LOG10, LOG10_2};
use crate::math::kit::{nearest_power, polynomial};

/// The logarithm of a positive finite `w`, in the base of `series`, where `log_2` is that of 2.
#[inline(always)]
pub fn logarithm<L: Lanes, const N: usize>(
    cx: L,
    w: L::F64,
    series: &[f64; N],
    log_2: f64,
) -> L::F64 {
    let (power, minus_k) = nearest_power(cx, w);
    let s = (w - power) / (w + power);
    polynomial(s * s, series).fma(s, minus_k * -log_2)
}

/// log(1 + x), for a finite x above -1.
#[inline(always)]
pub fn logarithm_1p<L: Lanes>(cx: L, x: L::F64) -> L::F64 {
    let w = x + 1.0_f64;
    let (power, minus_k) = nearest_power(cx, w);
    let s = (x - (power - 1.0_f64)) / (w + power);
    polynomial(s * s, &LOG).fma(s, minus_k * -LN_2[0])
}

/// `value` where `w` is positive and finite, else the logarithm of `w`.
#[inline(always)]
fn in_domain<L: Lanes>(cx: L, w: L::F32, value: L::F32) -> L::F32 {
    cx.patch(value, is_edge::<L>(w), || {
        w.eq(0.0_f32).select(cx.f32(f32::NEG_INFINITY), w.lt(0.0_f32).select(cx.f32(f32::NAN), w))
    })
}

#[inline(always)]
pub fn log<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let w = to.cx.widen(x);
    let value = to.settle(logarithm(to.cx, w, &LOG, LN_2[0]), ("math.log", w, accurate::log));
    in_domain(to.cx, x, value)
}

#[inline(always)]
pub fn log2<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let w = to.cx.widen(x);
    in_domain(
        to.cx,
        x,
        to.settle(logarithm(to.cx, w, &LOG2, 1.0), ("math.log2", w, accurate::log2)),
    )
}

#[inline(always)]
pub fn log10<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let w = to.cx.widen(x);
    let value =
        to.settle(logarithm(to.cx, w, &LOG10, LOG10_2[0]), ("math.log10", w, accurate::log10));
    in_domain(to.cx, x, value)
}

#[inline(always)]
pub fn log1p<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let wide = to.cx.widen(x);
    let value = to.settle(logarithm_1p(to.cx, wide), ("math.log1p", wide, accurate::log1p));
    in_domain(to.cx, x + 1.0_f32, value)
}
