//! Measures pairs of stored arrays, block by block.

use super::element::Element;
use super::histogram::Histogram;
use super::lanes::Scratch;
use super::scan::Rule;
use super::tally::{Binades, Counts, Squares, Tally, Tolerance};
use crate::common::stream::{Workers, position};
use anyhow::Result;
use roundonce::{Accumulator, DType};
use roundonce_files::Array;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

/// Each thread takes about 0.6 MiB, on top of the descriptions of up to 100,000 tensors.
const MOST_THREADS: usize = 16;

/// The type in which an array's values are compared. Any other array is taken as a row of bytes.
pub fn numeric(array: &Array) -> Option<DType> {
    array.element().dtype().filter(|dtype| dtype.is_native())
}

fn unit(array: &Array) -> DType {
    numeric(array).unwrap_or(DType::U8)
}

/// How two arrays differ.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub counts: Counts,
    pub relative_l2: f64,
    pub first: Option<First>,
}

/// The first pair that fails.
#[derive(Clone, Copy)]
pub struct First {
    /// Counted in C order.
    position: u64,
    bits: [u64; 2],
}

impl First {
    pub fn index(self, array: &Array) -> Vec<u64> {
        if numeric(array).is_none() {
            return vec![self.position];
        }
        let (mut index, mut rest) = (Vec::new(), self.position);
        for &len in array.shape().iter().rev() {
            index.insert(0, rest % len as u64);
            rest /= len as u64;
        }
        index
    }

    pub fn values(self, arrays: [&Array; 2]) -> [Element; 2] {
        [0, 1].map(|side| Element { dtype: unit(arrays[side]), bits: self.bits[side] })
    }
}

/// Whether [`measure`] can take the two.
pub fn measurable([a, b]: [&Array; 2]) -> bool {
    let typed = numeric(a).and(numeric(b)).is_some();
    typed && a.shape() == b.shape() || crate::common::compare::comparable(a, b)
}

/// The figures of each [`measurable`] pair, and the histogram of them all.
pub fn measure(
    pairs: &[[&Array; 2]],
    tolerance: Option<Tolerance>,
    workers: Workers,
) -> Result<(Vec<Figures>, Histogram)> {
    // Sums round within a block, so blocks are cut for the most threads, however many there are.
    let most = Workers::MOST;
    let passes: Vec<_> = pairs.iter().map(|it| most.pass(&it[0].storage().1, it)).collect();
    let totals = Mutex::new(Totals {
        figures: vec![Figures::default(); pairs.len()],
        unfinished: HashMap::new(),
        histogram: Histogram::default(),
    });
    let workers = Workers::new(Some(workers.count().min(MOST_THREADS)));
    workers.run(&passes, |number, block, buffer| {
        let [a, b] = pairs[number];
        let ((stored, shape), typed) = (a.storage(), numeric(a).is_some());
        let rule = Rule::new([unit(a), unit(b)], tolerance.filter(|_| typed));
        let units = stored.size() / unit(a).size();
        let lengths = rule.dtypes.map(|dtype| block.elements() * units * dtype.size());
        let parts = buffer.parts(&[&lengths[..], &Scratch::LENGTHS].concat())?;
        let [in_a, in_b, scratch @ ..]: [_; 8] = parts.try_into().expect("a part for each length");
        a.read(block, in_a)?;
        b.read(block, in_b)?;
        let (tally, first) = rule.scan([in_a, in_b], &mut Scratch::new(scratch));
        let first = first.map(|within| First {
            position: position(&shape, block, within / units) * units as u64
                + (within % units) as u64,
            bits: rule.pair([in_a, in_b], within).map(|it| it.bits),
        });

        let totals = &mut *totals.lock().unwrap_or_else(PoisonError::into_inner);
        let figures = &mut totals.figures[number];
        figures.counts.merge(&tally.counts);
        figures.first = figures.first.into_iter().chain(first).min_by_key(|it| it.position);
        if typed {
            totals.add(number, tally, block.elements() as u64, a.elements());
        }
        Ok(())
    })?;
    let totals = totals.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok((totals.figures, totals.histogram))
}

struct Totals {
    figures: Vec<Figures>,
    /// Blocks are handed out in order, so these are no more than the threads, plus one.
    unfinished: HashMap<usize, Box<Sums>>,
    histogram: Histogram,
}

/// The blocks' sums, added exactly so that their order does not matter.
#[derive(Default)]
struct Sums {
    elements: u64,
    squares: [[Accumulator; 3]; 2],
    binades: Binades,
}

impl Totals {
    /// Adds the tally of a `part` of a pair's elements, and closes the pair if it was the last.
    fn add(&mut self, pair: usize, mut tally: Tally, part: u64, elements: u64) {
        if part < elements {
            let sums = self.unfinished.entry(pair).or_default();
            sums.elements += part;
            let terms = [tally.error.0, tally.reference.0];
            for (sum, &term) in sums.squares.iter_mut().flatten().zip(terms.as_flattened()) {
                sum.add(term);
            }
            tally.binades.iter().for_each(|(binade, count)| sums.binades.add(binade, count));
            if sums.elements < elements {
                return;
            }
            [tally.error, tally.reference] =
                sums.squares.each_ref().map(|parts| Squares(parts.each_ref().map(|it| it.sum())));
            tally.binades = std::mem::take(&mut sums.binades);
            self.unfinished.remove(&pair);
        }
        let figures = &mut self.figures[pair];
        figures.relative_l2 = tally.error.relative_to(tally.reference);
        let scale = tally.reference.typical_binade(elements - figures.counts.not_finite);
        self.histogram.add(&tally.binades, scale);
    }
}
