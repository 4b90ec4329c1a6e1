//! The sums of groups of elements that come in any order. Each result has a row of cells, to which its terms
//! are added by atomics. Those are on integers, so their order cannot show.

use super::digits::{Sign, Sum};
use super::{Cells, Recorder};
use crate::DType;
use roundonce_ir::control::{always, count};
use roundonce_ir::{Update, Val};

/// One invocation for each element, whose axes are all one set. The last array is the results of group 0.
/// The parameters are the count of groups; the results from one group to the next; the rows; and a count
/// of the elements whose group is out of range.
pub(super) fn add<'b>(stage: &Recorder<'b>, cells: Cells) {
    let (builder, arrays) = (stage.builder, &stage.arrays);
    let [groups, pitch] = stage.counts();
    let [rows, strays] = [DType::I64; 2].map(|ty| builder.buffer(ty));
    let at = arrays.at(0, stage.index());
    let mut terms = stage.terms_of(&stage.elements(&at, always(builder)));
    let group = terms.pop().expect("the group is last").unsigned();
    let is_in_range = group.lt(groups.cast(DType::U64));
    let add = |to, enabled: Val<'b>, index: Val<'b>, amount: Val<'b>| {
        builder.atomic(Update::Add, to, enabled.value, index.value, amount.value);
    };
    add(strays, !is_in_range, count(builder, 0_u64), builder.bits(DType::I64, 1));

    let first = (at[arrays.len() - 1] + group.cast(DType::U32) * pitch) * u64::from(cells.row());
    let change = cells.change(&terms);
    let counters = (cells.ends()[1]..).zip(change.counters);
    let counters = counters.map(|(cell, amount)| (count(builder, cell), amount.cast(DType::I64)));
    for (cell, amount) in change.cells.into_iter().chain(counters) {
        add(rows, is_in_range & amount.ne(0_u64), first + cell, amount);
    }
}

/// One invocation for each result. The parameters are the rows and the results.
pub(super) fn round(stage: &Recorder<'_>, cells: Cells, result: DType) {
    let (builder, sum) = (stage.builder, Sum::declare(stage.builder, cells));
    let (rows, mut state) = (stage.buffer(DType::I64), sum.empty());
    sum.apply_row(&mut state, Sign::Plus, rows, stage.index());
    builder.store(builder.output(result), sum.rounded(&state, result).value);
}
