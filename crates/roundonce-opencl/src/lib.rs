//! The OpenCL driver layer: devices and their self-test, memory and launches.
//!
//! The system's OpenCL library is loaded when a device is first asked for, so nothing is needed to
//! build this crate. It is internal to `roundonce`, and its interface may change in any version.

mod context;
mod description;
mod device;
mod driver;
mod error;
mod kernel;
mod memory;
mod routine;
mod self_test;

pub use context::Context;
pub use description::Description;
pub use device::Device;
pub use error::{Error, Result};
pub use kernel::{Kernel, Word};
pub use memory::{Buffer, Transfer};
pub use roundonce_opencl_c::{Abilities, Ability};
pub use routine::{Argument, Routine};
pub use self_test::Shortcoming;
