//! Arrays of other libraries, through DLPack.

mod abi;
mod export;
mod import;

pub use import::Foreign;

use pyo3::prelude::*;

/// Calls `work`, whose kernels then use the GPU of this number.
#[pyfunction]
fn on_gpu<'py>(ordinal: i32, work: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    roundonce::internal::on_gpu(ordinal, || work.call0())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Foreign>()?;
    module.add_class::<export::DLPackArray>()?;
    module.add_function(wrap_pyfunction!(on_gpu, module)?)
}
