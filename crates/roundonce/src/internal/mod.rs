//! What the project's own crates and tests need. Nothing here is stable.

mod binding;
mod compiler;
#[cfg(feature = "cuda")]
mod device;
mod probes;

pub use binding::*;
pub use compiler::*;
#[cfg(feature = "cuda")]
pub use device::*;
pub use probes::*;
