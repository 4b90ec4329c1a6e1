//! The C functions, called from Rust. `.ci/steps/80-c` calls them from C.

mod arguments;
mod expressions;
mod header;
