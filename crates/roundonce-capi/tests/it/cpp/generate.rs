//! Writes the soft float's bf16 `fma` into `include/roundonce.hpp`, and checks that it is current.

use crate::header::{UPDATE, keep_current};
use roundonce_core::soft;
use roundonce_ir::{
    Block, Builder, DType, Format, Function, Inst, Kind, Module, Op, Rounding, Value, passes,
};
use std::collections::HashMap;

const OPERANDS: [&str; 3] = ["a", "b", "c"];

/// A kernel from three bit patterns to one, in integers alone.
fn soft_fma() -> Module {
    let builder = Builder::new();
    let [a, b, c] = OPERANDS.map(|_| builder.val(builder.load(builder.input(DType::U64))).typed());
    let outcome = soft::fma(&builder, Format::BF16, Rounding::NearestEven, a, b, c);
    builder.store(builder.output(DType::U64), outcome.bits.val().value);
    // C++ has no integer of 128 bits.
    passes::prepare(&builder.finish(), true, |op, _| op != Op::MulHigh)
}

/// Prints a kernel as the body of a C++ function. It panics on what the soft float does not use.
struct Printer<'a> {
    kernel: &'a Function,
    names: HashMap<Value, String>,
    text: String,
}

impl Printer<'_> {
    fn block(&mut self, block: &Block, depth: usize) {
        for inst in &block.insts {
            match inst.kind {
                Kind::Load(param) => {
                    self.names.insert(inst.results[0], OPERANDS[param.index()].into());
                }
                Kind::Op(op) => {
                    let (expression, variable) =
                        (self.expression(op, &inst.args), self.declare(inst.results[0]));
                    self.line(depth, &format!("const {variable} = {expression};"));
                }
                Kind::If(_) => self.branch(inst, depth),
                Kind::Store(_) => {
                    self.line(depth, &format!("return {};", self.operand(inst.args[0])));
                }
                other => panic!("no C++ is known for {other:?}"),
            }
        }
    }

    fn branch(&mut self, inst: &Inst, depth: usize) {
        for &result in &inst.results {
            let variable = self.declare(result);
            self.line(depth, &format!("{variable};"));
        }
        let openings = [format!("if ({}) {{", self.operand(inst.args[0])), "} else {".into()];
        for (opening, arm) in openings.iter().zip(&inst.blocks) {
            self.line(depth, opening);
            self.block(arm, depth + 1);
            for (&result, &value) in inst.results.iter().zip(&arm.yields) {
                let assignment = format!("{} = {};", self.operand(result), self.operand(value));
                self.line(depth + 1, &assignment);
            }
        }
        self.line(depth, "}");
    }

    /// Signed integers are only compared, since their overflow is undefined in C++.
    fn expression(&self, op: Op, args: &[Value]) -> String {
        let last = args[args.len() - 1];
        let (a, b) = (self.operand(args[0]), self.operand(last));
        let infix = |operator| format!("{a} {operator} {b}");
        let is_short_shift = self.kernel.constant(last).is_some_and(|count| count < 64);
        match (op, self.kernel.ty(last)) {
            (Op::Select, _) => format!("{a} ? {} : {b}", self.operand(args[1])),
            (Op::Cast(to, _) | Op::Bitcast(to), _) => format!("static_cast<{}>({a})", spell(to)),
            (Op::Eq, _) => infix("=="),
            (Op::Ne, _) | (Op::Xor, DType::Bool) => infix("!="),
            (Op::Lt, _) => infix("<"),
            (Op::Le, _) => infix("<="),
            (Op::Not, DType::Bool) => format!("!{a}"),
            (Op::And, DType::Bool) => infix("&&"),
            (Op::Or, DType::Bool) => infix("||"),
            (Op::Neg, DType::U64) => format!("0 - {a}"),
            (Op::Add(_), DType::U64) => infix("+"),
            (Op::Sub(_), DType::U64) => infix("-"),
            (Op::Mul(_), DType::U64) => infix("*"),
            (Op::And, DType::U64) => infix("&"),
            (Op::Or, DType::U64) => infix("|"),
            (Op::Xor, DType::U64) => infix("^"),
            (Op::Shl, DType::U64) if is_short_shift => infix("<<"),
            (Op::Shr, DType::U64) if is_short_shift => infix(">>"),
            (Op::Shl, DType::U64) => format!("shift_left({a}, {b})"),
            (Op::Shr, DType::U64) => format!("shift_right({a}, {b})"),
            (Op::LeadingZeros, DType::U64) => format!("leading_zeros({a})"),
            (Op::MulHalves, DType::U64) => format!("({a} & 0xffffffff) * ({b} & 0xffffffff)"),
            (op, ty) => panic!("no C++ is known for {op:?} on {ty}"),
        }
    }

    fn operand(&self, value: Value) -> String {
        match (self.kernel.constant(value), self.kernel.ty(value)) {
            (None, _) => self.names[&value].clone(),
            (Some(bits), DType::Bool) => (bits != 0).to_string(),
            (Some(bits), DType::I64) => (bits as i64).to_string(),
            (Some(bits @ ..128), _) => format!("{bits}u"),
            (Some(bits), _) => format!("{bits:#x}u"),
        }
    }

    /// Names a value, and gives its type and name.
    fn declare(&mut self, value: Value) -> String {
        let name = format!("v{}", self.names.len());
        let variable = format!("{} {name}", spell(self.kernel.ty(value)));
        self.names.insert(value, name);
        variable
    }

    fn line(&mut self, depth: usize, line: &str) {
        self.text += &format!("{}{line}\n", "    ".repeat(depth));
    }
}

fn spell(ty: DType) -> &'static str {
    match ty {
        DType::Bool => "bool",
        DType::U64 => "u64",
        DType::I64 => "i64",
        _ => panic!("the header does not compute in {ty}"),
    }
}

#[test]
fn header_has_the_current_soft_float() {
    let kernel = &soft_fma().kernel;
    let mut printer = Printer { kernel, names: HashMap::new(), text: String::new() };
    printer.block(&kernel.body, 1);
    let committed = include_str!("../../../include/roundonce.hpp");
    let (before, rest) = committed.split_once("// BEGIN GENERATED").unwrap();
    let (_, after) = rest.split_once("// END GENERATED").unwrap();
    let current = format!(
        "{before}// BEGIN GENERATED from roundonce_core::soft::fma by `{UPDATE}`.\n\
         inline u64 soft_fma(u64 a, u64 b, u64 c) {{\n{}}}\n// END GENERATED{after}",
        printer.text
    );
    keep_current("roundonce.hpp", &current);
}
