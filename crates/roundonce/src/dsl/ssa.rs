//! Turns the tape into the IR, which has neither variables nor jumps.
//!
//! A jump clears flags, and what follows it runs on with its effects masked by [`LIVE`]. So any
//! number of jumps costs no nesting, and each statement is visited once for each copy of it.
//!
//! A failed check also clears [`SOUND`], after which no loop starts another round. An invocation
//! then only moves forward through the code, so its first failure has the lowest number of check.

use super::neighbours::{Given, Neighbours};
use super::tape::*;
use roundonce_ir::{
    Array, Builder, DType, Formula, FunctionId, Likelihood, Module, Op, Rounding, Update, Value,
    Values,
};
use std::cell::{Cell, OnceCell};

/// Arms of at most this many light statements both run, and their results are selected.
const LONGEST_SPECULATED: usize = 24;
/// This many statements after a jump are worth a branch around them.
const SHORTEST_SKIPPED: usize = 64;
/// How many such branches may nest.
const MOST_SKIPS: usize = 8;

/// The kernel, or its copy for the interior of these neighbours.
pub(super) fn module(tape: &Tape, interior: Option<&Neighbours>) -> Module {
    let cells = |count| vec![Cell::new(Value(0)); count];
    let mut converter = Converter {
        tape,
        ir: Builder::new(),
        nodes: cells(tape.nodes.len()),
        variables: cells(tape.variables.len()),
        functions: vec![OnceCell::new(); tape.functions.len()],
        innermost: Cell::new(None),
        skips: Cell::new(0),
        checks: Cell::new(0),
        given: Given::default(),
    };
    tape.params.iter().for_each(|&param| _ = converter.ir.param(param));
    tape.locals.iter().for_each(|&local| _ = converter.ir.local(local));
    converter.given = interior.map(|it| it.declare(&converter.ir)).unwrap_or_default();
    converter.raise_flags();
    converter.block(&tape.kernel);
    converter.ir.finish()
}

struct Converter<'t> {
    tape: &'t Tape,
    ir: Builder,
    /// The value of each node and variable at the current place.
    nodes: Vec<Cell<Value>>,
    variables: Vec<Cell<Value>>,
    functions: Vec<OnceCell<FunctionId>>,
    /// The loop around the current place, in the same function.
    innermost: Cell<Option<&'t Loop>>,
    skips: Cell<usize>,
    checks: Cell<u64>,
    given: Given,
}

impl<'t> Converter<'t> {
    fn value(&self, node: Node) -> Value {
        match self.tape.node(node) {
            NodeInfo { ty, constant: Some(bits), .. } => self.ir.constant(ty, bits),
            _ => self.nodes[node.0 as usize].get(),
        }
    }

    fn values(&self, nodes: &[Node]) -> Values {
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    fn define(&self, nodes: &[Node], values: &[Value]) {
        nodes.iter().zip(values).for_each(|(node, &value)| self.nodes[node.0 as usize].set(value));
    }

    fn get(&self, variable: VariableId) -> Value {
        self.variables[variable].get()
    }

    fn get_all(&self, variables: &[VariableId]) -> Values {
        variables.iter().map(|&variable| self.get(variable)).collect()
    }

    fn set(&self, variable: VariableId, value: Value) {
        self.variables[variable].set(value);
    }

    fn set_all(&self, variables: &[VariableId], values: &[Value]) {
        variables.iter().zip(values).for_each(|(&variable, &value)| self.set(variable, value));
    }

    fn truth(&self, truth: bool) -> Value {
        self.ir.constant(DType::Bool, truth.into())
    }

    fn known(&self, condition: Value) -> Option<bool> {
        self.ir.as_constant(condition).map(|bits| bits != 0)
    }

    fn raise_flags(&self) {
        (0..FLAGS).for_each(|flag| self.set(flag, self.truth(true)));
    }

    fn not(&self, a: Value) -> Value {
        self.known(a).map_or_else(|| self.ir.op(Op::Not, &[a]), |a| self.truth(!a))
    }

    fn and(&self, a: Value, b: Value) -> Value {
        match (self.known(a), self.known(b)) {
            (Some(true), _) | (_, Some(false)) => b,
            (_, Some(true)) | (Some(false), _) => a,
            _ => self.ir.op(Op::And, &[a, b]),
        }
    }

    /// Whether all these flags are set.
    fn all(&self, flags: &[VariableId]) -> Value {
        flags.iter().fold(self.truth(true), |all, &flag| self.and(all, self.get(flag)))
    }

    fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known(condition) {
            Some(false) => no,
            None if yes != no => self.ir.op(Op::Select, &[condition, yes, no]),
            _ => yes,
        }
    }

    /// Converts a block, and returns its results.
    fn block(&self, block: &'t Block) -> Values {
        for &result in &block.results {
            self.set(result, self.ir.constant(self.tape.variables[result].ty, 0));
        }
        self.rest(block, 0, block.size);
        self.get_all(&block.results)
    }

    /// Converts the statements from `start` on, whose size is `size`.
    fn rest(&self, block: &'t Block, start: usize, mut size: usize) {
        for (position, statement) in block.statements.iter().enumerate().skip(start) {
            match self.known(self.get(LIVE)) {
                Some(false) => return,
                None if size >= SHORTEST_SKIPPED && self.skips.get() < MOST_SKIPS => {
                    let assigned = union(&block.assigned, &block.results);
                    self.skips.set(self.skips.get() + 1);
                    self.only_if(self.get(LIVE), &assigned, || self.rest(block, position, size));
                    return self.skips.set(self.skips.get() - 1);
                }
                _ => self.statement(statement),
            }
            size = size.saturating_sub(self.tape.inlined_size(statement));
        }
    }

    fn statement(&self, statement: &'t Statement) {
        let (ir, live) = (&self.ir, self.get(LIVE));
        match *statement {
            Statement::Op { op, ref args, result } => {
                let compute = || ir.op(op, &self.values(&args[..op.arity()]));
                let given = self.given.coordinates.get(&result).copied();
                self.define(&[result], &[given.unwrap_or_else(compute)]);
            }
            Statement::Lerp { ref args, result } => {
                let to = self.tape.node(result).ty;
                self.define(&[result], &[Formula::Lerp.record(ir, to, &self.values(args))]);
            }
            Statement::Index(result) => self.define(&[result], &[ir.index()]),
            Statement::Load(param, result) => self.define(&[result], &[ir.load(param)]),
            Statement::Store(param, value) => ir.store(param, self.value(value)),
            Statement::Declare(variable, value) => self.set(variable, self.value(value)),
            Statement::Get(variable, result) => self.define(&[result], &[self.get(variable)]),
            Statement::Set(variable, value) if self.dies_with_jump(variable) => {
                self.set(variable, self.value(value));
            }
            Statement::Set(variable, value) => {
                self.set(variable, self.select(live, self.value(value), self.get(variable)));
            }
            Statement::Check { in_bounds, .. } if self.given.elements.contains_key(&in_bounds) => {}
            Statement::Check { array, in_bounds } => self.check(array, self.value(in_bounds)),
            // A read has no effect to mask, and so a uniform one stays uniform.
            Statement::Read { array, in_bounds, index, result } => {
                let read = || ir.read(array, self.value(in_bounds), self.value(index));
                self.define(
                    &[result],
                    &[self.given.elements.get(&in_bounds).copied().unwrap_or_else(read)],
                );
            }
            Statement::Write { array, update, in_bounds, index, value } => {
                let enabled = self.and(live, self.value(in_bounds));
                let (index, value) = (self.value(index), self.value(value));
                match (update, array) {
                    (Some(update), Array::Buffer(id)) => {
                        ir.atomic(update, id, enabled, index, value)
                    }
                    _ => ir.write(array, enabled, index, value),
                }
            }
            Statement::Host { function, ref args, result } => {
                let no_panic = self.tape.no_panic.expect("declared with the first host function");
                let idle = [ir.constant(self.tape.node(result).ty, 0), self.get(SOUND)];
                let results = self.if_sound(&idle, || {
                    let result = ir.host(function, &self.values(args));
                    Values::from_slice(&[result, ir.host(no_panic, &[])])
                });
                self.define(&[result], &results);
                self.set(SOUND, results[1]);
            }
            Statement::Jump(flag) => {
                self.set(flag, self.and(self.get(flag), self.not(live)));
                self.set(LIVE, self.truth(false));
            }
            Statement::If(condition, ref arms) => {
                let [then, otherwise] = &**arms;
                let speculate = !then.needs_branch
                    && !otherwise.needs_branch
                    && then.size + otherwise.size <= LONGEST_SPECULATED;
                self.fork(
                    self.and(live, self.value(condition)),
                    speculate,
                    (&then.assigned, || _ = self.block(then)),
                    (&otherwise.assigned, || _ = self.block(otherwise)),
                );
            }
            Statement::Loop(ref repeated) => self.enter_loop(repeated),
            Statement::Call { function, ref args, ref results } => {
                self.define(results, &self.call(function, &self.values(args)));
            }
        }
    }

    /// Whether no invocation that has jumped reads the variable again, so that setting it needs no mask.
    fn dies_with_jump(&self, variable: VariableId) -> bool {
        let Variable { scope, home, last_read, .. } = self.tape.variables[variable];
        self.innermost.get().is_some_and(|around| {
            scope >= around.body.scope
                || !around.body.continues && home == around.home && last_read < around.end
        })
    }

    fn check(&self, array: usize, in_bounds: Value) {
        let (fault, invocation) = self.tape.fault.expect("declared with the first check");
        let place = self.checks.replace(self.checks.get() + 1) << ARRAY_BITS | array as u64;
        let fails = self.and(self.get(LIVE), self.not(in_bounds));
        let report = || {
            let widen = Op::Cast(DType::U64, Rounding::NearestEven);
            let word = (self.ir.val(self.value(invocation)).unary(widen) << 32) | place;
            let first = self.ir.constant(DType::U32, 0);
            self.ir.atomic(Update::Min, fault, self.truth(true), first, word.value);
            Values::new()
        };
        self.ir.branch(Likelihood::Cold, fails, report, Values::new);
        self.set(SOUND, self.and(self.get(SOUND), self.not(fails)));
    }

    /// Runs one of two arms, each given with what it may assign. The condition implies [`LIVE`].
    fn fork(
        &self,
        condition: Value,
        speculate: bool,
        (then_assigns, then): (&[VariableId], impl FnOnce()),
        (otherwise_assigns, otherwise): (&[VariableId], impl FnOnce()),
    ) {
        match self.known(condition) {
            Some(true) => return then(),
            Some(false) => return otherwise(),
            None => {}
        }
        let candidates = union(then_assigns, otherwise_assigns);
        let (before, live) = (self.get_all(&candidates), self.get(LIVE));
        let merged = OnceCell::<Vec<VariableId>>::new();
        let first = || {
            self.set(LIVE, self.truth(true));
            then();
            let differs = |&(&id, &old): &(&VariableId, &Value)| {
                self.get(id) != old || otherwise_assigns.binary_search(&id).is_ok()
            };
            let changed = candidates.iter().zip(&before).filter(differs).map(|(&id, _)| id);
            let values = self.get_all(merged.get_or_init(|| changed.collect()));
            self.set_all(&candidates, &before);
            self.set(LIVE, live);
            values
        };
        let merged = || merged.get().expect("the first arm comes first");
        let second = || {
            otherwise();
            self.get_all(merged())
        };
        let values = if speculate {
            let pairs = first().into_iter().zip(second());
            pairs.map(|(yes, no)| self.select(condition, yes, no)).collect()
        } else {
            self.ir.branch(Likelihood::Usual, condition, first, second)
        };
        self.set_all(merged(), &values);
    }

    fn only_if(&self, condition: Value, assigned: &[VariableId], body: impl FnOnce()) {
        self.fork(condition, false, (assigned, body), (&[], || {}));
    }

    /// What `body` gives, or `idle` for an invocation that has jumped or failed.
    fn if_sound(&self, idle: &[Value], body: impl FnOnce() -> Values) -> Values {
        let condition = self.all(&[LIVE, SOUND]);
        if self.known(condition) == Some(true) {
            return body();
        }
        self.ir.branch(Likelihood::Usual, condition, body, || Values::from_slice(idle))
    }

    /// The IR's loop tests at its end, so the test is copied to before the first round.
    fn enter_loop(&self, repeated: &'t Loop) {
        let first = match repeated.header {
            Header::Forever => self.truth(true),
            Header::While(ref test) => self.block(test)[0],
            Header::Counted { start, end, .. } => self.ir.op(Op::Lt, &self.values(&[start, end])),
        };
        let returns = repeated.carried.contains(&RUNNING);
        let assigned = union(&repeated.carried, if returns { &[LIVE] } else { &[] });
        self.only_if(self.and(first, self.all(&[LIVE, SOUND])), &assigned, || {
            let flags = [LIVE, LOOPING, RUNNING, SOUND];
            let (before, outer) = (self.get_all(&flags), self.innermost.replace(Some(repeated)));
            // Every flag is set in each round, whatever other lanes did before the loop.
            self.raise_flags();
            let mut state = self.get_all(&repeated.carried);
            if let Header::Counted { start, .. } = repeated.header {
                state.push(self.value(start));
            }
            let state = self.ir.repeat(&state, |state| self.round(repeated, state));
            self.innermost.set(outer);
            self.set_all(&flags, &before);
            self.set_all(&repeated.carried, &state);
            if returns {
                self.set(LIVE, self.get(RUNNING));
            }
        });
    }

    /// Returns whether to go on, and the next state.
    fn round(&self, repeated: &'t Loop, state: &[Value]) -> Values {
        self.set_all(&repeated.carried, state);
        self.raise_flags();
        let count = &state[repeated.carried.len()..];
        if let Header::Counted { counter, .. } = repeated.header {
            self.define(&[counter], count);
        }
        self.block(&repeated.body);
        // This is where a `continue` lands.
        self.set(LIVE, self.all(&[LOOPING, RUNNING]));
        let next_count = count.first().map(|&count| self.ir.val(count) + 1_u64);
        let more = match (&repeated.header, next_count) {
            (Header::While(test), _) => self.block(test)[0],
            (Header::Counted { end, .. }, Some(next)) => {
                next.lt(self.ir.val(self.value(*end))).value
            }
            _ => self.truth(true),
        };
        let mut yields = Values::from_slice(&[self.and(more, self.all(&[LIVE, SOUND]))]);
        yields.extend(self.get_all(&repeated.carried));
        yields.extend(next_count.map(|next| next.value));
        yields
    }

    fn call(&self, id: usize, args: &[Value]) -> Values {
        let function = &self.tape.functions[id];
        if function.is_inlined() {
            return self.inline(function, args);
        }
        let callee = *self.functions[id].get_or_init(|| {
            self.ir.function(&format!("function.{id}"), &self.ir.types(args), |params| {
                let flags = [LIVE, LOOPING, RUNNING, SOUND];
                let before = self.get_all(&flags);
                self.raise_flags();
                let results = self.inline(function, params);
                self.set_all(&flags, &before);
                results
            })
        });
        let zero = |&result: &VariableId| self.ir.constant(self.tape.variables[result].ty, 0);
        let idle: Values = function.body.results.iter().map(zero).collect();
        self.if_sound(&idle, || self.ir.call(callee, args))
    }

    fn inline(&self, function: &'t Function, args: &[Value]) -> Values {
        let (before, outer) = (self.get_all(&[LIVE, RUNNING]), self.innermost.take());
        self.define(&function.params, args);
        let results = self.block(&function.body);
        // This is where a `return` lands.
        self.set_all(&[LIVE, RUNNING], &before);
        self.innermost.set(outer);
        results
    }
}
