//! One call of a kernel.

use crate::Few;
use crate::errors::{raise, warn};
use crate::kernel::Kernel;
use crate::ndarray::{self, Element};
use crate::operand::{Operands, is_plain};
use crate::output::{self, Casting, Order};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyTuple};
use roundonce::internal;
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// Fewer results take less time than handing the interpreter to another thread and back.
const LEAST_DETACHED: usize = 2048;

/// A look for signals waits for the interpreter, which another thread may hold for 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// The keywords of a call that say where its results go.
pub struct Destination<'a, 'py> {
    pub out: Option<&'a Bound<'py, PyAny>>,
    pub order: &'a str,
    pub casting: &'a str,
}

/// Calls a kernel on values of any kind.
pub fn dispatch<'py>(
    kernel: &Bound<'py, Kernel>,
    values: &[Bound<'py, PyAny>],
    to: &Destination<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    static ADAPT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = kernel.py();
    let is_plain_out = |out: &Bound<'py, PyAny>| match out.cast::<PyTuple>() {
        Ok(outs) => outs.iter().all(|out| out.is_none() || is_plain(&out)),
        Err(_) => is_plain(out),
    };
    if values.iter().all(is_plain) && to.out.is_none_or(is_plain_out) {
        return run(py, kernel.get(), values, to);
    }
    let adapt = ADAPT.import(py, "roundonce._dispatch", "call")?;
    adapt.call1((kernel, PyList::new(py, values)?, to.out, to.order, to.casting))
}

/// Calls a kernel on arrays that can be read where they are, and numbers.
pub fn run<'py>(
    py: Python<'py>,
    kernel: &Kernel,
    values: &[Bound<'py, PyAny>],
    to: &Destination<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (order, casting) = (Order::named(to.order)?, Casting::named(to.casting)?);
    let operands = Operands::read(values)?;
    let mut code = kernel.specialised_for(py, &operands, &[])?;
    for warning in code.warnings(&operands.args).map_err(raise)? {
        warn(py, warning)?;
    }
    let outs = outputs(py, &code, &operands, to.out, order)?;

    let (mut views, mut stored, mut converts) = (Few::new(), Few::new(), false);
    for (out, &dtype) in outs.iter().zip(code.result_types()) {
        let (element, view) = output::view(out)?;
        if element != Element::native(dtype) {
            casting.check(dtype, element)?;
            converts = true;
        }
        stored.push((element.dtype, element.swapped));
        views.push(view);
    }
    output::check_disjoint(&outs, &views)?;
    if converts {
        code = kernel.specialised_for(py, &operands, &stored)?;
    }

    let is_short = !code.reduces()
        && views.iter().all(|view| view.shape().iter().product::<usize>() < LEAST_DETACHED);
    let (args, outputs) = (&operands.args[..], &mut views[..]);
    match is_short {
        true => code.run(args, outputs).map_err(raise)?,
        false => detached(py, || code.run(args, outputs))?,
    }
    match &outs[..] {
        [only] => Ok(only.clone()),
        several => Ok(PyTuple::new(py, several)?.into_any()),
    }
}

/// The array for each result: the caller's, or else a new one.
fn outputs<'py>(
    py: Python<'py>,
    code: &roundonce::Kernel,
    operands: &Operands<'_, 'py>,
    out: Option<&Bound<'py, PyAny>>,
    order: Order,
) -> PyResult<Few<Bound<'py, PyAny>>> {
    let types = code.result_types();
    let mut outs: Few<_> = match out {
        None => types.iter().map(|_| py.None().into_bound(py)).collect(),
        Some(out) => match out.cast::<PyTuple>() {
            Ok(several) => several.iter().collect(),
            Err(_) => Few::from_elem(out.clone(), 1),
        },
    };
    if outs.len() != types.len() {
        let (results, given) = (types.len(), outs.len());
        let message = format!("the expression has {results} result(s), but `out` has {given}");
        return Err(PyValueError::new_err(message));
    }
    if outs.iter().any(|out| out.is_none()) {
        let shapes = code.result_shapes(&operands.shapes()).map_err(raise)?;
        for ((out, shape), &dtype) in outs.iter_mut().zip(shapes).zip(types) {
            if out.is_none() {
                let strides = order.strides(dtype, &shape, &operands.args);
                // SAFETY: the strides pack this shape, in some order of its axes.
                let array =
                    unsafe { ndarray::empty_with_strides(py, dtype, &shape, strides.as_deref()) };
                *out = array?.into_any();
            }
        }
    }
    Ok(outs)
}

thread_local! {
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal's handler raised.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` while other Python threads run. A signal whose handler raises stops it.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> roundonce::Result<T> + Send,
) -> PyResult<T> {
    LAST_LOOK.set(None);
    let outcome = py.detach(|| internal::interruptible(is_signalled, work));
    RAISED.take().map_or_else(|| outcome.map_err(raise), Err)
}

fn is_signalled() -> bool {
    let now = Instant::now();
    let last = LAST_LOOK.get().unwrap_or(now);
    let is_due = now - last >= SIGNAL_INTERVAL;
    LAST_LOOK.set(Some(if is_due { now } else { last }));
    let raised =
        is_due.then(|| Python::try_attach(|py| py.check_signals().err())).flatten().flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}
