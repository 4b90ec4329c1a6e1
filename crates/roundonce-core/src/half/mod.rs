//! The 16-bit float types, which are one definition over two formats.

pub mod api;
mod decimal;
mod fold;
mod functions;
mod interop;
#[cfg(feature = "num-traits")]
mod numeric;
mod operators;
#[cfg(feature = "serde")]
mod serial;
mod single;

use crate::float::Sealed;
use crate::lanes::{Plain, Scalar};
use crate::order::{self, Nan, Pick};
use crate::{Format, Rounding, arch, odd, rounded};
use core::cmp::Ordering;
use core::num::FpCategory;

/// ⌊log₁₀ 2ⁿ⌋, for the exponents of these formats.
const fn decimal_exponent(n: i32) -> i32 {
    (n * 30_103).div_euclid(100_000)
}

macro_rules! constants {
    ($($name:ident)*) => {$(
        #[doc = concat!("The number nearest to [`core::f64::consts::", stringify!($name), "`].")]
        pub const $name: Self = Self::from_f64(core::f64::consts::$name);
    )*};
}

macro_rules! half {
    ($(#[$doc:meta])* $name:ident, $narrow:path, $widen:path) => {
        $(#[$doc])*
        ///
        /// Arithmetic, conversion and parsing round once, to nearest with ties to even, and any
        /// NaN that they give is [`NAN`](Self::NAN). Printing gives the fewest digits that read
        /// back as the same number, or with a precision, the exact value rounded to it.
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u16);

        impl $name {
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
            /// -0.
            pub const NEG_ZERO: Self = Self(Self::SIGN);
            /// -1.
            pub const NEG_ONE: Self = Self(Self::ONE.0 | Self::SIGN);
            /// The least positive number.
            pub const MIN_POSITIVE_SUBNORMAL: Self = Self(1);
            /// The greatest subnormal number.
            pub const MAX_SUBNORMAL: Self = Self(Self::MIN_POSITIVE.0 - 1);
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

            constants! {
                E FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4
                FRAC_PI_6 FRAC_PI_8 LN_10 LN_2 LOG10_E LOG2_E PI SQRT_2 TAU LOG10_2 LOG2_10
            }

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

            /// The number with this bit pattern, in this machine's order of bytes.
            #[inline]
            pub const fn from_ne_bytes(bytes: [u8; 2]) -> Self {
                Self(u16::from_ne_bytes(bytes))
            }

            /// The bit pattern, in this machine's order of bytes.
            #[inline]
            pub const fn to_ne_bytes(self) -> [u8; 2] {
                self.0.to_ne_bytes()
            }

            /// The nearest number, ties to even.
            #[inline]
            pub const fn from_f64(value: f64) -> Self {
                Self::from_f32(single::odd(value))
            }

            /// The nearest number, ties to even.
            #[inline]
            pub const fn from_f32(value: f32) -> Self {
                if value.is_nan() { Self::NAN } else { Self($narrow(value)) }
            }

            /// The same number as an `f64`.
            #[inline]
            pub const fn to_f64(self) -> f64 {
                f64::from_bits(if self.is_nan() { Format::F64.nan() } else { (self.wide() as f64).to_bits() })
            }

            /// The same number as an `f32`.
            #[inline]
            pub const fn to_f32(self) -> f32 {
                // On the bits: the optimiser may take one NaN for another in a choice between floats.
                f32::from_bits(if self.is_nan() { Format::F32.nan() as u32 } else { self.wide().to_bits() })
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
                self.abs().0 > Self::INFINITY.0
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
                order::rank(Self::FORMAT, self.0.into()).cmp(&order::rank(Self::FORMAT, other.0.into()))
            }

            /// The lesser number. A NaN is skipped, and -0 is less than +0.
            #[inline]
            #[must_use]
            pub const fn min(self, other: Self) -> Self {
                self.pick(other, Pick::Lesser, Nan::Skip)
            }

            /// The greater number. A NaN is skipped, and +0 is greater than -0.
            #[inline]
            #[must_use]
            pub const fn max(self, other: Self) -> Self {
                self.pick(other, Pick::Greater, Nan::Skip)
            }

            /// The lesser number, or NaN if either is one. -0 is less than +0.
            #[inline]
            #[must_use]
            pub const fn minimum(self, other: Self) -> Self {
                self.pick(other, Pick::Lesser, Nan::Propagate)
            }

            /// The greater number, or NaN if either is one. +0 is greater than -0.
            #[inline]
            #[must_use]
            pub const fn maximum(self, other: Self) -> Self {
                self.pick(other, Pick::Greater, Nan::Propagate)
            }

            /// `self`, or the limit that it is beyond. A NaN stays one.
            ///
            /// # Panics
            /// Unless `min <= max`, as for `f32`.
            #[inline]
            #[must_use]
            pub const fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min.wide() <= max.wide(), "min is above max, or one of them is a NaN");
                if self.wide() < min.wide() {
                    min
                } else if self.wide() > max.wide() {
                    max
                } else {
                    self
                }
            }

            /// `self * factor + addend`, rounded once.
            #[inline]
            #[must_use]
            pub fn fma(self, factor: Self, addend: Self) -> Self {
                let product = f64::from(self.wide()) * f64::from(factor.wide());
                Self::from_f64(odd::sum(Scalar, Plain(product), Plain(addend.wide().into())).0)
            }

            /// [`fma`](Self::fma), under the name that `f32` has for it.
            #[inline]
            #[must_use]
            pub fn mul_add(self, factor: Self, addend: Self) -> Self {
                self.fma(factor, addend)
            }

            /// The square root.
            #[inline]
            #[must_use]
            pub fn sqrt(self) -> Self {
                Self::from_f32(arch::sqrt_f32(self.wide()))
            }

            /// `1 / self`.
            #[inline]
            #[must_use]
            pub fn recip(self) -> Self {
                Self::ONE / self
            }

            /// `self - self.trunc()`.
            #[must_use]
            pub fn fract(self) -> Self {
                self - self.trunc()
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
                rounded::round_to_integral(self, mode).0
            }

            #[inline]
            const fn pick(self, other: Self, pick: Pick, nan: Nan) -> Self {
                Self(order::pick(Self::FORMAT, self.0 as u64, other.0 as u64, pick, nan) as u16)
            }

            /// The same number, or any NaN.
            ///
            /// An `f32` has more than twice the precision, so a sum, product, quotient or root
            /// computed there lands on a tie of this format only if it is exact.
            #[inline]
            const fn wide(self) -> f32 {
                $widen(self.0)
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
    Bf16, single::to_bf16, single::from_bf16
}

half! {
    /// An IEEE binary16 number: 11 significant bits, up to 65504.
    F16, single::to_f16, single::from_f16
}
