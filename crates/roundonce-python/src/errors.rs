//! Errors and warnings as Python's exceptions.

use crate::caller::stack_level;
use pyo3::exceptions::*;
use pyo3::prelude::*;
use roundonce::{Error, ErrorKind};
use std::ffi::CString;

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Syntax => PySyntaxError::new_err(message),
        ErrorKind::Name => PyNameError::new_err(message),
        ErrorKind::Type => PyTypeError::new_err(message),
        ErrorKind::Range => PyOverflowError::new_err(message),
        ErrorKind::Shape | ErrorKind::Value | ErrorKind::Limit => PyValueError::new_err(message),
        ErrorKind::Bounds => PyIndexError::new_err(message),
        ErrorKind::Memory => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// The same for an error in parsing `text`, so that a traceback points at the place.
pub fn raise_in(text: &str, error: Error) -> PyErr {
    let (ErrorKind::Syntax, Some(span)) = (error.kind(), error.span()) else { return raise(error) };
    let before = &text[..span.start];
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let number = before.matches('\n').count() + 1;
    let line = text[start..].lines().next().unwrap_or_default().to_owned();
    let column = |end: usize| text[start..end].chars().count() + 1;
    let place = ("<expression>", number, column(span.start), line, number, column(span.end));
    PySyntaxError::new_err((error.to_string(), place))
}

pub fn warn(py: Python<'_>, warning: impl ToString) -> PyResult<()> {
    let message = CString::new(warning.to_string())?;
    PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &message, stack_level(py)?)
}

/// The value that `name` stands for among the `choices` for `what`.
pub fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ");
        PyValueError::new_err(format!("`{what}` is one of {names}, not {name:?}"))
    })
}
