//! The header for CUDA, whose functions are inline PTX.

use super::function::{Computation, Dialect, is_storage, word};
use super::statement::Statements;
use roundonce_ir::{DType, Kind, Module, Op};
use roundonce_math::entry_points::Type;

const PAIRS: &str = r#"ROUNDONCE_FUNCTION_ unsigned join(unsigned short low, unsigned short high) {
  unsigned pair;
  asm("mov.b32 %0, {%1, %2};" : "=r"(pair) : "h"(low), "h"(high));
  return pair;
}

ROUNDONCE_FUNCTION_ void split(unsigned pair, unsigned short &low, unsigned short &high) {
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pair));
}

"#;

#[derive(Default)]
pub struct Cuda {
    statements: Statements,
    /// The definitions of the functions that are not inlined.
    outlined: String,
}

impl Dialect for Cuda {
    const PROLOGUE: &str = include_str!("cuda.in");
    const BFLOAT16: &str = "__nv_bfloat16";
    const HAS_VECTORS: Option<&str> = None;

    fn compute(&mut self, Computation { row, name, module, inputs }: &Computation) -> String {
        let input = |&(name, ty): &(&str, Type)| {
            format!("\"{}\"({name}{})", constraint(ty), if is_storage(ty) { ".word" } else { "" })
        };
        let output = format!("\"={}\"(result)", constraint(row.result));
        let operands: Vec<_> = [output].into_iter().chain(inputs.iter().map(input)).collect();
        let statement = self.statements.write(module, row.result.elements == 2, &operands);
        if !is_long(module) {
            return statement;
        }
        let ty = word(row.result);
        let names: Vec<_> = inputs.iter().map(|&(name, _)| name).collect();
        let parameters: Vec<_> = names.iter().map(|name| format!("{ty} {name}")).collect();
        self.outlined += &format!(
            "inline __device__ __noinline__ {ty} {name}({}) {{\n  {ty} result;\n{statement}  return result;\n}}\n\n",
            parameters.join(", ")
        );
        format!("  result = detail::{name}({});\n", names.join(", "))
    }

    fn constant(ty: Type, bits: u64) -> String {
        let width = ty.element.bits();
        format!("  asm(\"mov.b{width} %0, {bits:#x};\" : \"={}\"(result));\n", constraint(ty))
    }

    fn detail(&self) -> String {
        PAIRS.to_owned() + &self.statements.tables() + &self.outlined
    }
}

/// Whether it is math in f64, a copy of which at each call would be slow to compile.
fn is_long(module: &Module) -> bool {
    let kernel = &module.kernel;
    kernel.body.insts.iter().any(|inst| {
        matches!(inst.kind, Kind::Op(Op::Math(..))) && kernel.ty(inst.results[0]) == DType::F64
    })
}

/// The kind of register that holds a type in an `asm` statement.
fn constraint(ty: Type) -> char {
    match word(ty) {
        "double" => 'd',
        "float" => 'f',
        "int" | "unsigned" => 'r',
        "unsigned short" => 'h',
        _ => 'l',
    }
}
