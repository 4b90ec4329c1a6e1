//! Instruction selection for two elements of a 16-bit format in one register.

use crate::writer::{Class, Reg, Writer, define};
use crate::{Chip, select};
use roundonce_ir::{DType, Op, Rounding};

/// How an operation handles two elements at once.
pub(crate) enum Pairing {
    /// Pairs in, a pair out.
    Within,
    /// Two f32 in, a pair out.
    Narrowing,
    /// A pair in, two f32 out.
    Widening,
}

pub(crate) fn pairing(chip: Chip, op: Op, ty: DType) -> Option<Pairing> {
    match (op, ty) {
        (
            Op::Cast(DType::F16 | DType::Bf16, Rounding::NearestEven | Rounding::TowardZero),
            DType::F32,
        ) => (chip.number() >= 80).then_some(Pairing::Narrowing),
        (Op::Cast(..), DType::Bf16) => Some(Pairing::Widening),
        (Op::Select | Op::Cast(..) | Op::Bitcast(_) | Op::Peek, _) => None,
        (_, DType::F16 | DType::Bf16) => Some(Pairing::Within),
        _ => None,
    }
}

pub(crate) fn within(out: &mut Writer, chip: Chip, op: Op, ty: DType, args: &[Reg]) -> Reg {
    if op != Op::Canonicalize {
        return select::float(out, chip, op, ty, args);
    }
    let format = ty.format().expect("a float");
    let (pair, each) = (args[0], |bits: u64| bits * 0x1_0001);
    // Only a NaN carries into its sign bit here, and `prmt` spreads that bit over the half.
    let magnitudes =
        define!(out, Class::B32, "and.b32", "{pair}, {:#x}", each(format.magnitude_mask()));
    let carries =
        define!(out, Class::B32, "add.u32", "{magnitudes}, {:#x}", each(format.fraction_mask()));
    let nans = define!(out, Class::B32, "prmt.b32", "{carries}, 0, 0xbb99");
    let difference = define!(out, Class::B32, "xor.b32", "{pair}, {:#x}", each(format.nan()));
    let change = define!(out, Class::B32, "and.b32", "{difference}, {nans}");
    define!(out, Class::B32, "xor.b32", "{pair}, {change}")
}

pub(crate) fn narrow(out: &mut Writer, op: Op, low: Reg, high: Reg) -> Reg {
    let Op::Cast(to, mode) = op else { unreachable!("only a cast narrows") };
    let mode = select::modifier(mode);
    // The first operand goes to the upper half.
    define!(out, Class::B32, "cvt.{mode}.{to}x2.f32", "{high}, {low}")
}

pub(crate) fn widen(out: &mut Writer, pair: Reg) -> [Reg; 2] {
    [
        define!(out, Class::B32, "shl.b32", "{pair}, 16"),
        define!(out, Class::B32, "and.b32", "{pair}, 0xffff0000"),
    ]
}
