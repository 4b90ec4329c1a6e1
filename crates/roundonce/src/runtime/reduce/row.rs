//! The exact sum of a long row on a CPU, in [fixed point](crate::loops::fixed) at a scale that it guesses.
//!
//! The row is cut into a few streams, and each launch takes a tile from every one. A launch whose guess was wrong
//! runs again at the scale that it has measured. Where there is none, the general loops take its tiles.

use super::folding::Folding;
use super::partial::Partial;
use super::tile::{Elements, Lanes, Tile};
use super::worker::Worker;
use crate::Result;
use crate::array::layout::Few;
use crate::device::{Place, Program};
use crate::loops::Loop;
use crate::loops::fixed::{Extent, Fixed, RUN, RUNS};
use crate::plan::Fold;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::Ordering::Relaxed;

/// Fewer terms are not worth a launch that may have to be repeated.
const SHORTEST: usize = 512;
/// Nor are fewer than this, if they leave some over for further launches.
const SHORTEST_UNEVEN: usize = 4096;
/// A stream's length is a multiple of this times the stride.
const MOST_LANES: usize = 32;
/// After terms needed another word, or the general loops, so many launches go by before less is tried again.
const PATIENCE: u16 = 8;
/// A scale is kept while it is at most this far above the least that would do.
const SLACK: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Guess {
    scale: i16,
    /// Above 0 the wide loop runs, and above [`PATIENCE`] the general ones.
    wariness: u16,
}

impl Guess {
    fn from_bits(bits: u32) -> Self {
        Self { scale: bits as i16, wariness: (bits >> 16) as u16 }
    }

    /// Takes in the scales that suit the latest terms, in the narrow loop and in the wide one.
    fn learn(&mut self, [narrow, wide]: [RangeInclusive<i32>; 2], was_exact: bool) {
        self.wariness = match (narrow.is_empty(), wide.is_empty()) {
            (false, true) => 0,
            (false, false) => self.wariness.saturating_sub(1),
            (true, false) => PATIENCE,
            (true, true) => return self.wariness = 2 * PATIENCE,
        };
        let (least, most) = if self.wariness > 0 { wide } else { narrow }.into_inner();
        if !was_exact || !(least..=most.min(least + SLACK)).contains(&self.scale.into()) {
            self.scale = most.min(least + 1) as i16;
        }
    }

    fn to_bits(self) -> u32 {
        u32::from(self.scale as u16) | u32::from(self.wariness) << 16
    }
}

impl Folding<'_> {
    /// Whether the latest terms of this code spanned too many binary orders for fixed point.
    pub(super) fn was_wide(&self) -> bool {
        Guess::from_bits(self.code.hints.guess.load(Relaxed)).wariness > PATIENCE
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
        let (streams, earlier) = (Fixed::streams(code.map()), code.hints.guess.load(Relaxed));
        let (mut guess, grain) =
            (Guess::from_bits(earlier), Fixed::stride(code.map()) * MOST_LANES);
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
        // Threads need not fight over its cache line while the data stays alike.
        if guess.to_bits() != earlier {
            code.hints.guess.store(guess.to_bits(), Relaxed);
        }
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
        let (streams, wide) =
            (Fixed::streams(self.folding.code.map()), Fixed { wide: true, ..narrow });
        let tile = |lanes: usize| {
            let steps = (first.len() / lanes).min(RUNS * RUN / streams);
            Tile { kind: Lanes::Terms, lanes, steps, result, position: first.start }
        };
        let sum = partial.sum();
        let mut count = tile(MOST_LANES / 2).terms();
        // The first try measures the terms, so the second is right unless another thread changes them.
        for _ in 0..if guess.wariness > PATIENCE { 0 } else { 2 } {
            let fixed = if guess.wariness > 0 { wide } else { narrow };
            let code = self.folding.code.fold(Place::Host, Loop::Fixed(fixed))?;
            let lanes = code.executable().map_or(0, |code| code.lanes());
            let tile = tile(1 << lanes.clamp(4, MOST_LANES).ilog2());
            let scales = fixed.scales();
            let scale = i32::from(guess.scale).clamp(*scales.start(), *scales.end());
            // SAFETY: the caller vouches for the tiles.
            let extent = unsafe { self.launch(fixed, code, scale, tile, gap)? };
            count = tile.terms();
            if extent.is_zero() {
                // Only the general loops tell the sign of a sum of zeros.
                if sum.ignores_zeros() {
                    return Ok(count);
                }
                break;
            }
            let is_exact = fixed.exact_scales(extent).contains(&scale);
            if is_exact {
                for (word, lanes) in self.state.chunks(tile.lanes).take(fixed.words()).enumerate() {
                    let units = lanes.iter().map(|&units| i128::from(units as i64)).sum();
                    sum.add_units(units, fixed.unit(scale, word).into());
                }
            }
            guess.learn([narrow, wide].map(|fixed| fixed.exact_scales(extent)), is_exact);
            if is_exact {
                return Ok(count);
            } else if guess.wariness > PATIENCE {
                break;
            }
        }
        guess.wariness = guess.wariness.saturating_sub(1);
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
    /// This is the code of `fixed`, and the tiles are within the domain, whose inputs are readable.
    unsafe fn launch(
        &mut self,
        fixed: Fixed,
        code: &Program,
        scale: i32,
        tile: Tile,
        gap: usize,
    ) -> Result<Extent> {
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
        self.state.resize(fixed.outputs() * tile.lanes, 0);
        // SAFETY: these are the kernel's parameters. Terms that are not constant have no gaps.
        unsafe { folding.launch(code, tile, &tiles, own, &mut self.state)? };
        let (greatest, least) = self.state[fixed.words() * tile.lanes..].split_at(tile.lanes);
        Ok(Extent {
            greatest: greatest.iter().copied().fold(0, u64::max),
            least: least.iter().copied().fold(u64::MAX, u64::min),
        })
    }
}
