//! Borrowed arrays whose type, shape and strides are run-time values.

use super::layout::{self, Layout};
use crate::{DType, Element, Error, ErrorKind, Result};
use std::marker::PhantomData;

/// An address and a layout, with no claim on the memory.
#[derive(Clone, Debug)]
pub(crate) struct RawView {
    pub(crate) first: *mut u8,
    pub(crate) layout: Layout,
    /// Whether the address is the GPU's, which the host cannot use. Such a view is aligned.
    pub(crate) on_device: bool,
}

impl RawView {
    #[inline]
    pub(super) fn on_host(first: *mut u8, layout: Layout) -> Self {
        Self { first, layout, on_device: false }
    }

    fn packed(bytes: *mut [u8], dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::c_order(dtype, shape)?;
        let needed = layout.len * dtype.size();
        if needed != bytes.len() {
            let (shape, given) = (layout::display(shape), bytes.len());
            let message = format!("{dtype} of shape {shape} takes {needed} bytes, not {given}");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        Ok(Self::on_host(bytes.cast(), layout))
    }

    fn strided(bytes: *mut [u8], offset: usize, layout: Layout) -> Result<Self> {
        layout.check_within(offset, bytes.len())?;
        Ok(Self::on_host(bytes.cast::<u8>().wrapping_add(offset), layout))
    }

    fn reshaped(self, shape: &[usize]) -> Result<Self> {
        let layout = Layout::c_order(self.layout.dtype, shape)?;
        if !self.layout.contiguous || layout.len != self.layout.len {
            let (old, new) = (layout::display(&self.layout.shape), layout::display(shape));
            let kind = if self.layout.contiguous { "" } else { "strided " };
            let message = format!("a {kind}view of shape {old} cannot be reshaped to {new}");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        Ok(Self { layout, ..self })
    }
}

/// A borrowed array to read.
///
/// Strides are in bytes and may be negative or zero. Elements are in the machine's byte order and
/// need no alignment.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub(crate) raw: RawView,
    borrow: PhantomData<&'a [u8]>,
}

/// A borrowed array to write. It is laid out as a [`View`] is, but no two elements overlap.
#[derive(Debug)]
pub struct ViewMut<'a> {
    pub(crate) raw: RawView,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: a view is a shared borrow of plain data.
unsafe impl Send for View<'_> {}
// SAFETY: as above.
unsafe impl Sync for View<'_> {}
// SAFETY: a mutable view is an exclusive borrow of plain data, written only through `&mut self`.
unsafe impl Send for ViewMut<'_> {}
// SAFETY: as above.
unsafe impl Sync for ViewMut<'_> {}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn new(raw: RawView) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// One typed value, of shape `()`. Unlike a plain number, it takes part in promotion.
    pub fn scalar<T: Element>(value: &'a T) -> Self {
        let Self { mut raw, borrow } = std::slice::from_ref(value).into();
        raw.layout.shape.clear();
        raw.layout.strides.clear();
        Self { raw, borrow }
    }

    /// Elements packed in C order, which must take exactly these bytes.
    pub fn from_bytes(bytes: &'a [u8], dtype: DType, shape: &[usize]) -> Result<Self> {
        RawView::packed(std::ptr::from_ref(bytes).cast_mut(), dtype, shape).map(Self::new)
    }

    /// Elements anywhere within `bytes`, the first of them at `offset`.
    pub fn from_strided_bytes(
        bytes: &'a [u8],
        offset: usize,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let layout = Layout::strided(dtype, shape, strides)?;
        RawView::strided(std::ptr::from_ref(bytes).cast_mut(), offset, layout).map(Self::new)
    }

    /// Elements at an address, as a foreign array library describes them.
    ///
    /// # Safety
    ///
    /// For `'a`, every element must be readable, and nothing else may write to it during a call
    /// that takes the view. It may overlap that call's outputs, if they too are
    /// [raw](ViewMut::from_raw_parts): the results are then as if computed first and stored after.
    pub unsafe fn from_raw_parts(
        first: *const u8,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let layout = Layout::strided(dtype, shape, strides)?;
        Ok(Self::new(RawView::on_host(first.cast_mut(), layout)))
    }
}

impl<'a> ViewMut<'a> {
    #[inline]
    pub(crate) fn new(raw: RawView) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// Elements packed in C order, which must take exactly these bytes.
    pub fn from_bytes(bytes: &'a mut [u8], dtype: DType, shape: &[usize]) -> Result<Self> {
        RawView::packed(bytes, dtype, shape).map(Self::new)
    }

    /// Elements anywhere within `bytes`, the first of them at `offset`.
    pub fn from_strided_bytes(
        bytes: &'a mut [u8],
        offset: usize,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let layout = Layout::strided(dtype, shape, strides)?;
        layout.check_writable()?;
        RawView::strided(bytes, offset, layout).map(Self::new)
    }

    /// Elements at an address, as a foreign array library describes them.
    ///
    /// # Safety
    ///
    /// For `'a`, every element must be readable and writable. During a call that takes the view,
    /// nothing else may use the elements but that call's [raw](View::from_raw_parts) inputs. In
    /// particular, two outputs must not share a byte.
    pub unsafe fn from_raw_parts(
        first: *mut u8,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let layout = Layout::strided(dtype, shape, strides)?;
        layout.check_writable()?;
        Ok(Self::new(RawView::on_host(first, layout)))
    }
}

macro_rules! shared_methods {
    ($($view:ident)*) => {$(
        impl $view<'_> {
            /// The same packed elements under another shape, in C order.
            pub fn reshape(self, shape: &[usize]) -> Result<Self> {
                self.raw.reshaped(shape).map(Self::new)
            }

            /// The type of the elements.
            #[inline]
            pub fn dtype(&self) -> DType {
                self.raw.layout.dtype
            }

            /// The extent of each dimension.
            #[inline]
            pub fn shape(&self) -> &[usize] {
                &self.raw.layout.shape
            }

            /// The bytes from one element to the next, along each dimension.
            #[inline]
            pub fn strides(&self) -> &[isize] {
                &self.raw.layout.strides
            }
        }
    )*};
}
shared_methods!(View ViewMut);

impl<'a, T: Element> From<&'a [T]> for View<'a> {
    #[inline]
    fn from(elements: &'a [T]) -> Self {
        let layout = Layout::vector(T::DTYPE, elements.len());
        Self::new(RawView::on_host(elements.as_ptr().cast_mut().cast(), layout))
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for View<'a> {
    #[inline]
    fn from(elements: &'a [T; N]) -> Self {
        elements.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for View<'a> {
    #[inline]
    fn from(elements: &'a Vec<T>) -> Self {
        elements.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a mut [T]> for ViewMut<'a> {
    #[inline]
    fn from(elements: &'a mut [T]) -> Self {
        let layout = Layout::vector(T::DTYPE, elements.len());
        Self::new(RawView::on_host(elements.as_mut_ptr().cast(), layout))
    }
}

impl<'a, T: Element, const N: usize> From<&'a mut [T; N]> for ViewMut<'a> {
    #[inline]
    fn from(elements: &'a mut [T; N]) -> Self {
        elements.as_mut_slice().into()
    }
}

impl<'a, T: Element> From<&'a mut Vec<T>> for ViewMut<'a> {
    #[inline]
    fn from(elements: &'a mut Vec<T>) -> Self {
        elements.as_mut_slice().into()
    }
}
