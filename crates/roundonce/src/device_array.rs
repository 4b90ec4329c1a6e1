//! Arrays that stay on the GPU between kernels.

use crate::array::{Allocation, RawView};
use crate::device::Place;
use crate::runtime::{self, Threads};
use crate::{Arg, Array, DType, Result, View, ViewMut};
use std::fmt;

/// An array in the GPU's memory, packed in C order.
///
/// Its views are arguments and outputs like any other, for a kernel on [`Auto`](crate::Backend::Auto)
/// or [`Cuda`](crate::Backend::Cuda). A call that has one runs on the GPU, copies only its arrays
/// on the host, and returns when the work is complete.
pub struct DeviceArray(Allocation);

impl DeviceArray {
    /// Its elements are any bits at all.
    pub(crate) fn uninitialized(dtype: DType, shape: &[usize]) -> Result<Self> {
        Allocation::new(Place::FIRST_GPU, dtype, shape).map(Self)
    }

    pub(crate) fn raw(&self) -> &RawView {
        self.0.raw()
    }

    /// An array of zeros.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let array = Self::uninitialized(dtype, shape)?;
        // SAFETY: the zero is static, and the array is new.
        unsafe { runtime::copy(&RawView::unread(dtype), array.raw(), Threads::ALL)? };
        Ok(array)
    }

    /// A copy of an array with any strides, from the host or the GPU.
    pub fn upload<'a>(array: impl Into<View<'a>>) -> Result<Self> {
        let view = array.into();
        let copy = Self::uninitialized(view.dtype(), view.shape())?;
        // SAFETY: the view is borrowed, and the copy is new.
        unsafe { runtime::copy(&view.raw, copy.raw(), Threads::ALL)? };
        Ok(copy)
    }

    /// A copy in the host's memory.
    pub fn download(&self) -> Result<Array> {
        // SAFETY: the copy writes every element of the new array, or that is dropped unread.
        let array = unsafe {
            let array = Array::uninitialized(self.dtype(), self.shape())?;
            runtime::copy(self.raw(), array.raw(), Threads::ALL)?;
            array
        };
        if self.dtype() == DType::Bool {
            // SAFETY: the new array owns one byte for each element.
            let bytes =
                unsafe { std::slice::from_raw_parts_mut(array.raw().first, self.raw().layout.len) };
            // Any byte may have been uploaded as a truth value, but Rust's `bool` is 0 or 1.
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(array)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.raw().layout.dtype
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.raw().layout.shape
    }

    /// The array as an input.
    pub fn view(&self) -> View<'_> {
        View::new(self.raw().clone())
    }

    /// The array as an output.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::new(self.raw().clone())
    }
}

impl<'a> From<&'a DeviceArray> for Arg<'a> {
    fn from(array: &'a DeviceArray) -> Self {
        Self::Array(array.view())
    }
}

impl<'a> From<&'a mut DeviceArray> for ViewMut<'a> {
    fn from(array: &'a mut DeviceArray) -> Self {
        array.view_mut()
    }
}

impl fmt::Debug for DeviceArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceArray")
            .field("dtype", &self.dtype())
            .field("shape", &self.shape())
            .finish_non_exhaustive()
    }
}
