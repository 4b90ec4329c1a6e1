//! The exact sum of a long row on a CPU, in [fixed point](super::guess).
//!
//! The row is cut into a few streams, and each launch takes a tile from every one. Where no scale suits
//! those tiles, the general loops take them.

use super::folding::Folding;
use super::guess::{Attempt, Guess, MOST_LANES, Outcome};
use super::partial::Partial;
use super::tile::{Elements, Lanes, Tile};
use super::worker::Worker;
use crate::Result;
use crate::array::layout::Few;
use crate::device::Place;
use crate::loops::Loop;
use crate::loops::fixed::Fixed;
use crate::plan::Fold;
use std::ops::Range;

/// Fewer terms are not worth a launch that may have to be repeated.
const SHORTEST: usize = 512;
/// Nor are fewer than this, if they leave some over for further launches.
const SHORTEST_UNEVEN: usize = 4096;

impl Folding<'_> {
    /// Whether the latest terms of this code spanned too many binary orders for fixed point.
    pub(super) fn was_wide(&self) -> bool {
        Guess::latest(self.code).is_hopeless()
    }

    /// The narrow loop, if this is an exact sum of long rows on a CPU.
    pub(super) fn fixed(&self) -> Option<Fixed> {
        let (map, products) = (self.code.map(), self.fold == Fold::Dot);
        let count = self.domain.reduced.len();
        let is_even = count.is_multiple_of(Fixed::streams(map) * Fixed::stride(map) * MOST_LANES);
        let applies = Loop::only(self.fold).is_none()
            && self.place == Place::Host
            && self.lanes == Lanes::Terms
            && count >= if is_even { SHORTEST } else { SHORTEST_UNEVEN }
            && map.results.len() == 1 + usize::from(products);
        let broadcasts = (0..map.input_types.len()).any(|input| self.domain.is_constant(input));
        applies.then(|| Fixed { ty: map.result_types[0], products, wide: false, broadcasts })
    }
}

impl Worker<'_> {
    /// Adds the terms at `positions` of one result.
    ///
    /// # Safety
    ///
    /// As for [`fold`](Self::fold), and `narrow` is [the folding's](Folding::fixed).
    pub unsafe fn add_row(
        &mut self,
        narrow: Fixed,
        result: usize,
        partial: &mut Partial,
        mut positions: Range<usize>,
    ) -> Result<()> {
        let Folding { code, domain, .. } = self.folding;
        let (streams, grain) = (Fixed::streams(code.map()), Fixed::stride(code.map()) * MOST_LANES);
        let mut guess = Guess::latest(code);
        while !positions.is_empty() {
            let (start, reach) = (positions.start, domain.reach(&domain.reduced, &positions));
            let (length, mut done) = (reach / (streams * grain) * grain, 0);
            while done < length {
                let first = start + done..start + length;
                // SAFETY: the streams are within `positions` and one reach.
                done +=
                    unsafe { self.advance(narrow, &mut guess, result, partial, first, length)? };
            }
            let rest = start + streams * length..start + reach;
            // SAFETY: so is the rest.
            unsafe { self.fold_tiles(result, std::slice::from_mut(partial), rest)? };
            positions.start += reach;
        }
        guess.keep(code);
        Ok(())
    }

    /// Adds some terms from the start of the `first` stream, and as many of the others, which lie `gap`
    /// apart. Gives that count.
    ///
    /// # Safety
    ///
    /// As for [`add_row`](Self::add_row), with the streams for its positions.
    unsafe fn advance(
        &mut self,
        narrow: Fixed,
        guess: &mut Guess,
        result: usize,
        partial: &mut Partial,
        first: Range<usize>,
        gap: usize,
    ) -> Result<usize> {
        let folding = self.folding;
        let launch = |attempt: Attempt<'_>, state: &mut [u64]| {
            let Attempt { lanes, steps, .. } = attempt;
            let tile = Tile { kind: Lanes::Terms, lanes, steps, result, position: first.start };
            // SAFETY: the caller vouches for the tiles.
            unsafe { self.launch(attempt, tile, gap, state) }
        };
        let count = match guess.add(folding.code, narrow, first.len(), partial.sum(), launch)? {
            Outcome::Added(count) => return Ok(count),
            Outcome::Left(count) => count,
        };
        let streams = Fixed::streams(folding.code.map());
        for start in (first.start..).step_by(gap).take(streams) {
            // SAFETY: as above.
            unsafe {
                self.fold_tiles(result, std::slice::from_mut(partial), start..start + count)?
            };
        }
        Ok(count)
    }

    /// Fills the state from this tile and those of the other streams.
    ///
    /// # Safety
    ///
    /// The attempt is for this tile, and the tiles are within the domain, whose inputs are readable.
    unsafe fn launch(
        &mut self,
        Attempt { fixed, program, scale, .. }: Attempt<'_>,
        tile: Tile,
        gap: usize,
        state: &mut [u64],
    ) -> Result<()> {
        let (folding, map) = (self.folding, self.folding.code.map());
        let (streams, inputs) = (Fixed::streams(map), map.input_types.len());
        self.staging.resize_with(streams * inputs, Vec::new);
        let elements = |(at, room)| {
            let tile = Tile { position: tile.position + at / inputs * gap, ..tile };
            // SAFETY: the caller vouches for the tile.
            unsafe { folding.domain.elements(at % inputs, tile, room) }
        };
        let mut tiles: Few<_> = self.staging.iter_mut().enumerate().map(elements).collect();
        for at in 0..(Fixed::stride(map) - 1) * tiles.len() {
            let bytes = tiles[at].pitches[0] * map.input_types[at % inputs].size();
            tiles.push(Elements { first: tiles[at].first.wrapping_add(bytes), ..tiles[at] });
        }
        let moves = (0..inputs).map(|input| !folding.domain.is_constant(input));
        let own = fixed.scalars(scale, map, [tile.lanes, tile.steps], moves);
        // SAFETY: these are the kernel's parameters. Terms that are not constant have no gaps.
        unsafe { folding.launch(program, tile, &tiles, own, state) }
    }
}
