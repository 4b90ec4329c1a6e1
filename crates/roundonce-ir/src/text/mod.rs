//! The text form of a [`Module`](crate::Module): `Display` writes it and `FromStr` reads it.
//!
//! `docs/ir.md` describes the syntax.

mod lexer;
mod literal;
mod names;
mod parser;
mod printer;

pub use literal::{Literal, parse_literal};
pub use names::Mnemonic;

/// The version of the text form, on its first line.
const VERSION: &str = "1";

/// Why a text is not a well-formed module, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// Counts from 1.
    pub line: usize,
    /// Counts characters from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}
