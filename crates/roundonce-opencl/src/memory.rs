//! A device's memory, and copies.
//!
//! OpenCL's buffers have no addresses, but the layers above compute with some. So each buffer gets a
//! range of made-up ones, which is turned back into the buffer and an offset when it is used.

use crate::driver::{Handle, check_process, failed_in, lock, queued};
use crate::{Context, Error, Result};
use cl3::command_queue::{enqueue_copy_buffer, enqueue_read_buffer, enqueue_write_buffer};
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use cl3::types::CL_BLOCKING;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr::{null, null_mut};

/// On a 64-bit host no real address is this high, so a mistaken use faults.
const FIRST_ADDRESS: usize = 1 << (usize::BITS - 4);
const ALIGNMENT: usize = 256;
/// A copy passes through this much of the host's memory at a time, which stays in the cache.
const TRANSFER_BYTES: usize = 4 << 20;
/// Freed buffers are kept for reuse up to these limits, since drivers are slow to allocate.
const IDLE_BYTES: usize = 64 << 20;
const IDLE_BUFFERS: usize = 64;

/// Moves a range of positions between an array on the host and packed, aligned memory.
pub type Transfer<'a> = &'a dyn Fn(Range<usize>, *mut u8);

#[derive(Clone, Copy)]
struct Allocation {
    handle: Handle,
    address: usize,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct Allocations {
    live: BTreeMap<usize, Allocation>,
    /// The oldest is first. The queue is in order, so earlier work on one is done before any later.
    idle: VecDeque<Allocation>,
    used_addresses: usize,
}

impl Allocations {
    fn reserve_addresses(&mut self, bytes: usize) -> Result<usize> {
        // The gap keeps the end of one buffer from being the start of the next.
        let span = (bytes / ALIGNMENT + 1).checked_mul(ALIGNMENT);
        let used = span.and_then(|span| span.checked_add(self.used_addresses));
        let used = used.filter(|used| used.checked_add(FIRST_ADDRESS).is_some());
        let start = std::mem::replace(&mut self.used_addresses, used.ok_or(Error::OutOfMemory)?);
        Ok(FIRST_ADDRESS + start)
    }

    fn take_idle(&mut self, bytes: usize) -> Option<Allocation> {
        self.idle.remove(self.idle.iter().rposition(|idle| idle.bytes == bytes)?)
    }

    /// Keeps a freed buffer if there is room, and gives those to release.
    fn retire(&mut self, address: usize) -> Vec<Allocation> {
        let Some(freed) = self.live.remove(&address) else { return Vec::new() };
        if freed.bytes > IDLE_BYTES {
            return vec![freed];
        }
        self.idle.push_back(freed);
        let mut surplus = Vec::new();
        while self.idle.len() > IDLE_BUFFERS
            || self.idle.iter().map(|idle| idle.bytes).sum::<usize>() > IDLE_BYTES
        {
            surplus.extend(self.idle.pop_front());
        }
        surplus
    }
}

/// Bytes on a device, which hold anything at first. Work that is queued keeps them alive.
pub struct Buffer {
    context: &'static Context,
    address: usize,
}

impl Buffer {
    /// Allocates it. A driver may report a lack of memory only when the buffer is first used.
    pub fn new(context: &'static Context, bytes: usize) -> Result<Self> {
        check_process()?;
        // OpenCL has no empty buffers.
        let (bytes, most) = (bytes.max(1), context.description.most_allocation_bytes);
        if bytes > most {
            return Err(Error::LargeAllocation { bytes, most });
        }
        let reused = lock(&context.allocations).take_idle(bytes);
        let allocation = reused.map_or_else(|| context.allocate(bytes), Ok)?;
        lock(&context.allocations).live.insert(allocation.address, allocation);
        Ok(Self { context, address: allocation.address })
    }

    /// The made-up address of its first byte, which is a multiple of 256.
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if check_process().is_ok() {
            let surplus = lock(&self.context.allocations).retire(self.address);
            self.context.release(surplus);
        }
    }
}

impl Context {
    fn allocate(&self, bytes: usize) -> Result<Allocation> {
        let address = lock(&self.allocations).reserve_addresses(bytes)?;
        let create = |_| {
            // SAFETY: no memory of the host is given.
            unsafe { create_buffer(self.handle.0, CL_MEM_READ_WRITE, bytes, null_mut()) }
                .map_err(failed_in("clCreateBuffer"))
        };
        let handle = self.call(create).or_else(|_| {
            let idle = std::mem::take(&mut lock(&self.allocations).idle);
            self.release(idle);
            self.wait()?;
            self.call(create)
        })?;
        Ok(Allocation { handle: Handle(handle), address, bytes })
    }

    fn release(&self, allocations: impl IntoIterator<Item = Allocation>) {
        for Allocation { handle, .. } in allocations {
            // SAFETY: no table has the buffer any more, and the driver keeps it for queued work.
            let _ = self.call(|_| Ok(unsafe { release_mem_object(handle.0) }));
        }
    }

    /// The buffer that has `bytes` at an address, and their offset in it.
    pub(crate) fn locate(&self, address: usize, bytes: usize) -> Result<(Handle, usize)> {
        check_process()?;
        let allocations = lock(&self.allocations);
        let below = allocations.live.range(..=address).next_back();
        let found = below.map(|(start, allocation)| (allocation, address - start));
        found
            .filter(|(allocation, offset)| offset.saturating_add(bytes) <= allocation.bytes)
            .map(|(allocation, offset)| (allocation.handle, offset))
            .ok_or(Error::UnknownAddress(address))
    }

    /// Copies in `bytes`, which `pack` gives in ranges that start at multiples of 16.
    pub fn upload(&self, address: usize, bytes: usize, pack: Transfer<'_>) -> Result<()> {
        self.in_parts(address, bytes, |buffer, offset, range, host| {
            pack(range.clone(), host);
            self.call(|queue| {
                let (len, host) = (range.len(), host.cast());
                // SAFETY: the host's memory has that length, and the call returns when it is read.
                let event = unsafe {
                    enqueue_write_buffer(
                        queue.0,
                        buffer.0,
                        CL_BLOCKING,
                        offset,
                        len,
                        host,
                        0,
                        null(),
                    )
                };
                queued("clEnqueueWriteBuffer", event)
            })
        })
    }

    /// Copies out `bytes`, which `unpack` takes in ranges that start at multiples of 16.
    pub fn download(&self, address: usize, bytes: usize, unpack: Transfer<'_>) -> Result<()> {
        self.in_parts(address, bytes, |buffer, offset, range, host| {
            self.call(|queue| {
                let (len, host) = (range.len(), host.cast());
                // SAFETY: the host's memory has that length, and the call returns when it is filled.
                let event = unsafe {
                    enqueue_read_buffer(
                        queue.0,
                        buffer.0,
                        CL_BLOCKING,
                        offset,
                        len,
                        host,
                        0,
                        null(),
                    )
                };
                queued("clEnqueueReadBuffer", event)
            })?;
            unpack(range, host);
            Ok(())
        })
    }

    /// Gives `copy` the buffer, and for each part its offset there, its range and room on the host.
    fn in_parts(
        &self,
        address: usize,
        bytes: usize,
        copy: impl Fn(Handle, usize, Range<usize>, *mut u8) -> Result<()>,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let (buffer, offset) = self.locate(address, bytes)?;
        let mut room = vec![0_u128; bytes.min(TRANSFER_BYTES).div_ceil(size_of::<u128>())];
        (0..bytes).step_by(TRANSFER_BYTES).try_for_each(|start| {
            let range = start..bytes.min(start + TRANSFER_BYTES);
            copy(buffer, offset + start, range, room.as_mut_ptr().cast())
        })
    }

    /// Queues a copy between two buffers.
    pub(crate) fn copy(&self, from: usize, to: usize, bytes: usize) -> Result<()> {
        let ((source, from), (target, to)) = (self.locate(from, bytes)?, self.locate(to, bytes)?);
        self.call(|queue| {
            // SAFETY: both buffers are alive, and have these bytes.
            let event = unsafe {
                enqueue_copy_buffer(queue.0, source.0, target.0, from, to, bytes, 0, null())
            };
            queued("clEnqueueCopyBuffer", event)
        })
    }
}
