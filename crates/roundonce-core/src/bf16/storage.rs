//! The types that hold bf16 elements, and the view of them as elements.

use core::slice;

mod sealed {
    /// # Safety
    ///
    /// The type is a run of `u16`s with no padding, aligned for them, and any bits are valid.
    pub unsafe trait Sealed: Copy {}
}

/// `u16` (one bf16), `u32` (two, element 0 in the low half), or an array of either.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bf16 storage type",
    note = "use `u16`, `u32` for a packed pair, or an array of either"
)]
pub trait Storage: sealed::Sealed {}

macro_rules! storage {
    ($($integer:ty),*) => {$(
        // SAFETY: an integer of one or two `u16`s.
        unsafe impl sealed::Sealed for $integer {}
        // SAFETY: an array has its items' alignment and no padding.
        unsafe impl<const N: usize> sealed::Sealed for [$integer; N] {}
        impl Storage for $integer {}
        impl<const N: usize> Storage for [$integer; N] {}
    )*};
}
storage!(u16, u32);

/// The elements in memory order. Byte order cannot show, since each is treated alike.
#[inline(always)]
pub fn elements<T: Storage>(values: &[T]) -> &[u16] {
    // SAFETY: `Sealed` promises that these bytes are `u16`s.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values) / 2) }
}

/// The same, to write to.
#[inline(always)]
pub fn elements_mut<T: Storage>(values: &mut [T]) -> &mut [u16] {
    // SAFETY: `Sealed` promises that these bytes are `u16`s, and that any bits may be stored.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values) / 2) }
}
