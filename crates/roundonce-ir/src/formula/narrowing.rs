//! One operation whose result has a narrower format than its operands.
//!
//! Rounding to nearest twice goes wrong only where the first result is a tie of the narrow format.
//! There, on a cold path, the operation is rounded to odd instead.

use crate::passes::{odd_sum, to_odd};
use crate::{DType, Math, Op, Rounding, Val, math};
use roundonce_core::odd;

/// `op` on f32 or f64 operands, rounded once to `to`.
pub(super) fn rounded_once<'b>(op: Op, to: DType, args: &[Val<'b>]) -> Val<'b> {
    let (builder, from) = (args[0].builder, args[0].ty());
    let values = Vec::from_iter(args.iter().map(|arg| arg.value));
    let in_mode = |mode| builder.val(builder.op(op.with_rounding(mode), &values));
    let mode = op.rounding().unwrap_or_default();
    match (op, from) {
        _ if from == to => in_mode(mode),
        // Rounding twice in the same direction is rounding once.
        _ if !matches!(mode, Rounding::NearestEven | Rounding::NearestAway) => {
            in_mode(mode).unary(Op::Cast(to, mode))
        }
        // A power is often an exact tie, which the function's own test of f32 decides more cheaply.
        (Op::Math(function, _), DType::F32) if function.arity() == 2 => {
            math::in_format(function, mode, to, args)
        }
        _ => {
            let nearest = in_mode(Rounding::NearestEven);
            narrow(nearest, to, mode, || match (op, from) {
                (Op::Math(function, _), _) => odd_math(function, args),
                (_, DType::F32) => {
                    odd::narrow(builder, to_odd(DType::F64, op, mode, args).typed()).val()
                }
                (Op::Add(_), _) => odd_sum(args[0], args[1]),
                (Op::Sub(_), _) => odd_sum(args[0], -args[1]),
                _ => {
                    let (below, above) = (in_mode(Rounding::Down), in_mode(Rounding::Up));
                    (below.peek() & 1_u64).ne(0_u64).select(below, above)
                }
            })
        }
    }
}

/// Rounds to `to` in one of the nearest modes, given the result rounded to `nearest` and a way to
/// round it to `odd`, both in a format with at least two bits more.
pub(super) fn narrow<'b>(
    nearest: Val<'b>,
    to: DType,
    mode: Rounding,
    odd: impl FnOnce() -> Val<'b>,
) -> Val<'b> {
    let safe =
        if nearest.ty() == to { nearest } else { nearest.patch(may_be_tie(nearest, to), odd) };
    safe.unary(Op::Cast(to, mode))
}

/// True of every tie of `to`, and of some values below its least normal number.
fn may_be_tie(value: Val<'_>, to: DType) -> Val<'_> {
    let (wide, narrow) = (value.format(), to.format().expect("a float"));
    let half = 1_u64 << (wide.fraction_bits() - narrow.fraction_bits() - 1);
    let spare = value.peek() & (2 * half - 1);
    if wide.bias() == narrow.bias() {
        return spare.eq(half);
    }
    // Between subnormals, the ties end in even more zeros.
    let least_normal = (wide.bias() - narrow.bias() + 1) << wide.fraction_bits();
    spare.eq(half) | spare.eq(0_u64) & value.ne(0.0) & value.abs().lt(least_normal)
}

/// The function rounded to odd, in the format of its arguments.
fn odd_math<'b>(function: Math, args: &[Val<'b>]) -> Val<'b> {
    let (builder, ty) = (args[0].builder, args[0].ty());
    let wide = Vec::from_iter(args.iter().map(|arg| arg.cast(DType::F64).typed()));
    let bits = function.cold_stand_in(builder, &wide).odd(builder, args[0].format()).val();
    bits.cast(ty.unsigned()).bitcast(ty)
}
