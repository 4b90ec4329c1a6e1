//! Powers.
//!
//! **Reduction.** |x|^y = 2^(y·log₂|x|), by [`log`](super::log) with the finer polynomial
//! `LOG2_FINE` (2^-52.1), and [`exp`](super::exp).
//!
//! **Error.** The exponent is within 2^-50 relatively and matters only below 151, which adds
//! 2^-43.3 to the 2^-40.2 of the exponential: 2^-40.
//!
//! A power can be an exact tie, which no precision decides, so the accurate path looks for those.

use super::Target;
use super::exp::power;
use super::log::logarithm;
use super::steps::is_edge;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::{self, Number, Scaled, Wide, plain};
use crate::math::coefficients::LOG2_FINE;
use crate::math::kit::{ROUNDER, clamp};
use crate::math::special::any_power;

#[inline(always)]
pub fn pow<L: Lanes>(to: Target<L>, x: L::F32, y: L::F32) -> L::F32 {
    let cx = to.cx;
    let args @ (base, exponent) = (cx.widen(x.abs()), cx.widen(y));
    let exponent = clamp(logarithm(cx, base, &LOG2_FINE, 1.0) * exponent, -160.0, 130.0);
    let magnitude = to.settle_tiny(power(cx, exponent, 1.0), ("math.pow", args, accurate_pow));

    let special = is_edge::<L>(x) | !y.abs().lt(f32::INFINITY);
    cx.patch(magnitude, special, || any_power(cx, x, y, magnitude))
}

fn accurate_pow<L: Lanes>(cx: L, (x, y): (L::F64, L::F64)) -> Scaled<L, Wide<L>> {
    let (is_exact, exact) = exact_power(cx, x, y);
    is_exact.select(plain::<L, _>(Number::<L>::word(exact)), accurate::pow::pow(cx, x, y))
}

/// Whether x^y is a product of at most 15 exact roots of x that fits an f64, and that product.
///
/// Any other tie would need over 25 bits: the odd part of x is at least 3, and 3^16 > 2^25.
fn exact_power<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> (L::Mask, L::F64) {
    let is_whole = |y: L::F64| (y + ROUNDER - ROUNDER).eq(y);
    let (mut exact, mut root, mut count) = (cx.mask(true), x, y);
    for _ in 0..3 {
        let next = root.sqrt();
        let halved = (exact & next.fma(next, -root).eq(0.0_f64), next, count + count);
        (exact, root, count) = is_whole(count).select((exact, root, count), halved);
    }
    let exact = exact & is_whole(count) & count.ge(1.0_f64) & count.le(15.0_f64);
    let (exact, product, _) = cx.repeat((exact, cx.f64(1.0), count), |(exact, product, left)| {
        let next = product * root;
        let exact = exact & product.fma(root, -next).eq(0.0_f64);
        ((exact, next, left - 1.0_f64), exact & left.gt(1.0_f64))
    });
    (exact, product)
}
