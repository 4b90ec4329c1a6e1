//! Tallies two runs of elements. This is the definition, a pair at a time; [`lanes`] is a faster
//! way for the blocks that hold nothing unusual.

use super::element::{Element, Grid};
use super::lanes::{self, BLOCK, Scratch};
use super::tally::{Counts, Tally, Tolerance, binade};
use roundonce_core::{DType, Format};

/// How the elements of two tensors are compared.
#[derive(Clone, Copy)]
pub struct Rule {
    pub dtypes: [DType; 2],
    pub tolerance: Option<Tolerance>,
    /// None between integers, whose steps are 1.
    pub grid: Option<Grid>,
}

/// The format in whose ulps two types are compared: the float with fewer digits.
pub fn coarser(dtypes: [DType; 2]) -> Option<Format> {
    dtypes.into_iter().filter_map(DType::format).min_by_key(|format| format.fraction_bits())
}

impl Rule {
    pub fn new(dtypes: [DType; 2], tolerance: Option<Tolerance>) -> Self {
        Self { dtypes, tolerance, grid: coarser(dtypes).map(Grid::new) }
    }

    /// The tally of two runs, and the position of the first pair that fails.
    pub fn scan(&self, [a, b]: [&[u8]; 2], scratch: &mut Scratch) -> (Tally, Option<usize>) {
        let [size_a, size_b] = self.dtypes.map(DType::size);
        let (mut tally, mut first) = (Tally::default(), None);
        for (number, (a, b)) in a.chunks(BLOCK * size_a).zip(b.chunks(BLOCK * size_b)).enumerate() {
            let mut pairs = (0..a.len() / size_a).map(|index| self.pair([a, b], index));
            if !lanes::tally(self, [a, b], scratch, &mut tally) {
                pairs.clone().for_each(|pair| self.add(pair, &mut tally));
            }
            if first.is_none() && tally.counts.failing > 0 {
                let within = pairs.position(|pair| self.judge(pair).failing > 0);
                first = within.map(|within| number * BLOCK + within);
            }
        }
        (tally, first)
    }

    #[inline]
    pub fn pair(&self, [a, b]: [&[u8]; 2], index: usize) -> [Element; 2] {
        [Element::at(self.dtypes[0], a, index), Element::at(self.dtypes[1], b, index)]
    }

    #[inline]
    fn add(&self, pair: [Element; 2], tally: &mut Tally) {
        let counts = self.judge(pair);
        tally.counts.merge(&counts);
        if counts.not_finite == 0 {
            let (a, b) = (pair[0].split().0, pair[1].split().0);
            tally.reference.add(b.abs(), [b, 0.0]);
            if counts.max_abs > 0.0 {
                tally.error.add(counts.max_abs, [a, b]);
                tally.binades.add(binade(counts.max_abs), 1);
            }
        }
    }

    #[inline(always)]
    fn judge(&self, [left, right]: [Element; 2]) -> Counts {
        let ((a, rest_a), (b, rest_b)) = (left.split(), right.split());
        let (one_type, finite) = (left.dtype == right.dtype, a.is_finite() && b.is_finite());
        let (equal, both_nan) = (a == b && rest_a == rest_b, a.is_nan() && b.is_nan());
        let (mut error, mut ulps) = (0.0, 0);
        if !(equal || a.is_nan() || b.is_nan()) {
            error = ((a - b) + (rest_a - rest_b)).abs();
            ulps = match (self.grid, left.integer().zip(right.integer())) {
                (Some(grid), _) => grid.steps(a, b),
                (_, whole) => whole.map_or(0, |(a, b)| a.abs_diff(b).min(u64::MAX.into()) as u64),
            };
        }
        let differs = if one_type { left.bits != right.bits } else { !(equal || both_nan) };
        let fails = self.tolerance.map_or(differs, |tolerance| {
            !(equal
                || both_nan && tolerance.equal_nan
                || finite && tolerance.allows(error, b, ulps))
        });
        // The vector loops subtract 16-bit types in f32, and a figure must not depend on the way.
        if one_type && left.dtype.size() <= 2 && (error as f32).is_finite() {
            error = (error as f32).into();
        }
        Counts {
            differing: differs.into(),
            failing: fails.into(),
            nans: [a.is_nan().into(), b.is_nan().into()],
            not_finite: (!finite).into(),
            broken: (!(finite || equal || both_nan)).into(),
            max_abs: error,
            max_ulp: ulps,
        }
    }
}
