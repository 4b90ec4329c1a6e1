//! The axes of a stage and its arrays on a device, as the numbers that a [`Footprint`] takes.

use crate::array::RawView;
use crate::array::layout::{Few, Shape, Strides};
use crate::device::Argument;
use crate::loops::device::Footprint;
use crate::plan::Subscript;
use std::cmp::Reverse;

/// Every count, and the reach of every array in elements, stays below this.
pub(super) const LIMIT: usize = 1 << 31;

/// An offset that moves with each axis.
struct Track {
    origin: isize,
    strides: Strides,
}

pub(super) struct Space {
    shape: Shape,
    /// Each array with its lowest address, from which its track counts.
    arrays: Vec<(RawView, Track)>,
    /// Each guard with its array and its extent.
    guards: Vec<([usize; 2], Track)>,
    fits: bool,
}

/// A space whose axes are divided into sets.
#[derive(Default)]
pub(super) struct Tracks {
    pub footprint: Footprint,
    pub arguments: Vec<Argument<'static>>,
    /// How many positions each set has.
    pub positions: Few<usize>,
}

impl Space {
    pub(super) fn new(shape: &[usize]) -> Self {
        Self { shape: shape.into(), arrays: Vec::new(), guards: Vec::new(), fits: true }
    }

    /// Adds an array whose axes are the last of the first `rank` axes. It broadcasts along the others.
    pub(super) fn add(&mut self, array: &RawView, rank: usize) {
        let stride = |axis| if axis < rank { array.layout.broadcast_stride(rank, axis) } else { 0 };
        self.add_strided(array, 0, (0..self.shape.len()).map(stride).collect());
    }

    /// Adds an array whose element lies so many bytes from its first where all indices are 0, and moves by
    /// these strides in bytes.
    pub(super) fn add_strided(&mut self, array: &RawView, offset: isize, strides: Strides) {
        let (reach, size) = (array.layout.reach(), array.dtype().size() as isize);
        self.fits &= reach.len() / (size as usize) < LIMIT;
        let origin = offset.wrapping_sub(reach.start) / size;
        let track = Track { origin, strides: strides.iter().map(|it| it / size).collect() };
        self.arrays.push((array.with_layout(reach.start, &[], &[]), track));
    }

    /// Adds an operand of a product.
    pub(super) fn add_operand(&mut self, array: &RawView, subscripts: &[Subscript]) {
        let none = || Strides::from_elem(0, self.shape.len());
        let (mut offset, mut strides) = (0_isize, none());
        for (Subscript { extent, terms, padding }, &step) in subscripts.iter().zip(array.strides())
        {
            let (mut guard, mut last) =
                (Track { origin: -(*padding as isize), strides: none() }, 0);
            offset = offset.wrapping_add(guard.origin.wrapping_mul(step));
            for &(axis, factor) in terms {
                strides[axis] = strides[axis].wrapping_add(step.wrapping_mul(factor as isize));
                guard.strides[axis] += factor as isize;
                last += factor * (self.shape[axis] - 1);
            }
            self.fits &= last.max(*padding).max(*extent) < LIMIT;
            if *padding > 0 || last >= *extent {
                self.guards.push(([self.arrays.len(), *extent], guard));
            }
        }
        self.add_strided(array, offset, strides);
    }

    /// How far some of the arrays move along an axis, together.
    fn distance(&self, arrays: std::ops::Range<usize>, axis: usize) -> usize {
        let strides = self.arrays[arrays].iter().map(|it| it.1.strides[axis].unsigned_abs());
        strides.fold(0, usize::saturating_add)
    }

    /// The least distance along any of these axes that has several elements.
    pub(super) fn closest(&self, arrays: std::ops::Range<usize>, axes: &[usize]) -> usize {
        let long = axes.iter().filter(|&&axis| self.shape[axis] > 1);
        long.map(|&axis| self.distance(arrays.clone(), axis)).min().unwrap_or(usize::MAX)
    }

    /// The axes in the order of some arrays' memory.
    pub(super) fn sorted(&self, arrays: std::ops::Range<usize>, axes: &[usize]) -> Shape {
        let mut sorted = Shape::from_slice(axes);
        sorted.sort_by_key(|&axis| Reverse(self.distance(arrays.clone(), axis)));
        sorted
    }

    /// `None` if anything is too large.
    pub(super) fn tracks(&self, sets: &[&[usize]]) -> Option<Tracks> {
        let number = |value: isize| Argument::Scalar((value as u32).into());
        let all = || self.arrays.iter().map(|it| &it.1).chain(self.guards.iter().map(|it| &it.1));
        let mut tracks = Tracks::default();
        let Tracks { footprint, arguments, positions } = &mut tracks;
        footprint.types.extend(self.arrays.iter().map(|it| it.0.dtype()));
        footprint.guarded.extend(self.guards.iter().map(|it| it.0[0]));
        arguments.extend(self.arrays.iter().map(|it| Argument::Packed(it.0.first)));
        arguments.extend(self.guards.iter().map(|it| number(it.0[1] as isize)));
        arguments.extend(all().map(|track| number(track.origin)));
        for axes in sets {
            // From the innermost on, each is an extent and the axis whose strides it has.
            let mut merged = Few::<(usize, Option<usize>)>::new();
            for &axis in axes.iter().rev().filter(|&&axis| self.shape[axis] > 1) {
                let continues = |extent: usize, inner: usize| {
                    all().all(|it| {
                        it.strides[inner].wrapping_mul(extent as isize) == it.strides[axis]
                    })
                };
                match merged.last_mut() {
                    Some((extent, Some(inner))) if continues(*extent, *inner) => {
                        *extent *= self.shape[axis]
                    }
                    _ => merged.push((self.shape[axis], Some(axis))),
                }
            }
            if merged.is_empty() {
                merged.push((1, None));
            }
            let count = merged.iter().map(|it| it.0).product();
            footprint.ranks.push(merged.len());
            positions.push(count);
            arguments.push(number(count as isize));
            for (at, &(extent, axis)) in (1..).zip(&merged) {
                arguments.extend((at < merged.len()).then(|| number(extent as isize)));
                arguments.extend(all().map(|it| number(axis.map_or(0, |axis| it.strides[axis]))));
            }
        }
        (self.fits && tracks.positions.iter().all(|&count| count < LIMIT)).then_some(tracks)
    }
}
