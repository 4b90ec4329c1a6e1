//! Operations on a target that has no arithmetic in f32 or in f64.
//!
//! The other expansions lean on both formats. Whatever would reach a missing one goes straight to
//! integers here, so that no expansion leads back to itself.

use super::soft;
use crate::{DType, Op, Val};

/// Expands `op` if it needs a format that the target `lacks`, and no other expansion serves.
pub(super) fn expand<'b>(
    op: Op,
    args: &[Val<'b>],
    lacks: impl Fn(DType) -> bool,
) -> Option<Val<'b>> {
    use DType::{Bf16, Bool, F32, F64};
    let (a, b) = (args[0], args[args.len() - 1]);
    let ty = b.ty();
    // The 16-bit formats are computed in f32.
    let is_soft = |ty: DType| ty.is_float() && lacks(if ty == F64 { F64 } else { F32 });
    let calls = match op {
        Op::Cast(to, _) => match (ty, to) {
            (Bool, _) | (_, Bool) | (Bf16, F32) | (F32, Bf16) => false,
            // Casts with integers pass through f64.
            _ => {
                ty != to
                    && (is_soft(ty) || is_soft(to) || ty.is_float() != to.is_float() && lacks(F64))
            }
        },
        Op::IsNan if is_soft(ty) => return Some(is_nan(a)),
        Op::Eq | Op::Lt | Op::Le if is_soft(ty) => {
            return Some(rank(a).binary(op, rank(b)) & !(is_nan(a) | is_nan(b)));
        }
        Op::Ne if is_soft(ty) => return Some(!a.eq(b)),
        Op::Rem | Op::Round(_) => is_soft(ty),
        // Through f64, a compiler would see that they are those of f32, and use its faulty ones.
        Op::DIV | Op::SQRT if ty == F32 => true,
        // What f32 lacks is otherwise done in f64.
        _ => op.arithmetic_rounding().is_some() && (is_soft(ty) || ty == F32 && lacks(F64)),
    };
    calls.then(|| soft::call(op, args))
}

fn magnitude(a: Val<'_>) -> Val<'_> {
    a.peek() & a.format().magnitude_mask()
}

fn is_nan(a: Val<'_>) -> Val<'_> {
    magnitude(a).gt(a.format().infinity())
}

/// A signed integer that orders as the float does, with the two zeros equal.
fn rank(a: Val<'_>) -> Val<'_> {
    let magnitude = magnitude(a).signed();
    a.peek().signed().lt(0).select(-magnitude, magnitude)
}
