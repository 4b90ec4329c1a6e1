//! Bit patterns taken apart into sign, exponent and significand.

use super::{Outcome, flag};
use crate::Format;
use crate::lanes::{Lanes, Mask, Ordered, Word};

/// The bit that holds a significand's leading one. The bit above it catches a carry.
pub(super) const POINT: u64 = 62;

/// Zero's exponent: so low that a zero, or a product with one, is the smaller term of any sum.
const ZERO_EXPONENT: u64 = -10_000_i64 as u64;

/// The number `±significand · 2^(exponent - POINT)`.
///
/// The significand is zero or has its leading one at [`POINT`]. Its lowest bit is sticky: it
/// stands for everything that was shifted out.
#[derive(Clone, Copy)]
pub(super) struct Unpacked<L: Lanes> {
    pub negative: L::Mask,
    /// In two's complement.
    pub exponent: L::U64,
    pub significand: L::U64,
}

/// An operand's bit pattern.
#[derive(Clone, Copy)]
pub(super) struct Packed<L: Lanes> {
    cx: L,
    format: Format,
    pub negative: L::Mask,
    pub magnitude: L::U64,
}

impl<L: Lanes> Packed<L> {
    #[inline(always)]
    pub fn new(cx: L, format: Format, bits: L::U64) -> Self {
        let negative = (bits & format.sign_mask()).ne(0_u64);
        Self { cx, format, negative, magnitude: bits & format.magnitude_mask() }
    }

    #[inline(always)]
    pub fn is_zero(self) -> L::Mask {
        self.magnitude.eq(0_u64)
    }

    #[inline(always)]
    pub fn is_finite(self) -> L::Mask {
        self.magnitude.lt_signed(self.format.infinity())
    }

    #[inline(always)]
    pub fn is_infinite(self) -> L::Mask {
        self.magnitude.eq(self.format.infinity())
    }

    #[inline(always)]
    pub fn is_nan(self) -> L::Mask {
        self.cx.u64(self.format.infinity()).lt_signed(self.magnitude)
    }

    #[inline(always)]
    pub fn is_signalling(self) -> L::Mask {
        self.is_nan() & self.magnitude.lt_signed(self.format.nan())
    }

    /// The value of a finite operand.
    #[inline(always)]
    pub fn unpack(self) -> Unpacked<L> {
        let Self { cx, format, negative, magnitude } = self;
        let fraction_bits = u64::from(format.fraction_bits());
        let field = magnitude >> fraction_bits;
        let fraction = (magnitude & format.fraction_mask()) << (POINT - fraction_bits);
        let normal = (field - format.bias(), fraction | (1_u64 << POINT));
        let (exponent, significand) = cx.patch(normal, field.eq(0_u64), || {
            let shift = fraction.leading_zeros() - 1_u64;
            let exponent = -(shift + (format.bias() - 1));
            (self.is_zero().select(cx.u64(ZERO_EXPONENT), exponent), fraction << shift)
        });
        Unpacked { negative, exponent, significand }
    }
}

/// The pattern with this sign and magnitude.
#[inline(always)]
pub(super) fn with_sign<L: Lanes>(format: Format, negative: L::Mask, magnitude: L::U64) -> L::U64 {
    magnitude | L::U64::from_mask(negative) << u64::from(format.bits() - 1)
}

/// `bits`, unless the result is a NaN: because an operand is one, or because it is `invalid`.
#[inline(always)]
pub(super) fn unless_nan<L: Lanes>(
    cx: L,
    format: Format,
    operands: &[Packed<L>],
    invalid: L::Mask,
    bits: L::U64,
) -> Outcome<L> {
    let nan = operands.iter().fold(invalid, |any, operand| any | operand.is_nan());
    let invalid = operands.iter().fold(invalid, |any, operand| any | operand.is_signalling());
    Outcome {
        bits: nan.select(cx.u64(format.nan()), bits),
        flags: invalid.select(cx.u64(flag::INVALID), cx.u64(0)),
    }
}

/// A right shift that ORs everything it drops into the lowest bit.
#[inline(always)]
pub(super) fn shr_sticky<L: Lanes>(value: L::U64, count: L::U64) -> L::U64 {
    let kept = value >> count;
    kept | L::U64::from_mask((kept << count).ne(value))
}
