//! Arithmetic on sums of two words, of either format, whose lower word need not be below an ulp.

use crate::lanes::Real;
use crate::lanes::exact::{Double, two_product};

/// a·b + c within u², where c is zero or within about a factor of two of the result.
#[inline(always)]
pub fn two_fma<R: Real>(a: R, b: R, c: R) -> Double<R> {
    let hi = a.fma(b, c);
    Double { hi, lo: a.fma(b, c - hi) }
}

/// Adds a small term.
#[inline(always)]
pub fn nudge<R: Real>(Double { hi, lo }: Double<R>, term: R) -> Double<R> {
    Double { hi, lo: lo + term }
}

/// Multiplies by a power of two.
#[inline(always)]
pub fn scale<R: Real>(Double { hi, lo }: Double<R>, power: R) -> Double<R> {
    Double { hi: hi * power, lo: lo * power }
}

/// The product, within 3u of the lower words' share of it.
#[inline(always)]
pub fn product<R: Real>(a: Double<R>, b: Double<R>) -> Double<R> {
    let Double { hi, lo } = two_product(a.hi, b.hi);
    Double { hi, lo: a.hi.fma(b.lo, a.lo.fma(b.hi + b.lo, lo)) }
}

/// (above + rest)/below, within 6u of the lower words' share of it.
#[inline(always)]
pub fn quotient<R: Real<Scalar: From<u8>>>(
    above: R,
    rest: Option<R>,
    below: Double<R>,
) -> Double<R> {
    let inverse = R::splat(above.lanes(), 1.into()) / (below.hi + below.lo);
    let hi = above * inverse;
    let mut residual = (-hi).fma(below.hi, above);
    if let Some(rest) = rest {
        residual = residual + rest;
    }
    Double { hi, lo: (-hi).fma(below.lo, residual) * inverse }
}
