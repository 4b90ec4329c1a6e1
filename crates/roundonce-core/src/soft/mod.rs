//! Floating-point arithmetic in integers alone, for any [`Format`](crate::Format).
//!
//! Operands and results are bit patterns in the low bits of a 64-bit lane. Nothing here reads
//! the processor's rounding or flushing state, and every NaN result is
//! [the canonical one](crate::Format::nan). The code is generic over the lane trait, so the
//! reference interpreter runs it and back ends compile it where their hardware falls short.

mod convert;
mod divide;
mod fma;
mod round;
mod unpacked;
mod wide;

pub use convert::{convert, from_integer, from_scaled, round_to_integral, to_integer};
pub use divide::{div, fmod, sqrt};
pub use fma::{add, fma, fma_narrowing, mul, sub};

use crate::lanes::{Lanes, bundle};

/// The IEEE 754 exception flags, as bits of [`Outcome::flags`].
pub mod flag {
    /// The operation has no defined result, or an operand is a signalling NaN.
    pub const INVALID: u64 = 16;
    /// A finite number was divided by zero.
    pub const DIVIDE_BY_ZERO: u64 = 8;
    /// The rounded result would exceed the largest finite number.
    pub const OVERFLOW: u64 = 4;
    /// The result is inexact and, after rounding, below the smallest normal number.
    pub const UNDERFLOW: u64 = 2;
    /// The result differs from the exact one.
    pub const INEXACT: u64 = 1;
}

/// A result and the exceptions that computing it raised.
#[derive(Clone, Copy)]
pub struct Outcome<L: Lanes> {
    /// The bit pattern of the result.
    pub bits: L::U64,
    /// A union of the constants in [`flag`].
    pub flags: L::U64,
}
bundle!(Outcome { bits, flags });
