//! The statements of one function: control flow and memory.
//!
//! Each value is a variable `vN`. Parameter N of the module is `pN`, a local array `lN` and a shared
//! one `sN`. In a kernel, `i` is the number of the invocation.

use crate::types::{literal, word};
use crate::unit::{NAME, Names, Unit};
use roundonce_ir::{Array, Block, Function, Inst, Kind, Module, Role, Value};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

/// How the module's parameters are given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// An array is a pointer, and a scalar is a `ulong` with its bits.
    Kernel,
    /// An input is a value, and the one output is returned.
    Function,
}

pub(crate) struct Body<'a> {
    pub unit: &'a mut Unit,
    pub module: &'a Module,
    names: &'a Names,
    pub function: &'a Function,
    form: Form,
    text: String,
    depth: usize,
}

impl<'a> Body<'a> {
    pub fn new(
        unit: &'a mut Unit,
        module: &'a Module,
        names: &'a Names,
        function: &'a Function,
        form: Form,
    ) -> Self {
        Self { unit, module, names, function, form, text: String::new(), depth: 1 }
    }

    /// The definition of one of the module's functions. It returns its first result, and takes a
    /// pointer for each of the others.
    pub fn definition(self) -> String {
        let Block { params, yields, .. } = &self.function.body;
        let (result, others) = match yields.split_first() {
            Some((&first, others)) => (self.c_type(first), others),
            None => ("void", &[][..]),
        };
        let values = params.iter().map(|&param| self.declaration(param));
        let pointers =
            others.iter().enumerate().map(|(k, &other)| format!("{} *r{k}", self.c_type(other)));
        let parameters = Vec::from_iter(values.chain(pointers)).join(", ");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        format!("static inline {result} {NAME}({parameters}) {}", self.finish(""))
    }

    /// The function's braces, with `preamble` and then its statements between them.
    pub fn finish(mut self, preamble: &str) -> String {
        let body = &self.function.body;
        self.statements(body);
        if let Some((&first, others)) = body.yields.split_first() {
            for (k, &other) in others.iter().enumerate() {
                self.line(format!("*r{k} = {};", self.value(other)));
            }
            self.line(format!("return {};", self.value(first)));
        }
        // Within the braces, the pragma leaves alone any code that includes this.
        format!("{{\n#pragma OPENCL FP_CONTRACT OFF\n{preamble}{}}}\n", self.text)
    }

    pub fn value(&self, value: Value) -> String {
        match self.function.constant(value) {
            Some(bits) => self.unit.abilities.constant(self.function.ty(value), bits),
            None => format!("v{}", value.0),
        }
    }

    pub fn bits(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.function.constant(value) {
            Some(bits) => literal(ty, bits),
            None => self.unit.abilities.bits_of(ty, &self.value(value)),
        }
    }

    fn c_type(&self, value: Value) -> &'static str {
        self.unit.abilities.c_type(self.function.ty(value))
    }

    fn declaration(&self, value: Value) -> String {
        format!("{} v{}", self.c_type(value), value.0)
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line.as_ref(), "\n"]));
    }

    fn define(&mut self, value: Value, expression: &str) {
        self.line(format!("{} = {expression};", self.declaration(value)));
    }

    fn define_by_bits(&mut self, value: Value, bits: &str) {
        self.define(value, &self.unit.abilities.value_of(self.function.ty(value), bits));
    }

    fn declare(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.line(self.declaration(value) + ";"));
    }

    fn assign(&mut self, targets: &[Value], sources: &[Value]) {
        for (&target, &source) in targets.iter().zip(sources) {
            self.line(format!("v{} = {};", target.0, self.value(source)));
        }
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    fn statements(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.instruction(inst));
    }

    fn instruction(&mut self, Inst { kind, args, results, blocks }: &Inst) {
        match *kind {
            Kind::Op(op) => {
                let expression = self.operation(op, args);
                self.define(results[0], &expression);
            }
            Kind::Load(id) => {
                let param = self.module.params[id.index()];
                match (self.form, param.role) {
                    (Form::Function, _) => self.define(results[0], &format!("p{}", id.0)),
                    (_, Role::Scalar) => {
                        self.define_by_bits(results[0], &format!("({})p{}", word(param.ty), id.0))
                    }
                    _ => self.define_by_bits(results[0], &format!("p{}[i]", id.0)),
                }
            }
            Kind::Store(id) => self.line(match self.form {
                Form::Kernel => format!("p{}[i] = {};", id.0, self.bits(args[0])),
                Form::Function => format!("return {};", self.value(args[0])),
            }),
            Kind::Lookup(id) => {
                let last = self.module.tables[id.index()].entries.len() - 1;
                let (table, index) = (&self.names.tables[id.index()], self.value(args[0]));
                self.define_by_bits(results[0], &format!("{table}[{index} & {last}]"));
            }
            Kind::Index => self.define(results[0], "(uint)i"),
            Kind::Read(array) => {
                let element = self.element(array, args[1]);
                let bits = match self.function.constant(args[0]) {
                    Some(1) => element,
                    _ => format!("{} ? {element} : 0", self.value(args[0])),
                };
                self.define_by_bits(results[0], &bits);
            }
            Kind::Write(array) => {
                let write = format!("{} = {};", self.element(array, args[1]), self.bits(args[2]));
                self.guarded(args[0], &write);
            }
            Kind::Atomic(update, id) => {
                let element = self.element(Array::Buffer(id), args[1]);
                let statement = self.atomic(update, &element, args[2]);
                self.guarded(args[0], &statement);
            }
            Kind::Barrier => self.line(BARRIER),
            Kind::Call(id) => self.call(&self.names.functions[id.index()], args, results),
            Kind::If(_) => self.branch(args[0], blocks, results),
            Kind::Loop => self.repeat(args, &blocks[0], results),
            Kind::Host(_) => unreachable!("a kernel that calls the host is refused"),
        }
    }

    fn element(&self, array: Array, index: Value) -> String {
        let (letter, number) = match array {
            Array::Buffer(id) => ('p', id.0),
            Array::Local(id) => ('l', id.0),
            Array::Shared(id) => ('s', id.0),
        };
        format!("{letter}{number}[{}]", self.value(index))
    }

    fn guarded(&mut self, enabled: Value, statement: &str) {
        match self.function.constant(enabled) {
            Some(1) => self.line(statement),
            _ => self.line(format!("if ({}) {statement}", self.value(enabled))),
        }
    }

    fn call(&mut self, name: &str, args: &[Value], results: &[Value]) {
        // A function has no effect but its results.
        let Some((&first, others)) = results.split_first() else { return };
        self.declare(others);
        let pointers = others.iter().map(|other| format!("&v{}", other.0));
        let args = Vec::from_iter(args.iter().map(|&arg| self.value(arg)).chain(pointers));
        self.define(first, &format!("{name}({})", args.join(", ")));
    }

    fn branch(&mut self, condition: Value, arms: &[Block], results: &[Value]) {
        self.declare(results);
        let openings = [format!("if ({}) {{", self.value(condition)), "} else {".into()];
        for (opening, arm) in openings.iter().zip(arms) {
            self.line(opening);
            self.indented(|body| {
                body.statements(arm);
                body.assign(results, &arm.yields);
            });
        }
        self.line("}");
    }

    /// The next state passes through the results, since it may be a permutation of the last.
    fn repeat(&mut self, start: &[Value], round: &Block, results: &[Value]) {
        for (&result, &first) in results.iter().zip(start) {
            self.define(result, &self.value(first));
        }
        self.line("for (;;) {");
        self.indented(|body| {
            for (&param, &result) in round.params.iter().zip(results) {
                body.define(param, &body.value(result));
            }
            if diverges_before_barrier(round.insts.iter()) {
                body.line(BARRIER);
            }
            body.statements(round);
            if diverges_before_barrier(round.insts.iter().rev()) {
                body.line(BARRIER);
            }
            body.assign(results, &round.yields[1..]);
            body.line(format!("if (!{}) break;", body.value(round.yields[0])));
        });
        self.line("}");
    }
}

/// Whether a group comes to a barrier in these instructions, and may part ways before it.
///
/// At either end of a loop's body, an optimiser may merge such control flow into the loop's own. PoCL
/// then assumes that the whole group takes each edge of that loop together, and gives wrong results.
/// A barrier at that end keeps the two apart.
fn diverges_before_barrier<'a>(insts: impl Iterator<Item = &'a Inst>) -> bool {
    let mut has_diverged = false;
    for inst in insts {
        let mut waits = inst.kind == Kind::Barrier;
        inst.blocks.iter().for_each(|it| it.walk(&mut |it| waits |= it.kind == Kind::Barrier));
        if waits {
            return has_diverged;
        }
        has_diverged |= !inst.blocks.is_empty();
    }
    false
}
