//! Bounds the memory that a kernel takes for each of its threads.
//!
//! The driver sets aside a kernel's stack for every thread that the card can hold, however few are
//! launched, and keeps it. An H100 holds 270,336 threads, so a stack of 256 KiB would take 66 GiB.

use crate::{Device, Error, Grid, Result};

/// The stack that each thread has from the start. Larger local arrays go to scratch memory.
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

/// A grid of only as many threads as have room for their local arrays, and what `reserve` gives for
/// that many bytes. Where the card is short of memory it has fewer, down to one or to one `group`.
pub(crate) fn fit_scratch<T>(
    device: &Device,
    bytes_per_thread: usize,
    invocations: usize,
    group: Option<usize>,
    mut reserve: impl FnMut(usize) -> Result<T>,
) -> Result<(Grid, T)> {
    let useful = invocations.min(device.resident_threads).next_power_of_two();
    let mut threads = useful.min(MOST_SCRATCH_BYTES / bytes_per_thread);
    loop {
        let grid = Grid::at_most(threads, group);
        match reserve(grid.thread_count() * bytes_per_thread) {
            Err(Error::OutOfMemory(_)) if threads / 2 >= group.unwrap_or(1) => threads /= 2,
            outcome => return Ok((grid, outcome?)),
        }
    }
}
