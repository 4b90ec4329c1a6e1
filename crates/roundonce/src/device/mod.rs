//! What computes: the host, and devices with a memory of their own.
//!
//! A device allocates, copies, compiles and launches. It knows nothing of operations or of arrays.

mod backend;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[cfg(not(feature = "cuda"))]
#[path = "no_cuda.rs"]
pub(crate) mod cuda;
mod on_host;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(not(feature = "opencl"))]
#[path = "no_opencl.rs"]
mod opencl;
pub(crate) mod pool;
mod program;

pub(crate) use backend::Loaded;
pub use backend::{Backend, Place};
pub(crate) use program::{Argument, Device, Memory, Program};
