//! Each back end on emulated machines. All tests need emulators and cross compilers, so they are
//! ignored by default. CI runs them.

mod digest;
mod machines;
mod misbehaviour;
mod neon;
