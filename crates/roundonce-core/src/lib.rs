//! Correctly rounded scalar arithmetic in f64, f32, f16 and bf16, without `std`.
//!
//! Nothing here allocates or panics, except where a function that `half` or `f32` also has says so. Every NaN that a function computes is the positive quiet one
//! with an empty payload, except from the processor's own [`fma`] instruction.
//!
//! ```
//! use roundonce_core::{Bf16, Flags, Rounding, fmaf, rounded};
//!
//! assert_eq!(fmaf(0.1, 10.0, -1.0), f32::EPSILON / 8.0);
//! let (tenth, flags) = rounded::convert::<f64, Bf16>(0.1, Rounding::Down);
//! assert_eq!((tenth.to_bits(), flags), (0x3dcc, Flags::INEXACT));
//! ```
//!
//! What is hidden from this documentation serves roundonce's other crates, and is not stable.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod arch;
mod basic;
pub mod bf16;
mod double_word;
mod dtype;
mod flags;
mod float;
mod fma;
mod format;
mod half;
#[doc(hidden)]
pub mod lanes;
#[doc(hidden)]
pub mod math;
#[doc(hidden)]
pub mod odd;
mod order;
mod polynomial;
pub mod rounded;
mod rounding;
#[doc(hidden)]
pub mod soft;
pub mod software;

pub use basic::*;
pub use double_word::{DoubleWord, fast_two_sum, two_product, two_sum};
pub use dtype::DType;
pub use flags::Flags;
pub use float::{Float, Integer, NativeFloat};
pub use fma::{FMA_IS_FAST, fma, fma_is_fast, fmaf, mul_add_relaxed};
#[doc(hidden)]
pub use format::Format;
#[doc(inline)]
pub use half::api as half_api;
pub use half::{Bf16, F16};
pub use polynomial::{estrin, horner};
pub use rounding::Rounding;

#[cfg(doctest)]
#[doc = include_str!("../docs/scalar.md")]
struct Manual;
