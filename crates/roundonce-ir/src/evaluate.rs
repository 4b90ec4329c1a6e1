//! The definition of every operation, in integer arithmetic alone.

use crate::op::ones;
use crate::{DType, Format, Op, Rounding};
use roundonce_core::lanes::{Plain, Scalar};
use roundonce_core::soft;
use std::cmp::Ordering;

/// The result of `op` on operands of type `ty` (for a select, the type of the last two).
///
/// Operands and result are zero-extended bit patterns. [`Op::MulAdd`] fuses here.
///
/// # Panics
/// If the operation does not take that many operands, or that type.
pub fn evaluate(op: Op, ty: DType, args: &[u64]) -> u64 {
    let result_type = op.result_type(ty).unwrap_or_else(|| panic!("{op:?} does not take {ty}"));
    let order = || compare(ty, args[0], args[1]);
    let bits = match op {
        Op::Select => args[if args[0] != 0 { 1 } else { 2 }],
        Op::Math(function, mode) => crate::math::evaluate(function, mode, ty, args),
        Op::Bitcast(_) | Op::Peek => args[0],
        Op::Cast(to, mode) => cast(ty, to, mode, args[0]),
        Op::Eq => order().is_some_and(Ordering::is_eq).into(),
        Op::Ne => order().is_none_or(Ordering::is_ne).into(),
        Op::Lt => order().is_some_and(Ordering::is_lt).into(),
        Op::Le => order().is_some_and(Ordering::is_le).into(),
        Op::Gt => order().is_some_and(Ordering::is_gt).into(),
        Op::Ge => order().is_some_and(Ordering::is_ge).into(),
        _ => match ty.format() {
            Some(format) => float(op, format, args),
            None => integer(op, ty, args) as u64,
        },
    };
    bits & ones(result_type)
}

/// The number that an integer's or a `bool`'s pattern stands for.
fn number(ty: DType, bits: u64) -> i128 {
    let unused = 64 - ty.bits();
    if ty.is_signed() { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
}

/// A key that orders floats, with the two zeros equal.
fn rank(format: Format, bits: u64) -> i64 {
    let magnitude = (bits & format.magnitude_mask()) as i64;
    if bits & format.sign_mask() == 0 { magnitude } else { -magnitude }
}

fn compare(ty: DType, a: u64, b: u64) -> Option<Ordering> {
    match ty.format() {
        Some(format) if format.is_nan(a) || format.is_nan(b) => None,
        Some(format) => Some(rank(format, a).cmp(&rank(format, b))),
        None => Some(number(ty, a).cmp(&number(ty, b))),
    }
}

fn cast(from: DType, to: DType, mode: Rounding, a: u64) -> u64 {
    match (from.format(), to.format()) {
        (Some(from), _) if to == DType::Bool => (a & from.magnitude_mask() != 0).into(),
        (None, _) if to == DType::Bool => (a != 0).into(),
        (Some(from), Some(to)) => convert(from, to, mode, a),
        (Some(from), None) => {
            soft::to_integer(Scalar, from, to.is_signed(), to.bits(), mode, Plain(a)).bits.0
        }
        (None, Some(to)) => {
            let extended = Plain(number(from, a) as u64);
            soft::from_integer(Scalar, from.is_signed(), to, mode, extended).bits.0
        }
        (None, None) => number(from, a) as u64,
    }
}

fn convert(from: Format, to: Format, mode: Rounding, a: u64) -> u64 {
    soft::convert(Scalar, from, to, mode, Plain(a)).bits.0
}

fn integer(op: Op, ty: DType, args: &[u64]) -> i128 {
    let a = number(ty, args[0]);
    let b = args.get(1).map_or(0, |&bits| number(ty, bits));
    let width = i128::from(ty.bits());
    let count = if (0..width).contains(&b) { b } else { width };
    let rounds_up = || b != 0 && a % b != 0 && (a < 0) != (b < 0);
    match op {
        Op::Add(_) => a + b,
        Op::Sub(_) => a - b,
        Op::Mul(_) => a.wrapping_mul(b),
        Op::MulHigh => a.wrapping_mul(b) >> width,
        Op::MulHalves => (a & 0xffff_ffff) * (b & 0xffff_ffff),
        Op::Quot => a.checked_div(b).unwrap_or(0),
        Op::Rem => a.checked_rem(b).unwrap_or(0),
        Op::FloorDiv => a.checked_div(b).unwrap_or(0) - i128::from(rounds_up()),
        Op::Mod => a.checked_rem(b).unwrap_or(0) + if rounds_up() { b } else { 0 },
        Op::Pow if b < 0 && a.abs() != 1 => 0,
        Op::Pow => (0..64).rev().fold(1, |power: i128, bit| {
            power.wrapping_mul(power).wrapping_mul(if b >> bit & 1 == 1 { a } else { 1 })
        }),
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Min | Op::MinNumber => a.min(b),
        Op::Max | Op::MaxNumber => a.max(b),
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => a >> count,
        Op::LeadingZeros => i128::from(args[0].leading_zeros()) - (64 - width),
        Op::HighHalf => a >> 16,
        _ => unreachable!("{op:?} takes no integers"),
    }
}

fn float(op: Op, format: Format, args: &[u64]) -> u64 {
    let a = args[0];
    let arg = |position: usize| Plain(args[position]);
    let magnitude = a & format.magnitude_mask();
    match op {
        Op::Add(mode) => soft::add(Scalar, format, mode, arg(0), arg(1)).bits.0,
        Op::Sub(mode) => soft::sub(Scalar, format, mode, arg(0), arg(1)).bits.0,
        Op::Mul(mode) => soft::mul(Scalar, format, mode, arg(0), arg(1)).bits.0,
        Op::Div(mode) => soft::div(Scalar, format, mode, arg(0), arg(1)).bits.0,
        Op::Sqrt(mode) => soft::sqrt(Scalar, format, mode, arg(0)).bits.0,
        Op::Fma(mode) => soft::fma(Scalar, format, mode, arg(0), arg(1), arg(2)).bits.0,
        Op::MulAdd => float(Op::FMA, format, args),
        Op::Rem => soft::fmod(Scalar, format, arg(0), arg(1)).bits.0,
        Op::FloorDiv => divmod(format, a, args[1])[0],
        Op::Mod => divmod(format, a, args[1])[1],
        Op::Round(mode) => soft::round_to_integral(Scalar, format, mode, arg(0)).bits.0,
        Op::Neg => a ^ format.sign_mask(),
        Op::Abs => magnitude,
        Op::CopySign => magnitude | args[1] & format.sign_mask(),
        Op::Min | Op::Max | Op::MinNumber | Op::MaxNumber => extremum(op, format, a, args[1]),
        Op::IsNan => format.is_nan(a).into(),
        Op::IsInf => (magnitude == format.infinity()).into(),
        Op::IsFinite => (magnitude < format.infinity()).into(),
        Op::SignBit => (magnitude != a).into(),
        Op::Canonicalize if format.is_nan(a) => format.nan(),
        Op::Canonicalize => a,
        _ => unreachable!("{op:?} takes no floats"),
    }
}

fn extremum(op: Op, format: Format, a: u64, b: u64) -> u64 {
    let skips_nan = matches!(op, Op::MinNumber | Op::MaxNumber);
    let key = |bits: &u64| (rank(format, *bits), bits & format.sign_mask() == 0);
    match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if matches!(op, Op::Min | Op::MinNumber) => std::cmp::min_by_key(a, b, key),
        (false, false) => std::cmp::max_by_key(a, b, key),
        (false, true) if skips_nan => a,
        (true, false) if skips_nan => b,
        _ => format.nan(),
    }
}

/// NumPy's floor division and modulo.
fn divmod(format: Format, a: u64, b: u64) -> [u64; 2] {
    let nearest = Rounding::NearestEven;
    if format.bits() < 32 {
        let [a, b] = [a, b].map(|bits| convert(format, Format::F32, nearest, bits));
        return divmod(Format::F32, a, b).map(|bits| convert(Format::F32, format, nearest, bits));
    }
    let apply = |op, a, b| float(op, format, &[a, b]);
    let (one, ratio) = (format.one(), apply(Op::DIV, a, b));
    let mut remainder = apply(Op::Rem, a, b);
    if rank(format, b) == 0 || format.is_nan(remainder) {
        return [if rank(format, b) == 0 { ratio } else { remainder }, remainder];
    }
    let mut quotient = apply(Op::DIV, apply(Op::SUB, a, remainder), b);
    if rank(format, remainder) == 0 {
        remainder = b & format.sign_mask();
    } else if (remainder ^ b) & format.sign_mask() != 0 {
        (quotient, remainder) = (apply(Op::SUB, quotient, one), apply(Op::ADD, remainder, b));
    }
    if rank(format, quotient) == 0 {
        return [ratio & format.sign_mask(), remainder];
    }
    let floor = float(Op::Round(Rounding::Down), format, &[quotient]);
    let excess = apply(Op::SUB, quotient, floor);
    let above_half =
        !format.is_nan(excess) && rank(format, apply(Op::ADD, excess, excess)) > one as i64;
    [if above_half { apply(Op::ADD, floor, one) } else { floor }, remainder]
}
