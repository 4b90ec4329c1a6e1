//! Numbers that can be added and multiplied.

use super::extent::Extent;
use crate::{Builder, Val};
use roundonce_core::lanes::exact::{self, Double};

/// An f64 that is below, at or above zero as some number is, if it `is_sure`.
#[derive(Clone, Copy)]
pub(super) struct Sign<'b> {
    pub value: Val<'b>,
    pub is_sure: Val<'b>,
}

/// Finite multiples of powers of two, kept exactly or with a bound on their error.
pub(super) trait Ring<'b> {
    type Number: Clone;

    fn builder(&self) -> &'b Builder;
    /// An f64 that lies within the extent.
    fn leaf(&self, value: Val<'b>, extent: Extent) -> Self::Number;
    fn sum(&self, a: &Self::Number, b: &Self::Number) -> Self::Number;
    fn product(&self, a: &Self::Number, b: &Self::Number) -> Self::Number;
    fn negative(&self, a: &Self::Number) -> Self::Number;
    fn magnitude(&self, a: &Self::Number) -> Self::Number;
    fn select(&self, condition: Val<'b>, yes: &Self::Number, no: &Self::Number) -> Self::Number;
    fn sign(&self, a: &Self::Number) -> Sign<'b>;

    fn sign_of_sum(&self, a: &Self::Number, b: &Self::Number) -> Sign<'b> {
        self.sign(&self.sum(a, b))
    }
}

/// Two words times 2^`scale`. If it `is_sure`, that is within 2^-64 of a number, and the first word
/// is from 2^-450 to 2^450.
pub(super) struct Approximation<'b> {
    pub words: [Val<'b>; 2],
    /// An `i32`, and a multiple of 32.
    pub scale: Val<'b>,
    pub is_sure: Val<'b>,
}

/// A ring whose fractions can be rounded.
pub(super) trait Measured<'b>: Ring<'b> {
    /// That of a number which is above zero.
    fn approximation(&self, a: &Self::Number) -> Approximation<'b>;
    /// The product with 2^`scale`, which is a difference of the scales of approximations.
    fn scaled(&self, a: Self::Number, scale: Val<'b>) -> Self::Number;
}

/// The rounded sum of two f64, and its error.
pub(super) fn two_sum<'b>(a: Val<'b>, b: Val<'b>) -> [Val<'b>; 2] {
    let Double { hi, lo } = exact::two_sum(a.typed::<f64>(), b.typed());
    [hi.val(), lo.val()]
}

pub(super) fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
