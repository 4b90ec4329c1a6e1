//! The self-test on made-up devices: the interpreter, with one operation in place of another.

use super::*;
use roundonce_ir::{Block, Function, Kind, Op, Rounding};
use roundonce_opencl_c::Code;

fn replace(block: &mut Block, types: &Function, (op, ty, faulty): (Op, DType, Op)) {
    for inst in &mut block.insts {
        if inst.kind == Kind::Op(op) && types.ty(inst.args[0]) == ty {
            inst.kind = Kind::Op(faulty);
        }
        inst.blocks.iter_mut().for_each(|inner| replace(inner, types, (op, ty, faulty)));
    }
}

/// The shortcomings of a device that does `faulty` when it is asked for `op` on `ty`.
fn verdict(op: Op, ty: DType, faulty: Op) -> Result<Vec<String>> {
    let found = find(Vec::new(), |module, abilities, columns| {
        let mut module = Code::compile(module, true, abilities)?.lowered().clone();
        for function in module.functions.iter_mut().chain([&mut module.kernel]) {
            let types = function.clone();
            replace(&mut function.body, &types, (op, ty, faulty));
        }
        interpret(&roundonce_ir::passes::resolve_mul_add(&module, false), columns);
        Ok(())
    });
    Ok(found?.iter().map(Shortcoming::to_string).collect())
}

#[test]
fn a_sound_device_has_no_shortcomings() {
    assert_eq!(verdict(Op::ADD, DType::F32, Op::ADD), Ok(Vec::new()));
}

#[test]
fn only_what_is_faulty_is_left_to_software() {
    use {DType::*, Rounding::*};
    let cases = [
        (Op::FMA, F32, Op::MulAdd, "f32 fma (`fma` in f32 is wrong)"),
        (Op::FMA, F64, Op::Fma(NearestAway), "f64 fma (`fma` in f64 is wrong)"),
        (Op::DIV, F32, Op::Div(TowardZero), "f32 division (a quotient in f32 is wrong)"),
        (Op::SQRT, F64, Op::Sqrt(Up), "f64 square root (a root in f64 is wrong)"),
        (Op::ADD, F64, Op::Add(NearestAway), "f64 arithmetic (a sum in f64 is wrong)"),
        (Op::Lt, F32, Op::Le, "f32 arithmetic (a comparison in f32 is wrong)"),
        (
            Op::Round(NearestEven),
            F32,
            Op::Round(NearestAway),
            "f32 rounding to integers (rounding in f32 is wrong)",
        ),
        (
            Op::Cast(F16, NearestEven),
            F32,
            Op::Cast(F16, NearestAway),
            "casts between f32 and f16 (a cast in f32 is wrong)",
        ),
    ];
    for (op, ty, faulty, expected) in cases {
        assert_eq!(verdict(op, ty, faulty).unwrap(), [expected]);
    }
}

#[test]
fn a_device_with_wrong_integers_is_refused() {
    let error = verdict(Op::MulHigh, DType::U32, Op::MUL).unwrap_err();
    assert_eq!(error.to_string(), "the device fails its self-test: a product in u32 is wrong");
}

#[test]
fn a_compiler_that_fails_on_f64_loses_only_that() {
    let double = Ability::Arithmetic(DType::F64);
    let found = find(Vec::new(), |module, abilities, columns| {
        if abilities.has(double) {
            return Err(Error::Build("no double".into()));
        }
        interpret(Code::compile(module, true, abilities)?.lowered(), columns);
        Ok(())
    });
    assert_eq!(
        found.unwrap(),
        [Shortcoming { ability: double, reason: "it does not compile".into() }]
    );
}
