//! Memory that one thread uses again for each block.

use crate::array::layout::Layout;
use crate::array::{Allocation, RawView};
use crate::device::Place;
use crate::{DType, Result};

/// An odd number of cache lines, by which arrays of one length are moved apart. They would otherwise
/// compete for one set of the cache.
const STAGGER: usize = 5 * 64;

/// The memory for one thread's blocks. Each block asks for the same sizes in the same order.
#[derive(Default)]
pub struct Scratch {
    slots: Vec<Allocation>,
    /// The slots before this one are in use.
    pub(super) used: usize,
}

impl Scratch {
    /// A packed array, which lasts until its slot is no longer in use.
    pub(super) fn take(&mut self, place: Place, dtype: DType, shape: &[usize]) -> Result<RawView> {
        let (layout, offset) = (Layout::c_order(dtype, shape)?, self.used % 12 * STAGGER);
        let bytes = offset + layout.len * dtype.size();
        let fits = |slot: &Allocation| slot.raw().place == place && slot.raw().layout.len >= bytes;
        if !self.slots.get(self.used).is_some_and(fits) {
            let slot = Allocation::temporary(place, DType::U8, &[bytes])?;
            if place == Place::Host {
                // SAFETY: the bytes are new. Safe code is given them to fill, so they must be set.
                unsafe { slot.raw().first.write_bytes(0, bytes) };
            }
            self.slots.splice(self.used..self.slots.len().min(self.used + 1), [slot]);
        }
        self.used += 1;
        Ok(RawView {
            first: self.slots[self.used - 1].raw().first.wrapping_add(offset),
            layout,
            place,
        })
    }
}
