//! Runs kernels through the NVIDIA driver, which is found at run time.
//!
//! A [`Device`] gives out [`Buffer`]s, [`Stream`]s and [`Function`]s, which are enough to launch
//! any PTX. A [`Routine`] is an IR module on top of those: it takes arrays from the host
//! or the device, and passes those of the host through the card in overlapped chunks.
//!
//! Work goes into the calling thread's [`Queue`], and the host waits only to move its own arrays, to
//! free memory and to unload code.
//!
//! Nothing here panics for want of a driver, or leaves a thread's current context changed.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod device;
mod driver;
mod entry;
mod error;
mod event;
mod foreign;
mod memory;
mod module;
mod pipeline;
mod queue;
mod routine;
mod stream;
mod thread_memory;
mod types;
mod workspace;

pub use device::Device;
pub use error::{Error, Result};
pub use foreign::take_over;
pub use memory::Buffer;
pub use module::Function;
pub use pipeline::Transfer;
pub use queue::Queue;
pub use routine::{Argument, Routine};
pub use stream::{Grid, Stream};
