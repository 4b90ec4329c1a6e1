//! Prefixes and windows, from exact sums alone.
//!
//! Each line is cut into pieces of one length. A first kernel sums each piece into a row, and a second turns
//! each row into the sum of all pieces before it. From there a third walks along each piece, and rounds.

use super::digits::{Sign, Sum};
use super::exchange::Exchange;
use super::{Cells, KEPT, Recorder, SUMMED};
use crate::DType;
use roundonce_ir::control::{always, count, divided, each, read, repeat, when, write};

/// The parameters are the length of a piece, their count in a line, and the rows.
pub(super) fn sum_pieces(stage: &Recorder<'_>, cells: Cells) {
    let (arrays, sum) = (&stage.arrays, Sum::declare(stage.builder, cells));
    let ([span, pieces], rows) = (stage.counts(), stage.buffer(DType::I64));
    let (piece, line) = divided(stage.index(), arrays.positions(KEPT));
    let (at, start, mut state) = (arrays.at(KEPT, line), piece * span, sum.empty());
    each([start, (start + span).min(arrays.positions(SUMMED))], &mut state, |position, state| {
        sum.apply(state, Sign::Plus, &cells.change(&stage.terms(&at, position)));
    });
    sum.store_row(&state, rows, line * pieces + piece);
}

/// Some lanes of a group share each column of each line's rows. The parameters are the count of lines, that
/// of the pieces in one, the length of a row, the lanes, the pieces of each lane, and the rows.
pub(super) fn sum_earlier_pieces(stage: &Recorder<'_>) {
    let (builder, always) = (stage.builder, always(stage.builder));
    let ([lines, pieces, row, lanes, span], rows) = (stage.counts(), stage.buffer(DType::I64));
    let (item, lane) = divided(stage.index(), lanes);
    let (line, column) = divided(item, row);
    let own = [lane * span, line.lt(lines).select((lane * span + span).min(pieces), 0_u64)];
    let index = |piece| (line * pieces + piece) * row + column;
    let mut total = [builder.bits(DType::I64, 0)];
    each(own, &mut total, |piece, total| total[0] = total[0] + read(rows, always, index(piece)));

    let exchange = Exchange::new(builder, [DType::I64]);
    let mut state = [count(builder, 1_u64), total[0]];
    repeat(&mut state, |state| {
        let (distance, has_earlier) = (state[0], state[0].le(lane));
        let from = exchange.member - has_earlier.select(distance, 0_u64);
        let earlier = has_earlier.select(exchange.swap(&state[1..], from)[0], 0_u64);
        state.copy_from_slice(&[distance + distance, state[1] + earlier]);
        state[0].lt(lanes)
    });
    each(own, &mut [state[1] - total[0]], |piece, earlier| {
        let value = read(rows, always, index(piece));
        write(rows, always, index(piece), earlier[0]);
        earlier[0] = earlier[0] + value;
    });
}

/// The parameters are the length of a piece; the count of rows for each line, which is 0 if none is needed;
/// the count of results in a line; and the rows.
pub(super) fn results(stage: &Recorder<'_>, cells: Cells, has_windows: bool) {
    let (arrays, sum) = (&stage.arrays, Sum::declare(stage.builder, cells));
    let ([span, pieces, length], rows) = (stage.counts(), stage.buffer(DType::I64));
    let (piece, line) = divided(stage.index(), arrays.positions(KEPT));
    let (at, start, mut state) = (arrays.at(KEPT, line), piece * span, sum.empty());
    let apply = |state: &mut _, sign, position| {
        sum.apply(state, sign, &cells.change(&stage.terms(&at, position)));
    };
    // A window's result stands at the position of its first term, and its last is this much further on.
    let lead = arrays.positions(SUMMED) - length;
    let ahead = divided(lead, span).0;
    when(pieces.ne(0_u64), &mut state, |state| {
        sum.apply_row(state, Sign::Plus, rows, line * pieces + piece + ahead);
        if has_windows {
            sum.apply_row(state, Sign::Minus, rows, line * pieces + piece);
        }
    });
    let (results, end) = (arrays.len() - 1, (start + span).min(length));
    each([start + ahead * span, end + lead], &mut state, |position, state| {
        apply(state, Sign::Plus, position);
        when((start + lead).le(position), state, |state| {
            let to = arrays.moved(&at, SUMMED, position - lead);
            let value = sum.rounded(state, arrays.ty(results));
            arrays.write(results, &to, always(stage.builder), value);
            if has_windows {
                apply(state, Sign::Minus, position - lead);
            }
        });
    });
}
