//! The kernels that keep a stage on a device, from its terms to its rounded results.
//!
//! Each takes the parameters of its [`Footprint`], then the map's scalars, and then those that its
//! own file lists. Counts and positions are `u32`.

mod arrays;
mod digits;
mod estimate;
mod exchange;
mod gather;
mod product;
mod retry;
mod rounding;
mod scan;
mod segments;
mod tally;

pub(crate) use arrays::Footprint;
pub(crate) use digits::Cells;
pub(crate) use estimate::Level;
pub(crate) use product::Tiling;
pub(crate) use tally::Tally;

use crate::DType;
use crate::array::layout::Few;
use crate::plan::Map;
use arrays::Arrays;
use roundonce_ir::{Array, Builder, Module, Val, Value, control};

#[derive(Clone, PartialEq)]
pub(crate) enum Task {
    /// The map, where each input and result is found in its own way.
    Map(Few<Found>),
    Take,
    Estimate(Tally, Level),
    Product(Tiling),
    /// The exact sums of the results that are in doubt.
    Retry(Cells, Level),
    SumPieces(Cells),
    SumEarlierPieces,
    /// The results of a scan, which are those of windows or else of prefixes.
    Scan {
        cells: Cells,
        has_windows: bool,
    },
    AddToSegments(Cells),
    RoundSegments(Cells, DType),
}

impl Task {
    /// Whether it must be launched in whole groups.
    pub(crate) fn has_groups(&self) -> bool {
        matches!(
            self,
            Self::Estimate(..) | Self::Product(_) | Self::Retry(..) | Self::SumEarlierPieces
        )
    }
}

/// How a map reaches one of its arrays.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Found {
    /// Each invocation has the element of its own number.
    Packed,
    /// It is the next array of the footprint.
    Strided,
    /// One element, passed as a scalar, serves all invocations.
    Constant,
}

#[derive(Clone, PartialEq)]
pub(crate) struct DeviceKernel {
    pub footprint: Footprint,
    pub task: Task,
}

impl DeviceKernel {
    pub(crate) fn module(&self, map: &Map) -> Module {
        let builder = Builder::new();
        let arrays = Arrays::declare(&builder, &self.footprint);
        let scalars = map.scalar_types.iter().map(|&ty| builder.load(builder.scalar(ty))).collect();
        let stage = Recorder { builder: &builder, arrays, map, scalars };
        match self.task {
            Task::Map(ref found) => gather::map(&stage, found),
            Task::Take => gather::take(&stage),
            Task::Estimate(tally, level) => estimate::record(&stage, tally, level),
            Task::Product(tiling) => tiling.record(&stage),
            Task::Retry(cells, level) => retry::record(&stage, cells, level),
            Task::SumPieces(cells) => scan::sum_pieces(&stage, cells),
            Task::SumEarlierPieces => scan::sum_earlier_pieces(&stage),
            Task::Scan { cells, has_windows } => scan::results(&stage, cells, has_windows),
            Task::AddToSegments(cells) => segments::add(&stage, cells),
            Task::RoundSegments(cells, result) => segments::round(&stage, cells, result),
        }
        builder.finish()
    }
}

/// The sets of axes of a reduction or a scan: those that tell its results apart, and those that it
/// runs along.
const KEPT: usize = 0;
const SUMMED: usize = 1;

/// A kernel in the making, with the parameters that all have.
struct Recorder<'b> {
    builder: &'b Builder,
    /// The map's inputs, any bias, the results, and for an exact reduction a flag for each result
    /// that is in doubt.
    arrays: Arrays<'b>,
    map: &'b Map,
    scalars: Vec<Value>,
}

impl<'b> Recorder<'b> {
    fn scalar(&self, ty: DType) -> Val<'b> {
        self.builder.val(self.builder.load(self.builder.scalar(ty)))
    }

    fn counts<const N: usize>(&self) -> [Val<'b>; N] {
        [DType::U32; N].map(|ty| self.scalar(ty))
    }

    fn buffer(&self, ty: DType) -> Array {
        Array::Buffer(self.builder.buffer(ty))
    }

    fn index(&self) -> Val<'b> {
        self.builder.val(self.builder.index())
    }

    /// An element of each of the map's inputs.
    fn elements(&self, at: &[Val<'b>], enabled: Val<'b>) -> Vec<Val<'b>> {
        (0..self.map.input_types.len()).map(|input| self.arrays.read(input, at, enabled)).collect()
    }

    fn terms_of(&self, elements: &[Val<'b>]) -> Vec<Val<'b>> {
        let terms = self.map.build(self.builder, |at| elements[at].value, |at| self.scalars[at]);
        terms.into_iter().map(|term| self.builder.val(term)).collect()
    }

    /// The terms at a position along the summed axes of one result.
    fn terms(&self, result: &[Val<'b>], position: Val<'b>) -> Vec<Val<'b>> {
        let at = self.arrays.moved(result, SUMMED, position);
        self.terms_of(&self.elements(&at, control::always(self.builder)))
    }

    /// The numbers of the arrays of an exact reduction: any bias, the results, and their doubts.
    fn exact_arrays(&self) -> (Option<usize>, usize, usize) {
        let (inputs, all) = (self.map.input_types.len(), self.arrays.len());
        ((all > inputs + 2).then_some(inputs), all - 2, all - 1)
    }
}
