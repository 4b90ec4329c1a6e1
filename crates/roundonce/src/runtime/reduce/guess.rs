//! The scale of a sum in [fixed point](crate::loops::fixed), which is guessed from the latest terms.
//!
//! A launch whose guess was wrong runs again at the scale that it has measured.

use crate::device::{Place, Program};
use crate::loops::Loop;
use crate::loops::fixed::{Extent, Fixed, RUN, RUNS};
use crate::runtime::cache::Compiled;
use crate::{Accumulator, Result};
use smallvec::SmallVec;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;

/// A stream's length is a multiple of this times the stride.
pub(super) const MOST_LANES: usize = 32;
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

/// One launch, on the next `lanes` times `steps` terms of each stream.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub fixed: Fixed,
    pub program: &'a Program,
    pub scale: i32,
    pub lanes: usize,
    pub steps: usize,
}

/// What became of so many terms of each stream.
pub(super) enum Outcome {
    Added(usize),
    /// They are for the general loops.
    Left(usize),
}

impl Guess {
    pub fn latest(code: &Compiled) -> Self {
        let bits = code.hints.guess.load(Relaxed);
        Self { scale: bits as i16, wariness: (bits >> 16) as u16 }
    }

    pub fn keep(self, code: &Compiled) {
        // Threads need not fight over its cache line while the data stays alike.
        if self != Self::latest(code) {
            code.hints
                .guess
                .store(u32::from(self.scale as u16) | u32::from(self.wariness) << 16, Relaxed);
        }
    }

    pub fn is_hopeless(self) -> bool {
        self.wariness > PATIENCE
    }

    /// Adds some of the `length` terms that each stream has left. `launch` fills in the loop's outputs.
    #[inline]
    pub fn add(
        &mut self,
        code: &Compiled,
        narrow: Fixed,
        length: usize,
        sum: &mut Accumulator,
        mut launch: impl FnMut(Attempt<'_>, &mut [u64]) -> Result<()>,
    ) -> Result<Outcome> {
        let (most_steps, wide) =
            (RUNS * RUN / Fixed::streams(code.map()), Fixed { wide: true, ..narrow });
        let mut count = length.min(most_steps * MOST_LANES / 2);
        // The first try measures the terms, so the second is right unless another thread changes them.
        for _ in 0..if self.is_hopeless() { 0 } else { 2 } {
            let fixed = if self.wariness > 0 { wide } else { narrow };
            let program = code.fold(Place::Host, Loop::Fixed(fixed))?;
            let lanes =
                1 << program.executable().map_or(0, |it| it.lanes()).clamp(4, MOST_LANES).ilog2();
            let (steps, scales) = ((length / lanes).min(most_steps), fixed.scales());
            let scale = i32::from(self.scale).clamp(*scales.start(), *scales.end());
            let mut state = SmallVec::<[u64; 8 * MOST_LANES]>::new();
            state.resize(fixed.outputs() * lanes, 0);
            launch(Attempt { fixed, program, scale, lanes, steps }, &mut state)?;
            count = lanes * steps;

            let (words, bounds) = state.split_at(fixed.words() * lanes);
            let extent = Extent {
                greatest: bounds[..lanes].iter().copied().fold(0, u64::max),
                least: bounds[lanes..].iter().copied().fold(u64::MAX, u64::min),
            };
            if extent.is_zero() {
                // Only the general loops tell the sign of a sum of zeros.
                if sum.ignores_zeros() {
                    return Ok(Outcome::Added(count));
                }
                break;
            }
            let suitable = [narrow, wide].map(|fixed| fixed.exact_scales(extent));
            let is_exact = suitable[usize::from(fixed.wide)].contains(&scale);
            self.learn(suitable, is_exact);
            if is_exact {
                for (word, lanes) in words.chunks(lanes).enumerate() {
                    let units = lanes.iter().map(|&units| i128::from(units as i64)).sum();
                    sum.add_units(units, fixed.unit(scale, word).into());
                }
                return Ok(Outcome::Added(count));
            } else if self.is_hopeless() {
                break;
            }
        }
        self.wariness = self.wariness.saturating_sub(1);
        Ok(Outcome::Left(count))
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
}
