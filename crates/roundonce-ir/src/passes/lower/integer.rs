//! Integer and `bool` operations.

use super::{apply_in, division, missing, promoted, small_to_f64};
use crate::op::ones;
use crate::{DType, Op, Val, Values};

pub(super) fn boolean<'b>(op: Op, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    match op {
        Op::Eq => !(a ^ b),
        Op::Ne => a ^ b,
        Op::Lt => !a & b,
        Op::Le => !a | b,
        Op::Min | Op::MinNumber => a & b,
        Op::Max | Op::MaxNumber => a | b,
        _ => missing(op, DType::Bool),
    }
}

pub(super) fn integer<'b>(op: Op, args: &[Val<'b>]) -> Val<'b> {
    let (a, b) = (args[0], args[args.len() - 1]);
    let ty = a.ty();
    let width = u64::from(ty.bits());
    match op {
        Op::LeadingZeros if ty.is_signed() => a.unsigned().unary(op).signed(),
        Op::LeadingZeros if width < 32 => (a.cast(DType::U32).unary(op) - (32 - width)).cast(ty),
        Op::MulHigh if width < 32 => (apply_in(DType::U32, Op::MUL, args) >> width).cast(ty),
        _ if width < 32 => {
            let result = apply_in(promoted(ty), op, args);
            if result.ty() == DType::Bool { result } else { result.cast(ty) }
        }
        Op::Neg => a.constant(0) - a,
        Op::Not => a ^ ones(ty),
        Op::Abs if ty.is_unsigned() => a,
        Op::Abs => a.lt(0).select(-a, a),
        Op::Ne => !a.eq(b),
        Op::Le => !b.lt(a),
        Op::Lt if ty.is_unsigned() => {
            (a ^ 1 << (width - 1)).signed().lt((b ^ 1 << (width - 1)).signed())
        }
        Op::Min => a.lt(b).select(a, b),
        Op::Max => a.lt(b).select(b, a),
        Op::MinNumber => a.min(b),
        Op::MaxNumber => a.max(b),
        Op::Shr if ty.is_signed() => {
            let fill = a.lt(0).select(a.constant(ones(ty)), 0);
            ((a ^ fill).unsigned() >> b.unsigned()).signed() ^ fill
        }
        Op::Mul(_) if width == 64 => low_product(a.unsigned(), b.unsigned()).bitcast(ty),
        Op::MulHigh if width == 64 => high_product(a, b),
        Op::MulHigh => (apply_in(DType::U64, Op::MulHalves, args) >> 32).cast(ty),
        Op::LeadingZeros if width == 64 => leading_zeros_64(a),
        Op::LeadingZeros => leading_zeros_32(a),
        Op::Pow => power(a, b),
        Op::Quot | Op::Rem | Op::FloorDiv | Op::Mod => division::integer(op, a, b),
        _ => missing(op, ty),
    }
}

fn halves<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    a.binary(Op::MulHalves, b)
}

fn low_product<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    halves(a, b) + ((halves(a >> 32, b) + halves(a, b >> 32)) << 32)
}

fn high_product<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let first = halves(a >> 32, b) + (halves(a, b) >> 32);
    let second = halves(a, b >> 32) + (first & 0xffff_ffff);
    halves(a >> 32, b >> 32) + (first >> 32) + (second >> 32)
}

/// Reads the count off the exponent of the number as a float.
fn leading_zeros_32(a: Val<'_>) -> Val<'_> {
    // With a zero soon after the leading one, rounding cannot carry into the exponent.
    let exponent = (a & !(a >> 8)).signed().cast(DType::F32).peek() >> 23;
    (exponent.constant(127 + 31) - exponent).signed().max(0).min(32).unsigned()
}

fn leading_zeros_64(a: Val<'_>) -> Val<'_> {
    let in_low_half = (a >> 32).eq(0);
    let exponent = small_to_f64(in_low_half.select(a, a >> 32)).peek() >> 52;
    a.eq(0).select(a.constant(64), in_low_half.select(a.constant(1023 + 63), 1023 + 31) - exponent)
}

fn power<'b>(base: Val<'b>, exponent: Val<'b>) -> Val<'b> {
    let builder = base.builder;
    let step = |[power, square, bits]: [Val<'b>; 3]| {
        [(bits & 1).eq(0).select(power, power * square), square * square, bits >> 1]
    };
    let start = [base.constant(1), base, exponent.unsigned()];
    let power = match exponent.as_constant() {
        Some(bits) => (0..64 - bits.leading_zeros()).fold(start, |state, _| step(state))[0],
        None => builder.val(
            builder.repeat(&start.map(|val| val.value), |state| {
                let next = step(std::array::from_fn(|i| builder.val(state[i])));
                [next[2].ne(0)].iter().chain(&next).map(|val| val.value).collect::<Values>()
            })[0],
        ),
    };
    if base.ty().is_unsigned() {
        return power;
    }
    (exponent.lt(0) & base.abs().ne(1)).select(power.constant(0), power)
}
