//! Arrays of our own that stay on a device between calls.

use crate::errors::raise;
use crate::ndarray;
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use roundonce::foreign::Place;
use roundonce::{Backend, DType, View, ViewMut};

/// A copy of a NumPy array on a device, such as "opencl:0" or "cuda", packed in C order.
///
/// A call that has one runs on that device, and its new results stay there too.
#[pyclass(frozen, module = "roundonce")]
pub struct DeviceArray(roundonce::DeviceArray);

#[pymethods]
impl DeviceArray {
    #[new]
    fn new(array: &Bound<'_, PyAny>, device: &str) -> PyResult<Self> {
        let device: Backend = device.parse().map_err(raise)?;
        // A subclass may have a mask or units, which would be lost.
        let Ok(array) = array.cast_exact::<PyUntypedArray>() else {
            let name = array.get_type().name()?;
            let message = format!("`array` must be a plain NumPy array, not {name}");
            return Err(PyTypeError::new_err(message));
        };
        let (element, view) = ndarray::view(array)?;
        if element.swapped {
            return Err(PyTypeError::new_err("`array` is in the other byte order"));
        }
        let upload = || roundonce::DeviceArray::upload_to(device, view);
        array.py().detach(upload).map(Self).map_err(raise)
    }

    /// A copy in the host's memory.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyUntypedArray>> {
        ndarray::copy_of(py, &py.detach(|| self.0.download()).map_err(raise)?)
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        ndarray::descriptor(py, self.0.dtype())
    }

    /// The back end whose device holds it.
    #[getter]
    fn device(&self) -> String {
        self.0.backend().to_string()
    }

    /// Without this, NumPy would make an array of one object.
    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__(&self, dtype: Option<Bound<'_, PyAny>>, copy: Option<bool>) -> PyResult<()> {
        drop((dtype, copy));
        let message = format!("the array is on {}; copy it here with `numpy()`", self.device());
        Err(PyTypeError::new_err(message))
    }

    /// Without this, every array would be true.
    fn __bool__(&self) -> PyResult<bool> {
        self.__array__(None, None).map(|()| false)
    }

    fn __repr__(&self) -> String {
        format!("<DeviceArray of {} {:?} on {}>", self.0.dtype(), self.0.shape(), self.device())
    }
}

impl DeviceArray {
    /// A new one for a result, whose elements are any bits at all.
    pub fn empty<'py>(
        py: Python<'py>,
        place: Place,
        dtype: DType,
        shape: &[usize],
    ) -> PyResult<Bound<'py, PyAny>> {
        let array = roundonce::DeviceArray::uninitialized(place, dtype, shape).map_err(raise)?;
        Ok(Bound::new(py, Self(array))?.into_any())
    }

    pub fn place(&self) -> Place {
        self.0.raw().place()
    }

    pub fn view(&self) -> View<'_> {
        self.0.view()
    }

    pub fn view_mut(&self) -> PyResult<ViewMut<'_>> {
        // SAFETY: it owns its elements. As in NumPy, the program must not race on them.
        unsafe { self.0.raw().view_mut() }.map_err(raise)
    }
}
