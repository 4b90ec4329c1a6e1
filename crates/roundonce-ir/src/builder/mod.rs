//! Builds modules, one instruction at a time.

mod draft;
mod lanes;
mod val;

pub use lanes::Typed;
pub use val::Val;

use crate::{
    Array, Block, DType, FunctionId, Inst, Kind, Likelihood, Local, LocalId, Module, Op, Param,
    ParamId, Role, SharedId, Table, TableId, Update, Value, Values,
};
use draft::Draft;
use std::cell::RefCell;

/// Replaces an operation as it is built, or returns `None` to leave it.
pub(crate) type Rule = dyn Fn(&Builder, Op, &[Value]) -> Option<Value>;

/// Builds a [`Module`], starting in its kernel.
///
/// Methods take `&self`, so that [`Val`]s can share the builder. A type mistake panics: front
/// ends check what users write.
pub struct Builder {
    module: RefCell<Module>,
    draft: RefCell<Draft>,
    rule: Option<Box<Rule>>,
    shares_values: bool,
    /// What the lane trait says of the target's [tables](roundonce_core::lanes::Lanes::small_table).
    pub(crate) small_table: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// Every target reads a table of this many 32-bit entries cheaply.
    pub const USUAL_SMALL_TABLE: usize = 8;

    /// A builder that records exactly what it is given.
    pub fn new() -> Self {
        Self::with_rule(None, false)
    }

    /// A builder that applies `rule` to each operation, those that the rule builds included, and
    /// that may build a repeated instruction only once.
    pub(crate) fn with_rule(rule: Option<Box<Rule>>, shares_values: bool) -> Self {
        let (module, draft) = (RefCell::default(), RefCell::new(Draft::new()));
        Self { module, draft, rule, shares_values, small_table: Self::USUAL_SMALL_TABLE }
    }

    /// The finished module.
    pub fn finish(self) -> Module {
        Module { kernel: self.draft.into_inner().finish("", Values::new()), ..self.module.take() }
    }

    /// Declares the next parameter.
    pub fn param(&self, param: Param) -> ParamId {
        let params = &mut self.module.borrow_mut().params;
        params.push(param);
        ParamId(params.len() as u32 - 1)
    }

    /// Declares the next parameter as an array to read.
    pub fn input(&self, ty: DType) -> ParamId {
        self.param(Param { role: Role::Input, ty })
    }

    /// Declares the next parameter as an array to write.
    pub fn output(&self, ty: DType) -> ParamId {
        self.param(Param { role: Role::Output, ty })
    }

    /// Declares the next parameter as one value for all invocations.
    pub fn scalar(&self, ty: DType) -> ParamId {
        self.param(Param { role: Role::Scalar, ty })
    }

    /// Declares the next parameter as an array to index.
    pub fn buffer(&self, ty: DType) -> ParamId {
        self.param(Param { role: Role::Buffer, ty })
    }

    /// Declares a local array.
    pub fn local(&self, local: Local) -> LocalId {
        let locals = &mut self.module.borrow_mut().locals;
        locals.push(local);
        LocalId(locals.len() as u32 - 1)
    }

    /// The [scratch array](Module::scratch), which grows to at least this length. All its users share it.
    pub fn scratch(&self, wanted: Local) -> LocalId {
        let known = self.module.borrow().scratch;
        let id = known.unwrap_or_else(|| self.local(wanted));
        let module = &mut *self.module.borrow_mut();
        let local = &mut module.locals[id.index()];
        assert_eq!(local.ty, wanted.ty);
        (local.length, module.scratch) = (local.length.max(wanted.length), Some(id));
        id
    }

    /// A name that no function has yet.
    pub(crate) fn new_name(&self, stem: &str) -> String {
        format!("{stem}.{}", self.module.borrow().functions.len())
    }

    /// Declares an array that a group shares.
    pub fn shared(&self, array: Local) -> SharedId {
        let shared = &mut self.module.borrow_mut().shared;
        shared.push(array);
        SharedId(shared.len() as u32 - 1)
    }

    /// Declares a table, or finds an equal one.
    pub fn table(&self, table: Table) -> TableId {
        let tables = &mut self.module.borrow_mut().tables;
        let position = tables.iter().position(|known| *known == table).unwrap_or(tables.len());
        if position == tables.len() {
            tables.push(table);
        }
        TableId(position as u32)
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> DType {
        self.draft.borrow().function.ty(value)
    }

    /// The bit pattern of a value that is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.draft.borrow().function.constant(value)
    }

    /// The operation that defines a value, and its operands.
    pub(crate) fn definition(&self, value: Value) -> Option<(Op, [Value; 3])> {
        self.draft.borrow().definition(value)
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&self, ty: DType, bits: u64) -> Value {
        self.draft.borrow_mut().constant(ty, bits)
    }

    /// Applies an operation.
    pub fn op(&self, op: Op, args: &[Value]) -> Value {
        let result_type = self.draft.borrow().check(op, args);
        let replacement = self.rule.as_ref().and_then(|rule| rule(self, op, args));
        debug_assert!(replacement.is_none_or(|value| self.ty(value) == result_type), "{op:?}");
        replacement.unwrap_or_else(|| self.pure(Kind::Op(op), args, result_type))
    }

    /// This invocation's element of an input, or a scalar. Every load comes before any store.
    pub fn load(&self, param: ParamId) -> Value {
        let Param { role, ty } = self.module.borrow().params[param.index()];
        assert!(matches!(role, Role::Input | Role::Scalar), "a load from {role:?}");
        self.pure(Kind::Load(param), &[], ty)
    }

    /// Sets this invocation's element of an output.
    pub fn store(&self, param: ParamId, value: Value) {
        let expected = Param { role: Role::Output, ty: self.ty(value) };
        assert_eq!(self.module.borrow().params[param.index()], expected);
        self.push(Kind::Store(param), &[value], Vec::new(), &[]);
    }

    /// The entry of a table at `index` modulo its length.
    pub fn lookup(&self, table: TableId, index: Value) -> Value {
        let ty = self.module.borrow().tables[table.index()].ty;
        assert_eq!(self.ty(index), ty.unsigned());
        self.pure(Kind::Lookup(table), &[index], ty)
    }

    /// The invocation's number: [`Kind::Index`].
    pub fn index(&self) -> Value {
        self.pure(Kind::Index, &[], DType::U32)
    }

    /// An element where `enabled`, else zero: [`Kind::Read`].
    pub fn read(&self, array: Array, enabled: Value, index: Value) -> Value {
        let ty = self.module.borrow().element_type(array);
        assert_eq!(self.types(&[enabled, index]), [DType::Bool, DType::U32]);
        self.push(Kind::Read(array), &[enabled, index], Vec::new(), &[ty])[0]
    }

    /// Sets an element where `enabled`: [`Kind::Write`].
    pub fn write(&self, array: Array, enabled: Value, index: Value, value: Value) {
        self.change(Kind::Write(array), array, [enabled, index, value]);
    }

    /// Updates an element where `enabled`: [`Kind::Atomic`].
    pub fn atomic(
        &self,
        update: Update,
        buffer: ParamId,
        enabled: Value,
        index: Value,
        value: Value,
    ) {
        self.change(Kind::Atomic(update, buffer), Array::Buffer(buffer), [enabled, index, value]);
    }

    fn change(&self, kind: Kind, array: Array, args: [Value; 3]) {
        assert_eq!(
            self.types(&args),
            [DType::Bool, DType::U32, self.module.borrow().element_type(array)]
        );
        self.push(kind, &args, Vec::new(), &[]);
    }

    /// Waits for the rest of the group: [`Kind::Barrier`].
    pub fn barrier(&self) {
        self.push(Kind::Barrier, &[], Vec::new(), &[]);
    }

    /// Calls the host function that is passed as a parameter.
    pub fn host(&self, function: ParamId, args: &[Value]) -> Value {
        let Param { role, ty } = self.module.borrow().params[function.index()];
        assert_eq!(role, Role::Host);
        self.push(Kind::Host(function), args, Vec::new(), &[ty])[0]
    }

    /// An `if`. The closures build its two blocks and return what each yields.
    pub fn branch(
        &self,
        likelihood: Likelihood,
        condition: Value,
        then: impl FnOnce() -> Values,
        otherwise: impl FnOnce() -> Values,
    ) -> Values {
        assert_eq!(self.ty(condition), DType::Bool);
        if let (Some(bits), true) = (self.as_constant(condition), self.rule.is_some()) {
            return if bits != 0 { then() } else { otherwise() };
        }
        let blocks = vec![self.block(&[], |_| then()), self.block(&[], |_| otherwise())];
        let types = self.types(&blocks[0].yields);
        assert_eq!(types, self.types(&blocks[1].yields));
        self.push(Kind::If(likelihood), &[condition], blocks, &types)
    }

    /// A `loop`. `step` builds its block: it takes the state, and returns whether to go on
    /// followed by the next state.
    pub fn repeat(&self, start: &[Value], step: impl FnOnce(&[Value]) -> Values) -> Values {
        let types = self.types(start);
        let body = self.block(&types, step);
        assert_eq!(self.types(&body.yields).split_first(), Some((&DType::Bool, &types[..])));
        self.push(Kind::Loop, start, vec![body], &types)
    }

    /// The function with this name. If there is none yet, `body` builds it from its arguments and
    /// returns its results; it sees no value of its caller.
    pub fn function(
        &self,
        name: &str,
        params: &[DType],
        body: impl FnOnce(&[Value]) -> Values,
    ) -> FunctionId {
        let known = self.module.borrow().functions.iter().position(|known| known.name == name);
        let position = known.unwrap_or_else(|| {
            let caller = self.draft.replace(Draft::new());
            let params = self.draft.borrow_mut().add_params(params);
            let results = body(&params);
            let function = self.draft.replace(caller).finish(name, results);
            let functions = &mut self.module.borrow_mut().functions;
            functions.push(function);
            functions.len() - 1
        });
        FunctionId(position as u32)
    }

    /// Calls a function.
    pub fn call(&self, id: FunctionId, args: &[Value]) -> Values {
        let module = self.module.borrow();
        let callee = &module.functions[id.index()];
        let types = |values: &[Value]| values.iter().map(|&v| callee.ty(v)).collect::<Vec<_>>();
        assert_eq!(self.types(args), types(&callee.body.params), "arguments of {}", callee.name);
        self.push(Kind::Call(id), args, Vec::new(), &types(&callee.body.yields))
    }

    /// The types of some values.
    pub fn types(&self, values: &[Value]) -> Vec<DType> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    fn block(&self, params: &[DType], body: impl FnOnce(&[Value]) -> Values) -> Block {
        let params = self.draft.borrow_mut().open(params);
        let yields = body(&params);
        self.draft.borrow_mut().close(yields)
    }

    fn pure(&self, kind: Kind, args: &[Value], ty: DType) -> Value {
        self.draft.borrow_mut().pure(kind, args, ty, self.shares_values)
    }

    fn push(&self, kind: Kind, args: &[Value], blocks: Vec<Block>, types: &[DType]) -> Values {
        let mut draft = self.draft.borrow_mut();
        let results: Values = types.iter().map(|&ty| draft.function.new_value(ty)).collect();
        draft.push(Inst { kind, args: Values::from_slice(args), results: results.clone(), blocks });
        results
    }
}
