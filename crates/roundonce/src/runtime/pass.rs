//! The operands of one pass over the outputs of one shape.
//!
//! The dimensions are put in memory order and merged where every operand allows.

use super::Few;
use crate::array::RawView;
use crate::array::layout::{self, Shape, Strides};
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

pub(super) struct Operand {
    pub(super) role: Role,
    pub(super) first: *mut u8,
    pub(super) on_device: bool,
    pub(super) size: usize,
    pub(super) strides: Strides,
    /// The offset of its block in the staging memory, if the kernel cannot use it where it is.
    pub(super) block: Option<usize>,
    /// Whether its block holds a whole band.
    pub(super) crosswise: bool,
}

/// Positions count through `shape` in C order. The inputs come before the outputs.
pub(super) struct Pass {
    pub(super) shape: Shape,
    pub(super) operands: Few<Operand>,
}

// SAFETY: it only holds addresses. Whoever goes through them keeps threads' positions apart.
unsafe impl Sync for Pass {}

impl Pass {
    /// `shape` is that of at least one output, and is not empty.
    pub(super) fn new(shape: &[usize], inputs: &[&RawView], outputs: &[&RawView]) -> Self {
        let mut operands = Few::new();
        for input in inputs {
            let used = layout::broadcasts_to(&input.layout.shape, shape);
            operands.push(Operand::new(Role::Input, input, used, shape.len()));
        }
        for output in outputs {
            let used = *output.layout.shape == *shape;
            let role = if used { Role::Output } else { Role::Discarded };
            operands.push(Operand::new(role, output, used, shape.len()));
        }
        // An output that is packed on a device is written in that order.
        let any_order = is_on_host(&operands)
            || outputs.iter().any(|output| output.on_device && !output.layout.contiguous);
        Self { shape: simplify(shape, &mut operands, any_order), operands }
    }

    /// A pass over some axes of a larger shape: `shape` has 1 for the others. Positions keep their
    /// order unless `any_order`.
    pub(super) fn over(
        shape: &[usize],
        inputs: &[&RawView],
        output: Option<&RawView>,
        any_order: bool,
    ) -> Self {
        let inputs = inputs.iter().map(|input| Operand::new(Role::Input, input, true, shape.len()));
        let output = output.map(|output| Operand::new(Role::Output, output, true, shape.len()));
        let mut operands: Few<_> = inputs.chain(output).collect();
        let any_order = any_order && is_on_host(&operands);
        Self { shape: simplify(shape, &mut operands, any_order), operands }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Operand {
    fn new(role: Role, view: &RawView, used: bool, rank: usize) -> Self {
        let stride = |axis| if used { view.layout.broadcast_stride(rank, axis) } else { 0 };
        let first = if used { view.first } else { (&raw const UNUSED).cast_mut().cast() };
        let size = view.layout.dtype.size();
        Self {
            role,
            first,
            on_device: used && view.on_device,
            size,
            strides: (0..rank).map(stride).collect(),
            block: None,
            crosswise: false,
        }
    }

    pub(super) fn at(&self, index: &[usize]) -> *mut u8 {
        let offsets = index.iter().zip(&self.strides).map(|(&i, &stride)| i as isize * stride);
        self.first.wrapping_offset(offsets.sum())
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

fn is_on_host(operands: &[Operand]) -> bool {
    !operands.iter().any(|operand| operand.on_device)
}

/// Drops, flips, sorts and merges dimensions. The operands' strides follow the shape it gives.
fn simplify(shape: &[usize], operands: &mut [Operand], any_order: bool) -> Shape {
    let mut axes: Shape = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
    if any_order {
        reorder(shape, &mut axes, operands);
    }

    let (mut merged, mut innermost) = (Shape::new(), Shape::new());
    for axis in axes {
        let extent = shape[axis];
        let nests_in = |outer: usize| {
            let whole = |operand: &Operand| operand.strides[axis].checked_mul(extent as isize);
            operands.iter().all(|operand| whole(operand) == Some(operand.strides[outer]))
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
    for operand in operands {
        operand.strides = innermost.iter().map(|&axis| operand.strides[axis]).collect();
    }
    merged
}

/// Flips and sorts `axes` into the order of memory.
fn reorder(shape: &[usize], axes: &mut [usize], operands: &mut [Operand]) {
    for &axis in &*axes {
        if operands.iter().map(|operand| operand.strides[axis].signum()).sum::<isize>() < 0 {
            for Operand { first, strides, .. } in operands.iter_mut() {
                *first = first.wrapping_offset(strides[axis] * (shape[axis] as isize - 1));
                strides[axis] = -strides[axis];
            }
        }
    }
    // The axis along which a step touches the fewest new cache lines goes innermost.
    axes.sort_by_key(|&axis| {
        let steps = operands.iter().map(|operand| operand.strides[axis].unsigned_abs());
        let lines: usize = steps.clone().map(|step| step.min(LINE)).sum();
        Reverse((lines, steps.fold(0, usize::saturating_add)))
    });
}

/// Sets `index` to the coordinates of a position in C order.
#[inline]
pub(super) fn locate(shape: &[usize], mut position: usize, index: &mut [usize]) {
    for (coordinate, &extent) in index.iter_mut().zip(shape).rev() {
        (*coordinate, position) = (position % extent, position / extent);
    }
}
