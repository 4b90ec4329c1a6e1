//! One product in progress: what its tiles share, and the way to each.

use super::pieces::{Piece, Pieces};
use super::shapes::{Method, tile_shape};
use crate::array::layout::{Few, size};
use crate::array::{Block, Grid, RawView};
use crate::plan::Contraction;
use crate::runtime::cache::Compiled;
use crate::runtime::pool::Threads;
use crate::{DType, Result};
use std::sync::atomic::AtomicUsize;

pub(crate) struct Multiplying<'a> {
    pub(super) contraction: &'a Contraction,
    /// The code of its terms.
    pub(super) code: &'a Compiled,
    pub(super) types: Few<DType>,
    /// For each factor, the axis of the space along which its elements are closest together.
    closest: [Option<usize>; 2],
    /// Whether each factor lies in memory, so that a piece of it lasts.
    pub(super) is_resident: [bool; 2],
    pub(super) grain: Option<usize>,
    /// How finely the latest tile had to be estimated, and how many tiles have begun. It changes no result.
    pub(super) hints: [AtomicUsize; 2],
}

impl<'a> Multiplying<'a> {
    /// Each operand has its type, and its strides if all of it lies in the host's memory.
    pub(crate) fn new(
        contraction: &'a Contraction,
        code: &'a Compiled,
        operands: &[(DType, Option<&[isize]>)],
        grain: Option<usize>,
    ) -> Self {
        let closest = [0, 1].map(|factor| {
            let long = contraction.operands[factor].iter().enumerate().filter(|it| it.1.extent > 1);
            let distance = |axis: usize| {
                operands[factor].1.map_or(usize::MAX - axis, |strides| strides[axis].unsigned_abs())
            };
            let closest = long.min_by_key(|it| distance(it.0));
            closest.and_then(|it| it.1.terms.first()).map(|term| term.0)
        });
        let (types, is_resident) =
            (operands.iter().map(|it| it.0).collect(), [0, 1].map(|it| operands[it].1.is_some()));
        Self { contraction, code, types, closest, grain, is_resident, hints: Default::default() }
    }

    /// The tiles of a block of the result that is not empty, and a rough measure of the time for each.
    pub(crate) fn tiles(&self, shape: &[usize], threads: Threads) -> (Grid, usize) {
        let (method, depth) = (self.method(shape), self.contraction.depth().max(16));
        let cost = |shape: &[usize]| {
            size(shape).saturating_mul(depth).saturating_mul(if method == Method::Packed {
                1
            } else {
                8
            })
        };
        let tile = tile_shape(
            self.contraction,
            shape,
            method,
            threads.count_for(cost(shape) / 2),
            self.grain,
        );
        (Grid::of_blocks(shape, &tile), cost(&tile))
    }

    fn method(&self, shape: &[usize]) -> Method {
        Method::choose(self.contraction, shape, self.is_resident == [true; 2])
    }

    /// Whether the elements of a factor that lie closest together are terms of one result.
    pub(super) fn is_along_terms(&self, factor: usize) -> bool {
        self.closest[factor].is_none_or(|axis| axis >= self.contraction.kept)
    }

    /// Computes one of the [tiles](Self::tiles) of a block of the result, into its part of the output.
    ///
    /// # Safety
    ///
    /// The pieces are readable. The output has the block's shape, is packed on the host, and lies apart
    /// from them. Nothing else uses the tile's part of it.
    pub(crate) unsafe fn run(
        &self,
        (block, tile): (&Block, Block),
        output: &RawView,
        threads: Threads,
        pieces: Pieces<'_>,
    ) -> Result<()> {
        let (output, terms) = (output.block(&tile), self.contraction.terms_of(&block.inner(tile)));
        // SAFETY: the caller's promises are passed on. A thin tile is contiguous in the output.
        unsafe {
            match self.method(&block.shape) {
                Method::Packed => self.multiply(&terms, &output, pieces),
                method => self.reduce(&terms, method, &output, threads, pieces),
            }
        }
    }

    /// Calls `work` with what a block of the space reads of an operand.
    pub(super) fn with_piece(
        &self,
        operand: usize,
        block: &Block,
        pieces: Pieces<'_>,
        mut work: impl FnMut(&Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        let read = self.contraction.reads(operand, block);
        let mut take = |elements: &RawView| {
            work(&Piece::new(self.contraction, operand, elements, &read.start))
        };
        match read.elements() {
            0 => take(&RawView::unread(self.types[operand]).with_layout(
                0,
                &read.shape,
                &Few::from_elem(0, read.shape.len()),
            )),
            _ => pieces(operand, &read, &mut take),
        }
    }
}
