//! The Python code that called us: its variables, and its place on the stack.

use crate::dynamo::check_variable;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pyo3::{ffi, intern};

fn current_frame(py: Python<'_>) -> Option<Bound<'_, PyAny>> {
    // SAFETY: this thread is attached, and the frame is borrowed or null.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }
}

/// The `stacklevel` of the nearest frame outside this package.
pub fn stack_level(py: Python<'_>) -> PyResult<i32> {
    let (mut level, mut next) = (1, current_frame(py));
    while let Some(frame) = next.filter(|frame| !frame.is_none()) {
        let module = look_up(&frame.getattr("f_globals")?, intern!(py, "__name__").as_unbound())?;
        if module.is_none_or(|name| name.to_string().split('.').next() != Some("roundonce")) {
            break;
        }
        (level, next) = (level + 1, Some(frame.getattr("f_back")?));
    }
    Ok(level)
}

pub fn look_up<'py>(
    scope: &Bound<'py, PyAny>,
    name: &Py<PyString>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    if let Ok(dict) = scope.cast_exact::<PyDict>() {
        return dict.get_item(name);
    }
    match scope.get_item(name) {
        Err(error) if error.is_instance_of::<PyKeyError>(scope.py()) => Ok(None),
        other => other.map(Some),
    }
}

/// The variables of the Python code that called us, fetched when they are first needed.
#[derive(Default)]
pub struct Caller<'py> {
    frame: Option<Bound<'py, PyAny>>,
    locals: Option<Bound<'py, PyAny>>,
}

impl<'py> Caller<'py> {
    fn frame(&mut self, py: Python<'py>) -> Option<&Bound<'py, PyAny>> {
        self.frame = self.frame.take().or_else(|| current_frame(py));
        self.frame.as_ref()
    }

    pub fn local(
        &mut self,
        py: Python<'py>,
        name: &Py<PyString>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        if self.locals.is_none() {
            self.locals =
                self.frame(py).map(|it| it.getattr(intern!(py, "f_locals"))).transpose()?;
        }
        let (Some(frame), Some(locals)) = (&self.frame, &self.locals) else { return Ok(None) };
        let value = look_up(locals, name)?;
        check_variable(frame, name.bind(py), value.is_some())?;
        Ok(value)
    }

    pub fn global(
        &mut self,
        py: Python<'py>,
        name: &Py<PyString>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let globals = self.frame(py).map(|it| it.getattr(intern!(py, "f_globals"))).transpose()?;
        globals.map_or(Ok(None), |globals| look_up(&globals, name))
    }

    /// Before Python 3.13 a function's frame keeps the copy of its variables that we asked for, so
    /// that `del` would no longer free an array.
    pub fn release(self) -> PyResult<()> {
        let (Some(frame), Some(locals)) = (self.frame, self.locals) else { return Ok(()) };
        let py = frame.py();
        // SAFETY: the object is alive.
        let is_only_ours_and_the_frames = unsafe { ffi::Py_REFCNT(locals.as_ptr()) } == 2;
        if let Ok(copy) = locals.cast_exact::<PyDict>()
            && is_only_ours_and_the_frames
        {
            const CO_OPTIMIZED: u32 = 1;
            let code = frame.getattr(intern!(py, "f_code"))?;
            if code.getattr(intern!(py, "co_flags"))?.extract::<u32>()? & CO_OPTIMIZED != 0 {
                copy.clear();
            }
        }
        Ok(())
    }
}
