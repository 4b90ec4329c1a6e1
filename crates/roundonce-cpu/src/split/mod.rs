//! Turns the IR of one invocation into vector code for a group of them.

mod consecutive;
mod control;
mod cursors;
mod mask;
mod memory;
mod shape;
mod stages;
mod tables;
mod width;

use crate::isa::{Access, Cursor, Isa};
use crate::machine::{Class, Inst as MachineInst, Listing, Parts, Pool, Region, VReg};
use mask::Active;
use roundonce_ir::{Array, Block, DType, Function, Inst, Kind, Module, Op, Role, Rounding, Value};
use shape::{Shape, Shapes};

/// The kernel's loop over groups, the slices in a group, and the slots at the start of the frame
/// that calls and local arrays take.
pub(crate) fn kernel<'p, I: Isa>(
    module: &Module,
    pool: &'p mut Pool,
) -> (Listing<'p, I::Op>, usize, u32) {
    let mut splitter = Splitter::<I>::new(module, &module.kernel, pool);
    let group = width::group::<I>(module, &splitter.shapes);
    splitter.slices = group.slices;
    let local_slots = splitter.place_locals(exchange_size(module));
    let mut per_group = Vec::new();
    for inst in &module.kernel.body.insts {
        if splitter.is_invariant(inst) {
            splitter.inst(inst);
        } else {
            per_group.push(inst);
        }
    }
    splitter.region(Region::Loop, &[], |this, _| {
        if !local_slots.is_empty() {
            I::clear_slots(&mut this.code, local_slots.clone());
        }
        if group.staged {
            this.in_stages(&per_group);
        } else {
            per_group.into_iter().for_each(|inst| this.inst(inst));
        }
        I::next_group(&mut this.code, this.slices * I::SLICE);
        Vec::new()
    });
    (splitter.code, splitter.slices, local_slots.end)
}

/// A function for one slice. It takes the mask of the active lanes before its arguments.
pub(crate) fn function<'p, I: Isa>(
    module: &Module,
    function: &Function,
    pool: &'p mut Pool,
) -> Listing<'p, I::Op> {
    let mut splitter = Splitter::<I>::new(module, function, pool);
    let params = &function.body.params;
    let mut args =
        splitter.import([DType::Bool].into_iter().chain(params.iter().map(|&v| function.ty(v))));
    splitter.active = Active::exactly(args.remove(0));
    splitter.define(params, args);
    let results = splitter.block(&function.body);
    let results: Vec<_> = results.iter().zip(&function.body.yields).collect();
    let parts: Vec<_> = results
        .into_iter()
        .flat_map(|(vector, &value)| {
            splitter.reshape(vector, Shape::varying(function.ty(value))).parts
        })
        .collect();
    splitter.export(parts);
    splitter.code
}

/// The most registers that pass through memory at once.
fn exchange_size(module: &Module) -> u32 {
    let mut most = 0;
    for function in &module.functions {
        let size = |values: &[Value]| -> usize {
            values.iter().map(|&value| Shape::varying(function.ty(value)).registers(1)).sum()
        };
        most = most.max(1 + size(&function.body.params)).max(size(&function.body.yields));
    }
    module.kernel.body.walk(&mut |inst| {
        most = most.max(if inst.kind.is_access() { 3 + 2 * inst.args.len() } else { 0 });
    });
    most as u32
}

fn class<I: Isa>(ty: DType) -> Class {
    if ty == DType::Bool && I::MASK_REGISTERS > 0 { Class::Mask } else { Class::Vector }
}

/// One value of all the lanes.
#[derive(Clone)]
struct Vector {
    shape: Shape,
    parts: Parts,
}

impl Vector {
    fn uniform(register: VReg) -> Self {
        Self { shape: Shape::Uniform, parts: Parts::from_elem(register, 1) }
    }

    /// One slice of a value that varies.
    fn slice(&self, slice: usize) -> Self {
        let size = self.shape.registers(1);
        Self { shape: self.shape, parts: Parts::from_slice(&self.parts[slice * size..][..size]) }
    }
}

struct Splitter<'a, 'p, I: Isa> {
    module: &'a Module,
    function: &'a Function,
    shapes: Shapes<'a>,
    slices: usize,
    /// The slice that runs on its own just now, during which `slices` is 1.
    only_slice: Option<usize>,
    code: Listing<'p, I::Op>,
    vectors: Vec<Option<Vector>>,
    used: Vec<bool>,
    active: Active,
    masks: mask::Cache,
    rows: tables::Rows,
    offsets: consecutive::Offsets,
    /// Inside a loop that has a copy for each, whether this is the one for whole groups.
    whole: Option<bool>,
    /// The indices that the current loop keeps in general registers.
    cursors: rustc_hash::FxHashMap<Value, Cursor>,
    /// The first slot of each local array.
    locals: Vec<u32>,
}

impl<'a, 'p, I: Isa> Splitter<'a, 'p, I> {
    fn new(module: &'a Module, function: &'a Function, pool: &'p mut Pool) -> Self {
        let mut used = vec![false; function.value_count()];
        let mut note =
            |values: &[Value]| values.iter().for_each(|value| used[value.index()] = true);
        note(&function.body.yields);
        function.body.walk(&mut |inst| {
            note(&inst.args);
            inst.blocks.iter().for_each(|block| note(&block.yields));
        });
        let mut rows = tables::Rows::default();
        rows.add::<I>(module, &function.body, pool);
        Self {
            rows,
            offsets: consecutive::Offsets::default(),
            whole: None,
            cursors: Default::default(),
            only_slice: None,
            module,
            function,
            shapes: Shapes::of(module, function),
            slices: 1,
            code: Listing::new(pool),
            vectors: vec![None; function.value_count()],
            used,
            active: Active::default(),
            masks: mask::Cache::default(),
            locals: Vec::new(),
        }
    }

    /// Whether an instruction of the kernel can run once, before the first group.
    fn is_invariant(&self, inst: &Inst) -> bool {
        let ready = |&arg: &Value| {
            self.vectors[arg.index()].is_some() || self.function.constant(arg).is_some()
        };
        matches!(inst.kind, Kind::Op(_) | Kind::Load(_) | Kind::Lookup(_))
            && self.shapes.get(inst.results[0]) == Shape::Uniform
            && inst.args.iter().all(ready)
    }

    fn vector(&mut self, value: Value) -> Vector {
        let (function, code) = (self.function, &mut self.code);
        let splat = || {
            let bits = function.constant(value).expect("a value is defined before its use");
            Vector::uniform(I::splat(code, function.ty(value), bits))
        };
        let vector = self.vectors[value.index()].get_or_insert_with(splat);
        match self.only_slice {
            Some(slice) if vector.shape != Shape::Uniform => vector.slice(slice),
            _ => vector.clone(),
        }
    }

    fn vector_as(&mut self, value: Value, shape: Shape) -> Vector {
        let vector = self.vector(value);
        self.reshape(&vector, shape)
    }

    fn define(&mut self, values: &[Value], vectors: impl IntoIterator<Item = Vector>) {
        for (value, vector) in values.iter().zip(vectors) {
            let vector = self.reshape(&vector, self.shapes.get(*value));
            match (&mut self.vectors[value.index()], self.only_slice) {
                (Some(earlier), Some(1..)) => earlier.parts.extend(vector.parts),
                (place, _) => *place = Some(vector),
            }
        }
    }

    fn block(&mut self, block: &Block) -> Vec<Vector> {
        block.insts.iter().for_each(|inst| self.inst(inst));
        block.yields.iter().map(|&value| self.vector(value)).collect()
    }

    fn inst(&mut self, inst: &Inst) {
        self.note_offset(inst);
        let params = &self.module.params;
        let result = match inst.kind {
            Kind::Op(op) => self.operation(op, &inst.args, inst.results[0]),
            Kind::Load(id) if params[id.index()].role == Role::Scalar => {
                Vector::uniform(I::load_scalar(&mut self.code, id, params[id.index()].ty))
            }
            Kind::Load(id) => {
                let ty = params[id.index()].ty;
                Vector {
                    shape: Shape::varying(ty),
                    parts: I::load(&mut self.code, id, ty, self.slices),
                }
            }
            Kind::Store(id) => {
                let ty = params[id.index()].ty;
                let stored = self.vector_as(inst.args[0], Shape::varying(ty));
                return I::store(&mut self.code, id, ty, &stored.parts);
            }
            Kind::Lookup(id) => return self.lookup(&self.module.tables[id.index()], inst),
            Kind::Index => {
                Vector { shape: Shape::Narrow, parts: I::invocations(&mut self.code, self.slices) }
            }
            Kind::Read(array) => self.read(array, &inst.args),
            Kind::Write(array) => return self.change(Access::Write, array, &inst.args),
            Kind::Atomic(update, id) => {
                return self.change(Access::Atomic(update), Array::Buffer(id), &inst.args);
            }
            Kind::Barrier => unreachable!("only a device runs groups"),
            Kind::Host(function) => self.call_host(function, &inst.args),
            Kind::Call(callee) => return self.call(callee, inst),
            Kind::If(likelihood) => return self.branch(likelihood, inst),
            Kind::Loop => {
                let results =
                    if self.only_folds(inst) { self.fold(inst) } else { self.repeat(inst) };
                return self.define(&inst.results, results);
            }
        };
        self.define(&inst.results, [result]);
    }

    fn operation(&mut self, op: Op, args: &[Value], result: Value) -> Vector {
        let (from, to) = (self.function.ty(args[args.len() - 1]), self.function.ty(result));
        let shape = self.shapes.get(result);
        let mode = I::rounding_state(op, from);
        if mode != Rounding::NearestEven {
            I::set_rounding(&mut self.code, mode);
        }
        let first = self.vector(args[0]);
        let vector = match (op, args) {
            (Op::Cast(..), _) if Shape::varying(from) != Shape::varying(to) => {
                self.resize(from, to, &first, shape)
            }
            (_, &[_]) => self.lanewise(op, from, shape, &[&first]),
            (_, &[_, second]) => {
                let second = self.vector(second);
                self.lanewise(op, from, shape, &[&first, &second])
            }
            _ => {
                let (second, third) = (self.vector(args[1]), self.vector(args[2]));
                self.lanewise(op, from, shape, &[&first, &second, &third])
            }
        };
        if mode != Rounding::NearestEven {
            I::set_rounding(&mut self.code, Rounding::NearestEven);
        }
        // A uniform mask serves both widths, but a wide comparison sets only half of its bits.
        if shape == Shape::Uniform && from.bits() == 64 && class::<I>(to) == Class::Mask {
            return self.resize(to, to, &vector, shape);
        }
        vector
    }

    /// Applies an operation register by register.
    fn lanewise(&mut self, op: Op, ty: DType, shape: Shape, args: &[&Vector]) -> Vector {
        let mut operands: [Parts; 3] = Default::default();
        for (parts, arg) in operands.iter_mut().zip(args) {
            *parts = self.reshape(arg, shape).parts;
        }
        let part = |i: usize| {
            let registers =
                [0, 1, 2].map(|position: usize| operands[position.min(args.len() - 1)][i]);
            I::operate(&mut self.code, op, ty, &registers[..args.len()])
        };
        Vector { shape, parts: (0..shape.registers(self.slices)).map(part).collect() }
    }

    /// Converts between lanes of 32 and 64 bits; `shape` is that of the result.
    fn resize(&mut self, from: DType, to: DType, source: &Vector, shape: Shape) -> Vector {
        let widens = shape == Shape::Wide || to.bits() == 64;
        let part = |i: usize| source.parts[i.min(source.parts.len() - 1)];
        let convert = |i: usize| match widens {
            true => I::widen(&mut self.code, from, to, part(i / 2), i % 2 == 1),
            false => I::narrow(&mut self.code, from, to, [part(2 * i), part(2 * i + 1)]),
        };
        Vector { shape, parts: (0..shape.registers(self.slices)).map(convert).collect() }
    }

    fn export(&mut self, sources: impl IntoIterator<Item = VReg>) {
        let exports =
            (0..).zip(sources).map(|(position, source)| MachineInst::Export { position, source });
        self.code.insts.extend(exports);
    }

    /// One slice of each of the values that the other side of a call exported.
    fn import(&mut self, types: impl Iterator<Item = DType>) -> Vec<Vector> {
        let mut positions = 0..;
        let vector = |ty: DType| {
            let shape = Shape::varying(ty);
            let import = |position| {
                let result = self.code.fresh(class::<I>(ty));
                self.code.insts.push(MachineInst::Import { position, result });
                result
            };
            Vector {
                shape,
                parts: positions.by_ref().take(shape.registers(1)).map(import).collect(),
            }
        };
        types.map(vector).collect()
    }
}
