//! An expression with its options, which compiles itself for the types that it is called with.

use crate::Few;
use crate::call::{self, Destination};
use crate::errors::{raise, raise_in};
use crate::operand::Operands;
use crate::settings::Settings;
use pyo3::exceptions::{PyNameError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use roundonce::internal::{self, Storage};
use roundonce::{ArgType, DType, ErrorKind, Expr};
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

const MAX_SPECIALISATIONS: usize = 32;
const PICKLE_VERSION: u32 = 1;

struct Specialisation {
    types: Few<ArgType>,
    storage: Storage,
    threads: usize,
    code: roundonce::Kernel,
}

/// A compiled expression, from `roundonce.compile` or `roundonce.kernel`.
///
/// Call it with a value for each of its `args`, by position or by name, and with `out`, `order`
/// and `casting` as for `evaluate`. Any number of threads may call it at once.
#[pyclass(frozen, dict, weakref, module = "roundonce")]
pub struct Kernel {
    expr: Expr,
    names: Vec<Py<PyString>>,
    /// The values of the last arguments, if a call leaves them out.
    defaults: Py<PyTuple>,
    settings: Settings,
    /// Locked only while attached to the interpreter, and never across a call into it, so `fork`
    /// cannot leave it locked.
    specialisations: Mutex<Vec<Specialisation>>,
}

impl Kernel {
    pub fn with_names(py: Python<'_>, expr: Expr, names: &[&str], settings: Settings) -> Self {
        Self {
            names: names.iter().map(|name| PyString::intern(py, name).unbind()).collect(),
            defaults: PyTuple::empty(py).unbind(),
            expr,
            settings,
            specialisations: Mutex::default(),
        }
    }

    /// The code for operands of these types, all in the machine's byte order.
    pub fn specialised(&self, types: &[ArgType]) -> PyResult<roundonce::Kernel> {
        Python::attach(|py| self.find_or_compile(py, types, &[], &[]))
    }

    /// The code for these operands. Any `results` say how the outputs are stored.
    pub fn specialised_for(
        &self,
        py: Python<'_>,
        operands: &Operands<'_, '_>,
        results: &[(DType, bool)],
    ) -> PyResult<roundonce::Kernel> {
        self.find_or_compile(py, &operands.types, &operands.swapped, results)
    }

    fn find_or_compile(
        &self,
        py: Python<'_>,
        types: &[ArgType],
        swapped: &[usize],
        results: &[(DType, bool)],
    ) -> PyResult<roundonce::Kernel> {
        let all = || self.specialisations.lock().unwrap_or_else(PoisonError::into_inner);
        let threads = self.settings.thread_limit();
        let fits = |it: &&Specialisation| {
            *it.types == *types
                && it.storage.swapped.iter().eq(swapped)
                && it.storage.results == results
                && it.threads == threads
        };
        if let Some(found) = all().iter().find(fits) {
            return Ok(found.code.clone());
        }
        self.check_count(types.len())?;
        let names = self.names.iter().map(|name| name.to_str(py)).collect::<PyResult<Vec<_>>>()?;
        let args = Vec::from_iter(names.into_iter().zip(types.iter().copied()));
        let storage = Storage { swapped: swapped.to_vec(), results: results.to_vec() };
        let options = internal::with_storage(self.settings.options(threads), storage.clone());
        let code = py.detach(|| self.expr.compile(&args, &options)).map_err(raise)?;
        if let Some(notice) = code.notice() {
            crate::errors::warn(py, notice)?;
        }
        let mut all = all();
        if all.len() == MAX_SPECIALISATIONS {
            all.remove(0);
        }
        all.push(Specialisation { types: types.into(), storage, threads, code: code.clone() });
        Ok(code)
    }

    fn check_count(&self, given: usize) -> PyResult<()> {
        if given == self.names.len() {
            return Ok(());
        }
        let names = Vec::from_iter(self.names.iter().map(ToString::to_string));
        let message = format!("the kernel takes ({}), but got {given} value(s)", names.join(", "));
        Err(self.surplus(message))
    }

    /// The error for a value too many, which may have been meant for one of the constants.
    fn surplus(&self, mut message: String) -> PyErr {
        let is_implicit = |name: &&str| !self.names.iter().any(|arg| arg.to_string() == *name);
        if let Some(constant) = self.expr.variables().find(is_implicit) {
            message += &format!("; `{constant}` is a constant unless `args` names it");
        }
        PyTypeError::new_err(message)
    }

    /// The value of each argument, in order.
    fn bind<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Few<Bound<'py, PyAny>>> {
        let (py, mut values) = (positional.py(), Few::from_iter(positional));
        let defaults = self.defaults.bind(py);
        let (required, mut used) = (self.names.len() - defaults.len(), 0);
        for (position, name) in self.names.iter().enumerate().skip(values.len()) {
            let value = named.map(|named| named.get_item(name)).transpose()?.flatten();
            used += usize::from(value.is_some());
            values.push(match (value, position.checked_sub(required)) {
                (Some(value), _) => value,
                (None, Some(default)) => defaults.get_item(default)?,
                (None, None) => return Err(PyTypeError::new_err(format!("`{name}` has no value"))),
            });
        }
        self.check_count(values.len())?;
        if let Some(named) = named.filter(|named| named.len() > used) {
            let later = PyTuple::new(py, &self.names[positional.len()..])?;
            for name in named.keys() {
                if !later.contains(&name)? {
                    let all = self.args(py)?;
                    let fault = if all.contains(&name)? { "is given twice" } else { "is unknown" };
                    let message = format!("`{name}` {fault}; the kernel's args are {all}");
                    return Err(self.surplus(message));
                }
            }
        }
        Ok(values)
    }
}

/// The error for a variable without a value, which suggests one of the `known` names.
pub fn unknown_variable(expr: &Expr, missing: &str, known: &[&str]) -> PyErr {
    let args = Vec::from_iter(known.iter().map(|&name| (name, DType::I64.into())));
    match internal::warnings(expr, &args, &roundonce::Options::new()) {
        Err(error) if error.kind() == ErrorKind::Name => raise(error),
        _ => PyNameError::new_err(format!("`{missing}` has no value")),
    }
}

#[pymethods]
impl Kernel {
    #[new]
    #[pyo3(signature = (expr, args, defaults, backend, threads, fuse, compute, /))]
    fn new(
        expr: &str,
        args: Option<Vec<String>>,
        defaults: Bound<'_, PyTuple>,
        backend: &str,
        threads: Option<i64>,
        fuse: &str,
        compute: Option<&str>,
    ) -> PyResult<Self> {
        let settings = Settings::new(backend, threads, fuse, compute)?;
        let expr = Expr::parse(expr).map_err(|error| raise_in(expr, error))?;
        let needed = Vec::from_iter(expr.variables().filter(|name| !internal::is_constant(name)));
        let names =
            args.as_ref().map_or(needed.clone(), |args| args.iter().map(String::as_str).collect());
        let mut given = HashSet::new();
        if let Some(twice) = names.iter().find(|name| !given.insert(**name)) {
            return Err(PyNameError::new_err(format!("`{twice}` is given twice")));
        }
        if let Some(missing) = needed.iter().find(|name| !given.contains(*name)) {
            return Err(unknown_variable(&expr, missing, &names));
        }
        if defaults.len() > names.len() {
            return Err(PyValueError::new_err("there are more defaults than arguments"));
        }
        let kernel = Self::with_names(defaults.py(), expr.clone(), &names, settings);
        Ok(Self { defaults: defaults.unbind(), ..kernel })
    }

    #[pyo3(signature = (*values, out=None, order="K", casting="same_kind", **named))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        values: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
        order: &str,
        casting: &str,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        call::dispatch(this, &this.get().bind(values, named)?, &Destination { out, order, casting })
    }

    /// A call on values that an adapter has unwrapped.
    fn _run<'py>(
        &self,
        py: Python<'py>,
        values: Vec<Bound<'py, PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
        order: &str,
        casting: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        call::run(py, self, &values, &Destination { out, order, casting })
    }

    /// The type and the shape of each result that `_run` would give.
    fn _results<'py>(
        &self,
        py: Python<'py>,
        values: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Vec<(&'static str, Bound<'py, PyTuple>)>> {
        let operands = Operands::read(&values)?;
        let code = self.specialised_for(py, &operands, &[])?;
        let shapes = code.result_shapes(&operands.shapes()).map_err(raise)?;
        let describe = |(dtype, shape): (&DType, _)| Ok((dtype.name(), PyTuple::new(py, shape)?));
        code.result_types().iter().zip(shapes).map(describe).collect()
    }

    /// Whether a part of a result may depend on all of an argument.
    #[getter]
    fn _reduces(&self) -> bool {
        internal::has_reduction(&self.expr)
    }

    /// The text of the expression.
    #[getter]
    fn expression(&self) -> &str {
        self.expr.text()
    }

    /// The names of the arguments, in the order of a call.
    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.names)
    }

    /// How many results a call gives. Several come as a tuple.
    #[getter]
    fn result_count(&self) -> usize {
        self.expr.result_count()
    }

    /// The back end that was asked for.
    #[getter]
    fn backend(&self) -> &'static str {
        self.settings.backend.name()
    }

    /// The most threads that a call uses, or `None` for the default.
    #[getter]
    fn threads(&self) -> Option<usize> {
        self.settings.threads
    }

    /// Whether `mul_add` fuses: `"always"` or `"never"`, since `"auto"` is decided at once.
    #[getter]
    fn fuse(&self) -> &'static str {
        if self.settings.fused { "always" } else { "never" }
    }

    /// The type that narrower floats are computed in, or `None`.
    #[getter]
    fn compute(&self) -> Option<&'static str> {
        self.settings.compute.map(DType::name)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let text = PyString::new(py, self.expression()).repr()?;
        Ok(format!("<roundonce.Kernel {text} of {}>", self.args(py)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (text, args, defaults) = (self.expression(), self.args(py)?, &self.defaults);
        let state =
            (text, args, defaults, self.backend(), self.threads(), self.fuse(), self.compute());
        (py.get_type::<Self>().getattr("_unpickle")?, (PICKLE_VERSION, state)).into_pyobject(py)
    }

    /// Stored pickles name this method, so it stays.
    #[classmethod]
    fn _unpickle<'py>(
        class: &Bound<'py, PyType>,
        version: u32,
        state: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if version != PICKLE_VERSION {
            let message =
                format!("the kernel was pickled in format {version}, by a later roundonce");
            return Err(PyValueError::new_err(message));
        }
        class.call1(state)
    }
}
