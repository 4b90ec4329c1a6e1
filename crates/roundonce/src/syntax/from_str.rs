//! Numbers and types as a command line or a C string gives them.

use super::literal;
use crate::error::shortened;
use crate::graph::{constant, dtype_named};
use crate::plan::weak;
use crate::{ArgType, DType, Error, ErrorKind, Number, Result};
use std::str::FromStr;

/// Reads a literal of the expression language, `inf`, `nan` or `pi`, with an optional sign. A complex
/// number is written as `1-2j`.
impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some(number) = complex(text) {
            return Ok(number);
        }
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        let named = match digits.to_ascii_lowercase().as_str() {
            "infinity" => constant("inf"),
            "true" if digits == text => Some(Self::Bool(true)),
            "false" if digits == text => Some(Self::Bool(false)),
            "inf" => constant("inf"),
            "nan" => constant("nan"),
            _ => constant(digits),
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
            Self::Complex(zero, value) if text.starts_with('-') => Self::Complex(-zero, -value),
            _ => magnitude,
        })
    }
}

/// A real part and an imaginary one, which starts at the last sign that is not an exponent's.
fn complex(text: &str) -> Option<Number> {
    let parts = text.strip_suffix(['j', 'J'])?;
    let is_start = |&at: &usize| at > 0 && !parts[..at].ends_with(['e', 'E', 'p', 'P']);
    let at = parts.rmatch_indices(['+', '-']).map(|it| it.0).find(is_start)?;
    let [real, imaginary] = [&parts[..at], &parts[at..]].map(|part| {
        let number = Some(part).filter(|it| !it.ends_with(['j', 'J']))?.parse().ok()?;
        // An integer has no -0.
        Some(weak::to_f64(number).copysign(if part.starts_with('-') { -1.0 } else { 1.0 }))
    });
    Some(Number::Complex(real?, imaginary?))
}

/// Reads an element type such as `bf16` for an array, and `float`, `int` or `complex` for a weak number.
impl FromStr for ArgType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "float" => Ok(Self::Float),
            "int" => Ok(Self::Int),
            "complex" => Ok(Self::Complex),
            _ => dtype_named(name).map(Self::Array).ok_or_else(|| {
                let names = DType::ALL.iter().map(|dtype| dtype.name());
                let choices: Vec<_> = names.chain(["float", "int", "complex"]).collect();
                Error::unknown_choice("type", name, &choices)
            }),
        }
    }
}
