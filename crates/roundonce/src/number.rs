//! Plain numbers, which take their type from the operand they meet.

use crate::error::shortened;
use crate::lang::{literal, weak};
use crate::{ArgType, DType, Error, ErrorKind, Result};
use std::fmt;
use std::str::FromStr;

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
}

impl Number {
    /// The type to compile a kernel with, for it to take this number.
    #[inline]
    pub fn arg_type(self) -> ArgType {
        match self {
            Self::Bool(_) => ArgType::Bool,
            Self::Int(_) => ArgType::Int,
            Self::Float(_) => ArgType::Float,
        }
    }
}

/// Reads a literal of the expression language, `inf`, `nan`, `pi` or `e`, with an optional sign.
impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        let named = match digits.to_ascii_lowercase().as_str() {
            "infinity" => literal::constant("inf"),
            "true" if digits == text => Some(Self::Bool(true)),
            "false" if digits == text => Some(Self::Bool(false)),
            "inf" => literal::constant("inf"),
            "nan" => literal::constant("nan"),
            _ => literal::constant(digits),
        };
        let magnitude = named.map_or_else(|| literal::parse(digits), Ok).map_err(|error| {
            if error.kind() != ErrorKind::Syntax {
                return error;
            }
            let error = Error::new(error.kind(), format!("`{}` is not a number", shortened(text)));
            let with_point = text.replacen(',', ".", 1);
            match literal::parse(&digits.replacen(',', ".", 1)) {
                Ok(_) => error.with_help(format!("write `{}`", shortened(&with_point))),
                Err(_) => error,
            }
        })?;
        Ok(match magnitude {
            Self::Int(value) if text.starts_with('-') => Self::Int(-value),
            Self::Float(value) if text.starts_with('-') => Self::Float(-value),
            _ => magnitude,
        })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) => write!(f, "{value:?}"),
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

impl From<f32> for Number {
    fn from(value: f32) -> Self {
        // `f64::from` would lose a subnormal under the caller's denormals-are-zero.
        Self::Float(weak::widen(DType::F32, value.to_bits().into()))
    }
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
