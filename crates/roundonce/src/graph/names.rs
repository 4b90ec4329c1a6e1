//! How names are compared, and those that have a value of their own.

use crate::Number;
use roundonce_core::Format;
use std::borrow::Cow;
use unicode_normalization::UnicodeNormalization;

pub(crate) const CONSTANTS: [(&str, f64); 3] = [
    ("pi", std::f64::consts::PI),
    ("inf", f64::INFINITY),
    ("nan", f64::from_bits(Format::F64.nan())),
];

/// The number that a name stands for unless a variable takes it.
pub fn constant(name: &str) -> Option<Number> {
    let name = normalised(name);
    CONSTANTS.iter().find(|(known, _)| *known == name).map(|&(_, value)| Number::Float(value))
}

/// The form in which names are compared. As in Python it is NFKC, so the micro sign is a Greek mu.
pub fn normalised(name: &str) -> Cow<'_, str> {
    if name.is_ascii() { name.into() } else { name.nfkc().collect() }
}
