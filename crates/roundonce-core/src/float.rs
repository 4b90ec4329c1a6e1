//! The sealed traits that name the types of generic functions.

use crate::lanes::{Host, Number, Plain, Real};
use crate::{Bf16, F16, Format};
use core::fmt::{Debug, Display};
use core::ops::{Add, Div, Mul, Neg, Sub};

/// `f64`, `f32`, [`F16`] or [`Bf16`].
pub trait Float:
    Sealed
    + Debug
    + Display
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Send
    + Sync
    + 'static
{
}

/// `f64` or `f32`.
pub trait NativeFloat: Float + SealedNative {}

/// A primitive integer of at most 64 bits.
pub trait Integer: SealedInteger {}

pub trait Sealed: Copy {
    #[doc(hidden)]
    const FORMAT: Format;
    /// The bit pattern, as the soft float takes it.
    #[doc(hidden)]
    fn lane(self) -> Plain<u64>;
    #[doc(hidden)]
    fn from_lane(bits: Plain<u64>) -> Self;
    #[doc(hidden)]
    fn fused(self, factor: Self, addend: Self) -> Self;
}

pub trait SealedNative: Sealed {
    /// This type as generic code sees it.
    #[doc(hidden)]
    type In<H: Host>: Real<Lanes = H, Scalar = Self>;
    /// The result of generic code, with the canonical NaN for any other.
    #[doc(hidden)]
    fn result<H: Host>(value: Self::In<H>) -> Self;
}

pub trait SealedInteger: Copy {
    #[doc(hidden)]
    const SIGNED: bool;
    /// The number, extended to 64 bits.
    #[doc(hidden)]
    fn lane(self) -> Plain<u64>;
    #[doc(hidden)]
    fn from_lane(bits: Plain<u64>) -> Self;
}

/// `value`, or the canonical NaN for any other.
#[inline(always)]
pub fn canonical<T: Float>(value: T) -> T {
    // On the bits: the optimiser may take one NaN for another in a choice between floats.
    let bits = value.lane().0;
    T::from_lane(Plain(if T::FORMAT.is_nan(bits) { T::FORMAT.nan() } else { bits }))
}

macro_rules! floats {
    ($($float:ty: $format:ident, $fma:path;)*) => {$(
        impl Float for $float {}
        impl Sealed for $float {
            const FORMAT: Format = Format::$format;
            #[inline(always)]
            fn lane(self) -> Plain<u64> {
                Plain(self.to_bits().into())
            }
            #[inline(always)]
            fn from_lane(bits: Plain<u64>) -> Self {
                Self::from_bits(bits.0 as _)
            }
            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                $fma(self, factor, addend)
            }
        }
    )*};
}
floats! {
    f64: F64, crate::fma;
    f32: F32, crate::fmaf;
    F16: F16, F16::fma;
    Bf16: BF16, Bf16::fma;
}

macro_rules! native_floats {
    ($($float:ty)*) => {$(
        impl NativeFloat for $float {}
        impl SealedNative for $float {
            type In<H: Host> = Number<$float, H>;
            #[inline(always)]
            fn result<H: Host>(value: Number<$float, H>) -> Self {
                canonical(value.0)
            }
        }
    )*};
}
native_floats!(f32 f64);

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {}
        impl SealedInteger for $integer {
            const SIGNED: bool = Self::MIN != 0;
            #[inline(always)]
            fn lane(self) -> Plain<u64> {
                Plain(self as u64)
            }
            #[inline(always)]
            fn from_lane(bits: Plain<u64>) -> Self {
                bits.0 as Self
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
