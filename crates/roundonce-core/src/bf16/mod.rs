//! bf16 builtins on the integers that store it.
//!
//! A `u16` is one bf16 and a `u32` is a pair, with element 0 in the low half. Arrays of either
//! work at any length, and the `_slice` forms use SIMD. Every function works element by element.
//!
//! ```
//! use roundonce_core::bf16;
//!
//! let (one, two, three, seven) = (0x3f80_u16, 0x4000, 0x4040, 0x40e0);
//! assert_eq!(bf16::fma(two, three, one), seven);
//! assert_eq!(bf16::fabs(0xc000_bf80_u32), 0x4000_3f80);
//! assert_eq!(bf16::fmax([one, three], [two, two]), [two, three]);
//! ```
//!
//! Any other type is a compile error, and so is a mixture:
//!
//! ```compile_fail,E0277
//! roundonce_core::bf16::fabs(1.0_f32);
//! ```
//! ```compile_fail,E0277
//! roundonce_core::bf16::fabs(1_i16);
//! ```
//! ```compile_fail,E0277
//! roundonce_core::bf16::fabs([1_u64; 2]);
//! ```
//! ```compile_fail,E0308
//! roundonce_core::bf16::fmin(1_u16, 1_u32);
//! ```

mod dispatch;
mod operations;
mod storage;

pub use storage::Storage;

use crate::lanes::Scalar;
use core::{fmt, slice};
use operations::{Abs, Fma, MAX, MIN, Operation};
use storage::{elements, elements_mut};

/// Clears the sign bit, even of a NaN, and changes nothing else.
#[inline]
pub fn fabs<T: Storage>(x: T) -> T {
    on_values(Abs, [x])
}

/// The lesser of two. Any NaN is skipped, two NaNs give `0x7fc0`, and -0 is below +0.
#[inline]
pub fn fmin<T: Storage>(a: T, b: T) -> T {
    on_values(MIN, [a, b])
}

/// The greater of two. Any NaN is skipped, two NaNs give `0x7fc0`, and +0 is above -0.
#[inline]
pub fn fmax<T: Storage>(a: T, b: T) -> T {
    on_values(MAX, [a, b])
}

/// `a * b + c`, rounded once to nearest even. Subnormals are kept, and a NaN result is `0x7fc0`.
#[inline]
pub fn fma<T: Storage>(a: T, b: T, c: T) -> T {
    on_values(Fma, [a, b, c])
}

/// Stores [`fabs`] of each element in `out`.
pub fn fabs_slice<T: Storage>(x: &[T], out: &mut [T]) -> Result<(), LengthMismatch> {
    on_slices(Abs, [x], out)
}

/// Stores [`fmin`] of each two elements in `out`.
pub fn fmin_slice<T: Storage>(a: &[T], b: &[T], out: &mut [T]) -> Result<(), LengthMismatch> {
    on_slices(MIN, [a, b], out)
}

/// Stores [`fmax`] of each two elements in `out`.
pub fn fmax_slice<T: Storage>(a: &[T], b: &[T], out: &mut [T]) -> Result<(), LengthMismatch> {
    on_slices(MAX, [a, b], out)
}

/// Stores [`fma`] of each three elements in `out`.
pub fn fma_slice<T: Storage>(
    a: &[T],
    b: &[T],
    c: &[T],
    out: &mut [T],
) -> Result<(), LengthMismatch> {
    on_slices(Fma, [a, b, c], out)
}

/// Replaces each element of `c` with [`fma`]`(a, b, c)`.
pub fn fma_accumulate<T: Storage>(a: &[T], b: &[T], c: &mut [T]) -> Result<(), LengthMismatch> {
    const CHUNK: usize = 1024;
    check_lengths([a, b], c)?;
    let mut saved = [0; CHUNK];
    let factors = elements(a).chunks(CHUNK).zip(elements(b).chunks(CHUNK));
    for ((a, b), c) in factors.zip(elements_mut(c).chunks_mut(CHUNK)) {
        let saved = &mut saved[..c.len()];
        saved.copy_from_slice(c);
        dispatch::run(Fma, [a, b, saved], c);
    }
    Ok(())
}

/// An input slice is not as long as the output. Nothing was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LengthMismatch {
    /// The length of the first input that differs.
    pub input: usize,
    /// The length of the output.
    pub output: usize,
}

impl fmt::Display for LengthMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an input has length {}, but the output has length {}", self.input, self.output)
    }
}

impl core::error::Error for LengthMismatch {}

#[inline]
fn check_lengths<T, const N: usize>(inputs: [&[T]; N], out: &[T]) -> Result<(), LengthMismatch> {
    match inputs.into_iter().find(|input| input.len() != out.len()) {
        Some(input) => Err(LengthMismatch { input: input.len(), output: out.len() }),
        None => Ok(()),
    }
}

#[inline]
fn on_slices<T: Storage, const N: usize>(
    operation: impl Operation<N>,
    inputs: [&[T]; N],
    out: &mut [T],
) -> Result<(), LengthMismatch> {
    check_lengths(inputs, out)?;
    dispatch::run(operation, inputs.map(elements), elements_mut(out));
    Ok(())
}

#[inline(always)]
fn on_values<T: Storage, const N: usize>(operation: impl Operation<N>, values: [T; N]) -> T {
    /// Up to this size, inlined code beats a call to wider code.
    const INLINED_BYTES: usize = 64;
    let mut result = values[0];
    let inputs = values.each_ref().map(|value| elements(slice::from_ref(value)));
    let out = elements_mut(slice::from_mut(&mut result));
    if size_of::<T>() <= INLINED_BYTES {
        operation.apply(Scalar, inputs, out);
    } else {
        dispatch::run(operation, inputs, out);
    }
    result
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/bf16.md")]
struct Manual;
