//! One thread's work on a block: it finds, reads or computes the pieces that the block needs.

use super::scratch::Scratch;
use super::state::{Schedule, Value};
use crate::array::layout::{Few, broadcasts_to};
use crate::array::{Block, Grid, RawView, Source};
use crate::device::Place;
use crate::plan::{Arrangement, Work};
use crate::runtime::elementwise::{copy, execute};
use crate::runtime::pool::Threads;
use crate::{Error, ErrorKind, Result};
use std::collections::HashMap;

/// A smaller block is put together, which is quicker than running a map on each side of its seams.
const SHORTEST_CUT: usize = 64;

pub(crate) struct Worker<'a> {
    pub(super) schedule: &'a Schedule<'a>,
    pub(super) scratch: &'a mut Scratch,
    pub(super) threads: Threads,
    /// The pieces of values that are in the scratch memory.
    known: HashMap<(usize, Block), RawView>,
}

impl<'a> Worker<'a> {
    /// It takes over the scratch memory, with whatever that held.
    pub(crate) fn new(
        schedule: &'a Schedule<'a>,
        scratch: &'a mut Scratch,
        threads: Threads,
    ) -> Self {
        scratch.used = 0;
        Self { schedule, scratch, threads, known: HashMap::new() }
    }

    /// Calls `work` on each block. A lone one keeps the threads, and otherwise they share the blocks.
    pub(super) fn each_block(
        &mut self,
        grid: &Grid,
        work: impl Fn(&mut Worker<'_>, Block) -> Result<()> + Sync,
    ) -> Result<()> {
        self.each_block_at(self.schedule.block_cost(), grid, work)
    }

    /// The same for blocks that each have this cost.
    pub(super) fn each_block_at(
        &mut self,
        cost: usize,
        grid: &Grid,
        work: impl Fn(&mut Worker<'_>, Block) -> Result<()> + Sync,
    ) -> Result<()> {
        let (schedule, count) = (self.schedule, grid.count() as usize);
        if count == 1 {
            return work(self, grid.block(0));
        }
        // On a device, another thread's queue is not ordered with this one's.
        schedule.place.wait()?;
        self.threads.split_items(count, cost, |mut part| {
            let mut scratch = Scratch::default();
            part.try_for_each(|number| {
                work(
                    &mut Worker::new(schedule, &mut scratch, Threads::ONE),
                    grid.block(number as u64),
                )
            })?;
            schedule.place.wait()
        })
    }

    /// The piece of an argument that was read for this block of a result, if any was.
    pub(crate) fn was_read(&self, argument: usize, block: &Block) -> Option<&RawView> {
        let Value::Source(source, _) = self.schedule.values[argument] else { return None };
        let fits = source.shape().len() <= block.shape.len();
        self.known.get(&(argument, fits.then(|| block.project(source.shape()))?))
    }

    /// Computes a block of each result that has this shape, on the host.
    ///
    /// # Safety
    ///
    /// The schedule is prepared, and the block lies within the shape.
    pub(crate) unsafe fn results(
        &mut self,
        shape: &[usize],
        block: &Block,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Few<Option<RawView>>> {
        let types = self.schedule.plan.result_types.iter().enumerate();
        let outputs = types.map(|(result, &dtype)| {
            is_wanted(result)
                .then(|| self.scratch.take(Place::Host, dtype, &block.shape))
                .transpose()
        });
        let outputs = outputs.collect::<Result<Few<_>>>()?;
        let parts =
            self.schedule.plan.parts_of(&Few::from_iter(outputs.iter().map(Option::as_ref)));
        // SAFETY: the outputs are new.
        unsafe { self.map(self.schedule.extents.len(), shape, block, parts.into_iter())? };
        Ok(outputs)
    }

    /// Runs a stage's map on a block of `shape`, into the outputs that are given.
    ///
    /// # Safety
    ///
    /// As for [`execute`], and each output has the shape of the block.
    pub(super) unsafe fn map(
        &mut self,
        stage: usize,
        shape: &[usize],
        block: &Block,
        outputs: impl Iterator<Item = Option<RawView>>,
    ) -> Result<()> {
        let (schedule, outputs) = (self.schedule, Few::from_iter(outputs));
        let code = &schedule.code[stage];
        // On either side of a seam, a joined view can be read where it lies.
        let seam = |part: &Block| {
            let lazy = schedule.plan.stage(stage).inputs.iter().map(|input| input.source);
            lazy.filter(|&it| part.elements() > SHORTEST_CUT && schedule.lazy_view(it).is_some())
                .find_map(|value| {
                    let own =
                        Some(schedule.describe(value).1).filter(|own| broadcasts_to(own, shape))?;
                    let (axis, length) = schedule.seam(value, &part.project(own))?;
                    Some((axis + shape.len() - own.len(), length))
                })
        };
        block.for_each_part(seam, |part, within| {
            let or_empty = |(output, &dtype): (&Option<RawView>, _)| match output {
                Some(output) => output.block(within),
                None => RawView::unread(dtype).with_layout(0, &[0], &[0]),
            };
            let outputs =
                Few::from_iter(outputs.iter().zip(&code.map().result_types).map(or_empty));
            // SAFETY: the pieces broadcast to the part, and the caller vouches for the rest.
            unsafe {
                let inputs = self.inputs(stage, shape, part)?;
                execute(
                    code,
                    self.threads,
                    &Few::from_iter(&inputs),
                    &Few::from_iter(&outputs),
                    &schedule.scalars,
                )
            }
        })
    }

    /// Does some work whose pieces are not needed afterwards, so that their memory is used again.
    pub(super) fn briefly(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (used, known) = (self.scratch.used, std::mem::take(&mut self.known));
        let outcome = work(self);
        (self.scratch.used, self.known) = (used, known);
        outcome
    }

    /// Copies elements of a view with that stage's code.
    ///
    /// # Safety
    ///
    /// As for [`copy`].
    pub(super) unsafe fn copy(&self, stage: usize, from: &RawView, to: &RawView) -> Result<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe { execute(&self.schedule.code[stage], self.threads, &[from], &[to], &[]) }
    }

    /// The elements, packed in C order in this place.
    ///
    /// # Safety
    ///
    /// They are readable.
    pub(super) unsafe fn packed(&mut self, elements: RawView, place: Place) -> Result<RawView> {
        if elements.layout.contiguous && elements.place == place {
            return Ok(elements);
        }
        let packed = self.scratch.take(place, elements.dtype(), elements.shape())?;
        // SAFETY: the copy is new.
        unsafe { copy(&elements, &packed, self.threads) }.map(|()| packed)
    }

    /// # Safety
    ///
    /// As for [`piece`](Self::piece), of a block of the `shape` that the stage's map runs over.
    pub(super) unsafe fn inputs(
        &mut self,
        stage: usize,
        shape: &[usize],
        block: &Block,
    ) -> Result<Few<RawView>> {
        let schedule = self.schedule;
        let input = |(value, piece)| match piece {
            // SAFETY: the piece lies within the value.
            Some(piece) => unsafe { self.piece(value, piece) },
            None => Ok(RawView::unread(schedule.describe(value).0)),
        };
        schedule.reads(stage, shape, block).map(input).collect()
    }

    /// A block of a value, which stays valid for as long as the worker.
    ///
    /// # Safety
    ///
    /// The block lies within the value, and what is resident is readable.
    pub(super) unsafe fn piece(&mut self, value: usize, block: Block) -> Result<RawView> {
        let schedule = self.schedule;
        if let Some(whole) = schedule.resident(value) {
            return Ok(whole.block(&block));
        }
        if let Value::Source(source, part) = schedule.values[value] {
            return Ok(self.read(source, (value, block))?.part(part, source.dtype().part()));
        }
        let view = schedule.lazy_view(value);
        if let Some((stage, arrangement)) = view.filter(|_| block.elements() > 0)
            // SAFETY: the caller's promises are passed on.
            && let Some(found) = unsafe { self.view_in_place(stage, arrangement, &block)? }
        {
            return Ok(found);
        }
        let key = (value, block);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let ((dtype, shape), block) = (schedule.describe(value), &key.1);
        let is_assembled = view.is_some_and(|(stage, arrangement)| {
            !matches!(arrangement, Arrangement::Taken { .. }) || schedule.takes_on_device(stage)
        });
        let place = if is_assembled { schedule.scratch_place() } else { Place::Host };
        let piece = self.scratch.take(place, dtype, &block.shape)?;
        // SAFETY: the piece is new and packed, and the block lies within the value.
        unsafe {
            let stage = value - schedule.arguments();
            match schedule.plan.stages[stage].work {
                _ if piece.layout.len == 0 => {}
                Work::Map(_) => self.map(stage, shape, block, [Some(piece.clone())].into_iter())?,
                Work::View(_) => {
                    self.assemble(stage, view.expect("it is lazy").1, block, &piece)?
                }
                Work::Reduce(..) | Work::Product(..) => self.reduce(stage, block, &piece)?,
            }
        }
        self.known.insert(key, piece.clone());
        Ok(piece)
    }

    /// The whole elements of a block of the source that is this value.
    fn read(&mut self, source: &dyn Source, key: (usize, Block)) -> Result<RawView> {
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let piece = self.scratch.take(Place::Host, source.dtype(), &key.1.shape)?;
        if let bytes @ 1.. = piece.layout.len * source.dtype().size() {
            // SAFETY: the piece is new and packed, and scratch memory is never undefined.
            let bytes = unsafe { std::slice::from_raw_parts_mut(piece.first, bytes) };
            source.read(&key.1, bytes).map_err(|cause| Error::new(ErrorKind::Read, cause))?;
        }
        self.known.insert(key, piece.clone());
        Ok(piece)
    }
}
