//! Makes a well-formed program from a seed.

mod memory;

use crate::random::Random;
use crate::values::mixed_column;
use roundonce_ir::{
    Builder, DType, FunctionId, Likelihood, Module, Op, Rounding, Table, Value, Values,
};
use std::cell::RefCell;
use std::collections::VecDeque;

const DEEPEST: usize = 3;

/// A program whose loops end and whose results are all defined. Low seeds give small ones.
///
/// It mixes types, uniform and varying values, branches, loops, calls and tables.
pub fn random_program(seed: u64) -> Module {
    steered_program(seed, false, &[])
}

/// The same with local arrays, and with buffers of [`BUFFER_LENGTH`](crate::BUFFER_LENGTH) elements
/// that a launch of up to half as many invocations uses without a race.
pub fn random_memory_program(seed: u64) -> Module {
    steered_program(seed, true, &[])
}

/// Either kind, with its first choices made by a fuzzer rather than by the seed.
pub fn steered_program(seed: u64, memory: bool, choices: &[u16]) -> Module {
    let mut random = Random::new(seed);
    let width = random.pick(&[1, 1, 2, 2, 3, 5, 13]);
    let floats = [DType::F32, DType::F64, DType::Bf16, DType::F16];
    let mut palette = Vec::new();
    for _ in 0..width {
        let family = if random.percent(40) { &floats } else { DType::NATIVE };
        palette.push(random.pick(family));
    }
    let size = 2 + random.below(seed.min(100) as usize / 2 + 1);
    let generator = Generator {
        builder: Builder::new(),
        ops: crate::math::tried_operations(),
        palette,
        branching: random.pick(&[0, 8, 16, 30]),
        pressure: random.pick(&[0, 20, 100]),
        random: RefCell::new(random),
        choices: RefCell::new(choices.iter().copied().collect()),
        budget: RefCell::new(3 * size),
        visible: RefCell::default(),
        functions: RefCell::default(),
        arrays: RefCell::default(),
    };
    (0..generator.below(4)).for_each(|index| generator.function(index));
    generator.budget.replace(3 * size);
    if memory {
        generator.declare_arrays();
    }
    generator.kernel(size);
    generator.builder.finish()
}

/// Methods take `&self`, because the builder runs the blocks of a branch as two closures.
struct Generator {
    builder: Builder,
    ops: Vec<Op>,
    /// The types that most values have.
    palette: Vec<DType>,
    /// The chance in percent that an instruction is a branch or a loop.
    branching: usize,
    /// The chance in percent that a value stays live to the end of its block.
    pressure: usize,
    random: RefCell<Random>,
    choices: RefCell<VecDeque<u16>>,
    /// How many more instructions nested blocks may take.
    budget: RefCell<usize>,
    visible: RefCell<Vec<Value>>,
    functions: RefCell<Vec<(FunctionId, Vec<DType>)>>,
    arrays: RefCell<Vec<memory::Usage>>,
}

impl Generator {
    fn below(&self, limit: usize) -> usize {
        match self.choices.borrow_mut().pop_front() {
            Some(choice) => usize::from(choice) % limit,
            None => self.random.borrow_mut().below(limit),
        }
    }

    fn percent(&self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn ty(&self) -> DType {
        if self.percent(8) { DType::Bool } else { self.pick(&self.palette) }
    }

    /// At least one type, and now and then more than a processor has registers.
    fn types(&self) -> Vec<DType> {
        let most = if self.percent(6) { 20 } else { 3 };
        (0..=self.below(most)).map(|_| self.ty()).collect()
    }

    fn bits(&self, ty: DType, count: usize) -> Vec<u64> {
        mixed_column(ty, count, &mut self.random.borrow_mut())
    }

    fn kernel(&self, size: usize) {
        let builder = &self.builder;
        let inputs = self.types().into_iter().map(|ty| builder.input(ty));
        let scalars = (0..self.below(4)).map(|_| builder.scalar(self.ty()));
        let loaded: Vec<Value> = inputs.chain(scalars).map(|param| builder.load(param)).collect();
        for result in self.block(&loaded, size, 0, &self.types()) {
            builder.store(builder.output(builder.ty(result)), result);
        }
    }

    fn function(&self, index: usize) {
        let params = self.types();
        let body = |args: &[Value]| self.block(args, self.below(8), DEEPEST - 1, &self.types());
        let id = self.builder.function(&format!("f{index}"), &params, body);
        self.functions.borrow_mut().push((id, params));
    }

    /// Builds `size` instructions that can see `params`, and gives values of the types asked for.
    fn block(&self, params: &[Value], size: usize, depth: usize, yields: &[DType]) -> Values {
        let outer = self.visible.borrow().len();
        self.visible.borrow_mut().extend(params);
        for _ in 0..size {
            let results = self.instruction(depth);
            self.visible.borrow_mut().extend(results);
        }
        let mut results = self.values(yields);
        let local = self.visible.borrow_mut().split_off(outer);
        for value in local.into_iter().filter(|_| !yields.is_empty() && self.percent(self.pressure))
        {
            // The first result is left alone where there are others, so that its NaNs stay NaNs.
            let position = yields.len() - 1 - self.below(yields.len().max(2) - 1);
            results[position] = self.mix(results[position], value);
        }
        results
    }

    fn nested_block(&self, params: &[Value], depth: usize, yields: &[DType]) -> Values {
        let size = self.below(7).min(*self.budget.borrow());
        *self.budget.borrow_mut() -= size;
        self.block(params, size, depth + 1, yields)
    }

    fn raw_bits(&self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        if ty.is_float() { self.builder.op(Op::Bitcast(ty.unsigned()), &[value]) } else { value }
    }

    fn cast(&self, value: Value, to: DType, mode: Rounding) -> Value {
        if self.builder.ty(value) == to {
            value
        } else {
            self.builder.op(Op::Cast(to, mode), &[value])
        }
    }

    /// A value like `into` that also depends on the bits of `value`.
    fn mix(&self, into: Value, value: Value) -> Value {
        let (ty, bits) = (self.builder.ty(into), self.raw_bits(into));
        let other = self.cast(self.raw_bits(value), self.builder.ty(bits), Rounding::default());
        let mixed =
            self.builder.op(if ty == DType::Bool { Op::Xor } else { Op::ADD }, &[bits, other]);
        if ty.is_float() { self.builder.op(Op::Bitcast(ty), &[mixed]) } else { mixed }
    }

    fn values(&self, types: &[DType]) -> Values {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// A visible value, most often a recent one, or else a constant or a conversion.
    fn value(&self, ty: DType) -> Value {
        let visible = self.visible.borrow().clone();
        if self.percent(10) || visible.is_empty() {
            return self.builder.constant(ty, self.bits(ty, 1)[0]);
        }
        let fitting: Vec<Value> =
            visible.iter().copied().filter(|&v| self.builder.ty(v) == ty).collect();
        if !fitting.is_empty() && self.percent(if ty == DType::Bool { 50 } else { 90 }) {
            let recent = if self.percent(60) { fitting.len().saturating_sub(3) } else { 0 };
            return self.pick(&fitting[recent..]);
        }
        let source = self.pick(&visible);
        let from = self.builder.ty(source);
        if ty == DType::Bool {
            let comparison = self.pick(&[Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne]);
            let other = if from == ty { self.pick(&fitting) } else { self.value(from) };
            self.builder.op(comparison, &[source, other])
        } else if from.bits() == ty.bits() && self.percent(30) {
            self.builder.op(Op::Bitcast(ty), &[source])
        } else {
            self.cast(
                source,
                ty,
                if self.percent(80) { Rounding::default() } else { self.pick(&Rounding::ALL) },
            )
        }
    }

    fn instruction(&self, depth: usize) -> Values {
        let callable = self.functions.borrow().len();
        if depth < DEEPEST && self.percent(self.branching) {
            if self.percent(60) { self.branch(depth) } else { self.repeat(depth) }
        } else if !self.arrays.borrow().is_empty() && self.percent(45) {
            self.access()
        } else if callable > 0 && self.percent(6) {
            let (id, params) = self.functions.borrow()[self.below(callable)].clone();
            self.builder.call(id, &self.values(&params))
        } else {
            let ty = self.ty();
            let value = if ty.bits() >= 32 && self.percent(5) {
                self.lookup(ty)
            } else {
                self.operation(ty)
            };
            Values::from_elem(value, 1)
        }
    }

    fn operation(&self, ty: DType) -> Value {
        // Half are those that real kernels are made of, and those through which a NaN shows.
        use Op::{Abs, CopySign, MulAdd, Neg, Select, Xor};
        let common = [Op::ADD, Op::SUB, Op::MUL, Op::FMA, MulAdd, Select, Neg, Abs, CopySign, Xor];
        let choices = if self.percent(50) { &common } else { &self.ops[..] };
        let op = loop {
            let op = self.pick(choices);
            let overrepresented = matches!(op, Op::Cast(..) | Op::Math(..))
                || op.arithmetic_rounding().is_some_and(|mode| mode != Rounding::default());
            // Math in f64 is slow to compile.
            let chance = if matches!(op, Op::Math(..)) && ty == DType::F64 { 1 } else { 10 };
            if op.result_type(ty).is_some() && (!overrepresented || self.percent(chance)) {
                break op;
            }
        };
        let operand = |index| self.value(if op == Select && index == 0 { DType::Bool } else { ty });
        let operands: Values = (0..op.arity()).map(operand).collect();
        let result = self.builder.op(op, &operands);
        if op != Op::Peek {
            return result;
        }
        // The bits of a computed NaN are open.
        let is_nan = self.builder.op(Op::IsNan, &operands);
        self.builder.op(Select, &[is_nan, self.builder.constant(ty.unsigned(), 0), result])
    }

    fn lookup(&self, ty: DType) -> Value {
        let table = self.builder.table(Table { ty, entries: self.bits(ty, 1 << self.below(7)) });
        self.builder.lookup(table, self.value(ty.unsigned()))
    }

    fn branch(&self, depth: usize) -> Values {
        let likelihood = self.pick(&[Likelihood::Usual, Likelihood::Cold]);
        let (condition, types) = (self.value(DType::Bool), self.types());
        let side = || self.nested_block(&[], depth, &types);
        self.builder.branch(likelihood, condition, side, side)
    }

    /// A loop of at most four rounds. Its counter comes first, and the body cannot change it.
    fn repeat(&self, depth: usize) -> Values {
        let builder = &self.builder;
        let bits = self.raw_bits(self.value(self.ty()));
        let ty = builder.ty(bits).signed();
        let constant = |number| builder.constant(ty, number);
        let mut start = self.values(&self.types());
        start.insert(
            0,
            builder.op(Op::And, &[self.cast(bits, ty, Rounding::default()), constant(3)]),
        );
        builder.repeat(&start, |state| {
            let mut types = builder.types(state);
            types[0] = DType::Bool;
            let mut next = self.nested_block(state, depth, &types);
            let mut more = builder.op(Op::Gt, &[state[0], constant(0)]);
            if self.percent(40) {
                more = builder.op(Op::And, &[more, next[0]]);
            }
            next[0] = builder.op(Op::SUB, &[state[0], constant(1)]);
            next.insert(0, more);
            next
        })
    }
}
