//! Goes through the terms of quantiles: all at once if they are few, and otherwise in a pass for each digit.

use super::worker::Worker;
use crate::Result;
use crate::array::layout::{Few, Shape, Strides, position, size};
use crate::array::{Block, Grid, RawView};
use crate::device::Place;
use crate::plan::Quantile;
use crate::runtime::quantile::{Counted, Histogram, Keys, Prefix, Ranking};
use crate::runtime::reduce::store;
use std::sync::{Mutex, PoisonError};

/// A lone quantile of more terms than this is found by counting, which the threads share.
const FEW_TERMS: usize = 1 << 15;
/// Several are too, past this many terms each, which bounds the memory of a thread.
const MOST_KEPT: usize = 1 << 20;
/// The keys of neighbouring results are kept together, up to this many.
const GROUP: usize = 1 << 17;

impl Worker<'_> {
    /// # Safety
    ///
    /// As for [`reduce`](Self::reduce).
    pub(super) unsafe fn quantiles(
        &mut self,
        (stage, quantile): (usize, Quantile),
        block: &Block,
        output: &RawView,
    ) -> Result<()> {
        let (schedule, extents) = (self.schedule, &self.schedule.extents[stage]);
        let ranking = Ranking {
            share: f64::from_bits(schedule.scalars[quantile.share]),
            method: quantile.method,
            key: schedule.code[stage].map().result_types[0],
            result: output.dtype(),
        };
        let (terms, each, reduced) = (extents.terms_of(block), extents.terms(), extents.reduced());
        let kept = extents.of_block(&terms).kept;
        let is_counted = each > if size(&kept) == 1 { FEW_TERMS } else { MOST_KEPT };
        let groups =
            Grid::contiguous(&kept, if is_counted { 1 } else { (GROUP / each.max(1)).max(1) });
        // SAFETY: each group is some results with all their terms, and is contiguous in the output.
        let work = |worker: &mut Worker<'_>, group: Block| unsafe {
            let (first, results) = (position(&kept, &group.start), group.elements());
            let shape = Shape::from_iter(group.shape.iter().zip(&reduced).map(|(a, b)| a * b));
            let terms = terms.inner(Block { shape, ..group });
            if is_counted {
                let mut counted = Counted::new(|prefix| worker.histogram(stage, &terms, prefix));
                return counted.quantile(ranking).map(|bits| store(output, first, bits));
            }
            worker.briefly(|worker| {
                let mut keys = Keys::of(&worker.keys(stage, &terms)?);
                (0..results).for_each(|at| {
                    store(output, first + at, keys.quantile(at * each..(at + 1) * each, ranking))
                });
                Ok(())
            })
        };
        match is_counted {
            true => (0..groups.count()).try_for_each(|number| work(self, groups.block(number))),
            false => self.each_block_at(32 * GROUP, &groups, work),
        }
    }

    /// The keys of a block of terms, packed so that those of each result lie together.
    ///
    /// # Safety
    ///
    /// As for [`piece`](Self::piece), of a block of the stage's domain.
    unsafe fn keys(&mut self, stage: usize, terms: &Block) -> Result<RawView> {
        let (schedule, extents) = (self.schedule, &self.schedule.extents[stage]);
        let dtype = schedule.code[stage].map().result_types[0];
        let keys = self.scratch.take(Place::Host, dtype, &[terms.elements()])?;
        let mut axes = Few::from_iter(0..terms.shape.len());
        axes.sort_by_key(|&axis| extents.is_reduced(axis));
        let (mut strides, mut step) = (Strides::from_elem(0, axes.len()), dtype.size());
        for &axis in axes.iter().rev() {
            (strides[axis], step) = (step as isize, step * terms.shape[axis]);
        }
        let (laid_out, pieces) =
            (keys.with_layout(0, &terms.shape, &strides), schedule.grid(&terms.shape));
        for piece in (0..pieces.count()).map(|number| pieces.block(number)) {
            let output = [Some(laid_out.block(&piece))].into_iter();
            // SAFETY: the keys are new, and the caller vouches for the terms.
            self.briefly(|worker| unsafe {
                worker.map(stage, &extents.domain, &terms.inner(piece), output)
            })?;
        }
        Ok(keys)
    }

    /// # Safety
    ///
    /// As for [`keys`](Self::keys).
    unsafe fn histogram(
        &mut self,
        stage: usize,
        terms: &Block,
        prefix: Prefix,
    ) -> Result<Histogram> {
        // A thread takes one for each piece and puts it back, so there are only as many as threads.
        let idle = Mutex::new(Vec::<Histogram>::new());
        let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let pieces = self.schedule.grid_of(&terms.shape, self.schedule.limit.min(GROUP));
        self.each_block(&pieces, |worker, piece| {
            worker.briefly(|worker| {
                // SAFETY: the piece lies within the terms, and its keys are used at once.
                let keys = unsafe { Keys::of(&worker.keys(stage, &terms.inner(piece))?) };
                let taken = lock().pop();
                let mut histogram = taken.unwrap_or_default();
                histogram.count(&keys, prefix);
                lock().push(histogram);
                Ok(())
            })
        })?;
        Ok(lock().drain(..).reduce(Histogram::merged).unwrap_or_default())
    }
}
