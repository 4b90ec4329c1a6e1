//! What a fast path gives, and the test of whether that decides the rounding.

use super::steps::Pair;
use roundonce_core::lanes::{Lanes, Ordered, Real};

/// A function's value is within `error` of `value`, all times `scale`.
#[derive(Clone, Copy)]
pub struct Estimate<L: Lanes> {
    pub value: Pair<L>,
    pub error: L::F64,
    /// The lower word at each end of the interval.
    ends: [L::F64; 2],
    pub scale: Option<L::F64>,
    sign: Option<L::F64>,
    /// Where none of this holds. A NaN in the value need not be marked.
    pub unusual: Option<L::Mask>,
}

impl<L: Lanes> Estimate<L> {
    #[inline(always)]
    pub fn absolute(value: Pair<L>, error: L::F64) -> Self {
        let ends = [value.lo - error, value.lo + error];
        Self { value, error, ends, scale: None, sign: None, unusual: None }
    }

    #[inline(always)]
    pub fn relative(value: Pair<L>, error: f64) -> Self {
        let ends = [value.hi.fma(-error, value.lo), value.hi.fma(error, value.lo)];
        Self { ends, ..Self::absolute(value, value.hi.abs() * error) }
    }

    /// Multiplies by a power of two, which must be exact.
    #[inline(always)]
    pub fn times(self, power: L::F64) -> Self {
        Self { scale: Some(power), ..self }
    }

    /// Gives the result the sign of `x`, also where it is zero.
    #[inline(always)]
    pub fn signed_as(self, x: L::F64) -> Self {
        Self { sign: Some(x), ..self }
    }

    #[inline(always)]
    pub fn unless(self, unusual: L::Mask) -> Self {
        Self { unusual: Some(unusual), ..self }
    }

    /// The result, and where it is in doubt: unless both ends round alike.
    #[inline(always)]
    pub fn round(self) -> (L::F64, L::Mask) {
        let mut result = self.value.hi + self.ends[0];
        let mut doubtful = result.ne(self.value.hi + self.ends[1]);
        if let Some(power) = self.scale {
            result = result * power;
        }
        if let Some(x) = self.sign {
            result = result.copysign(L::F64::from_bits(x.to_bits()));
        }
        if let Some(unusual) = self.unusual {
            doubtful = doubtful | unusual;
        }
        // A NaN is always in doubt, so these bits need not be made canonical.
        (L::F64::from_bits(result.to_bits()), doubtful)
    }
}
