//! The LLVM back end. Tests that need the library are ignored unless asked for.

mod code;
mod conformance;
mod library;
mod running;
