//! How a kernel finds the elements of arrays with any strides.
//!
//! The axes of a stage fall into a few *sets*, such as the kept and the summed ones, and a position
//! counts through one set in C order. Each array has a *track*: an offset in elements that moves with
//! every position. An axis with padding has a further track, its *guard*, which is the index on it.
//! Tracks wrap around 2^32, so a stride may be negative.

use crate::DType;
use crate::array::layout::Few;
use roundonce_ir::control::{divided, read, write};
use roundonce_ir::{Array, Builder, Val};

/// The parameters are a buffer for each array; the extent that each guard must stay below; the origin of
/// each track; and for each set its count of positions, and then each axis from the innermost, as its
/// extent and the stride of each track. The outermost axis has no extent.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Footprint {
    pub types: Few<DType>,
    /// The array that each guard belongs to.
    pub guarded: Few<usize>,
    /// How many axes each set has, which is at least one.
    pub ranks: Few<usize>,
}

struct Axis<'b> {
    extent: Option<Val<'b>>,
    strides: Vec<Val<'b>>,
}

pub(super) struct Arrays<'b> {
    buffers: Vec<(Array, DType)>,
    /// The array of each guard, and its extent.
    guards: Vec<(usize, Val<'b>)>,
    /// The value of each track where all positions are 0.
    pub origin: Vec<Val<'b>>,
    sets: Vec<(Val<'b>, Vec<Axis<'b>>)>,
}

impl<'b> Arrays<'b> {
    pub(super) fn declare(builder: &'b Builder, footprint: &Footprint) -> Self {
        let Footprint { types, guarded, ranks } = footprint;
        let number = || builder.val(builder.load(builder.scalar(DType::U32)));
        let for_each_track = || (0..types.len() + guarded.len()).map(|_| number()).collect();
        let set = |&rank: &usize| {
            let axis = |at| Axis { extent: (at < rank).then(number), strides: for_each_track() };
            (number(), (1..=rank).map(axis).collect())
        };
        Self {
            buffers: types.iter().map(|&ty| (Array::Buffer(builder.buffer(ty)), ty)).collect(),
            guards: guarded.iter().map(|&array| (array, number())).collect(),
            origin: for_each_track(),
            sets: ranks.iter().map(set).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.buffers.len()
    }

    pub(super) fn ty(&self, array: usize) -> DType {
        self.buffers[array].1
    }

    pub(super) fn positions(&self, set: usize) -> Val<'b> {
        self.sets[set].0
    }

    /// The tracks at a position of one set, with 0 for the others.
    pub(super) fn at(&self, set: usize, position: Val<'b>) -> Vec<Val<'b>> {
        self.moved(&self.origin, set, position)
    }

    pub(super) fn moved(&self, from: &[Val<'b>], set: usize, position: Val<'b>) -> Vec<Val<'b>> {
        let (mut tracks, mut rest) = (from.to_vec(), position);
        for Axis { extent, strides } in &self.sets[set].1 {
            let index;
            (rest, index) = extent.map_or((rest, rest), |extent| divided(rest, extent));
            tracks.iter_mut().zip(strides).for_each(|(at, &stride)| *at = index * stride + *at);
        }
        tracks
    }

    /// An element, or +0 in the padding and where it is not `enabled`.
    pub(super) fn read(&self, array: usize, at: &[Val<'b>], enabled: Val<'b>) -> Val<'b> {
        let own = self.guards.iter().zip(&at[self.len()..]).filter(|it| it.0.0 == array);
        let is_inside = own.fold(enabled, |all, (&(_, extent), index)| all & index.lt(extent));
        read(self.buffers[array].0, is_inside, at[array])
    }

    pub(super) fn write(&self, array: usize, at: &[Val<'b>], enabled: Val<'b>, value: Val<'b>) {
        write(self.buffers[array].0, enabled, at[array], value);
    }
}
