//! The crate's tests, through its public interface.

#[path = "../common/backends.rs"]
mod backends;
#[path = "../common/counting.rs"]
mod counting;
#[path = "../common/exact.rs"]
mod exact;
#[cfg(feature = "cuda")]
#[path = "../common/traffic.rs"]
mod traffic;

mod allocation;
mod api;
#[cfg(feature = "cuda")]
mod big_integers;
mod composed_types;
mod conformance;
#[cfg(feature = "cuda")]
mod device;
mod errors;
#[cfg(target_arch = "x86_64")]
mod float_state;
#[cfg(unix)]
mod guard_pages;
mod language;
mod layouts;
mod literals;
#[cfg(feature = "cuda")]
mod manual;
mod math;
mod numpy;
mod on_device;
#[cfg(feature = "opencl")]
mod opencl;
mod products;
mod property;
mod python_functions;
#[cfg(feature = "cuda")]
mod queueing;
mod random;
mod reductions;
mod rounding;
mod support;
mod table;
mod targets;
mod views;
