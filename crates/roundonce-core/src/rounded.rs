//! Arithmetic in any [`Rounding`] mode, with the [`Flags`] that it raises.
//!
//! All of it is done in integers, so it neither reads nor changes the processor's floating-point
//! state. Tininess is detected after rounding.
//!
//! ```
//! use roundonce_core::{Flags, Rounding, rounded};
//!
//! let (below, flags) = rounded::div(1.0_f32, 3.0, Rounding::Down);
//! let (above, _) = rounded::div(1.0_f32, 3.0, Rounding::Up);
//! assert_eq!((below.next_up(), flags), (above, Flags::INEXACT));
//! ```

use crate::lanes::Scalar;
use crate::soft::{self, Outcome};
use crate::{Flags, Float, Integer, Rounding};

#[inline(always)]
fn finish<T: Float>(outcome: Outcome<Scalar>) -> (T, Flags) {
    (T::from_lane(outcome.bits), Flags(outcome.flags.0 as u8))
}

/// `a + b`.
pub fn add<T: Float>(a: T, b: T, mode: Rounding) -> (T, Flags) {
    finish(soft::add(Scalar, T::FORMAT, mode, a.lane(), b.lane()))
}

/// `a - b`.
pub fn sub<T: Float>(a: T, b: T, mode: Rounding) -> (T, Flags) {
    finish(soft::sub(Scalar, T::FORMAT, mode, a.lane(), b.lane()))
}

/// `a * b`.
pub fn mul<T: Float>(a: T, b: T, mode: Rounding) -> (T, Flags) {
    finish(soft::mul(Scalar, T::FORMAT, mode, a.lane(), b.lane()))
}

/// `a / b`.
pub fn div<T: Float>(a: T, b: T, mode: Rounding) -> (T, Flags) {
    finish(soft::div(Scalar, T::FORMAT, mode, a.lane(), b.lane()))
}

/// The square root of `a`.
pub fn sqrt<T: Float>(a: T, mode: Rounding) -> (T, Flags) {
    finish(soft::sqrt(Scalar, T::FORMAT, mode, a.lane()))
}

/// `a * b + c`, rounded once. Zero times infinity is invalid even when `c` is a quiet NaN.
pub fn fma<T: Float>(a: T, b: T, c: T, mode: Rounding) -> (T, Flags) {
    fma_narrowing(a, b, c, mode)
}

/// `a * b + c`, rounded once to another format, usually a narrower one.
///
/// ```
/// use roundonce_core::{Bf16, Rounding, rounded};
///
/// // Through f32, the small addend is lost and the tie goes down.
/// let (sum, _) = rounded::fma_narrowing::<f32, Bf16>(257.0, 1.0, 1e-9, Rounding::NearestEven);
/// assert_eq!(sum.to_f32(), 258.0);
/// ```
pub fn fma_narrowing<From: Float, To: Float>(
    a: From,
    b: From,
    c: From,
    mode: Rounding,
) -> (To, Flags) {
    let operands = [a.lane(), b.lane(), c.lane()];
    finish(soft::fma_narrowing(Scalar, From::FORMAT, To::FORMAT, mode, operands))
}

/// `a` in another format.
pub fn convert<From: Float, To: Float>(a: From, mode: Rounding) -> (To, Flags) {
    finish(soft::convert(Scalar, From::FORMAT, To::FORMAT, mode, a.lane()))
}

/// An integer as a float.
pub fn from_integer<From: Integer, To: Float>(a: From, mode: Rounding) -> (To, Flags) {
    finish(soft::from_integer(Scalar, From::SIGNED, To::FORMAT, mode, a.lane()))
}

/// A float as an integer. A result out of range saturates, a NaN gives 0, and both are invalid.
pub fn to_integer<From: Float, To: Integer>(a: From, mode: Rounding) -> (To, Flags) {
    let bits = 8 * size_of::<To>() as u32;
    let outcome = soft::to_integer(Scalar, From::FORMAT, To::SIGNED, bits, mode, a.lane());
    (To::from_lane(outcome.bits), Flags(outcome.flags.0 as u8))
}

/// `a` rounded to a whole number of the same format. It is inexact where that changes it.
#[inline(always)]
pub fn round_to_integral<T: Float>(a: T, mode: Rounding) -> (T, Flags) {
    finish(soft::round_to_integral(Scalar, T::FORMAT, mode, a.lane()))
}
