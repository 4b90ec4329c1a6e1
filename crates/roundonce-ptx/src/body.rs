//! The instructions of a function, for one or several invocations in one thread.
//!
//! Operations in the outermost block run for all the invocations together, two to a register where
//! they can. Each invocation takes its own way through a branch, a loop or a call.

use crate::memory::Elements;
use crate::packed::{self, Pairing};
use crate::writer::{Class, Reg, Writer, define, emit};
use crate::{Chip, memory, order, select};
use roundonce_ir::{
    Array, Block, Function, FunctionId, Inst, Kind, Module, Op, ParamId, TableId, Value,
};

/// One value of each invocation.
#[derive(Clone, Default)]
pub(crate) struct Lanes {
    pub each: Vec<Reg>,
    /// The same, two to a register, once that exists. `ptxas` drops whichever form goes unused.
    pairs: Vec<Reg>,
}

impl Lanes {
    pub fn new(each: Vec<Reg>) -> Self {
        Self { each, pairs: Vec::new() }
    }

    pub fn from_pairs(out: &mut Writer, pairs: Vec<Reg>) -> Self {
        Self { each: pairs.iter().flat_map(|&pair| out.split(pair)).collect(), pairs }
    }

    pub fn pairs(&mut self, out: &mut Writer) -> &[Reg] {
        if self.pairs.is_empty() {
            self.pairs = self.each.chunks(2).map(|two| out.join(two[0], two[1])).collect();
        }
        &self.pairs
    }
}

/// What differs between a kernel and inline assembly.
pub(crate) trait Surroundings {
    fn load(&self, out: &mut Writer, param: ParamId) -> Lanes;
    fn store(&self, out: &mut Writer, param: ParamId, lanes: &mut Lanes);
    /// The `u32` number of one of the invocations.
    fn index(&self, out: &mut Writer, lane: usize) -> Reg;
    fn array(&self, out: &mut Writer, array: Array) -> Elements;
    /// The global address of a table.
    fn table(&self, out: &mut Writer, table: TableId) -> Reg;
    /// Whether a callee's instructions take the place of a call.
    fn inlines_calls(&self) -> bool;
}

pub(crate) struct Body<'a> {
    pub out: &'a mut Writer,
    chip: Chip,
    module: &'a Module,
    function: &'a Function,
    surroundings: &'a dyn Surroundings,
    invocations: usize,
    values: Vec<Lanes>,
}

impl<'a> Body<'a> {
    pub fn new(
        out: &'a mut Writer,
        chip: Chip,
        module: &'a Module,
        function: &'a Function,
        surroundings: &'a dyn Surroundings,
        invocations: usize,
    ) -> Self {
        let mut values = vec![Lanes::default(); function.value_count()];
        let mut constants = |used: &[Value]| {
            for &value in used {
                if let (Some(bits), true) =
                    (function.constant(value), values[value.index()].each.is_empty())
                {
                    values[value.index()] =
                        Lanes::new(vec![out.constant(function.ty(value), bits); invocations]);
                }
            }
        };
        constants(&function.body.yields);
        function.body.walk(&mut |inst| {
            constants(&inst.args);
            inst.blocks.iter().for_each(|block| constants(&block.yields));
        });
        Self { out, chip, module, function, surroundings, invocations, values }
    }

    /// Writes a kernel's outermost block.
    pub fn kernel(mut self) {
        for inst in &self.function.body.insts {
            match inst.kind {
                Kind::Load(param) => {
                    self.values[inst.results[0].index()] = self.surroundings.load(self.out, param)
                }
                Kind::Store(param) => {
                    self.surroundings.store(self.out, param, &mut self.values[inst.args[0].index()])
                }
                Kind::Op(op) if self.invocations > 1 && self.in_pairs(op, inst) => {}
                _ => (0..self.invocations).for_each(|lane| self.inst(inst, lane)),
            }
        }
    }

    /// Writes the body of a function for one invocation, and gives its results.
    pub fn function(mut self, args: &[Reg]) -> Vec<Reg> {
        self.block(&self.function.body, args, 0)
    }

    /// Writes an operation on packed pairs, if there is such a form of it.
    fn in_pairs(&mut self, op: Op, inst: &Inst) -> bool {
        let ty = self.function.ty(inst.args[inst.args.len() - 1]);
        let Some(pairing) = packed::pairing(self.chip, op, ty) else { return false };
        let (out, first) = (&mut *self.out, inst.args[0].index());
        self.values[inst.results[0].index()] = match pairing {
            Pairing::Within => {
                let args: Vec<_> = inst
                    .args
                    .iter()
                    .map(|arg| self.values[arg.index()].pairs(out).to_vec())
                    .collect();
                let of_pair = |i: usize| args.iter().map(|pairs| pairs[i]).collect::<Vec<_>>();
                let pairs = (0..self.invocations / 2)
                    .map(|i| packed::within(out, self.chip, op, ty, &of_pair(i)))
                    .collect();
                Lanes::from_pairs(out, pairs)
            }
            Pairing::Narrowing => {
                let pairs = self.values[first]
                    .each
                    .chunks(2)
                    .map(|two| packed::narrow(out, op, two[0], two[1]))
                    .collect();
                Lanes::from_pairs(out, pairs)
            }
            Pairing::Widening => {
                let pairs = self.values[first].pairs(out);
                Lanes::new(pairs.iter().flat_map(|&pair| packed::widen(out, pair)).collect())
            }
        };
        true
    }

    fn get(&self, values: &[Value], lane: usize) -> Vec<Reg> {
        values.iter().map(|value| self.values[value.index()].each[lane]).collect()
    }

    /// Lanes are defined in order.
    fn set(&mut self, values: &[Value], registers: &[Reg]) {
        values
            .iter()
            .zip(registers)
            .for_each(|(value, &register)| self.values[value.index()].each.push(register));
    }

    fn block(&mut self, block: &Block, params: &[Reg], lane: usize) -> Vec<Reg> {
        self.set(&block.params, params);
        block.insts.iter().for_each(|inst| self.inst(inst, lane));
        self.get(&block.yields, lane)
    }

    fn variables(&mut self, like: &[Value]) -> Vec<Reg> {
        like.iter().map(|&value| self.out.register(Class::of(self.function.ty(value)))).collect()
    }

    fn assign(&mut self, variables: &[Reg], values: &[Reg]) {
        variables.iter().zip(values).for_each(|(&to, &from)| self.out.copy(to, from));
    }

    fn inst(&mut self, inst: &Inst, lane: usize) {
        let args = self.get(&inst.args, lane);
        let results = match inst.kind {
            Kind::Op(op) => {
                let ty = self.function.ty(inst.args[args.len() - 1]);
                vec![select::operation(self.out, self.chip, op, ty, &args)]
            }
            Kind::Load(param) => vec![self.surroundings.load(self.out, param).each[lane]],
            Kind::Store(_) => unreachable!("stores are in the outermost block"),
            Kind::Index => vec![self.surroundings.index(self.out, lane)],
            Kind::Read(array) => {
                let ty = self.module.element_type(array);
                let element = self.out.constant(ty, 0);
                self.access(array, &args, |out, space, address| {
                    let loaded = memory::load_element(out, space, ty, address);
                    out.copy(element, loaded);
                });
                vec![element]
            }
            Kind::Write(array) => {
                let ty = self.module.element_type(array);
                self.access(array, &args, |out, space, address| {
                    memory::store_element(out, space, ty, address, args[2])
                });
                Vec::new()
            }
            Kind::Atomic(update, buffer) => {
                let ty = self.module.params[buffer.index()].ty;
                self.access(Array::Buffer(buffer), &args, |out, _, address| {
                    memory::atomic(out, update, ty, address, args[2])
                });
                Vec::new()
            }
            Kind::Barrier => {
                emit!(self.out, "bar.sync 0");
                Vec::new()
            }
            Kind::Host(_) => unreachable!("front ends refuse host calls on a GPU"),
            Kind::Lookup(table) => vec![self.lookup(table, args[0])],
            Kind::Call(callee) => self.call(callee, &args),
            Kind::If(_) => {
                let ([then, join], results) =
                    ([(); 2].map(|()| self.out.label()), self.variables(&inst.results));
                emit!(self.out, "@{} bra {then}", args[0]);
                let otherwise = self.block(&inst.blocks[1], &[], lane);
                self.assign(&results, &otherwise);
                emit!(self.out, "bra {join}");
                self.out.bind(&then);
                let then = self.block(&inst.blocks[0], &[], lane);
                self.assign(&results, &then);
                self.out.bind(&join);
                results
            }
            Kind::Loop => {
                // The parameters are copies of the state, so that the next state can permute them.
                let (start, state, params) =
                    (self.out.label(), self.variables(&inst.args), self.variables(&inst.args));
                self.assign(&state, &args);
                self.out.bind(&start);
                self.assign(&params, &state);
                let next = self.block(&inst.blocks[0], &params, lane);
                let repeats = self.counted_test(&inst.blocks[0], lane).unwrap_or(next[0]);
                self.assign(&state, &next[1..]);
                emit!(self.out, "@{repeats} bra {start}");
                state
            }
        };
        self.set(&inst.results, &results);
    }

    /// Whether a loop goes on, if a comparison of integers in its body decides that.
    fn counted_test(&mut self, body: &Block, lane: usize) -> Option<Reg> {
        let test = body.insts.iter().rfind(|inst| inst.results.contains(&body.yields[0]))?;
        let Kind::Op(op @ (Op::Lt | Op::Le)) = test.kind else { return None };
        let (ty, args) = (self.function.ty(test.args[0]), self.get(&test.args, lane));
        ty.is_integer().then(|| order::plain(self.out, op, ty, args[0], args[1]))
    }

    /// Writes `access` to the address of an element, to run only if it is enabled.
    fn access(&mut self, array: Array, args: &[Reg], access: impl FnOnce(&mut Writer, &str, &str)) {
        let out = &mut *self.out;
        let skip = out.label();
        emit!(out, "@!{} bra {skip}", args[0]);
        let elements = self.surroundings.array(out, array);
        let address = elements.address(out, args[1]);
        access(out, elements.space, &address.to_string());
        out.bind(&skip);
    }

    fn lookup(&mut self, id: TableId, index: Reg) -> Reg {
        let (out, table, class) = (&mut *self.out, &self.module.tables[id.index()], index.class());
        let mut index = define!(out, class, "and.{class}", "{index}, {}", table.entries.len() - 1);
        if class == Class::B32 {
            index = define!(out, Class::B64, "cvt.u64.u32", "{index}");
        }
        let start = self.surroundings.table(out, id);
        let address =
            define!(out, Class::B64, "mad.lo.u64", "{index}, {}, {start}", table.ty.size());
        memory::load_element(out, "global.nc", table.ty, &address.to_string())
    }

    fn call(&mut self, id: FunctionId, args: &[Reg]) -> Vec<Reg> {
        let (out, callee) = (&mut *self.out, &self.module.functions[id.index()]);
        if self.surroundings.inlines_calls() {
            return Body::new(out, self.chip, self.module, callee, self.surroundings, 1)
                .function(args);
        }
        let [takes, gives] = [&callee.body.params, &callee.body.yields];
        out.brace('{');
        emit!(out, "{}", parameter_block("passed", takes));
        emit!(out, "{}", parameter_block("returned", gives));
        store_block(out, "passed", callee, takes, args);
        emit!(out, "call (returned), function{}, (passed)", id.0);
        let results = load_block(out, "returned", callee, gives);
        out.brace('}');
        results
    }
}

/// Declares the arguments or the results of a function: eight bytes each.
pub(crate) fn parameter_block(name: &str, values: &[Value]) -> String {
    format!(".param .align 8 .b8 {name}[{}]", 8 * values.len().max(1))
}

pub(crate) fn load_block(
    out: &mut Writer,
    name: &str,
    owner: &Function,
    values: &[Value],
) -> Vec<Reg> {
    let load = |(i, &value)| {
        memory::load_element(out, "param", owner.ty(value), &format!("{name}+{}", 8 * i))
    };
    values.iter().enumerate().map(load).collect()
}

pub(crate) fn store_block(
    out: &mut Writer,
    name: &str,
    owner: &Function,
    values: &[Value],
    registers: &[Reg],
) {
    for (i, (&value, &register)) in values.iter().zip(registers).enumerate() {
        memory::store_element(
            out,
            "param",
            owner.ty(value),
            &format!("{name}+{}", 8 * i),
            register,
        );
    }
}
