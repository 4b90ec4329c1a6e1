//! How a signature maps to the parameters of the IR, and what a launch must pass for each.

use super::memory::{Length, Memory};
use super::neighbours::Step;
use super::recorder::{Recorder, is_index};
use super::sums;
use super::tape::{ARRAY_BITS, Node, Nodes, Statement, VariableId};
use crate::error::shortened;
use crate::{DType, Error, ErrorKind, Result};
use roundonce_ir::{Array, Op, Param, ParamId, Role};

pub(super) const MOST_PARAMETERS: usize = 16;
/// The most scalars in a buffer that is indexed.
pub(super) const MOST_SCALARS: usize = i32::MAX as usize;

/// How invocations use an argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Uniform,
    In,
    Out,
    InOut,
    Buffer,
    Chunks,
    Atomic,
    /// Floats that are added to. The kernel gets their [digits](super::sums) in place of them.
    Sum,
}

impl Usage {
    pub fn is_written(self) -> bool {
        matches!(self, Self::Out | Self::InOut | Self::Chunks | Self::Atomic | Self::Sum)
    }

    /// Whether there is one element for each invocation.
    pub fn is_elementwise(self) -> bool {
        matches!(self, Self::In | Self::Out | Self::InOut)
    }
}

/// One parameter of a signature.
#[derive(Clone)]
pub(super) struct Declared {
    pub name: String,
    pub usage: Usage,
    pub ty: DType,
    pub width: usize,
}

impl Declared {
    pub fn element_bytes(&self) -> usize {
        self.ty.size() * self.width
    }

    /// The scalar as which an element moves through the IR's inputs and outputs, if it can.
    pub fn streamed_as(&self) -> Option<DType> {
        match (self.width, self.element_bytes()) {
            _ if !self.usage.is_elementwise() => None,
            (1, _) => Some(self.ty),
            _ if self.ty == DType::Bool || cfg!(target_endian = "big") => None,
            (_, 2) => Some(DType::U16),
            (_, 4) => Some(DType::U32),
            (_, 8) => Some(DType::U64),
            _ => None,
        }
    }

    /// The most elements that its argument may have.
    pub fn most_elements(&self) -> usize {
        match self.usage {
            Usage::Sum => sums::MOST_ELEMENTS,
            _ if self.streamed_as().is_some() => u32::MAX as usize,
            _ => MOST_SCALARS / self.width,
        }
    }
}

/// What a launch passes for one parameter of the IR.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// The address of an argument, plus `offset` bytes, plus `stride` for each invocation that
    /// comes before those of this call.
    Argument {
        position: usize,
        offset: usize,
        stride: usize,
    },
    /// The number of the first invocation of this call.
    First,
    /// The launch's width, height or depth.
    Extent(usize),
    /// The count of an argument's elements that an invocation can index.
    Length(usize),
    /// A `u64` that starts at [`NO_FAULT`].
    Fault,
    Host(usize),
}

pub(super) const NO_FAULT: u64 = u64::MAX;

/// The words that a launch works out from its arguments.
#[derive(Default)]
pub(super) struct Shape {
    pub extents: [u32; 3],
    pub count: usize,
    pub lengths: [u32; MOST_PARAMETERS],
}

#[derive(Default)]
pub(super) struct Interface {
    pub declared: Vec<Declared>,
    /// The most elements of each, which a launch should not have to work out.
    limits: Vec<usize>,
    pub slots: Vec<Slot>,
    /// The name and length of each array that a fault word can number.
    pub arrays: Vec<(String, Length)>,
    /// The additions to floats that an invocation makes outside any loop.
    pub additions: u64,
    /// The elementwise outputs, which are stored from their variables at the end.
    outputs: Vec<(usize, ParamId, VariableId)>,
}

impl Interface {
    /// Checks the size of a launch against the length of each argument. It fills in `shape` where
    /// that lies, since a copy would stall a short launch.
    #[inline]
    pub fn measure(
        &self,
        extents: [usize; 3],
        lengths: impl Iterator<Item = usize>,
        shape: &mut Shape,
    ) -> Result<()> {
        let count = extents
            .into_iter()
            .try_fold(1_u32, |count, extent| count.checked_mul(u32::try_from(extent).ok()?));
        let count = count.ok_or_else(|| too_many_invocations(extents))? as usize;
        (shape.extents, shape.count) = (extents.map(|extent| extent as u32), count);
        let parameters = self.declared.iter().zip(&self.limits);
        for (((declared, &limit), len), word) in parameters.zip(lengths).zip(&mut shape.lengths) {
            let (fits, indexed) = match declared.usage {
                Usage::In | Usage::Out | Usage::InOut => (len == count, len),
                Usage::Chunks => (len.is_multiple_of(count), len / count.max(1)),
                _ => (true, len),
            };
            if !fits || len > limit {
                return Err(misfit(declared, len, count));
            }
            *word = indexed as u32;
        }
        Ok(())
    }

    /// Whether the kernel adds to any buffer of floats.
    pub fn has_sums(&self) -> bool {
        self.declared.iter().any(|declared| declared.usage == Usage::Sum)
    }

    /// Checks that each argument that is updated atomically is aligned to its elements.
    pub fn check_atomics(&self, addresses: impl Iterator<Item = usize>) -> Result<()> {
        for (Declared { name, usage, ty, .. }, address) in self.declared.iter().zip(addresses) {
            if *usage == Usage::Atomic && !address.is_multiple_of(ty.size()) {
                let message =
                    format!("`{}` must be aligned to {} bytes", shortened(name), ty.size());
                return Err(Error::new(ErrorKind::Value, message));
            }
        }
        Ok(())
    }

    /// What a fault word stands for.
    #[inline]
    pub fn outcome(&self, fault: u64, shape: &Shape) -> Result<()> {
        if fault == NO_FAULT { Ok(()) } else { Err(self.out_of_bounds(fault, shape)) }
    }

    #[cold]
    fn out_of_bounds(&self, fault: u64, shape: &Shape) -> Error {
        let (name, length) = &self.arrays[fault as usize % (1 << ARRAY_BITS)];
        let (whose, len) = match *length {
            Length::OfArgument(position) if self.declared[position].usage == Usage::Chunks => {
                ("its chunk of ", shape.lengths[position] as usize)
            }
            Length::OfArgument(position) => ("", shape.lengths[position] as usize),
            Length::Fixed(len) => ("", len),
        };
        let (invocation, [width, height, depth]) = ((fault >> 32) as u32, shape.extents);
        let (x, y, z) =
            (invocation % width, invocation / width % height, invocation / width / height);
        let place = match (height, depth) {
            (1, 1) => String::new(),
            (_, 1) => format!(" (x = {x}, y = {y})"),
            _ => format!(" (x = {x}, y = {y}, z = {z})"),
        };
        let name = shortened(name);
        let message = format!(
            "invocation {invocation}{place} indexed past the end of {whose}`{name}`, whose length is {len}"
        );
        Error::new(ErrorKind::Bounds, message)
    }
}

#[cold]
fn too_many_invocations([width, height, depth]: [usize; 3]) -> Error {
    let most = u32::MAX;
    let message = format!("a launch of {width} x {height} x {depth} is over {most} invocations");
    Error::new(ErrorKind::Limit, message)
}

#[cold]
fn misfit(declared: &Declared, len: usize, count: usize) -> Error {
    let (name, most) = (shortened(&declared.name), declared.most_elements());
    let (kind, trouble) = match declared.usage {
        _ if len > most => (ErrorKind::Limit, format!("which is over the limit of {most}")),
        Usage::Chunks => {
            (ErrorKind::Shape, format!("which {count} invocation(s) cannot share equally"))
        }
        _ => (ErrorKind::Shape, format!("but the launch has {count} invocation(s)")),
    };
    Error::new(kind, format!("`{name}` has {len} element(s), {trouble}"))
}

impl Recorder {
    pub(super) fn param(&mut self, role: Role, ty: DType, slot: Slot) -> ParamId {
        self.tape.params.push(Param { role, ty });
        self.interface.slots.push(slot);
        ParamId(self.tape.params.len() as u32 - 1)
    }

    fn load(&mut self, role: Role, ty: DType, slot: Slot) -> Node {
        let param = self.param(role, ty, slot);
        let node = self.define(ty, |result| Statement::Load(param, result));
        if is_index(ty) && !matches!(slot, Slot::First) {
            self.neighbours.note_source(node, Step::Load(slot));
        }
        node
    }

    pub(super) fn declare_launch(&mut self) {
        let first = self.load(Role::Scalar, DType::U32, Slot::First);
        let index = self.define(DType::U32, Statement::Index);
        self.invocation = self.op(Op::ADD, &[first, index]);
        self.neighbours.note_source(self.invocation, Step::Invocation);
        self.extents =
            [0, 1, 2].map(|axis| self.load(Role::Scalar, DType::U32, Slot::Extent(axis)));
    }

    /// Adds a parameter to the signature, and returns its position.
    pub(super) fn declare_parameter(&mut self, declared: Declared) -> usize {
        if self.interface.declared.iter().any(|other| other.name == declared.name) {
            let message = format!("two parameters are named `{}`", shortened(&declared.name));
            self.fail(Error::new(ErrorKind::Name, message));
        }
        self.interface.limits.push(declared.most_elements());
        self.interface.declared.push(declared);
        self.interface.declared.len() - 1
    }

    pub(super) fn uniform(&mut self, position: usize) -> Nodes {
        let Declared { ty, width, .. } = self.interface.declared[position];
        let slot = |lane| Slot::Argument { position, offset: lane * ty.size(), stride: 0 };
        (0..width).map(|lane| self.load(Role::Scalar, ty, slot(lane))).collect()
    }

    /// The parameter through which an argument's elements are loaded or stored: a stream of this
    /// role if it can be one, else a buffer.
    fn elements(&mut self, position: usize, role: Role) -> ParamId {
        let declared = &self.interface.declared[position];
        let (role, ty, stride) = match declared.streamed_as() {
            Some(ty) => (role, ty, ty.size()),
            None if declared.usage == Usage::Sum => (Role::Buffer, DType::U64, 0),
            None => (Role::Buffer, declared.ty, 0),
        };
        self.param(role, ty, Slot::Argument { position, offset: 0, stride })
    }

    fn whole(&self, position: usize, param: ParamId, len: Node) -> Memory {
        let Declared { ty, width, .. } = self.interface.declared[position];
        Memory { array: Array::Buffer(param), ty, width, len, start: None, scope: 0 }
    }

    /// The invocation's own element, and the parameter that it came through.
    pub(super) fn input(&mut self, position: usize) -> (Nodes, ParamId) {
        let param = self.elements(position, Role::Input);
        let Param { role, ty } = self.tape.params[param.index()];
        let lanes = self.interface.declared[position].ty;
        if role == Role::Buffer {
            let always = self.constant(DType::Bool, 1);
            return (
                self.read(self.whole(position, param, always), always, self.invocation),
                param,
            );
        }
        let element = [self.define(ty, |result| Statement::Load(param, result))];
        (
            if ty == lanes { Nodes::from_slice(&element) } else { self.repack(&element, lanes) },
            param,
        )
    }

    /// The variables that end up in the invocation's own element.
    pub(super) fn output(&mut self, position: usize) -> VariableId {
        let Declared { usage, ty, width, .. } = self.interface.declared[position];
        let (initial, source) = match usage {
            Usage::InOut => Some(self.input(position)).unzip(),
            _ => (None, None),
        };
        let initial = initial.unwrap_or_else(|| Nodes::from_elem(self.constant(ty, 0), width));
        let shared = source.filter(|param| self.tape.params[param.index()].role == Role::Buffer);
        let param = shared.unwrap_or_else(|| self.elements(position, Role::Output));
        let first = self.declare(&initial);
        self.interface.outputs.push((position, param, first));
        first
    }

    pub(super) fn store_outputs(&mut self) {
        for (position, param, first) in std::mem::take(&mut self.interface.outputs) {
            let Declared { ty: lanes, width, .. } = self.interface.declared[position];
            let Param { role, ty } = self.tape.params[param.index()];
            let values: Nodes = (first..first + width).map(|variable| self.get(variable)).collect();
            if role == Role::Buffer {
                let always = self.constant(DType::Bool, 1);
                let memory = self.whole(position, param, always);
                self.write(memory, None, [always, self.invocation], &values);
            } else {
                let element = if ty == lanes { values[0] } else { self.repack(&values, ty)[0] };
                self.push(Statement::Store(param, element));
            }
        }
    }

    /// The memory of an argument that invocations index.
    pub(super) fn indexed(&mut self, position: usize) -> usize {
        let param = self.elements(position, Role::Buffer);
        let len = self.load(Role::Scalar, DType::U32, Slot::Length(position));
        let Declared { name, usage, .. } = self.interface.declared[position].clone();
        let start = (usage == Usage::Chunks).then(|| self.op(Op::MUL, &[self.invocation, len]));
        let memory = Memory { start, ..self.whole(position, param, len) };
        self.add_memory(memory, &name, Length::OfArgument(position))
    }
}
