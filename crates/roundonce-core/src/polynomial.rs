//! Polynomials in plain floats.

use crate::lanes::{Lane, polynomial};
use crate::{NativeFloat, dispatch};

/// `coefficients[0] + coefficients[1]·x + …` by Horner's rule, with one [`fma`](crate::fma) a step.
///
/// ```
/// assert_eq!(roundonce_core::horner(10.0, &[1.0, 2.0, 3.0]), 321.0);
/// ```
#[inline]
pub fn horner<T: NativeFloat>(x: T, coefficients: &[T]) -> T {
    dispatch!(|cx| T::result(polynomial::horner(T::In::splat(cx, x), coefficients)))
}

/// The same polynomial by Estrin's scheme, whose steps overlap. It rounds differently.
///
/// Neighbouring terms are joined by `fma` with x, then those pairs with x², and so on.
#[inline]
pub fn estrin<T: NativeFloat, const N: usize>(x: T, coefficients: &[T; N]) -> T {
    dispatch!(|cx| T::result(polynomial::estrin(T::In::splat(cx, x), coefficients)))
}
