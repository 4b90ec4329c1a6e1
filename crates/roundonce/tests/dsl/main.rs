//! Kernels in the embedded language, on every usable back end, against plain Rust.

#[path = "../common/backends.rs"]
mod backends;
#[path = "../common/counting.rs"]
mod counting;

mod ahead_of_time;
mod control;
#[cfg(feature = "cuda")]
mod device;
mod memory;
mod mistakes;
mod property;
mod routines;
mod support;
mod values;
