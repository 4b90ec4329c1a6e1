//! Cube root, reciprocal square root and hypotenuse.
//!
//! These are algebraic, so an f64 result that is not a tie stays 2^-165 away from one.

use super::{Number, Scaled, confine, weight};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::kit::{nearest_whole, power_of_two, rough_cube_root};

/// m and k, where x = m·2^(degree·k) and m is near 1.
fn radicand<L: Lanes>(cx: L, x: L::F64, degree: f64) -> (L::F64, L::F64) {
    let (m, exponent) = confine(cx, x, 0.0, 0.0);
    let k = nearest_whole(exponent / degree);
    (m * power_of_two::<L>(k.fma(-degree, exponent)), k)
}

pub fn cbrt<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (m, k) = radicand(cx, x, 3.0);
    let rough = rough_cube_root(cx, m);
    let guess = rough + (rough * rough).fma(-rough, m) / (rough * rough * 3.0_f64);
    let residual = |root: N| N::word(m) - root * root * root;
    (N::refine(guess, guess * guess * 3.0_f64, residual), k)
}

pub fn rsqrt<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (m, k) = radicand(cx, x, 2.0);
    (N::exactly(cx, 1.0) / N::word(m).sqrt(), -k)
}

/// For f32 the sum of squares is exact, so the root's lower word is zero or has the right sign.
pub fn hypot<L: Lanes, N: Number<L>>(cx: L, x: L::F64, y: L::F64) -> Scaled<L, N> {
    let (large, small) = x.abs().lt(y.abs()).select((y, x), (x, y));
    let ((a, k), (b, lower)) = (confine(cx, large, 0.0, 0.0), confine(cx, small, 0.0, 0.0));
    let b = small.eq(0.0_f64).select(small, b * weight::<L>(lower - k));
    ((N::product(a, a) + N::product(b, b)).sqrt(), k)
}
