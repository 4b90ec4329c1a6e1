//! An expression with its options, which compiles itself for the types that it is called with.

use crate::call::{self, Destination};
use crate::errors::{raise, raise_in, warn};
use crate::graph::{self, Graph};
use crate::names::Name;
use crate::operand::Operands;
use crate::output::{self, order_named};
use crate::settings::Settings;
use crate::{Few, ndarray};
use pyo3::exceptions::{PyNameError, PyTypeError, PyValueError};
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, prelude::*};
use roundonce::foreign::Storage;
use roundonce::graph::{constant, normalised};
use roundonce::{ArgType, Compute, DType, ErrorKind, Expr};
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

const MAX_SPECIALISATIONS: usize = 32;
const PICKLE_VERSION: u32 = 2;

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
    names: Vec<Name>,
    /// The values of the last arguments, if a call leaves them out.
    #[pyo3(get, name = "_defaults")]
    defaults: Py<PyTuple>,
    /// The positions of the arguments that only say how to rearrange.
    #[pyo3(get, name = "_counts")]
    counts: Vec<usize>,
    /// Whether it has one reduction and no view or sweep, so that it is quick on short arrays of one shape.
    pub is_brief: bool,
    settings: Settings,
    /// Locked only while attached to the interpreter, and never across a call into it, so `fork`
    /// cannot leave it locked.
    specialisations: Mutex<Vec<Specialisation>>,
}

impl Kernel {
    pub fn with_names(py: Python<'_>, expr: Expr, names: &[&str], settings: Settings) -> Self {
        let counts: HashSet<_> = expr.graph().counts().map(normalised).collect();
        Self {
            counts: (0..names.len())
                .filter(|&it| counts.contains(&normalised(names[it])))
                .collect(),
            names: names.iter().map(|name| Name::new(py, name)).collect(),
            is_brief: expr.graph().calls().filter(|call| call.function.is_reduction()).count() == 1
                && !expr.graph().calls().any(|it| {
                    it.function.rearranges() || it.function.sweeps() || it.function.contracts()
                }),
            defaults: PyTuple::empty(py).unbind(),
            expr,
            settings,
            specialisations: Mutex::default(),
        }
    }

    pub fn expr(&self) -> &Expr {
        &self.expr
    }

    /// Makes plain numbers of those of NumPy's integers that say how to rearrange.
    pub fn with_plain_counts(&self, values: &mut [Bound<'_, PyAny>]) {
        for &position in &self.counts {
            let value = &mut values[position];
            if ndarray::is_scalar(value)
                && let Ok(plain) = value.call_method0("__index__")
            {
                *value = plain;
            }
        }
    }

    /// A kernel of another expression, with the same arguments and settings.
    pub fn with_expr(&self, py: Python<'_>, expr: Expr) -> PyResult<Self> {
        Ok(Self::with_names(py, expr, &self.arg_names(py)?, self.settings))
    }

    pub fn arg_names<'a>(&'a self, py: Python<'a>) -> PyResult<Vec<&'a str>> {
        self.names.iter().map(|name| name.written.to_str(py)).collect()
    }

    /// The code for operands of these types, all in the machine's byte order.
    pub fn specialised(&self, py: Python<'_>, types: &[ArgType]) -> PyResult<roundonce::Kernel> {
        self.find_or_compile(py, types, &[], &[])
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
        let names = self.arg_names(py)?;
        let args = Vec::from_iter(names.into_iter().zip(types.iter().copied()));
        let storage = Storage { swapped: swapped.to_vec(), results: results.to_vec() };
        let options = self.settings.options(threads).storage(storage.clone());
        let code = py.detach(|| self.expr.compile(&args, &options)).map_err(raise)?;
        if let Some(notice) = code.notice() {
            warn(py, notice)?;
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
        let names = Vec::from_iter(self.names.iter().map(|name| name.written.to_string()));
        let message = format!("the kernel takes ({}), but got {given} value(s)", names.join(", "));
        Err(self.surplus(message))
    }

    /// The error for a value too many, which may have been meant for one of the constants.
    fn surplus(&self, mut message: String) -> PyErr {
        let is_implicit = |name: &&str| {
            constant(name).is_some()
                && !self.names.iter().any(|arg| arg.written.to_string() == *name)
        };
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
            let value = name.among(named)?;
            used += usize::from(value.is_some());
            values.push(match (value, position.checked_sub(required)) {
                (Some(value), _) => value,
                (None, Some(default)) => defaults.get_item(default)?,
                (None, None) => {
                    return Err(PyTypeError::new_err(format!("`{}` has no value", name.written)));
                }
            });
        }
        self.check_count(values.len())?;
        if let Some(named) = named.filter(|named| named.len() > used) {
            let later = &self.names[positional.len()..];
            for name in named.keys() {
                if !later.iter().any(|arg| arg.is(&name).unwrap_or(false)) {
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
    match expr.warnings(&args, &roundonce::Options::new()) {
        Err(error) if error.kind() == ErrorKind::Name => raise(error),
        _ => PyNameError::new_err(format!("`{missing}` has no value")),
    }
}

#[pymethods]
impl Kernel {
    #[new]
    #[pyo3(signature = (expr, args, defaults, backend, threads, fuse, compute, /))]
    fn new(
        expr: &Bound<'_, PyAny>,
        args: Option<Vec<String>>,
        defaults: Bound<'_, PyTuple>,
        backend: &str,
        threads: Option<i64>,
        fuse: &str,
        compute: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let settings = Settings::new(backend, threads, fuse, compute)?;
        let expr = match expr.cast::<Graph>() {
            Ok(built) => built.get().0.clone(),
            Err(_) => {
                let text = expr.extract()?;
                Expr::parse(text).map_err(|error| raise_in(text, error))?
            }
        };
        let needed = Vec::from_iter(expr.variables().filter(|name| constant(name).is_none()));
        let names =
            args.as_ref().map_or(needed.clone(), |args| args.iter().map(String::as_str).collect());
        let mut given = HashSet::new();
        if let Some(twice) = names.iter().find(|name| !given.insert(normalised(name))) {
            return Err(PyNameError::new_err(format!("`{twice}` is given twice")));
        }
        if let Some(missing) = needed.iter().find(|name| !given.contains(&normalised(name))) {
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
        call::dispatch(
            this,
            &mut this.get().bind(values, named)?,
            &Destination { out, order, casting },
        )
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
        call::run(py, self, &values, &Destination { out, order, casting }, None)
    }

    /// A call in the place of one of PyTorch's kernels.
    fn _fill_tensors<'py>(
        &self,
        py: Python<'py>,
        values: Vec<Bound<'py, PyAny>>,
        outs: Option<Vec<Bound<'py, PyAny>>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        call::fill_tensors(py, self, &values, outs)
    }

    /// Gives the errors and the warnings of a call, as far as no element decides them.
    fn _check(
        &self,
        py: Python<'_>,
        values: Vec<Bound<'_, PyAny>>,
        order: &str,
        casting: &str,
    ) -> PyResult<()> {
        order_named(order).and(output::Casting::named(casting))?;
        let operands = Operands::read(&values, None)?;
        let code = self.specialised_for(py, &operands, &[])?;
        code.shapes_for(&operands.args).map_err(raise)?;
        code.warnings(&operands.args).map_err(raise)?.into_iter().try_for_each(|it| warn(py, it))
    }

    /// The type and the shape of each result that `_run` would give, and its axes from the outermost.
    #[pyo3(signature = (values, order="C"))]
    fn _results<'py>(
        &self,
        py: Python<'py>,
        values: Vec<Bound<'py, PyAny>>,
        order: &str,
    ) -> PyResult<Vec<Py<PyAny>>> {
        let (operands, order) = (Operands::read(&values, None)?, order_named(order)?);
        let code = self.specialised_for(py, &operands, &[])?;
        let shapes = code.shapes_for(&operands.args).map_err(raise)?;
        let describe = |(dtype, shape): (&DType, Vec<_>)| {
            let axes = code.result_axes(order, &shape, &operands.args).map_err(raise)?;
            (dtype.name(), PyTuple::new(py, shape)?, axes).into_py_any(py)
        };
        code.result_types().iter().zip(shapes).map(describe).collect()
    }

    /// Whether a part of a result may depend on all of an argument.
    #[getter]
    fn _reduces(&self) -> bool {
        self.expr.graph().calls().any(|call| call.function.combines_terms())
    }

    /// The text of the expression.
    #[getter]
    fn expression(&self) -> &str {
        self.expr.text()
    }

    /// The names of the arguments, in the order of a call.
    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.names.iter().map(|name| &name.written))
    }

    /// How many results a call gives. Several come as a tuple.
    #[getter]
    fn result_count(&self) -> usize {
        self.expr.result_count()
    }

    /// The back end that was asked for.
    #[getter]
    fn backend(&self) -> String {
        self.settings.backend.to_string()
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

    /// What each step is rounded to: `"storage"`, `"f32"` or `"f64"`, or `None` for the default.
    #[getter]
    fn compute(&self) -> Option<&'static str> {
        Some(self.settings.compute).filter(|&it| it != Compute::Auto).map(Compute::name)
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
        match version {
            1 => class.call1(from_version_1(state)?),
            PICKLE_VERSION => class.call1(state),
            _ => Err(PyValueError::new_err(format!(
                "the kernel was pickled in format {version}, by a later roundonce"
            ))),
        }
    }
}

/// In version 1, a kernel without `compute` rounded every step to its own type.
fn from_version_1<'py>(state: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyTuple>> {
    type Any<'py> = Bound<'py, PyAny>;
    let (text, args, defaults, backend, threads, fuse, compute): (
        String,
        Vec<String>,
        Any,
        Any,
        Any,
        Any,
        Option<String>,
    ) = state.extract()?;
    let text = graph::from_version_1(&text, &args).map_err(raise)?;
    let compute = compute.as_deref().unwrap_or(Compute::Storage.name());
    (text, args, defaults, backend, threads, fuse, compute).into_pyobject(state.py())
}
