//! Building an expression's graph from Python, and reading one.

use crate::errors::{raise, raise_in};
use crate::kernel::Kernel;
use crate::operand::number;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyEllipsis, PyList, PySlice, PyString, PyTuple};
use roundonce::graph::{self, Argument, Keyword, Term, normalised};
use roundonce::{DType, Expr, Number};
use std::collections::HashMap;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Builder>()?;
    module.add_class::<Graph>()?;
    module.add_class::<Node>()?;
    module.add_function(wrap_pyfunction!(outline, module)?)?;
    module.add_function(wrap_pyfunction!(with_axes, module)?)?;
    module.add_function(wrap_pyfunction!(variables, module)?)
}

/// A term of a graph, by its position.
#[pyclass(frozen, module = "roundonce._core")]
struct Node(usize);

#[pymethods]
impl Node {
    #[new]
    fn new(position: usize) -> Self {
        Self(position)
    }

    #[getter]
    fn position(&self) -> usize {
        self.0
    }
}

/// An expression that was built, which `Kernel` takes in the place of text.
#[pyclass(frozen, module = "roundonce._core")]
pub struct Graph(pub Expr);

/// `roundonce::graph::Builder`, empty or with the terms of a kernel.
#[pyclass(module = "roundonce._core")]
struct Builder(graph::Builder);

#[pymethods]
impl Builder {
    #[new]
    #[pyo3(signature = (kernel=None))]
    fn new(kernel: Option<&Kernel>) -> Self {
        Self(kernel.map(|kernel| kernel.expr().graph().into()).unwrap_or_default())
    }

    fn variable(&mut self, py: Python<'_>, name: &str) -> PyResult<Py<PyAny>> {
        to_python(py, &self.0.variable(name).map_err(raise)?)
    }

    fn call(
        &mut self,
        name: &str,
        operands: &Bound<'_, PyTuple>,
        keywords: &Bound<'_, PyDict>,
    ) -> PyResult<Py<PyAny>> {
        let named = |(key, value): (Bound<'_, PyAny>, _)| {
            let (key, value) = (key.extract::<String>()?, argument(&value, true)?);
            // The package has made a type's name the language's, so it needs no quotes.
            let dtype = if let ("dtype", Argument::Text(name)) = (&*key, &value) {
                DType::from_name(name)
            } else {
                None
            };
            Ok((key, dtype.map_or(value, Argument::DType)))
        };
        let keywords = keywords.iter().map(named).collect::<PyResult<Vec<_>>>()?;
        let keywords = keywords.iter().map(|(key, value)| (&**key, value.clone()));
        to_python(operands.py(), &self.0.call(name, arguments(operands)?, keywords).map_err(raise)?)
    }

    /// It leaves the builder empty.
    fn finish(&mut self, results: &Bound<'_, PyTuple>) -> PyResult<Graph> {
        let graph = std::mem::take(&mut self.0).finish(arguments(results)?);
        Ok(Graph(graph.map_err(raise)?.into()))
    }
}

fn arguments(values: &Bound<'_, PyTuple>) -> PyResult<Vec<Argument>> {
    values.iter().map(|value| argument(&value, true)).collect()
}

fn argument(value: &Bound<'_, PyAny>, may_nest: bool) -> PyResult<Argument> {
    Ok(if let Ok(node) = value.cast::<Node>() {
        Argument::Term(node.get().0)
    } else if value.is_none() {
        Argument::None
    } else if value.is_instance_of::<PyEllipsis>() {
        Argument::Ellipsis
    } else if value.is_instance_of::<PySlice>() {
        let part = |name| {
            let part = value.getattr(name)?;
            match part.is_instance_of::<PySlice>() {
                true => Err(PyTypeError::new_err("a slice cannot hold another")),
                false => argument(&part, false),
            }
        };
        Argument::Slice([part("start")?, part("stop")?, part("step")?].into())
    } else if let Ok(text) = value.cast::<PyString>() {
        let text = text.to_str()?;
        // A string of the language has no escapes, and a pickle holds the expression's text.
        if text.contains(['\n', '\r']) || text.contains('"') && text.contains('\'') {
            let message =
                format!("an expression cannot spell the axis {text:?}; rename the dimension");
            return Err(PyValueError::new_err(message));
        }
        Argument::Text(text.into())
    } else if value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>() {
        if !may_nest {
            return Err(PyTypeError::new_err("a tuple of an expression cannot hold another"));
        }
        Argument::Tuple(
            value.try_iter()?.map(|item| argument(&item?, false)).collect::<PyResult<_>>()?,
        )
    } else {
        match number(value)? {
            // Text has no other NaN.
            Number::Float(nan) if nan.is_nan() => {
                graph::constant("nan").map_or(Argument::None, Argument::Number)
            }
            number => Argument::Number(number),
        }
    })
}

fn to_python(py: Python<'_>, argument: &Argument) -> PyResult<Py<PyAny>> {
    match argument {
        Argument::Term(term) => Node(*term).into_py_any(py),
        Argument::Number(Number::Bool(value)) => value.into_py_any(py),
        Argument::Number(Number::Int(value)) => value.into_py_any(py),
        Argument::Number(Number::Float(value)) => value.into_py_any(py),
        &Argument::Number(Number::Complex(real, imaginary)) => {
            PyComplex::from_doubles(py, real, imaginary).into_py_any(py)
        }
        Argument::DType(dtype) => dtype.name().into_py_any(py),
        Argument::Text(text) => (&**text).into_py_any(py),
        Argument::Tuple(items) => {
            let items = items.iter().map(|item| to_python(py, item));
            PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_py_any(py)
        }
        Argument::Ellipsis => Ok(py.Ellipsis()),
        Argument::Slice(parts) => {
            let [start, stop, step] = parts.each_ref().map(|part| to_python(py, part));
            py.get_type::<PySlice>().call1((start?, stop?, step?)).map(Bound::unbind)
        }
        Argument::Number(_) | Argument::None => Ok(py.None()),
    }
}

/// The terms of a kernel, as the fields of `roundonce._outline.Term`, and which are its results.
#[pyfunction]
fn outline(py: Python<'_>, kernel: &Kernel) -> PyResult<Py<PyAny>> {
    let positions: HashMap<_, _> =
        kernel.arg_names(py)?.into_iter().map(normalised).zip(0_usize..).collect();
    let describe = |term: &Term| {
        let keywords = PyDict::new(py);
        let Term::Call(call) = term else {
            let arg = if let Term::Variable(name) = term {
                positions.get(&normalised(name)).copied()
            } else {
                None
            };
            return Ok(("", arg, Vec::new(), keywords, ""));
        };
        for (keyword, value) in call.keywords() {
            keywords.set_item(keyword.name(), to_python(py, value)?)?;
        }
        let kind = match call.function {
            function if function.is_ordered() => "ordered",
            function if function.is_reduction() => "reduction",
            function if function.sweeps() => "sweep",
            function if function.rearranges() => "view",
            function if function.contracts() => "product",
            _ => "map",
        };
        Ok((call.written, None, call.operands().collect(), keywords, kind))
    };
    let graph = kernel.expr().graph();
    let terms = graph.terms().iter().map(describe).collect::<PyResult<Vec<_>>>()?;
    (terms, graph.results()).into_py_any(py)
}

/// The same kernel, with these axes and this `keepdims` for each reduction or sweep in turn.
#[pyfunction]
fn with_axes(
    py: Python<'_>,
    kernel: &Kernel,
    keywords: Vec<(Option<Vec<i64>>, bool)>,
) -> PyResult<Kernel> {
    let mut keywords = keywords.into_iter();
    let graph = kernel.expr().graph().with_keywords(|call| {
        let Some((axes, keepdims)) = (call.function.is_reduction() || call.function.sweeps())
            .then(|| keywords.next())
            .flatten()
        else {
            return;
        };
        let axis = |&axis: &i64| Argument::Number(axis.into());
        match axes.as_deref() {
            Some([only]) => call.set(Keyword::Axis, axis(only)),
            Some(several) => {
                call.set(Keyword::Axis, Argument::Tuple(several.iter().map(axis).collect()))
            }
            None if call.is_bare_dot() => {}
            None => call.set(Keyword::Axis, Argument::None),
        }
        if call.function.is_reduction() {
            call.set(Keyword::KeepDims, Argument::Number(keepdims.into()));
        }
    });
    kernel.with_expr(py, graph.into())
}

/// The names that a text reads, as Python spells them and with the constants among them. It checks
/// the text as `evaluate` does.
#[pyfunction]
fn variables(py: Python<'_>, text: &str) -> PyResult<Vec<String>> {
    let expr = Expr::parse(text).map_err(|error| raise_in(text, error))?;
    check_dtypes(py, &expr)?;
    Ok(expr.variables().map(|name| normalised(name).into()).collect())
}

/// Refuses `dtype="i8"` and the like, which NumPy reads as other types than the language does.
pub fn check_dtypes(py: Python<'_>, expr: &Expr) -> PyResult<()> {
    for call in expr.graph().calls().filter(|call| call.function.combines_terms()) {
        if let Some(Argument::Text(name)) = call.get(Keyword::DType) {
            py.import("roundonce._dtypes")?.call_method1("check_spelling", (&**name,))?;
        }
    }
    Ok(())
}

/// The graph of a text that was pickled in version 1, where `e` was a constant and `dot` took
/// operands of any rank without an axis.
pub fn from_version_1(text: &str, args: &[String]) -> roundonce::Result<Graph> {
    let mut expr = Expr::parse(text)?;
    if expr.variables().any(|name| name == "e") && !args.iter().any(|arg| arg == "e") {
        expr = Expr::parse(&format!("e = exp(1)\n{text}"))?;
    }
    if expr.graph().calls().any(graph::Call::is_bare_dot) {
        let with_axis = |call: &mut graph::Call| {
            if call.is_bare_dot() {
                call.set(Keyword::Axis, Argument::None);
            }
        };
        expr = expr.graph().with_keywords(with_axis).into();
    }
    Ok(Graph(expr))
}
