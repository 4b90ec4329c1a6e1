//! Passing words among the members of a group.

use crate::DType;
use roundonce_ir::control::{always, read, repeat, take_if, write};
use roundonce_ir::{Array, Builder, Local, Module, Val};

pub(super) const GROUP: u64 = Module::GROUP as u64;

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
