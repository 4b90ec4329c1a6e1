//! Python's objects as the arguments of a kernel.

use crate::dlpack::Foreign;
use crate::resident::DeviceArray;
use crate::torch::Tensors;
use crate::{Few, ndarray};
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use roundonce::foreign::Place;
use roundonce::{Arg, ArgType, Number};

/// Whether a value needs no adapter, and a result from it is a plain NumPy array.
pub fn is_plain(value: &Bound<'_, PyAny>) -> bool {
    value.is_exact_instance_of::<PyUntypedArray>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyComplex>()
        || ndarray::is_scalar(value)
}

pub struct Operands<'a, 'py> {
    /// Some borrow from `held`, so no copy of one may outlive `self`.
    pub args: Few<Arg<'a>>,
    /// The types to compile for.
    pub types: Few<ArgType>,
    /// The positions of the arrays in the other byte order. Their views have an unsigned type.
    pub swapped: Vec<usize>,
    /// Where any of our own device arrays lies, and so where new results go.
    pub device: Option<Place>,
    /// The arrays that stand in for NumPy's scalars.
    held: Vec<Bound<'py, PyAny>>,
}

impl<'a, 'py> Operands<'a, 'py> {
    /// It takes PyTorch's tensors if they have been checked, as `tensors`.
    pub fn read(
        values: &'a [Bound<'py, PyAny>],
        tensors: Option<&Tensors<'_, '_>>,
    ) -> PyResult<Self> {
        let (args, types) = (Few::with_capacity(values.len()), Few::with_capacity(values.len()));
        let mut operands =
            Self { args, types, swapped: Vec::new(), device: None, held: Vec::new() };
        for value in values {
            let Some(tensor) = tensors.and_then(|it| it.locate(value)) else {
                operands.push(value)?;
                continue;
            };
            operands.types.push(tensor.dtype().into());
            // SAFETY: the value keeps its elements alive. As in PyTorch, the program must not race on them.
            operands.args.push(unsafe { tensor.view() }.into());
        }
        Ok(operands)
    }

    fn push(&mut self, value: &'a Bound<'py, PyAny>) -> PyResult<()> {
        let (ty, arg) = if let Ok(array) = value.cast::<PyUntypedArray>() {
            let (element, view) = ndarray::view(array)?;
            if element.swapped {
                self.swapped.push(self.args.len());
            }
            (element.dtype.into(), view.into())
        } else if let Some(array) = ndarray::from_scalar(value)? {
            let (element, view) = ndarray::view(array.cast()?)?;
            // SAFETY: `held` keeps the array, and so its element, alive beside the view.
            let view = unsafe { std::mem::transmute::<Arg<'_>, Arg<'a>>(view.into()) };
            self.held.push(array);
            (element.dtype.into(), view)
        } else if let Ok(foreign) = value.cast::<Foreign>() {
            (foreign.get().dtype().into(), foreign.get().view().into())
        } else if let Ok(resident) = value.cast_exact::<DeviceArray>() {
            let view = resident.get().view();
            self.device = Some(resident.get().place());
            (view.dtype().into(), view.into())
        } else {
            let number = number(value)?;
            (number.arg_type(), number.into())
        };
        self.types.push(ty);
        self.args.push(arg);
        Ok(())
    }
}

pub fn number(value: &Bound<'_, PyAny>) -> PyResult<Number> {
    if let Ok(float) = value.cast::<PyFloat>() {
        Ok(Number::Float(float.value()))
    } else if let Ok(truth) = value.cast::<PyBool>() {
        Ok(Number::Bool(truth.is_true()))
    } else if value.is_instance_of::<PyInt>() {
        let too_long =
            |_| PyOverflowError::new_err("an integer is over the limit of 128 bits; pass a float");
        let short = value.extract::<i64>().map(i128::from);
        Ok(Number::Int(short.or_else(|_| value.extract().map_err(too_long))?))
    } else if let Ok(complex) = value.cast::<PyComplex>() {
        Ok(Number::Complex(complex.real(), complex.imag()))
    } else {
        let name = value.get_type().name()?;
        Err(PyTypeError::new_err(format!("a value of type {name} is not an array or a number")))
    }
}
