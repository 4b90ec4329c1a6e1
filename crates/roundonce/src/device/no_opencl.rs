//! What stands for OpenCL's devices in a build without them.

use super::program::Device;
use crate::Result;
use crate::error::unsupported;

pub(super) fn open(_number: u32) -> Result<&'static dyn Device> {
    Err(unsupported("the `opencl` feature is off"))
}

pub(super) fn device_count() -> usize {
    0
}

pub(super) fn has_fma(_number: u32) -> bool {
    false
}

pub(super) fn describe(_number: u32) -> Option<String> {
    None
}
