//! Branches, loops and exchanges within a group, over state that is changed in place.

use crate::DType;
use roundonce_ir::{Array, Builder, Likelihood, Local, Module, Op, Val, Value, Values};

pub(super) const GROUP: u64 = Module::GROUP as u64;

pub(super) fn always(builder: &Builder) -> Val<'_> {
    builder.bits(DType::Bool, 1)
}

pub(super) fn count(builder: &Builder, number: impl Into<u64>) -> Val<'_> {
    builder.bits(DType::U32, number.into())
}

/// The quotient and the remainder of unsigned integers.
pub(super) fn divided<'b>(number: Val<'b>, divisor: Val<'b>) -> (Val<'b>, Val<'b>) {
    let quotient = number.binary(Op::Quot, divisor);
    (quotient, number - quotient * divisor)
}

pub(super) fn read<'b>(array: Array, enabled: Val<'b>, index: Val<'b>) -> Val<'b> {
    index.builder.val(index.builder.read(array, enabled.value, index.value))
}

pub(super) fn write<'b>(array: Array, enabled: Val<'b>, index: Val<'b>, value: Val<'b>) {
    index.builder.write(array, enabled.value, index.value, value.value);
}

fn values(state: &[Val<'_>]) -> Values {
    state.iter().map(|it| it.value).collect()
}

fn assign(state: &mut [Val<'_>], values: &[Value]) {
    state.iter_mut().zip(values).for_each(|(word, &value)| word.value = value);
}

/// Takes on the `new` state where the condition holds, without a branch.
pub(super) fn take_if<'b>(condition: Val<'b>, state: &mut [Val<'b>], new: &[Val<'b>]) {
    state.iter_mut().zip(new).for_each(|(word, &new)| *word = condition.select(new, *word));
}

pub(super) fn when<'b>(
    condition: Val<'b>,
    state: &mut [Val<'b>],
    body: impl FnOnce(&mut [Val<'b>]),
) {
    let unchanged = values(state);
    let changed = || {
        body(state);
        values(state)
    };
    let end = condition.builder.branch(Likelihood::Usual, condition.value, changed, || unchanged);
    assign(state, &end);
}

/// Runs `body` once, and again for as long as it gives true.
pub(super) fn repeat<'b>(state: &mut [Val<'b>], body: impl FnOnce(&mut [Val<'b>]) -> Val<'b>) {
    let end = state[0].builder.repeat(&values(state), |current| {
        assign(state, current);
        let again = body(state);
        [again.value].into_iter().chain(values(state)).collect()
    });
    assign(state, &end);
}

/// Runs `body` on the start of a range, even an empty one, and then on each further step within it.
/// Such a loop may hold a barrier: compilers for CPUs replicate all code after a barrier in a branch.
pub(super) fn each_from_first<'b>(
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
pub(super) fn each<'b>(
    range: [Val<'b>; 2],
    state: &mut [Val<'b>],
    body: impl FnOnce(Val<'b>, &mut [Val<'b>]),
) {
    each_by(range, range[0].constant(1_u64), state, body);
}

pub(super) fn each_by<'b>(
    range: [Val<'b>; 2],
    step: Val<'b>,
    state: &mut [Val<'b>],
    body: impl FnOnce(Val<'b>, &mut [Val<'b>]),
) {
    when(range[0].lt(range[1]), state, |state| each_from_first(range, step, state, body));
}

/// Shared arrays through which the invocations of a group pass some words to one another.
pub(super) struct Exchange<'b> {
    arrays: Vec<Array>,
    /// The invocation's number within its group.
    pub member: Val<'b>,
}

impl<'b> Exchange<'b> {
    pub(super) fn new(builder: &'b Builder, types: impl IntoIterator<Item = DType>) -> Self {
        let declare = |ty| Array::Shared(builder.shared(Local { ty, length: Module::GROUP }));
        let member = builder.val(builder.index()) & (GROUP - 1);
        Self { arrays: types.into_iter().map(declare).collect(), member }
    }

    /// Offers the words, and gives those of another member. The whole group must come here.
    pub(super) fn swap(&self, words: &[Val<'b>], other: Val<'b>) -> Vec<Val<'b>> {
        let (builder, always) = (other.builder, always(other.builder));
        self.arrays.iter().zip(words).for_each(|(&to, &word)| write(to, always, self.member, word));
        builder.barrier();
        let theirs = self.arrays.iter().map(|&from| read(from, always, other)).collect();
        builder.barrier();
        theirs
    }

    /// Merges the states of each run of so many `lanes`, a power of two, and gives the outcome to all
    /// of them. The whole group must come here, with the same count of lanes.
    pub(super) fn merge(
        &self,
        lanes: Val<'b>,
        state: &mut [Val<'b>],
        merge: impl FnOnce(&mut [Val<'b>], &[Val<'b>]),
    ) {
        let mut all = [&[lanes >> 1_u64], &*state].concat();
        repeat(&mut all, |all| {
            let (distance, state) = all.split_first_mut().expect("the distance is first");
            let (other, mut merged) = (self.swap(state, self.member ^ *distance), state.to_vec());
            merge(&mut merged, &other);
            take_if(distance.ne(0_u64), state, &merged);
            *distance = *distance >> 1_u64;
            distance.ne(0_u64)
        });
        state.copy_from_slice(&all[1..]);
    }
}
