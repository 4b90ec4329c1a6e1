//! NVIDIA's GPUs, through their driver.

use super::program::{Argument, Device, DeviceCode, Memory, Transfer};
use crate::{Error, ErrorKind, Result};
use roundonce_cuda as cuda;
use roundonce_ir::Module;

pub(super) fn open(number: u32) -> Result<&'static dyn Device> {
    Ok(cuda::Device::get(number as i32).map_err(error)?)
}

/// # Safety
///
/// As for [`cuda::take_over`].
pub(super) unsafe fn take_over(address: u64, stream: Option<usize>) -> Result<u32> {
    // SAFETY: the caller's promise is passed on.
    Ok(unsafe { cuda::take_over(address, stream) }.map_err(error)? as u32)
}

/// # Safety
///
/// As for [`with_cuda_stream`](crate::with_cuda_stream).
pub(crate) unsafe fn with_stream<T>(handle: usize, calls: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promises are passed on.
    unsafe { cuda::Queue::of_stream(handle) }.scope(calls)
}

/// Wraps `work`, so that on any thread its launches are ordered with those of the calling one.
pub(crate) fn in_callers_queue(work: impl Fn() + Copy + Sync) -> impl Fn() + Copy + Sync {
    let queue = cuda::Queue::current().for_any_thread();
    move || queue.scope(work)
}

pub(crate) fn hand_to_default_stream(number: u32) -> Result<()> {
    cuda::Device::get(number as i32).and_then(cuda::Device::hand_to_default_stream).map_err(error)
}

impl Device for cuda::Device {
    fn allocate(&'static self, bytes: usize) -> Result<Memory> {
        let buffer = cuda::Buffer::new(self, bytes).map_err(error)?;
        let first = std::ptr::without_provenance_mut(buffer.address() as usize);
        Ok(Memory { first, _owner: Box::new(buffer) })
    }

    fn queue(&self) -> usize {
        self.queue_number()
    }

    fn wait(&'static self) -> Result<()> {
        cuda::Device::wait(self).map_err(error)
    }

    unsafe fn upload(&'static self, to: *mut u8, bytes: usize, pack: Transfer<'_>) -> Result<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe { cuda::Device::upload(self, to.addr() as u64, bytes, pack) }.map_err(error)
    }

    unsafe fn download(
        &'static self,
        from: *mut u8,
        bytes: usize,
        unpack: Transfer<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe { cuda::Device::download(self, from.addr() as u64, bytes, unpack) }.map_err(error)
    }

    fn compile(&'static self, module: &Module, fused: bool) -> Result<Box<dyn DeviceCode>> {
        Ok(Box::new(cuda::Routine::load(self, module, fused).map_err(error)?))
    }
}

impl DeviceCode for cuda::Routine {
    unsafe fn launch(&self, args: &[Argument<'_>], count: usize) -> Result<()> {
        let args = args.iter().map(|arg| match *arg {
            Argument::Scalar(word) => cuda::Argument::Scalar(word),
            Argument::Packed(first) => cuda::Argument::Packed(first.addr() as u64),
            Argument::Streamed(transfer) => cuda::Argument::Host(transfer),
            Argument::Discarded => cuda::Argument::Discarded,
            Argument::Whole { .. } => unreachable!("the caller has made a copy"),
        });
        // SAFETY: the caller's promises are passed on.
        unsafe { self.compute(&Vec::from_iter(args), 0..count) }.map_err(error)
    }
}

#[cold]
fn error(error: cuda::Error) -> Error {
    let kind = match error {
        cuda::Error::OutOfMemory(_) => ErrorKind::Memory,
        cuda::Error::LargeStack { .. } => ErrorKind::Limit,
        cuda::Error::Driver { .. } => ErrorKind::Device,
        _ => ErrorKind::Unsupported,
    };
    Error::new(kind, error.to_string())
}
