//! Float operations other than rounded arithmetic and casts.

use super::{apply_in, division, missing, soft};
use crate::{DType, Op, Rounding, Val};

pub(super) fn float<'b>(op: Op, args: &[Val<'b>]) -> Val<'b> {
    let (a, b) = (args[0], args[args.len() - 1]);
    let (ty, format) = (a.ty(), a.format());
    let is_nan = |x: Val<'b>| x.unary(Op::IsNan);
    match op {
        Op::Neg => (a.unsigned() ^ format.sign_mask()).bitcast(ty),
        Op::Abs => (a.unsigned() & format.magnitude_mask()).bitcast(ty),
        Op::CopySign => (a.abs().unsigned() | b.unsigned() & format.sign_mask()).bitcast(ty),
        Op::SignBit => a.signed().lt(0),
        Op::Peek => a.unsigned(),
        Op::Select | Op::Canonicalize => missing(op, ty),
        _ if ty.bits() == 16 => {
            let result = apply_in(DType::F32, op, args);
            // Where the result is exact, truncation is the cheapest way back.
            let exact = !matches!(op, Op::FloorDiv | Op::Mod);
            let mode = if exact { Rounding::TowardZero } else { Rounding::NearestEven };
            if result.ty() == DType::Bool { result } else { result.unary(Op::Cast(ty, mode)) }
        }
        Op::IsNan => a.ne(a),
        Op::IsInf => a.abs().eq(format.infinity()),
        Op::IsFinite => a.abs().lt(format.infinity()),
        Op::Min | Op::Max => {
            let (first, zeros) = if op == Op::Min { (a.lt(b), Op::Or) } else { (b.lt(a), Op::And) };
            let tie = a.peek().binary(zeros, b.peek()).bitcast(ty);
            a.eq(b).select(tie, (first | is_nan(a)).select(a, b)).unary(Op::Canonicalize)
        }
        Op::MinNumber | Op::MaxNumber => {
            let propagating = if op == Op::MinNumber { Op::Min } else { Op::Max };
            is_nan(a).select(b, a).binary(propagating, is_nan(b).select(a, b))
        }
        Op::Round(Rounding::NearestAway) => {
            // Adding a whole half would carry the float just below it up to 1.
            let almost_half = a.constant(format.one() - format.fraction_mask() - 2);
            let sign = a.peek() & format.sign_mask();
            (a + (sign | almost_half.peek()).bitcast(ty)).unary(Op::Round(Rounding::TowardZero))
        }
        Op::Round(_) => soft::call(op, args),
        Op::Rem => division::float_remainder(a, b),
        Op::FloorDiv => division::float_divmod(a, b).0,
        Op::Mod => division::float_divmod(a, b).1,
        _ => missing(op, ty),
    }
}
