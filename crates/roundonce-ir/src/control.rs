//! Branches and loops over state that is changed in place.

use crate::{Array, Builder, DType, Likelihood, Op, Val, Value, Values};

/// The constant true.
pub fn always(builder: &Builder) -> Val<'_> {
    builder.bits(DType::Bool, 1)
}

/// A constant `u32`.
pub fn count(builder: &Builder, number: impl Into<u64>) -> Val<'_> {
    builder.bits(DType::U32, number.into())
}

/// The quotient and the remainder of unsigned integers.
pub fn divided<'b>(number: Val<'b>, divisor: Val<'b>) -> (Val<'b>, Val<'b>) {
    let quotient = number.binary(Op::Quot, divisor);
    (quotient, number - quotient * divisor)
}

/// An element where `enabled`, and elsewhere zero.
pub fn read<'b>(array: Array, enabled: Val<'b>, index: Val<'b>) -> Val<'b> {
    index.builder.val(index.builder.read(array, enabled.value, index.value))
}

/// Sets an element where `enabled`.
pub fn write<'b>(array: Array, enabled: Val<'b>, index: Val<'b>, value: Val<'b>) {
    index.builder.write(array, enabled.value, index.value, value.value);
}

fn values(state: &[Val<'_>]) -> Values {
    state.iter().map(|it| it.value).collect()
}

fn assign(state: &mut [Val<'_>], values: &[Value]) {
    state.iter_mut().zip(values).for_each(|(word, &value)| word.value = value);
}

/// Takes on the `new` state where the condition holds, without a branch.
pub fn take_if<'b>(condition: Val<'b>, state: &mut [Val<'b>], new: &[Val<'b>]) {
    state.iter_mut().zip(new).for_each(|(word, &new)| *word = condition.select(new, *word));
}

/// Runs `body` where the condition holds.
pub fn when<'b>(condition: Val<'b>, state: &mut [Val<'b>], body: impl FnOnce(&mut [Val<'b>])) {
    let unchanged = values(state);
    let changed = || {
        body(state);
        values(state)
    };
    let end = condition.builder.branch(Likelihood::Usual, condition.value, changed, || unchanged);
    assign(state, &end);
}

/// Runs `body` once, and again for as long as it gives true.
pub fn repeat<'b>(state: &mut [Val<'b>], body: impl FnOnce(&mut [Val<'b>]) -> Val<'b>) {
    let end = state[0].builder.repeat(&values(state), |current| {
        assign(state, current);
        let again = body(state);
        [again.value].into_iter().chain(values(state)).collect()
    });
    assign(state, &end);
}

/// Runs `body` on the start of a range, even an empty one, and then on each further step within it.
/// Such a loop may hold a barrier: compilers for CPUs replicate all code after a barrier in a branch.
pub fn each_from_first<'b>(
    [start, end]: [Val<'b>; 2],
    step: Val<'b>,
    state: &mut [Val<'b>],
    body: impl FnOnce(Val<'b>, &mut [Val<'b>]),
) {
    let mut all = [&[start], &*state].concat();
    repeat(&mut all, |all| {
        let (position, state) = all.split_first_mut().expect("the position is first");
        body(*position, state);
        *position = *position + step;
        position.lt(end)
    });
    state.copy_from_slice(&all[1..]);
}

/// Runs `body` on each position of a range.
pub fn each<'b>(
    range: [Val<'b>; 2],
    state: &mut [Val<'b>],
    body: impl FnOnce(Val<'b>, &mut [Val<'b>]),
) {
    each_by(range, range[0].constant(1_u64), state, body);
}

/// The same in longer steps.
pub fn each_by<'b>(
    range: [Val<'b>; 2],
    step: Val<'b>,
    state: &mut [Val<'b>],
    body: impl FnOnce(Val<'b>, &mut [Val<'b>]),
) {
    when(range[0].lt(range[1]), state, |state| each_from_first(range, step, state, body));
}
