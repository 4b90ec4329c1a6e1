//! One pass over the outputs of one shape, as a nest of loops around the packed kernel.
//!
//! The dimensions are put in memory order and merged where every operand allows. The innermost
//! few form a *run*, along which each operand is packed, constant, or staged through a block.

use super::transfer::Walk;
use super::{Compiled, Few};
use crate::array::RawView;
use crate::array::layout::{self, Shape, Strides};
use roundonce_ir::Executable;
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The fewest elements that pay for a call of the kernel.
const SHORTEST_RUN: usize = 128;
/// The fewest elements that pay for the fence after streaming stores.
const SHORTEST_STREAM: usize = 4096;
/// The blocks of all staged operands together should stay in the first-level cache.
const STAGING_BYTES: usize = 16 << 10;

/// What an input reads as in a pass whose outputs do not depend on it.
static UNUSED: u64 = 0;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it only takes up room")] [u8; 64]);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Output,
    /// An output of another shape, which has a pass of its own.
    Discarded,
}

struct Operand {
    role: Role,
    first: *mut u8,
    size: usize,
    strides: Strides,
    /// The offset of its block in the staging memory, if the kernel cannot use it where it is.
    block: Option<usize>,
}

pub(super) struct Nest<'a> {
    executable: &'a dyn Executable,
    shape: Shape,
    operands: Few<Operand>,
    scalars: &'a [*mut u8],
    run_len: usize,
    /// The most elements for one call of the kernel.
    block_len: usize,
    staging_bytes: usize,
    streaming: bool,
}

// SAFETY: the pointers are used only by `run`, whose callers keep their ranges apart.
unsafe impl Sync for Nest<'_> {}

impl<'a> Nest<'a> {
    /// `shape` is that of at least one output, and is not empty.
    pub(super) fn new(
        code: &'a Compiled,
        shape: &[usize],
        inputs: &[&RawView],
        outputs: &[&RawView],
        scalars: &'a [*mut u8],
        streaming: bool,
    ) -> Self {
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
        let shape = simplify(shape, &mut operands);

        let (mut run_start, mut run_len) = (shape.len(), 1);
        while run_start > 0 && run_len < SHORTEST_RUN {
            run_start -= 1;
            run_len *= shape[run_start];
        }
        let is_constant = |operand: &Operand| operand.strides[run_start..].iter().all(|&s| s == 0);
        let constant: Few<bool> = operands[..inputs.len()].iter().map(is_constant).collect();
        let specialised = (run_len >= SHORTEST_RUN && constant.contains(&true))
            .then(|| code.with_uniform_inputs(&constant))
            .flatten();

        let is_staged = |index: usize, operand: &Operand| {
            let is_scalar = specialised.is_some() && constant.get(index) == Some(&true);
            operand.role == Role::Discarded || !(is_scalar || operand.is_packed(&shape, run_start))
        };
        let staged =
            operands.iter().enumerate().filter(|&(index, operand)| is_staged(index, operand));
        let bytes_per_element: usize = staged.map(|(_, operand)| operand.size).sum();
        let block_len = match STAGING_BYTES.checked_div(bytes_per_element) {
            Some(len) => len.clamp(SHORTEST_RUN, 2048).min(run_len).next_multiple_of(64),
            None => run_len,
        };
        let mut staging_bytes = 0;
        for (index, operand) in operands.iter_mut().enumerate() {
            if is_staged(index, operand) {
                operand.block = Some(staging_bytes);
                staging_bytes += block_len * operand.size;
            }
        }

        let executable = specialised.unwrap_or(code.executable());
        let streaming = streaming && block_len >= SHORTEST_STREAM;
        Self { executable, shape, operands, scalars, run_len, block_len, staging_bytes, streaming }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Computes these positions, which count through the nest's own order.
    ///
    /// # Safety
    ///
    /// The range is within `len`, and no other thread has part of it. The operands are as
    /// [`execute`](super::execute) requires, and an output overlaps an input only exactly.
    pub(super) unsafe fn run(&self, range: Range<usize>) {
        let mut memory = Box::<[CacheLine]>::new_uninit_slice(self.staging_bytes / 64);
        let staging = memory.as_mut_ptr().cast::<MaybeUninit<u8>>().cast::<u8>();
        let mut args: SmallVec<[_; 16]> = smallvec![staging; self.operands.len()];
        args.extend_from_slice(self.scalars);
        let mut index: Shape = smallvec![0; self.shape.len()];

        let mut position = range.start;
        while position < range.end {
            let mut rest = position;
            for (coordinate, &extent) in index.iter_mut().zip(&self.shape).rev() {
                (*coordinate, rest) = (rest % extent, rest / extent);
            }
            let left_in_run = self.run_len - position % self.run_len;
            let count = left_in_run.min(self.block_len).min(range.end - position);
            let walk = Walk { shape: &self.shape, start: &index, count };

            for (arg, operand) in args.iter_mut().zip(&self.operands) {
                let at = operand.at(&index);
                *arg = operand.block.map_or(at, |offset| staging.wrapping_add(offset));
                if operand.block.is_some() && operand.role == Role::Input {
                    // SAFETY: the walk is within the shape, and no longer than a block.
                    unsafe { walk.gather(at, &operand.strides, operand.size, *arg) };
                }
            }
            // SAFETY: each pointer is to `count` packed elements, or to one for a scalar parameter.
            unsafe { self.executable.run(&args, count, self.streaming) };
            for (arg, operand) in args.iter().zip(&self.operands) {
                if operand.block.is_some() && operand.role == Role::Output {
                    // SAFETY: as for the gather, and these positions are this thread's alone.
                    unsafe {
                        walk.scatter(operand.at(&index), &operand.strides, operand.size, *arg)
                    };
                }
            }
            position += count;
        }
    }
}

impl Operand {
    fn new(role: Role, view: &RawView, used: bool, rank: usize) -> Self {
        let stride = |axis| if used { view.layout.broadcast_stride(rank, axis) } else { 0 };
        let first = if used { view.first } else { (&raw const UNUSED).cast_mut().cast() };
        let size = view.layout.dtype.size();
        Self { role, first, size, strides: (0..rank).map(stride).collect(), block: None }
    }

    fn at(&self, index: &[usize]) -> *mut u8 {
        let offsets = index.iter().zip(&self.strides).map(|(&i, &stride)| i as isize * stride);
        self.first.wrapping_offset(offsets.sum())
    }

    /// Whether the dimensions from `start` on are packed in C order.
    fn is_packed(&self, shape: &[usize], start: usize) -> bool {
        let mut step = self.size;
        shape[start..].iter().zip(&self.strides[start..]).rev().all(|(&extent, &stride)| {
            let packed = stride == step as isize;
            step = step.saturating_mul(extent);
            packed
        })
    }
}

/// Drops, flips, sorts and merges dimensions. The operands' strides follow the shape it gives.
fn simplify(shape: &[usize], operands: &mut [Operand]) -> Shape {
    let mut axes: Shape = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
    for &axis in &axes {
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
        let lines: usize = steps.clone().map(|step| step.min(64)).sum();
        Reverse((lines, steps.fold(0, usize::saturating_add)))
    });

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
