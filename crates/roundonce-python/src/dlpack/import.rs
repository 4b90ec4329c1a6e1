//! Borrowing the array in a capsule, or at an address on a GPU.

use super::abi::{self, DataType, Legacy, Managed, Tensor, Versioned};
use crate::Few;
use crate::errors::raise;
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::types::PyCapsule;
use pyo3::{ffi, prelude::*};
use roundonce::foreign::{Place, RawView};
use roundonce::{DType, View, ViewMut};
use std::ffi::c_void;

/// An array of another library, which stays alive for as long as this does.
///
/// For one on a GPU, the producer has made the legacy default stream wait for its work.
#[pyclass(frozen, module = "roundonce._core")]
pub struct Foreign {
    location: RawView,
    flags: u64,
    _keeper: Box<dyn Send + Sync>,
}

struct Owner {
    managed: *mut c_void,
    delete: unsafe fn(*mut c_void),
}

// SAFETY: DLPack lets any thread call a deleter, and nothing else is done with the pointer.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

impl Drop for Owner {
    fn drop(&mut self) {
        // A deleter may run Python code, which must not meet an exception that is on its way up.
        Python::attach(|py| {
            let pending = PyErr::take(py);
            // SAFETY: the capsule gave up the tensor, and this is its only owner.
            unsafe { (self.delete)(self.managed) };
            if let Some(error) = pending {
                error.restore(py);
            }
        });
    }
}

#[pymethods]
impl Foreign {
    #[new]
    fn new(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        if capsule.is_valid_checked(Some(Legacy::NAME)) {
            return Self::consume::<Legacy>(capsule);
        }
        let managed = capsule.pointer_checked(Some(Versioned::NAME)).map_err(|_| {
            PyBufferError::new_err("the capsule holds no DLPack tensor, or has been used already")
        })?;
        // SAFETY: every version starts with its number.
        match unsafe { managed.cast::<[u32; 2]>().read() } {
            [abi::MAJOR_VERSION, _] => Self::consume::<Versioned>(capsule),
            [major, minor] => {
                Err(PyBufferError::new_err(format!("DLPack {major}.{minor} is not supported")))
            }
        }
    }

    /// The array that `owner` describes in its `__cuda_array_interface__`, with strides in bytes.
    /// It waits for the work on `stream`.
    #[staticmethod]
    fn on_gpu(
        owner: Bound<'_, PyAny>,
        data: (u64, bool),
        dtype: &str,
        shape: Vec<usize>,
        strides: Option<Vec<isize>>,
        stream: Option<usize>,
    ) -> PyResult<Self> {
        let (address, is_read_only) = data;
        let dtype = super::dtype_named(dtype)?;
        // An array without elements has no address, and so is on no GPU in particular.
        let place = match (shape.contains(&0), address) {
            (true, _) => Place::Host,
            (false, 0) => return Err(no_memory()),
            (false, _) => {
                // SAFETY: the protocol has the owner keep its stream alive.
                let take_over = || unsafe { Place::of_cuda_address(address, stream) };
                owner.py().detach(take_over).map_err(raise)?
            }
        };
        let first = std::ptr::with_exposed_provenance_mut(address as usize);
        let location =
            RawView::new(first, place, dtype, &shape, strides.as_deref()).map_err(raise)?;
        let flags = if is_read_only { abi::READ_ONLY } else { 0 };
        Ok(Self { location, flags, _keeper: Box::new(owner.unbind()) })
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.location.shape().into()
    }

    /// In bytes.
    #[getter]
    fn strides(&self) -> Vec<isize> {
        self.location.strides().into()
    }

    /// The number of its GPU, if it is on one.
    #[getter]
    fn gpu(&self) -> Option<u32> {
        super::gpu_of(&self.location)
    }
}

impl Foreign {
    /// After an error, the capsule still owns the tensor.
    fn consume<M: Managed>(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let managed = capsule.pointer_checked(Some(M::NAME))?.as_ptr();
        // SAFETY: a capsule of this name holds a valid `M`, and the new name is static.
        unsafe {
            let header = &*managed.cast::<M>();
            let (location, flags) = (locate(header.tensor())?, header.flags());
            if ffi::PyCapsule_SetName(capsule.as_ptr(), M::USED.as_ptr()) != 0 {
                return Err(PyErr::fetch(capsule.py()));
            }
            Ok(Self { location, flags, _keeper: Box::new(Owner { managed, delete: M::delete }) })
        }
    }

    pub fn dtype(&self) -> DType {
        self.location.dtype()
    }

    pub fn view(&self) -> View<'_> {
        // SAFETY: the owner keeps the memory. As with NumPy, other writers are the user's to avoid.
        unsafe { self.location.view() }
    }

    pub fn view_mut(&self) -> PyResult<ViewMut<'_>> {
        if self.flags & abi::READ_ONLY != 0 {
            return Err(PyValueError::new_err("`out` is read-only"));
        }
        if self.flags & abi::IS_COPIED != 0 {
            return Err(PyValueError::new_err("`out` cannot be written: it shares only a copy"));
        }
        // SAFETY: as in `view`, and the producer allows writing.
        unsafe { self.location.view_mut() }.map_err(raise)
    }
}

/// # Safety
///
/// The tensor's shape, and its strides unless they are null, have `ndim` entries.
pub unsafe fn locate(tensor: &Tensor) -> PyResult<RawView> {
    let gpu = match tensor.device_type {
        abi::CPU | abi::CUDA_HOST | abi::ROCM_HOST => None,
        abi::CUDA | abi::CUDA_MANAGED => Some(tensor.device_id as u32),
        other => {
            let message =
                format!("DLPack device type {other} is neither the CPU nor an NVIDIA GPU");
            return Err(PyTypeError::new_err(message));
        }
    };
    let dtype = element_type(tensor.dtype)?;
    let invalid = || PyBufferError::new_err("a DLPack tensor has an invalid shape or strides");
    let rank = usize::try_from(tensor.ndim).map_err(|_| invalid())?;
    let entries = |first: *const i64| match rank {
        0 => Some(&[][..]),
        // SAFETY: the caller vouches for the length.
        _ => (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, rank) }),
    };
    let extent = |&extent: &i64| usize::try_from(extent).ok();
    let stride = |&step: &i64| isize::try_from(stride_in_bytes(step, dtype)?).ok();
    let shape: Few<_> =
        entries(tensor.shape).and_then(|it| it.iter().map(extent).collect()).ok_or_else(invalid)?;
    let strides: Option<Few<_>> = entries(tensor.strides)
        .map(|it| it.iter().map(stride).collect::<Option<_>>().ok_or_else(invalid))
        .transpose()?;
    if tensor.data.is_null() && !shape.contains(&0) {
        return Err(no_memory());
    }
    let first = tensor.first();
    RawView::new(first, super::place_of(gpu), dtype, &shape, strides.as_deref()).map_err(raise)
}

fn no_memory() -> PyErr {
    PyBufferError::new_err("an array has elements, but no memory for them")
}

/// CuPy 14.2 divides its strides by the element's size as if they were unsigned, so that -1 float32
/// comes as 2^62 - 1. No true stride is that long, and the unsigned product undoes the division.
fn stride_in_bytes(step: i64, dtype: DType) -> Option<i64> {
    let unsigned = || u64::try_from(step).ok()?.checked_mul(dtype.size() as u64);
    step.checked_mul(dtype.size() as i64).or_else(|| unsigned().map(|bytes| bytes as i64))
}

fn element_type(given: DataType) -> PyResult<DType> {
    given.ours().ok_or_else(|| {
        let DataType { code, bits, lanes } = given;
        let name = match (code, lanes) {
            (5, 1) => format!("complex{bits}"),
            (2 | 7..=17, 1) => format!("float{bits}"),
            _ => format!("DLPack type {code} with {lanes} lane(s) of {bits} bits"),
        };
        PyTypeError::new_err(format!("arrays of {name} are not supported"))
    })
}
