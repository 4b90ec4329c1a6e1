//! Plain numbers, which take their type from the operand they meet.

use crate::{ArgType, DType};
use roundonce_core::Rounding;
use roundonce_ir::{Op, evaluate};
use std::fmt;

/// A weak number: it has no type until it meets a typed operand, and is rounded once then.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// A truth value.
    Bool(bool),
    /// An integer.
    Int(i128),
    /// A float.
    Float(f64),
    /// A complex number, as its real and its imaginary part.
    Complex(f64, f64),
}

impl Number {
    /// The type to compile a kernel with, for it to take this number.
    #[inline]
    pub fn arg_type(self) -> ArgType {
        match self {
            Self::Bool(_) => ArgType::Bool,
            Self::Int(_) => ArgType::Int,
            Self::Float(_) => ArgType::Float,
            Self::Complex(..) => ArgType::Complex,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(real, imaginary) => {
                let sign =
                    if imaginary.is_sign_negative() && !imaginary.is_nan() { '-' } else { '+' };
                write!(f, "{}{sign}{}j", Self::Float(*real), Self::Float(imaginary.abs()))
            }
        }
    }
}

impl From<bool> for Number {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

#[cfg(feature = "num-complex")]
impl From<num_complex::Complex<f64>> for Number {
    fn from(value: num_complex::Complex<f64>) -> Self {
        Self::Complex(value.re, value.im)
    }
}

impl From<f32> for Number {
    fn from(value: f32) -> Self {
        // `f64::from` would lose a subnormal under the caller's denormals-are-zero.
        Self::Float(widen(DType::F32, value.to_bits().into()))
    }
}

/// The value of a float's bits, whatever the floating-point state.
pub(crate) fn widen(dtype: DType, bits: u64) -> f64 {
    f64::from_bits(evaluate(Op::Cast(DType::F64, Rounding::NearestEven), dtype, &[bits]))
}

macro_rules! from_integers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Number {
            fn from(value: $ty) -> Self {
                Self::Int(value as i128)
            }
        }
    )*};
}
from_integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);
