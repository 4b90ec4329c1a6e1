//! The sums of groups, whose elements come in any order.

use super::reading::{Chunk, Sweeping, correct};
use super::running::{Estimate, Running};
use crate::array::{Block, Grid, RawView};
use crate::plan::Sweep;
use crate::runtime::interrupt::Failure;
use crate::runtime::reduce::{State, doubtful, whole};
use crate::runtime::transfer::prefetch;
use crate::{Accumulator, Error, ErrorKind, Result};
use roundonce_core::Format;
use std::ops::Range;

/// With many groups, the memory of the one that comes so many terms later is asked for early.
const AHEAD: usize = 24;

/// What each term is given to, with the place of its result in the bundle.
trait Taker {
    fn take(&mut self, result: usize, chunk: &Chunk<'_>, at: usize);

    /// Hints that this place, which may be any number, will soon get a term.
    fn expect(&self, _result: usize) {}
}

impl<T: Running> Taker for [T] {
    #[inline(always)]
    fn take(&mut self, result: usize, chunk: &Chunk<'_>, at: usize) {
        self[result].take::<false>(chunk, at);
    }

    #[inline(always)]
    fn expect(&self, result: usize) {
        prefetch(self.as_ptr().wrapping_add(result).cast());
    }
}

/// The terms of some results.
struct Collector {
    is_wanted: Vec<bool>,
    terms: Vec<(usize, u64)>,
}

impl Taker for Collector {
    fn take(&mut self, result: usize, chunk: &Chunk<'_>, at: usize) {
        if self.is_wanted[result] {
            self.terms.extend(
                [chunk.first].into_iter().chain(chunk.second).map(|addends| (result, addends[at])),
            );
            // After a NaN, no other term matters.
            self.is_wanted[result] = !Format::F64.is_nan(chunk.first[at]);
        }
    }
}

/// Hands over the terms of a chunk of this shape that belong to some `groups`.
fn distribute(
    taker: &mut (impl Taker + ?Sized),
    chunk: Chunk<'_>,
    [outer, length, inner]: [usize; 3],
    groups: Range<usize>,
) {
    let (first, count) = (groups.start, groups.len());
    let own = |at: usize| (chunk.groups[at] as usize).wrapping_sub(first);
    if let (1, 1, None) = (outer, inner, chunk.second.or(chunk.weights)) {
        // One line of plain floats has a loop of its own, which tests less.
        let plain = Chunk { first: &chunk.first[..length], second: None, weights: None, ..chunk };
        for at in 0..length {
            taker.expect(own((at + AHEAD).min(length - 1)));
            if own(at) < count {
                taker.take(own(at), &plain, at);
            }
        }
        return;
    }
    for row in 0..outer * length {
        let base = row / length * count;
        for (line, at) in (row * inner..).take(inner).enumerate().filter(|it| own(it.1) < count) {
            taker.take((base + own(at)) * inner + line, &chunk, at);
        }
    }
}

impl Sweeping<'_> {
    /// As [`run`](Self::run).
    ///
    /// # Safety
    ///
    /// As for that.
    pub(super) unsafe fn round_groups(&mut self, bundle: &Block, output: &RawView) -> Result<()> {
        // SAFETY: the caller's promises are passed on, and each place is within the output.
        unsafe {
            if self.is_of_integers() {
                let sums = self.add_up::<u64>(bundle)?;
                return self.store_all(&sums, output).map(drop);
            }
            let sums = self.add_up::<Estimate>(bundle)?;
            let (doubts, format, is_mean) = (
                self.store_all(&sums, output)?,
                output.dtype().format().expect("a float"),
                self.is_mean(),
            );
            self.add_exactly(bundle, &doubts, |at, sum| {
                correct(
                    output,
                    at,
                    sum.rounded_over(whole(sums[at].count.to_bits()), format, is_mean),
                )
            })
        }
    }

    /// The sum of each result of a bundle, in C order.
    ///
    /// # Safety
    ///
    /// The bundle lies within the results, and the inputs are readable.
    pub(super) unsafe fn add_up<T: Running>(&mut self, bundle: &Block) -> Result<Vec<T>> {
        let mut sums = Vec::new();
        sums.try_reserve_exact(bundle.elements()).map_err(|_| {
            Error::new(ErrorKind::Memory, "there is no memory for the sums of the groups")
        })?;
        sums.resize(bundle.elements(), T::EMPTY);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.each_term(bundle, &mut sums[..])? };
        Ok(sums)
    }

    /// Gives the places that are in doubt, in order.
    ///
    /// # Safety
    ///
    /// The output is writable on the host, and has an element for each sum.
    unsafe fn store_all<T: Running>(&mut self, sums: &[T], output: &RawView) -> Result<Vec<usize>> {
        let (parts, mut state) = (
            Grid::contiguous(output.shape(), self.chunk),
            State::new(self.scheme(), self.chunk.min(sums.len())),
        );
        let (mut done, mut doubts, mut all) = (0, Vec::new(), Vec::new());
        for part in (0..parts.count()).map(|number| parts.block(number)) {
            let own = &sums[done..done + part.elements()];
            let mut words = state.words();
            let mut copy = |word: fn(&T) -> u64| {
                words.next().into_iter().flatten().zip(own).for_each(|(to, sum)| *to = word(sum))
            };
            copy(|sum| if sum.is_empty() { 0 } else { sum.words(0)[0] });
            copy(|sum| sum.words(0)[1]);
            copy(|sum| sum.words(0)[2]);
            copy(|sum| sum.words(0)[3]);
            drop(words);
            // SAFETY: the state holds this part.
            unsafe { self.store(&mut state, &output.block(&part), &mut doubts)? };
            all.extend(doubtful(&doubts).map(|at| done + at));
            done += part.elements();
        }
        Ok(all)
    }

    /// Shows `visit` the exact sum of each of these results of a bundle, which are in order. It keeps
    /// their terms, which take less room than an accumulator for each would.
    ///
    /// # Safety
    ///
    /// As for [`add_up`](Self::add_up).
    pub(super) unsafe fn add_exactly(
        &mut self,
        bundle: &Block,
        results: &[usize],
        mut visit: impl FnMut(usize, &mut Accumulator),
    ) -> Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        let mut collector =
            Collector { is_wanted: vec![false; bundle.elements()], terms: Vec::new() };
        results.iter().for_each(|&result| collector.is_wanted[result] = true);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.each_term(bundle, &mut collector)? };
        let mut terms = collector.terms;
        terms.sort_unstable_by_key(|term| term.0);
        let mut sum = Accumulator::new();
        for own in terms.chunk_by(|a, b| a.0 == b.0) {
            sum.add_terms(Format::F64, own.iter().map(|term| term.1));
            visit(own[0].0, &mut sum);
            sum.clear();
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`add_up`](Self::add_up).
    unsafe fn each_term(
        &mut self,
        bundle: &Block,
        taker: &mut (impl Taker + ?Sized),
    ) -> Result<()> {
        let Sweep::Groups(count) = self.sets else { unreachable!("the sweep has groups") };
        let ([outer, inner], terms) = (self.lines(bundle), self.extents.domain[self.axis]);
        let groups = bundle.start[self.axis]..bundle.start[self.axis] + bundle.shape[self.axis];
        let longest = (self.chunk / (outer * inner)).max(1);
        for start in (0..terms).step_by(longest) {
            Error::poll()?;
            let (length, mut outside) = (longest.min(terms - start), None);
            let work = &mut |chunk: Chunk<'_>| {
                let signs = chunk.groups.iter().fold(0, |any, &group| {
                    any | group | (count as u64).wrapping_sub(1).wrapping_sub(group)
                });
                match signs >> 63 {
                    0 => distribute(taker, chunk, [outer, length, inner], groups.clone()),
                    _ => {
                        outside = chunk
                            .groups
                            .iter()
                            .find(|&&group| group >= count as u64)
                            .map(|&group| group as i64)
                    }
                }
            };
            // SAFETY: these terms lie within the domain.
            unsafe { self.read(&self.along(bundle, start, length), work)? };
            if let Some(group) = outside {
                return Err(Error::new(
                    ErrorKind::Bounds,
                    format!("group {group} is out of range for a count of {count}"),
                ));
            }
        }
        Ok(())
    }
}
