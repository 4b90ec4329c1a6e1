//! Kernels with one invocation for each element, whose axes are all one set.

use super::{Found, Recorder};
use crate::DType;
use roundonce_ir::control::always;

/// The parameters are the map's inputs and results that are not strided.
pub(super) fn map(stage: &Recorder<'_>, found: &[Found]) {
    let Recorder { builder, ref arrays, map, .. } = *stage;
    let (at, always) = (arrays.at(0, stage.index()), always(builder));
    let (mut found, mut strided) = (found.iter(), 0..);
    let mut next_array = || strided.next().expect("the numbers have no end");
    let elements =
        Vec::from_iter(map.input_types.iter().zip(&mut found).map(|(&ty, found)| match found {
            Found::Packed => builder.val(builder.load(builder.input(ty))),
            Found::Strided => arrays.read(next_array(), &at, always),
            Found::Constant => stage.scalar(ty),
        }));
    for (result, found) in stage.terms_of(&elements).into_iter().zip(found) {
        match found {
            Found::Strided => arrays.write(next_array(), &at, always, result),
            _ => builder.store(builder.output(result.ty()), result.value),
        }
    }
}

/// The arrays are the elements at index 0, the indices and the results. The parameters are the extent
/// and the stride of the axis that is indexed. Every index is in range, and may count from the end.
pub(super) fn take(stage: &Recorder<'_>) {
    let (arrays, always) = (&stage.arrays, always(stage.builder));
    let [extent, stride] = stage.counts();
    let mut at = arrays.at(0, stage.index());
    let index = arrays.read(1, &at, always);
    at[0] = at[0] + (index.cast(DType::U32) + index.lt(0_u64).select(extent, 0_u64)) * stride;
    arrays.write(2, &at, always, arrays.read(0, &at, always));
}
