//! How a product is cut into tiles, and those into blocks of terms.

use crate::array::layout::{Shape, size};
use crate::array::{Block, Grid};
use crate::loops::product::DEPTH;
use crate::plan::Contraction;

/// The most lines of each factor in a tile. Packing then takes a few percent of the time.
const LINES: [usize; 7] = [384, 320, 256, 192, 128, 96, 64];
/// With no more terms than this, moving the results and the bias takes most of the time, so a tile has long rows.
const SHALLOW: usize = 128;
/// The most results that are reduced at once.
const THIN_RESULTS: usize = 1 << 16;
/// The most terms of a reduction whose factors have to be computed, read or padded first.
pub(super) const THIN_TERMS: usize = 1 << 18;
/// With fewer terms in each product of a batch, packing them costs more than it saves.
const FEWEST_PACKED_TERMS: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::runtime) enum Method {
    /// A reduction of factors that lie in memory.
    Thin,
    /// The same in small pieces.
    ThinInPieces,
    Packed,
}

impl Method {
    /// For a block of the result of this shape. `is_in_memory` says that both factors are.
    pub fn choose(contraction: &Contraction, shape: &[usize], is_in_memory: bool) -> Self {
        let [m, n] = [0, 1].map(|factor| count(shape, &contraction.line_axes(factor)));
        let (depth, is_direct) = (contraction.depth(), is_in_memory && !contraction.is_windowed());
        let is_small = m * n < 16 || (m * n).saturating_mul(depth) < FEWEST_PACKED_TERMS;
        match is_small || m.min(n) == 1 && (is_direct || depth <= 64) {
            true if is_direct => Self::Thin,
            true => Self::ThinInPieces,
            false => Self::Packed,
        }
    }
}

/// The shape of the tiles of a block of the result, which so many threads share evenly.
pub(in crate::runtime) fn tile_shape(
    contraction: &Contraction,
    shape: &[usize],
    method: Method,
    threads: usize,
    grain: Option<usize>,
) -> Shape {
    let results = match method {
        Method::Thin => THIN_RESULTS,
        Method::ThinInPieces => (THIN_TERMS / contraction.depth().max(1)).clamp(16, THIN_RESULTS),
        Method::Packed => {
            let tile = |lines: usize| {
                let mut tile = Shape::from_elem(1, shape.len());
                let [first, second] = [0, 1].map(|factor| contraction.line_axes(factor));
                let [outer, inner] =
                    if first.last() > second.last() { [second, first] } else { [first, second] };
                let most = |lines: usize| grain.map_or(lines, |it| it.min(lines));
                fill(
                    &mut tile,
                    shape,
                    &inner,
                    most(if contraction.depth() <= SHALLOW { 8 * lines } else { lines }),
                );
                let room = lines * lines / count(&tile, &inner).max(lines);
                fill(&mut tile, shape, &outer, most(room));
                tile
            };
            let is_even = |tile: &Shape| {
                let tiles = Grid::of_blocks(shape, tile).count() as usize;
                8 * size(shape) >= 7 * tiles.next_multiple_of(threads) * size(tile)
            };
            return LINES
                .into_iter()
                .map(tile)
                .find(|it| threads == 1 || is_even(it))
                .unwrap_or_else(|| tile(LINES[4]));
        }
    };
    Grid::contiguous(shape, grain.map_or(results, |it| it.min(results))).block(0).shape
}

/// The first block of terms that is packed for some results, and how many such blocks they have.
pub(in crate::runtime) fn first_terms(contraction: &Contraction, results: &Block) -> (Block, u64) {
    let terms = contraction.terms_of(results);
    let blocks = parts(&terms, &Shape::from_iter(contraction.kept..terms.shape.len()), DEPTH);
    if blocks.count() == 0 { (terms, 1) } else { (terms.inner(blocks.block(0)), blocks.count()) }
}

/// How many places a block of this shape has along some of its axes.
pub(super) fn count(shape: &[usize], axes: &[usize]) -> usize {
    axes.iter().map(|&axis| shape[axis]).product()
}

/// Cuts a block along some axes, into parts of about equal size with at most so many places along those.
pub(super) fn parts(block: &Block, axes: &[usize], most: usize) -> Grid {
    let mut part = block.shape.clone();
    fill(&mut part, &block.shape, axes, most);
    Grid::of_blocks(&block.shape, &part)
}

/// Sets the extents of a part along some axes, so that its places follow one another in C order.
fn fill(part: &mut [usize], whole: &[usize], axes: &[usize], mut room: usize) {
    for &axis in axes.iter().rev() {
        let extent = whole[axis].max(1);
        let even = extent.div_ceil(extent.div_ceil(room));
        // Whole vectors waste no lanes.
        part[axis] = if room >= 64 { even.next_multiple_of(8).min(room).min(extent) } else { even };
        room = (room / extent).max(1);
    }
}
