//! A stage that is a product, on blocks of its space.

use super::Stage;
use crate::array::layout::{Few, display};
use crate::array::{Block, RawView};
use crate::device::Place;
use crate::plan::Contraction;
use crate::runtime::{Multiplying, Pieces};
use crate::{Array, Error, ErrorKind, Result, View};

/// A block of a product's space, and just [what it reads](Contraction::reads) of each operand.
#[derive(Clone, Copy)]
pub struct ProductBlock<'a> {
    /// The whole product.
    pub contraction: &'a Contraction,
    /// The block.
    pub block: &'a Block,
    /// Its elements of each operand, on the host.
    pub operands: &'a [View<'a>],
}

impl Stage {
    /// Whether it is a matrix product, an `einsum` or a convolution.
    pub fn multiplies(&self) -> bool {
        self.plan().product().is_some()
    }

    /// What it sums, if it multiplies inputs of these shapes.
    pub fn contraction(&self, shapes: &[&[usize]]) -> Result<Contraction> {
        let product = self.plan().product().filter(|_| shapes.len() == self.plan().inputs.len());
        let product = product.ok_or_else(|| {
            Error::new(ErrorKind::Value, "the stage is not a product of so many inputs")
        })?;
        product.contraction(shapes, &self.steps).map_err(|it| self.kernel.in_stage(self.plan(), it))
    }

    /// The results of a block that spans the summed axes.
    pub fn multiply(&self, part: ProductBlock<'_>) -> Result<Array> {
        let (product, kept) = (self.multiplying(part)?, part.contraction.kept);
        let results = Block {
            start: part.block.start[..kept].into(),
            shape: part.block.shape[..kept].into(),
        };
        if part.contraction.terms_of(&results) != *part.block {
            return Err(Error::new(ErrorKind::Shape, "the block lacks some terms of its results"));
        }
        // SAFETY: the tiles cover the new array, or it is dropped unread.
        let array = unsafe { Array::uninitialized(self.dtype(), &results.shape)? };
        if results.elements() > 0 {
            let (tiles, cost) = product.tiles(&results.shape, self.threads);
            let threads =
                if tiles.count() == 1 { self.threads } else { crate::runtime::Threads::ONE };
            self.threads.split_items(tiles.count() as usize, cost, |numbers| {
                numbers.map(|number| tiles.block(number as u64)).try_for_each(|tile| {
                    // SAFETY: the operands were checked, and the tiles are disjoint.
                    part.with_pieces(|pieces| unsafe {
                        product.run((&results, tile), array.raw(), threads, pieces)
                    })
                })
            })?;
        }
        Ok(array)
    }

    /// The shard of any block, which [merges](Self::merge) with those of the same results' other terms.
    pub fn fold_product(&self, part: ProductBlock<'_>) -> Result<Vec<u8>> {
        let (product, shards) = (self.multiplying(part)?, self.shards()?);
        // SAFETY: the operands were checked.
        part.with_pieces(|pieces| unsafe {
            product.shard(part.block, &shards, self.threads, pieces)
        })
    }

    /// Checks the block and its operands.
    fn multiplying<'a>(
        &'a self,
        ProductBlock { contraction, block, operands }: ProductBlock<'a>,
    ) -> Result<Multiplying<'a>> {
        let (code, space) = (&self.kernel.0.code[self.index], contraction.space());
        let ends = block
            .start
            .iter()
            .zip(&block.shape)
            .map(|(start, length)| start.saturating_add(*length));
        if block.shape.len() != space.len() || ends.zip(space).any(|(end, &extent)| end > extent) {
            return Err(Error::new(
                ErrorKind::Bounds,
                format!("{block:?} lies outside the shape {}", display(space)),
            ));
        }
        let fits = |(at, operand): (usize, &View<'_>)| {
            let is_typed = code
                .map()
                .input_types
                .get(at)
                .map_or(operand.dtype().is_float() && self.dtype().is_float(), |&it| {
                    it == operand.dtype()
                });
            is_typed
                && operand.raw.place == Place::Host
                && *operand.shape() == contraction.reads(at, block).shape[..]
        };
        if !self.multiplies()
            || operands.len() != contraction.operands.len()
            || !operands.iter().enumerate().all(fits)
        {
            return Err(Error::new(
                ErrorKind::Type,
                "the blocks are not those that the product reads",
            ));
        }
        let operands =
            Few::from_iter(operands.iter().map(|it| (it.dtype(), Some(it.raw.strides()))));
        Ok(Multiplying::new(contraction, code, &operands, self.threads.grain))
    }
}

impl ProductBlock<'_> {
    fn with_pieces<T>(self, work: impl FnOnce(Pieces<'_>) -> T) -> T {
        work(&mut |operand, read: &Block, take: &mut dyn FnMut(&RawView) -> Result<()>| {
            let given = self.contraction.reads(operand, self.block);
            let start =
                read.start.iter().zip(&given.start).map(|(own, first)| own - first).collect();
            take(&self.operands[operand].raw.block(&Block { start, shape: read.shape.clone() }))
        })
    }
}
