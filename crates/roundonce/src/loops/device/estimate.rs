//! The first try of a reduction. A result's terms are cut into parts, and some lanes of a group share
//! each part. They merge their tallies, which either give the result or are the terms of a further level.

use super::exchange::Exchange;
use super::{KEPT, Recorder, SUMMED, Tally};
use roundonce_ir::Val;
use roundonce_ir::control::{divided, each_by, read, take_if, when, write};

/// The loads that a lane has in flight, if its map is cheap. Memory is too slow to answer one at a time.
const LOADS: u64 = 4;

/// A launch's place among those of one reduction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Level {
    /// Otherwise it takes what the level before has stored for each part.
    pub is_first: bool,
    /// Then each result has one part, and is rounded.
    pub is_last: bool,
}

/// The parameters are the count of terms or earlier parts for each result; how many of them a part has; the
/// count of parts; the lanes of each; the most additions that a term goes through; and a buffer for each
/// word of the earlier level, if there is one, and then for each of this one, unless it is the last.
pub(super) fn record(stage: &Recorder<'_>, tally: Tally, level: Level) {
    let (builder, arrays, types) = (stage.builder, &stage.arrays, tally.types());
    let [length, span, parts, lanes, additions] = stage.counts();
    let [earlier, own] = [level.is_first, level.is_last].map(|is_absent| {
        Vec::from_iter(types.iter().filter(|_| !is_absent).map(|&ty| stage.buffer(ty)))
    });
    // Neighbouring items are neighbouring results, so that single lanes read a row together.
    let (item, lane) = divided(stage.index(), lanes);
    let (part, result) = divided(item, arrays.positions(KEPT));
    let (exists, at) = (part.lt(parts), arrays.at(KEPT, result));
    let start = part * span;
    let end = exists.select((start + span).min(length), 0_u64);

    let loads = if level.is_first && !stage.map.is_costly() { LOADS } else { 1 };
    let mut state = tally.start(builder);
    each_by([start + lane, end], lanes * loads, &mut state, |first, state| {
        let positions = (0..loads).map(|load| first + lanes * load);
        let loaded = Vec::from_iter(positions.map(|position| {
            let is_inside = position.lt(end);
            let words: Vec<Val<'_>> = match level.is_first {
                true => stage.elements(&arrays.moved(&at, SUMMED, position), is_inside),
                false => {
                    let index = result * length + position;
                    earlier.iter().map(|&word| read(word, is_inside, index)).collect()
                }
            };
            (position, is_inside, words)
        }));
        for (position, is_inside, words) in loaded {
            let mut next = state.to_vec();
            match level.is_first {
                true => tally.add(&mut next, &stage.terms_of(&words), position),
                false => tally.merge(&mut next, &words),
            }
            take_if(is_inside, state, &next);
        }
    });
    Exchange::new(builder, types).merge(lanes, &mut state, |own, other| tally.merge(own, other));

    let leads = exists & lane.eq(0_u64);
    when(leads, &mut [], |_| {
        own.iter()
            .zip(&state)
            .for_each(|(&to, &word)| write(to, leads, result * parts + part, word));
        if !level.is_last {
            return;
        }
        let counts = [arrays.positions(SUMMED), additions];
        let (bias, results, doubts) = match tally {
            Tally::Exact(..) => stage.exact_arrays(),
            _ => (None, arrays.len() - 1, arrays.len()),
        };
        let bias = bias.map(|bias| arrays.read(bias, &at, leads));
        let (value, is_sure) = tally.finish(&state, arrays.ty(results), counts, bias);
        arrays.write(results, &at, leads, value);
        if doubts < arrays.len() {
            arrays.write(doubts, &at, leads, !is_sure);
        }
    });
}
