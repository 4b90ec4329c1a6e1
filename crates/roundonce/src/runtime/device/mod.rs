//! Stages that run wholly on a device. Their launches are queued, and nothing comes back to the host.

mod maps;
mod multiplying;
mod reducing;
mod space;
mod sweeping;
mod taking;

pub(super) use maps::transfer_packed;

use super::cache::Compiled;
use super::elementwise::packed_copy;
use super::pool::Threads;
use crate::array::layout::Few;
use crate::array::{Allocation, RawView};
use crate::device::{Argument, Place};
use crate::loops::device::{DeviceKernel, Task};
use crate::{DType, Result};
use roundonce_ir::Module;
use space::Tracks;

/// About so many invocations keep the largest GPUs busy.
const BUSY: usize = 1 << 18;
/// The invocations of a group.
const GROUP: usize = Module::GROUP as usize;
/// The most bytes of an input that is brought over from the host whole, and of the rows of exact sums.
const MOST_BYTES: usize = 1 << 30;

/// One stage of a call. Those of its methods that give false have found it past a limit of the kernels.
#[derive(Clone, Copy)]
pub(super) struct OnDevice<'a> {
    pub code: &'a Compiled,
    pub scalars: &'a [u64],
    pub place: Place,
    pub threads: Threads,
}

impl OnDevice<'_> {
    /// Calls `work` on the arrays, with a copy on the device in place of each that is on the host.
    ///
    /// # Safety
    ///
    /// They are readable.
    pub(super) unsafe fn with_arrays(
        &self,
        arrays: &[RawView],
        work: impl FnOnce(&[RawView]) -> Result<bool>,
    ) -> Result<bool> {
        let (mut arrays, mut copies) = (Few::from_iter(arrays.iter().cloned()), Vec::new());
        for array in arrays.iter_mut().filter(|it| it.place == Place::Host) {
            if array.layout.reach().len().min(array.layout.len * array.dtype().size()) > MOST_BYTES
            {
                return Ok(false);
            }
            // SAFETY: the caller vouches for the array.
            let copy = unsafe { packed_copy(array, self.place, self.threads)? };
            *array = copy.raw().broadcast_to(array.shape());
            copies.push(copy);
        }
        work(&arrays)
    }

    fn temporary(&self, dtype: DType, length: usize) -> Result<Allocation> {
        Allocation::temporary(self.place, dtype, &[length])
    }

    /// Launches so many invocations, or for a task with groups the next whole count of those.
    ///
    /// # Safety
    ///
    /// The tracks and the arguments are what the task takes, and their memory is as it needs.
    unsafe fn launch<'a>(
        &self,
        (task, tracks): (Task, &Tracks),
        own: impl IntoIterator<Item = Argument<'a>>,
        count: usize,
    ) -> Result<()> {
        let count = if task.has_groups() { count.next_multiple_of(GROUP) } else { count };
        let kernel = DeviceKernel { footprint: tracks.footprint.clone(), task };
        let program = self.code.on_device(self.place, kernel)?;
        let mut args = tracks.arguments.clone();
        args.extend(self.scalars.iter().copied().map(Argument::Scalar).chain(own));
        // SAFETY: the caller's promises are passed on.
        unsafe { program.launch(&args, count) }
    }
}

fn counts<const N: usize>(numbers: [usize; N]) -> impl Iterator<Item = Argument<'static>> {
    numbers.into_iter().map(|number| Argument::Scalar((number as u32).into()))
}

fn buffer(memory: &Allocation) -> Argument<'static> {
    Argument::Packed(memory.raw().first)
}

/// The lanes of a group that share so many terms, of which each takes several.
fn lanes_for(terms: usize) -> usize {
    terms.div_ceil(8).next_power_of_two().min(GROUP)
}
