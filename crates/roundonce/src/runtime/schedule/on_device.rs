//! The stages that a device computes whole, from inputs that are all in memory.

use super::state::Schedule;
use super::worker::Worker;
use crate::array::layout::{Few, size};
use crate::array::{Block, RawView};
use crate::device::Place;
use crate::runtime::device::OnDevice;
use crate::{ErrorKind, Result};

impl Schedule<'_> {
    /// Whether the values of the call stay on a device from stage to stage.
    pub(super) fn stays_on_device(&self) -> bool {
        self.place != Place::Host && !self.streams()
    }

    fn on_device(&self, stage: usize) -> OnDevice<'_> {
        let scalars = &self.scalars[..self.code[stage].map().scalar_types.len()];
        OnDevice { code: &self.code[stage], scalars, place: self.place, threads: self.threads }
    }
}

impl Worker<'_> {
    /// Computes all of a reduction or a product. It gives false if that is a quantile, or is empty, or too large for the
    /// kernels or for the device's memory, so that the host must put it together.
    ///
    /// # Safety
    ///
    /// What is resident is readable. The output is new, and packed on the device.
    pub(super) unsafe fn reduce_on_device(
        &mut self,
        stage: usize,
        output: &RawView,
    ) -> Result<bool> {
        let (schedule, extents) = (self.schedule, &self.schedule.extents[stage]);
        let terms = extents.contraction.as_ref().map_or(&extents.domain[..], |it| it.space());
        let is_quantile =
            schedule.plan.stages[stage].reduction().is_some_and(|it| it.fold.is_quantile());
        if size(terms) == 0 || output.layout.len == 0 || is_quantile {
            return Ok(false);
        }
        let device = schedule.on_device(stage);
        let work = |inputs: &[RawView]| {
            let fold = || schedule.plan.stages[stage].reduction().expect("the stage reduces").fold;
            // SAFETY: the inputs are on the device, and the caller vouches for the output.
            unsafe {
                match (&extents.contraction, extents.sweep) {
                    (Some(contraction), _) => device.multiply(contraction, inputs, output),
                    (_, Some(_)) => device.sweep((fold(), extents), inputs, output),
                    _ => device.reduce((fold(), extents), inputs, output),
                }
            }
        };
        let inputs = schedule.plan.stages[stage].inputs.iter().map(|input| {
            // SAFETY: the block is all of the value.
            unsafe { self.piece(input.source, Block::whole(schedule.describe(input.source).1)) }
        });
        // SAFETY: a piece is readable.
        let outcome = inputs
            .collect::<Result<Few<_>>>()
            .and_then(|it| unsafe { device.with_arrays(&it, work) });
        outcome
            .or_else(|error| if error.kind() == ErrorKind::Memory { Ok(false) } else { Err(error) })
    }

    /// Gathers from some `rows` of the input, which span the axis, by a block of the indices. It gives
    /// false if they are too large for the kernel.
    ///
    /// # Safety
    ///
    /// As for [`take`](Self::take). The indices have been checked, and the output is on the device.
    pub(super) unsafe fn take_on_device(
        &mut self,
        (stage, axis): (usize, usize),
        [rows, of_indices]: [Block; 2],
        output: &RawView,
    ) -> Result<bool> {
        let (schedule, device) = (self.schedule, self.schedule.on_device(stage));
        // SAFETY: the caller's promises are passed on.
        unsafe {
            let elements = self.piece(schedule.input(stage, 0), rows)?;
            let indices = self.piece(schedule.input(stage, 1), of_indices)?;
            device
                .with_arrays(&[elements, indices], |it| device.take([&it[0], &it[1]], axis, output))
        }
    }
}
