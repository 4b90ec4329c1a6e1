//! Memory on the device, and pinned memory on the host.

use crate::device::out_of_memory_for;
use crate::driver::call;
use crate::{Device, Error, Result};
use std::ptr::null_mut;

/// Bytes on a device, aligned to 256. They hold anything at first.
///
/// Dropping it waits for all work on the device.
pub struct Buffer {
    device: &'static Device,
    address: u64,
    len: usize,
}

impl Buffer {
    /// Allocates `len` bytes, giving up idle memory if that is what it takes.
    pub fn new(device: &'static Device, len: usize) -> Result<Self> {
        let mut address = 0;
        // The driver refuses a size of zero.
        if len > 0 {
            let driver = device.enter()?;
            // SAFETY: the pointer is to a local.
            let mut allocate = || unsafe { call!(driver, cuMemAlloc_v2(&mut address, len)) };
            let mut outcome = allocate();
            if matches!(outcome, Err(Error::OutOfMemory(_))) {
                device.release_idle();
                outcome = allocate();
            }
            outcome.map_err(out_of_memory_for(|| format!("{len} bytes on the GPU")))?;
        }
        Ok(Self { device, address, len })
    }

    /// The device that holds it.
    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// Where it starts, in the device's address space.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Copies `bytes` in, from `offset` on.
    ///
    /// # Panics
    /// If they do not fit.
    pub fn upload(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let address = self.part(offset, bytes.len());
        // SAFETY: the part is ours, and the pipeline has room for each range that it asks for.
        unsafe {
            self.device.upload(address, bytes.len(), &|range, to| {
                to.copy_from_nonoverlapping(bytes[range.clone()].as_ptr(), range.len());
            })
        }
    }

    /// Copies out the bytes from `offset` on.
    ///
    /// # Panics
    /// If there are not that many.
    pub fn download(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let (address, to) = (self.part(offset, bytes.len()), bytes.as_mut_ptr());
        // SAFETY: the part is ours, and the ranges lie within `bytes`.
        unsafe {
            self.device.download(address, bytes.len(), &|range, from| {
                to.add(range.start).copy_from_nonoverlapping(from, range.len());
            })
        }
    }

    fn part(&self, offset: usize, len: usize) -> u64 {
        assert!(offset <= self.len && len <= self.len - offset, "a part lies within its buffer");
        self.address + offset as u64
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.len > 0
            && let Ok(driver) = self.device.enter()
        {
            driver.drain();
            // SAFETY: `new` allocated it.
            let _ = unsafe { call!(driver, cuMemFree_v2(self.address)) };
        }
    }
}

/// Host memory that the device can copy from and to while the host goes on.
pub(crate) struct Pinned {
    device: &'static Device,
    pub(crate) first: *mut u8,
    pub(crate) len: usize,
}

impl Pinned {
    pub(crate) fn new(device: &'static Device, len: usize) -> Result<Self> {
        let mut first = null_mut();
        if len > 0 {
            let driver = device.enter()?;
            // SAFETY: the pointer is to a local.
            unsafe { call!(driver, cuMemHostAlloc(&mut first, len, 0)) }
                .map_err(out_of_memory_for(|| format!("{len} pinned bytes on the host")))?;
        }
        Ok(Self { device, first: first.cast(), len })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.len > 0
            && let Ok(driver) = self.device.enter()
        {
            // SAFETY: `new` allocated it.
            let _ = unsafe { call!(driver, cuMemFreeHost(self.first.cast())) };
        }
    }
}
