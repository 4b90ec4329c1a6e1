//! One tile of a packed product: it is estimated ever more finely, until few results are in doubt.

use super::multiplying::Multiplying;
use super::packing::{Array, Packing, address, whole_groups};
use super::pieces::Pieces;
use super::shapes::count;
use crate::array::{Block, RawView};
use crate::error::stopped;
use crate::loops::product::{Bound, Measure, PITCHES, ProductKernel, Round, Sums, WIDTH};
use crate::runtime::elementwise::execute;
use crate::runtime::pool::Threads;
use crate::runtime::reduce::doubtful;
use crate::{DType, Result};
use roundonce_ir::float_state;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// The estimates in order, each with whether it finds the units of the lines.
const LADDER: [(Sums, bool); 5] = [
    (Sums::Plain, false),
    (Sums::Plain, true),
    (Sums::Double, true),
    (Sums::Measured, true),
    (Sums::Triple, true),
];
/// A tile starts where the one before it ended, which is past the top if that settled hardly anything. But one in so many starts from the bottom.
const FRESH_START: usize = 8;
/// If over one result in this many is in doubt, another estimate is quicker than exact sums.
const MANY_DOUBTS: usize = 24;

/// A result of a tile.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    pub strip: usize,
    pub row: usize,
    pub column: usize,
}

impl Multiplying<'_> {
    /// Rounds the sums of a block of the space that has all their terms, and one place of any batch.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run). The output is that of the block, with any strides.
    pub(super) unsafe fn multiply(
        &self,
        block: &Block,
        output: &RawView,
        pieces: Pieces<'_>,
    ) -> Result<()> {
        let (mut tile, result) = (Packing::new(self, block), output.dtype());
        // SAFETY: the caller's promises are passed on, and the strips lie within the block.
        unsafe {
            let (array, dtype) = if result.is_float() {
                if self.contraction.has_bias() {
                    tile.load_bias(pieces)?;
                }
                let doubts = tile.estimate(result, pieces)?;
                tile.sum_exactly(doubts, result, pieces)?;
                (Array::Results, result)
            } else {
                tile.pass(Sums::Wrapping(result), Measure { finds_units: false }, true, pieces)?;
                (Array::Word(0), Sums::Wrapping(result).dtype())
            };
            for (number, strip) in tile.strips.iter().enumerate() {
                let (from, kept) = (tile.strip(array, dtype, number, true), self.contraction.kept);
                let start =
                    strip.start[..kept].iter().zip(&block.start).map(|(own, first)| own - first);
                let to = output
                    .block(&Block { start: start.collect(), shape: strip.shape[..kept].into() });
                execute(
                    self.code.cast(dtype, result)?,
                    Threads::ONE,
                    &[&from.with_layout(0, to.shape(), &from.strides()[..kept])],
                    &[&to],
                    &[],
                )?;
            }
        }
        Ok(())
    }
}

impl Packing<'_> {
    /// Rounds each result, and gives those that may be wrong.
    ///
    /// # Safety
    ///
    /// The pieces are readable.
    unsafe fn estimate(&mut self, result: DType, pieces: Pieces<'_>) -> Result<Vec<Doubt>> {
        let [latest, tiles] = &self.product.hints;
        // One word has no bits to spare for an f64.
        let bottom = if result == DType::F64 { 2 } else { 0 };
        let mut rung = if tiles.fetch_add(1, Relaxed).is_multiple_of(FRESH_START) {
            bottom
        } else {
            latest.load(Relaxed).max(bottom)
        };
        if rung == LADDER.len() {
            return Ok(self.all_results());
        }
        let (columns, mut summed) = (count(&self.block.shape, &self.sides[1].1), None);
        loop {
            let (sums, finds_units) = LADDER[rung];
            // SAFETY: the caller's promise is passed on.
            let doubts = unsafe {
                self.pass(
                    sums,
                    Measure { finds_units },
                    summed.replace(sums) != Some(sums),
                    pieces,
                )?;
                self.round(sums, result)?
            };
            // The units cost only a pass over the factors, which is as much as a few exact sums.
            let is_enough = match finds_units {
                true => doubts.len() * MANY_DOUBTS <= self.rows * columns,
                false => doubts.len() * 4 <= self.rows + columns,
            };
            if is_enough || rung + 1 == LADDER.len() {
                latest.store(
                    rung + usize::from(8 * doubts.len() > 7 * self.rows * columns && !is_enough),
                    Relaxed,
                );
                return Ok(doubts);
            }
            rung += 1;
        }
    }

    /// Fills the results from the sums.
    ///
    /// # Safety
    ///
    /// A pass has left such sums, and any bias is loaded.
    unsafe fn round(&mut self, sums: Sums, result: DType) -> Result<Vec<Doubt>> {
        let (product, has_bias) = (self.product, self.product.contraction.has_bias());
        let is_narrow = !product.types[..2].contains(&DType::F64);
        let kernel = product.code.product(ProductKernel::Round(Round {
            sums,
            is_narrow,
            has_bias,
            result,
        }))?;
        let terms = count(&self.depths.block(0).shape, &self.summed);
        let bound =
            float_state::with_default(|| tightened(Bound::new(sums, terms, self.depths.count())));
        let ([rows, columns], pitch) = (&self.measures, PITCHES[1] as isize);
        let (mut flags, mut doubts) = (vec![0_u8; self.rows * WIDTH], Vec::new());
        for strip in 0..self.strips.len() {
            let mut args = SmallVec::<[_; 16]>::from_iter(
                (0..sums.words()).map(|word| (self.row(Array::Word(word), 8, strip, 0), 8 * pitch)),
            );
            args.extend([&rows.norms, &rows.units].map(|it| (address(&it[0]), 8)));
            args.extend(
                [&columns.norms, &columns.units].map(|it| (address(&it[strip * WIDTH]), 0)),
            );
            args.extend([&bound.error, &bound.spacing].map(|it| (address(it), 0)));
            if has_bias {
                args.push((
                    self.row(Array::Bias, 8, strip, 0),
                    if self.bias_has_rows() { 8 * pitch } else { 0 },
                ));
            }
            let (width, used) = (whole_groups(self.columns(strip), kernel), self.columns(strip));
            args.push((
                self.row(Array::Results, result.size(), strip, 0),
                result.size() as isize * pitch,
            ));
            args.push((flags.as_mut_ptr(), width as isize));
            let (args, pitches): (SmallVec<[_; 16]>, SmallVec<[_; 16]>) = args.into_iter().unzip();
            // SAFETY: these are the kernel's parameters, and each array has room for whole groups.
            unsafe { kernel.run_rows(&args, &pitches, [self.rows, width]) }.map_err(stopped)?;
            for (row, flags) in flags.chunks_exact(width).take(self.rows).enumerate() {
                doubts.extend(doubtful(&flags[..used]).map(|column| Doubt { strip, row, column }));
            }
        }
        Ok(doubts)
    }

    fn all_results(&self) -> Vec<Doubt> {
        let rows =
            (0..self.strips.len()).flat_map(|strip| (0..self.rows).map(move |row| (strip, row)));
        rows.flat_map(|(strip, row)| {
            (0..self.columns(strip)).map(move |column| Doubt { strip, row, column })
        })
        .collect()
    }

    /// # Safety
    ///
    /// The pieces are readable, and the product has a bias.
    unsafe fn load_bias(&self, pieces: Pieces<'_>) -> Result<()> {
        self.product.with_piece(2, self.block, pieces, |piece| {
            self.strips.iter().enumerate().try_for_each(|(number, strip)| {
                let to = self.strip(Array::Bias, DType::F64, number, self.bias_has_rows());
                // SAFETY: the strip has room for each of its results.
                unsafe { piece.load(strip, self.product.code, &to) }
            })
        })
    }

    /// Whether the bias differs from row to row. Otherwise only one row of it is kept.
    pub(super) fn bias_has_rows(&self) -> bool {
        self.sides[0].1.iter().any(|&axis| self.product.contraction.depends_on(2, axis))
    }
}

#[cfg(not(test))]
fn tightened(bound: Bound) -> Bound {
    bound
}

#[cfg(test)]
use tests::tightened;

#[cfg(test)]
mod tests;
