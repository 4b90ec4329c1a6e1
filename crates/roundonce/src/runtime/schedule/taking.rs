//! `take`: the elements at an array of indices, gathered one block at a time.

use super::state::Schedule;
use super::worker::Worker;
use crate::array::layout::{Shape, locate, size};
use crate::array::{Block, RawView};
use crate::device::Place;
use crate::plan::checked_index;
use crate::runtime::transfer::Walk;
use crate::{DType, Result};

impl Schedule<'_> {
    /// Whether the elements that a stage takes from are on a device, so that it gathers them there.
    pub(super) fn takes_on_device(&self, stage: usize) -> bool {
        let elements = self.resident(self.input(stage, 0));
        self.stays_on_device() && elements.is_none_or(|it| it.place != Place::Host)
    }
}

impl Worker<'_> {
    /// A block of the indices of a stage, each checked and counted from the start.
    ///
    /// # Safety
    ///
    /// As for [`piece`](Self::piece), of a block of the indices.
    pub(super) unsafe fn indices(
        &mut self,
        stage: usize,
        axis: usize,
        block: Block,
    ) -> Result<Vec<usize>> {
        let Schedule { graph, plan, .. } = self.schedule;
        let extent = self.schedule.describe(self.schedule.input(stage, 0)).1[axis];
        // SAFETY: the caller's promises are passed on, and the indices have one of these two types.
        let indices = unsafe {
            let given = self.piece(self.schedule.input(stage, 1), block)?;
            let packed = self.packed(given, Place::Host)?;
            if packed.dtype() == DType::I32 {
                widened::<i32>(&packed)
            } else {
                widened::<i64>(&packed)
            }
        };
        // A sign is set only for an index that is negative or too large. Such a loop vectorises.
        let signs = indices
            .iter()
            .fold(0, |any, &index| any | index | (extent as i64 - 1).wrapping_sub(index));
        if signs >= 0 {
            return Ok(indices.into_iter().map(|index| index as usize).collect());
        }
        let (check, span) =
            (|index: i64| checked_index(index.into(), axis, extent), plan.stages[stage].span);
        indices
            .into_iter()
            .map(check)
            .collect::<Result<_>>()
            .map_err(|it| it.within(graph.source(span)).at(span))
    }

    /// # Safety
    ///
    /// As for [`assemble`](Self::assemble).
    pub(super) unsafe fn take(
        &mut self,
        stage: usize,
        axis: usize,
        block: &Block,
        output: &RawView,
    ) -> Result<()> {
        let (schedule, input) = (self.schedule, self.schedule.input(stage, 0));
        let own = axis..axis + schedule.describe(schedule.input(stage, 1)).1.len();
        let around = |all: &Shape, middle: usize| {
            Shape::from([&all[..axis], &[middle], &all[own.end..]].concat())
        };
        let rows = |first, count| Block {
            start: around(&block.start, first),
            shape: around(&block.shape, count),
        };
        let of_indices = Block {
            start: block.start[own.clone()].into(),
            shape: block.shape[own.clone()].into(),
        };
        // SAFETY: the indices have been checked, and the output has a row for each.
        unsafe {
            if output.place != Place::Host {
                let blocks = [rows(0, schedule.describe(input).1[axis]), of_indices];
                if self.take_on_device((stage, axis), blocks, output)? {
                    return Ok(());
                }
                let on_host = self.scratch.take(Place::Host, output.dtype(), output.shape())?;
                self.take(stage, axis, block, &on_host)?;
                return self.copy(stage, &on_host, output);
            }
            let indices = self.indices(stage, axis, of_indices)?;
            let (first, count) = match schedule.resident(input) {
                Some(whole) if whole.place == Place::Host => (0, whole.shape()[axis]),
                _ => {
                    let first = indices.iter().copied().min().unwrap_or(0);
                    (first, indices.iter().max().map_or(0, |last| last - first + 1))
                }
            };
            if schedule.resident(input).is_some()
                || rows(first, count).elements() / 16 <= schedule.limit
            {
                let mut elements = self.piece(input, rows(first, count))?;
                if elements.place != Place::Host {
                    elements = self.packed(elements, Place::Host)?;
                }
                gather(&elements, axis, first, &indices, output.first);
                return Ok(());
            }
            // They lie too far apart to read or compute all that is between them.
            let output = output.clone().reshaped(&around(&block.shape, indices.len()))?;
            indices.iter().enumerate().try_for_each(|(place, &index)| {
                let mut target = Block::whole(&around(&block.shape, 1));
                target.start[axis] = place;
                self.briefly(|worker| {
                    let row = worker.piece(input, rows(index, 1))?;
                    worker.copy(stage, &row, &output.block(&target))
                })
            })
        }
    }
}

/// # Safety
///
/// The array is packed on the host, and its elements are of this type.
unsafe fn widened<T: Into<i64>>(array: &RawView) -> Vec<i64> {
    let first = array.first.cast::<T>();
    // SAFETY: it has so many elements.
    (0..array.layout.len).map(|at| unsafe { first.add(at).read_unaligned().into() }).collect()
}

/// Packs the rows of `elements` at these indices along an axis, which starts at the index `first`.
///
/// # Safety
///
/// The elements are readable on the host, and hold those rows. The output is aligned, with room for them.
unsafe fn gather(
    elements: &RawView,
    axis: usize,
    first: usize,
    indices: &[usize],
    mut output: *mut u8,
) {
    let (shape, strides, bytes) = (elements.shape(), elements.strides(), elements.dtype().size());
    let (mut outer, origin) =
        (Shape::from_elem(0, axis), Shape::from_elem(0, shape.len() - axis - 1));
    let row = Walk { shape: &shape[axis + 1..], start: &origin, count: size(&shape[axis + 1..]) };
    for position in 0..size(&shape[..axis]) {
        locate(&shape[..axis], position, &mut outer);
        let offset: isize =
            outer.iter().zip(strides).map(|(&index, stride)| index as isize * stride).sum();
        let (start, step) = (elements.first.wrapping_offset(offset), strides[axis]);
        let rows =
            indices.iter().map(move |index| start.wrapping_offset((index - first) as isize * step));
        // SAFETY: each row lies within the elements, and has its own place in the output.
        unsafe {
            match (row.count, bytes) {
                (1, 1) => pick::<u8>(rows, output),
                (1, 2) => pick::<u16>(rows, output),
                (1, 4) => pick::<u32>(rows, output),
                (1, _) => pick::<u64>(rows, output),
                (count, _) => rows.enumerate().for_each(|(place, at)| {
                    row.gather(at, &strides[axis + 1..], bytes, output.add(place * count * bytes))
                }),
            }
        }
        output = output.wrapping_add(indices.len() * row.count * bytes);
    }
}

/// # Safety
///
/// Each address is that of a readable `T`, and the output is aligned, with room for them all.
unsafe fn pick<T>(addresses: impl Iterator<Item = *mut u8>, output: *mut u8) {
    for (place, address) in addresses.enumerate() {
        // SAFETY: the caller vouches for both.
        unsafe { output.cast::<T>().add(place).write(address.cast::<T>().read_unaligned()) };
    }
}
