//! Chooses which stages are stored, by following one block of each stored stage back to its inputs.

use super::state::Schedule;
use crate::array::Block;
use crate::array::layout::{Shape, size};
use crate::device::Place;
use crate::plan::{Arrangement, Extents, Part, Work};
use crate::runtime::product::first_terms;
use roundonce_ir::float_state::with_default;

/// A block grows to hold a whole row of a reduction, up to this many times its usual size.
const LONGEST_ROW: usize = 16;
/// In memory, so many rows keep the threads busy however long each is.
const MANY_ROWS: usize = 64;
/// What the stored stages may take together when arguments are streamed.
const STREAMING_BYTES: usize = 32 << 20;
/// Beyond that, a stage is stored only to keep it from being computed this many times.
const HOPELESS_REPEATS: f64 = 64.0;
/// Storing a value and loading it again costs about as much as this many simple maps.
const CHEAP_REPEATS: f64 = 8.0;
/// Lazy stages call each other, so their nesting is bounded, as is the search among their pieces.
pub(super) const MAX_DEPTH: usize = 32;
const MAX_PIECES: usize = 256;

/// A piece of a stage that one block of a stored stage, its root, asks for.
#[derive(Clone, PartialEq)]
struct Demand {
    root: usize,
    /// How many blocks the root has, where a part of one counts as a fraction.
    blocks: f64,
    piece: Block,
    reader: Reader,
}

#[derive(Clone, Copy, PartialEq)]
enum Reader {
    /// `take`, which picks elements from anywhere in the piece.
    Take,
    /// A product, which does far more with each element than a map does to compute it.
    Product,
    Other,
}

impl Schedule<'_> {
    /// Settles the size and the shape of a block, and says of each stage whether it is stored. Any
    /// `target` is.
    pub(super) fn choose_stored(
        &mut self,
        results: &[&[usize]],
        target: Option<usize>,
    ) -> Vec<bool> {
        let shapes = self.extents.iter().map(|it| &it.domain[..]).chain(results.iter().copied());
        let is_small = shapes.map(size).all(|size| size <= self.limit);
        let mut stored = if !self.streams() && (is_small || self.place != Place::Host) {
            self.limit = usize::MAX;
            self.plan.stages.iter().map(|stage| stage.view().is_none()).collect()
        } else {
            self.limit = self
                .extents
                .iter()
                .filter_map(|it| self.whole_row(it))
                .fold(self.limit, usize::max);
            let mut windows = self.extents.iter().map(|it| &it.arrangement);
            self.is_crosswise |=
                windows.any(|it| matches!(it, Some(Arrangement::Window(it)) if it.transposes()));
            // The costs are floats, which must neither trap nor raise the caller's flags.
            with_default(|| {
                let (stored, waste) = self.follow_blocks(results, target);
                if waste == 0.0 || std::mem::replace(&mut self.is_crosswise, true) {
                    return stored;
                }
                // Square blocks are slower to read, so they must save something.
                let (if_square, its_waste) = self.follow_blocks(results, target);
                self.is_crosswise = its_waste < 0.75 * waste;
                if self.is_crosswise { if_square } else { stored }
            })
        };
        let mut depths = vec![0; self.values.len()];
        for (index, stage) in self.plan.stages.iter().enumerate() {
            let depth =
                1 + stage.inputs.iter().map(|input| depths[input.source]).max().unwrap_or(0);
            let is_resident = self.resident(self.arguments() + index).is_some();
            stored[index] = (stored[index] || depth > MAX_DEPTH) && !is_resident;
            depths[self.arguments() + index] = if stored[index] || is_resident { 0 } else { depth };
        }
        stored
    }

    /// The terms of each result, if a stage reduces rows that a block should hold whole.
    fn whole_row(&self, extents: &Extents) -> Option<usize> {
        let (rows, row) = (size(&extents.kept), extents.terms());
        let suits =
            row <= self.limit.saturating_mul(LONGEST_ROW) || rows > MANY_ROWS && !self.streams();
        (extents.sweep.is_none() && extents.reduces_rows() && rows > 1 && suits).then_some(row)
    }

    /// Which stages to store, and how many elements of others are computed again for want of memory.
    fn follow_blocks(&self, results: &[&[usize]], target: Option<usize>) -> (Vec<bool>, f64) {
        let last = self.extents.len();
        let mut demands = vec![Vec::new(); last];
        results.iter().for_each(|shape| self.demand_from_root(last, shape, &mut demands));
        let (mut stored, mut waste) = (vec![false; last], 0.0);
        let mut room = if self.streams() { STREAMING_BYTES } else { usize::MAX };
        for (index, (stage, extents)) in
            self.plan.stages.iter().zip(&self.extents).enumerate().rev()
        {
            let asked: Vec<Demand> = std::mem::take(&mut demands[index]);
            let elements = size(&extents.result);
            let computed: f64 = asked.iter().map(|it| it.piece.elements() as f64 * it.blocks).sum();
            let mut repeats = computed / elements.max(1) as f64;
            let pays = match &stage.work {
                Work::Reduce(..) if extents.sweep.is_some() => {
                    // Each piece reads its lines from their start, or whole, or with a window's overlap.
                    let read = asked.iter().map(|it| {
                        extents.terms_of(&extents.last_like(&it.piece)).elements() as f64
                            * it.blocks
                    });
                    repeats = read.sum::<f64>() / size(&extents.domain).max(1) as f64;
                    repeats > 1.5
                }
                Work::Reduce(..) => {
                    let largest = asked.iter().map(|it| it.piece.elements()).max().unwrap_or(0);
                    let terms = largest.saturating_mul(extents.terms());
                    repeats > 1.5 || terms > self.limit.saturating_mul(LONGEST_ROW)
                }
                // Only `take` asks for all of a view again and again.
                Work::View(_) => {
                    repeats > CHEAP_REPEATS && asked.iter().any(|it| it.reader == Reader::Take)
                }
                Work::Product(..) => {
                    // Pieces much smaller than a tile would pack the factors over and over.
                    let tile = self
                        .tile_of(index)
                        .map_or(Shape::new(), |it| it.iter().map(|extent| extent / 4).collect());
                    let is_narrow = |it: &Demand| {
                        it.piece.shape.iter().zip(&tile).any(|(own, least)| own < least)
                    };
                    repeats > 1.5 || asked.iter().any(is_narrow)
                }
                Work::Map(_) if asked.iter().all(|it| it.reader == Reader::Product) => {
                    repeats = 1.0;
                    false
                }
                Work::Map(map) => repeats > if map.is_costly() { 1.5 } else { CHEAP_REPEATS },
            };
            let bytes = elements.saturating_mul(stage.dtype.size());
            if pays && bytes > room && repeats > 1.5 {
                waste += (repeats - 1.0) * elements as f64;
            }
            let is_hopeless = repeats > HOPELESS_REPEATS && stage.view().is_none();
            stored[index] = target == Some(index)
                || pays && bytes <= room
                || is_hopeless
                || asked.len() > MAX_PIECES;
            if stored[index] {
                room = room.saturating_sub(bytes);
                self.demand_from_root(index, &extents.domain, &mut demands);
                continue;
            }
            for demand in asked {
                let piece = extents.terms_of(&demand.piece);
                self.demand_inputs(
                    index,
                    &extents.domain,
                    Demand { piece, ..demand },
                    &mut demands,
                );
            }
        }
        (stored, waste)
    }

    fn demand_from_root(&self, root: usize, domain: &[usize], demands: &mut [Vec<Demand>]) {
        if !domain.contains(&0) {
            let tile = self.extents.get(root).and_then(|_| self.tile_of(root));
            let piece =
                tile.map_or_else(|| self.grid_for(root, domain).block(0), |it| Block::whole(&it));
            let blocks = size(domain) as f64 / piece.elements() as f64;
            self.demand_inputs(
                root,
                domain,
                Demand { root, blocks, piece, reader: Reader::Other },
                demands,
            );
        }
    }

    fn demand_inputs(
        &self,
        stage: usize,
        domain: &[usize],
        of: Demand,
        demands: &mut [Vec<Demand>],
    ) {
        let mut demand = |value: usize, demand: Demand| {
            let Some(asked) = value.checked_sub(self.arguments()).map(|it| &mut demands[it]) else {
                return;
            };
            if self.resident(value).is_none()
                && asked.len() <= MAX_PIECES
                && !asked.contains(&demand)
            {
                asked.push(demand);
            }
        };
        let first = |input| self.input(stage, input);
        let extents = self.extents.get(stage);
        match extents.and_then(|extents| extents.arrangement.as_ref()) {
            _ if of.piece.elements() == 0 => {}
            None if extents.is_some_and(|it| it.contraction.is_some()) => {
                let contraction =
                    extents.and_then(|it| it.contraction.as_ref()).expect("it is a product");
                let (terms, blocks) = first_terms(contraction, &of.piece);
                let reader =
                    if self.tile_of(stage).is_some() { Reader::Product } else { Reader::Other };
                for input in 0..contraction.operands.len() {
                    let blocks = of.blocks * if input < 2 { blocks as f64 } else { 1.0 };
                    demand(
                        first(input),
                        Demand { piece: contraction.reads(input, &terms), blocks, reader, ..of },
                    );
                }
            }
            None => {
                let pieces = self
                    .reads(stage, domain, &of.piece)
                    .filter_map(|(value, piece)| Some((value, piece?)));
                pieces.for_each(|(value, piece)| {
                    demand(value, Demand { piece, reader: Reader::Other, ..of })
                })
            }
            // Other blocks lie in other parts, so each part gets its share.
            Some(&Arrangement::Joined { axis, ref parts }) => {
                for Part { input, from, range } in parts {
                    let mut piece = of.piece.clone();
                    (piece.start[axis], piece.shape[axis]) =
                        (*from, range.len().min(piece.shape[axis]));
                    let share = (range.len() * of.piece.shape[axis]) as f64
                        / (domain[axis] * piece.shape[axis]) as f64;
                    demand(first(*input), Demand { piece, blocks: of.blocks * share, ..of });
                }
            }
            Some(&Arrangement::Taken { axis }) => {
                let (input, rank) = (self.describe(first(0)).1, self.describe(first(1)).1.len());
                let Block { start, shape } = &of.piece;
                let piece = Block {
                    start: start[axis..axis + rank].into(),
                    shape: shape[axis..axis + rank].into(),
                };
                // The indices are also read once beforehand, to be checked.
                demand(first(1), Demand { piece, blocks: 2.0 * of.blocks, ..of });
                let piece =
                    Block::whole(&[&shape[..axis], &[input[axis]], &shape[axis + rank..]].concat());
                demand(first(0), Demand { piece, reader: Reader::Take, ..of });
            }
            Some(other) => {
                let bounds = other.bounds(self.describe(first(0)).1, domain, &of.piece);
                bounds.into_iter().for_each(|piece| demand(first(0), Demand { piece, ..of }))
            }
        }
    }
}
