//! What the threads of one call share.

use crate::DType;
use crate::array::layout::{Few, size};
use crate::array::{Allocation, Block, Grid, RawView, Source};
use crate::device::Place;
use crate::graph::Graph;
use crate::plan::{Arrangement, Extents, Plan, Work};
use crate::runtime::cache::Compiled;
use crate::runtime::pool::Threads;
use std::sync::Arc;

/// An argument or the result of a stage.
#[expect(clippy::large_enum_variant, reason = "a box would cost each call an allocation")]
pub(crate) enum Value<'a> {
    /// A number, an array that is not read, or a stage that is not stored.
    Absent,
    /// All of it is in memory, which the call may own.
    Resident(RawView, #[expect(dead_code, reason = "it keeps the memory")] Option<Allocation>),
    /// A view whose elements are all in memory, but in several windows.
    Pieced,
    /// A source, and which of the [parts](crate::plan::parts) of its elements.
    Source(&'a dyn Source, usize),
}

pub(crate) struct Schedule<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) plan: &'a Plan,
    /// The code of each stage, and then that of the last.
    pub(crate) code: &'a [Arc<Compiled>],
    pub(crate) scalars: Few<u64>,
    /// The shapes of each stage but the last.
    pub(crate) extents: Vec<Extents>,
    /// The arguments, and then the stages.
    pub(crate) values: Vec<Value<'a>>,
    pub(crate) place: Place,
    pub(crate) threads: Threads,
    /// The most elements in a block.
    pub(crate) limit: usize,
    /// Whether blocks are cut to have long runs along their first axis as well as their last.
    pub(crate) is_crosswise: bool,
}

impl Schedule<'_> {
    /// The elements of a block of f64 by default: a few arrays of this many fit the second-level cache.
    pub(crate) const BLOCK: usize = 1 << 14;

    /// The blocks that a stage's map runs over. If it reads sums of rows that share an earlier map,
    /// a block has so few of them that its part of that map stays in the cache. If it reads a product, the blocks
    /// are the tiles of that.
    pub(crate) fn grid_for(&self, stage: usize, shape: &[usize]) -> Grid {
        let earlier = |stage| {
            self.plan
                .stage(stage)
                .inputs
                .iter()
                .filter_map(|it| it.source.checked_sub(self.arguments()))
        };
        let is_lazy_here = |&it: &usize| {
            self.extents[it].result[..] == *shape && self.resident(self.arguments() + it).is_none()
        };
        if let Some(tile) = earlier(stage)
            .filter(is_lazy_here)
            .find_map(|it| self.tile_of(it))
            .filter(|_| self.plan.stage(stage).reduction().is_none())
        {
            return Grid::of_blocks(shape, &tile);
        }
        let is_map = |stage| matches!(self.plan.stage(stage).work, Work::Map(_));
        let shares_rows = |&stage: &usize| {
            let extents: &Extents = &self.extents[stage];
            extents.sweep.is_none()
                && extents.reduces_rows()
                && size(&extents.result) == size(shape)
                && earlier(stage).any(is_map)
        };
        let row = earlier(stage)
            .filter(shares_rows)
            .map(|it| self.extents[it].terms())
            .fold(1, usize::max);
        self.grid_of(shape, (self.limit / row).max(1))
    }

    pub(super) fn grid(&self, shape: &[usize]) -> Grid {
        self.grid_of(shape, self.limit)
    }

    pub(super) fn grid_of(&self, shape: &[usize], limit: usize) -> Grid {
        if self.is_crosswise { Grid::square(shape, limit) } else { Grid::contiguous(shape, limit) }
    }

    pub(super) fn arguments(&self) -> usize {
        self.values.len() - self.extents.len()
    }

    /// Whether some argument is not in memory, so that little else may be.
    pub(super) fn streams(&self) -> bool {
        self.values.iter().any(|value| matches!(value, Value::Source(..)))
    }

    pub(crate) fn resident(&self, value: usize) -> Option<&RawView> {
        if let Value::Resident(view, _) = &self.values[value] { Some(view) } else { None }
    }

    /// Whether a value's elements can be read where they lie.
    pub(super) fn is_in_memory(&self, value: usize) -> bool {
        matches!(self.values[value], Value::Resident(..) | Value::Pieced)
    }

    /// The stage and the arrangement of a value that is a view, unless it is resident.
    pub(super) fn lazy_view(&self, value: usize) -> Option<(usize, &Arrangement)> {
        let stage =
            value.checked_sub(self.arguments()).filter(|_| self.resident(value).is_none())?;
        Some((stage, self.extents[stage].arrangement.as_ref()?))
    }

    /// The value that is one of a stage's inputs.
    pub(super) fn input(&self, stage: usize, input: usize) -> usize {
        self.plan.stage(stage).inputs[input].source
    }

    /// The inputs of a stage, if they are all in memory.
    pub(super) fn resident_inputs(&self, stage: usize) -> Option<Few<&RawView>> {
        self.plan.stage(stage).inputs.iter().map(|input| self.resident(input.source)).collect()
    }

    /// The type and the shape of a value that is read.
    pub(super) fn describe(&self, value: usize) -> (DType, &[usize]) {
        match (&self.values[value], value.checked_sub(self.arguments())) {
            (_, Some(stage)) => (self.plan.stages[stage].dtype, &self.extents[stage].result),
            (Value::Resident(view, _), _) => (view.dtype(), view.shape()),
            (Value::Source(source, _), _) => (source.dtype().part(), source.shape()),
            (Value::Absent | Value::Pieced, _) => unreachable!("a stage reads only arrays"),
        }
    }

    /// The block of each input that a block of a stage's map reads. In the last stage, an input
    /// that serves only results of another shape has none.
    pub(super) fn reads(
        &self,
        stage: usize,
        shape: &[usize],
        block: &Block,
    ) -> impl Iterator<Item = (usize, Option<Block>)> {
        self.plan.stage(stage).inputs.iter().map(move |input| {
            let own = self.describe(input.source).1;
            let is_read = crate::array::layout::broadcasts_to(own, shape);
            (input.source, is_read.then(|| block.project(own)))
        })
    }

    /// Where a view is put together: beside the code that reads it, unless it comes from a file.
    pub(super) fn scratch_place(&self) -> Place {
        if self.place != Place::Host && self.streams() { Place::Host } else { self.place }
    }

    /// A rough measure of the time that a block takes.
    pub(super) fn block_cost(&self) -> usize {
        let depths = self.extents.iter().filter_map(|it| Some(it.contraction.as_ref()?.depth()));
        self.code
            .iter()
            .map(|code| code.cost())
            .chain(depths)
            .fold(0, usize::saturating_add)
            .saturating_mul(self.limit)
    }
}
