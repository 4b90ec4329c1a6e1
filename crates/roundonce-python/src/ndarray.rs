//! NumPy's arrays, read and made through its C interface.

use crate::errors::raise;
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NPY_TYPES, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyImportError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use roundonce::foreign::Storage;
use roundonce::{DType, View, ViewMut};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering};

/// How an array holds its elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    pub dtype: DType,
    /// Whether they are in the other byte order.
    pub swapped: bool,
}

impl Element {
    pub fn native(dtype: DType) -> Self {
        Self { dtype, swapped: false }
    }

    fn of(array: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let descr = array.dtype();
        let dtype = match (descr.kind(), descr.itemsize()) {
            _ if descr.num() >= NPY_TYPES::NPY_USERDEF as i32 => {
                is_bf16(&descr)?.then_some(DType::Bf16)
            }
            (b'f', 8) => Some(DType::F64),
            (b'f', 4) => Some(DType::F32),
            (b'f', 2) => Some(DType::F16),
            (b'i', 8) => Some(DType::I64),
            (b'i', 4) => Some(DType::I32),
            (b'i', 2) => Some(DType::I16),
            (b'i', 1) => Some(DType::I8),
            (b'u', 8) => Some(DType::U64),
            (b'u', 4) => Some(DType::U32),
            (b'u', 2) => Some(DType::U16),
            (b'u', 1) => Some(DType::U8),
            (b'b', 1) => Some(DType::Bool),
            _ => None,
        };
        let dtype = dtype.ok_or_else(|| {
            PyTypeError::new_err(format!(
                "an array of {descr} is not supported; its elements must be floats of up to 64 \
                 bits, integers or truth values"
            ))
        })?;
        Ok(Self { dtype, swapped: descr.is_native_byteorder() == Some(false) && dtype.size() > 1 })
    }

    fn view_type(self) -> DType {
        if self.swapped { Storage::swapped_type(self.dtype) } else { self.dtype }
    }
}

fn is_bf16(descr: &Bound<'_, PyArrayDescr>) -> PyResult<bool> {
    static KNOWN: AtomicI32 = AtomicI32::new(-1);
    if descr.num() != KNOWN.load(Ordering::Relaxed) {
        if descr.itemsize() != 2 || descr.typeobj().name()? != "bfloat16" {
            return Ok(false);
        }
        KNOWN.store(descr.num(), Ordering::Relaxed);
    }
    Ok(true)
}

pub fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static ALL: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] =
        [const { PyOnceLock::new() }; DType::ALL.len()];
    let make = || {
        let kind = match dtype {
            DType::Bf16 => {
                let message = "a NumPy array of bf16 needs the package ml_dtypes";
                let module = py.import("ml_dtypes").map_err(|_| PyImportError::new_err(message))?;
                return PyArrayDescr::new(py, module.getattr("bfloat16")?);
            }
            DType::Bool => 'b',
            _ if dtype.is_float() => 'f',
            _ if dtype.is_signed() => 'i',
            _ => 'u',
        };
        PyArrayDescr::new(py, format!("{kind}{}", dtype.size()))
    };
    let descr = ALL[dtype as usize].get_or_try_init(py, || make().map(Bound::unbind))?;
    Ok(descr.bind(py).clone())
}

fn fields(array: &Bound<'_, PyUntypedArray>) -> (*mut u8, i32) {
    // SAFETY: it is a live array, and this thread is attached.
    let fields = unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
    (fields.data.cast(), fields.flags)
}

pub fn view<'a>(array: &'a Bound<'_, PyUntypedArray>) -> PyResult<(Element, View<'a>)> {
    let (element, (first, _)) = (Element::of(array)?, fields(array));
    // SAFETY: the array keeps its elements alive. As in NumPy, the program must not race on them.
    let view =
        unsafe { View::from_raw_parts(first, element.view_type(), array.shape(), array.strides()) };
    Ok((element, view.map_err(raise)?))
}

pub fn view_mut<'a>(array: &'a Bound<'_, PyUntypedArray>) -> PyResult<(Element, ViewMut<'a>)> {
    let (element, (first, flags)) = (Element::of(array)?, fields(array));
    if flags & NPY_ARRAY_WRITEABLE == 0 {
        return Err(PyValueError::new_err("`out` is read-only"));
    }
    let (shape, strides) = (array.shape(), array.strides());
    // SAFETY: as in `view`, and the elements are writable.
    let view = unsafe { ViewMut::from_raw_parts(first, element.view_type(), shape, strides) };
    Ok((element, view.map_err(raise)?))
}

/// A new array in C order, whose elements are any bits at all.
pub fn empty<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
) -> PyResult<Bound<'py, PyUntypedArray>> {
    // SAFETY: there are no strides.
    unsafe { empty_with_strides(py, dtype, shape, None) }
}

/// # Safety
///
/// There is a stride for each axis, and they pack the array. NumPy checks neither.
pub unsafe fn empty_with_strides<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    strides: Option<&[isize]>,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    let descr = descriptor(py, dtype)?.into_dtype_ptr();
    // SAFETY: NumPy takes over the descriptor, and only reads the extents and the strides.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            descr,
            shape.len() as i32,
            shape.as_ptr().cast_mut().cast(),
            strides.map_or(null_mut(), |strides| strides.as_ptr().cast_mut()),
            null_mut(),
            0,
            null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// A copy of one of our own arrays.
pub fn copy_of<'py>(
    py: Python<'py>,
    array: &roundonce::Array,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    let (copy, bytes) = (empty(py, array.dtype(), array.shape())?, array.as_bytes());
    // SAFETY: the new array is packed, and takes as many bytes.
    unsafe { fields(&copy).0.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Ok(copy)
}

/// One of NumPy's scalars as an array of no dimensions, or `None` for anything else.
pub fn from_scalar<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = value.py();
    // SAFETY: the object is alive, and is converted only if it is a scalar.
    is_scalar(value)
        .then(|| unsafe {
            let array = PY_ARRAY_API.PyArray_FromScalar(py, value.as_ptr(), null_mut());
            Bound::from_owned_ptr_or_err(py, array)
        })
        .transpose()
}

pub fn is_scalar(value: &Bound<'_, PyAny>) -> bool {
    // SAFETY: both objects are alive, and this thread is attached.
    unsafe {
        let generic = npyffi::get_type_object(value.py(), NpyTypes::PyGenericArrType_Type);
        pyo3::ffi::PyObject_TypeCheck(value.as_ptr(), generic) != 0
    }
}
