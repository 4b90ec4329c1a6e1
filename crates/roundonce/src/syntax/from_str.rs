//! Numbers and types as a command line or a C string gives them.

use super::literal;
use crate::error::shortened;
use crate::graph::{constant, dtype_named};
use crate::{ArgType, DType, Error, ErrorKind, Number, Result};
use std::str::FromStr;

/// Reads a literal of the expression language, `inf`, `nan` or `pi`, with an optional sign.
impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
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
            _ => magnitude,
        })
    }
}

/// Reads an element type such as `bf16` for an array, and `float` or `int` for a weak number.
impl FromStr for ArgType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "float" => Ok(Self::Float),
            "int" => Ok(Self::Int),
            _ => dtype_named(name).map(Self::Array).ok_or_else(|| {
                let names = DType::ALL.iter().map(|dtype| dtype.name());
                let choices: Vec<_> = names.chain(["float", "int"]).collect();
                Error::unknown_choice("type", name, &choices)
            }),
        }
    }
}
