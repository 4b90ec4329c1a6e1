//! The launches of a matrix product, an `einsum` or a convolution.

use super::space::{LIMIT, Space};
use super::{BUSY, GROUP, OnDevice};
use crate::array::RawView;
use crate::array::layout::Shape;
use crate::device::Argument;
use crate::loops::device::{Task, Tiling};
use crate::loops::product::{Bound, DEPTH, Sums};
use crate::plan::{Contraction, Fold};
use crate::{DType, Result};
use roundonce_ir::float_state;

/// With fewer rows or columns, most of a tile would be idle, and each result is a reduction of its own.
const FEWEST_LINES: usize = 8;
/// The larger tiles read shared memory half as often, but it takes many results to fill a GPU with them.
const SIDES: [usize; 2] = [64, 128];

impl OnDevice<'_> {
    /// # Safety
    ///
    /// The operands are readable on the device, and are those of the contraction, whose space is not empty.
    /// The output is packed there, lies apart from them, and has each result.
    pub(in crate::runtime) unsafe fn multiply(
        &self,
        contraction: &Contraction,
        operands: &[RawView],
        output: &RawView,
    ) -> Result<bool> {
        let (kept, rank) = (contraction.kept, contraction.space().len());
        let mut space = Space::new(contraction.space());
        operands
            .iter()
            .zip(&contraction.operands)
            .for_each(|(it, axes)| space.add_operand(it, axes));
        let (terms, bias) = (self.code.map().result_types[0], operands.get(2).map(RawView::dtype));
        let axes = [(0..kept).collect(), (kept..rank).collect()];
        let sums = self.sums(Fold::of_product(terms), space, axes, bias, output)?;

        let lines = [0, 1].map(|factor| contraction.line_axes(factor));
        let batch =
            Shape::from_iter((0..kept).filter(|it| !lines.iter().any(|own| own.contains(it))));
        let is_narrow = terms.is_float() && terms != DType::F64 && output.dtype() != DType::F64;
        let tiled = sums.space.tracks(&[&batch, &lines[0], &lines[1], &sums.summed]);
        let tiled =
            tiled.filter(|it| is_narrow && it.positions[1].min(it.positions[2]) >= FEWEST_LINES);
        let (Some(tiled), Some(tracks)) = (tiled, self.tracks_of(&sums)) else {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.fold(&sums) };
        };
        let [batches, rows, columns, depth] = [0, 1, 2, 3].map(|set| tiled.positions[set]);
        let invocations = |side| batches * rows.div_ceil(side) * columns.div_ceil(side) * GROUP;
        let is_large = rows.min(columns) > SIDES[0]
            && invocations(SIDES[1]) >= self.threads.grain.unwrap_or(BUSY / 8);
        let side = SIDES[usize::from(is_large)];
        if invocations(side) >= LIMIT {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.fold(&sums) };
        }
        let is_along_terms = [0, 1].map(|factor| {
            let closest = |axes| sums.space.closest(factor..factor + 1, axes);
            u64::from(closest(&sums.summed) < closest(&lines[factor]))
        });
        let bound = float_state::with_default(|| {
            Bound::new(Sums::Plain, depth.min(DEPTH), depth.div_ceil(DEPTH) as u64)
        });
        let args = is_along_terms.into_iter().chain([bound.error, bound.spacing].map(f64::to_bits));
        let task = Task::Product(Tiling { side: side as u64 });
        // SAFETY: the tiles cover and flag the results, and the caller vouches for the memory.
        unsafe {
            self.launch((task, &tiled), args.map(Argument::Scalar), invocations(side))?;
            self.retry(&sums, &tracks).map(|()| true)
        }
    }
}
