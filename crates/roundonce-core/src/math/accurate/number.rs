//! The two precisions of the accurate path, behind one trait.

use super::quad::Quad;
use crate::lanes::exact::{Double, fast_two_sum, two_product, two_sum};
use crate::lanes::{Bundle, Lane, Lanes, Mask, Ordered, Real};
use crate::math::kit::at_least;
use core::ops::{Add, Div, Mul, Neg, Sub};

/// A sum of f64 words, each within half an ulp of the one before. An operation is within 2^-102
/// with two words and 2^-202 with four, as long as no word that matters underflows.
pub trait Number<L: Lanes>:
    Bundle<L>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// Its place in a pair of choices: 0 for two words, and 1 for four.
    const LEVEL: usize;

    /// Drops the words that it has no room for.
    fn from_words(words: [L::F64; 4]) -> Self;
    fn words(self) -> [L::F64; 4];
    /// `self * factor + addend`. Its error is relative to the terms rather than to the result.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;

    fn hi(self) -> L::F64 {
        self.words()[0]
    }

    fn pair(Double { hi, lo }: Double<L::F64>) -> Self {
        let zero = hi.lanes().f64(0.0);
        Self::from_words([hi, lo, zero, zero])
    }

    fn word(hi: L::F64) -> Self {
        Self::pair(Double { hi, lo: hi.lanes().f64(0.0) })
    }

    fn exactly(cx: L, value: f64) -> Self {
        Self::word(cx.f64(value))
    }

    fn constant(cx: L, words: [f64; 4]) -> Self {
        Self::from_words(words.map(|word| cx.f64(word)))
    }

    fn sum(a: L::F64, b: L::F64) -> Self {
        Self::pair(two_sum(a, b))
    }

    fn product(a: L::F64, b: L::F64) -> Self {
        Self::pair(two_product(a, b))
    }

    /// `above / below`, by long division.
    fn fraction(above: L::F64, below: L::F64) -> Self {
        let mut rest = above;
        Self::from_words([(); 4].map(|()| {
            let digit = rest / below;
            rest = (-digit).fma(below, rest);
            digit
        }))
    }

    /// The product with a power of two, of either sign.
    fn scale(self, power: L::F64) -> Self {
        Self::from_words(self.words().map(|word| word * power))
    }

    /// The product with the sign of `x`.
    fn signed_by(self, x: L::F64) -> Self {
        self.scale(x.lanes().f64(1.0).copysign(x))
    }

    /// Solves `residual = 0` from a guess that is right to about an ulp, where `slope` is the
    /// residual's fall there. Each step gains a word.
    fn refine(guess: L::F64, slope: L::F64, residual: impl Fn(Self) -> Self) -> Self {
        let step = |(value, left): (Self, L::F64)| {
            ((value + Self::word(residual(value).hi() / slope), left - 1.0_f64), left.gt(1.0_f64))
        };
        let cx = guess.lanes();
        cx.repeat((Self::word(guess), cx.f64([1.0, 3.0][Self::LEVEL])), step).0
    }
}

impl<L: Lanes> Number<L> for Double<L::F64> {
    const LEVEL: usize = 0;

    fn from_words([hi, lo, ..]: [L::F64; 4]) -> Self {
        Self { hi, lo }
    }

    fn words(self) -> [L::F64; 4] {
        let zero = self.hi.lanes().f64(0.0);
        [self.hi, self.lo, zero, zero]
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let product = two_product(self.hi, factor.hi);
        let cross = self.lo.fma(factor.hi, self.hi.fma(factor.lo, addend.lo));
        let head = two_sum(addend.hi, product.hi);
        fast_two_sum(head.hi, head.lo + (product.lo + cross))
    }

    fn sqrt(self) -> Self {
        self.hi.eq(0.0_f64).select(self, Double::sqrt(self))
    }
}

impl<L: Lanes> Number<L> for Quad<L> {
    const LEVEL: usize = 1;

    fn from_words(words: [L::F64; 4]) -> Self {
        Self(words)
    }

    fn words(self) -> [L::F64; 4] {
        self.0
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.fused(factor, addend)
    }

    fn sqrt(self) -> Self {
        self.hi().lanes().call("math.quad_sqrt", self, |_, square| {
            let root = square.hi().sqrt();
            let slope = at_least(root + root, f64::MIN_POSITIVE);
            Self::refine(root, slope, |root| root.mul_add(-root, square))
        })
    }
}
