//! Arrays of other libraries, through DLPack.

pub mod abi;
mod export;
mod import;

pub use import::{Foreign, locate};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use roundonce::foreign::{Place, RawView};
use roundonce::{Backend, DType};

fn dtype_named(name: &str) -> PyResult<DType> {
    DType::from_name(name).ok_or_else(|| PyValueError::new_err(format!("no type is named {name}")))
}

/// The place of an array on the NVIDIA GPU of this number, or else on the host.
fn place_of(gpu: Option<u32>) -> Place {
    gpu.map_or(Place::Host, |number| Place::Device(Backend::Cuda, number))
}

fn gpu_of(array: &RawView) -> Option<u32> {
    if let Place::Device(_, number) = array.place() { Some(number) } else { None }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Foreign>()?;
    module.add_class::<export::DLPackArray>()
}
