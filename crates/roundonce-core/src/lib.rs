//! Correctly rounded scalar arithmetic in f64, f32, f16 and bf16, without `std`.

#![no_std]

mod dtype;
mod fma;
mod format;
mod half;
#[doc(hidden)]
pub mod lanes;
#[doc(hidden)]
pub mod odd;
mod rounding;
#[doc(hidden)]
pub mod soft;

pub use dtype::DType;
pub use fma::fma_is_fast;
pub use format::Format;
pub use half::{Bf16, F16};
pub use rounding::Rounding;
