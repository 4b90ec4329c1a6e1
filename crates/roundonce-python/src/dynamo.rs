//! Frames that `torch.compile` has rewritten, whose variables are not those of the source.
//!
//! It keeps only the variables that it sees a later use of, and it cannot see into an expression.

use pyo3::exceptions::PyNameError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use std::sync::{Mutex, PoisonError};

enum Origin<'py> {
    Source,
    /// The rest of a function after a graph break. It runs as written, but may lack variables.
    Resumed,
    /// Part of this code has become a graph, so a variable may also hold an earlier value.
    Compiled(Bound<'py, PyAny>),
}

/// Refuses to take `name` from a frame, or to pass the frame over, if its value may have been lost.
#[pyfunction]
pub fn check_variable(
    frame: &Bound<'_, PyAny>,
    name: &Bound<'_, PyString>,
    is_found: bool,
) -> PyResult<()> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = frame.py();
    let modules = MODULES.import(py, "sys", "modules")?;
    let Some(dynamo) = modules.get_item(intern!(py, "torch._dynamo.utils"))? else { return Ok(()) };
    let code = frame.getattr(intern!(py, "f_code"))?;
    match origin(&dynamo, &code)? {
        Origin::Source => return Ok(()),
        Origin::Resumed if is_found => return Ok(()),
        Origin::Compiled(source) if is_found => {
            let variables = py.import("roundonce.torch._variables")?;
            if !variables.call_method1("is_assigned", (source, name))?.is_truthy()? {
                return Ok(());
            }
        }
        _ => {}
    }
    for kind in ["co_varnames", "co_cellvars", "co_freevars"] {
        if code.getattr(kind)?.contains(name)? {
            return Err(PyNameError::new_err(format!(
                "`{name}` is a local variable of a function under `torch.compile`, which does not \
                 keep it for an expression to find; pass it in the call"
            )));
        }
    }
    Ok(())
}

fn origin<'py>(dynamo: &Bound<'py, PyAny>, code: &Bound<'py, PyAny>) -> PyResult<Origin<'py>> {
    /// Asking PyTorch would take a tenth of a short call, so a loop asks only once.
    static LAST_SOURCE: Mutex<Option<Py<PyAny>>> = Mutex::new(None);
    let last = || LAST_SOURCE.lock().unwrap_or_else(PoisonError::into_inner);
    if last().as_ref().is_some_and(|last| last.is(code)) {
        return Ok(Origin::Source);
    }
    let py = code.py();
    if let Some(compiled) = dynamo.getattr_opt(intern!(py, "orig_code_map"))?
        && compiled.contains(code)?
    {
        return Ok(Origin::Compiled(compiled.get_item(code)?));
    }
    if code.getattr(intern!(py, "co_name"))?.extract::<&str>()?.starts_with("torch_dynamo_resume") {
        return Ok(Origin::Resumed);
    }
    // The earlier code is dropped after the lock.
    let _earlier = last().replace(code.clone().unbind());
    Ok(Origin::Source)
}
