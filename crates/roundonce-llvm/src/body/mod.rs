//! The instructions of functions and kernels, for a group of invocations at once.
//!
//! A value that may differ between invocations is a vector, and any other a scalar. A branch or a
//! loop on a scalar is LLVM's own, and one on a vector works by masks. So a group of one is plain
//! scalar code. Apart from a few harmless operations, nothing runs without an active lane.

mod control;
mod memory;
mod operation;
mod varying;

use crate::native::Abilities;
use crate::writer::{Operand, Type, Writer, Writes, emit, list};
use roundonce_ir::{Block, Function, FunctionId, Inst, Kind, Module, Op, Value};

/// The attributes of every function, for `attributes #0`. LLVM is to invent no library calls.
pub(crate) const ATTRIBUTES: &str = r#"nounwind "no-builtins""#;

/// What holds for a whole module.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// What the module was lowered for.
    pub abilities: Abilities,
    /// The invocations in a group.
    pub lanes: u32,
    /// The address space of tables.
    pub table_space: u32,
    /// Whether inputs and outputs are aligned to their elements.
    pub aligned: bool,
    /// The calling convention of host functions, in LLVM's terms.
    pub host_convention: &'static str,
}

/// What an entry gives its kernel.
pub(crate) struct Group<'a> {
    /// For each parameter, the value of a scalar or the address of anything else.
    pub params: &'a [Operand],
    /// The address of each local array, which has [`Style::local_bytes`] and its elements' alignment.
    pub locals: &'a [Operand],
    /// The number of the first invocation, an `i64`.
    pub first: &'a Operand,
    /// The last lane with an invocation of its own, an `i32`. Those after it repeat that
    /// invocation: they are given its inputs, and make no atomic update or host call.
    pub last_lane: &'a Operand,
}

impl Style {
    pub fn local_bytes(self, local: roundonce_ir::Local) -> usize {
        local.length as usize * self.lanes as usize * local.ty.size()
    }

    /// Writes the module's tables and functions, which refer to `attributes #0`.
    pub fn definitions(self, out: &mut Writer, module: &Module) {
        for (number, table) in module.tables.iter().enumerate() {
            let ty = Type::integer(table.ty.bits());
            out.global(format_args!(
                "@roundonce.table{number} = private unnamed_addr addrspace({}) constant [{} x {ty}] [{}], align 64",
                self.table_space,
                table.entries.len(),
                list(table.entries.iter().map(|&bits| ty.constant(bits))),
            ));
        }
        for number in 0..module.functions.len() {
            self.function(out, module, FunctionId(number as u32));
        }
    }

    /// A function takes the mask of its active lanes first, and returns a structure.
    fn function(self, out: &mut Writer, module: &Module, id: FunctionId) {
        let function = &module.functions[id.index()];
        let param = |(position, &value)| {
            Type::of(function.ty(value)).times(self.lanes).named(format_args!("%a{position}"))
        };
        let params: Vec<_> = function.body.params.iter().enumerate().map(param).collect();
        let active = Type::BOOL.times(self.lanes).named("%active");
        let (name, result) = self.signature(module, id);
        let all = list([&active].into_iter().chain(&params));
        out.function(format_args!("internal fastcc {result} {name}({all}) #0"), |out| {
            let mut body = Body::new(out, self, module, function, None, active);
            let yields = body.block(&function.body, &params);
            let mut whole = "poison".to_owned();
            for (position, value) in yields.iter().enumerate() {
                let value = out.spread(value, self.lanes);
                emit!(out, "%r{position} = insertvalue {result} {whole}, {value}, {position}");
                whole = format!("%r{position}");
            }
            emit!(out, "ret {result} {whole}");
        });
    }

    /// The name and the result type of a function.
    fn signature(self, module: &Module, id: FunctionId) -> (String, String) {
        let function = &module.functions[id.index()];
        let ty = |&value: &Value| Type::of(function.ty(value)).times(self.lanes);
        let result = format!("{{{}}}", list(function.body.yields.iter().map(ty)));
        (format!("@roundonce.function.{}", function.name), result)
    }

    /// Writes what one group of the kernel does, into the current function.
    pub fn kernel(self, out: &mut Writer, module: &Module, group: &Group) {
        let active = Type::BOOL.times(self.lanes).constant(1);
        let mut body = Body::new(out, self, module, &module.kernel, Some(group), active);
        body.clear_locals();
        body.block(&module.kernel.body, &[]);
    }
}

struct Body<'a> {
    out: &'a mut Writer,
    style: Style,
    module: &'a Module,
    function: &'a Function,
    group: Option<&'a Group<'a>>,
    varies: Vec<bool>,
    /// Whether each value is `index` plus a scalar.
    consecutive: Vec<bool>,
    values: Vec<Option<Operand>>,
    /// The mask of the lanes whose invocations are in the current block.
    active: Operand,
}

impl Writes for Body<'_> {
    fn out(&mut self) -> &mut Writer {
        self.out
    }
}

impl<'a> Body<'a> {
    fn new(
        out: &'a mut Writer,
        style: Style,
        module: &'a Module,
        function: &'a Function,
        group: Option<&'a Group<'a>>,
        active: Operand,
    ) -> Self {
        let (varies, values) =
            (varying::varying(module, function), vec![None; function.value_count()]);
        let consecutive = vec![false; function.value_count()];
        Self { out, style, module, function, group, varies, consecutive, values, active }
    }

    fn group(&self) -> &'a Group<'a> {
        self.group.expect("only the kernel refers to its launch")
    }

    fn ty(&self, value: Value) -> Type {
        let lanes = if self.varies[value.index()] { self.style.lanes } else { 1 };
        Type::of(self.function.ty(value)).times(lanes)
    }

    fn get(&self, value: Value) -> Operand {
        match self.function.constant(value) {
            Some(bits) => self.ty(value).constant(bits),
            None => self.values[value.index()].clone().expect("values are defined before use"),
        }
    }

    /// Operands with as many lanes as these values have.
    fn shaped(&mut self, operands: &[Operand], like: &[Value]) -> Vec<Operand> {
        let shape = |(operand, &value)| {
            let lanes = self.ty(value).lanes;
            self.out.spread(operand, lanes)
        };
        operands.iter().zip(like).map(shape).collect()
    }

    fn spread(&mut self, operands: &[Operand], lanes: u32) -> Vec<Operand> {
        operands.iter().map(|operand| self.out.spread(operand, lanes)).collect()
    }

    fn set(&mut self, values: &[Value], operands: Vec<Operand>) {
        for (value, operand) in values.iter().zip(operands) {
            self.values[value.index()] = Some(operand);
        }
    }

    fn block(&mut self, block: &Block, params: &[Operand]) -> Vec<Operand> {
        self.set(&block.params, params.into());
        for inst in &block.insts {
            let results = self.inst(inst);
            self.set(&inst.results, results);
            if self.is_consecutive(inst) {
                self.consecutive[inst.results[0].index()] = true;
            }
        }
        block.yields.iter().map(|&value| self.get(value)).collect()
    }

    fn is_consecutive(&self, inst: &Inst) -> bool {
        let shifts = |a: Value, b: Value| self.consecutive[a.index()] && !self.varies[b.index()];
        match (inst.kind, &inst.args[..]) {
            (Kind::Op(Op::Add(_)), &[a, b]) => shifts(a, b) || shifts(b, a),
            (kind, _) => kind == Kind::Index,
        }
    }

    fn inst(&mut self, inst: &Inst) -> Vec<Operand> {
        let args: Vec<_> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let result = match inst.kind {
            Kind::Op(op) => {
                let args = self.spread(&args, self.ty(inst.results[0]).lanes);
                let ty = self.function.ty(inst.args[args.len() - 1]);
                operation::operation(self.out, self.style.abilities, op, ty, &args)
            }
            Kind::Load(param) => self.load(param),
            Kind::Lookup(table) => self.lookup(table, &args[0]),
            Kind::Index => self.index(),
            Kind::Read(array) => self.read(array, &args, self.consecutive[inst.args[1].index()]),
            Kind::Barrier => unreachable!("only a device runs groups"),
            Kind::Host(param) => self.call_host(param, &args),
            Kind::Call(callee) => return self.call(callee, inst, &args),
            Kind::If(likelihood) => return self.branch(likelihood, inst, &args[0]),
            Kind::Loop => return self.run_loop(inst, &args),
            Kind::Store(param) => return self.effect(|this| this.store(param, &args[0])),
            Kind::Write(array) => return self.effect(|this| this.write(array, &args)),
            Kind::Atomic(update, param) => {
                return self.effect(|this| this.atomic(update, param, &args));
            }
        };
        vec![result]
    }

    fn effect(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Operand> {
        write(self);
        Vec::new()
    }
}
