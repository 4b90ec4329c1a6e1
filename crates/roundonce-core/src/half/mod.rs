//! The 16-bit float types, which are one definition over two [formats](Format).

mod decimal;
mod operators;

use crate::lanes::{Plain, Scalar};
use crate::{Format, Rounding, soft};
use core::cmp::Ordering;
use core::num::FpCategory;

const NEAREST: Rounding = Rounding::NearestEven;

#[inline]
fn convert(from: Format, to: Format, bits: u64) -> u64 {
    soft::convert(Scalar, from, to, NEAREST, Plain(bits)).bits.0
}

/// ⌊log₁₀ 2ⁿ⌋, for the exponents of these formats.
const fn decimal_exponent(n: i32) -> i32 {
    (n * 30_103).div_euclid(100_000)
}

macro_rules! half {
    ($(#[$doc:meta])* $name:ident, $format:expr) => {
        $(#[$doc])*
        ///
        /// Arithmetic, conversion and parsing round once, to nearest with ties to even, and any
        /// NaN that they give is [`NAN`](Self::NAN). Printing gives the fewest digits that read
        /// back as the same number, or with a precision, the exact value rounded to it.
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u16);

        impl $name {
            const FORMAT: Format = $format;
            const SIGN: u16 = Self::FORMAT.sign_mask() as u16;

            /// The base of the exponent.
            pub const RADIX: u32 = 2;
            /// The number of significant bits.
            pub const MANTISSA_DIGITS: u32 = Self::FORMAT.fraction_bits() + 1;
            /// The most decimal digits that always survive a trip through a normal number.
            pub const DIGITS: u32 = decimal_exponent(Self::MANTISSA_DIGITS as i32 - 1) as u32;
            /// One more than the least exponent of a normal number.
            pub const MIN_EXP: i32 = 3 - Self::MAX_EXP;
            /// One more than the greatest exponent of a finite number.
            pub const MAX_EXP: i32 = Self::FORMAT.bias() as i32 + 1;
            /// The least `n` for which 10ⁿ is normal.
            pub const MIN_10_EXP: i32 = decimal_exponent(Self::MIN_EXP - 1) + 1;
            /// The greatest `n` for which 10ⁿ is finite.
            pub const MAX_10_EXP: i32 = decimal_exponent(Self::MAX_EXP);

            /// +0.
            pub const ZERO: Self = Self(0);
            /// 1.
            pub const ONE: Self = Self(Self::FORMAT.one() as u16);
            /// The distance from 1 to the next larger number.
            pub const EPSILON: Self =
                Self(Self::ONE.0 - Self::MIN_POSITIVE.0 * Self::FORMAT.fraction_bits() as u16);
            /// The least positive normal number.
            pub const MIN_POSITIVE: Self = Self(1 << Self::FORMAT.fraction_bits());
            /// The greatest finite number.
            pub const MAX: Self = Self(Self::INFINITY.0 - 1);
            /// The least finite number, `-MAX`.
            pub const MIN: Self = Self(Self::MAX.0 | Self::SIGN);
            /// +∞.
            pub const INFINITY: Self = Self(Self::FORMAT.infinity() as u16);
            /// -∞.
            pub const NEG_INFINITY: Self = Self(Self::INFINITY.0 | Self::SIGN);
            /// The positive quiet NaN with an empty payload.
            pub const NAN: Self = Self(Self::FORMAT.nan() as u16);

            /// The number with this bit pattern.
            #[inline]
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// The bit pattern.
            #[inline]
            pub const fn to_bits(self) -> u16 {
                self.0
            }

            /// The number with this bit pattern, low byte first.
            #[inline]
            pub const fn from_le_bytes(bytes: [u8; 2]) -> Self {
                Self(u16::from_le_bytes(bytes))
            }

            /// The bit pattern, low byte first.
            #[inline]
            pub const fn to_le_bytes(self) -> [u8; 2] {
                self.0.to_le_bytes()
            }

            /// The number with this bit pattern, high byte first.
            #[inline]
            pub const fn from_be_bytes(bytes: [u8; 2]) -> Self {
                Self(u16::from_be_bytes(bytes))
            }

            /// The bit pattern, high byte first.
            #[inline]
            pub const fn to_be_bytes(self) -> [u8; 2] {
                self.0.to_be_bytes()
            }

            /// The nearest number, ties to even.
            #[inline]
            pub fn from_f64(value: f64) -> Self {
                Self(convert(Format::F64, Self::FORMAT, value.to_bits()) as u16)
            }

            /// The nearest number, ties to even.
            #[inline]
            pub fn from_f32(value: f32) -> Self {
                Self(convert(Format::F32, Self::FORMAT, value.to_bits().into()) as u16)
            }

            /// The same number as an `f64`.
            #[inline]
            pub fn to_f64(self) -> f64 {
                f64::from_bits(convert(Self::FORMAT, Format::F64, self.0.into()))
            }

            /// The same number as an `f32`.
            #[inline]
            pub fn to_f32(self) -> f32 {
                f32::from_bits(convert(Self::FORMAT, Format::F32, self.0.into()) as u32)
            }

            /// Which kind of number this is.
            #[inline]
            pub const fn classify(self) -> FpCategory {
                match self.abs().0 {
                    0 => FpCategory::Zero,
                    bits if bits < Self::MIN_POSITIVE.0 => FpCategory::Subnormal,
                    bits if bits < Self::INFINITY.0 => FpCategory::Normal,
                    bits if bits == Self::INFINITY.0 => FpCategory::Infinite,
                    _ => FpCategory::Nan,
                }
            }

            /// Whether this is a NaN.
            #[inline]
            pub const fn is_nan(self) -> bool {
                matches!(self.classify(), FpCategory::Nan)
            }

            /// Whether this is +∞ or -∞.
            #[inline]
            pub const fn is_infinite(self) -> bool {
                matches!(self.classify(), FpCategory::Infinite)
            }

            /// Whether this is neither infinite nor a NaN.
            #[inline]
            pub const fn is_finite(self) -> bool {
                !self.is_infinite() && !self.is_nan()
            }

            /// Whether this is finite, and neither zero nor subnormal.
            #[inline]
            pub const fn is_normal(self) -> bool {
                matches!(self.classify(), FpCategory::Normal)
            }

            /// Whether the magnitude lies between zero and [`MIN_POSITIVE`](Self::MIN_POSITIVE).
            #[inline]
            pub const fn is_subnormal(self) -> bool {
                matches!(self.classify(), FpCategory::Subnormal)
            }

            /// Whether the sign bit is set, as in -0.
            #[inline]
            pub const fn is_sign_negative(self) -> bool {
                self.0 & Self::SIGN != 0
            }

            /// Whether the sign bit is clear, as in +0.
            #[inline]
            pub const fn is_sign_positive(self) -> bool {
                !self.is_sign_negative()
            }

            /// Clears the sign bit.
            #[inline]
            #[must_use]
            pub const fn abs(self) -> Self {
                Self(self.0 & !Self::SIGN)
            }

            /// The magnitude of `self` with the sign bit of `sign`.
            #[inline]
            #[must_use]
            pub const fn copysign(self, sign: Self) -> Self {
                Self(self.abs().0 | sign.0 & Self::SIGN)
            }

            /// 1 with the sign of `self`, or NaN for a NaN.
            #[inline]
            #[must_use]
            pub const fn signum(self) -> Self {
                if self.is_nan() { Self::NAN } else { Self::ONE.copysign(self) }
            }

            /// IEEE 754's total order: -NaN, -∞, …, -0, +0, …, +∞, +NaN.
            #[inline]
            pub fn total_cmp(&self, other: &Self) -> Ordering {
                self.rank().cmp(&other.rank())
            }

            /// The lesser number. A NaN is skipped, and -0 is less than +0.
            #[inline]
            #[must_use]
            pub const fn min(self, other: Self) -> Self {
                self.number_or(other, self.rank() < other.rank())
            }

            /// The greater number. A NaN is skipped, and +0 is greater than -0.
            #[inline]
            #[must_use]
            pub const fn max(self, other: Self) -> Self {
                self.number_or(other, self.rank() > other.rank())
            }

            /// `self * factor + addend`, rounded once.
            #[must_use]
            pub fn mul_add(self, factor: Self, addend: Self) -> Self {
                let [a, b, c] = [self, factor, addend].map(Self::lane);
                Self::of(soft::fma(Scalar, Self::FORMAT, NEAREST, a, b, c))
            }

            /// The square root.
            #[must_use]
            pub fn sqrt(self) -> Self {
                Self::of(soft::sqrt(Scalar, Self::FORMAT, NEAREST, self.lane()))
            }

            /// The greatest integer that is not above `self`.
            #[must_use]
            pub fn floor(self) -> Self {
                self.integral(Rounding::Down)
            }

            /// The least integer that is not below `self`.
            #[must_use]
            pub fn ceil(self) -> Self {
                self.integral(Rounding::Up)
            }

            /// The integer part.
            #[must_use]
            pub fn trunc(self) -> Self {
                self.integral(Rounding::TowardZero)
            }

            /// The nearest integer, ties away from zero.
            #[must_use]
            pub fn round(self) -> Self {
                self.integral(Rounding::NearestAway)
            }

            /// The nearest integer, ties to even.
            #[must_use]
            pub fn round_ties_even(self) -> Self {
                self.integral(Rounding::NearestEven)
            }

            #[inline(always)]
            fn integral(self, mode: Rounding) -> Self {
                Self::of(soft::round_to_integral(Scalar, Self::FORMAT, mode, self.lane()))
            }

            /// The place in the total order.
            #[inline]
            const fn rank(self) -> i16 {
                if self.is_sign_negative() { !(self.abs().0 as i16) } else { self.0 as i16 }
            }

            #[inline]
            const fn number_or(self, other: Self, prefer_self: bool) -> Self {
                match (self.is_nan(), other.is_nan()) {
                    (true, true) => Self::NAN,
                    (false, true) => self,
                    (false, false) if prefer_self => self,
                    _ => other,
                }
            }

            #[inline]
            fn lane(self) -> Plain<u64> {
                Plain(self.0.into())
            }

            #[inline]
            fn of(outcome: soft::Outcome<Scalar>) -> Self {
                Self(outcome.bits.0 as u16)
            }
        }
    };
}

half! {
    /// A bfloat16 number: the range of an `f32`, with 8 significant bits.
    ///
    /// ```
    /// # use roundonce_core::Bf16;
    /// let third = Bf16::ONE / "3".parse::<Bf16>()?;
    /// assert_eq!(format!("{third} {third:.6}"), "0.334 0.333984");
    /// # Ok::<(), core::num::ParseFloatError>(())
    /// ```
    Bf16, Format::BF16
}

half! {
    /// An IEEE binary16 number: 11 significant bits, up to 65504.
    F16, Format::F16
}
