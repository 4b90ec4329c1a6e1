//! Quotients and remainders, of integers and of floats.

use super::{TWO_TO_52, soft};
use crate::{DType, Op, Rounding, Val};

pub(super) fn integer<'b>(op: Op, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let signed = a.ty().is_signed();
    let (quotient, remainder) = (|| a.binary(Op::Quot, b), || a.binary(Op::Rem, b));
    let rounded_up = || remainder().ne(0) & (a ^ b).lt(0);
    match op {
        Op::Quot if signed => {
            let magnitude = a.abs().unsigned().binary(Op::Quot, b.abs().unsigned()).signed();
            (a ^ b).lt(0).select(-magnitude, magnitude)
        }
        Op::Quot if a.ty() == DType::U32 => b.eq(0).select(a.constant(0), quotient_32(a, b)),
        Op::Quot => b.eq(0).select(a.constant(0), quotient_64(a, b)),
        Op::Rem => b.eq(0).select(a.constant(0), a - quotient() * b),
        Op::FloorDiv if signed => quotient() - rounded_up().cast(a.ty()),
        Op::Mod if signed => remainder() + rounded_up().select(b, 0),
        Op::FloorDiv => quotient(),
        _ => remainder(),
    }
}

/// A quotient of 32-bit numbers is too far from the next integer for f64 to round up to it.
fn quotient_32<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let whole = (a.cast(DType::F64) / b.cast(DType::F64)).unary(Op::Round(Rounding::Down));
    (whole + TWO_TO_52).peek().cast(DType::U32)
}

/// Two estimates that each fall short by under 2^-49 leave at most one `b` in the remainder.
fn quotient_64<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let divisor = b.cast(DType::F64);
    let reciprocal = divisor.constant(1.0 - 4.0 * f64::EPSILON) / divisor;
    let estimate = |remainder: Val<'b>| {
        (remainder.cast(DType::F64) * reciprocal).unary(Op::Cast(DType::U64, Rounding::TowardZero))
    };
    let coarse = estimate(a);
    let fine = coarse + estimate(a - coarse * b);
    fine + (a - fine * b).ge(b).cast(DType::U64)
}

/// C's `fmod`, in f32 or f64.
pub(super) fn float_remainder<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let (x, y) = (a.abs(), b.abs());
    // While integers are exact, this is the true quotient or one more, and the fma is exact.
    let quotient = (x / y).unary(Op::Round(Rounding::TowardZero));
    let excess = (-quotient).fma(y, x);
    let magnitude = x.lt(y).select(x, excess.lt(0.0).select(excess + y, excess));
    let usual = magnitude.copysign(a).unary(Op::Canonicalize);

    let huge = quotient.ge((1_u64 << a.format().fraction_bits()) as f64) & y.ne(0.0);
    usual.patch(huge, || soft::call(Op::Rem, &[a, b]))
}

/// NumPy's floor division and modulo, in f32 or f64.
pub(super) fn float_divmod<'b>(a: Val<'b>, b: Val<'b>) -> (Val<'b>, Val<'b>) {
    let (ratio, remainder) = (a / b, a.binary(Op::Rem, b));
    let (zero, exact) = (a.constant(0.0), remainder.eq(0.0));
    let wrong_sign = !exact & (remainder.lt(0.0) ^ b.lt(0.0));
    let modulo = exact.select(zero.copysign(b), wrong_sign.select(remainder + b, remainder));

    let quotient = (a - remainder) / b;
    let quotient = wrong_sign.select(quotient - 1.0, quotient);
    let floor = quotient.unary(Op::Round(Rounding::Down));
    let nearest = (quotient - floor).gt(0.5).select(floor + 1.0, floor);
    (b.eq(0.0).select(ratio, quotient.eq(0.0).select(zero.copysign(ratio), nearest)), modulo)
}
