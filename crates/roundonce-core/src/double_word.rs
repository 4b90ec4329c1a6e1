//! Error-free transforms and double-word arithmetic in plain floats.

use crate::lanes::exact::{self, Double};
use crate::lanes::{Host, Lane, Scalar};
use crate::{NativeFloat, dispatch};
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

#[inline(always)]
fn word<T: NativeFloat, H: Host>(cx: H, value: T) -> T::In<H> {
    Lane::splat(cx, value)
}

/// `a + b` rounded, and its error: together they are the exact sum.
///
/// That holds if the sum is finite and neither operand is the largest finite number or its negative.
///
/// ```
/// assert_eq!(roundonce_core::two_sum(1e-30, 1.0), (1.0, 1e-30));
/// ```
#[inline]
pub fn two_sum<T: NativeFloat>(a: T, b: T) -> (T, T) {
    DoubleWord::of(exact::two_sum(word(Scalar, a), word(Scalar, b))).parts()
}

/// [`two_sum`] in half the steps, for `|a| ≥ |b|`.
#[inline]
pub fn fast_two_sum<T: NativeFloat>(a: T, b: T) -> (T, T) {
    DoubleWord::of(exact::fast_two_sum(word(Scalar, a), word(Scalar, b))).parts()
}

/// `a * b` rounded, and its error: together the exact product, unless one overflows or underflows.
#[inline]
pub fn two_product<T: NativeFloat>(a: T, b: T) -> (T, T) {
    dispatch!(|cx| DoubleWord::of(exact::two_product(word(cx, a), word(cx, b))).parts())
}

/// The unevaluated sum of two floats, which has twice their precision.
///
/// Results are the same on every machine, but not correctly rounded. With u = 2⁻⁵³ or 2⁻²⁴, the
/// relative error is below 4u² for `+`, `-` and [`sqrt`](Self::sqrt), 5u² for `*` and 16u² for `/`,
/// while no step overflows or underflows. An infinity anywhere makes the result NaN.
///
/// ```
/// use roundonce_core::DoubleWord;
///
/// let sum = DoubleWord::from(1e20) + DoubleWord::from(1.0) - DoubleWord::from(1e20);
/// assert_eq!(sum.hi(), 1.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct DoubleWord<T> {
    hi: T,
    lo: T,
}

impl<T: NativeFloat> DoubleWord<T> {
    /// The exact sum of two floats.
    #[inline]
    pub fn new(a: T, b: T) -> Self {
        let (hi, lo) = two_sum(a, b);
        Self { hi, lo }
    }

    /// The nearest float.
    #[inline]
    pub fn hi(self) -> T {
        self.hi
    }

    /// What [`hi`](Self::hi) leaves out.
    #[inline]
    pub fn lo(self) -> T {
        self.lo
    }

    /// The square root.
    #[inline]
    #[must_use]
    pub fn sqrt(self) -> Self {
        if self.hi == T::default() {
            return self;
        }
        dispatch!(|cx| Self::of(self.lanes(cx).sqrt()))
    }

    #[inline(always)]
    fn parts(self) -> (T, T) {
        (self.hi, self.lo)
    }

    #[inline(always)]
    fn lanes<H: Host>(self, cx: H) -> Double<T::In<H>> {
        Double { hi: word(cx, self.hi), lo: word(cx, self.lo) }
    }

    #[inline(always)]
    fn of<H: Host>(value: Double<T::In<H>>) -> Self {
        Self { hi: T::result(value.hi), lo: T::result(value.lo) }
    }
}

impl<T: NativeFloat> From<T> for DoubleWord<T> {
    #[inline]
    fn from(hi: T) -> Self {
        Self { hi, lo: T::default() }
    }
}

impl<T: NativeFloat> Neg for DoubleWord<T> {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

/// An operator whose right side is a double word or a float, and its assigning form.
macro_rules! operator {
    ($op:ident $method:ident, $assign:ident $assign_method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<T: NativeFloat, R: Into<Self>> $op<R> for DoubleWord<T> {
            type Output = Self;
            #[inline]
            fn $method(self, other: R) -> Self {
                let ($a, $b): (Self, Self) = (self, other.into());
                $body
            }
        }

        impl<T: NativeFloat, R: Into<Self>> $assign<R> for DoubleWord<T> {
            #[inline]
            fn $assign_method(&mut self, other: R) {
                *self = self.$method(other);
            }
        }
    };
}
operator!(Add add, AddAssign add_assign, |a, b| Self::of(a.lanes(Scalar) + b.lanes(Scalar)));
operator!(Sub sub, SubAssign sub_assign, |a, b| Self::of(a.lanes(Scalar) - b.lanes(Scalar)));
operator!(Mul mul, MulAssign mul_assign, |a, b| dispatch!(|cx| Self::of(a.lanes(cx) * b.lanes(cx))));
operator!(Div div, DivAssign div_assign, |a, b| dispatch!(|cx| Self::of(a.lanes(cx) / b.lanes(cx))));
