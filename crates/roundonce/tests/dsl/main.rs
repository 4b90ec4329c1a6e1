//! Kernels in the embedded language, on every usable back end, against plain Rust.

#[path = "../common/backends.rs"]
mod backends;
#[path = "../common/counting.rs"]
mod counting;
#[path = "../common/exact.rs"]
#[allow(dead_code, reason = "kernels have only sums")]
mod exact;

mod ahead_of_time;
mod control;
#[cfg(feature = "cuda")]
mod device;
mod graphics;
mod integers;
mod manual;
mod memory;
mod mistakes;
mod neighbours;
mod property;
mod routines;
mod structs;
mod sums;
mod support;
mod values;
