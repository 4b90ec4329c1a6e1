//! Models a machine that does some operations differently.

use roundonce_ir::{Block, DType, Function, Inst, Kind, Module, Op, Value, Values};

/// Appends operations to a block.
pub struct Emitter<'a> {
    function: &'a mut Function,
    insts: Vec<Inst>,
}

impl Emitter<'_> {
    pub fn ty(&self, value: Value) -> DType {
        self.function.ty(value)
    }

    pub fn constant(&mut self, ty: DType, bits: u64) -> Value {
        self.function.new_constant(ty, bits)
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = op.result_type(self.ty(args[args.len() - 1])).unwrap();
        let result = self.function.new_value(ty);
        let (args, results) = (Values::from_slice(args), Values::from_slice(&[result]));
        self.insts.push(Inst { kind: Kind::Op(op), args, results, blocks: Vec::new() });
        result
    }
}

type Rule<'a> = &'a dyn Fn(&mut Emitter, Op, &[Value]) -> Option<Value>;

/// Replaces each operation for which `rule` emits something.
pub fn rewrite(module: &Module, rule: Rule) -> Module {
    let mut module = module.clone();
    for function in module.functions.iter_mut().chain([&mut module.kernel]) {
        let mut body = std::mem::take(&mut function.body);
        rewrite_block(function, &mut body, rule);
        function.body = body;
    }
    module
}

fn rewrite_block(function: &mut Function, block: &mut Block, rule: Rule) {
    let mut emitter = Emitter { function, insts: Vec::new() };
    for mut inst in block.insts.drain(..) {
        inst.blocks.iter_mut().for_each(|nested| rewrite_block(emitter.function, nested, rule));
        if let Kind::Op(op) = inst.kind
            && let Some(value) = rule(&mut emitter, op, &inst.args)
        {
            inst.kind = Kind::Op(Op::Bitcast(emitter.ty(value)));
            inst.args = Values::from_slice(&[value]);
        }
        emitter.insts.push(inst);
    }
    block.insts = emitter.insts;
}

/// Every computing operation but `canonicalize` gives a negative NaN with a payload.
pub fn with_odd_nans(module: &Module) -> Module {
    rewrite(module, &|emitter, op, args| {
        let ty = op.result_type(emitter.ty(args[args.len() - 1]))?;
        let format = ty.format().filter(|_| !op.moves_bits() && op != Op::Canonicalize)?;
        let result = emitter.op(op, args);
        let is_nan = emitter.op(Op::IsNan, &[result]);
        let odd = emitter.constant(ty, format.sign_mask() | format.nan() | 5);
        Some(emitter.op(Op::Select, &[is_nan, odd, result]))
    })
}
