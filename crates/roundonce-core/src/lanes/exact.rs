//! Error-free transforms, and the double-word arithmetic that they make possible.
//!
//! Everything assumes that no step overflows or underflows. The bounds are relative errors, with
//! u = 2⁻⁵³ or 2⁻²⁴; the algorithms are those that Joldes, Muller and Popescu analysed.

use super::{Bundle, Lanes, Real, bundle};
use core::ops::{Add, Div, Mul, Neg, Sub};

/// The number `hi + lo`, where `hi` is that sum rounded to nearest.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Double<R> {
    pub hi: R,
    pub lo: R,
}
bundle!([L: Lanes, R: Bundle<L>] Double<R> { hi, lo } => |(hi, lo)| Double { hi, lo });

/// `a + b`, exactly.
#[inline(always)]
pub fn two_sum<R: Real>(a: R, b: R) -> Double<R> {
    let hi = a + b;
    let b_part = hi - a;
    Double { hi, lo: (a - (hi - b_part)) + (b - b_part) }
}

/// `a + b`, exactly if `a` is zero or its exponent is at least that of `b`.
#[inline(always)]
pub fn fast_two_sum<R: Real>(a: R, b: R) -> Double<R> {
    let hi = a + b;
    Double { hi, lo: b - (hi - a) }
}

/// `a * b`, exactly.
#[inline(always)]
pub fn two_product<R: Real>(a: R, b: R) -> Double<R> {
    let hi = a * b;
    Double { hi, lo: a.fma(b, -hi) }
}

/// [`two_product`] without `fma`, by Dekker's method. A factor from 2⁹⁹⁶ up overflows.
#[inline(always)]
pub fn split_product<R: Real<Scalar = f64>>(a: R, b: R) -> Double<R> {
    let halves = |x: R| {
        let scaled = x * R::splat(x.lanes(), f64::from((1 << 27) + 1));
        let upper = scaled - (scaled - x);
        (upper, x - upper)
    };
    let ((a1, a0), (b1, b0), hi) = (halves(a), halves(b), a * b);
    Double { hi, lo: (a1 * b1 - hi + a1 * b0 + a0 * b1) + a0 * b0 }
}

impl<R: Real> Double<R> {
    /// `self * other`, within 2u².
    #[inline(always)]
    pub fn mul_word(self, other: R) -> Self {
        let product = two_product(self.hi, other);
        fast_two_sum(product.hi, self.lo.fma(other, product.lo))
    }

    /// The square root of a number above zero, within 4u².
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let Self { hi, lo } = self.loose_sqrt();
        fast_two_sum(hi, lo)
    }

    /// The same before it is normalised. Either lower word may be about an ulp.
    #[inline(always)]
    pub fn loose_sqrt(self) -> Self {
        let hi = self.hi.sqrt();
        Self { hi, lo: ((-hi).fma(hi, self.hi) + self.lo) / (hi + hi) }
    }
}

impl<R: Real> Neg for Double<R> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

/// Within 4u², also where the terms cancel.
impl<R: Real> Add for Double<R> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (upper, lower) = (two_sum(self.hi, other.hi), two_sum(self.lo, other.lo));
        let sum = fast_two_sum(upper.hi, upper.lo + lower.hi);
        fast_two_sum(sum.hi, lower.lo + sum.lo)
    }
}

/// Within 4u².
impl<R: Real> Sub for Double<R> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

/// Within 5u².
impl<R: Real> Mul for Double<R> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = two_product(self.hi, other.hi);
        let cross = self.lo.fma(other.hi, self.hi.fma(other.lo, self.lo * other.lo));
        fast_two_sum(product.hi, product.lo + cross)
    }
}

/// Within 16u².
impl<R: Real> Div for Double<R> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.hi / other.hi;
        let back = other.mul_word(quotient);
        fast_two_sum(quotient, ((self.hi - back.hi) + (self.lo - back.lo)) / other.hi)
    }
}
