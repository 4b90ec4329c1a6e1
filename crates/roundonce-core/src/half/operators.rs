//! The standard traits of the 16-bit types.

use super::{Bf16, F16, decimal, fold};
use crate::arch::{Hardware, Instruction};
use crate::float::Sealed;
use crate::lanes::Scalar;
use crate::{Format, soft};
use core::cmp::Ordering;
use core::fmt;
use core::iter::{Product, Sum};
use core::num::ParseFloatError;
use core::ops::{Add, Div, Mul, Neg, Rem, Sub};
use core::ops::{AddAssign, DivAssign, MulAssign, RemAssign, SubAssign};
use core::str::FromStr;

/// An operator on values and references, and its assigning form.
macro_rules! operator {
    ($name:ty, $op:ident $method:ident, $assign:ident $assign_method:ident, $body:expr) => {
        impl $op for $name {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                let body: fn(Self, Self) -> Self = $body;
                body(self, other)
            }
        }

        impl $op<&$name> for $name {
            type Output = $name;
            #[inline]
            fn $method(self, other: &$name) -> $name {
                self.$method(*other)
            }
        }

        impl $op<$name> for &$name {
            type Output = $name;
            #[inline]
            fn $method(self, other: $name) -> $name {
                (*self).$method(other)
            }
        }

        impl $op<&$name> for &$name {
            type Output = $name;
            #[inline]
            fn $method(self, other: &$name) -> $name {
                (*self).$method(*other)
            }
        }

        impl $assign for $name {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = (*self).$method(other);
            }
        }

        impl $assign<&$name> for $name {
            #[inline]
            fn $assign_method(&mut self, other: &Self) {
                *self = (*self).$method(*other);
            }
        }
    };
}

/// A sum or a product of values, and of references.
macro_rules! fold {
    ($(#[$doc:meta])* $name:ty, $trait:ident $method:ident) => {
        $(#[$doc])*
        impl $trait for $name {
            fn $method<I: Iterator<Item = Self>>(values: I) -> Self {
                Self::from_f64(fold::$method(values.map(Self::wide)))
            }
        }

        $(#[$doc])*
        impl<'a> $trait<&'a $name> for $name {
            fn $method<I: Iterator<Item = &'a Self>>(values: I) -> Self {
                values.copied().$method()
            }
        }
    };
}

macro_rules! printing {
    ($name:ty: $($style:ident)*) => {$(
        impl fmt::$style for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let shown = match f.precision() {
                    Some(_) => self.to_f64(),
                    None => decimal::shortest(Self::FORMAT, self.0.into()).ok_or(fmt::Error)?,
                };
                fmt::$style::fmt(&shown, f)
            }
        }
    )*};
}

macro_rules! printing_bits {
    ($name:ty: $($style:ident)*) => {$(
        /// Prints the bit pattern.
        impl fmt::$style for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$style::fmt(&self.0, f)
            }
        }
    )*};
}

macro_rules! exactly_from {
    ($name:ty: $($source:ty)*) => {$(
        impl From<$source> for $name {
            #[inline]
            fn from(value: $source) -> Self {
                Self::from_f32(value.into())
            }
        }
    )*};
}

macro_rules! traits {
    ($name:ty) => {
        impl $name {
            /// An operation that `f32` does with enough precision to be rounded again.
            #[inline(always)]
            fn combine(self, other: Self, operation: impl Fn(f32, f32) -> f32) -> Self {
                let hardware = if Self::FORMAT == Format::F16 { Hardware::detect() } else { None };
                let Some((widen, narrow)) = hardware.and_then(Instruction::f16_conversions) else {
                    return Self::from_f32(operation(self.wide(), other.wide()));
                };
                let result = Self(narrow(operation(widen(self.0), widen(other.0))));
                if result.is_nan() { Self::NAN } else { result }
            }
        }

        operator!($name, Add add, AddAssign add_assign, |a, b| a.combine(b, |a, b| a + b));
        operator!($name, Sub sub, SubAssign sub_assign, |a, b| a.combine(b, |a, b| a - b));
        operator!($name, Mul mul, MulAssign mul_assign, |a, b| a.combine(b, |a, b| a * b));
        operator!($name, Div div, DivAssign div_assign, |a, b| a.combine(b, |a, b| a / b));
        operator!($name, Rem rem, RemAssign rem_assign, |a, b| {
            Self::from_lane(soft::fmod(Scalar, Self::FORMAT, a.lane(), b.lane()).bits)
        });
        fold! {
            /// The exact sum, rounded once. A sum of zero is -0 only if every term is, or there are none.
            $name, Sum sum
        }
        fold! {
            /// The product, kept to 117 bits with no limit on the exponent, and then rounded once.
            $name, Product product
        }
        printing!($name: Display Debug LowerExp UpperExp);
        printing_bits!($name: Binary Octal LowerHex UpperHex);
        exactly_from!($name: bool u8 i8);

        impl Neg for $name {
            type Output = Self;
            #[inline]
            fn neg(self) -> Self {
                Self(self.0 ^ Self::SIGN)
            }
        }

        impl Neg for &$name {
            type Output = $name;
            #[inline]
            fn neg(self) -> $name {
                -*self
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.wide() == other.wide()
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.wide().partial_cmp(&other.wide())
            }
        }

        impl From<$name> for f32 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f64()
            }
        }

        /// Accepts what `f64` accepts, at any length.
        impl FromStr for $name {
            type Err = ParseFloatError;
            fn from_str(text: &str) -> Result<Self, ParseFloatError> {
                decimal::parse(Self::FORMAT, text).map(|bits| Self(bits as u16))
            }
        }
    };
}
traits!(Bf16);
traits!(F16);
