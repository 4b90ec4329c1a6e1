//! Bands of rows, for stages that all keep their leading axes, as in a softmax over rows.
//!
//! Every stage runs on one band before the next, which so stays in the cache, and what the stages
//! store is no larger than a band.

use super::pass::locate;
use super::stages::Arrays;
use super::{Few, Threads, is_clobbered, overlap};
use crate::Result;
use crate::array::RawView;
use crate::array::layout::{Layout, Shape};
use crate::plan::{Extents, Plan};
use std::cmp::Ordering;

/// The elements of a band: a few arrays of this many fit the second-level cache.
const BAND: usize = 1 << 14;

/// A band has one index of each outer axis, and some rows of the last axis of the grid.
pub(super) struct Bands {
    grid: Shape,
    rows: usize,
    /// The rows of all bands together.
    extent: usize,
    pub elements: usize,
}

/// Where one band starts, and its rows.
pub(super) struct Band {
    start: Shape,
    rows: usize,
}

impl Bands {
    pub fn new(plan: &Plan, arrays: &Arrays, threads: Threads) -> Option<Self> {
        let Arrays { args, extents, outputs } = arrays;
        let (shape, all) = (&outputs[0].layout.shape, Few::from_iter(outputs));
        let ranks = || extents.iter().map(|it| it.domain.len()).chain([shape.len()]);
        // Broadcasting must keep the leading axes of each stored array in the lead.
        let aligned = plan.stages.iter().chain([&plan.last]).zip(ranks()).all(|(stage, rank)| {
            let stored = stage.inputs.iter().filter_map(|input| input.arg.checked_sub(args.len()));
            stored.map(|index| extents[index].result.len()).all(|own| own == rank)
        });
        let one_rank = ranks().all(|rank| rank == shape.len());
        let is_spoilt = |arg: &RawView| match one_rank {
            true => is_clobbered(arg, &all),
            false => outputs.iter().any(|output| overlap(arg, output)),
        };
        if !aligned
            || shape.contains(&0)
            || outputs.iter().any(|output| output.layout.shape != *shape)
            || args.iter().flatten().any(is_spoilt)
        {
            return None;
        }

        let is_kept = |&axis: &usize| {
            let mut shapes = extents.iter().flat_map(|it| [&it.domain, &it.kept, &it.result]);
            shapes.all(|own| own.get(axis) == Some(&shape[axis]))
        };
        let leading = (0..shape.len()).take_while(is_kept).count();
        let within = |axis: usize| {
            let size = |shape: &Shape| {
                shape[axis + 1..].iter().fold(1, |n: usize, &m| n.saturating_mul(m))
            };
            extents.iter().map(|it| size(&it.domain)).fold(size(shape), usize::max)
        };
        let band = threads.grain.unwrap_or(BAND);
        let axis = (0..leading).find(|&axis| within(axis) <= band).or(leading.checked_sub(1))?;
        let rows = (band / within(axis)).max(1);
        let mut grid = Shape::from_slice(&shape[..=axis]);
        grid[axis] = grid[axis].div_ceil(rows);
        let bands = Self { grid, rows, extent: shape[axis], elements: rows * within(axis) };

        // A lone reduction has nothing to keep in the cache, and runs better over all its rows. A few
        // rows that outgrow the cache anyway are better shared among the threads.
        let revisits = one_rank || plan.stages.len() > 1;
        let is_short = bands.elements <= 16 * BAND;
        (revisits && bands.count() > if is_short { 1 } else { 64 }).then_some(bands)
    }

    pub fn count(&self) -> usize {
        self.grid.iter().product()
    }

    pub fn band(&self, number: usize) -> Band {
        let mut start = Shape::from_elem(0, self.grid.len());
        locate(&self.grid, number, &mut start);
        let row = start.last_mut().expect("the grid has an axis");
        *row *= self.rows;
        Band { rows: self.rows.min(self.extent - *row), start }
    }
}

impl Band {
    /// This band of a shape that broadcasts to one of `rank` dimensions.
    fn shape(&self, whole: &[usize], rank: usize) -> Shape {
        let extent = |(axis, &extent): (usize, &usize)| match (axis + 1).cmp(&self.start.len()) {
            Ordering::Less => 1,
            Ordering::Equal => extent.min(self.rows),
            Ordering::Greater => extent,
        };
        (rank - whole.len()..).zip(whole).map(extent).collect()
    }

    /// This band of an array on the host, in a stage of `rank` dimensions.
    pub fn view(&self, RawView { first, layout, .. }: &RawView, rank: usize) -> Result<RawView> {
        let offset = |(axis, &index)| layout.broadcast_stride(rank, axis) * index as isize;
        let first = first.wrapping_offset(self.start.iter().enumerate().map(offset).sum());
        let shape = self.shape(&layout.shape, rank);
        Ok(RawView {
            first,
            layout: Layout::strided(layout.dtype, &shape, &layout.strides)?,
            on_device: false,
        })
    }

    pub fn extents(&self, Extents { domain, kept, result }: &Extents) -> Extents {
        let [domain, kept, result] = [domain, kept, result].map(|it| self.shape(it, it.len()));
        Extents { domain, kept, result }
    }
}
