//! The launches of a reduction: an estimate in one level or several, and then the retry of its doubts.

use super::space::{LIMIT, Space, Tracks};
use super::{BUSY, GROUP, OnDevice, buffer, counts, lanes_for};
use crate::array::layout::Shape;
use crate::array::{Allocation, RawView};
use crate::loops::device::{Cells, Level, Tally, Task};
use crate::loops::estimate::Precision;
use crate::plan::{Extents, Fold, Statistic};
use crate::{DType, Result};

/// So many lanes read memory together.
const WARP: usize = 32;
/// A lane's share of a part has at least this many terms.
const SHORTEST_SHARE: usize = 16;
/// Up to this many additions, one word leaves few results in doubt, and its bound holds.
const PLAIN_ADDITIONS: usize = 2048;
/// In f32, one word also needs few terms, since their sum falls ever further below that of their magnitudes.
const PLAIN_TERMS: usize = 1 << 14;
/// A retry has a group for about this many terms, in case all are in doubt.
const RETRIED_TERMS: usize = 1 << 15;

/// How one level cuts up the terms of each result.
#[derive(Clone, Copy)]
struct Cut {
    length: usize,
    span: usize,
    lanes: usize,
}

impl Cut {
    fn parts(self) -> usize {
        self.length.div_ceil(self.span)
    }
}

/// The levels of a reduction. With `is_across`, neighbouring results lie closer than neighbouring terms.
fn cuts(fold: Fold, [results, terms]: [usize; 2], is_across: bool) -> Vec<Cut> {
    let lanes = |length| lanes_for(length).min(1 << (LIMIT / 2 / results).max(1).ilog2());
    let cut = |length: usize, is_first: bool| match fold {
        Fold::Product => Cut { length, span: Fold::RUN, lanes: 1 },
        _ if !is_first => Cut { length, span: length, lanes: lanes(length) },
        _ => {
            let lanes = if is_across && results >= WARP { 1 } else { lanes(length) };
            let share = length.div_ceil(lanes).div_ceil((BUSY / (results * lanes)).max(1));
            Cut { length, span: share.max(SHORTEST_SHARE) * lanes, lanes }
        }
    };
    let next = |last: &Cut| (last.parts() > 1).then(|| cut(last.parts(), false));
    std::iter::successors(Some(cut(terms, true)), next).collect()
}

/// A reduction or a product, whose space has all its arrays.
pub(super) struct Sums {
    pub fold: Fold,
    pub space: Space,
    pub kept: Shape,
    pub summed: Shape,
    pub result: DType,
    /// The exact sum that a retry takes, and the flags of the results that need one.
    pub exact: Option<(Cells, Allocation)>,
}

impl OnDevice<'_> {
    /// # Safety
    ///
    /// The inputs are readable on the device, and broadcast to the domain, which is not empty. The output is
    /// packed there, lies apart from them, and has each result.
    pub(in crate::runtime) unsafe fn reduce(
        &self,
        (fold, extents): (Fold, &Extents),
        inputs: &[RawView],
        output: &RawView,
    ) -> Result<bool> {
        let (rank, mut space) = (extents.domain.len(), Space::new(&extents.domain));
        inputs.iter().for_each(|input| space.add(input, rank));
        let axes = |is_reduced| (0..rank).filter(move |&it| extents.is_reduced(it) == is_reduced);
        let (kept, summed) = (axes(false).collect(), axes(true).collect());
        let output = output.clone().reshaped(&extents.kept)?;
        let sums = self.sums(fold, space, [kept, summed], None, &output)?;
        // SAFETY: the caller's promises are passed on.
        unsafe { self.fold(&sums) }
    }

    /// Adds the results to a space, whose first axes they have.
    pub(super) fn sums(
        &self,
        fold: Fold,
        mut space: Space,
        [kept, summed]: [Shape; 2],
        bias: Option<DType>,
        output: &RawView,
    ) -> Result<Sums> {
        let (map, shape) = (self.code.map(), output.shape());
        space.add(output, shape.len());
        let doubts =
            fold.statistic().map(|_| Allocation::temporary(self.place, DType::Bool, shape));
        let exact = doubts.transpose()?.map(|doubts| {
            space.add(doubts.raw(), shape.len());
            (Cells::new(fold, map, bias), doubts)
        });
        let inputs = 0..map.input_types.len();
        let kept = space.sorted(inputs.clone(), &kept);
        let summed = if fold.depends_on_order() { summed } else { space.sorted(inputs, &summed) };
        Ok(Sums { fold, space, kept, summed, result: output.dtype(), exact })
    }

    /// The tracks of the kept and the summed axes, if an exact sum can take so many terms.
    pub(super) fn tracks_of(&self, sums: &Sums) -> Option<Tracks> {
        let tracks = sums.space.tracks(&[&sums.kept, &sums.summed])?;
        (tracks.positions[1] * self.code.map().results.len() < LIMIT - 1).then_some(tracks)
    }

    /// Estimates each result by itself, and retries those in doubt.
    ///
    /// # Safety
    ///
    /// The inputs of the space are readable, and its results are writable and lie apart from them.
    pub(super) unsafe fn fold(&self, sums: &Sums) -> Result<bool> {
        let Some(tracks) = self.tracks_of(sums) else { return Ok(false) };
        let (map, [results, terms]) = (self.code.map(), [0, 1].map(|set| tracks.positions[set]));
        let closest = |axes| sums.space.closest(0..map.input_types.len(), axes);
        let cuts = cuts(sums.fold, [results, terms], closest(&sums.kept) < closest(&sums.summed));
        if results * cuts[0].parts() >= LIMIT {
            return Ok(false);
        }
        let of_level = |cut: &Cut| cut.span.div_ceil(cut.lanes) + GROUP.ilog2() as usize;
        let additions = cuts.iter().map(of_level).sum::<usize>() * map.results.len();
        let is_plain = map.result_types[0] != DType::F64
            && !matches!(sums.fold.statistic(), Some(Statistic::Variance { .. }))
            && additions <= PLAIN_ADDITIONS
            && (sums.result.size() == 2 || sums.result == DType::F32 && terms <= PLAIN_TERMS);
        let precision = if is_plain { Precision::Plain } else { Precision::Compensated };
        let tally = Tally::new(sums.fold, map, precision);

        let mut earlier = Vec::new();
        for (number, cut) in cuts.iter().enumerate() {
            let level = Level { is_first: number == 0, is_last: cut.parts() == 1 };
            let (items, words) = (results * cut.parts(), tally.types().into_iter());
            let own = words.filter(|_| !level.is_last).map(|ty| self.temporary(ty, items));
            let own = own.collect::<Result<Vec<_>>>()?;
            let span = cut.span.min(cut.length);
            let args = counts([cut.length, span, cut.parts(), cut.lanes, additions]);
            let args = args.chain(earlier.iter().chain(&own).map(buffer));
            // SAFETY: each word has room for its level's items, and the caller vouches for the rest.
            unsafe {
                self.launch((Task::Estimate(tally, level), &tracks), args, items * cut.lanes)?
            };
            earlier = own;
        }
        // SAFETY: the estimate has flagged each result.
        unsafe { self.retry(sums, &tracks) }.map(|()| true)
    }

    /// # Safety
    ///
    /// As for [`fold`](Self::fold), and each result's flag is set.
    pub(super) unsafe fn retry(&self, sums: &Sums, tracks: &Tracks) -> Result<()> {
        let Some((cells, _)) = sums.exact else { return Ok(()) };
        let [results, terms] = [0, 1].map(|set| tracks.positions[set]);
        let groups = (results.saturating_mul(terms) / RETRIED_TERMS).clamp(1, BUSY / GROUP);
        let parts = (groups / results).max(1);
        let rows = if parts > 1 { results * parts * cells.row() as usize } else { 1 };
        let rows = self.temporary(DType::I64, rows)?;
        let launch = |is_first, length: usize, parts: usize| {
            let (level, items) = (Level { is_first, is_last: parts == 1 }, results * parts);
            let share = items.div_ceil(groups);
            let args =
                counts([length, length.div_ceil(parts), parts, share]).chain([buffer(&rows)]);
            let invocations = items.div_ceil(share) * GROUP;
            // SAFETY: there is a row for each part, and the caller vouches for the rest.
            unsafe { self.launch((Task::Retry(cells, level), tracks), args, invocations) }
        };
        launch(true, terms, parts)?;
        if parts > 1 { launch(false, parts, 1) } else { Ok(()) }
    }
}
