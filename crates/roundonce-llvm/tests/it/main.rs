//! The LLVM back end. Tests that need the library are ignored unless asked for.

mod amdgpu;
mod code;
mod conformance;
mod library;
mod running;
