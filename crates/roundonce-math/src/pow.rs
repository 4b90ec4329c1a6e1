//! Powers.
//!
//! **Reduction.** |x|^y = 2^(y·log₂|x|), by [`log`](crate::log) with the finer polynomial
//! `LOG2_FINE` (2^-52.1), and [`exp`](crate::exp).
//!
//! **Error.** The exponent is within 2^-50 relatively and matters only below 151, which adds
//! 2^-43.3 to the 2^-40.2 of the exponential: 2^-40.
//!
//! A power can be an exact tie, which no precision decides, so the accurate path looks for those.

use crate::accurate::{self, Wide, word};
use crate::coefficients::LOG2_FINE;
use crate::exp::power;
use crate::kit::{ROUNDER, clamp, is_edge, times_sign};
use crate::log::logarithm;
use crate::target::Target;
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

#[inline(always)]
pub fn pow<L: Lanes>(to: Target<L>, x: L::F32, y: L::F32) -> L::F32 {
    let cx = to.cx;
    let args @ (base, exponent) = (cx.widen(x.abs()), cx.widen(y));
    let exponent = clamp(logarithm(cx, base, &LOG2_FINE, 1.0) * exponent, -160.0, 130.0);
    let magnitude = to.settle_tiny(power(cx, exponent, 1.0), ("math.pow", args, accurate_pow));

    let special = is_edge::<L>(x) | !y.abs().lt(f32::INFINITY);
    cx.patch(magnitude, special, || special_power(cx, x, y, magnitude))
}

/// The power for any operands, given |x|^y where |x| is finite and not zero.
#[inline(always)]
fn special_power<L: Lanes>(cx: L, x: L::F32, y: L::F32, magnitude: L::F32) -> L::F32 {
    let a = x.abs();
    // For a base of zero or infinity, only the direction counts. A NaN comes through as well.
    let growth = y * (a - 1.0_f32);
    let limit = growth.lt(0.0_f32).select(cx.f32(0.0), growth * f32::INFINITY);
    let ordinary = a.gt(0.0_f32) & a.lt(f32::INFINITY);
    let magnitude = ordinary.select(magnitude, limit);

    // From 2^23 to 2^24 the lowest bit of an f32 is its units, and above that all are even.
    const UNITS: f32 = (1 << 23) as f32;
    let small = y.abs().lt(UNITS);
    let units = small.select(y.abs() + UNITS, y.abs());
    let fractional = small & (units - UNITS).ne(y.abs());
    let odd = (fractional | units.gt(2.0 * UNITS)).select(cx.u32(0), units.to_bits() << 31_u32);
    let signed = times_sign::<L>(magnitude, x.to_bits() & odd);

    let value = (x.lt(0.0_f32) & ordinary & fractional).select(cx.f32(f32::NAN), signed);
    let one = y.eq(0.0_f32) | x.eq(1.0_f32) | a.eq(1.0_f32) & y.abs().eq(f32::INFINITY);
    one.select(cx.f32(1.0), value)
}

/// A power of two comes out exact by itself, because its logarithm does.
fn accurate_pow<L: Lanes>(cx: L, (x, y): (L::F64, L::F64)) -> Wide<L> {
    let (is_exact, exact) = exact_power(cx, x, y);
    is_exact.select(word(exact), accurate::exp2(cx, accurate::log2(cx, x).mul_word(y)))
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
