//! The 16-bit float types.

/// A bfloat16 number: the upper half of an `f32`.
#[derive(Clone, Copy, Default, Debug)]
#[repr(transparent)]
pub struct Bf16(u16);

/// An IEEE binary16 number.
#[derive(Clone, Copy, Default, Debug)]
#[repr(transparent)]
pub struct F16(u16);

macro_rules! conversions {
    ($type:ty, $format:expr) => {
        impl $type {
            /// The number with this bit pattern.
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// The bit pattern.
            pub const fn to_bits(self) -> u16 {
                self.0
            }

            /// The nearest number, ties to even.
            pub fn from_f64(value: f64) -> Self {
                Self(convert(Format::F64, $format, value.to_bits()) as u16)
            }

            /// The nearest number, ties to even.
            pub fn from_f32(value: f32) -> Self {
                Self(convert(Format::F32, $format, value.to_bits().into()) as u16)
            }

            /// The same number as an `f64`.
            pub fn to_f64(self) -> f64 {
                f64::from_bits(convert($format, Format::F64, self.0.into()))
            }

            /// The same number as an `f32`.
            pub fn to_f32(self) -> f32 {
                f32::from_bits(convert($format, Format::F32, self.0.into()) as u32)
            }
        }

        impl core::fmt::Display for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                self.to_f32().fmt(f)
            }
        }
    };
}
conversions!(Bf16, Format::BF16);
conversions!(F16, Format::F16);

use crate::lanes::{Plain, Scalar};
use crate::{Format, Rounding, soft};

#[inline]
fn convert(from: Format, to: Format, bits: u64) -> u64 {
    soft::convert(Scalar, from, to, Rounding::NearestEven, Plain(bits)).bits.0
}
