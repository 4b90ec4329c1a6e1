//! Where results go: the layout of new arrays, and the checks on the caller's.

use crate::Few;
use crate::dlpack::Foreign;
use crate::errors::choose;
use crate::ndarray::{self, Element};
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use roundonce::{Arg, DType, View, ViewMut, internal};

/// NumPy's choices for the layout of a new array.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Keep,
    C,
    Fortran,
    FortranIfAllAre,
}

impl Order {
    pub fn named(name: &str) -> PyResult<Self> {
        let choices =
            [("K", Self::Keep), ("C", Self::C), ("F", Self::Fortran), ("A", Self::FortranIfAllAre)];
        choose("order", name, &choices)
    }

    /// The strides of a new result, unless it is in C order.
    pub fn strides(self, dtype: DType, shape: &[usize], args: &[Arg<'_>]) -> Option<Few<isize>> {
        if shape.len() < 2 || self == Self::C {
            return None;
        }
        let views = args
            .iter()
            .filter_map(|arg| if let Arg::Array(view) = arg { Some(view) } else { None });
        // From the outermost to the innermost.
        let mut axes: Few<usize> = (0..shape.len()).collect();
        match self {
            Self::Keep => sort_like(&mut axes, shape, views),
            Self::FortranIfAllAre if !views.clone().all(is_fortran) => return None,
            _ => axes.reverse(),
        }
        let (mut strides, mut step) = (Few::from_elem(0, shape.len()), dtype.size());
        for &axis in axes.iter().rev() {
            strides[axis] = isize::try_from(step).ok()?;
            step = step.checked_mul(shape[axis].max(1))?;
        }
        Some(strides)
    }
}

fn is_fortran(view: &View<'_>) -> bool {
    let mut step = view.dtype().size();
    view.shape().iter().zip(view.strides()).all(|(&extent, &stride)| {
        let packed = extent == 1 || stride == step as isize;
        step *= extent;
        packed
    })
}

/// Moves an axis outside another where every view that steps along both has it so.
fn sort_like<'a>(
    axes: &mut [usize],
    shape: &[usize],
    views: impl Iterator<Item = &'a View<'a>> + Clone,
) {
    let step = |view: &View<'_>, axis: usize| {
        let own = (axis + view.shape().len()).checked_sub(shape.len())?;
        let runs_along = view.shape().len() <= shape.len() && view.shape()[own] == shape[axis];
        Some(view.strides()[own].unsigned_abs())
            .filter(|&step| runs_along && shape[axis] > 1 && step > 0)
    };
    for from in 1..axes.len() {
        let mut to = from;
        for other in (0..from).rev() {
            let votes = views
                .clone()
                .filter_map(|view| Some(step(view, axes[from])? > step(view, axes[other])?));
            match votes.reduce(|a, b| a && b) {
                Some(true) => to = other,
                Some(false) => break,
                None => {}
            }
        }
        axes[to..=from].rotate_right(1);
    }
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
        let kind = |dtype: DType| (dtype.is_float(), dtype.is_signed(), dtype != DType::Bool);
        let needed = match out.dtype {
            dtype if dtype == result => {
                if out.swapped {
                    Self::Equivalent
                } else {
                    Self::No
                }
            }
            dtype if internal::promote(result, dtype) == dtype => Self::Safe,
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

pub fn view<'a>(out: &'a Bound<'_, PyAny>) -> PyResult<(Element, ViewMut<'a>)> {
    if let Ok(array) = out.cast::<PyUntypedArray>() {
        ndarray::view_mut(array)
    } else if let Ok(foreign) = out.cast::<Foreign>() {
        Ok((Element::native(foreign.get().dtype()), foreign.get().view_mut()?))
    } else {
        Err(PyTypeError::new_err(format!("`out` must be an array, not {}", out.get_type().name()?)))
    }
}

pub fn check_disjoint(outs: &[Bound<'_, PyAny>], views: &[ViewMut<'_>]) -> PyResult<()> {
    for (second, view) in views.iter().enumerate() {
        for first in (0..second).filter(|&first| internal::may_overlap(&views[first], view)) {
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
