//! The kernels of a matrix product: they multiply packed blocks, measure them, and round the sums.
//!
//! Both factors are packed row by row, with constant pitches. The first has a row for each row of
//! the result. The second has one for each term, and the lanes lie along it.

mod measure;
mod round;
mod tile;

pub(crate) use measure::Measure;
pub(super) use measure::measure;
pub(crate) use round::{Bound, Round};
pub(crate) use tile::{Sums, Tile};

/// The most terms in a packed block. Rows of the first factor then stay in the first-level cache.
pub(crate) const DEPTH: usize = 256;
/// The most columns in a packed block, which then stays in the second-level cache.
pub(crate) const WIDTH: usize = 128;
/// The elements from row to row of each factor. A spare cache line spreads the rows over the cache.
pub(crate) const PITCHES: [usize; 2] = [DEPTH + 8, WIDTH + 8];

use roundonce_ir::{Builder, Module, Val, Value, Values};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProductKernel {
    Tile(Tile),
    Measure(Measure),
    Round(Round),
}

impl ProductKernel {
    pub(crate) fn module(self) -> Module {
        let builder = Builder::new();
        match self {
            Self::Tile(tile) => tile.record(&builder),
            Self::Measure(measure) => measure.record(&builder),
            Self::Round(round) => round.record(&builder),
        }
        builder.finish()
    }
}

/// A loop of so many `steps`, at least one, that changes the state. `body` is told the number of the
/// step, and the index of each lane's element in rows that lie `pitch` apart.
fn stepping<'b>(
    steps: Val<'b>,
    pitch: Val<'b>,
    start: &[Val<'b>],
    body: impl Fn(Val<'b>, Value, &mut [Val<'b>]),
) -> Vec<Val<'b>> {
    let (builder, zero) = (steps.builder, steps.constant(0_u64));
    let (lane, vals) = (builder.val(builder.index()), |values: &[Value]| {
        Vec::from_iter(values.iter().map(|&it| builder.val(it)))
    });
    let start = Values::from_iter([zero; 2].iter().chain(start).map(|it| it.value));
    let end = builder.repeat(&start, |current| {
        let mut next = vals(current);
        let ([step, offset], state) = next.split_first_chunk_mut().expect("the counters");
        body(*step, (lane + *offset).value, state);
        (*step, *offset) = (*step + 1_u64, *offset + pitch);
        [step.lt(steps)].iter().chain(&next).map(|it| it.value).collect()
    });
    vals(&end[2..])
}
