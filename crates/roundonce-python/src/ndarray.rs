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
            _ if descr.num() >= NPY_TYPES::NPY_USERDEF as i32 => of_ml_dtypes(&descr)?,
            (b'f', 8) => Some(DType::F64),
            (b'f', 4) => Some(DType::F32),
            (b'V', _) => None,
            (kind, size) => {
                let has_kind = |it: &DType| it.elsewhere().npy.as_bytes().first() == Some(&kind);
                DType::ALL.iter().copied().find(|it| it.size() == size && has_kind(it))
            }
        };
        let dtype = dtype.ok_or_else(|| {
            PyTypeError::new_err(format!(
                "an array of {descr} is not supported; its elements must be floats of up to 64 \
                 bits, complex numbers of those, integers or truth values"
            ))
        })?;
        Ok(Self { dtype, swapped: descr.is_native_byteorder() == Some(false) && dtype.size() > 1 })
    }

    fn view_type(self) -> DType {
        if self.swapped { Storage::swapped_type(self.dtype) } else { self.dtype }
    }
}

/// Whether NumPy lacks the type.
fn needs_ml_dtypes(dtype: DType) -> bool {
    dtype == DType::Bf16 || dtype.is_float8()
}

fn of_ml_dtypes(descr: &Bound<'_, PyArrayDescr>) -> PyResult<Option<DType>> {
    /// The number that NumPy has given each, once it is known.
    static NUMBERS: [AtomicI32; DType::ALL.len()] =
        [const { AtomicI32::new(-1) }; DType::ALL.len()];
    let mut types = DType::ALL.iter().copied().filter(|&it| needs_ml_dtypes(it));
    if let Some(known) =
        types.clone().find(|&it| NUMBERS[it as usize].load(Ordering::Relaxed) == descr.num())
    {
        return Ok(Some(known));
    }
    let name = descr.typeobj().name()?;
    let found = types.find(|it| it.size() == descr.itemsize() && name == it.elsewhere().numpy);
    Ok(found.inspect(|&it| NUMBERS[it as usize].store(descr.num(), Ordering::Relaxed)))
}

pub fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static ALL: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] =
        [const { PyOnceLock::new() }; DType::ALL.len()];
    let make = || {
        let name = dtype.elsewhere().numpy;
        if !needs_ml_dtypes(dtype) {
            return PyArrayDescr::new(py, name);
        }
        let missing = |_| {
            PyImportError::new_err(format!("a NumPy array of {dtype} needs the package ml_dtypes"))
        };
        PyArrayDescr::new(py, py.import("ml_dtypes").map_err(missing)?.getattr(name)?)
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
