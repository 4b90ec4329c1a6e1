//! Queues of work on a device.

use crate::driver::call;
use crate::types::{CUstream, CUstream_flags};
use crate::{Device, Function, Result};
use std::ptr::null_mut;

/// This many threads run in step.
const WARP: usize = 32;

/// The extents of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// How many blocks there are along each axis.
    pub blocks: [u32; 3],
    /// How many threads a block has along each axis.
    pub threads: [u32; 3],
}

impl Grid {
    /// A row of about this many threads, for a kernel that strides over its grid.
    pub fn linear(threads: usize) -> Self {
        /// A block of this size can launch however many registers its threads use.
        const BLOCK: usize = 256;
        let block = threads.clamp(1, BLOCK).next_multiple_of(WARP);
        let blocks = threads.div_ceil(block).clamp(1, i32::MAX as usize);
        Self { blocks: [blocks as u32, 1, 1], threads: [block as u32, 1, 1] }
    }

    /// A row of no more than this many threads. Unless a block is a `group` of a fixed size, the
    /// blocks are small, so that they spread over the processors.
    pub(crate) fn at_most(threads: usize, group: Option<usize>) -> Self {
        let block = group.unwrap_or(threads.min(WARP));
        Self { blocks: [(threads / block) as u32, 1, 1], threads: [block as u32, 1, 1] }
    }

    pub(crate) fn thread_count(self) -> usize {
        self.blocks.iter().chain(&self.threads).map(|&extent| extent as usize).product()
    }
}

/// Work that runs in order, while the host and other streams go on.
pub struct Stream {
    pub(crate) device: &'static Device,
    raw: CUstream,
    is_ours: bool,
}

// SAFETY: any thread may use a stream, and the driver does its own locking.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// A new, empty stream, which is ordered with no other. Dropping it waits.
    pub fn new(device: &'static Device) -> Result<Self> {
        let (driver, mut raw) = (device.enter()?, null_mut());
        // SAFETY: the pointer is to a local.
        unsafe {
            call!(driver, cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?
        };
        Ok(Self { device, raw, is_ours: true })
    }

    pub(crate) fn borrowed(device: &'static Device, raw: CUstream) -> Self {
        Self { device, raw, is_ours: false }
    }

    /// The driver's handle.
    pub fn raw(&self) -> CUstream {
        self.raw
    }

    /// Waits for all its work, and reports any failure in it.
    pub fn synchronize(&self) -> Result<()> {
        let driver = self.device.enter()?;
        // SAFETY: the stream is alive.
        unsafe { call!(driver, cuStreamSynchronize(self.raw)) }
    }

    /// Queues a kernel.
    ///
    /// # Safety
    ///
    /// `function` is of this device, and takes exactly these 64-bit parameters. The memory that
    /// it uses stays valid and free of races until it has run.
    pub unsafe fn launch(&self, function: &Function, grid: Grid, words: &[u64]) -> Result<()> {
        let driver = self.device.enter()?;
        let mut params: Vec<_> =
            words.iter().map(|word| (&raw const *word).cast_mut().cast()).collect();
        let Grid { blocks: [x, y, z], threads: [u, v, w] } = grid;
        let (function, params) = (function.raw(), params.as_mut_ptr());
        // SAFETY: the driver copies the parameters before it returns; the rest is the caller's.
        unsafe {
            call!(
                driver,
                cuLaunchKernel(function, x, y, z, u, v, w, 0, self.raw, params, null_mut())
            )
        }
    }

    /// Queues a copy within the device.
    ///
    /// # Safety
    ///
    /// Both ranges stay valid, apart and free of races until the stream has been waited for.
    pub unsafe fn copy(&self, to: u64, from: u64, len: usize) -> Result<()> {
        let driver = self.device.enter()?;
        // SAFETY: the caller's promises are passed on.
        unsafe { call!(driver, cuMemcpyDtoDAsync_v2(to, from, len, self.raw)) }
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy), and the host's memory is pinned.
    pub(crate) unsafe fn copy_in(&self, to: u64, from: *const u8, len: usize) -> Result<()> {
        let driver = self.device.enter()?;
        // SAFETY: the caller's promises are passed on.
        unsafe { call!(driver, cuMemcpyHtoDAsync_v2(to, from.cast(), len, self.raw)) }
    }

    /// # Safety
    ///
    /// As for [`copy_in`](Self::copy_in).
    pub(crate) unsafe fn copy_out(&self, to: *mut u8, from: u64, len: usize) -> Result<()> {
        let driver = self.device.enter()?;
        // SAFETY: the caller's promises are passed on.
        unsafe { call!(driver, cuMemcpyDtoHAsync_v2(to.cast(), from, len, self.raw)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_ours
            && let Ok(driver) = self.device.enter()
        {
            let _ = self.synchronize();
            // SAFETY: `new` created it.
            let _ = unsafe { call!(driver, cuStreamDestroy_v2(self.raw)) };
        }
    }
}
