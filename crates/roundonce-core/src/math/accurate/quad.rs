//! Numbers of four words. All their arithmetic is one out-of-line multiply-add.

use super::Number;
use crate::DType;
use crate::lanes::exact::{Double, two_product, two_sum};
use crate::lanes::{Bundle, Lane, Lanes, Ordered, Real};
use core::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Quad<L: Lanes>(pub [L::F64; 4]);

impl<L: Lanes> Quad<L> {
    /// Terms are added by their order of size: exactly in the first three orders, whose rounding
    /// errors join the next. The fourth is below 2^-154 of the operands and takes 17 roundings,
    /// and what is dropped is below 2^-210, so the error is under 2^-202 of the larger term.
    pub fn fused(self, factor: Self, addend: Self) -> Self {
        let args = [self.0, factor.0, addend.0];
        Self(self.hi().lanes().call("math.quad_fma", args, |cx, [a, b, c]| {
            let [p00, p01, p10, p02, p11, p20] = [
                two_product(a[0], b[0]),
                two_product(a[0], b[1]),
                two_product(a[1], b[0]),
                two_product(a[0], b[2]),
                two_product(a[1], b[1]),
                two_product(a[2], b[0]),
            ];
            let (first, [carry]) = add_exactly(p00.hi, [c[0]]);
            let (second, [e0, e1, e2, e3]) = add_exactly(p01.hi, [p10.hi, p00.lo, c[1], carry]);
            let (third, errors) =
                add_exactly(p02.hi, [p11.hi, p20.hi, p01.lo, p10.lo, c[2], e0, e1, e2, e3]);
            let products = a[0].fma(b[3], a[1].fma(b[2], a[2].fma(b[1], a[3].fma(b[0], c[3]))));
            let fourth = errors.into_iter().fold(products + p02.lo + p11.lo + p20.lo, Add::add);
            normalise(cx, [first, second, third, fourth])
        }))
    }
}

/// The rounded sum, and each step's error.
fn add_exactly<R: Real, const N: usize>(mut sum: R, terms: [R; N]) -> (R, [R; N]) {
    let errors = terms.map(|term| {
        let Double { hi, lo } = two_sum(sum, term);
        sum = hi;
        lo
    });
    (sum, errors)
}

/// The same sum, with each word too small to change the one before. Only cancellation takes more
/// than two sweeps.
fn normalise<L: Lanes>(cx: L, words: [L::F64; 4]) -> [L::F64; 4] {
    cx.repeat(words, |[w0, w1, w2, w3]| {
        let (w0, [w3, w2, w1]) = add_exactly(w3, [w2, w1, w0]);
        // A NaN counts as settled.
        let moves = |word: L::F64, next: L::F64| (word + next - word).abs().gt(0.0_f64);
        ([w0, w1, w2, w3], moves(w1, w2) | moves(w2, w3))
    })
}

impl<L: Lanes> Neg for Quad<L> {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.map(Neg::neg))
    }
}

impl<L: Lanes> Add for Quad<L> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.fused(Self::exactly(self.hi().lanes(), 1.0), other)
    }
}

impl<L: Lanes> Sub for Quad<L> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        other.fused(Self::exactly(self.hi().lanes(), -1.0), self)
    }
}

impl<L: Lanes> Mul for Quad<L> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        self.fused(other, Self::exactly(self.hi().lanes(), 0.0))
    }
}

impl<L: Lanes> Div for Quad<L> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        self.hi().lanes().call("math.quad_div", (self, other), |_, (above, below)| {
            let guess = above.hi() / below.hi();
            Self::refine(guess, below.hi(), |quotient| below.fused(-quotient, above))
        })
    }
}

impl<L: Lanes> Bundle<L> for Quad<L> {
    fn scatter(self, sink: &mut impl FnMut(L::Raw)) {
        Bundle::<L>::scatter(self.0, sink);
    }

    fn gather(cx: L, source: &mut impl FnMut(DType) -> L::Raw) -> Self {
        Self(Bundle::<L>::gather(cx, source))
    }

    fn choose_all(mask: L::Mask, yes: Self, no: Self) -> Self {
        Self(Bundle::<L>::choose_all(mask, yes.0, no.0))
    }
}
