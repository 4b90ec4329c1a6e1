//! A product as a reduction: for a vector, for small matrices, and for sums that are merged later.

use super::multiplying::Multiplying;
use super::pieces::Pieces;
use super::shapes::{Method, THIN_TERMS, parts};
use crate::array::layout::{Layout, Shape, position, size};
use crate::array::{Allocation, Block, Grid, RawView};
use crate::device::Place;
use crate::plan::{Extents, Fold};
use crate::runtime::interrupt::Failure;
use crate::runtime::pool::Threads;
use crate::runtime::reduce::{Partial, Shards, Terms, each_partial, reduce, store};
use crate::{DType, Error, Result};
use std::sync::{Mutex, PoisonError};

/// The most results whose unrounded sums are held at once.
const PARTIALS: usize = 256;

impl Multiplying<'_> {
    /// Rounds the sums of a block of the space that has all their terms.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and the output is packed.
    pub(super) unsafe fn reduce(
        &self,
        block: &Block,
        method: Method,
        output: &RawView,
        threads: Threads,
        pieces: Pieces<'_>,
    ) -> Result<()> {
        Error::poll()?;
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if method == Method::ThinInPieces && block.elements() > self.thin_terms() {
                let (fold, depth) = (self.fold(), self.contraction.depth());
                let finish = |index, partial: &mut Partial| {
                    store(output, index, partial.finish(fold, output.dtype(), depth))
                };
                return self.each_partial(block, threads, pieces, &finish);
            }
            let bias = self.bias(block, pieces)?;
            self.with_terms(block, threads, pieces, |terms| {
                reduce(Terms { bias: bias.as_deref(), ..terms }, output)
            })
        }
    }

    /// The unrounded sums of a block of the space. The first block of terms has the bias.
    ///
    /// # Safety
    ///
    /// The pieces are readable.
    pub(crate) unsafe fn shard(
        &self,
        block: &Block,
        shards: &Shards,
        threads: Threads,
        pieces: Pieces<'_>,
    ) -> Result<Vec<u8>> {
        let (kept, summed) = block.shape.split_at(self.contraction.kept);
        let extents = shards.extents(kept.iter().copied().chain([size(summed)]).collect())?;
        // SAFETY: the caller's promise is passed on.
        shards
            .collect(&extents, |write| unsafe { self.each_partial(block, threads, pieces, write) })
    }

    /// Hands each result's index and its partial to `take`, which must leave that empty.
    ///
    /// # Safety
    ///
    /// As for [`shard`](Self::shard).
    unsafe fn each_partial(
        &self,
        block: &Block,
        threads: Threads,
        pieces: Pieces<'_>,
        take: &(dyn Fn(usize, &mut Partial) + Sync),
    ) -> Result<()> {
        let (kept, ty) = (self.contraction.kept, self.code.map().result_types[0]);
        let (results, summed) = (&block.shape[..kept], Shape::from_iter(kept..block.shape.len()));
        let (batches, is_first) =
            (Grid::contiguous(results, PARTIALS), block.start[kept..].iter().all(|&it| it == 0));
        let partials = Vec::from_iter(
            (0..size(results).min(PARTIALS)).map(|_| Mutex::new(Partial::new(self.fold()))),
        );
        let lock = |index: usize| partials[index].lock().unwrap_or_else(PoisonError::into_inner);
        for batch in (0..batches.count()).map(|number| batches.block(number)) {
            let mut terms = Block::whole(&block.shape);
            terms.start[..kept].copy_from_slice(&batch.start);
            terms.shape[..kept].copy_from_slice(&batch.shape);
            let terms = block.inner(terms);
            let depths = parts(
                &terms,
                &summed,
                (16 * self.thin_terms() / batch.elements()).clamp(1, self.thin_terms()),
            );
            for part in (0..depths.count()).map(|number| terms.inner(depths.block(number))) {
                Error::poll()?;
                // SAFETY: the caller's promise is passed on.
                unsafe {
                    self.with_terms(&part, threads, pieces, |terms| {
                        each_partial(terms, |index, own| lock(index).merge(ty, own))
                    })?
                };
            }
            // SAFETY: the caller's promise is passed on.
            let bias = if is_first { unsafe { self.bias(&terms, pieces)? } } else { None };
            bias.iter().flatten().enumerate().for_each(|(index, &bias)| lock(index).add_bias(bias));
            (0..batch.elements())
                .for_each(|index| take(position(results, &batch.start) + index, &mut lock(index)));
        }
        Ok(())
    }

    fn fold(&self) -> Fold {
        Fold::of_product(self.types[0])
    }

    fn thin_terms(&self) -> usize {
        self.grain.unwrap_or(THIN_TERMS)
    }

    /// The bits of any bias as f64, for each result of a block of the space in C order.
    ///
    /// # Safety
    ///
    /// The pieces are readable.
    unsafe fn bias(&self, block: &Block, pieces: Pieces<'_>) -> Result<Option<Vec<u64>>> {
        if !self.contraction.has_bias() {
            return Ok(None);
        }
        let shape = Extents::keeping(self.contraction.kept, &block.shape).kept;
        let mut bias = vec![0; size(&shape)];
        let to = RawView::on_host(bias.as_mut_ptr().cast(), Layout::c_order(DType::F64, &shape)?);
        // SAFETY: the array is new, and has each result.
        self.with_piece(2, block, pieces, |piece| unsafe { piece.load(block, self.code, &to) })?;
        Ok(Some(bias))
    }

    /// # Safety
    ///
    /// The pieces are readable.
    unsafe fn with_terms(
        &self,
        block: &Block,
        threads: Threads,
        pieces: Pieces<'_>,
        mut work: impl FnMut(Terms<'_>) -> Result<()>,
    ) -> Result<()> {
        let extents = Extents::keeping(self.contraction.kept, &block.shape);
        let mut with_factors = |inputs: &[&RawView]| {
            work(Terms {
                code: self.code,
                fold: self.fold(),
                inputs,
                scalars: &[],
                bias: None,
                extents: &extents,
                first: 0,
                place: Place::Host,
                threads,
            })
        };
        let mut factors = [0, 1].map(|factor| (RawView::unread(self.types[factor]), None));
        for (factor, (view, copy)) in
            factors.iter_mut().enumerate().filter(|_| block.elements() > 0)
        {
            self.with_piece(factor, block, pieces, |piece| {
                if let Some(lasting) = piece.view(block).filter(|_| self.is_resident[factor]) {
                    *view = lasting;
                    return Ok(());
                }
                // The copy keeps neighbouring elements together, whether those are terms or results.
                let (mut shape, turn) = (
                    piece.shape(block),
                    if self.is_along_terms(factor) { 0 } else { self.contraction.kept },
                );
                shape.rotate_left(turn);
                let packed =
                    copy.insert(Allocation::new(Place::Host, self.types[factor], &shape)?).raw();
                let mut strides = packed.layout.strides.clone();
                shape.rotate_right(turn);
                strides.rotate_right(turn);
                *view = packed.with_layout(0, &shape, &strides);
                // SAFETY: the copy is new, and has the piece's shape.
                unsafe { piece.load(block, self.code, view) }
            })?;
        }
        with_factors(&[&factors[0].0, &factors[1].0])
    }
}
