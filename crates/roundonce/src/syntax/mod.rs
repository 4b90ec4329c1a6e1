//! The text of the expression language: from it to a graph, and from a graph to it.

mod describe;
mod from_str;
mod lexer;
mod literal;
mod parser;

pub(crate) use describe::describe;
pub(crate) use parser::parse;
