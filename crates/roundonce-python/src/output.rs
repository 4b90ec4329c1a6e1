//! Where results go: the layout of new arrays, and the checks on the caller's.

use crate::Few;
use crate::dlpack::Foreign;
use crate::errors::{choose, raise};
use crate::ndarray::{self, Element};
use crate::resident::DeviceArray;
use crate::torch::Tensors;
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use roundonce::foreign::{Order, promote};
use roundonce::{DType, ViewMut};

pub fn order_named(name: &str) -> PyResult<Order> {
    let choices =
        [("K", Order::Keep), ("C", Order::C), ("F", Order::Fortran), ("A", Order::FortranIfAllAre)];
    choose("order", name, &choices)
}

/// The axes of a new result, from the outermost. Each input is its shape and its strides in elements.
#[pyfunction]
pub fn memory_order(
    order: &str,
    shape: Vec<usize>,
    inputs: Vec<(Vec<usize>, Vec<isize>)>,
) -> PyResult<Vec<usize>> {
    if inputs.iter().any(|(shape, strides)| shape.len() != strides.len()) {
        return Err(PyValueError::new_err("each axis has one stride"));
    }
    Ok(order_named(order)?.axes(&shape, inputs.iter().map(|it| (&it.0[..], &it.1[..], 1))))
}

/// The strides that pack a shape with its axes in this order, from the outermost.
pub fn strides(dtype: DType, shape: &[usize], axes: &[usize]) -> Option<Few<isize>> {
    let (mut strides, mut step) = (Few::from_elem(0, shape.len()), dtype.size());
    for &axis in axes.iter().rev() {
        strides[axis] = isize::try_from(step).ok()?;
        step = step.checked_mul(shape[axis].max(1))?;
    }
    Some(strides)
}

/// NumPy's rules for which casts may happen, from the strictest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Casting {
    No,
    Equivalent,
    Safe,
    SameKind,
    Unsafe,
}

impl Casting {
    const NAMES: [(&str, Self); 5] = [
        ("no", Self::No),
        ("equiv", Self::Equivalent),
        ("safe", Self::Safe),
        ("same_kind", Self::SameKind),
        ("unsafe", Self::Unsafe),
    ];

    pub fn named(name: &str) -> PyResult<Self> {
        choose("casting", name, &Self::NAMES)
    }

    pub fn check(self, result: DType, out: Element) -> PyResult<()> {
        let kind = |dtype: DType| {
            (
                dtype.is_complex(),
                dtype.is_float() || dtype.is_float8(),
                dtype.is_signed(),
                dtype != DType::Bool,
            )
        };
        let needed = match out.dtype {
            dtype if dtype == result => {
                if out.swapped {
                    Self::Equivalent
                } else {
                    Self::No
                }
            }
            dtype if promote(result, dtype) == dtype => Self::Safe,
            dtype if kind(dtype) >= kind(result) => Self::SameKind,
            _ => Self::Unsafe,
        };
        if self >= needed {
            return Ok(());
        }
        let [given, needed] = [self, needed].map(|rule| Self::NAMES[rule as usize].0);
        let order = if out.swapped { " in the other byte order" } else { "" };
        Err(PyTypeError::new_err(format!(
            "the result is {result} and `out` is {}{order}, which casting=\"{given}\" forbids; \
             pass casting=\"{needed}\"",
            out.dtype
        )))
    }
}

pub fn view<'a>(
    out: &'a Bound<'_, PyAny>,
    tensors: Option<&Tensors<'_, '_>>,
) -> PyResult<(Element, ViewMut<'a>)> {
    if let Ok(array) = out.cast::<PyUntypedArray>() {
        ndarray::view_mut(array)
    } else if let Ok(foreign) = out.cast::<Foreign>() {
        Ok((Element::native(foreign.get().dtype()), foreign.get().view_mut()?))
    } else if let Ok(resident) = out.cast_exact::<DeviceArray>() {
        let view = resident.get().view_mut()?;
        Ok((Element::native(view.dtype()), view))
    } else if let Some(tensor) = tensors.and_then(|it| it.locate(out)) {
        // SAFETY: `out` keeps its elements alive, and every tensor is writable.
        Ok((Element::native(tensor.dtype()), unsafe { tensor.view_mut() }.map_err(raise)?))
    } else {
        Err(PyTypeError::new_err(format!("`out` must be an array, not {}", out.get_type().name()?)))
    }
}

pub fn check_disjoint(outs: &[Bound<'_, PyAny>], views: &[ViewMut<'_>]) -> PyResult<()> {
    for (second, view) in views.iter().enumerate() {
        for first in (0..second).filter(|&first| views[first].may_overlap(view)) {
            let pair = (&outs[first], &outs[second]);
            // Columns of one array interleave without sharing a byte.
            let interleave = pair.0.is_instance_of::<PyUntypedArray>()
                && pair.1.is_instance_of::<PyUntypedArray>()
                && !pair
                    .0
                    .py()
                    .import("numpy")?
                    .call_method1("shares_memory", pair)?
                    .is_truthy()?;
            if !interleave {
                let message = format!("`out[{first}]` and `out[{second}]` overlap in memory");
                return Err(PyValueError::new_err(message));
            }
        }
    }
    Ok(())
}
