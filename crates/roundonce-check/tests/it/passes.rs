//! No pass changes a result: the suite runs on the interpreter, through each of them.

use crate::rewrite::with_odd_nans;
use roundonce_check::math::{Extent, Subject};
use roundonce_check::{Report, Suite, conformance_tests, reference};
use roundonce_ir::{DType, Executable, Kind, Module, Op, Rounding, passes, verify};

type Compiled = Result<Box<dyn Executable>, String>;

fn verified(module: Module) -> Result<Module, String> {
    verify(&module).map(|()| module).map_err(|error| error.to_string())
}

/// The fewest operations that [`passes::Native`] allows a target to have, and the math functions,
/// which are made of the rest and take minutes to interpret without `fma`.
fn fewest(op: Op, ty: DType) -> bool {
    use DType::*;
    let is_word = |ty: DType| ty.is_integer() && ty.bits() >= 32;
    let (word, float) = (is_word(ty), matches!(ty, F32 | F64));
    match op {
        Op::Select | Op::Canonicalize | Op::MulHalves | Op::Math(..) => true,
        Op::ADD | Op::SUB | Op::Eq => word || float,
        Op::MUL => float || word && ty.bits() == 32,
        Op::DIV | Op::SQRT | Op::Ne | Op::Le | Op::Peek => float,
        Op::Lt => float || word && ty.is_signed(),
        Op::And | Op::Or | Op::Xor => word || ty == Bool,
        Op::Not => ty == Bool,
        Op::Shl => word,
        Op::Shr => word && ty.is_unsigned(),
        Op::Cast(to, _) if ty.is_integer() && to.is_integer() => {
            (ty.bits() == 32) != (to.bits() == 32)
        }
        Op::Cast(to @ (F32 | F64), Rounding::NearestEven) => ty == I32 || float && ty != to,
        Op::Cast(I32, Rounding::TowardZero) => float,
        Op::Bitcast(to) => {
            ty.is_unsigned() != to.is_unsigned()
                && (ty.bits() >= 32 || ty.is_float() || to.is_float())
        }
        _ => false,
    }
}

/// The interpreter as a machine that has only `native` operations, and NaNs of its own.
fn machine(module: &Module, fused: bool, native: fn(Op, DType) -> bool) -> Compiled {
    let prepared = verified(passes::prepare(module, fused, native))?;
    for function in prepared.functions.iter().chain([&prepared.kernel]) {
        function.body.walk(&mut |inst| {
            if let Kind::Op(op) = inst.kind {
                let ty = function.ty(inst.args[inst.args.len() - 1]);
                assert!(op != Op::MulAdd && native(op, ty), "{op} on {ty} is left");
            }
        });
    }
    reference(&with_odd_nans(&prepared), !fused)
}

mod one_by_one {
    use super::*;

    fn compile(module: &Module, fused: bool) -> Compiled {
        let module = verified(passes::resolve_mul_add(module, fused))?;
        let module = verified(passes::fold_constants(&module))?;
        let mut module = verified(passes::share_subexpressions(&module))?;
        passes::remove_dead_code(&mut module);
        let mut module = verified(module)?;
        passes::defer_nans(&mut module);
        reference(&with_odd_nans(&verified(module)?), !fused)
    }

    conformance_tests!(compile; without "math.");
}

mod poorest_target {
    use super::*;

    conformance_tests!(|module, fused| machine(module, fused, fewest); without "math.");
}

/// So that a machine without AVX-512 tests them too.
#[test]
fn the_first_tries_with_larger_tables_match_the_oracle() {
    let prepared = |module: &Module, entries| {
        passes::prepare_for_tables(module, true, entries, |op, _| !matches!(op, Op::Math(..)))
    };
    let differs = |it: &Subject| {
        it.ty == DType::F32 && prepared(&it.kernel(), 32).tables != prepared(&it.kernel(), 8).tables
    };
    let backend = |module: &Module, fused| reference(&with_odd_nans(&prepared(module, 32)), fused);
    let suite = Suite::new(&backend);
    let report: Report =
        Subject::all().filter(differs).map(|it| suite.math(it, Extent::Sample)).sum();
    report.assert_passed();
    assert_eq!(report.kernels, 14);
}
