//! What is known of a number's bits before its operands are.

use super::ring::{Ring, Sign};
use super::{Exact, Excess};
use crate::control::always;
use crate::{Builder, DType, Format, Val};
use std::cell::Cell;

/// Exponents stop growing here, far past what any formula may have.
const FARTHEST: i64 = 1 << 40;

/// A finite number is a multiple of 2^`low`, and below 2^`high` in magnitude.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub low: i64,
    pub high: i64,
    /// The most bits from its highest to its lowest.
    pub bits: i64,
    /// How many it has in ordinary data, where the terms of a sum are of like size. It only guides speed.
    pub usual_bits: i64,
    pub degree: u32,
    /// Whether it is the same for all elements.
    pub is_uniform: bool,
}

impl Extent {
    /// That of an operand. For a 64-bit integer, it is that of either half.
    pub fn of_type(ty: DType, is_uniform: bool) -> Self {
        let (low, high, bits) = match ty.format() {
            Some(format) => {
                let (bias, fraction) = (format.bias() as i64, i64::from(format.fraction_bits()));
                (1 - bias - fraction, bias + 1, fraction + 1)
            }
            None => (0, ty.bits().into(), ty.bits().min(32).into()),
        };
        let usual_bits = if is_uniform || !ty.is_float() { 1 } else { bits };
        Self { low, high, bits, usual_bits, degree: 1, is_uniform }
    }

    pub fn of_constant(bits: u64) -> Self {
        let (magnitude, fraction) =
            (bits & Format::F64.magnitude_mask(), Format::F64.fraction_bits());
        let (low, high) = if magnitude == 0 || magnitude >= Format::F64.infinity() {
            (0, 1)
        } else {
            let shift = (magnitude >> fraction).max(1) - 1;
            let (whole, unit) = (magnitude - (shift << fraction), shift as i64 - 1074);
            (unit + i64::from(whole.trailing_zeros()), unit + i64::from(whole.ilog2()) + 1)
        };
        Self { low, high, bits: high - low, usual_bits: high - low, degree: 0, is_uniform: true }
    }

    /// That of a number which is one of the two.
    pub fn either(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            bits: self.bits.max(other.bits),
            usual_bits: self.usual_bits.min(other.usual_bits),
            degree: self.degree.max(other.degree),
            is_uniform: false,
        }
    }

    pub fn sum(self, other: Self) -> Self {
        let Self { low, high, degree, .. } = self.either(other);
        let usual_bits = self.usual_bits.max(other.usual_bits);
        Self { low, high: high + 1, bits: high + 1 - low, usual_bits, degree, is_uniform: false }
    }

    pub fn product(self, other: Self) -> Self {
        let add = |a: i64, b: i64| (a + b).clamp(-FARTHEST, FARTHEST);
        Self {
            low: add(self.low, other.low),
            high: add(self.high, other.high),
            bits: add(self.bits, other.bits) - i64::from(self.bits.min(other.bits) == 1),
            usual_bits: add(self.usual_bits, other.usual_bits),
            degree: self.degree.saturating_add(other.degree),
            is_uniform: false,
        }
    }

    /// Whether an f64 holds every such number.
    pub fn fits_a_word(self) -> bool {
        self.bits <= 53 && !self.may_underflow() && self.high <= 1024
    }

    pub fn may_underflow(self) -> bool {
        self.low < -800
    }
}

/// The ring that only measures.
pub(super) struct Extents<'b> {
    builder: &'b Builder,
    excess: Cell<Option<Excess>>,
}

impl<'b> Extents<'b> {
    pub fn new(builder: &'b Builder) -> Self {
        Self { builder, excess: Cell::new(None) }
    }

    /// Whether every number so far was within the limits.
    pub fn check(&self) -> Result<(), Excess> {
        self.excess.get().map_or(Ok(()), Err)
    }

    fn measured(&self, extent: Extent) -> Extent {
        if extent.degree > Exact::MAX_DEGREE {
            self.excess.set(Some(Excess::Degree));
        } else if extent.high.max(0) - extent.low.min(0) > 32 * i64::from(Exact::MAX_DIGITS) {
            self.excess.set(self.excess.get().or(Some(Excess::Digits)));
        }
        extent
    }
}

impl<'b> Ring<'b> for Extents<'b> {
    type Number = Extent;

    fn builder(&self) -> &'b Builder {
        self.builder
    }

    fn leaf(&self, _: Val<'b>, extent: Extent) -> Extent {
        extent
    }

    fn sum(&self, a: &Extent, b: &Extent) -> Extent {
        self.measured(a.sum(*b))
    }

    fn product(&self, a: &Extent, b: &Extent) -> Extent {
        self.measured(a.product(*b))
    }

    fn negative(&self, a: &Extent) -> Extent {
        *a
    }

    fn magnitude(&self, a: &Extent) -> Extent {
        *a
    }

    fn select(&self, _: Val<'b>, yes: &Extent, no: &Extent) -> Extent {
        yes.either(*no)
    }

    fn sign(&self, _: &Extent) -> Sign<'b> {
        Sign { value: self.builder.bits(DType::F64, 0), is_sure: always(self.builder) }
    }
}
