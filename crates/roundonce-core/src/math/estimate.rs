//! What a fast path gives, and the test of whether that decides the rounding.

use crate::lanes::exact::{Double, two_sum};
use crate::lanes::{MaskOf, Operand, Real};

/// A function's value is within `error` of `value`, all times `scale`.
#[derive(Clone, Copy)]
pub struct Estimate<R: Real> {
    pub value: Double<R>,
    pub error: R,
    /// The lower word at each end of the interval.
    ends: [R; 2],
    pub scale: Option<R>,
    sign: Option<R>,
    /// Where none of this holds. A NaN in the value need not be marked.
    pub unusual: Option<MaskOf<R>>,
}

impl<R: Real> Estimate<R> {
    #[inline(always)]
    pub fn absolute(value: Double<R>, error: R) -> Self {
        let ends = [value.lo - error, value.lo + error];
        Self { value, error, ends, scale: None, sign: None, unusual: None }
    }

    #[inline(always)]
    pub fn relative(value: Double<R>, error: impl Operand<R>) -> Self {
        Self::in_proportion(value, value.hi, error)
    }

    /// With an error relative to some other `size`.
    #[inline(always)]
    pub fn in_proportion(value: Double<R>, size: R, error: impl Operand<R>) -> Self {
        let error = error.into_lane(size.lanes());
        let ends = [(-size).fma(error, value.lo), size.fma(error, value.lo)];
        Self { ends, ..Self::absolute(value, size.abs() * error) }
    }

    /// Multiplies by a power of two, which must be exact.
    #[inline(always)]
    pub fn times(self, power: R) -> Self {
        Self { scale: Some(power), ..self }
    }

    /// Gives the result the sign of `x`, also where it is zero.
    #[inline(always)]
    pub fn signed_as(self, x: R) -> Self {
        Self { sign: Some(x), ..self }
    }

    #[inline(always)]
    pub fn unless(self, unusual: MaskOf<R>) -> Self {
        Self { unusual: Some(unusual), ..self }
    }

    /// The result, and where it is in doubt: unless both ends round alike.
    #[inline(always)]
    pub fn round(self) -> (R, MaskOf<R>) {
        let mut result = self.value.hi + self.ends[0];
        let mut doubtful = result.ne(self.value.hi + self.ends[1]);
        if let Some(power) = self.scale {
            result = result * power;
        }
        if let Some(x) = self.sign {
            result = result.copysign(R::from_bits(x.to_bits()));
        }
        if let Some(unusual) = self.unusual {
            doubtful = doubtful | unusual;
        }
        // A NaN is always in doubt, so these bits need not be made canonical.
        (R::from_bits(result.to_bits()), doubtful)
    }
}

impl<R: Real<Scalar = f64>> Estimate<R> {
    /// A number with the sign of the value's magnitude less that of its nearest f64, and where that is in doubt.
    #[inline(always)]
    pub fn side(self) -> (R, MaskOf<R>) {
        let Double { hi, lo } = two_sum(self.value.hi, self.value.lo);
        // The bound of a tiny result has underflowed, and so may some steps of the estimate.
        let error = self.error + R::splat(hi.lanes(), f64::MIN_POSITIVE);
        (lo * R::splat(hi.lanes(), 1.0).copysign(hi), !lo.abs().gt(error))
    }
}
