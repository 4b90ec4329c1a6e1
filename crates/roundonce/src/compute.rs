//! The precision that an expression works in.

use crate::{DType, Error, ErrorKind, Result};
use std::fmt;
use std::str::FromStr;

/// What the steps of an expression are rounded to. The repository's `docs/language.md` has the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compute {
    /// f16 and bf16 are computed in f32, and a single operation is rounded straight to 16 bits.
    #[default]
    Auto,
    /// Every step and number is rounded to its own type, as in a chain of 16-bit instructions.
    Storage,
    /// Narrower float inputs are cast up to this type, which is `f32` or `f64`, and each result is
    /// cast back down.
    Widened(DType),
}

impl Compute {
    /// `auto`, `storage`, or the name of the type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Storage => "storage",
            Self::Widened(dtype) => dtype.name(),
        }
    }

    pub(crate) fn validate(self) -> Result<()> {
        match self {
            Self::Auto | Self::Storage | Self::Widened(DType::F32 | DType::F64) => Ok(()),
            Self::Widened(other) => Err(refusal(other.name())),
        }
    }
}

fn refusal(name: &str) -> Error {
    let name = crate::error::shortened(name);
    Error::new(ErrorKind::Value, format!("`compute` is f32 or f64, storage or auto, not `{name}`"))
}

impl From<DType> for Compute {
    fn from(dtype: DType) -> Self {
        Self::Widened(dtype)
    }
}

impl From<Option<DType>> for Compute {
    fn from(dtype: Option<DType>) -> Self {
        dtype.map_or(Self::Auto, Self::Widened)
    }
}

impl FromStr for Compute {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "storage" => Ok(Self::Storage),
            "f32" | "float32" => Ok(DType::F32.into()),
            "f64" | "float64" => Ok(DType::F64.into()),
            _ => Err(refusal(name)),
        }
    }
}

impl fmt::Display for Compute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
