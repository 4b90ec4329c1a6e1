//! The driver layer and the `cuda` back end, on the fake driver.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod failures;
mod layer;
mod support;
mod transfers;
