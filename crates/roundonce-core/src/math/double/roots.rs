//! Cube root, reciprocal square root and hypotenuse: a guess, and one Newton step as the lower word.
//!
//! **Error.** The step leaves the square of the guess's error, and a few roundings of its own size:
//! 2^-83 for the cube root, whose guess is within 2^-42, and 2^-101 for the others.

use super::steps::outside;
use crate::lanes::exact::{Double, two_product, two_sum};
use crate::lanes::{Lanes, Real};
use crate::math::estimate::Estimate;
use crate::math::kit::{rough_cube_root, two_to};
use crate::math::pair::nudge;

/// Whether the error of a product of this size could underflow, or a step overflow.
#[inline(always)]
fn is_extreme<L: Lanes>(x: L::F64) -> L::Mask {
    outside::<L>(x, two_to(-900), two_to(1000))
}

#[inline(always)]
pub fn cbrt<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let hi = rough_cube_root(cx, x);
    let square = two_product(hi, hi);
    let lo = (-hi).fma(square.lo, (-hi).fma(square.hi, x)) / (square.hi * 3.0_f64);
    Estimate::relative(Double { hi, lo }, two_to(-80)).unless(is_extreme::<L>(x.abs()))
}

#[inline(always)]
pub fn rsqrt<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let hi = cx.f64(1.0) / x.sqrt();
    let root = two_product(x, hi);
    let lo = (-hi).fma(root.lo, (-hi).fma(root.hi, 1.0_f64)) * (hi * 0.5_f64);
    Estimate::relative(Double { hi, lo }, two_to(-98))
}

#[inline(always)]
pub fn hypot<L: Lanes>(_: L, x: L::F64, y: L::F64) -> Estimate<L::F64> {
    let (a, b) = (two_product(x, x), two_product(y, y));
    let sum = nudge(two_sum(a.hi, b.hi), a.lo + b.lo);
    Estimate::relative(sum.loose_sqrt(), two_to(-98)).unless(is_extreme::<L>(sum.hi))
}
