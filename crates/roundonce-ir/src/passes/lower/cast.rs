//! Casts between all types.

use super::arithmetic::odd_sum;
use super::{missing, promoted, small_to_f64, soft};
use crate::op::ones;
use crate::{DType, Op, Rounding, Val};
use roundonce_core::odd;

pub(super) fn bitcast(a: Val<'_>, to: DType) -> Val<'_> {
    match a.ty() {
        from if from == to => a,
        from if from.is_integer() && to.is_integer() && to.bits() < 32 => a.cast(to),
        from if from.is_unsigned() || to.is_unsigned() => missing(Op::Bitcast(to), from),
        _ => a.unsigned().bitcast(to),
    }
}

pub(super) fn cast(a: Val<'_>, to: DType, mode: Rounding) -> Val<'_> {
    let from = a.ty();
    if from == to {
        return if to.is_float() { a.unary(Op::Canonicalize) } else { a };
    }
    if from == DType::Bool {
        return a.select(a.builder.bits(to, to.format().map_or(1, |format| format.one())), 0);
    }
    match (from.is_float(), to.is_float()) {
        _ if to == DType::Bool => a.ne(0),
        _ if mode != Rounding::NearestEven && is_exact(from, to) => a.cast(to),
        (false, false) if from.bits() == to.bits() && to.bits() >= 32 => a.bitcast(to),
        (false, false) if from.bits() != 32 && to.bits() != 32 => a.cast(promoted(from)).cast(to),
        (false, false) => missing(Op::Cast(to, mode), from),
        (false, true) => from_integer(a, to, mode),
        (true, false) => to_integer(a, to, mode),
        (true, true) => between_floats(a, to, mode),
    }
}

/// Whether the mode cannot matter.
fn is_exact(from: DType, to: DType) -> bool {
    match (from.format(), to.format()) {
        (Some(from), Some(to)) => to.contains(from),
        (None, Some(to)) => from.bits() <= to.fraction_bits() + 1,
        (from, None) => from.is_none(),
    }
}

fn between_floats(a: Val<'_>, to: DType, mode: Rounding) -> Val<'_> {
    let (builder, op) = (a.builder, Op::Cast(to, mode));
    match (a.ty(), to) {
        (DType::Bf16, DType::F32) => {
            (a.peek().cast(DType::U32) << 16).bitcast(to).unary(Op::Canonicalize)
        }
        (DType::F32, DType::Bf16) => {
            let bits = a.unary(Op::Canonicalize).unsigned().typed();
            odd::round_upper_half(builder, mode, bits).val().unary(Op::HighHalf)
        }
        (DType::F32, _) | (_, DType::F32) => soft::call(op, &[a]),
        (DType::F64, _) => odd::narrow(builder, a.typed()).val().unary(op),
        _ => a.cast(DType::F32).unary(op),
    }
}

fn from_integer(a: Val<'_>, to: DType, mode: Rounding) -> Val<'_> {
    let op = Op::Cast(to, mode);
    let via = |exact: Val<'_>| if exact.ty() == to { exact.value } else { exact.unary(op).value };
    let result = match a.ty() {
        DType::I64 | DType::U64 => {
            // Each half converts exactly. The upper one is offset to make it unsigned.
            let offset = if a.ty().is_signed() { 1_u64 << 31 } else { 0 };
            let high = small_to_f64((a.unsigned() >> 32) ^ offset);
            let high = if offset == 0 { high } else { high - offset as f64 } * (1_u64 << 32) as f64;
            let low = small_to_f64(a.unsigned() & 0xffff_ffff);
            via(if to == DType::F64 { high.binary(Op::Add(mode), low) } else { odd_sum(high, low) })
        }
        DType::U32 => via(small_to_f64(a.cast(DType::U64))),
        DType::I32 if to == DType::F64 => missing(op, DType::I32),
        DType::I32 => via(a.cast(DType::F64)),
        _ => via(a.cast(DType::I32).cast(if to == DType::F64 { to } else { DType::F32 })),
    };
    a.builder.val(result)
}

fn to_integer(a: Val<'_>, to: DType, mode: Rounding) -> Val<'_> {
    let truncate = |to| Op::Cast(to, Rounding::TowardZero);
    if a.ty().bits() == 16 {
        return a.cast(DType::F32).unary(Op::Cast(to, mode));
    }
    if mode != Rounding::TowardZero {
        return a.unary(Op::Round(mode)).unary(truncate(to));
    }
    let largest = ones(to) >> u32::from(to.is_signed());
    match to {
        DType::I32 => missing(truncate(to), a.ty()),
        _ if to.bits() < 32 => {
            let smallest = if to.is_signed() { !largest } else { 0 };
            a.unary(truncate(DType::I32)).min(largest).max(smallest).cast(to)
        }
        DType::U32 => a.unary(truncate(DType::U64)).min(largest).cast(to),
        _ if a.ty() == DType::F32 => a.cast(DType::F64).unary(truncate(to)),
        _ => {
            // The significand moves down from the top of the word, and right out of it below 1.
            let bits = a.abs().peek();
            let magnitude = (bits << 11 | 1 << 63) >> (bits.constant(1023 + 63) - (bits >> 52));
            let (magnitude, limit) = (magnitude.bitcast(to), largest as f64);
            let (negative, smallest) =
                if to.is_signed() { (-magnitude, !largest) } else { (magnitude.constant(0), 0) };
            let in_range = a.lt(0.0).select(negative, magnitude);
            let above_smallest = a.le(-limit).select(magnitude.constant(smallest), in_range);
            a.ge(limit).select(magnitude.constant(largest), above_smallest)
        }
    }
}
