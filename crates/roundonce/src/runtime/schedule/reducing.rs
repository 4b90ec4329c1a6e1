//! A reduction whose terms come block by block: their partial results merge, exactly.

use super::worker::Worker;
use crate::array::layout::{Few, Shape, position, size};
use crate::array::{Block, Grid, RawView};
use crate::plan::Fold;
use crate::runtime::reduce::{Partial, Terms, each_partial, reduce, store};
use crate::runtime::sweep::Sweeping;
use crate::{ErrorKind, Result};
use std::sync::{Mutex, PoisonError};

/// Columns are reduced this many at a time, so that a row of them is worth reading.
const COLUMNS: usize = 1024;
/// A block of columns is this many times the usual size, so that each has terms enough to repay a merge.
const TALLNESS: usize = 4;

impl Worker<'_> {
    /// Rounds a block of a stage's results into `output`.
    ///
    /// # Safety
    ///
    /// As for [`piece`](Self::piece). The output is packed on the host, in the shape of the block.
    pub(crate) unsafe fn reduce(
        &mut self,
        stage: usize,
        block: &Block,
        output: &RawView,
    ) -> Result<()> {
        let (schedule, extents) = (self.schedule, &self.schedule.extents[stage]);
        if let Some(contraction) = &extents.contraction {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.multiply(stage, contraction, block, output) };
        } else if extents.sweep.is_some() {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.sweep(stage, block, output) };
        } else if let Some(Fold::Quantile(quantile)) =
            schedule.plan.stages[stage].reduction().map(|it| it.fold)
        {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.quantiles((stage, quantile), block, output) };
        }
        let terms = extents.terms_of(block);
        if terms.elements() <= schedule.limit || schedule.resident_inputs(stage).is_some() {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.with_terms(stage, &terms, |terms| reduce(terms, output)) };
        }
        let is_along_rows = extents.reduces_rows() && !schedule.is_crosswise;
        let limit =
            if is_along_rows { schedule.limit } else { schedule.limit.saturating_mul(TALLNESS) };
        let width = (limit / extents.terms()).max(if is_along_rows {
            1
        } else {
            COLUMNS.min(limit.isqrt() * 2)
        });
        let kept = extents.of_block(&terms).kept;
        let groups = Grid::contiguous(&kept, width);
        let work = |worker: &mut Worker<'_>, group: Block| {
            let offset = position(&kept, &group.start) * output.dtype().size();
            let output = output.with_layout(
                offset as isize,
                &[group.elements()],
                &[output.dtype().size() as isize],
            );
            // SAFETY: the groups are disjoint, and each is contiguous in the output.
            unsafe { worker.reduce_group(stage, &terms.inner(group), limit, &output) }
        };
        match groups.block(0).elements().saturating_mul(extents.terms()) <= limit {
            true => self.each_block(&groups, work),
            // The threads share the terms of each group instead.
            false => (0..groups.count()).try_for_each(|number| work(self, groups.block(number))),
        }
    }

    /// # Safety
    ///
    /// As for [`reduce`](Self::reduce).
    unsafe fn sweep(&mut self, stage: usize, block: &Block, output: &RawView) -> Result<()> {
        let (schedule, extents) = (self.schedule, &self.schedule.extents[stage]);
        let (fold, span) = (
            schedule.plan.stages[stage].reduction().expect("the stage reduces").fold,
            schedule.plan.stages[stage].span,
        );
        let outcome =
            self.each_block(&Sweeping::bundles(extents, &block.shape), |worker, bundle| {
                let inputs =
                    &mut |terms: &Block, work: &mut dyn FnMut(&[&RawView]) -> Result<()>| {
                        worker.briefly(|worker| {
                            // SAFETY: a sweep asks only for blocks of its domain.
                            let inputs = unsafe { worker.inputs(stage, &extents.domain, terms)? };
                            work(&Few::from_iter(&inputs))
                        })
                    };
                let code = (&*schedule.code[stage], &schedule.scalars[..], schedule.place);
                // SAFETY: the bundles are disjoint, and lie within the block.
                unsafe {
                    Sweeping::new(code, fold, extents, schedule.threads.grain, inputs)
                        .run(&block.inner(bundle.clone()), &output.block(&bundle))
                }
            });
        outcome.map_err(|error| {
            if error.kind() == ErrorKind::Bounds && error.span().is_none() {
                error.within(schedule.graph.source(span)).at(span)
            } else {
                error
            }
        })
    }

    /// The same for a block of results, with their reduced axes, that is few enough to keep partials for.
    ///
    /// # Safety
    ///
    /// As for [`reduce`](Self::reduce).
    unsafe fn reduce_group(
        &mut self,
        stage: usize,
        group: &Block,
        limit: usize,
        output: &RawView,
    ) -> Result<()> {
        let (schedule, extents) = (self.schedule, &self.schedule.extents[stage]);
        let fold = schedule.plan.stages[stage].reduction().expect("the stage reduces").fold;
        let (reduced, each) = (extents.reduced(), (limit / group.elements()).max(1));
        let pieces = if fold.depends_on_order() {
            Grid::contiguous(&reduced, each)
        } else {
            schedule.grid_of(&reduced, each)
        };
        let terms_of = |piece: &Block| {
            let shape =
                group.shape.iter().zip(&piece.shape).map(|(results, terms)| results * terms);
            group.inner(Block { start: piece.start.clone(), shape: Shape::from_iter(shape) })
        };
        if pieces.count() == 1 {
            // SAFETY: the caller's promises are passed on.
            return unsafe {
                self.with_terms(stage, &terms_of(&pieces.block(0)), |terms| reduce(terms, output))
            };
        }
        let partials =
            Vec::from_iter((0..group.elements()).map(|_| Mutex::new(Partial::new(fold))));
        let lock = |index: usize| partials[index].lock().unwrap_or_else(PoisonError::into_inner);
        let ty = schedule.code[stage].map().result_types[0];
        // SAFETY: each piece lies within the stage's terms, and the output has each result.
        unsafe {
            self.each_block(&pieces, |worker, piece| {
                let first = position(&reduced, &piece.start);
                worker.with_terms(stage, &terms_of(&piece), |terms| {
                    each_partial(Terms { first, ..terms }, |index, own| lock(index).merge(ty, own))
                })
            })?;
            for index in 0..partials.len() {
                store(output, index, lock(index).finish(fold, output.dtype(), size(&reduced)));
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`piece`](Self::piece), of a block of the stage's domain.
    unsafe fn with_terms(
        &mut self,
        stage: usize,
        block: &Block,
        work: impl FnOnce(Terms<'_>) -> Result<()>,
    ) -> Result<()> {
        let (schedule, whole) = (self.schedule, &self.schedule.extents[stage]);
        // SAFETY: the caller's promises are passed on.
        let inputs = unsafe { self.inputs(stage, &whole.domain, block)? };
        let extents = whole.of_block(block);
        work(Terms {
            bias: None,
            code: &schedule.code[stage],
            fold: schedule.plan.stages[stage].reduction().expect("the stage reduces").fold,
            inputs: &Few::from_iter(&inputs),
            scalars: &schedule.scalars,
            extents: &extents,
            first: 0,
            place: schedule.place,
            threads: self.threads,
        })
    }
}
