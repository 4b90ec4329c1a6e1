//! The native module of the Python package.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod call;
mod caller;
mod dlpack;
mod dynamo;
mod errors;
mod evaluate;
mod graph;
mod kernel;
mod names;
mod ndarray;
mod operand;
mod output;
mod resident;
mod settings;
mod stages;
mod stream;
mod torch;

use pyo3::prelude::*;
use std::ffi::OsString;

/// One item for each operand, which in most calls needs no allocation.
type Few<T> = smallvec::SmallVec<[T; 4]>;

/// Runs the `roundonce` command, and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| roundonce_cli::run(arguments))
}

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let types = roundonce::DType::ALL.iter().map(|it| (it.name(), it.elsewhere().numpy));
    module.add("TYPES", pyo3::types::IntoPyDict::into_py_dict(types, module.py())?)?;
    module.add_class::<kernel::Kernel>()?;
    module.add_class::<resident::DeviceArray>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate::evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(settings::get_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(settings::set_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(dynamo::check_variable, module)?)?;
    module.add_function(wrap_pyfunction!(stream::on_cuda_stream, module)?)?;
    dlpack::register(module)?;
    module.add_function(wrap_pyfunction!(output::memory_order, module)?)?;
    graph::register(module)?;
    stages::register(module)
}
