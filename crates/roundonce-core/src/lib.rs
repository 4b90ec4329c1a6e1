//! Correctly rounded scalar arithmetic in f64, f32, f16 and bf16, without `std`.

#![no_std]

mod dtype;
mod format;
mod rounding;

pub use dtype::DType;
pub use format::Format;
pub use rounding::Rounding;
