//! Copies a module through a builder, whose rule may rewrite each operation on the way.

use crate::float_state::with_default;
use crate::{Block, Builder, DType, Function, FunctionId, Kind, Module, TableId, Value, Values};
use std::cell::Cell;

pub(super) fn rebuild(module: &Module, builder: Builder) -> Module {
    // The math functions derive some constants with the host's floats as they are expanded.
    with_default(|| copy(module, builder))
}

fn copy(module: &Module, builder: Builder) -> Module {
    for &param in &module.params {
        builder.param(param);
    }
    for (number, &local) in module.locals.iter().enumerate() {
        _ = if module.clears(number) { builder.local(local) } else { builder.scratch(local) };
    }
    for &array in &module.shared {
        builder.shared(array);
    }
    let tables: Vec<_> = module.tables.iter().map(|table| builder.table(table.clone())).collect();
    let mut functions = Vec::new();
    for function in &module.functions {
        let params: Vec<DType> = function.body.params.iter().map(|&v| function.ty(v)).collect();
        let copier = Copier::new(&builder, function, &tables, &functions);
        let id =
            builder.function(&function.name, &params, |args| copier.block(&function.body, args));
        functions.push(id);
    }
    Copier::new(&builder, &module.kernel, &tables, &functions).block(&module.kernel.body, &[]);
    builder.finish()
}

/// The copying of one function.
struct Copier<'a> {
    builder: &'a Builder,
    source: &'a Function,
    tables: &'a [TableId],
    functions: &'a [FunctionId],
    values: Vec<Cell<Value>>,
}

impl<'a> Copier<'a> {
    fn new(
        builder: &'a Builder,
        source: &'a Function,
        tables: &'a [TableId],
        functions: &'a [FunctionId],
    ) -> Self {
        let values = vec![Cell::new(Value(u32::MAX)); source.value_count()];
        Self { builder, source, tables, functions, values }
    }

    fn get(&self, values: &[Value]) -> Values {
        let copy = |&value: &Value| match self.source.constant(value) {
            Some(bits) => self.builder.constant(self.source.ty(value), bits),
            None => self.values[value.index()].get(),
        };
        values.iter().map(copy).collect()
    }

    fn set(&self, values: &[Value], copies: &[Value]) {
        values.iter().zip(copies).for_each(|(value, &copy)| self.values[value.index()].set(copy));
    }

    fn block(&self, block: &Block, params: &[Value]) -> Values {
        let builder = self.builder;
        self.set(&block.params, params);
        for inst in &block.insts {
            let args = self.get(&inst.args);
            let define = |copies: &[Value]| self.set(&inst.results, copies);
            let inner =
                |position: usize, params: &[Value]| self.block(&inst.blocks[position], params);
            match inst.kind {
                Kind::Op(op) => define(&[builder.op(op, &args)]),
                Kind::Load(param) => define(&[builder.load(param)]),
                Kind::Store(param) => builder.store(param, args[0]),
                Kind::Index => define(&[builder.index()]),
                Kind::Barrier => builder.barrier(),
                Kind::Read(array) => define(&[builder.read(array, args[0], args[1])]),
                Kind::Write(array) => builder.write(array, args[0], args[1], args[2]),
                Kind::Atomic(update, buffer) => {
                    builder.atomic(update, buffer, args[0], args[1], args[2])
                }
                Kind::Host(function) => define(&[builder.host(function, &args)]),
                Kind::Lookup(table) => {
                    define(&[builder.lookup(self.tables[table.index()], args[0])])
                }
                Kind::Call(function) => {
                    define(&builder.call(self.functions[function.index()], &args))
                }
                Kind::If(likelihood) => {
                    define(&builder.branch(
                        likelihood,
                        args[0],
                        || inner(0, &[]),
                        || inner(1, &[]),
                    ));
                }
                Kind::Loop => define(&builder.repeat(&args, |state| inner(0, state))),
            }
        }
        self.get(&block.yields)
    }
}
