//! One call of a kernel.

use crate::Few;
use crate::errors::{raise, warn};
use crate::kernel::Kernel;
use crate::ndarray::{self, Element};
use crate::operand::{Operands, is_plain};
use crate::output::{self, Casting, order_named};
use crate::resident::DeviceArray;
use crate::torch::Tensors;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyTuple};
use roundonce::blocks::interruptible;
use roundonce::foreign::Order;
use roundonce::{Arg, ViewMut};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// Fewer results take less time than handing the interpreter to another thread and back.
pub const LEAST_DETACHED: usize = 2048;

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
    values: &mut [Bound<'py, PyAny>],
    to: &Destination<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    static ADAPT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    kernel.get().with_plain_counts(values);
    let (py, values) = (kernel.py(), &*values);
    let is_plain_out = |out: &Bound<'py, PyAny>| match out.cast::<PyTuple>() {
        Ok(outs) => outs.iter().all(|out| out.is_none() || is_plain(&out)),
        Err(_) => is_plain(out),
    };
    if values.iter().all(is_plain) && to.out.is_none_or(is_plain_out) {
        return run(py, kernel.get(), values, to, None);
    }
    if let Some(tensors) = Tensors::among(py, values, to.out)? {
        if let (None, "K", "same_kind") = (to.out, to.order, to.casting)
            && let Some(result) = tensors.call_flat(kernel.get())?
        {
            return Ok(result);
        }
        if tensors.can_be_read(to.out) {
            return run(py, kernel.get(), values, to, Some(&tensors));
        }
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
    tensors: Option<&Tensors<'_, 'py>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (order, casting) = (order_named(to.order)?, Casting::named(to.casting)?);
    let operands = Operands::read(values, tensors)?;
    let mut code = kernel.specialised_for(py, &operands, &[])?;
    for warning in code.warnings(&operands.args).map_err(raise)? {
        warn(py, warning)?;
    }
    let outs = outputs(py, &code, &operands, to.out, order, tensors)?;

    let (mut views, mut stored, mut converts) = (Few::new(), Few::new(), false);
    for (out, &dtype) in outs.iter().zip(code.result_types()) {
        let (element, view) = output::view(out, tensors)?;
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

    let outcome = compute(py, kernel, &code, &operands.args, &mut views);
    if let Some((tensors, out)) = tensors.zip(to.out) {
        tensors.note_write(out, outcome.as_ref().err())?;
    }
    outcome?;
    match &outs[..] {
        [only] => Ok(only.clone()),
        several => Ok(PyTuple::new(py, several)?.into_any()),
    }
}

/// Calls a kernel for one of PyTorch's own operations, and gives a tuple of its results.
///
/// Any `outs` have the results' types. A number may become 0 or infinity without a warning.
pub fn fill_tensors<'py>(
    py: Python<'py>,
    kernel: &Kernel,
    values: &[Bound<'py, PyAny>],
    outs: Option<Vec<Bound<'py, PyAny>>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let tensors = Tensors::dispatched(py, values)?;
    let operands = Operands::read(values, Some(&tensors))?;
    let code = kernel.specialised_for(py, &operands, &[])?;
    let outs = match outs {
        Some(outs) => outs.into_iter().map(|it| tensors.given_or_new(it)).collect(),
        None => outputs(py, &code, &operands, None, Order::C, Some(&tensors)),
    }?;
    let views = outs.iter().map(|out| Ok(output::view(out, Some(&tensors))?.1));
    let mut views = views.collect::<PyResult<Few<_>>>()?;
    let mut run = || compute(py, kernel, &code, &operands.args, &mut views);
    match tensors.team() {
        Some(team) => team.lend(run),
        None => run(),
    }?;
    drop(views);
    PyTuple::new(py, outs)
}

/// Runs a kernel's code, and lets other Python threads run unless it is short.
fn compute(
    py: Python<'_>,
    kernel: &Kernel,
    code: &roundonce::Kernel,
    args: &[Arg<'_>],
    outputs: &mut [ViewMut<'_>],
) -> PyResult<()> {
    let is_small = |shape: &[usize]| shape.iter().product::<usize>() < LEAST_DETACHED;
    let is_like_first = |arg: &Arg<'_>| arg.shape() == args[0].shape() && is_small(arg.shape());
    let is_short = outputs.iter().all(|view| is_small(view.shape()))
        && (code.is_elementwise() || kernel.is_brief && args.iter().all(is_like_first));
    match is_short {
        true => code.run(args, outputs).map_err(raise),
        false => detached(py, || code.run(args, outputs)),
    }
}

/// The array for each result: the caller's, or else a new one.
fn outputs<'py>(
    py: Python<'py>,
    code: &roundonce::Kernel,
    operands: &Operands<'_, 'py>,
    out: Option<&Bound<'py, PyAny>>,
    order: Order,
    tensors: Option<&Tensors<'_, 'py>>,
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
        let shapes = code.shapes_for(&operands.args).map_err(raise)?;
        for ((out, shape), &dtype) in
            outs.iter_mut().zip(shapes).zip(types).filter(|it| it.0.0.is_none())
        {
            if let Some(place) = operands.device {
                *out = DeviceArray::empty(py, place, dtype, &shape)?;
                continue;
            }
            let axes = (shape.len() > 1).then(|| code.result_axes(order, &shape, &operands.args));
            let axes = axes.transpose().map_err(raise)?.filter(|axes| !axes.is_sorted());
            if let Some(tensors) = tensors {
                *out = tensors.empty(dtype, &shape, axes)?;
                continue;
            }
            let strides = axes.and_then(|axes| output::strides(dtype, &shape, &axes));
            // SAFETY: the strides pack this shape, in some order of its axes.
            *out = unsafe { ndarray::empty_with_strides(py, dtype, &shape, strides.as_deref()) }?
                .into_any();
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
    let outcome = py.detach(|| interruptible(is_signalled, work));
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
