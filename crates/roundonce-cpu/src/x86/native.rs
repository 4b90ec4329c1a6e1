//! The operations that instructions are selected for. Lowering builds the rest from them.

use super::Width;
use roundonce_ir::DType::*;
use roundonce_ir::{DType, Op, Rounding};

pub(super) fn is_native(width: Width, op: Op, ty: DType) -> bool {
    in_avx2(op, ty) || width == Width::Zmm && added_by_avx512(op, ty)
}

fn is_word(ty: DType) -> bool {
    ty.is_integer() && ty.bits() >= 32
}

fn in_hardware(mode: Rounding) -> bool {
    mode != Rounding::NearestAway
}

fn in_avx2(op: Op, ty: DType) -> bool {
    let (float, word, word32) = (matches!(ty, F32 | F64), is_word(ty), matches!(ty, I32 | U32));
    match op {
        Op::Add(mode) | Op::Sub(mode) => word || float && in_hardware(mode),
        Op::Mul(mode) => word32 || float && in_hardware(mode),
        Op::Div(mode) | Op::Sqrt(mode) | Op::Fma(mode) | Op::Round(mode) => {
            float && in_hardware(mode)
        }
        Op::Neg | Op::CopySign | Op::Canonicalize | Op::Peek => ty.is_float(),
        Op::Abs => ty.is_float() || ty == I32,
        Op::Min | Op::Max => float || word32,
        Op::Eq => float || ty.is_integer(),
        Op::Lt => float || ty.is_signed() || matches!(ty, U8 | U16),
        Op::Ne | Op::Le => float,
        Op::Not => ty == Bool,
        Op::And | Op::Or | Op::Xor | Op::Select | Op::MulHalves | Op::HighHalf => true,
        Op::Shl => word,
        Op::Shr => word && ty != I64,
        Op::Bitcast(to) if ty.is_float() || to.is_float() => ty.is_unsigned() || to.is_unsigned(),
        Op::Bitcast(_) => word,
        Op::Cast(to, mode) => match (ty, to) {
            (F16 | Bf16, F32) | (F32 | I32, F64) => true,
            (F32, F16) | (F64 | I32, F32) => in_hardware(mode),
            (F32 | F64, I32) => mode == Rounding::TowardZero,
            _ => ty.is_integer() && to.is_integer() && (ty.bits() == 32) != (to.bits() == 32),
        },
        _ => false,
    }
}

fn added_by_avx512(op: Op, ty: DType) -> bool {
    match op {
        Op::Mul(_) | Op::Min | Op::Max | Op::Shr | Op::LeadingZeros => is_word(ty),
        Op::Abs => ty == I64,
        Op::Ne | Op::Lt | Op::Le => ty.is_integer(),
        Op::Cast(F32 | F64, mode) => is_word(ty) && in_hardware(mode),
        Op::Cast(to, mode) => matches!(ty, F32 | F64) && is_word(to) && in_hardware(mode),
        _ => false,
    }
}
