//! A kernel as the text of one CUDA inline assembly statement.

use crate::body::{Body, Lanes, Surroundings};
use crate::memory::Elements;
use crate::writer::{Class, Reg, Writer, define, emit};
use crate::{Chip, lower};
use roundonce_ir::{Array, DType, Module, ParamId, Role, Table, TableId};

/// The instructions of one invocation, which no compiler flag can change.
///
/// The operands `%0`, `%1`, … are the outputs, then the other parameters, then the generic address
/// of each table. Parameters have 16, 32 or 64 bits, in a register of that size.
#[derive(Clone, Debug)]
pub struct Inline {
    /// The template, in braces. A `%` starts an operand, and `%%` a special register.
    pub text: String,
    /// The constants that the caller must keep in global memory.
    pub tables: Vec<Table>,
}

impl Inline {
    /// Compiles a well-formed module that only computes, for one invocation.
    pub fn compile(module: &Module, fused: bool, chip: Chip) -> Self {
        Self::new(module, fused, chip, 1)
    }

    /// The same for two invocations of a module whose parameters all have a 16-bit float format.
    /// Each operand has 32 bits, with the first invocation in the lower half.
    pub fn compile_pair(module: &Module, fused: bool, chip: Chip) -> Self {
        Self::new(module, fused, chip, 2)
    }

    fn new(module: &Module, fused: bool, chip: Chip, invocations: usize) -> Self {
        let module = lower(module, fused, chip);
        let mut out = Writer::default();
        let operands = Operands { module: &module, paired: invocations == 2 };
        Body::new(&mut out, chip, &module, &module.kernel, &operands, invocations).kernel();
        Self { text: out.finish().replace("%nctaid", "%%nctaid"), tables: module.tables }
    }
}

struct Operands<'a> {
    module: &'a Module,
    paired: bool,
}

impl Operands<'_> {
    /// The number and the type of a parameter's operand.
    fn operand(&self, id: ParamId) -> (usize, DType) {
        let params = &self.module.params;
        let key = |index: usize| (params[index].role != Role::Output, index);
        let ty = params[id.index()].ty;
        assert!(
            ty.size() >= 2 && (!self.paired || Class::of(ty) == Class::B16),
            "no operand holds {ty}"
        );
        ((0..params.len()).filter(|&other| key(other) < key(id.index())).count(), ty)
    }
}

impl Surroundings for Operands<'_> {
    fn load(&self, out: &mut Writer, param: ParamId) -> Lanes {
        let (number, ty) = self.operand(param);
        let class = if self.paired { Class::B32 } else { Class::of(ty) };
        let register = match ty {
            DType::I16 => define!(out, class, "cvt.s32.s16", "%{number}"),
            DType::U16 => define!(out, class, "cvt.u32.u16", "%{number}"),
            _ => define!(out, class, "mov.{class}", "%{number}"),
        };
        if self.paired {
            Lanes::from_pairs(out, vec![register])
        } else {
            Lanes::new(vec![register])
        }
    }

    fn store(&self, out: &mut Writer, param: ParamId, lanes: &mut Lanes) {
        let (number, ty) = self.operand(param);
        let register = if self.paired { lanes.pairs(out)[0] } else { lanes.each[0] };
        match ty {
            DType::I16 | DType::U16 => emit!(out, "cvt.u16.u32 %{number}, {register}"),
            _ => emit!(out, "mov.{} %{number}, {register}", register.class()),
        }
    }

    fn index(&self, _: &mut Writer, _: usize) -> Reg {
        unreachable!("inline assembly is no launch")
    }

    fn array(&self, _: &mut Writer, _: Array) -> Elements {
        unreachable!("inline assembly has no memory")
    }

    fn table(&self, out: &mut Writer, table: TableId) -> Reg {
        define!(
            out,
            Class::B64,
            "cvta.to.global.u64",
            "%{}",
            self.module.params.len() + table.index()
        )
    }

    fn inlines_calls(&self) -> bool {
        true
    }
}
