//! The exact sums of the results of a tile that its estimates leave in doubt.

use super::packing::{Array, Packing, matrix};
use super::pieces::Pieces;
use super::shapes::{count, parts};
use super::tiles::Doubt;
use crate::accumulator::{Bins, Factors};
use crate::array::layout::{Layout, Shape, locate};
use crate::array::{Block, RawView};
use crate::runtime::interrupt::Failure;
use crate::runtime::reduce::store;
use crate::{Accumulator, DType, Error, Result};

/// Doubts are taken in rectangles of so many rows and columns, whose lines are then taken apart once for many.
const RECTANGLE: [usize; 2] = [32, 32];
/// The most results and the most lines of a batch, and the most terms of each that are held at once.
const RESULTS: usize = RECTANGLE[0] * RECTANGLE[1];
const LINES: usize = RECTANGLE[0] + RECTANGLE[1];
const TERMS: usize = 1024;

impl Packing<'_> {
    /// Rounds these results from their exact sums.
    ///
    /// # Safety
    ///
    /// The pieces are readable, and any bias is loaded.
    pub(super) unsafe fn sum_exactly(
        &self,
        mut doubts: Vec<Doubt>,
        result: DType,
        pieces: Pieces<'_>,
    ) -> Result<()> {
        if doubts.is_empty() {
            return Ok(());
        }
        doubts.sort_by_key(|it| (it.strip, it.row / RECTANGLE[0], it.column / RECTANGLE[1]));
        let (product, format, mut left) =
            (self.product, result.format().expect("a float"), &doubts[..]);
        let (mut sums, mut bins) = (Vec::new(), Bins::default());
        let mut factors = [(); 2].map(|()| Vec::<Factors>::new());
        let depths = parts(self.block, &self.summed, product.grain.unwrap_or(TERMS));
        while !left.is_empty() {
            let Batch { lines, pairs } = Batch::of_first(left);
            let lines = [0, 1]
                .map(|side| Vec::from_iter(lines[side].iter().map(|&line| self.line(side, line))));
            sums.resize_with(pairs.len(), Accumulator::new);
            for terms in (0..depths.count()).map(|number| self.block.inner(depths.block(number))) {
                Error::poll()?;
                for side in 0..2 {
                    // SAFETY: the caller's promise is passed on.
                    unsafe {
                        self.take_apart(side, &lines[side], &terms, &mut factors[side], pieces)?
                    };
                }
                for (sum, &[row, column]) in sums.iter_mut().zip(&pairs) {
                    sum.add_factor_products([&factors[0][row], &factors[1][column]], &mut bins);
                }
            }
            for (sum, &Doubt { strip, row, column }) in sums.iter_mut().zip(left) {
                let results = RawView::on_host(
                    self.row(Array::Results, result.size(), strip, row),
                    Layout::vector(result, column + 1),
                );
                // SAFETY: this is one of the tile's results, and any bias is loaded.
                unsafe {
                    if product.contraction.has_bias() {
                        let bias = self.row(
                            Array::Bias,
                            8,
                            strip,
                            if self.bias_has_rows() { row } else { 0 },
                        );
                        sum.add(bias.cast::<f64>().add(column).read());
                    }
                    store(&results, column, sum.rounded(format, false));
                }
                sum.clear();
            }
            left = &left[pairs.len()..];
        }
        Ok(())
    }

    /// The index of a row, or of a column of a strip, along the axes of its side.
    fn line(&self, side: usize, [strip, number]: [usize; 2]) -> Shape {
        let (block, axes) = (&self.strips[strip], &self.sides[side].1);
        let mut index = Shape::from_elem(0, axes.len());
        locate(&Shape::from_iter(axes.iter().map(|&axis| block.shape[axis])), number, &mut index);
        index.iter().zip(axes).map(|(at, &axis)| block.start[axis] + at).collect()
    }

    /// Reads a block of the terms of some lines.
    ///
    /// # Safety
    ///
    /// The pieces are readable.
    unsafe fn take_apart(
        &self,
        side: usize,
        lines: &[Shape],
        terms: &Block,
        factors: &mut Vec<Factors>,
        pieces: Pieces<'_>,
    ) -> Result<()> {
        let (factor, axes) = &self.sides[side];
        let around = |lines: &[Shape]| {
            let mut block = terms.clone();
            for (at, &axis) in axes.iter().enumerate() {
                let [least, greatest] =
                    lines.iter().fold([usize::MAX, 0], |[least, greatest], line| {
                        [least.min(line[at]), greatest.max(line[at])]
                    });
                (block.start[axis], block.shape[axis]) = (least, greatest - least + 1);
            }
            block
        };
        let (all, depth) = (around(lines), count(&terms.shape, &self.summed));
        // Neighbouring lines share the processor's cache lines, so they are read together.
        let together =
            if count(&all.shape, axes) == lines.len() && lines.is_sorted_by_key(|it| &it[..]) {
                lines.len()
            } else {
                1
            };
        let mut bits = vec![0_u64; together * depth];
        factors.resize_with(factors.len().max(lines.len()), Factors::default);
        self.product.with_piece(*factor, &all, pieces, |piece| {
            for (block, factors) in
                lines.chunks(together).map(around).zip(factors.chunks_mut(together))
            {
                let to = matrix(
                    bits.as_mut_ptr().cast(),
                    DType::F64,
                    &block,
                    [axes, &self.summed],
                    depth,
                );
                // SAFETY: there is room for each term of these lines, and the piece holds them.
                unsafe { piece.load(&block, self.product.code, &to)? };
                factors.iter_mut().zip(bits.chunks(depth)).for_each(|(own, bits)| own.set(bits));
            }
            Ok(())
        })
    }
}

/// Some doubts that are summed together.
#[derive(Default)]
struct Batch {
    /// The strip and the number of each of their rows, and of each of their columns.
    lines: [Vec<[usize; 2]>; 2],
    /// For each doubt, the places of its row and its column in those lists.
    pairs: Vec<[usize; 2]>,
}

impl Batch {
    /// As many of the first as it has room for.
    fn of_first(doubts: &[Doubt]) -> Self {
        let Self { mut lines, mut pairs } = Self::default();
        for doubt in doubts.iter().take(RESULTS) {
            let own = [[0, doubt.row], [doubt.strip, doubt.column]];
            let places = [0, 1].map(|side| lines[side].iter().position(|&it| it == own[side]));
            if lines[0].len() + lines[1].len() + places.iter().filter(|it| it.is_none()).count()
                > LINES
            {
                break;
            }
            pairs.push([0, 1].map(|side| {
                places[side].unwrap_or_else(|| {
                    lines[side].push(own[side]);
                    lines[side].len() - 1
                })
            }));
        }
        Self { lines, pairs }
    }
}
