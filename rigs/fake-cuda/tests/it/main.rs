//! The driver layer and the `cuda` back end, on the fake driver.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod failures;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod float_state;
mod groups;
mod layer;
mod queues;
mod support;
mod thread_memory;
mod transfers;
