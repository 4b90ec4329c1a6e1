//! The exact sums of the results that an estimate left in doubt.
//!
//! The host does not wait to learn whether there are any. Each group looks through its share of the
//! results, and all of its members work on one doubtful result at a time.

use super::digits::{COUNTERS, HIGH, LOW, Sign, Sum};
use super::exchange::{Exchange, GROUP};
use super::{Cells, KEPT, Level, Recorder};
use crate::DType;
use roundonce_ir::control::{always, count, divided, each, each_by, each_from_first, repeat, when};

/// An *item* is one part of one result. The parameters are the count of terms or earlier parts for each
/// result; how many of them a part has; the count of parts; the items of each group; and a buffer with a
/// row for each item of the first level.
pub(super) fn record(stage: &Recorder<'_>, cells: Cells, level: Level) {
    let (builder, arrays) = (stage.builder, &stage.arrays);
    let [length, span, parts, share] = stage.counts();
    let (rows, (bias, results, doubts)) = (stage.buffer(DType::I64), stage.exact_arrays());
    let sum = Sum::declare(builder, cells);
    let of_items = Exchange::new(builder, [DType::U32]);
    let of_states = Exchange::new(builder, [DType::U32; COUNTERS.end]);
    let of_cells = Exchange::new(builder, [DType::I64]);
    let (member, group) = (of_items.member, count(builder, GROUP));
    let first = divided(stage.index(), group).0 * share;
    let end = (first + share).min(arrays.positions(KEPT) * parts);

    // Each member has every so many items to look at, and stops at the next that is in doubt.
    repeat(&mut [first + member], |own| {
        repeat(own, |own| {
            let (exists, at) = (own[0].lt(end), arrays.at(KEPT, divided(own[0], parts).0));
            let is_settled = exists & !arrays.read(doubts, &at, exists);
            own[0] = is_settled.select(own[0] + group, own[0]);
            is_settled
        });
        let mut least = [own[0]];
        of_items.merge(group, &mut least, |least, other| least[0] = least[0].min(other[0]));
        let (item, is_found) = (least[0], least[0].lt(end));
        own[0] = own[0].eq(item).select(item + group, own[0]);
        let (result, part) = divided(item, parts);
        let (at, start) = (arrays.at(KEPT, result), part * span);

        let mut state = sum.empty();
        let positions = [start + member, is_found.select((start + span).min(length), 0_u64)];
        each_by(positions, group, &mut state, |position, state| match level.is_first {
            true => sum.apply(state, Sign::Plus, &cells.change(&stage.terms(&at, position))),
            false => sum.apply_row(state, Sign::Plus, rows, result * length + position),
        });
        let lanes = is_found.select(group, 1_u64);
        of_states.merge(lanes, &mut state, |own, other| {
            (own[LOW], own[HIGH]) = (own[LOW].min(other[LOW]), own[HIGH].max(other[HIGH]));
            COUNTERS.for_each(|counter| own[counter] = own[counter] + other[counter]);
        });
        let used = [state[LOW].min(state[HIGH]), state[HIGH]];
        each_from_first(used, count(builder, 1_u64), &mut [], |cell, _| {
            let mut total = [sum.get(cell)];
            of_cells.merge(lanes, &mut total, |total, other| total[0] = total[0] + other[0]);
            sum.set(cell, total[0]);
        });

        let leads = is_found & member.eq(0_u64);
        when(leads, &mut [], |_| {
            let mut state = state.clone();
            if !level.is_last {
                return sum.store_row(&state, rows, item);
            } else if let Some(bias) = bias {
                sum.apply(&mut state, Sign::Plus, &cells.bias(arrays.read(bias, &at, leads)));
            }
            arrays.write(results, &at, always(builder), sum.rounded(&state, arrays.ty(results)));
        });
        let changed = [0, 1].map(|end| leads.select(sum.all()[end], used[end]));
        each(changed, &mut [], |cell, _| sum.set(cell, builder.bits(DType::I64, 0)));
        is_found
    });
}
