//! Correctly rounded elementary functions in f64, f32, f16 and bf16, without `std`.
//!
//! Each function returns its exact value rounded once, to nearest even, over its whole domain and
//! with C's special cases. So the bits are the same on every machine, with or without FMA. Every
//! NaN result is the positive quiet one with an empty payload. Nothing allocates or panics.
//!
//! [`rounded`] has them in the other rounding modes. The names are those of the `libm` crate,
//! and everything in [`roundonce_core`] is here too.
//!
//! ```
//! use roundonce_math::{Bf16, Elementary, sinf};
//!
//! assert_eq!(sinf(1e10).to_bits(), 0xbef9_9a64);
//! assert_eq!(Elementary::log2(Bf16::from_f32(8.0)), Bf16::from_f32(3.0));
//! ```
//!
//! What is hidden from this documentation serves roundonce's other crates, and is not stable.

#![no_std]

#[doc(hidden)]
pub mod entry_points;
mod exact;
pub mod rounded;
mod scalar;

pub use exact::*;
#[doc(no_inline)]
pub use roundonce_core::*;
pub use scalar::*;
