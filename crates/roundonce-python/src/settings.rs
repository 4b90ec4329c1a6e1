//! The options of a kernel, and the default thread count.

use crate::errors::{choose, raise};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use roundonce::{Backend, Compute, Fusion, Options};
use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_THREADS: i64 = 1024;

/// 0 for as many as there are processors.
static DEFAULT_THREADS: AtomicUsize = AtomicUsize::new(0);

/// The most threads that a call uses by default.
///
/// At first it is the number of processors that the affinity and the container's quota allow.
#[pyfunction]
pub fn get_num_threads() -> usize {
    match DEFAULT_THREADS.load(Ordering::Relaxed) {
        0 => roundonce::default_threads(),
        threads => threads,
    }
}

/// Sets the most threads that a call uses by default, and gives the earlier number.
///
/// `None` goes back to the number of processors. No result depends on it.
#[pyfunction]
pub fn set_num_threads(threads: Option<i64>) -> PyResult<usize> {
    let earlier = get_num_threads();
    DEFAULT_THREADS.store(thread_count(threads)?.unwrap_or(0), Ordering::Relaxed);
    Ok(earlier)
}

fn thread_count(threads: Option<i64>) -> PyResult<Option<usize>> {
    match threads {
        None | Some(1..=MAX_THREADS) => Ok(threads.map(|threads| threads as usize)),
        Some(other) => Err(PyValueError::new_err(format!(
            "`threads` is 1 to {MAX_THREADS} or None, not {other}"
        ))),
    }
}

/// The option `compute`, from its name or from a type of NumPy, PyTorch or JAX.
fn compute_of(value: &Bound<'_, PyAny>) -> PyResult<Compute> {
    let name = match value.cast::<PyString>() {
        Ok(name) => name.clone(),
        Err(_) => {
            let name = value.py().import("roundonce._dtypes")?.call_method1("type_name", (value,));
            name.or_else(|_| value.repr().map(Bound::into_any))?.cast_into()?
        }
    };
    name.to_str()?.parse().map_err(raise)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Settings {
    pub backend: Backend,
    pub threads: Option<usize>,
    /// Decided at once, so that a pickle takes the choice to other machines.
    pub fused: bool,
    pub compute: Compute,
}

impl Settings {
    pub fn new(
        backend: &str,
        threads: Option<i64>,
        fuse: &str,
        compute: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let backend: Backend = backend.parse().map_err(raise)?;
        let fusions = [("auto", backend.mul_add_fuses()), ("always", true), ("never", false)];
        Ok(Self {
            backend,
            threads: thread_count(threads)?,
            fused: choose("fuse", fuse, &fusions)?,
            compute: compute.map_or(Ok(Compute::Auto), compute_of)?,
        })
    }

    /// The limit for a call that starts now, or 0 for none.
    pub fn thread_limit(&self) -> usize {
        self.threads.unwrap_or_else(|| DEFAULT_THREADS.load(Ordering::Relaxed))
    }

    pub fn options(&self, threads: usize) -> Options {
        let fusion = if self.fused { Fusion::Always } else { Fusion::Never };
        Options::new().backend(self.backend).threads(threads).fusion(fusion).compute(self.compute)
    }
}
