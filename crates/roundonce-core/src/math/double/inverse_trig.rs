//! Inverse sine, cosine and tangent, each as the angle of a point.
//!
//! **Reduction.** With c the multiple of 1/128 nearest to small/large, the angle is
//! quarters·π/2 + atan c + atan z, where z = (small - c·large)/(large + c·small) and |z| ≤ 2^-8. The
//! numerator is exact. So is the sum of the upper words of the first two terms, which are multiples of
//! 2^-50; it is zero, or about twice z at least. For `asin` and `acos` one coordinate is a rounded
//! root, and its error times the other coordinate corrects the angle.
//!
//! **Error.** atan z - z is below 2^-17.6·z. It takes the polynomial `ATAN_TAIL` (2^-73.8), seven roundings
//! (2^-67.8), and omits the lower word of z (3u·z², or 2^-67.4): 2^-66.5.

use super::steps::{Pair, is_minute, outside, row};
use crate::lanes::exact::{fast_two_sum, two_product};
use crate::lanes::polynomial::horner;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::coefficients::{ATAN_TAIL, QUARTER_TURN_SPLIT};
use crate::math::estimate::Estimate;
use crate::math::kit::{ROUNDER, at_most, two_to};
use crate::math::pair::{nudge, quotient, two_fma};
use crate::math::special::octant;
use crate::math::tables::ARCTANGENTS;

const ERROR: f64 = two_to(-66);

/// quarters·π/2 + atan(small/large), for |small| ≤ large.
#[inline(always)]
fn angle<L: Lanes>(cx: L, [quarters, small, large]: [L::F64; 3]) -> Pair<L> {
    const GRID: f64 = ROUNDER / 128.0;
    let rounded = small / large + GRID;
    let (c, [hi, lo]) = (rounded - GRID, row(cx, &ARCTANGENTS, rounded.to_bits()));
    let z = quotient((-c).fma(large, small), None, two_fma(c, small, large));
    let square = z.hi * z.hi;
    let small_terms = quarters.fma(QUARTER_TURN_SPLIT[1], lo) + z.lo;
    let tail = (square * z.hi).fma(horner(square, &ATAN_TAIL), small_terms);
    nudge(fast_two_sum(quarters.fma(QUARTER_TURN_SPLIT[0], hi), z.hi), tail)
}

/// The point of the unit circle that has one coordinate `a`.
struct Chord<L: Lanes> {
    /// Whether `a` is the larger coordinate.
    leads: L::Mask,
    small: L::F64,
    large: L::F64,
    /// What the other coordinate lacks.
    error: L::F64,
}

#[inline(always)]
fn chord<L: Lanes>(cx: L, a: L::F64) -> Chord<L> {
    let other = (-a).fma(a, 1.0_f64).sqrt();
    let leads = a.gt(other);
    let (small, large) = leads.select((other, a), (a, other));
    let square = two_product(large, large);
    let residual = (-small).fma(small, cx.f64(1.0) - square.hi) - square.lo;
    Chord { leads, small, large, error: residual / (other + other) }
}

#[inline(always)]
pub fn asin<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let Chord { leads, small, large, error } = chord(cx, x.abs());
    let (quarters, small) = leads.select((cx.f64(1.0), -small), (cx.f64(0.0), small));
    let Pair::<L> { hi, lo } = angle(cx, [quarters, small, large]);
    Estimate::relative(Pair::<L> { hi, lo: (-error).fma(x.abs(), lo) }, ERROR).signed_as(x)
}

#[inline(always)]
pub fn acos<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let Chord { leads, small, large, error } = chord(cx, x.abs());
    let near_axis = (x.lt(0.0_f64).select(cx.f64(2.0), cx.f64(0.0)), small.copysign(x));
    let (quarters, small) = leads.select(near_axis, (cx.f64(1.0), -x));
    let Pair::<L> { hi, lo } = angle(cx, [quarters, small, large]);
    Estimate::relative(Pair::<L> { hi, lo: error.fma(x, lo) }, ERROR)
}

#[inline(always)]
pub fn atan<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let (a, one) = (at_most(x.abs(), two_to(100)), cx.f64(1.0));
    let point = a.gt(one).select([one, cx.f64(-1.0), a], [cx.f64(0.0), a, one]);
    Estimate::relative(angle(cx, point), ERROR).signed_as(x)
}

#[inline(always)]
pub fn atan2<L: Lanes>(cx: L, y: L::F64, x: L::F64) -> Estimate<L::F64> {
    let point @ [_, small, large] = octant(cx, y, x);
    let unusual = is_minute::<L>(small.abs()) | outside::<L>(large, two_to(-400), two_to(400));
    Estimate::relative(angle(cx, point), ERROR).signed_as(y).unless(unusual)
}
