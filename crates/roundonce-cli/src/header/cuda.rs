//! The header for CUDA, whose functions are inline PTX.

use super::function::{Computation, Dialect, is_storage, word};
use super::statement::Statements;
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
pub struct Cuda(Statements);

impl Dialect for Cuda {
    const PROLOGUE: &str = include_str!("cuda.in");
    const BFLOAT16: &str = "__nv_bfloat16";
    const HAS_VECTORS: Option<&str> = None;

    fn compute(&mut self, Computation { row, module, inputs, .. }: &Computation) -> String {
        let input = |&(name, ty): &(&str, Type)| {
            format!("\"{}\"({name}{})", constraint(ty), if is_storage(ty) { ".word" } else { "" })
        };
        let output = format!("\"={}\"(result)", constraint(row.result));
        let operands: Vec<_> = [output].into_iter().chain(inputs.iter().map(input)).collect();
        self.0.write(module, row.result.elements == 2, &operands)
    }

    fn constant(ty: Type, bits: u64) -> String {
        let width = ty.element.bits();
        format!("  asm(\"mov.b{width} %0, {bits:#x};\" : \"={}\"(result));\n", constraint(ty))
    }

    fn detail(&self) -> String {
        PAIRS.to_owned() + &self.0.tables()
    }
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
