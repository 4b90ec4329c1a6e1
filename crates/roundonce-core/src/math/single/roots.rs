//! Cube root, reciprocal square root and hypotenuse.
//!
//! | function | estimate | error |
//! |---|---|---|
//! | `cbrt` | [`rough_cube_root`] | 2^-42 |
//! | `rsqrt` | r·(1 + h/2), for r within 2^-23 from f32 arithmetic and h = 1 - x·r² | 2^-45 |
//! | `hypot` | the formula itself, in f64 | 2^-52 |

use super::Target;
use super::steps::is_edge;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::roots as accurate;
use crate::math::kit::rough_cube_root;

#[inline(always)]
pub fn cbrt<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let wide = to.cx.widen(x);
    let value = to.settle(rough_cube_root(to.cx, wide), ("math.cbrt", wide, accurate::cbrt));
    is_edge::<L>(x.abs()).select(x, value)
}

#[inline(always)]
pub fn rsqrt<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let rough = to.cx.f32(1.0) / x.sqrt();
    let (wide, r) = (to.cx.widen(x), to.cx.widen(rough));
    let estimate = (r * r).fma(wide * -0.5_f64, 1.5_f64) * r;
    is_edge::<L>(x).select(rough, to.settle(estimate, ("math.rsqrt", wide, accurate::rsqrt)))
}

#[inline(always)]
pub fn hypot<L: Lanes>(to: Target<L>, x: L::F32, y: L::F32) -> L::F32 {
    let args @ (a, b) = (to.cx.widen(x), to.cx.widen(y));
    let accurate = |cx: L, (a, b)| accurate::hypot(cx, a, b);
    let value = to.settle_tiny(a.fma(a, b * b).sqrt(), ("math.hypot", args, accurate));
    (x.abs().eq(f32::INFINITY) | y.abs().eq(f32::INFINITY)).select(to.cx.f32(f32::INFINITY), value)
}
