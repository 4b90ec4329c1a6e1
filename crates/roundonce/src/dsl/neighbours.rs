//! Reads of a buffer at the invocation's own place plus an offset, as a stencil makes them.
//!
//! Neighbouring invocations read neighbouring elements there. So a launch can work out beforehand where all such
//! reads are in bounds, which is the *interior*. It runs those invocations with a second copy of the kernel, in
//! which each of these reads is an unchecked elementwise input. That copy runs on short parts of one plane, where
//! an invocation's position takes no division.

use super::interface::{Shape, Slot};
use super::signature::Raw;
use super::tape::Node;
use crate::{DType, Result};
use roundonce_ir::{Builder, Op, Param, Role, Value};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::num::Wrapping;
use std::ops::Range;

/// Further reads are checked as usual.
const MOST_READS: usize = 64;
/// A shorter launch, or a shorter [line](Plan::line), does not repay the planning.
const SHORTEST_LAUNCH: usize = 512;
const SHORTEST_LINE: usize = 32;
/// A part that spans rows has at most this many invocations, and so has each of its rows.
const LONGEST_PART: u32 = 1 << 14;

/// How a 32-bit integer of the kernel comes from what the launch knows.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Constant(u32),
    Load(Slot),
    Invocation,
    /// The invocation's x, y or z.
    Axis(usize),
    /// These three take the numbers of earlier steps. The second factor of a product is the same for all invocations.
    Sum(usize, usize),
    Difference(usize, usize),
    Product(usize, usize),
}

/// What is known of such an integer before any launch.
#[derive(Clone, Copy)]
struct Traced {
    step: usize,
    /// How much it grows from one x to the next.
    slope: i32,
    is_uniform: bool,
}

/// One read that the interior takes as an input.
struct Read {
    /// The position of the buffer among the arguments.
    argument: usize,
    index: usize,
    ty: DType,
    /// The node of its check, by which its statements are known.
    in_bounds: Node,
}

#[derive(Default)]
pub(super) struct Neighbours {
    steps: Vec<Step>,
    traced: HashMap<Node, Traced>,
    reads: Vec<Read>,
    /// The axis of each node that is a coordinate of the invocation.
    coordinates: HashMap<Node, usize>,
}

/// What the interior's copy of the kernel need not compute.
#[derive(Default)]
pub(super) struct Given {
    /// The element of each read, by the node of its check.
    pub elements: HashMap<Node, Value>,
    pub coordinates: HashMap<Node, Value>,
}

impl Neighbours {
    fn push(&mut self, step: Step, slope: i32, is_uniform: bool) -> Traced {
        self.steps.push(step);
        Traced { step: self.steps.len() - 1, slope, is_uniform }
    }

    /// Notes a node that comes straight from the launch.
    pub fn note_source(&mut self, node: Node, step: Step) {
        let slope = matches!(step, Step::Invocation | Step::Axis(0)).into();
        let traced = self.push(step, slope, matches!(step, Step::Load(_)));
        self.traced.insert(node, traced);
        if let Step::Axis(axis) = step {
            self.coordinates.insert(node, axis);
        }
    }

    /// Notes an operation with a 32-bit integer result. Each operand comes with its value, if it is a constant.
    pub fn note_operation(&mut self, result: Node, op: Op, operands: &[(Node, Option<u64>)]) {
        if let Some(traced) = self.trace(op, operands) {
            self.traced.insert(result, traced);
        }
    }

    fn trace(&mut self, op: Op, operands: &[(Node, Option<u64>)]) -> Option<Traced> {
        let known = |this: &Self, at: usize| this.traced.get(&operands[at].0).copied();
        if matches!(op, Op::Cast(..) | Op::Bitcast(_)) {
            return known(self, 0);
        }
        if !matches!(op, Op::Add(_) | Op::Sub(_) | Op::Mul(_)) {
            return None;
        }
        let mut operand = |at: usize| match operands[at].1 {
            Some(bits) => Some(self.push(Step::Constant(bits as u32), 0, true)),
            None => known(self, at),
        };
        let (a, b) = (operand(0)?, operand(1)?);
        let (step, slope) = match op {
            Op::Add(_) => (Step::Sum(a.step, b.step), a.slope.checked_add(b.slope)?),
            Op::Sub(_) => (Step::Difference(a.step, b.step), a.slope.checked_sub(b.slope)?),
            _ if a.slope == 0 && b.is_uniform => (Step::Product(a.step, b.step), 0),
            _ if b.slope == 0 && a.is_uniform => (Step::Product(b.step, a.step), 0),
            _ => return None,
        };
        Some(self.push(step, slope, a.is_uniform && b.is_uniform))
    }

    /// Notes a checked read of a scalar from an argument that nothing writes.
    pub fn note_read(&mut self, argument: usize, ty: DType, [in_bounds, index]: [Node; 2]) {
        let traced = self.traced.get(&index).filter(|it| it.slope == 1);
        if let Some(traced) = traced.filter(|_| self.reads.len() < MOST_READS) {
            self.reads.push(Read { argument, index: traced.step, ty, in_bounds });
        }
    }

    pub fn has_reads(&self) -> bool {
        !self.reads.is_empty()
    }

    /// Declares and loads the further parameters of the interior's copy, which [`Plan::each_part`] supplies.
    pub fn declare(&self, ir: &Builder) -> Given {
        let load = |role, ty| ir.load(ir.param(Param { role, ty }));
        let elements = self.reads.iter().map(|it| (it.in_bounds, load(Role::Input, it.ty)));
        let elements = elements.collect();
        let [x, y, z, width, multiplier, shift] =
            [(); 6].map(|()| ir.val(load(Role::Scalar, DType::U32)));
        let along = x + ir.val(ir.index());
        let rows = (along * multiplier) >> shift;
        let position = [along - rows * width, y + rows, z];
        let coordinates =
            self.coordinates.iter().map(|(&node, &axis)| (node, position[axis].value));
        Given { elements, coordinates: coordinates.collect() }
    }

    /// Where the reads fall in this launch, unless it is too small for that to help.
    ///
    /// # Safety
    ///
    /// The arguments are valid, and on the host.
    pub unsafe fn plan<'a>(&'a self, shape: &Shape, args: &'a [Raw]) -> Option<Plan<'a>> {
        if shape.count < SHORTEST_LAUNCH {
            return None;
        }
        let [width, height, _] = shape.extents;
        let uniform = |value| [value, 0, 0];
        let mut forms = Vec::<Form>::with_capacity(self.steps.len());
        for &step in &self.steps {
            let pairs = |a: usize, b: usize| [0, 1, 2].map(|it| (forms[a][it], forms[b][it]));
            forms.push(match step {
                Step::Sum(a, b) => pairs(a, b).map(|(a, b)| a + b),
                Step::Difference(a, b) => pairs(a, b).map(|(a, b)| a - b),
                Step::Product(a, b) => forms[a].map(|it| it * forms[b][0]),
                Step::Constant(value) => uniform(value).map(Wrapping),
                // SAFETY: the slot is that of a 32-bit integer, and the caller vouches for the arguments.
                Step::Load(slot) => uniform(unsafe { load(slot, shape, args) }).map(Wrapping),
                Step::Invocation => [0, width, width * height].map(Wrapping),
                Step::Axis(axis) => [0, (axis == 1).into(), (axis == 2).into()].map(Wrapping),
            });
        }
        let indices = Vec::from_iter(self.reads.iter().map(|read| forms[read.index]));
        let spans_rows = width <= LONGEST_PART && indices.iter().all(|form| form[1].0 == width);
        let line = if spans_rows { width * height } else { width } as usize;
        let plan = Plan { reads: &self.reads, args, indices, width, height, line };
        (line >= SHORTEST_LINE).then_some(plan)
    }
}

/// # Safety
///
/// If the slot is an argument's, a 32-bit integer lies there.
unsafe fn load(slot: Slot, shape: &Shape, args: &[Raw]) -> u32 {
    match slot {
        Slot::Extent(axis) => shape.extents[axis],
        Slot::Length(position) => shape.lengths[position],
        // SAFETY: the caller vouches for it.
        Slot::Argument { position, offset, .. } => unsafe {
            args[position].address.add(offset).cast::<u32>().read_unaligned()
        },
        _ => unreachable!("no other slot is traced"),
    }
}

/// An integer at x = y = z = 0, and how much it grows with each y and with each z.
type Form = [Wrapping<u32>; 3];

/// The reads of one launch.
pub(super) struct Plan<'a> {
    reads: &'a [Read],
    args: &'a [Raw],
    indices: Vec<Form>,
    width: u32,
    height: u32,
    /// The invocations of a plane if those read consecutive elements, and otherwise those of a row.
    line: usize,
}

impl Plan<'_> {
    /// Calls `run` for each part of the invocations. A part of the interior comes with the addresses of the
    /// parameters that [`Neighbours::declare`] adds.
    pub fn each_part(
        &self,
        invocations: Range<usize>,
        mut run: impl FnMut(Range<usize>, Option<&[*mut u8]>) -> Result<()>,
    ) -> Result<()> {
        let (mut start, mut done) = (invocations.start, invocations.start);
        while start < invocations.end {
            let mut end = invocations.end.min((start + 1).next_multiple_of(self.line));
            if self.line > self.width as usize {
                end = end.min(start.saturating_add(LONGEST_PART as usize));
            }
            let interior = self.interior_of(start..end);
            if !interior.is_empty() {
                if done < interior.start {
                    run(done..interior.start, None)?;
                }
                let (position, [multiplier, shift]) =
                    (self.position(interior.start), self.division());
                let [x, y, z] = position;
                let mut scalars = [x, y, z, self.width, multiplier, shift];
                let address = |(read, index): (&Read, i64)| {
                    self.args[read.argument].address.wrapping_add(index as usize * read.ty.size())
                };
                let mut addresses =
                    SmallVec::<[_; 24]>::from_iter(self.indices_at(position).map(address));
                addresses.extend(scalars.iter_mut().map(|it| std::ptr::from_mut(it).cast()));
                done = interior.end;
                run(interior, Some(&addresses))?;
            }
            start = end;
        }
        if done < invocations.end { run(done..invocations.end, None) } else { Ok(()) }
    }

    /// Those invocations of a line for which every read is in bounds.
    fn interior_of(&self, part: Range<usize>) -> Range<usize> {
        let (mut from, mut to) = (0, part.len() as i64);
        for (read, first) in self.indices_at(self.position(part.start)) {
            (from, to) = (from.max(-first), to.min(self.args[read.argument].len as i64 - first));
        }
        if from < to { part.start + from as usize..part.start + to as usize } else { 0..0 }
    }

    fn position(&self, invocation: usize) -> [u32; 3] {
        let row = invocation as u32 / self.width;
        [invocation as u32 % self.width, row % self.height, row / self.height]
    }

    /// A multiplier and a shift that divide any number below 2·[`LONGEST_PART`] by the width. Where a part
    /// stays in one row, they give zero.
    fn division(&self) -> [u32; 2] {
        if self.line == self.width as usize {
            return [0, 0];
        }
        let shift = (2 * LONGEST_PART * self.width.next_power_of_two()).ilog2();
        [(1_u32 << shift).div_ceil(self.width), shift]
    }

    /// Each read with its index. No buffer has 2^31 elements, so an index from there up counts as negative.
    fn indices_at(&self, position: [u32; 3]) -> impl Iterator<Item = (&Read, i64)> {
        let [x, y, z] = position.map(Wrapping);
        let index = move |&[origin, row, plane]: &Form| origin + x + row * y + plane * z;
        self.reads.iter().zip(self.indices.iter().map(move |it| index(it).0.cast_signed().into()))
    }
}
