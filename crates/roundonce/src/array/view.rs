//! Borrowed arrays whose type, shape and strides are run-time values.

use super::block::Block;
use super::layout::{self, Layout};
use crate::device::Place;
use crate::{DType, Element, Error, ErrorKind, Result};
use std::marker::PhantomData;

/// Where the elements of an array lie, on the host or on a device, with no claim on the memory.
#[derive(Clone, Debug)]
pub struct RawView {
    pub(crate) first: *mut u8,
    pub(crate) layout: Layout,
    /// On a device, the elements are aligned.
    pub(crate) place: Place,
}

// SAFETY: it only holds an address, and going through that is unsafe in itself.
unsafe impl Send for RawView {}
// SAFETY: as above.
unsafe impl Sync for RawView {}

impl RawView {
    /// The strides are in bytes. Without them, the elements are packed in C order.
    pub fn new(
        first: *mut u8,
        place: Place,
        dtype: DType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let layout = match strides {
            Some(strides) => Layout::strided(dtype, shape, strides)?,
            None => Layout::c_order(dtype, shape)?,
        };
        let mut offsets = layout.strides.iter().map(|it| it.unsigned_abs()).chain([first.addr()]);
        if place != Place::Host && offsets.any(|offset| offset % dtype.part().size() != 0) {
            let message = format!("an array of {dtype} on the GPU is not aligned to its elements");
            return Err(Error::new(ErrorKind::Value, message));
        }
        Ok(Self { first, layout, place })
    }

    /// The address of the first element.
    pub fn first(&self) -> *mut u8 {
        self.first
    }

    /// The memory that it lies in.
    pub fn place(&self) -> Place {
        self.place
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.layout.dtype
    }

    /// The extent of each dimension.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The bytes from one element to the next, along each dimension.
    pub fn strides(&self) -> &[isize] {
        &self.layout.strides
    }

    /// Whether the elements are packed in C order.
    pub fn is_packed(&self) -> bool {
        self.layout.contiguous
    }

    /// The array as an input.
    ///
    /// # Safety
    ///
    /// As for [`View::from_raw_parts`]. On an NVIDIA GPU, the legacy default stream waits for any
    /// work on the elements.
    pub unsafe fn view<'a>(&self) -> View<'a> {
        View::new(self.clone())
    }

    /// The array as an output.
    ///
    /// # Safety
    ///
    /// As for [`ViewMut::from_raw_parts`] and [`view`](Self::view).
    pub unsafe fn view_mut<'a>(&self) -> Result<ViewMut<'a>> {
        self.layout.check_writable().map(|()| ViewMut::new(self.clone()))
    }

    #[inline]
    pub(crate) fn on_host(first: *mut u8, layout: Layout) -> Self {
        Self { first, layout, place: Place::Host }
    }

    /// A zero that stands for an input which is not needed.
    pub(crate) fn unread(dtype: DType) -> Self {
        static ZERO: u64 = 0;
        Self::on_host((&raw const ZERO).cast_mut().cast(), Layout::vector(dtype, 1)).with_layout(
            0,
            &[],
            &[],
        )
    }

    /// Other elements of the same memory, which lie within its reach, from `offset` bytes on.
    pub(crate) fn with_layout(&self, offset: isize, shape: &[usize], strides: &[isize]) -> Self {
        let layout = Layout::within(self.dtype(), shape, strides);
        Self { first: self.first.wrapping_offset(offset), layout, place: self.place }
    }

    /// One of the equal parts of each element, as this type.
    pub(crate) fn part(&self, number: usize, dtype: DType) -> Self {
        let layout = Layout::within(dtype, self.shape(), self.strides());
        Self { first: self.first.wrapping_add(number * dtype.size()), layout, place: self.place }
    }

    /// The same elements, repeated along each axis on which it has only one.
    pub(crate) fn broadcast_to(&self, shape: &[usize]) -> Self {
        let stride = |axis| self.layout.broadcast_stride(shape.len(), axis);
        self.with_layout(0, shape, &layout::Strides::from_iter((0..shape.len()).map(stride)))
    }

    pub(crate) fn block(&self, Block { start, shape }: &Block) -> Self {
        let offsets =
            start.iter().zip(self.strides()).map(|(&at, &step)| step.wrapping_mul(at as isize));
        self.with_layout(offsets.fold(0, isize::wrapping_add), shape, self.strides())
    }

    /// Whether the address ranges meet. Interleaved arrays count, although they share no byte.
    #[inline]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|view| {
            let (first, reach) = (view.first.addr(), view.layout.reach());
            first.wrapping_add_signed(reach.start)..first.wrapping_add_signed(reach.end)
        });
        a.start.max(b.start) < a.end.min(b.end) && self.place == other.place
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

    pub(crate) fn reshaped(self, shape: &[usize]) -> Result<Self> {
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

    /// Whether its range of addresses meets that of another output.
    pub fn may_overlap(&self, other: &ViewMut<'_>) -> bool {
        self.raw.overlaps(&other.raw)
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
