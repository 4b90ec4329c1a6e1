//! Comparisons of integers, in a form that `ptxas` cannot take for a minimum or a maximum.
//!
//! For sm_90 and sm_100, `ptxas` 12.8 to 13.2 join two integer minima or maxima into one `VIMNMX3`,
//! and can drop an operand's negation as they do: `max(max(b, -a), c)` becomes `max(b, a, c)`. See
//! <https://github.com/pytorch/pytorch/issues/190973>. They also find minima and maxima in `setp`
//! with `selp`, and negations in `0 - a` and `a * -1`, so leaving out `min` and `max` is not enough.
//!
//! So each comparison also requires a predicate that is true, though `ptxas` cannot tell. The machine's
//! comparison takes such an operand anyway. Every target gets this, since a driver compiles older
//! PTX for newer chips.

use crate::select::suffix;
use crate::writer::{Class, Reg, Writer, define};
use roundonce_ir::{DType, Op};

/// `a < b` or `a <= b`, for any use.
pub(crate) fn veiled(out: &mut Writer, op: Op, ty: DType, a: Reg, b: Reg) -> Reg {
    let (outcome, truth) = (plain(out, op, ty, a, b), out.opaque_truth());
    define!(out, Class::Pred, "and.pred", "{outcome}, {truth}")
}

/// The same, only for the branch that repeats a loop, which `ptxas` must understand to unroll it.
pub(crate) fn plain(out: &mut Writer, op: Op, ty: DType, a: Reg, b: Reg) -> Reg {
    let (test, suffix) = (if op == Op::Lt { "lt" } else { "le" }, suffix(ty));
    define!(out, Class::Pred, "setp.{test}.{suffix}", "{a}, {b}")
}
