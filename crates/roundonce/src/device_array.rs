//! Arrays that stay on a device between kernels.

use crate::array::{Allocation, RawView};
use crate::device::Place;
use crate::runtime::{self, Threads};
use crate::{Arg, Array, Backend, DType, Error, ErrorKind, Result, View, ViewMut};
use std::fmt;

/// An array in the memory of an NVIDIA GPU or an OpenCL device, packed in C order.
///
/// Its views are arguments and outputs like any other, for a kernel on [`Auto`](Backend::Auto) or
/// on the array's [own back end](Self::backend). A call that has one runs on its device, copies only
/// its arrays on the host, and otherwise queues its work without [waiting](Self::wait).
pub struct DeviceArray(Allocation);

impl DeviceArray {
    /// Its elements are any bits at all.
    #[doc(hidden)]
    pub fn uninitialized(place: Place, dtype: DType, shape: &[usize]) -> Result<Self> {
        Allocation::new(place, dtype, shape).map(Self)
    }

    #[doc(hidden)]
    pub fn raw(&self) -> &RawView {
        self.0.raw()
    }

    /// An array of zeros on the first NVIDIA GPU.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::zeros_on(Backend::Cuda, dtype, shape)
    }

    /// An array of zeros on the device of a back end, such as `Backend::OpenCl(0)`.
    pub fn zeros_on(device: Backend, dtype: DType, shape: &[usize]) -> Result<Self> {
        let array = Self::uninitialized(place_of(device)?, dtype, shape)?;
        // SAFETY: the zero is static, and the array is new.
        unsafe { runtime::copy(&RawView::unread(dtype), array.raw(), Threads::ALL)? };
        Ok(array)
    }

    /// A copy on the first NVIDIA GPU of an array with any strides, from the host or that GPU.
    pub fn upload<'a>(array: impl Into<View<'a>>) -> Result<Self> {
        Self::upload_to(Backend::Cuda, array)
    }

    /// The same for the device of a back end, such as `Backend::OpenCl(0)`.
    pub fn upload_to<'a>(device: Backend, array: impl Into<View<'a>>) -> Result<Self> {
        let view = array.into();
        let copy = Self::uninitialized(place_of(device)?, view.dtype(), view.shape())?;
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

    /// The back end whose device holds it.
    pub fn backend(&self) -> Backend {
        match self.raw().place {
            Place::Device(backend, _) => backend,
            Place::Host => unreachable!("it was allocated on a device"),
        }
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

fn place_of(device: Backend) -> Result<Place> {
    Some(device.home()).filter(|&place| place != Place::Host).ok_or_else(|| {
        Error::new(
            ErrorKind::Value,
            format!("the {device} back end has no device to hold an array"),
        )
        .with_help("choose cuda or opencl")
    })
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
