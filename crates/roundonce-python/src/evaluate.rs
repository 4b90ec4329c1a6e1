//! `evaluate`: finding the variables, and the cache of expressions.

use crate::Few;
use crate::call::{self, Destination};
use crate::caller::{Caller, look_up};
use crate::errors::raise_in;
use crate::graph::check_dtypes;
use crate::kernel::{Kernel, unknown_variable};
use crate::names::Name;
use crate::settings::Settings;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use roundonce::{Expr, graph};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

const MAX_EXPRESSIONS: usize = 256;

/// A kernel's settings, and which of the variables are left to be constants.
type Variant = (Settings, Few<usize>);

/// A parsed text, and the kernels that were made of it.
struct Entry {
    expr: Expr,
    variables: Vec<Name>,
    kernels: Mutex<HashMap<Variant, Py<Kernel>>>,
}

/// Locked as a kernel's specialisations are.
static CACHE: LazyLock<Mutex<HashMap<String, Arc<Entry>>>> = LazyLock::new(Mutex::default);

impl Entry {
    fn of(py: Python<'_>, text: &str) -> PyResult<Arc<Self>> {
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = cache().get(text) {
            return Ok(Arc::clone(entry));
        }
        let expr = Expr::parse(text).map_err(|error| raise_in(text, error))?;
        check_dtypes(py, &expr)?;
        let variables = expr.variables().map(|name| Name::new(py, name)).collect();
        let entry = Arc::new(Self { expr, variables, kernels: Mutex::default() });
        // Any will do, since compiled code has a cache of its own. It is dropped after the lock.
        let _evicted = {
            let mut cache = cache();
            let victim = cache.keys().next().filter(|_| cache.len() >= MAX_EXPRESSIONS).cloned();
            (
                victim.and_then(|text| cache.remove(&text)),
                cache.insert(text.into(), Arc::clone(&entry)),
            )
        };
        Ok(entry)
    }

    /// Refuses a keyword that is no variable, since it would be ignored.
    #[cold]
    fn check_keywords(&self, keywords: &Bound<'_, PyDict>) -> PyResult<()> {
        let py = keywords.py();
        let variables = PyTuple::new(py, self.expr.variables())?;
        for keyword in keywords.keys() {
            if !self.variables.iter().any(|name| name.is(&keyword).unwrap_or(false)) {
                let explain = py.import("roundonce._keywords")?.getattr("not_for_evaluate")?;
                let message: String = explain.call1((keyword, variables))?.extract()?;
                return Err(PyTypeError::new_err(message));
            }
        }
        Ok(())
    }

    fn kernel<'py>(&self, py: Python<'py>, key: Variant) -> PyResult<Bound<'py, Kernel>> {
        let kernels = || self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = kernels().get(&key) {
            return Ok(kernel.bind(py).clone());
        }
        let given = self.expr.variables().enumerate().filter(|(index, _)| !key.1.contains(index));
        let names = Vec::from_iter(given.map(|(_, name)| name));
        let kernel = Bound::new(py, Kernel::with_names(py, self.expr.clone(), &names, key.0))?;
        let _replaced = kernels().insert(key, kernel.clone().unbind());
        Ok(kernel)
    }
}

/// Evaluates an expression over arrays and numbers, in one fused loop.
///
/// Each variable is looked for among the keywords, then in `local_dict`, then in `global_dict`.
/// Those two default to the caller's local and global variables. Types promote as in NumPy 2, and
/// each operation is rounded once. A keyword that is no option must be a variable.
///
/// `out` is an array to store the result in, or a tuple for several results, and `casting` says
/// which types it may have. `order` is the layout of a new result. `fuse` says whether `mul_add`
/// rounds once. `compute` says what each step is rounded to: by default f16 and bf16 are computed in
/// f32, `"storage"` keeps each in its own type, and `"f32"` or `"f64"` widens narrower inputs.
#[pyfunction]
#[pyo3(signature = (
    expr, local_dict=None, global_dict=None, out=None, order="K", casting="same_kind",
    *, backend="auto", threads=None, fuse="auto", compute=None, **arrays
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn evaluate<'py>(
    py: Python<'py>,
    expr: &str,
    local_dict: Option<&Bound<'py, PyAny>>,
    global_dict: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    order: &str,
    casting: &str,
    backend: &str,
    threads: Option<i64>,
    fuse: &str,
    compute: Option<&Bound<'py, PyAny>>,
    arrays: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let settings = Settings::new(backend, threads, fuse, compute)?;
    let entry = Entry::of(py, expr)?;
    let (mut caller, mut values, mut constants) = (Caller::default(), Few::new(), Few::new());
    let mut keywords_used = 0;
    for (index, name) in entry.variables.iter().enumerate() {
        let mut value = name.among(arrays)?;
        keywords_used += usize::from(value.is_some());
        if value.is_none() {
            value = name.find(|name| {
                local_dict.map_or_else(|| caller.local(py, name), |it| look_up(it, name))
            })?;
        }
        if value.is_none() {
            value = name.find(|name| {
                global_dict.map_or_else(|| caller.global(py, name), |it| look_up(it, name))
            })?;
        }
        match value {
            Some(value) => values.push(value),
            None if graph::constant(name.written.to_str(py)?).is_some() => constants.push(index),
            None => {
                caller.release()?;
                let given =
                    arrays.into_iter().flat_map(|arrays| arrays.keys()).map(|it| it.to_string());
                let mut known = Vec::from_iter(
                    given.chain(entry.expr.variables().take(index).map(String::from)),
                );
                known.sort_unstable();
                known.dedup();
                let known = Vec::from_iter(known.iter().map(String::as_str));
                return Err(unknown_variable(&entry.expr, name.written.to_str(py)?, &known));
            }
        }
    }
    caller.release()?;
    if let Some(keywords) = arrays.filter(|keywords| keywords.len() > keywords_used) {
        entry.check_keywords(keywords)?;
    }
    let kernel = entry.kernel(py, (settings, constants))?;
    call::dispatch(&kernel, &mut values, &Destination { out, order, casting })
}
