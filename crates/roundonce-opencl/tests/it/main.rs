//! The emitter and the driver layer. `.ci/opencl` runs the ignored tests, which need a driver.

mod amdgpu;
mod conformance;
mod launches;
mod lowering;

use roundonce_opencl::Device;

/// The device that `CHECK_OPENCL` numbers, or the first.
fn device() -> &'static Device {
    let number = std::env::var("CHECK_OPENCL").map_or(0, |number| number.parse().unwrap());
    Device::get(number).unwrap()
}
