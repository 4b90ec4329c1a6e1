//! What stands for NVIDIA's GPUs in a build without them.

use super::program::Device;
use crate::Result;
use crate::error::unsupported;

const REASON: &str = "the `cuda` feature is off";

pub(super) fn open(_number: u32) -> Result<&'static dyn Device> {
    Err(unsupported(REASON))
}

pub(super) unsafe fn take_over(_address: u64, _stream: Option<usize>) -> Result<u32> {
    Err(unsupported(REASON))
}

pub(crate) unsafe fn with_stream<T>(_handle: usize, calls: impl FnOnce() -> T) -> T {
    calls()
}

pub(crate) fn in_callers_queue(work: impl Fn() + Copy + Sync) -> impl Fn() + Copy + Sync {
    work
}

pub(crate) fn hand_to_default_stream(_number: u32) -> Result<()> {
    Err(unsupported(REASON))
}
