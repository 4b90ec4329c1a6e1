//! Tiles of lanes and steps, and where each input's elements of one are found.

use crate::array::RawView;
use crate::array::layout::{Few, Shape, locate};
use crate::device::Place;
use crate::plan::{Extents, Fold};
use crate::runtime::pass::{Cursor, LINE, Pass};
use crate::runtime::transfer::Walk;
use std::ops::Range;

/// An inner dimension of this extent is worth ending a tile for, so that it can be read in place.
const LONG_RUN: usize = 512;
/// The kernels' indices are below this.
const MAX_INDEX: usize = 1 << 31;

/// What the lanes of a tile are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lanes {
    /// Neighbouring results.
    Results,
    /// Neighbouring terms of one result.
    Terms,
    /// Neighbouring runs of one product.
    Runs,
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub kind: Lanes,
    pub lanes: usize,
    pub steps: usize,
    /// The result, and the position among its terms, of the first lane's first step.
    pub result: usize,
    pub position: usize,
}

impl Tile {
    /// How far the position moves with a step, and with a lane.
    pub fn strides(self) -> [usize; 2] {
        match self.kind {
            Lanes::Results => [1, 0],
            Lanes::Terms => [self.lanes, 1],
            Lanes::Runs => [1, self.steps],
        }
    }

    /// How many terms of each of its results it covers.
    pub fn terms(self) -> usize {
        if self.kind == Lanes::Results { self.steps } else { self.lanes * self.steps }
    }
}

/// One input's elements of a tile.
#[derive(Clone, Copy)]
pub(super) struct Elements {
    pub first: *mut u8,
    pub place: Place,
    /// In elements, from step to step and from lane to lane.
    pub pitches: [usize; 2],
}

impl Elements {
    /// The elements from its first to its last, with any gaps.
    pub fn reach(self, tile: Tile) -> usize {
        (tile.steps - 1) * self.pitches[0] + (tile.lanes - 1) * self.pitches[1] + 1
    }
}

/// The axes that a reduction keeps and those that it reduces, each as a pass of its own.
pub(super) struct Domain {
    /// Its last array is the output.
    pub kept: Pass,
    pub reduced: Pass,
    origins: Few<usize>,
    is_on_device: bool,
}

impl Domain {
    /// `output` has the kept shape. Neither that nor the domain is empty.
    pub fn new(
        fold: Fold,
        extents: &Extents,
        inputs: &[&RawView],
        output: &RawView,
        place: Place,
    ) -> Self {
        Self {
            kept: Pass::over(&extents.kept, inputs, Some(output), true),
            reduced: Pass::over(&extents.reduced(), inputs, None, !fold.depends_on_order()),
            origins: inputs.iter().map(|input| input.first.addr()).collect(),
            is_on_device: place != Place::Host,
        }
    }

    /// The index in C order of the result at a position of the kept pass.
    pub fn output_index(&self, result: usize) -> usize {
        self.kept.arrays[self.origins.len()].at(&index(&self.kept, result)).addr()
    }

    /// An input's element for the result and the term of these indices.
    pub fn address(&self, input: usize, result: &[usize], term: &[usize]) -> *mut u8 {
        let offset = self.reduced.arrays[input].at(term).addr().wrapping_sub(self.origins[input]);
        self.kept.arrays[input].at(result).wrapping_add(offset)
    }

    /// Whether neighbouring results lie closer in memory than neighbouring terms.
    pub fn results_are_closer(&self) -> bool {
        let distance = |pass: &Pass| -> usize {
            let inputs = pass.arrays.iter().take(self.origins.len());
            inputs.map(|it| inner_stride(it).unsigned_abs().min(LINE)).sum()
        };
        distance(&self.kept) < distance(&self.reduced)
    }

    /// Whether an input is the same for all the terms of a result.
    pub fn is_constant(&self, input: usize) -> bool {
        self.reduced.arrays[input].is_constant()
    }

    /// How much of `range` of a pass one tile may cover.
    pub fn reach(&self, pass: &Pass, range: &Range<usize>) -> usize {
        match pass.shape.last() {
            Some(&run) if run >= LONG_RUN || self.is_on_device => {
                range.len().min(run - range.start % run)
            }
            _ => range.len(),
        }
    }

    /// Finds an input's elements where they lie, or else packs them into `staging`.
    ///
    /// # Safety
    ///
    /// The tile is within the domain, and the input is readable. If it is on the device, the tile is
    /// within the [reach](Self::reach) of both passes.
    pub unsafe fn elements(&self, input: usize, tile: Tile, staging: &mut Vec<u64>) -> Elements {
        let (kept, reduced) = (&self.kept.arrays[input], &self.reduced.arrays[input]);
        let (result, mut term) =
            (index(&self.kept, tile.result), index(&self.reduced, tile.position));
        let at = |term: &[usize]| self.address(input, &result, term);
        let (size, place) = (kept.size, kept.place);
        let constant = self.is_constant(input);

        let [down, across] = tile.strides().map(|it| it as isize * inner_stride(reduced));
        let (across, results) = match tile.kind {
            Lanes::Results => (inner_stride(kept), tile.lanes),
            _ => (across, 1),
        };
        let is_even = fits_run(&self.kept, &result, results)
            && (constant || fits_run(&self.reduced, &term, tile.terms()));
        let pitch = |bytes: isize| usize::try_from(bytes).ok().filter(|it| it % size == 0);
        if let (true, Some(down), Some(across)) = (is_even, pitch(down), pitch(across)) {
            let (first, pitches) = (at(&term), [down / size, across / size]);
            let readable = first.addr() % size == 0
                && pitches[1] == 1
                && pitches[0].saturating_mul(tile.steps) < MAX_INDEX / 2
                // The host's elements are uploaded whole, gaps included.
                && (!self.is_on_device || pitches[0] <= tile.lanes);
            if place != Place::Host || readable {
                return Elements { first, place, pitches };
            }
        }
        assert!(place == Place::Host, "an array on the device is packed");

        let steps = if constant { 1 } else { tile.steps };
        staging.clear();
        staging.reserve(((tile.lanes + 1) * steps * size).div_ceil(8));
        let first = staging.as_mut_ptr().cast::<u8>();
        let gather = |pass: &Pass, start: &[usize], count, at, block| {
            let walk = Walk { shape: &pass.shape, start, count };
            // SAFETY: the walk is within the tile, for which the staging memory has room.
            unsafe { walk.gather(at, &pass.arrays[input].strides, size, block) }
        };
        match tile.kind {
            Lanes::Results => {
                for step in 0..steps {
                    locate(&self.reduced.shape, tile.position + step, &mut term);
                    let row = first.wrapping_add(step * tile.lanes * size);
                    gather(&self.kept, &result, tile.lanes, at(&term), row);
                }
            }
            Lanes::Terms => gather(&self.reduced, &term, tile.lanes * steps, at(&term), first),
            Lanes::Runs => {
                let run = first.wrapping_add(tile.lanes * steps * size);
                for lane in 0..tile.lanes {
                    locate(&self.reduced.shape, tile.position + lane * tile.steps, &mut term);
                    gather(&self.reduced, &term, steps, at(&term), run);
                    let column = Walk { shape: &[steps], start: &[0], count: steps };
                    let (top, down) =
                        (first.wrapping_add(lane * size), (tile.lanes * size) as isize);
                    // SAFETY: the column lies before `run`, in the staging memory.
                    unsafe { column.scatter(top, &[down], size, run) };
                }
            }
        }
        Elements { first, place, pitches: [if constant { 0 } else { tile.lanes }, 1] }
    }
}

fn inner_stride(array: &Cursor) -> isize {
    array.strides.last().copied().unwrap_or(0)
}

pub(super) fn index(pass: &Pass, position: usize) -> Shape {
    let mut index = Shape::from_elem(0, pass.shape.len());
    locate(&pass.shape, position, &mut index);
    index
}

/// Whether `count` positions from `index` stay within the innermost dimension.
fn fits_run(pass: &Pass, index: &[usize], count: usize) -> bool {
    pass.shape.last().zip(index.last()).is_none_or(|(&run, &start)| start + count <= run)
}
