//! Computes the stored stages, and then the results.

use super::scratch::Scratch;
use super::state::{Schedule, Value};
use super::storing::MAX_DEPTH;
use super::worker::Worker;
use crate::Result;
use crate::array::layout::Few;
use crate::array::{Allocation, Block, Grid, RawView};
use crate::device::Place;
use crate::plan::{Arrangement, Sweep};
use crate::runtime::elementwise::{distinct_shapes, execute, is_clobbered, packed_copy};
use crate::runtime::pool::Threads;

impl Schedule<'_> {
    /// Computes each result into its output.
    ///
    /// # Safety
    ///
    /// As for [`execute`], with the arguments that the extents were worked out from.
    pub(crate) unsafe fn run(&mut self, outputs: &[&RawView]) -> Result<()> {
        let shapes = distinct_shapes(outputs);
        let last = self.extents.len();
        // SAFETY: the caller's promises are passed on, and no block reads what another has written.
        unsafe {
            let reads_elsewhere =
                self.extents.iter().any(|it| it.arrangement.is_some() || it.contraction.is_some());
            if reads_elsewhere {
                self.copy_overlapping_arguments(outputs, false)?;
            }
            if let Some(stage) = self.only_result(outputs) {
                return self.prepare_with(&shapes, Some((stage, outputs[0])));
            }
            self.prepare(&shapes)?;
            if !reads_elsewhere && self.resident_inputs(last).is_none() {
                let is_local = matches!(shapes[..], [only] if self.stays_in_block(only));
                self.copy_overlapping_arguments(outputs, is_local)?;
            }
            self.fill(last, outputs)
        }
    }

    /// The reduction or product that is the only result, if it can be rounded straight into the output.
    fn only_result(&self, outputs: &[&RawView]) -> Option<usize> {
        let ([output], stage) = (outputs, self.extents.len().checked_sub(1)?) else { return None };
        let (input, extents) = (self.plan.result_map().repeated_input(0)?, &self.extents[stage]);
        // A group out of range must be found before anything is written.
        let may_fail_late =
            matches!(extents.sweep, Some((_, Sweep::Groups(_)))) && extents.result.len() > 1;
        let suits = self.input(stage + 1, input) == self.arguments() + stage
            && self.plan.stages[stage].combines_terms()
            && (output.place, self.place) == (Place::Host, Place::Host)
            && output.layout.contiguous
            && output.shape() == &extents.result[..]
            && (0..self.arguments())
                .all(|it| self.resident(it).is_none_or(|it| !it.overlaps(output)));
        (suits && !may_fail_late).then_some(stage)
    }

    /// Computes the stages that are stored, for results of these shapes.
    ///
    /// # Safety
    ///
    /// The resident arguments are readable.
    pub(crate) unsafe fn prepare(&mut self, results: &[&[usize]]) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.prepare_with(results, None) }
    }

    /// The same, where a reduction may be stored in a given output.
    ///
    /// # Safety
    ///
    /// As for [`prepare`](Self::prepare), and for [`Worker::reduce`] of that output.
    unsafe fn prepare_with(
        &mut self,
        results: &[&[usize]],
        target: Option<(usize, &RawView)>,
    ) -> Result<()> {
        (0..self.extents.len()).for_each(|stage| self.find_view(stage));
        let arguments = self.arguments();
        if self.extents.len() <= MAX_DEPTH
            && (arguments..self.values.len()).all(|it| self.is_in_memory(it))
        {
            return Ok(());
        }
        let stored = self.choose_stored(results, target.map(|it| it.0));
        // For each value, the last stored stage that reads it, perhaps through lazy ones.
        let mut last_reader = Few::from_elem(0, self.values.len());
        for index in (0..=stored.len()).rev() {
            let reader = if stored.get(index) == Some(&false) {
                last_reader[arguments + index]
            } else {
                index
            };
            for input in &self.plan.stage(index).inputs {
                last_reader[input.source] = last_reader[input.source].max(reader);
            }
        }
        for (index, &is_stored) in stored.iter().enumerate() {
            self.find_view(index);
            // SAFETY: the arguments are readable, and so are the earlier stages.
            unsafe { self.check_indices(index)? };
            if !is_stored {
                continue;
            }
            if let Some((_, output)) = target.filter(|it| it.0 == index) {
                // SAFETY: the earlier stages are readable, and the caller vouches for the rest.
                return unsafe {
                    Worker::new(self, &mut Scratch::default(), self.threads).reduce(
                        index,
                        &Block::whole(output.shape()),
                        output,
                    )
                };
            }
            // SAFETY: the arguments are readable, and so are the earlier stages.
            let result = unsafe { self.store(index)? };
            self.values[arguments + index] = Value::Resident(result.raw().clone(), Some(result));
            for earlier in (arguments..arguments + index).filter(|&it| last_reader[it] == index) {
                self.values[earlier] = Value::Absent;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// What is resident is readable.
    unsafe fn store(&self, index: usize) -> Result<Allocation> {
        let (stage, shape) = (&self.plan.stages[index], &self.extents[index].result);
        let mut scratch = Scratch::default();
        // SAFETY: the result is new, and is written whole before it is copied.
        unsafe {
            if stage.combines_terms() && self.stays_on_device() {
                let result = Allocation::temporary(self.place, stage.dtype, shape)?;
                let mut worker = Worker::new(self, &mut scratch, self.threads);
                if worker.reduce_on_device(index, result.raw())? {
                    return Ok(result);
                }
            }
            // The host puts together the reductions and products that a device has not taken.
            let place = if stage.combines_terms() { Place::Host } else { self.place };
            let result = Allocation::temporary(place, stage.dtype, shape)?;
            let mut worker = Worker::new(self, &mut scratch, self.threads);
            if stage.combines_terms() {
                worker.reduce(index, &Block::whole(shape), result.raw())?;
            } else if stage.view().is_some() {
                worker.each_block(&self.grid(shape), |worker, block| {
                    let output = result.raw().block(&block);
                    let elements = worker.piece(self.arguments() + index, block)?;
                    worker.copy(index, &elements, &output)
                })?;
            } else {
                self.fill(index, &[result.raw()])?;
            }
            if place == self.place {
                Ok(result)
            } else {
                packed_copy(result.raw(), self.place, self.threads)
            }
        }
    }

    /// Refuses an index out of range, if the stage is a `take`, before any output is written.
    ///
    /// # Safety
    ///
    /// What is resident is readable.
    unsafe fn check_indices(&self, stage: usize) -> Result<()> {
        let Some(Arrangement::Taken { axis }) = self.extents[stage].arrangement else {
            return Ok(());
        };
        let (grid, mut scratch) =
            (self.grid(self.describe(self.input(stage, 1)).1), Scratch::default());
        // One thread, so that the same index is named every time.
        let mut worker = Worker::new(self, &mut scratch, Threads::ONE);
        worker.each_block(&grid, |worker, block| {
            // SAFETY: the blocks are those of the indices.
            unsafe { worker.indices(stage, axis, block) }.map(drop)
        })
    }

    /// Runs the map of a stage over the whole of its outputs.
    ///
    /// # Safety
    ///
    /// As for [`execute`], and no block reads what another writes.
    unsafe fn fill(&self, stage: usize, outputs: &[&RawView]) -> Result<()> {
        if let Some(inputs) = self.resident_inputs(stage) {
            // SAFETY: the caller's promises are passed on.
            return unsafe {
                execute(&self.code[stage], self.threads, &inputs, outputs, &self.scalars)
            };
        }
        let mut scratch = Scratch::default();
        let mut worker = Worker::new(self, &mut scratch, self.threads);
        for shape in distinct_shapes(outputs) {
            let is_in_memory =
                self.plan.stage(stage).inputs.iter().all(|it| self.is_in_memory(it.source));
            let grid = if is_in_memory {
                Grid::contiguous(shape, usize::MAX)
            } else {
                self.grid_for(stage, shape)
            };
            worker.each_block(&grid, |worker, block| {
                let part =
                    |output: &&RawView| (output.shape() == shape).then(|| output.block(&block));
                // SAFETY: the blocks of the outputs are disjoint.
                unsafe { worker.map(stage, shape, &block, outputs.iter().map(part)) }
            })?;
        }
        Ok(())
    }

    /// Whether each lazy reduction reads only the block of this shape that it is computed for.
    fn stays_in_block(&self, shape: &[usize]) -> bool {
        let (block, stages) = (
            self.grid_for(self.extents.len(), shape).block(0),
            self.plan.stages.iter().zip(&self.extents),
        );
        stages.zip(self.arguments()..).all(|((stage, extents), value)| {
            let is_aligned = || extents.domain[..] == *shape && extents.result.len() == shape.len();
            stage.reduction().is_none()
                || self.resident(value).is_some()
                || is_aligned() && extents.terms_of(&block.project(&extents.result)) == block
        })
    }

    /// Replaces each argument that overlaps an output with a copy. One that is exactly an output needs
    /// none if the call `is_local`, so that a block reads only the positions that it writes.
    ///
    /// # Safety
    ///
    /// The resident arguments are readable.
    unsafe fn copy_overlapping_arguments(
        &mut self,
        outputs: &[&RawView],
        is_local: bool,
    ) -> Result<()> {
        for argument in 0..self.arguments() {
            let Some(view) = self.resident(argument) else { continue };
            let overlaps = || outputs.iter().any(|output| view.overlaps(output));
            if if is_local { is_clobbered(view, outputs) } else { overlaps() } {
                // SAFETY: the argument is readable.
                let copy = unsafe { packed_copy(view, view.place, self.threads)? };
                let repeated = copy.raw().broadcast_to(view.shape());
                self.values[argument] = Value::Resident(repeated, Some(copy));
            }
        }
        Ok(())
    }
}
