//! The arrays of one pass over the outputs of one shape.
//!
//! The dimensions are put in memory order and merged where every array allows.

use crate::array::layout::{self, Few, Shape, Strides};
use crate::array::{Block, RawView};
use crate::device::Place;
use std::cmp::Reverse;

/// The bytes of a cache line.
pub(super) const LINE: usize = 64;

/// What an input reads as in a pass whose outputs do not depend on it.
static UNUSED: u64 = 0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    Output,
    /// An output of another shape, which has a pass of its own.
    Discarded,
}

/// How a pass steps through one array.
pub(super) struct Cursor {
    pub(super) role: Role,
    pub(super) first: *mut u8,
    pub(super) place: Place,
    pub(super) size: usize,
    pub(super) strides: Strides,
    /// Its offset in the staging memory, if the kernel cannot use it where it is.
    pub(super) staged: Option<usize>,
    /// Whether a whole band of it is staged at once.
    pub(super) crosswise: bool,
}

/// Positions count through `shape` in C order. The inputs come before the outputs.
pub(super) struct Pass {
    pub(super) shape: Shape,
    pub(super) arrays: Few<Cursor>,
}

// SAFETY: it only holds addresses. Whoever goes through them keeps threads' positions apart.
unsafe impl Sync for Pass {}

impl Pass {
    /// `shape` is that of at least one output, and is not empty.
    pub(super) fn new(shape: &[usize], inputs: &[&RawView], outputs: &[&RawView]) -> Self {
        let mut arrays = Few::new();
        for input in inputs {
            let used = layout::broadcasts_to(&input.layout.shape, shape);
            arrays.push(Cursor::new(Role::Input, input, used, shape.len()));
        }
        for output in outputs {
            let used = output.shape() == shape;
            let role = if used { Role::Output } else { Role::Discarded };
            arrays.push(Cursor::new(role, output, used, shape.len()));
        }
        // An output that is packed on a device is written in that order.
        let any_order = is_on_host(&arrays)
            || outputs
                .iter()
                .any(|output| output.place != Place::Host && !output.layout.contiguous);
        Self { shape: simplify(shape, &mut arrays, any_order), arrays }
    }

    /// A pass over some axes of a larger shape: `shape` has 1 for the others. Positions keep their
    /// order unless `any_order`.
    pub(super) fn over(
        shape: &[usize],
        inputs: &[&RawView],
        output: Option<&RawView>,
        any_order: bool,
    ) -> Self {
        let inputs = inputs.iter().map(|input| Cursor::new(Role::Input, input, true, shape.len()));
        let output = output.map(|output| Cursor::new(Role::Output, output, true, shape.len()));
        let mut arrays: Few<_> = inputs.chain(output).collect();
        let any_order = any_order && is_on_host(&arrays);
        Self { shape: simplify(shape, &mut arrays, any_order), arrays }
    }

    pub(super) fn block(&self, Block { start, shape }: &Block) -> Self {
        let part = |it: &Cursor| Cursor { first: it.at(start), strides: it.strides.clone(), ..*it };
        let mut arrays = Few::from_iter(self.arrays.iter().map(part));
        Self { shape: simplify(shape, &mut arrays, false), arrays }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Cursor {
    fn new(role: Role, view: &RawView, used: bool, rank: usize) -> Self {
        let stride = |axis| if used { view.layout.broadcast_stride(rank, axis) } else { 0 };
        let first = if used { view.first } else { (&raw const UNUSED).cast_mut().cast() };
        let size = view.layout.dtype.size();
        Self {
            role,
            first,
            place: if used { view.place } else { Place::Host },
            size,
            strides: (0..rank).map(stride).collect(),
            staged: None,
            crosswise: false,
        }
    }

    pub(super) fn at(&self, index: &[usize]) -> *mut u8 {
        let offsets = index.iter().zip(&self.strides).map(|(&i, &stride)| i as isize * stride);
        self.first.wrapping_offset(offsets.sum())
    }

    /// Whether it has the same element at every position.
    pub(super) fn is_constant(&self) -> bool {
        self.strides.iter().all(|&stride| stride == 0)
    }

    /// Whether the dimensions from `start` on are packed in C order.
    pub(super) fn is_packed(&self, shape: &[usize], start: usize) -> bool {
        let mut step = self.size;
        shape[start..].iter().zip(&self.strides[start..]).rev().all(|(&extent, &stride)| {
            let packed = stride == step as isize;
            step = step.saturating_mul(extent);
            packed
        })
    }
}

fn is_on_host(arrays: &[Cursor]) -> bool {
    arrays.iter().all(|array| array.place == Place::Host)
}

/// Drops, flips, sorts and merges dimensions. The arrays' strides follow the shape it gives.
fn simplify(shape: &[usize], arrays: &mut [Cursor], any_order: bool) -> Shape {
    let mut axes: Shape = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
    if any_order {
        reorder(shape, &mut axes, arrays);
    }

    let (mut merged, mut innermost) = (Shape::new(), Shape::new());
    for &axis in &axes {
        let extent = shape[axis];
        let nests_in = |outer: usize| {
            let whole = |array: &Cursor| array.strides[axis].checked_mul(extent as isize);
            arrays.iter().all(|array| whole(array) == Some(array.strides[outer]))
        };
        match (merged.last_mut(), innermost.last_mut()) {
            (Some(total), Some(outer)) if nests_in(*outer) => {
                (*total, *outer) = (*total * extent, axis)
            }
            _ => {
                merged.push(extent);
                innermost.push(axis);
            }
        }
    }
    for array in arrays {
        array.strides = innermost.iter().map(|&axis| array.strides[axis]).collect();
    }
    merged
}

/// Flips and sorts `axes` into the order of memory.
fn reorder(shape: &[usize], axes: &mut [usize], arrays: &mut [Cursor]) {
    for &axis in &*axes {
        if arrays.iter().map(|array| array.strides[axis].signum()).sum::<isize>() < 0 {
            for Cursor { first, strides, .. } in arrays.iter_mut() {
                *first = first.wrapping_offset(strides[axis] * (shape[axis] as isize - 1));
                strides[axis] = -strides[axis];
            }
        }
    }
    // The axis along which a step touches the fewest new cache lines goes innermost.
    axes.sort_by_key(|&axis| {
        let steps = arrays.iter().map(|array| array.strides[axis].unsigned_abs());
        let lines: usize = steps.clone().map(|step| step.min(LINE)).sum();
        Reverse((lines, steps.fold(0, usize::saturating_add)))
    });
}
