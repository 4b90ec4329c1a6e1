//! Memory for an array in any place.

use super::layout::Layout;
use super::owned::Array;
use super::view::RawView;
use crate::device::{Device, Memory, Place, pool};
use crate::{DType, Result};

/// A cache line. XLA also copies an array on the host that is aligned to less.
const ALIGNMENT: usize = 64;

/// An array that is packed in C order. Its elements hold anything at first.
pub struct Allocation {
    raw: RawView,
    _memory: Memory,
}

impl Allocation {
    /// Allocates it.
    pub fn new(place: Place, dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::with(place, dtype, shape, |device, bytes| {
            pool::making_room(|| device.allocate(bytes))
        })
    }

    /// One that lasts no longer than a call. On a device it comes from a pool.
    pub(crate) fn temporary(place: Place, dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::with(place, dtype, shape, pool::borrow)
    }

    fn with(
        place: Place,
        dtype: DType,
        shape: &[usize],
        on_device: fn(&'static dyn Device, usize) -> Result<Memory>,
    ) -> Result<Self> {
        let layout = Layout::c_order(dtype, shape)?;
        let bytes = layout.len * dtype.size();
        let memory = match place.device()? {
            Some(device) => on_device(device, bytes)?,
            None => {
                // SAFETY: only the unsafe methods of `RawView` reach the bytes.
                let padded = unsafe { Array::uninitialized(DType::U8, &[bytes + ALIGNMENT])? };
                let first = padded.raw().first.map_addr(|it| it.next_multiple_of(ALIGNMENT));
                Memory { first, _owner: Box::new(padded) }
            }
        };
        Ok(Self { raw: RawView { first: memory.first, layout, place }, _memory: memory })
    }

    /// Where it lies.
    pub fn raw(&self) -> &RawView {
        &self.raw
    }
}
