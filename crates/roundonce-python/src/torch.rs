//! PyTorch's plain tensors on the CPU, taken without running any Python of ours.
//!
//! Whatever needs more care is left to the package's adapter, which also words the refusals: a tensor
//! on a GPU or of a subclass, a gradient, a negated or conjugated view, or any tracer or mode.

use crate::call::LEAST_DETACHED;
use crate::dlpack::{self, abi};
use crate::errors::raise;
use crate::kernel::Kernel;
use crate::operand::{is_plain, number};
use crate::{Few, ndarray};
use pyo3::exceptions::{PyIndexError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyDict, PyTuple};
use pyo3::{ffi, intern, prelude::*};
use roundonce::foreign::{Parallel, RawView, Team};
use roundonce::{Arg, DType, View, ViewMut};
use std::mem::MaybeUninit;

/// Calls a function of one argument, without the tuple that `call1` makes under the stable ABI.
fn apply<'py>(function: &Py<PyAny>, argument: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let end = std::ptr::null_mut::<ffi::PyObject>();
    // SAFETY: both objects are alive, this thread is attached, and the list of arguments is ended.
    unsafe {
        Bound::from_owned_ptr_or_err(
            argument.py(),
            ffi::PyObject_CallFunctionObjArgs(function.as_ptr(), argument.as_ptr(), end),
        )
    }
}

/// What a call needs of the library.
struct Torch {
    module: Py<PyModule>,
    /// `Tensor` and `Parameter`.
    classes: [Py<PyAny>; 2],
    describe: unsafe extern "C" fn(*mut ffi::PyObject, *mut abi::Tensor) -> i32,
    /// Each gives a true value while something must see every operation.
    watchers: [Py<PyAny>; 3],
    forward_gradients: Py<PyAny>,
    is_negated: Py<PyAny>,
    is_conjugated: Py<PyAny>,
    empty_like: Py<PyAny>,
    empty_strided: Py<PyAny>,
    count_write: Py<PyAny>,
    team: PyOnceLock<Option<Team>>,
}

impl Torch {
    /// It is `None` for a version without DLPack's table of functions.
    fn of(module: &Bound<'_, PyModule>) -> PyResult<Option<Self>> {
        let find = |path: &str| {
            path.split('.').try_fold(module.clone().into_any(), |it, name| it.getattr(name))
        };
        let table = find("Tensor.__dlpack_c_exchange_api__")?.cast_into::<PyCapsule>()?;
        // SAFETY: a capsule of this name holds a table that is never freed, and starts with its version.
        let table = unsafe {
            table.pointer_checked(Some(c"dlpack_exchange_api"))?.cast::<abi::ExchangeApi>().as_ref()
        };
        if table.version[0] != abi::MAJOR_VERSION {
            return Ok(None);
        }
        let Some(describe) = table.describe else { return Ok(None) };
        let keep = |path| find(path).map(Bound::unbind);
        Ok(Some(Self {
            module: module.clone().unbind(),
            classes: [keep("Tensor")?, keep("nn.Parameter")?],
            describe,
            watchers: [
                keep("_C._is_tracing")?,
                keep("_C._len_torch_dispatch_stack")?,
                keep("_C._is_torch_function_mode_enabled")?,
            ],
            forward_gradients: keep("autograd.forward_ad")?,
            is_negated: keep("Tensor.is_neg")?,
            is_conjugated: keep("Tensor.is_conj")?,
            empty_like: keep("empty_like")?,
            empty_strided: keep("_C._dynamo.guards._empty_strided_cpu")?,
            count_write: keep("_C._increment_version")?,
            team: PyOnceLock::new(),
        }))
    }

    /// The library, once the program has imported it.
    fn imported(py: Python<'_>) -> PyResult<Option<&'static Self>> {
        static TORCH: PyOnceLock<Option<Torch>> = PyOnceLock::new();
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        if let Some(known) = TORCH.get(py) {
            return Ok(known.as_ref());
        }
        let module = MODULES.import(py, "sys", "modules")?.get_item(intern!(py, "torch"))?;
        let Some(module) = module.and_then(|it| it.cast_into().ok()) else { return Ok(None) };
        Ok(TORCH.get_or_init(py, || Self::of(&module).ok().flatten()).as_ref())
    }

    /// The threads of the OpenMP runtime that the library is linked with, if it has one.
    fn find_team(&self, py: Python<'_>) -> PyResult<Team> {
        let (ctypes, file) =
            (py.import("ctypes")?, self.module.bind(py).getattr("_C")?.getattr("__file__")?);
        let function = ctypes.call_method1("CDLL", (file,))?.getattr("GOMP_parallel")?;
        let pointer = ctypes.call_method1("cast", (function, ctypes.getattr("c_void_p")?))?;
        let address = pointer.getattr("value")?.extract::<usize>()?;
        // SAFETY: every runtime's function of that name is that of GCC's, and PyTorch is never unloaded.
        Ok(unsafe { Team::new(std::mem::transmute::<usize, Parallel>(address)) })
    }

    fn is_tensor(&self, value: &Bound<'_, PyAny>) -> bool {
        self.classes.iter().any(|class| class.as_ptr() == value.get_type_ptr().cast())
    }

    fn is_watched(&self, py: Python<'_>) -> PyResult<bool> {
        for watcher in &self.watchers {
            if watcher.bind(py).call0()?.is_truthy()? {
                return Ok(true);
            }
        }
        Ok(self
            .forward_gradients
            .bind(py)
            .getattr(intern!(py, "_current_level"))?
            .extract::<i64>()?
            >= 0)
    }

    fn needs_care(&self, tensor: &Bound<'_, PyAny>) -> PyResult<bool> {
        let py = tensor.py();
        let is_tracked = tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()?
            && self.module.bind(py).call_method0(intern!(py, "is_grad_enabled"))?.is_truthy()?;
        Ok(is_tracked
            || apply(&self.is_negated, tensor)?.is_truthy()?
            || apply(&self.is_conjugated, tensor)?.is_truthy()?)
    }

    /// It holds until the tensor changes, if that has plain memory on the CPU.
    fn describe(&self, tensor: &Bound<'_, PyAny>) -> Option<abi::Tensor> {
        let mut described = MaybeUninit::<abi::Tensor>::uninit();
        // SAFETY: the object is a tensor, and its description is read only after success.
        unsafe {
            if (self.describe)(tensor.as_ptr(), described.as_mut_ptr()) != 0 {
                PyErr::take(tensor.py());
                return None;
            }
            Some(described.assume_init()).filter(|it| it.device_type == abi::CPU)
        }
    }

    fn locate(&self, tensor: &Bound<'_, PyAny>) -> Option<RawView> {
        // SAFETY: the description is fresh.
        unsafe { dlpack::locate(&self.describe(tensor)?) }.ok()
    }
}

/// The tensors of one call.
pub struct Tensors<'a, 'py> {
    py: Python<'py>,
    torch: &'static Torch,
    values: &'a [Bound<'py, PyAny>],
    /// The definitions of PyTorch's operations are not written for complex numbers or FP8.
    takes_any_type: bool,
}

impl<'a, 'py> Tensors<'a, 'py> {
    /// Those of a call that has some, and needs no adapter for anything.
    pub fn among(
        py: Python<'py>,
        values: &'a [Bound<'py, PyAny>],
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Option<Self>> {
        let Some(torch) = Torch::imported(py)? else { return Ok(None) };
        let suits = values.iter().all(|value| torch.is_tensor(value) || is_plain(value))
            && out.is_none_or(|out| torch.is_tensor(out));
        if !suits || torch.is_watched(py)? {
            return Ok(None);
        }
        for tensor in values.iter().chain(out).filter(|value| torch.is_tensor(value)) {
            if torch.needs_care(tensor)? {
                return Ok(None);
            }
        }
        Ok(Some(Self { py, torch, values, takes_any_type: true }))
    }

    /// Those of one of PyTorch's own operations, whose gradients and tracers it has seen to.
    pub fn dispatched(py: Python<'py>, values: &'a [Bound<'py, PyAny>]) -> PyResult<Self> {
        let torch = Torch::imported(py)?
            .ok_or_else(|| PyTypeError::new_err("this version of PyTorch is not supported"))?;
        Ok(Self { py, torch, values, takes_any_type: false })
    }

    pub fn team(&self) -> Option<Team> {
        *self.torch.team.get_or_init(self.py, || self.torch.find_team(self.py).ok())
    }

    /// Whether each of them, and any `out`, has plain memory on the CPU and a type of ours.
    pub fn can_be_read(&self, out: Option<&Bound<'py, PyAny>>) -> bool {
        self.values
            .iter()
            .chain(out)
            .all(|it| !self.torch.is_tensor(it) || self.torch.locate(it).is_some())
    }

    /// The commonest call, in the least time: a short map of numbers and of packed tensors of one
    /// shape, with one new result like one of them. It gives `None` for any other.
    pub fn call_flat(&self, kernel: &Kernel) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (mut args, mut types, mut first) = (Few::<Arg<'_>>::new(), Few::new(), None);
        for value in self.values {
            if !self.torch.is_tensor(value) {
                let Some(number) =
                    (!ndarray::is_scalar(value)).then(|| number(value).ok()).flatten()
                else {
                    return Ok(None);
                };
                types.push(number.arg_type());
                args.push(number.into());
                continue;
            }
            let Some(tensor) = self.torch.describe(value) else { return Ok(None) };
            // SAFETY: the description is fresh, and the value outlives the call.
            let Some((shape, dtype, bytes)) = (unsafe { tensor.packed() }) else { return Ok(None) };
            let count = bytes.len() / dtype.size();
            if first.get_or_insert((shape, count)).0 != shape
                || !dtype.is_native()
                || !(1..LEAST_DETACHED).contains(&count)
            {
                return Ok(None);
            }
            types.push(dtype.into());
            // SAFETY: the tensor has those elements, and this thread stays attached.
            args.push(
                unsafe {
                    View::from_raw_parts(bytes.cast(), dtype, &[count], &[dtype.size() as isize])
                }
                .map_err(raise)?
                .into(),
            );
        }
        let (code, Some((_, count))) = (kernel.specialised(self.py, &types)?, first) else {
            return Ok(None);
        };
        let &[dtype] = code.result_types() else { return Ok(None) };
        let Some(like) = types.iter().position(|&it| it == dtype.into()) else { return Ok(None) };
        if !code.is_dense_map() || !code.warnings(&args).map_err(raise)?.is_empty() {
            return Ok(None);
        }
        let result = apply(&self.torch.empty_like, &self.values[like])?;
        let Some(memory) = self.torch.describe(&result) else { return Ok(None) };
        // SAFETY: the result is new, and is packed as its model is.
        let output = unsafe {
            ViewMut::from_raw_parts(memory.first(), dtype, &[count], &[dtype.size() as isize])
        };
        code.run(&args, &mut [output.map_err(raise)?]).map_err(raise)?;
        Ok(Some(result))
    }

    /// Where a value lies, if it is a tensor.
    pub fn locate(&self, value: &Bound<'_, PyAny>) -> Option<RawView> {
        let is_subclass = || {
            !is_plain(value)
                && value.is_instance(self.torch.classes[0].bind(self.py)).unwrap_or(false)
        };
        (self.torch.is_tensor(value) || is_subclass())
            .then(|| self.torch.locate(value))?
            .filter(|it| self.takes_any_type || it.dtype().is_native())
    }

    /// The tensor itself, or a new one for a tuple of its shape, its strides and its type.
    pub fn given_or_new(&self, out: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        match out.cast::<PyTuple>() {
            Ok(layout) => self.torch.empty_strided.bind(self.py).call1(layout),
            Err(_) => Ok(out),
        }
    }

    /// A new tensor, with these axes from the outermost, or else in C order.
    pub fn empty(
        &self,
        dtype: DType,
        shape: &[usize],
        axes: Option<Vec<usize>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, torch) = (self.py, self.torch.module.bind(self.py));
        let is_like =
            |view: RawView| view.dtype() == dtype && view.shape() == shape && view.is_packed();
        if let Some(like) =
            self.values.iter().find(|it| axes.is_none() && self.locate(it).is_some_and(is_like))
        {
            return apply(&self.torch.empty_like, like);
        }
        let keywords = PyDict::new(py);
        keywords.set_item(intern!(py, "dtype"), torch.getattr(dtype.elsewhere().numpy)?)?;
        keywords.set_item(intern!(py, "device"), intern!(py, "cpu"))?;
        let axes = axes.unwrap_or_else(|| (0..shape.len()).collect());
        torch.call_method(intern!(py, "empty_permuted"), (shape, axes), Some(&keywords))
    }

    /// Tells PyTorch that `out` was written, unless the call's error is one that comes before any work.
    pub fn note_write(&self, out: &Bound<'_, PyAny>, error: Option<&PyErr>) -> PyResult<()> {
        let py = self.py;
        let is_refusal = |error: &PyErr| {
            error.is_instance_of::<PyTypeError>(py)
                || error.is_instance_of::<PyValueError>(py)
                || error.is_instance_of::<PyOverflowError>(py)
                || error.is_instance_of::<PyIndexError>(py)
        };
        if !error.is_some_and(is_refusal) {
            self.torch.count_write.bind(py).call1(((out,),))?;
        }
        Ok(())
    }
}
