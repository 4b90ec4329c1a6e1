//! Results for libraries whose arrays we cannot allocate and write.

use super::abi::{self, Legacy, Managed, Tensor, Versioned};
use crate::errors::raise;
use pyo3::exceptions::PyBufferError;
use pyo3::types::PyCapsule;
use pyo3::{ffi, prelude::*};
use roundonce::foreign::Allocation;
use std::ptr::NonNull;
use std::sync::Arc;

/// A packed array, which any library's `from_dlpack` takes without a copy.
#[pyclass(frozen, module = "roundonce._core")]
pub struct DLPackArray(Arc<Allocation>);

#[pymethods]
impl DLPackArray {
    #[new]
    fn new(dtype: &str, shape: Vec<usize>, gpu: Option<u32>) -> PyResult<Self> {
        let dtype = super::dtype_named(dtype)?;
        Ok(Self(Arc::new(Allocation::new(super::place_of(gpu), dtype, &shape).map_err(raise)?)))
    }

    /// A call that fills one waits for its work, so no stream has anything to wait for.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(stream);
        if copy == Some(true) || dl_device.is_some_and(|it| it != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err("this array can be shared, but not copied"));
        }
        match max_version {
            Some((abi::MAJOR_VERSION.., _)) => self.capsule::<Versioned>(py),
            _ => self.capsule::<Legacy>(py),
        }
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        super::gpu_of(self.0.raw()).map_or((abi::CPU, 0), |number| (abi::CUDA, number as i32))
    }
}

/// What a capsule points to. The consumer sees only the first field.
#[repr(C)]
struct Exported<M> {
    managed: M,
    _keeps: (Arc<Allocation>, Vec<i64>, Vec<i64>),
}

impl DLPackArray {
    fn capsule<'py, M: Managed>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let (location, (device_type, device_id)) = (self.0.raw(), self.__dlpack_device__());
        let size = location.dtype().size() as i64;
        let shape: Vec<_> = location.shape().iter().map(|&extent| extent as i64).collect();
        let strides: Vec<_> = location.strides().iter().map(|&step| step as i64 / size).collect();
        let tensor = Tensor {
            data: location.first(),
            device_type,
            device_id,
            ndim: shape.len() as i32,
            dtype: location.dtype().into(),
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        let managed = M::new(tensor, Some(delete::<M>));
        let exported = Exported { managed, _keeps: (Arc::clone(&self.0), shape, strides) };
        let pointer = NonNull::from(Box::leak(Box::new(exported))).cast();
        // SAFETY: the pointer is to an `M`, which the capsule owns if there is one.
        unsafe {
            PyCapsule::new_with_pointer_and_destructor(py, pointer, M::NAME, Some(drop_unused::<M>))
                .inspect_err(|_| M::delete(pointer.as_ptr()))
        }
    }
}

/// It needs no Python, so a consumer may call it from any thread.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: this is the deleter only of the first field of a boxed `Exported`.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

unsafe extern "C" fn drop_unused<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes the capsule, which owns its `M` until a consumer renames it.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 0 {
            M::delete(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()));
        }
    }
}
