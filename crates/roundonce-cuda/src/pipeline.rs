//! Work in chunks, on several streams at once.
//!
//! While the device copies and computes two chunks, the host unpacks an earlier one and packs the
//! next. So the memory that a job takes on the card does not depend on its length.

use crate::device::lock;
use crate::memory::Pinned;
use crate::{Buffer, Device, Error, Result, Stream};
use std::collections::VecDeque;
use std::ops::Range;

/// One chunk each for the copy in, the copy out and the host.
const DEPTH: usize = 3;
/// Long enough to hide the calls that a chunk takes.
const CHUNK_BYTES: usize = 16 << 20;
/// Chunks of a multiple of this many positions keep every array aligned for the widest access.
pub(crate) const ALIGNMENT: usize = 16;
/// Pinning memory takes far longer than copying it, so this much is kept between calls.
const IDLE_BYTES: usize = 64 << 20;
const IDLE_SLOTS: usize = 64;

/// Moves a range of positions between an array on the host and packed, aligned memory.
pub type Transfer<'a> = &'a dyn Fn(Range<usize>, *mut u8);

/// A stream, and the memory for its chunk. The stream comes first, so that it is waited for first.
pub(crate) struct Slot {
    pub(crate) stream: Stream,
    pub(crate) pinned: Pinned,
    pub(crate) staging: Buffer,
}

impl Slot {
    fn weight(&self) -> usize {
        self.pinned.len.max(self.staging.size())
    }
}

/// The bytes that a chunk needs.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) pinned: usize,
    pub(crate) staging: usize,
}

impl Device {
    /// The smallest idle slot with this much room, or a new one.
    fn slot(&'static self, room: Room) -> Result<Slot> {
        let _current = self.enter()?;
        let mut idle = lock(&self.idle);
        let fits =
            |slot: &Slot| slot.pinned.len >= room.pinned && slot.staging.size() >= room.staging;
        let fitting = (0..idle.len()).filter(|&index| fits(&idle[index]));
        if let Some(index) = fitting.min_by_key(|&index| idle[index].weight()) {
            return Ok(idle.remove(index));
        }
        drop(idle);
        // Coarse sizes let jobs of nearly the same length share slots.
        let coarse = |len: usize| len.next_multiple_of(len.next_power_of_two().div_ceil(8));
        let staging = Buffer::new(self, coarse(room.staging))?;
        let pinned = Pinned::new(self, coarse(room.pinned))?;
        Ok(Slot { stream: Stream::new(self)?, pinned, staging })
    }

    /// Takes back slots that have no work left, in place of the oldest if there are too many.
    fn keep(&self, slots: impl IntoIterator<Item = Slot>) {
        let mut surplus = Vec::new();
        let mut idle = lock(&self.idle);
        idle.extend(slots);
        while idle.len() > IDLE_SLOTS || idle.iter().map(Slot::weight).sum::<usize>() > IDLE_BYTES {
            surplus.push(idle.remove(0));
        }
        drop(idle);
    }

    /// The slots for `count` positions, and the length of a chunk that memory allows.
    fn slots(
        &'static self,
        count: usize,
        shortest: usize,
        room: impl Fn(usize) -> Room,
    ) -> Result<(Vec<Slot>, usize)> {
        let bytes = |len| room(len).pinned.max(room(len).staging);
        let growth = (bytes(2 * ALIGNMENT) - bytes(ALIGNMENT)) / ALIGNMENT;
        let mut chunk = CHUNK_BYTES.checked_div(growth).unwrap_or(count).min(count);
        loop {
            chunk = chunk.max(shortest).next_multiple_of(ALIGNMENT);
            let slots = (0..count.div_ceil(chunk).min(DEPTH)).map(|_| self.slot(room(chunk)));
            match slots.collect() {
                Ok(slots) => return Ok((slots, chunk)),
                Err(Error::OutOfMemory(_)) if growth > 0 && chunk >= shortest + ALIGNMENT => {
                    chunk /= 2
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Covers `range` in chunks of at least `shortest`. `start` queues the work of one on its slot,
    /// and `finish` is called in order, once that is complete. It all runs after the work in the
    /// calling thread's queue, and none is left running on return.
    pub(crate) fn in_chunks(
        &'static self,
        range: Range<usize>,
        shortest: usize,
        room: impl Fn(usize) -> Room,
        start: impl Fn(&Slot, Range<usize>) -> Result<()>,
        finish: impl Fn(&Slot, Range<usize>),
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let (mut started, mut finished) = (range.start, range.start);
        let earlier = self.stream()?.mark()?;
        let (mut free, chunk) = self.slots(range.len(), shortest, &room)?;
        free.iter().try_for_each(|slot| slot.stream.follow(&earlier))?;
        let next = |position: usize| position..position + chunk.min(range.end - position);
        let mut busy = VecDeque::new();
        loop {
            if started < range.end
                && let Some(slot) = free.pop()
            {
                start(&slot, next(started))?;
                started = next(started).end;
                busy.push_back(slot);
            } else if let Some(slot) = busy.pop_front() {
                slot.stream.synchronize()?;
                finish(&slot, next(finished));
                finished = next(finished).end;
                free.push(slot);
            } else {
                self.keep(free);
                return Ok(());
            }
        }
    }

    /// Copies in `len` bytes, which `pack` gives in ranges that start at multiples of 16.
    ///
    /// # Safety
    ///
    /// The bytes at `address` are allocated, and nothing else uses them meanwhile.
    pub unsafe fn upload(
        &'static self,
        address: u64,
        len: usize,
        pack: Transfer<'_>,
    ) -> Result<()> {
        let start = |slot: &Slot, range: Range<usize>| {
            pack(range.clone(), slot.pinned.first);
            // SAFETY: the slot has room for the range, and the caller vouches for the address.
            unsafe {
                slot.stream.copy_in(address + range.start as u64, slot.pinned.first, range.len())
            }
        };
        self.in_chunks(0..len, 1, pinned_only, start, |_, _| {})
    }

    /// Copies out `len` bytes, which `unpack` takes in ranges that start at multiples of 16.
    ///
    /// # Safety
    ///
    /// The bytes at `address` are allocated, and nothing writes to them meanwhile.
    pub unsafe fn download(
        &'static self,
        address: u64,
        len: usize,
        unpack: Transfer<'_>,
    ) -> Result<()> {
        // SAFETY: the slot has room for the range, and the caller vouches for the address.
        let start = |slot: &Slot, range: Range<usize>| unsafe {
            slot.stream.copy_out(slot.pinned.first, address + range.start as u64, range.len())
        };
        let finish = |slot: &Slot, range| unpack(range, slot.pinned.first);
        self.in_chunks(0..len, 1, pinned_only, start, finish)
    }
}

fn pinned_only(pinned: usize) -> Room {
    Room { pinned, staging: 0 }
}
