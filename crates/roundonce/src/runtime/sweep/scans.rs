//! The sums of prefixes and of windows.

use super::reading::{Chunk, Sweeping, correct};
use super::running::{MINUS_ZERO, Reversible, Running, add_exactly, are_ordinary};
use crate::array::{Block, RawView};
use crate::plan::Sweep;
use crate::runtime::interrupt::Failure;
use crate::runtime::reduce::{Partial, State, doubtful, whole};
use crate::{Accumulator, Error, Result};
use roundonce_core::Format;
use std::collections::BTreeMap;
use std::ops::Range;

/// A copy of a chunk's terms.
#[derive(Default)]
struct Kept([Vec<u64>; 3]);

impl Kept {
    fn set(&mut self, chunk: Chunk<'_>) {
        for (own, words) in self.0.iter_mut().zip([Some(chunk.first), chunk.second, chunk.weights])
        {
            own.clear();
            own.extend_from_slice(words.unwrap_or_default());
        }
    }

    fn chunk(&self) -> Option<Chunk<'_>> {
        let [first, second, weights] =
            self.0.each_ref().map(|it| (!it.is_empty()).then_some(&it[..]));
        Some(Chunk { first: first?, second, weights, groups: &[] })
    }
}

/// The exact sum of the finite terms of one line at some positions. It moves on only when it is needed.
#[derive(Default)]
struct Exact {
    sum: Accumulator,
    positions: Range<usize>,
}

/// A part of a scan: so many positions along the axis, from that of the first term to enter.
#[derive(Clone, Copy)]
struct Stretch {
    start: usize,
    length: usize,
    /// Whether a term leaves before each enters.
    drops: bool,
}

impl Sweeping<'_> {
    /// As [`run`](Self::run). Any `earlier` are the sums that the lines of prefixes go on from.
    ///
    /// # Safety
    ///
    /// As for that.
    pub(super) unsafe fn scan(
        &mut self,
        bundle: &Block,
        output: &RawView,
        mut earlier: Vec<Partial>,
    ) -> Result<()> {
        let lines = self.lines(bundle).iter().product();
        if self.is_of_integers() {
            let mut sums = Vec::from_iter(
                earlier.iter_mut().map(|it| it.finish(self.fold, output.dtype(), 0)),
            );
            sums.resize(lines, 0);
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.scan_with(bundle, output, sums, advance, |_, _, _, _| Ok(())) };
        }
        let mut sums = Vec::from_iter(earlier.iter_mut().map(|it| Reversible::after(it.sum())));
        sums.resize(lines, Reversible::EMPTY);
        let mut exact = BTreeMap::<usize, Exact>::new();
        let retry = |this: &mut Self,
                     sums: &mut [Reversible],
                     stretch: Stretch,
                     (output, counts, doubts): (&RawView, &[u64], &[u8])| {
            let (inner, mut by_line) =
                (this.lines(bundle)[1], BTreeMap::<usize, Vec<usize>>::new());
            for at in doubtful(doubts) {
                by_line
                    .entry(at / (stretch.length * inner) * inner + at % inner)
                    .or_default()
                    .push(at);
            }
            for (line, places) in by_line {
                let start = || Exact {
                    sum: earlier.get_mut(line).map(|it| it.sum().clone()).unwrap_or_default(),
                    ..Exact::default()
                };
                let (exact, mut places) =
                    (exact.entry(line).or_insert_with(start), places.into_iter().peekable());
                let (format, is_mean) = (output.dtype().format().expect("a float"), this.is_mean());
                // SAFETY: the line is the bundle's, and each place is within the output.
                unsafe {
                    this.follow(exact, &this.line(bundle, line), stretch, |step, sum| {
                        if let Some(at) = places.next_if(|at| at / inner % stretch.length == step) {
                            let count = if is_mean { whole(counts[at]) } else { 0 };
                            correct(output, at, sum.rounded_over(count, format, is_mean));
                        }
                    })?
                };
                sums[line].finite.restart(&exact.sum);
            }
            Ok(())
        };
        // SAFETY: the caller's promises are passed on.
        unsafe { self.scan_with(bundle, output, sums, advance_floats, retry) }
    }

    fn window(&self) -> usize {
        if let Sweep::Windows(window) = self.sets { window } else { usize::MAX }
    }

    /// `retry` gets the output, the counts and the doubts of each stretch that has results.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), with a sum for each line.
    unsafe fn scan_with<T: Running>(
        &mut self,
        bundle: &Block,
        output: &RawView,
        mut sums: Vec<T>,
        advance: fn(&mut [T], Step<'_>, &mut State),
        mut retry: impl FnMut(&mut Self, &mut [T], Stretch, (&RawView, &[u64], &[u8])) -> Result<()>,
    ) -> Result<()> {
        let (terms, window, lines) =
            (self.extents.terms_of(bundle), self.window(), self.lines(bundle));
        let (first, end) =
            (terms.start[self.axis], terms.start[self.axis] + terms.shape[self.axis]);
        // The positions of the term that completes the first result, and of the first that pushes another out.
        let (first_result, first_drop) =
            (end - bundle.shape[self.axis], first.saturating_add(window));
        let longest = (self.chunk / sums.len()).clamp(1, end - first);
        let (mut state, mut leaving, mut doubts) =
            (State::new(self.scheme(), longest * sums.len()), Kept::default(), Vec::new());
        let mut start = first;
        while start < end {
            Error::poll()?;
            let stop = [first_result, first_drop]
                .into_iter()
                .filter(|&it| it > start)
                .fold(end, usize::min);
            let stretch =
                Stretch { start, length: longest.min(stop - start), drops: start >= first_drop };
            // SAFETY: these terms lie within the bundle's, and the results within the output.
            unsafe {
                if stretch.drops {
                    self.read(&self.along(bundle, start - window, stretch.length), &mut |chunk| {
                        leaving.set(chunk)
                    })?;
                }
                self.read(&self.along(bundle, start, stretch.length), &mut |entering| {
                    let shape = [lines[0], stretch.length, lines[1]];
                    advance(
                        &mut sums,
                        Step {
                            shape,
                            entering,
                            leaving: leaving.chunk(),
                            earlier: start - first,
                            window,
                        },
                        &mut state,
                    )
                })?;
                if start >= first_result {
                    let output = output.block(&self.along(
                        &Block::whole(&bundle.shape),
                        start - first_result,
                        stretch.length,
                    ));
                    self.store(&mut state, &output, &mut doubts)?;
                    retry(
                        self,
                        &mut sums,
                        stretch,
                        (&output, state.words().last().expect("it has words"), &doubts),
                    )?;
                }
            }
            start += stretch.length;
        }
        Ok(())
    }

    /// Moves an exact sum up to a stretch and through it, and shows it to `visit` after each step.
    ///
    /// # Safety
    ///
    /// The stretch of this line lies within the domain, whose inputs are readable.
    unsafe fn follow(
        &mut self,
        exact: &mut Exact,
        line: &Block,
        stretch: Stretch,
        mut visit: impl FnMut(usize, &Accumulator),
    ) -> Result<()> {
        let change = |sum: &mut Accumulator, chunk: &Chunk<'_>, at: usize, sign| {
            if chunk.first[at] & !MINUS_ZERO < Format::F64.infinity() {
                add_exactly(sum, chunk, at, sign);
            }
        };
        let (Stretch { start, length, drops }, window) = (stretch, self.window());
        let oldest = (start + usize::from(!drops)).saturating_sub(window);
        if oldest >= exact.positions.end && oldest > 0 {
            *exact = Exact { sum: Accumulator::new(), positions: oldest..oldest };
        }
        // SAFETY: none of these terms lies beyond the stretch.
        unsafe {
            for (positions, sign) in
                [(exact.positions.start..oldest, MINUS_ZERO), (exact.positions.end..start, 0)]
            {
                for from in positions.clone().step_by(self.chunk) {
                    let count = self.chunk.min(positions.end - from);
                    self.read(&self.along(line, from, count), &mut |chunk| {
                        (0..count).for_each(|at| change(&mut exact.sum, &chunk, at, sign))
                    })?;
                }
            }
            let mut leaving = Kept::default();
            if drops {
                self.read(&self.along(line, oldest, length), &mut |chunk| leaving.set(chunk))?;
            }
            self.read(&self.along(line, start, length), &mut |entering| {
                for step in 0..length {
                    leaving
                        .chunk()
                        .inspect(|leaving| change(&mut exact.sum, leaving, step, MINUS_ZERO));
                    change(&mut exact.sum, &entering, step, 0);
                    visit(step, &exact.sum);
                }
            })?;
        }
        exact.positions = (start + length).saturating_sub(window)..start + length;
        Ok(())
    }
}

/// The terms of a stretch, in the shape of lines before the axis, positions along it and lines after.
#[derive(Clone, Copy)]
struct Step<'a> {
    shape: [usize; 3],
    entering: Chunk<'a>,
    leaving: Option<Chunk<'a>>,
    /// How many terms of each line have entered before these.
    earlier: usize,
    window: usize,
}

/// Where no term is unusual, the estimates alone take the step, which is much quicker.
fn advance_floats(sums: &mut [Reversible], step: Step<'_>, state: &mut State) {
    if !(sums.iter().all(|sum| sum.is_ordinary)
        && [step.entering].iter().chain(&step.leaving).all(|it| are_ordinary(it.first)))
    {
        return advance(sums, step, state);
    }
    let mut estimates = Vec::from_iter(sums.iter().map(|sum| sum.finite));
    advance(&mut estimates, step, state);
    sums.iter_mut().zip(estimates).for_each(|(sum, estimate)| sum.finite = estimate);
}

/// Takes each line through a stretch, and writes its words after every position.
fn advance<T: Running>(sums: &mut [T], step: Step<'_>, state: &mut State) {
    let (mut words, Step { entering, leaving, .. }) = (state.words(), step);
    match (leaving, entering.second.or(entering.weights), [(); 4].map(|()| words.next())) {
        // Prefixes of plain floats have a loop of their own, which tests nothing.
        (None, None, [Some(hi), Some(lo), Some(lost), None]) => walk(
            sums,
            Step {
                entering: Chunk { second: None, weights: None, ..entering },
                leaving: None,
                ..step
            },
            [hi, lo, lost],
        ),
        (_, _, [Some(hi), Some(lo), Some(lost), Some(count)]) => {
            walk(sums, step, [hi, lo, lost, count])
        }
        (_, _, [Some(hi), Some(lo), Some(lost), None]) => walk(sums, step, [hi, lo, lost]),
        (_, _, [only, ..]) => walk(sums, step, [only.expect("it has words")]),
    }
}

#[inline(always)]
fn walk<T: Running, const WORDS: usize>(
    sums: &mut [T],
    step: Step<'_>,
    mut words: [&mut [u64]; WORDS],
) {
    let [_, length, inner] = step.shape;
    for (outer, sums) in sums.chunks_mut(inner).enumerate() {
        let first = outer * length * inner;
        if let [only] = sums {
            // A copy stays in registers.
            let mut sum = *only;
            for position in 0..length {
                take(&mut sum, &step, [position, first + position], &mut words);
            }
            *only = sum;
            continue;
        }
        for position in 0..length {
            for (line, sum) in sums.iter_mut().enumerate() {
                take(sum, &step, [position, first + position * inner + line], &mut words);
            }
        }
    }
}

#[inline(always)]
fn take<T: Running, const WORDS: usize>(
    sum: &mut T,
    step: &Step<'_>,
    [position, at]: [usize; 2],
    words: &mut [&mut [u64]; WORDS],
) {
    if let Some(leaving) = &step.leaving {
        sum.take::<true>(leaving, at);
    }
    sum.take::<false>(&step.entering, at);
    for (words, word) in
        words.iter_mut().zip(sum.words(step.window.min(step.earlier + position + 1)))
    {
        words[at] = word;
    }
}
