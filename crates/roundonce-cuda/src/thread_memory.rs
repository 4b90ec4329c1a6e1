//! Bounds the memory that a kernel takes for each of its threads.
//!
//! The driver sets aside a kernel's stack for every thread that the card can hold, however few are
//! launched, and keeps it. An H100 holds 270,336 threads, so a stack of 256 KiB would take 66 GiB.

use crate::{Buffer, Device, Error, Grid, Result};

/// The stack that each thread has from the start. Larger local arrays go to [`Scratch`].
pub(crate) const FREE_STACK_BYTES: usize = 1024;
/// Stacks may take one part in this many of the card's memory.
const STACK_SHARE: usize = 8;
const MOST_SCRATCH_BYTES: usize = 1 << 30;

impl Device {
    /// Refuses a kernel whose stack, which also holds the values that overflow the registers, would
    /// take too much of the card.
    pub(crate) fn admit_stack(&self, bytes: usize) -> Result<()> {
        let most = (self.memory / STACK_SHARE / self.resident_threads.max(1)).max(FREE_STACK_BYTES);
        if bytes <= most {
            return Ok(());
        }
        Err(Error::LargeStack { bytes, most, threads: self.resident_threads })
    }
}

/// The local arrays of one launch, with a grid of only as many threads as they have room for.
pub(crate) struct Scratch {
    pub(crate) buffer: Buffer,
    pub(crate) grid: Grid,
}

impl Scratch {
    /// Makes do with fewer threads, down to one or to one `group`, where the card is short of memory.
    pub(crate) fn new(
        device: &'static Device,
        bytes_per_thread: usize,
        invocations: usize,
        group: Option<usize>,
    ) -> Result<Self> {
        let useful = invocations.min(device.resident_threads).next_power_of_two();
        let mut threads = useful.min(MOST_SCRATCH_BYTES / bytes_per_thread);
        loop {
            let grid = Grid::at_most(threads, group);
            match Buffer::new(device, grid.thread_count() * bytes_per_thread) {
                Err(Error::OutOfMemory(_)) if threads / 2 >= group.unwrap_or(1) => threads /= 2,
                outcome => return Ok(Self { buffer: outcome?, grid }),
            }
        }
    }
}
