//! `evaluate`: finding the variables, and the cache of expressions.

use crate::Few;
use crate::call::{self, Destination};
use crate::caller::{Caller, look_up};
use crate::errors::raise_in;
use crate::kernel::{Kernel, unknown_variable};
use crate::settings::Settings;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use roundonce::{Expr, internal};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

const MAX_EXPRESSIONS: usize = 256;

/// A kernel's settings, and which of the variables are left to be constants.
type Variant = (Settings, Few<usize>);

/// A parsed text, and the kernels that were made of it.
struct Entry {
    expr: Expr,
    variables: Vec<Py<PyString>>,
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
        let variables = expr.variables().map(|name| PyString::intern(py, name).unbind()).collect();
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
/// each operation is rounded once.
///
/// `out` is an array to store the result in, or a tuple for several results, and `casting` says
/// which types it may have. `order` is the layout of a new result. `fuse` says whether `mul_add`
/// rounds once. `compute`, `"f32"` or `"f64"`, widens narrower floats for the whole expression.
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
    compute: Option<&str>,
    arrays: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let settings = Settings::new(backend, threads, fuse, compute)?;
    let entry = Entry::of(py, expr)?;
    let (mut caller, mut values, mut constants) = (Caller::default(), Few::new(), Few::new());
    for (index, name) in entry.variables.iter().enumerate() {
        let mut value = arrays.map_or(Ok(None), |arrays| arrays.get_item(name))?;
        if value.is_none() {
            value = local_dict.map_or_else(|| caller.local(py, name), |it| look_up(it, name))?;
        }
        if value.is_none() {
            value = global_dict.map_or_else(|| caller.global(py, name), |it| look_up(it, name))?;
        }
        match value {
            Some(value) => values.push(value),
            None if internal::is_constant(name.to_str(py)?) => constants.push(index),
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
                return Err(unknown_variable(&entry.expr, name.to_str(py)?, &known));
            }
        }
    }
    caller.release()?;
    let kernel = entry.kernel(py, (settings, constants))?;
    call::dispatch(&kernel, &values, &Destination { out, order, casting })
}
