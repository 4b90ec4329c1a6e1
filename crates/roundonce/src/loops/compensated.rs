//! A sum in two words that knows its own error, for plain numbers and for the IR alike.

use roundonce_core::lanes::Real;

/// The exact sum is `hi + lo` and some errors, whose magnitudes add up to `lost`.
///
/// Each error is known exactly, so `lost` is zero just when the two words are exact. It is itself a
/// rounded sum, and twice its value bounds the errors of up to 2^50 additions. It is a NaN after an
/// overflow or a term that is not finite.
#[derive(Clone, Copy)]
pub(crate) struct Compensated<R> {
    pub hi: R,
    pub lo: R,
    pub lost: R,
}

impl<R: Real> Compensated<R> {
    #[inline(always)]
    pub(crate) fn plus(self, term: R, minus: impl Fn(R, R) -> R + Copy) -> Self {
        let (hi, error) = two_sum(self.hi, term, minus);
        Self { hi, ..self }.plus_small(error, minus)
    }

    /// Adds a term of about the size of the lower word.
    #[inline(always)]
    pub(crate) fn plus_small(self, term: R, minus: impl Fn(R, R) -> R + Copy) -> Self {
        let (lo, error) = two_sum(self.lo, term, minus);
        Self { lo, lost: self.lost + error.abs(), ..self }
    }
}

/// `minus` subtracts, perhaps on the processor's multipliers, so that those share the work.
#[inline(always)]
pub(super) fn two_sum<R: Real>(a: R, b: R, minus: impl Fn(R, R) -> R) -> (R, R) {
    let sum = a + b;
    let taken = minus(sum, a);
    (sum, minus(a, minus(sum, taken)) + (b - taken))
}
