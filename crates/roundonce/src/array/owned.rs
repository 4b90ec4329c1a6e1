//! The results that this crate allocates.

use super::RawView;
use super::layout::{self, Layout};
use crate::{DType, Element, Error, ErrorKind, Result, View, ViewMut, Warning};
use std::alloc;
use std::mem::{ManuallyDrop, take};

/// An owned result, packed in C order.
#[derive(Debug)]
pub struct Array {
    raw: RawView,
    pub(crate) warnings: Vec<Warning>,
}

impl Array {
    /// Allocates as a `Vec` would, so that `into_vec` need not copy.
    ///
    /// # Safety
    ///
    /// Every element must be written before any is read.
    pub(crate) unsafe fn uninitialized(dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::c_order(dtype, shape)?;
        let memory = allocation(&layout);
        let first = match memory.size() {
            0 => std::ptr::without_provenance_mut(memory.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(memory) },
        };
        if first.is_null() {
            let (bytes, shape) = (memory.size(), layout::display(shape));
            let message = format!("cannot allocate {bytes} bytes for {dtype} of shape {shape}");
            return Err(Error::new(ErrorKind::Memory, message));
        }
        #[cfg(target_os = "linux")]
        advise_huge_pages(first, memory.size());
        Ok(Self { raw: RawView::on_host(first, layout), warnings: Vec::new() })
    }

    pub(crate) fn raw(&self) -> &RawView {
        &self.raw
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.raw.layout.dtype
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.raw.layout.shape
    }

    /// The warnings that the call which made this array drew.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The array as an input.
    pub fn view(&self) -> View<'_> {
        View::new(self.raw.clone())
    }

    /// The array as an output.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::new(self.raw.clone())
    }

    /// The elements' bytes, in the machine's byte order.
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the array owns this many initialised bytes.
        unsafe { std::slice::from_raw_parts(self.raw.first, allocation(&self.raw.layout).size()) }
    }

    /// The elements, if they are of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if T::DTYPE != self.dtype() {
            let message = format!("the result is {}, not {}", self.dtype(), T::DTYPE);
            let help = format!("to convert it, wrap the expression in `{}(...)`", T::DTYPE);
            return Err(Error::new(ErrorKind::Type, message).with_help(help));
        }
        // SAFETY: the elements are aligned to their size, and kernels store a bool as 0 or 1.
        Ok(unsafe { std::slice::from_raw_parts(self.raw.first.cast(), self.raw.layout.len) })
    }

    /// The elements, if they are of type `T`, without a copy.
    pub fn into_vec<T: Element>(self) -> Result<Vec<T>> {
        let elements = self.as_slice::<T>()?;
        // 32-bit x86 aligns 8-byte numbers to 4, so its `Vec` would free with another alignment.
        if align_of::<T>() != size_of::<T>() {
            return Ok(elements.to_vec());
        }
        let mut array = ManuallyDrop::new(self);
        let layout = &mut array.raw.layout;
        drop((take(&mut layout.shape), take(&mut layout.strides), take(&mut array.warnings)));
        let len = array.raw.layout.len;
        // SAFETY: the global allocator gave this memory, with the layout of `[T; len]`.
        Ok(unsafe { Vec::from_raw_parts(array.raw.first.cast(), len, len) })
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        let memory = allocation(&self.raw.layout);
        if memory.size() > 0 {
            // SAFETY: `uninitialized` allocated it with this layout.
            unsafe { alloc::dealloc(self.raw.first, memory) };
        }
    }
}

fn allocation(layout: &Layout) -> alloc::Layout {
    let size = layout.dtype.size();
    alloc::Layout::from_size_align(layout.len * size, size).expect("a layout's bytes fit `isize`")
}

/// Faulting in small pages takes several times as long as computing a simple result into them.
#[cfg(target_os = "linux")]
fn advise_huge_pages(first: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skipped = first.addr().next_multiple_of(HUGE_PAGE) - first.addr();
        let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is within our allocation. The advice changes no contents, and a
        // refusal leaves small pages.
        unsafe { libc::madvise(first.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}
