//! Arguments and results whose types are not native, as lists of parts that are.
//!
//! An array of FP8 is one of codes, and a complex array is two strided ones. In such a list, each item keeps
//! its place with its first part, and the imaginary parts follow in order. No stage knows of any of that.

use crate::ArgType;

/// The list of parts. `part` takes an item's place, and 1 for an imaginary part or else 0.
pub(crate) fn listed<T, List: FromIterator<T>>(
    types: impl Iterator<Item = ArgType> + Clone,
    part: impl FnMut((usize, usize)) -> T,
) -> List {
    let firsts = (0..types.clone().count()).map(|place| (place, 0));
    let complex = types.enumerate().filter(|(_, ty)| ty.is_complex());
    firsts.chain(complex.map(|(place, _)| (place, 1))).map(part).collect()
}

/// Where in that list the imaginary part of the item at this place is.
pub(crate) fn imaginary(types: impl Iterator<Item = ArgType> + Clone, place: usize) -> usize {
    types.clone().count() + types.take(place).filter(|ty| ty.is_complex()).count()
}

/// The type of each part of an item.
pub(crate) fn type_of(whole: ArgType) -> ArgType {
    match whole {
        ArgType::Array(dtype) => dtype.part().into(),
        ArgType::Complex => ArgType::Float,
        _ => whole,
    }
}
