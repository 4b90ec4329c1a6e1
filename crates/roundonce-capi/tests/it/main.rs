//! The C functions, called from Rust, and the headers. `.ci/steps/80-c` calls the functions from C.

mod arguments;
mod compiled;
mod compiler;
mod cpp;
mod expressions;
mod header;
mod truncation;
