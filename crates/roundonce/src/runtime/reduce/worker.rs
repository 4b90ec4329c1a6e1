//! One thread's share of a reduction: it folds tile after tile into partial results.

use super::folding::{DEVICE_LANES, Folding};
use super::partial::Partial;
use super::tile::{Elements, Lanes, Tile};
use crate::array::RawView;
use crate::array::layout::{Few, Layout};
use crate::device::Place;
use crate::loops::{Exact, Loop, MAX_WORDS};
use crate::plan::Fold;
use crate::runtime::elementwise::execute;
use crate::runtime::pool::Threads;
use crate::{Accumulator, Array, DType, Result};
use roundonce_core::Format;
use roundonce_ir::Op;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// More steps leave an exact sum's terms less span, and make a tile of many results outgrow the cache.
const STEPS: usize = Fold::RUN;
/// The steps along a row, where that leaves a span of [`AMPLE_SPAN`].
const LONG_STEPS: usize = 1024;
const AMPLE_SPAN: i32 = 32;
/// An exact sum starts with the fewest words that allow its terms to span this many binary orders.
const ORDINARY_SPAN: i32 = 20;
/// After a tile needed more words, so many tiles go by before fewer are tried again.
const PATIENCE: usize = 16;
/// So many terms fit the second-level cache.
const CACHED_TERMS: usize = 1 << 15;

pub(super) struct Worker<'a> {
    pub folding: &'a Folding<'a>,
    pub staging: Few<Vec<u64>>,
    /// Each word of the state, for all lanes.
    pub state: Vec<u64>,
}

impl<'a> Worker<'a> {
    pub fn new(folding: &'a Folding<'a>) -> Self {
        let staging = folding.code.map().input_types.iter().map(|_| Vec::new()).collect();
        Self { folding, staging, state: Vec::new() }
    }

    /// The loop to try next. `None` once no count of words is enough.
    ///
    /// `pressure` is [`PATIENCE`] times the words beyond the fewest, less the tiles since they were needed.
    fn next_loop(&self, pressure: usize) -> Option<Loop> {
        Loop::only(self.folding.fold).or_else(|| {
            let products = self.folding.fold == Fold::Dot;
            let enough =
                |exact: &Exact| exact.span(self.folding.code.map(), STEPS) >= ORDINARY_SPAN;
            let choices = (1..=MAX_WORDS).map(|words| Exact { words, products }).filter(enough);
            choices.take(3).nth(pressure.div_ceil(PATIENCE)).map(Loop::Exact)
        })
    }

    fn most_steps(&self, kind: Option<Loop>) -> usize {
        match kind {
            Some(Loop::Exact(exact))
                if exact.span(self.folding.code.map(), LONG_STEPS) < AMPLE_SPAN =>
            {
                STEPS
            }
            _ => LONG_STEPS,
        }
    }

    /// Folds the terms at `positions` of as many results, from `result` on, as there are `partials`.
    ///
    /// # Safety
    ///
    /// Those are within the domain, whose inputs are readable. The results are within one reach.
    pub unsafe fn fold(
        &mut self,
        result: usize,
        partials: &mut [Partial],
        positions: Range<usize>,
    ) -> Result<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if let Fold::Moments(_) = self.folding.fold {
                return self.fold_parts(result, partials, positions);
            }
            match self.folding.fixed() {
                Some(narrow) => self.add_row(narrow, result, &mut partials[0], positions),
                None => self.fold_tiles(result, partials, positions),
            }
        }
    }

    /// The same for each part of the fold in turn, on as many terms at a time as stay in the cache.
    ///
    /// # Safety
    ///
    /// As for [`fold`](Self::fold).
    unsafe fn fold_parts(
        &mut self,
        result: usize,
        partials: &mut [Partial],
        positions: Range<usize>,
    ) -> Result<()> {
        let whole = self.folding;
        let stride = if whole.place == Place::Host {
            (CACHED_TERMS / partials.len()).max(STEPS)
        } else {
            positions.len().max(1)
        };
        let mut own = Vec::from_iter(partials.iter().map(|_| Partial::Runs(Vec::new())));
        let exchange = |own: &mut [Partial], partials: &mut [Partial], part: usize| {
            for (own, partial) in own.iter_mut().zip(partials) {
                let Partial::Moments(parts) = partial else { unreachable!("the fold made it") };
                std::mem::swap(own, &mut parts[part]);
            }
        };
        for start in positions.clone().step_by(stride) {
            for (part, (fold, terms)) in whole.fold.parts(0).into_iter().flatten().enumerate() {
                let folding = Folding { code: whole.code.part(terms)?, fold, ..*whole };
                exchange(&mut own, partials, part);
                // SAFETY: the part has the same inputs, and the caller vouches for the rest.
                unsafe {
                    Worker::new(&folding).fold(
                        result,
                        &mut own,
                        start..positions.end.min(start + stride),
                    )?
                };
                exchange(&mut own, partials, part);
            }
        }
        Ok(())
    }

    /// The same in the general loops.
    ///
    /// # Safety
    ///
    /// As for [`fold`](Self::fold).
    pub unsafe fn fold_tiles(
        &mut self,
        result: usize,
        partials: &mut [Partial],
        mut positions: Range<usize>,
    ) -> Result<()> {
        let earlier = self.folding.code.hints.pressure.load(Relaxed);
        let mut pressure = earlier;
        while !positions.is_empty() {
            let kind = self.next_loop(pressure);
            let code = kind.map(|it| self.folding.code.fold(self.folding.place, it)).transpose()?;
            let width = code.map_or(16, |code| {
                code.executable().map_or(DEVICE_LANES, |code| code.lanes().max(4))
            });
            let tile =
                self.next_tile(result, partials.len(), &positions, [width, self.most_steps(kind)]);
            let inputs =
                self.staging[..self.folding.code.map().input_types.len()].iter_mut().enumerate();
            // SAFETY: the tile is within what the caller vouches for.
            let inputs: Few<_> = inputs
                .map(|(i, room)| unsafe { self.folding.domain.elements(i, tile, room) })
                .collect();
            // SAFETY: the inputs hold the tile.
            let done = unsafe {
                match kind.zip(code) {
                    Some((kind, code)) => {
                        self.state.resize(kind.words() * tile.lanes, 0);
                        self.folding.run_loop((kind, code), tile, &inputs, &mut self.state)?;
                        self.absorb(kind, tile, partials)
                    }
                    None => self.add_one_by_one(tile, &inputs, partials).map(|()| true)?,
                }
            };
            if done {
                positions.start += tile.terms();
                pressure = pressure.saturating_sub(1);
            } else {
                pressure = (pressure.div_ceil(PATIENCE) + 1) * PATIENCE;
            }
        }
        // Ordinary data leaves it at zero, and threads then need not fight over its cache line.
        if pressure != earlier {
            self.folding.code.hints.pressure.store(pressure, Relaxed);
        }
        Ok(())
    }

    fn next_tile(
        &self,
        result: usize,
        results: usize,
        positions: &Range<usize>,
        [width, most_steps]: [usize; 2],
    ) -> Tile {
        let (domain, is_product) = (&self.folding.domain, self.folding.fold == Fold::Product);
        let left =
            if is_product { positions.len() } else { domain.reach(&domain.reduced, positions) };
        // The terms of a run that began earlier are taken one by one, to be multiplied in later.
        let head = (self.folding.first + positions.start).wrapping_neg() % Fold::RUN;
        let head = if is_product { head.min(left) } else { 0 };
        let (kind, lanes, steps) = match self.folding.lanes {
            Lanes::Results if head > 0 => (Lanes::Results, results, 1),
            _ if head > 0 => (Lanes::Runs, head.min(width), 1),
            Lanes::Results => (Lanes::Results, results, left.min(STEPS)),
            _ if is_product => (Lanes::Runs, (left / STEPS).clamp(1, width), left.min(STEPS)),
            _ => {
                // A GPU is wide enough that a lane could be left with a single step.
                let lanes = width.min(left).min((left / 32).next_power_of_two().max(64));
                (Lanes::Terms, lanes, (left / lanes).min(most_steps))
            }
        };
        Tile { kind, lanes, steps, result, position: positions.start }
    }

    /// Takes in each lane's state, unless an exact sum has failed in any.
    fn absorb(&self, kind: Loop, tile: Tile, partials: &mut [Partial]) -> bool {
        let is_finite = |word: &u64| word & Format::F64.infinity() != Format::F64.infinity();
        if matches!(kind, Loop::Exact(_)) {
            if !self.state.iter().all(is_finite) {
                return false;
            }
            if let [only] = partials {
                let (first, lower) = self.state.split_at(tile.lanes);
                only.add_words(first, lower);
                return true;
            }
        }
        let (ty, [down, across]) = (self.folding.code.map().result_types[0], tile.strides());
        if let (Loop::Combine(op @ (Op::Min | Op::Max)), Some(format), [only]) =
            (kind, ty.format(), &mut *partials)
        {
            only.absorb(ty, &[extreme(op, format, &self.state)], 0, 0);
            return true;
        }
        let mut words = [0; MAX_WORDS];
        let words = &mut words[..kind.words()];
        for lane in 0..tile.lanes {
            for (place, word) in words.iter_mut().enumerate() {
                *word = self.state[place * tile.lanes + lane];
            }
            let partial = &mut partials[if tile.kind == Lanes::Results { lane } else { 0 }];
            partial.absorb(ty, words, self.folding.first + tile.position + lane * across, down);
        }
        true
    }

    /// The last resort of an exact sum: computes the tile's terms, and adds each as an integer.
    ///
    /// # Safety
    ///
    /// The inputs hold the tile.
    unsafe fn add_one_by_one(
        &self,
        tile: Tile,
        inputs: &[Elements],
        partials: &mut [Partial],
    ) -> Result<()> {
        let (map, shape) = (self.folding.code.map(), [tile.steps, tile.lanes]);
        let view = |(&Elements { first, place, pitches }, &dtype): (_, &DType)| {
            let strides = pitches.map(|pitch| (pitch * dtype.size()) as isize);
            Ok(RawView { first, place, layout: Layout::strided(dtype, &shape, &strides)? })
        };
        let inputs = inputs.iter().zip(&map.input_types).map(view).collect::<Result<Few<_>>>()?;
        // SAFETY: `execute` writes every element, or the arrays are dropped unread.
        let allocate = |&dtype| unsafe { Array::uninitialized(dtype, &shape) };
        let terms = map.result_types.iter().map(allocate).collect::<Result<Few<_>>>()?;
        let (inputs, outputs) =
            (Few::from_iter(&inputs), Few::from_iter(terms.iter().map(Array::raw)));
        // SAFETY: the inputs hold the tile, and the outputs are new.
        unsafe {
            execute(self.folding.code, Threads::ONE, &inputs, &outputs, self.folding.scalars)?
        };

        let (products, every) = (self.folding.fold == Fold::Dot, partials.len());
        let terms = Few::from_iter(terms.iter().map(Array::as_bytes));
        for (first, partial) in partials.iter_mut().enumerate() {
            add_elements(partial.sum(), map.result_types[0], products, &terms, first, every);
        }
        Ok(())
    }
}

/// The least or the greatest of some floats, sooner than the soft float finds it.
fn extreme(op: Op, format: Format, floats: &[u64]) -> u64 {
    let rank = |&bits: &u64| {
        let magnitude = (bits & format.magnitude_mask()) as i64;
        let is_far = (bits & format.sign_mask() != 0) == (op == Op::Max);
        (format.is_nan(bits), if is_far { !magnitude } else { magnitude })
    };
    floats.iter().copied().max_by_key(rank).expect("a tile has a lane")
}

/// Adds one in `every` of some packed terms, or of their `products`, from the `first` on.
pub(super) fn add_elements(
    sum: &mut Accumulator,
    ty: DType,
    products: bool,
    terms: &[&[u8]],
    first: usize,
    every: usize,
) {
    match ty.format() {
        Some(Format::F64) => add::<8>(sum, Format::F64, products, terms, first, every),
        Some(Format::F32) => add::<4>(sum, Format::F32, products, terms, first, every),
        Some(Format::BF16) => add::<2>(sum, Format::BF16, products, terms, first, every),
        _ => add::<2>(sum, Format::F16, products, terms, first, every),
    }
}

#[inline(always)]
fn add<const SIZE: usize>(
    sum: &mut Accumulator,
    format: Format,
    products: bool,
    terms: &[&[u8]],
    first: usize,
    every: usize,
) {
    let column = |index: usize| {
        let elements = terms[index].as_chunks::<SIZE>().0;
        (0..elements.len() / every).map(move |step| {
            let element = &elements[first + step * every];
            let mut word = [0; 8];
            word[if cfg!(target_endian = "big") { 8 - SIZE..8 } else { 0..SIZE }]
                .copy_from_slice(element);
            u64::from_ne_bytes(word)
        })
    };
    if products {
        sum.add_term_products(format, column(0).zip(column(1)));
    } else {
        (0..terms.len()).for_each(|index| sum.add_terms(format, column(index)));
    }
}
