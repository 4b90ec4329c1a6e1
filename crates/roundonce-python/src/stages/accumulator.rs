//! An exact sum that Python programs fill and merge themselves.

use super::{Block, views};
use crate::call::detached;
use crate::errors::raise;
use crate::ndarray;
use crate::operand::is_plain;
use crate::settings::get_num_threads;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyType};
use roundonce::{Bf16, DType, F16, Options};
use std::borrow::Cow;

/// An exact sum of numbers and of products, which is rounded only when it is read.
///
/// The order of its terms cannot show, so threads and machines can each fill one and merge them.
// Stored pickles name this module and `from_bytes`, so both stay.
#[pyclass(module = "roundonce")]
pub struct Accumulator(roundonce::Accumulator);

#[pymethods]
impl Accumulator {
    #[new]
    fn new() -> Self {
        Self(roundonce::Accumulator::new())
    }

    /// Adds a number, or each element of an array.
    #[pyo3(signature = (terms, /))]
    fn add(this: &Bound<'_, Self>, terms: &Bound<'_, PyAny>) -> PyResult<()> {
        Self::add_factors(this, &arrays(&[terms])?)
    }

    /// Adds the unrounded products of two arrays that broadcast together, as `dot` does.
    #[pyo3(signature = (a, b, /))]
    fn add_products(
        this: &Bound<'_, Self>,
        a: &Bound<'_, PyAny>,
        b: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        Self::add_factors(this, &arrays(&[a, b])?)
    }

    /// Adds all the terms of another.
    #[pyo3(signature = (other, /))]
    fn merge(this: &Bound<'_, Self>, other: &Bound<'_, Self>) {
        let other = other.borrow().0.clone();
        this.borrow_mut().0.merge(&other);
    }

    /// The sum, rounded once to a float type, by default `float64`.
    #[pyo3(signature = (dtype=None))]
    fn sum<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Self::rounded(this, dtype, false)
    }

    /// The exact sum over the count, rounded once to a float type, by default `float64`.
    #[pyo3(signature = (dtype=None))]
    fn mean<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Self::rounded(this, dtype, true)
    }

    /// How many numbers and products have been added.
    #[getter]
    fn count(&self) -> u64 {
        self.0.count()
    }

    /// Under 600 bytes that any machine and any later version can read, in Python or Rust.
    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// Reads what `to_bytes` wrote.
    #[classmethod]
    #[pyo3(signature = (data, /))]
    fn from_bytes(_class: &Bound<'_, PyType>, data: Cow<'_, [u8]>) -> PyResult<Self> {
        roundonce::Accumulator::from_bytes(&data).map(Self).map_err(raise)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((this.get_type().getattr("from_bytes")?, (this.borrow().to_bytes(),)))
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        format!(
            "<Accumulator of {} terms, with sum {}>",
            self.0.count(),
            PyFloat::new(py, self.0.sum())
        )
    }
}

// It is never borrowed while Python code runs, so threads may share it.
impl Accumulator {
    fn add_factors(this: &Bound<'_, Self>, factors: &[Block<'_>]) -> PyResult<()> {
        let (views, options) = (views(factors)?, Options::new().threads(get_num_threads()));
        let mut sum = roundonce::Accumulator::new();
        detached(this.py(), || sum.add_factors(&views, &options))?;
        this.borrow_mut().0.merge(&sum);
        Ok(())
    }

    fn rounded<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
        mean: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, sum, which) = (this.py(), this.borrow().0.clone(), usize::from(mean));
        let dtype = dtype.map_or(Ok(DType::F64), element_type)?;
        let bytes = match dtype {
            DType::F64 => [sum.sum::<f64>(), sum.mean()][which].to_ne_bytes().to_vec(),
            DType::F32 => [sum.sum::<f32>(), sum.mean()][which].to_ne_bytes().to_vec(),
            DType::F16 => [sum.sum::<F16>(), sum.mean()][which].to_bits().to_ne_bytes().to_vec(),
            DType::Bf16 => [sum.sum::<Bf16>(), sum.mean()][which].to_bits().to_ne_bytes().to_vec(),
            _ => {
                return Err(PyTypeError::new_err(format!("a sum is read as a float, not {dtype}")));
            }
        };
        let descriptor = ndarray::empty(py, dtype, &[])?.getattr("dtype")?;
        py.import("numpy")?.call_method1("frombuffer", (bytes, descriptor))?.get_item(0)
    }
}

/// A type as the package's functions name it.
fn element_type(dtype: &Bound<'_, PyAny>) -> PyResult<DType> {
    let name = dtype.py().import("roundonce._dtypes")?.call_method1("type_name", (dtype,))?;
    Ok(DType::from_name(name.extract()?).expect("`type_name` gives one of the language's names"))
}

/// The values as arrays, after the checks that the operands of a reduction get.
fn arrays<'py>(values: &[&Bound<'py, PyAny>]) -> PyResult<Vec<Block<'py>>> {
    let py = values[0].py();
    let arrays: Vec<Block<'py>> = if values.iter().all(|value| is_plain(value)) {
        let numpy = py.import("numpy")?;
        let array = |value| Ok(numpy.call_method1("asarray", (value,))?.cast_into()?);
        values.iter().map(array).collect::<PyResult<_>>()?
    } else {
        py.import("roundonce._operands")?.call_method1("summable", (values,))?.extract()?
    };
    arrays.into_iter().map(in_native_order).collect()
}

fn in_native_order(array: Block<'_>) -> PyResult<Block<'_>> {
    if !ndarray::view(&array)?.0.swapped {
        return Ok(array);
    }
    let native = array.getattr("dtype")?.call_method0("newbyteorder")?;
    Ok(array.call_method1("astype", (native,))?.cast_into()?)
}
