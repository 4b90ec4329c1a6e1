//! The first try of a product of narrow floats, with one f64 for each sum.
//!
//! A group computes a square tile of results. It brings a few terms of its rows and columns into shared
//! memory at a time, and each member keeps a smaller square of sums in its registers. The error is that of
//! [one word](crate::loops::product::Bound), for blocks of [`DEPTH`] terms.

use super::Recorder;
use super::exchange::GROUP;
use crate::DType;
use crate::loops::product::{DEPTH, Round, Sums, measure};
use roundonce_core::Format;
use roundonce_ir::control::{always, count, divided, each, each_from_first, read, write};
use roundonce_ir::{Array, Local, Op, Rounding, Val};

/// The sets of axes: those that both factors or neither have, each factor's own, and the summed ones.
const BATCH: usize = 0;
const LINES: [usize; 2] = [1, 2];
const SUMMED: usize = 3;

/// The members along each side of a tile.
const MEMBERS: u64 = GROUP.isqrt();
/// The terms that are in shared memory at a time. So many f32 fill a sector of the cache.
const STEP: u64 = 8;

/// The parameters are, for each factor, whether its neighbouring elements are terms of one result; and the
/// two numbers of the bound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tiling {
    /// The results along each side of a tile: 64 or 128.
    pub side: u64,
}

/// One element of a factor that a member brings into shared memory at each step.
struct Fetch<'b> {
    factor: usize,
    /// The tracks of its line, and whether the product has that line.
    line: Vec<Val<'b>>,
    exists: Val<'b>,
    /// Its place among the terms of a step, and in shared memory.
    term: Val<'b>,
    slot: Val<'b>,
}

/// What the members of a group have in common.
struct Tile<'a, 'b> {
    stage: &'a Recorder<'b>,
    side: u64,
    /// For each term of a step, an element of each row and then of each column.
    shared: Array,
    member: Val<'b>,
    /// The tracks of the batch.
    origin: Vec<Val<'b>>,
    /// The first row and the first column.
    corner: [Val<'b>; 2],
}

impl Tiling {
    pub(super) fn record(self, stage: &Recorder<'_>) {
        let (builder, side) = (stage.builder, self.side);
        let is_along_terms = [DType::Bool; 2].map(|ty| stage.scalar(ty));
        let bound = [DType::F64; 2].map(|ty| stage.scalar(ty));
        let [rows, columns] = LINES
            .map(|set| divided(stage.arrays.positions(set) + (side - 1), count(builder, side)).0);
        let (group, member) = divided(stage.index(), count(builder, GROUP));
        let (rest, column) = divided(group, columns);
        let (batch, row) = divided(rest, rows);
        let shared = Local { ty: DType::F64, length: (STEP * pitch(side)) as u32 };
        let tile = Tile {
            stage,
            side,
            shared: Array::Shared(builder.shared(shared)),
            member,
            origin: stage.arrays.at(BATCH, batch),
            corner: [row * side, column * side],
        };
        let sums = Local { ty: DType::F64, length: tile.each_way().pow(2) as u32 };
        let sums = Array::Local(builder.local(sums));
        let measures = tile.multiply(&tile.fetches(is_along_terms), sums);
        tile.round(sums, measures, bound);
    }
}

/// The elements from one term to the next in shared memory. The two spare ones spread a line over its banks.
fn pitch(side: u64) -> u64 {
    2 * side + 2
}

impl<'b> Tile<'_, 'b> {
    /// The rows, and the columns, of one member.
    fn each_way(&self) -> u64 {
        self.side / MEMBERS
    }

    fn count(&self, number: u64) -> Val<'b> {
        count(self.stage.builder, number)
    }

    /// The member's first row and first column, as places in shared memory. Its others are [`MEMBERS`] apart.
    fn own_lines(&self) -> [Val<'b>; 2] {
        let (row, column) = divided(self.member, self.count(MEMBERS));
        [row, column + self.side]
    }

    /// Neighbouring members fetch neighbouring elements.
    fn fetches(&self, is_along_terms: [Val<'b>; 2]) -> Vec<Fetch<'b>> {
        let arrays = &self.stage.arrays;
        let fetch = |factor: usize, turn: u64| {
            let number = self.member + turn * GROUP;
            let (along, across) =
                (divided(number, self.count(STEP)), divided(number, self.count(self.side)));
            let line = is_along_terms[factor].select(along.0, across.1);
            let term = is_along_terms[factor].select(along.1, across.0);
            let position = self.corner[factor] + line;
            Fetch {
                factor,
                line: arrays.moved(&self.origin, LINES[factor], position),
                exists: position.lt(arrays.positions(LINES[factor])),
                term,
                slot: term * pitch(self.side) + line + factor as u64 * self.side,
            }
        };
        let turns = 0..self.side * STEP / GROUP;
        turns.flat_map(|turn| [fetch(0, turn), fetch(1, turn)]).collect()
    }

    /// Leaves the member's sums in its local array. It gives the sum of the squares and the unit of the
    /// line whose place in shared memory is the member's number.
    fn multiply(&self, fetches: &[Fetch<'b>], totals: Array) -> [Val<'b>; 2] {
        let (builder, arrays) = (self.stage.builder, &self.stage.arrays);
        let (always, depth) = (always(builder), arrays.positions(SUMMED));
        let load = |first: Val<'b>| {
            Vec::from_iter(fetches.iter().map(|Fetch { factor, line, exists, term, .. }| {
                let at = arrays.moved(line, SUMMED, first + *term);
                arrays.read(*factor, &at, *exists & (first + *term).lt(depth))
            }))
        };
        let minus_zero = builder.bits(DType::F64, Format::F64.sign_mask());
        let measures = [0, Format::F64.infinity()].map(|bits| builder.bits(DType::F64, bits));
        let mut carried = [&measures[..], &load(self.count(0))].concat();
        let block = self.count(DEPTH as u64);
        each_from_first([self.count(0), depth], block, &mut carried, |start, carried| {
            let sums = vec![minus_zero; self.each_way().pow(2) as usize];
            let (mut state, terms) =
                ([&*carried, &sums].concat(), [start, depth.min(start + block)]);
            each_from_first(terms, self.count(STEP), &mut state, |first, state| {
                let (measures, rest) = state.split_at_mut(2);
                let (loaded, sums) = rest.split_at_mut(fetches.len());
                for (fetch, element) in fetches.iter().zip(&*loaded) {
                    // Past the last term, the product is -0, which changes no sum.
                    let past = if fetch.factor == 0 { Format::F64.sign_mask() } else { 0 };
                    let element =
                        (first + fetch.term).lt(depth).select(element.cast(DType::F64), past);
                    write(self.shared, always, fetch.slot, element);
                }
                builder.barrier();
                // The next step's elements are on their way while this one is multiplied.
                loaded.copy_from_slice(&load(first + STEP));
                self.step(measures, sums);
                builder.barrier();
            });
            let (kept, sums) = state.split_at(carried.len());
            carried.copy_from_slice(kept);
            for (at, &sum) in (0..).zip(sums) {
                let total = start.eq(0_u64).select(sum, sum + read(totals, always, self.count(at)));
                write(totals, always, self.count(at), total);
            }
        });
        [carried[0], carried[1]]
    }

    /// Takes in the terms that are in shared memory.
    fn step(&self, measures: &mut [Val<'b>], sums: &mut [Val<'b>]) {
        let (always, pitch) = (always(self.stage.builder), pitch(self.side));
        let (own_lines, has_line) = (self.own_lines(), self.member.lt(2 * self.side));
        let (mut state, terms) =
            ([&*measures, sums].concat(), [0, STEP * pitch].map(|it| self.count(it)));
        each_from_first(terms, self.count(pitch), &mut state, |term, state| {
            let (measures, sums) = state.split_at_mut(2);
            measure(read(self.shared, has_line, term + self.member), measures);
            let [rows, columns] = own_lines.map(|first| {
                let element = |line| read(self.shared, always, term + first + line * MEMBERS);
                Vec::from_iter((0..self.each_way()).map(element))
            });
            let pairs =
                rows.iter().flat_map(|row| columns.iter().map(move |column| (row, *column)));
            sums.iter_mut()
                .zip(pairs)
                .for_each(|(sum, (row, column))| *sum = row.fma(column, *sum));
        });
        measures.copy_from_slice(&state[..2]);
        sums.copy_from_slice(&state[2..]);
    }

    fn round(&self, sums: Array, [squares, unit]: [Val<'b>; 2], bound: [Val<'b>; 2]) {
        let (builder, arrays) = (self.stage.builder, &self.stage.arrays);
        let (always, pitch) = (always(builder), pitch(self.side));
        let has_line = self.member.lt(2 * self.side);
        write(self.shared, has_line, self.member, squares.unary(Op::Sqrt(Rounding::NearestEven)));
        write(self.shared, has_line, self.member + pitch, unit);
        builder.barrier();

        let (bias, results, doubts) = self.stage.exact_arrays();
        let (result, has_bias) = (arrays.ty(results), bias.is_some());
        let round = Round { sums: Sums::Plain, is_narrow: true, has_bias, result };
        let own_lines = self.own_lines();
        each([0, self.each_way().pow(2)].map(|it| self.count(it)), &mut [], |number, _| {
            let (row, column) = divided(number, self.count(self.each_way()));
            let lines = [own_lines[0] + row * MEMBERS, own_lines[1] + column * MEMBERS];
            let (mut at, mut exists) = (self.origin.clone(), always);
            for factor in [0, 1] {
                let position = self.corner[factor] + lines[factor] - factor as u64 * self.side;
                at = arrays.moved(&at, LINES[factor], position);
                exists = exists & position.lt(arrays.positions(LINES[factor]));
            }
            let measures = lines.map(|it| [it, it + pitch].map(|it| read(self.shared, always, it)));
            let bias = bias.map(|bias| arrays.read(bias, &at, exists).cast(DType::F64));
            let [bits, is_in_doubt] =
                round.rounded(&[read(sums, always, number)], measures, bound, bias);
            arrays.write(results, &at, exists, bits.bitcast(result));
            arrays.write(doubts, &at, exists, is_in_doubt);
        });
    }
}
