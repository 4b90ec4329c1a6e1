//! A function under construction.

use crate::op::ones;
use crate::{Block, DType, Function, Inst, Kind, Op, Value, Values};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// An instruction with one result and no effect. Unused operands are `Value(0)`.
type Expression = (Kind, [Value; 3]);

pub(super) struct Draft {
    pub function: Function,
    current: Block,
    /// The blocks around the current one, each with the length of `shared_order` at its entry.
    outer: Vec<(Block, usize)>,
    constants: FxHashMap<(DType, u64), Value>,
    definitions: Vec<Option<(Op, [Value; 3])>>,
    /// The expressions whose results are visible in the current block.
    shared: FxHashMap<Expression, Value>,
    shared_order: Vec<Expression>,
}

impl Draft {
    pub fn new() -> Self {
        Self {
            function: Function::default(),
            current: Block::default(),
            outer: Vec::new(),
            constants: FxHashMap::default(),
            definitions: Vec::new(),
            shared: FxHashMap::default(),
            shared_order: Vec::new(),
        }
    }

    pub fn finish(mut self, name: &str, yields: Values) -> Function {
        self.function.name = name.to_owned();
        self.function.body = Block { yields, ..self.current };
        self.function
    }

    pub fn add_params(&mut self, types: &[DType]) -> Values {
        self.current.params = types.iter().map(|&ty| self.function.new_value(ty)).collect();
        self.current.params.clone()
    }

    pub fn open(&mut self, params: &[DType]) -> Values {
        self.outer.push((std::mem::take(&mut self.current), self.shared_order.len()));
        self.add_params(params)
    }

    pub fn close(&mut self, yields: Values) -> Block {
        let (outer, shared_before) = self.outer.pop().expect("a block is open");
        for expression in self.shared_order.drain(shared_before..) {
            self.shared.remove(&expression);
        }
        Block { yields, ..std::mem::replace(&mut self.current, outer) }
    }

    pub fn constant(&mut self, ty: DType, bits: u64) -> Value {
        let known = self.constants.entry((ty, bits & ones(ty)));
        *known.or_insert_with(|| self.function.new_constant(ty, bits))
    }

    pub fn definition(&self, value: Value) -> Option<(Op, [Value; 3])> {
        *self.definitions.get(value.index())?
    }

    /// The result type of an operation; panics if the operands do not fit.
    pub fn check(&self, op: Op, args: &[Value]) -> DType {
        let mut types = [DType::Bool; 3];
        types.iter_mut().zip(args).for_each(|(ty, &arg)| *ty = self.function.ty(arg));
        let types = &types[..args.len()];
        op.check(types).unwrap_or_else(|| panic!("{op:?} does not take {types:?}"))
    }

    pub fn push(&mut self, inst: Inst) {
        self.current.insts.push(inst);
    }

    pub fn pure(&mut self, kind: Kind, args: &[Value], ty: DType, share: bool) -> Value {
        let operands = std::array::from_fn(|i| args.get(i).copied().unwrap_or(Value(0)));
        let result = Value(self.function.value_count() as u32);
        if share {
            match self.shared.entry((kind, operands)) {
                Entry::Occupied(known) => return *known.get(),
                Entry::Vacant(entry) => entry.insert(result),
            };
            if !self.outer.is_empty() {
                self.shared_order.push((kind, operands));
            }
        }
        self.function.new_value(ty);
        if let Kind::Op(op) = kind {
            self.definitions.resize(result.index(), None);
            self.definitions.push(Some((op, operands)));
        }
        let results = Values::from_slice(&[result]);
        self.push(Inst { kind, args: Values::from_slice(args), results, blocks: Vec::new() });
        result
    }
}
