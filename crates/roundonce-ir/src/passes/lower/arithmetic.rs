//! Add, sub, mul, div, sqrt and fma, in formats and rounding modes that a target lacks.

use super::{apply_in, soft};
use crate::{DType, Op, Rounding, Val};
use roundonce_core::odd;

pub(super) fn arithmetic<'b>(op: Op, mode: Rounding, args: &[Val<'b>], has_fma: bool) -> Val<'b> {
    let ty = args[0].ty();
    let directed = !matches!(mode, Rounding::NearestEven | Rounding::NearestAway);
    let wide = match (ty, op) {
        (DType::F64, _) => return soft::call(op, args),
        (DType::F32, _) => to_odd(DType::F64, op, mode, args),
        // Rounding twice in the same direction is rounding once.
        _ if directed => apply_in(DType::F32, op, args),
        (DType::Bf16, Op::Fma(_)) if has_fma => {
            let [a, b, c] = [0, 1, 2].map(|i| args[i].cast(DType::F32).typed());
            odd::bf16_fma(args[0].builder, a, b, c).val()
        }
        (DType::Bf16, Op::Fma(_)) => to_odd(DType::F64, op, mode, args),
        (_, Op::Fma(_)) => to_odd(DType::F32, op, mode, args),
        // With more than twice the precision, a sum, product, quotient or root that was rounded to
        // nearest is a tie of the narrow format only if it is exact.
        _ => apply_in(DType::F32, op.with_rounding(Rounding::NearestEven), args),
    };
    wide.unary(Op::Cast(ty, mode))
}

/// A result in `wide`, which holds every product of the operands, that narrows rightly in `mode`.
pub(crate) fn to_odd<'b>(wide: DType, op: Op, mode: Rounding, args: &[Val<'b>]) -> Val<'b> {
    let arg = |position: usize| args[position].cast(wide);
    let (a, b) = match op {
        Op::Add(_) => (arg(0), arg(1)),
        Op::Sub(_) => (arg(0), -arg(1)),
        Op::Fma(_) => (arg(0) * arg(1), arg(2)),
        // An inexact quotient or root is not a value of the narrow format either.
        _ => return apply_in(wide, op.with_rounding(Rounding::NearestEven), args),
    };
    // Only when rounding down do opposite terms cancel to -0.
    if mode == Rounding::Down { -odd_sum(-a, -b) } else { odd_sum(a, b) }
}

pub(crate) fn odd_sum<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    match a.ty() {
        DType::F32 => odd::sum(a.builder, a.typed::<f32>(), b.typed()).val(),
        _ => odd::sum(a.builder, a.typed::<f64>(), b.typed()).val(),
    }
}
