//! C's pointers as slices, which may not overlap as C's may.

use roundonce_core::bf16::LengthMismatch;
use std::ffi::c_int;
use std::slice;

/// The results were stored.
pub const OK: c_int = 0;
/// A pointer is null or misaligned, or no array can be as long as the count.
pub const BAD_POINTER: c_int = 1;
/// The output overlaps an input without being that input.
pub const OVERLAP: c_int = 2;

/// How many results wait on the stack while the input that they replace is read.
const CHUNK: usize = 1024;

/// Runs `operation` on `count` values at each pointer, or writes nothing and says why.
///
/// # Safety
///
/// Each pointer is null, misaligned or valid for `count` values.
pub unsafe fn call<T: Copy + Default, const N: usize>(
    inputs: [*const T; N],
    out: *mut T,
    count: usize,
    operation: impl Fn([&[T]; N], &mut [T]) -> Result<(), LengthMismatch>,
) -> c_int {
    if count == 0 {
        return OK;
    }
    let is_bad = |pointer: *const T| pointer.is_null() || !pointer.is_aligned();
    if count > isize::MAX as usize / size_of::<T>() || is_bad(out) || inputs.into_iter().any(is_bad)
    {
        return BAD_POINTER;
    }
    let distances = inputs.map(|input| input.addr().abs_diff(out.addr()));
    if distances.iter().any(|distance| (1..count * size_of::<T>()).contains(distance)) {
        return OVERLAP;
    }

    let fill = |start: usize, results: &mut [T]| {
        // SAFETY: each call below stays within `count`, and `results` overlaps no input.
        let part =
            |input: *const T| unsafe { slice::from_raw_parts(input.add(start), results.len()) };
        let outcome = operation(inputs.map(part), results);
        debug_assert!(outcome.is_ok(), "the slices have one length");
    };
    if !distances.contains(&0) {
        // SAFETY: `out` is valid for `count` values, which overlap no input.
        fill(0, unsafe { slice::from_raw_parts_mut(out, count) });
        return OK;
    }
    let mut buffer = [T::default(); CHUNK];
    for start in (0..count).step_by(CHUNK) {
        let results = &mut buffer[..CHUNK.min(count - start)];
        fill(start, results);
        // SAFETY: the range is within `count`, and no slice of it is alive.
        unsafe { out.add(start).copy_from_nonoverlapping(results.as_ptr(), results.len()) };
    }
    OK
}
