//! The C functions, called from Rust. `.ci/steps/80-c` calls them from C.

mod arguments;
mod compiled;
mod expressions;
mod header;
