//! The devices of any OpenCL driver.

use super::program::{Argument, Device, DeviceCode, Memory, Transfer};
use crate::{DType, Error, ErrorKind, Result};
use roundonce_ir::Module;
use roundonce_opencl::{self as opencl, Ability};

pub(super) fn open(number: u32) -> Result<&'static dyn Device> {
    Ok(opencl::Device::get(number).map_err(error)?)
}

pub(super) fn device_count() -> usize {
    opencl::Device::descriptions().map_or(0, |devices| devices.len())
}

/// Whether the device's own `fma` is used in f32 and in f64.
pub(super) fn has_fma(number: u32) -> bool {
    opencl::Device::get(number).is_ok_and(|device| {
        [DType::F32, DType::F64].into_iter().all(|ty| device.abilities().has(Ability::Fma(ty)))
    })
}

/// The device's name, and what it is not trusted with.
pub(super) fn describe(number: u32) -> Option<String> {
    let name = &opencl::Device::descriptions().ok()?.get(number as usize)?.name;
    let shortcomings = opencl::Device::get(number).map_or(&[][..], |device| device.shortcomings());
    let list = Vec::from_iter(shortcomings.iter().map(ToString::to_string)).join(", ");
    Some(if list.is_empty() { name.clone() } else { format!("{name}, in software: {list}") })
}

impl Device for opencl::Device {
    fn allocate(&'static self, bytes: usize) -> Result<Memory> {
        let buffer = opencl::Buffer::new(self.context(), bytes).map_err(error)?;
        let first = std::ptr::without_provenance_mut(buffer.address());
        Ok(Memory { first, _owner: Box::new(buffer) })
    }

    fn queue(&self) -> usize {
        0
    }

    fn wait(&'static self) -> Result<()> {
        self.context().wait().map_err(error)
    }

    unsafe fn upload(&'static self, to: *mut u8, bytes: usize, pack: Transfer<'_>) -> Result<()> {
        self.context().upload(to.addr(), bytes, pack).map_err(error)
    }

    unsafe fn download(
        &'static self,
        from: *mut u8,
        bytes: usize,
        unpack: Transfer<'_>,
    ) -> Result<()> {
        self.context().download(from.addr(), bytes, unpack).map_err(error)
    }

    fn compile(&'static self, module: &Module, fused: bool) -> Result<Box<dyn DeviceCode>> {
        Ok(Box::new(self.load(module, fused).map_err(error)?))
    }
}

impl DeviceCode for opencl::Routine {
    unsafe fn launch(&self, args: &[Argument<'_>], count: usize) -> Result<()> {
        let args = args.iter().map(|arg| match *arg {
            Argument::Scalar(word) => opencl::Argument::Scalar(word),
            Argument::Packed(first) => opencl::Argument::Packed(first.addr()),
            Argument::Streamed(transfer) => opencl::Argument::Host(transfer),
            Argument::Discarded => opencl::Argument::Discarded,
            Argument::Whole { .. } => unreachable!("the caller has made a copy"),
        });
        // SAFETY: the caller's promises are passed on.
        unsafe { opencl::Routine::launch(self, &Vec::from_iter(args), count) }.map_err(error)
    }
}

#[cold]
fn error(error: opencl::Error) -> Error {
    use opencl::Error::*;
    let kind = match error {
        OutOfMemory | LargeAllocation { .. } => ErrorKind::Memory,
        Limit(_) => ErrorKind::Limit,
        Driver { .. } | Build(_) | UnknownAddress(_) => ErrorKind::Device,
        NoDriver | NoDevice { .. } | Unfit(_) | Refused(_) | Forked => ErrorKind::Unsupported,
    };
    Error::new(kind, error.to_string())
}
