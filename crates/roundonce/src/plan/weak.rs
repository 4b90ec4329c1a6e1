//! Arithmetic on weak numbers, and their one rounding to a type.
//!
//! Floats go through the soft float, even to be compared, so the caller's floating-point state
//! cannot show.

use crate::error::Span;
use crate::graph::functions::{OnIntegers, Rule};
use crate::number::widen;
use crate::{DType, Error, ErrorKind, Number, Result, Warning};
use roundonce_core::{Format, Rounding};
use roundonce_ir::{Formula, Math, Op, evaluate, evaluate_lerp, evaluate_whole_power};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

const ONE: u64 = Format::F64.one();
const TWO: u64 = 2.0f64.to_bits();

fn in_f64(op: Op, operands: &[u64]) -> u64 {
    evaluate(op, DType::F64, operands)
}

fn float(bits: u64) -> Number {
    Number::Float(f64::from_bits(bits))
}

fn integer(number: Number) -> Option<i128> {
    match number {
        Number::Bool(value) => Some(value.into()),
        Number::Int(value) => Some(value),
        Number::Float(_) | Number::Complex(..) => None,
    }
}

fn f64_bits(number: Number) -> u64 {
    match number {
        // The planner takes a complex number apart first.
        Number::Float(value) | Number::Complex(value, _) => value.to_bits(),
        Number::Bool(value) => ONE * u64::from(value),
        Number::Int(value) => integer_to_float(value, DType::F64, Rounding::NearestEven),
    }
}

pub(crate) fn to_f64(number: Number) -> f64 {
    f64::from_bits(f64_bits(number))
}

pub(super) fn is_two(number: Number) -> bool {
    f64_bits(number) == TWO
}

fn is_nonzero(number: Number) -> bool {
    f64_bits(number) & Format::F64.magnitude_mask() != 0
}

fn integer_to_float(value: i128, dtype: DType, mode: Rounding) -> u64 {
    // Rounding to odd at 63 bits keeps all that a later rounding to 53 or fewer can tell.
    let excess = 65u32.saturating_sub(value.unsigned_abs().leading_zeros());
    let odd = value >> excess | i128::from(value & ((1 << excess) - 1) != 0);
    let bits = evaluate(Op::Cast(dtype, mode), DType::I64, &[odd as u64]);
    if excess == 0 {
        return bits;
    }
    let scale = ONE + (u64::from(excess) << Format::F64.fraction_bits());
    in_f64(Op::Cast(dtype, mode), &[in_f64(Op::MUL, &[widen(dtype, bits).to_bits(), scale])])
}

/// The values of an integer type.
pub(super) fn range(dtype: DType) -> RangeInclusive<i128> {
    let count = 1i128 << dtype.bits();
    let lowest = if dtype.is_signed() { -count / 2 } else { 0 };
    lowest..=lowest + count - 1
}

/// Whether a float type holds this integer exactly.
pub(super) fn holds(dtype: DType, value: i128) -> bool {
    let [below, above] =
        [Rounding::Down, Rounding::Up].map(|mode| integer_to_float(value, dtype, mode));
    below == above
}

/// An `i64` that gives the same power of any float. From 2^63 on, only the sign and the parity show.
fn exponent_bits(exponent: i128) -> u64 {
    let even = (exponent & !1).clamp(i64::MIN.into(), (i64::MAX - 1).into());
    (even | exponent & 1) as u64
}

/// Why a weak number takes a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Conversion {
    /// It met an operand of that type, or is a result.
    Meeting(DType),
    Cast(DType, Rounding),
    /// It is the whole exponent of a float.
    Exponent,
    /// It is the `q` of a quantile.
    Share,
}

impl Conversion {
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::Meeting(dtype) | Self::Cast(dtype, _) => dtype,
            Self::Exponent => DType::I64,
            Self::Share => DType::F64,
        }
    }

    /// The bits of `number` in the type.
    #[inline]
    pub(super) fn apply(self, number: Number) -> Result<u64> {
        let (dtype, mode) = match self {
            Self::Meeting(DType::F64) => return Ok(f64_bits(number)),
            Self::Meeting(dtype) => (dtype, Rounding::NearestEven),
            Self::Cast(dtype, mode) => (dtype, mode),
            Self::Exponent => return Ok(exponent_bits(integer(number).unwrap_or_default())),
            Self::Share if f64_bits(number) <= ONE || !is_nonzero(number) => {
                return Ok(f64_bits(number) & Format::F64.magnitude_mask());
            }
            Self::Share => {
                return Err(Error::new(
                    ErrorKind::Value,
                    format!("`q` is {number}, and must be from 0 to 1"),
                ));
            }
        };
        let Some(value) = integer(number) else {
            return Ok(in_f64(Op::Cast(dtype, mode), &[f64_bits(number)]));
        };
        match dtype {
            DType::Bool => Ok((value != 0).into()),
            _ if dtype.is_float() => Ok(integer_to_float(value, dtype, mode)),
            _ if range(dtype).contains(&value) => {
                Ok(value as u64 & u64::MAX >> (64 - dtype.bits()))
            }
            _ => {
                let (lowest, highest) = range(dtype).into_inner();
                let message = format!("{value} does not fit {dtype} ({lowest} to {highest})");
                Err(Error::new(ErrorKind::Range, message).with_help(match self {
                    Self::Meeting(_) => "cast the other operand to a wider type, or use a float",
                    _ => "cast it to a wider type",
                }))
            }
        }
    }

    /// The warning, if `number`, written as `text`, became 0, 1 or infinity without being asked to.
    pub(super) fn warning(self, number: Number, text: &str, span: Span) -> Option<Warning> {
        let Self::Meeting(dtype) = self else { return None };
        let became = collapsed(number, dtype)?;
        let subject = match text.parse::<f64>() {
            Ok(_) if !text.starts_with(char::is_alphabetic) => text.to_owned(),
            _ => format!("`{text}`, which is {number},"),
        };
        let wider = if collapsed(number, DType::F32).is_some() { DType::F64 } else { DType::F32 };
        let help = format!("set `compute` to {wider} to keep it");
        Some(Warning::new(format!("{subject} became {became} in {dtype}"), help, span))
    }
}

fn collapsed(number: Number, dtype: DType) -> Option<String> {
    let (format, exact) = (dtype.format()?, f64_bits(number));
    let bits = Conversion::Meeting(dtype).apply(number).ok()?;
    let name = match bits & format.magnitude_mask() {
        0 => "0",
        magnitude if magnitude == format.one() => "1",
        magnitude if magnitude == format.infinity() => "infinity",
        _ => return None,
    };
    let sign = if bits & format.sign_mask() == 0 { "" } else { "-" };
    (widen(dtype, bits).to_bits() != exact).then(|| format!("{sign}{name}"))
}

/// Whether the host computes a function of weak operands, which is then weak itself.
pub(super) fn stays_weak(rule: Rule) -> bool {
    use Rule::*;
    !matches!(
        rule,
        Cast(_)
            | Bitcast
            | Reduce(_)
            | Sweep(..)
            | Rearrange(_)
            | Contract(_)
            | Clip
            | Sign
            | Random(_)
            | Exact
            | Complex(_)
    )
}

/// Applies a function that [`stays_weak`]. `mul_add` rounds twice: the caller makes it `fma` to fuse.
pub(super) fn apply(rule: Rule, rounding: Option<Rounding>, operands: &[Number]) -> Result<Number> {
    let all_bools = |numbers: &[Number]| numbers.iter().all(|n| matches!(n, Number::Bool(_)));
    let integers: Option<SmallVec<[i128; 3]>> = operands.iter().map(|&n| integer(n)).collect();
    let of_floats = |op: Op| {
        let bits: SmallVec<[u64; 3]> = operands.iter().map(|&n| f64_bits(n)).collect();
        match in_f64(op.with_rounding(rounding.unwrap_or_default()), &bits) {
            result if op.result_type(DType::F64) == Some(DType::Bool) => Number::Bool(result != 0),
            result => float(result),
        }
    };
    let logical = |op| {
        let truths: SmallVec<[u64; 2]> = operands.iter().map(|&n| is_nonzero(n).into()).collect();
        Number::Bool(evaluate(op, DType::Bool, &truths) != 0)
    };
    let exactly = |op, integers: &[i128]| of_integers(op, integers).ok_or_else(too_large);

    Ok(match (rule, integers) {
        (Rule::Logical(op), _) => logical(op),
        (Rule::Elementwise(op @ (Op::And | Op::Or | Op::Xor | Op::Not), ..), _)
            if all_bools(operands) =>
        {
            logical(op)
        }
        (Rule::Elementwise(Op::MulAdd, ..), None) => {
            let [a, b, c] = [0, 1, 2].map(|index| f64_bits(operands[index]));
            float(in_f64(Op::ADD, &[in_f64(Op::MUL, &[a, b]), c]))
        }
        (Rule::Elementwise(op, ..) | Rule::Compare(op), None) => of_floats(op),
        (Rule::Compare(op), Some(integers)) => {
            let order = integers[0].cmp(&integers[1]) as i64;
            Number::Bool(evaluate(op, DType::I64, &[order as u64, 0]) != 0)
        }
        (Rule::Elementwise(op, on_integers, _), Some(integers)) => match on_integers {
            OnIntegers::Same | OnIntegers::Only(_) | OnIntegers::ProductThenSum => {
                Number::Int(exactly(op, &integers)?)
            }
            OnIntegers::Unchanged => Number::Int(integers[0]),
            _ => of_floats(op),
        },
        (Rule::Square, Some(integers)) => Number::Int(exactly(Op::Pow, &[integers[0], 2])?),
        (Rule::Square, None) => {
            float(in_f64(Op::Mul(rounding.unwrap_or_default()), &[f64_bits(operands[0]); 2]))
        }
        (Rule::Power, Some(integers)) if integers[1] >= 0 => {
            Number::Int(exactly(Op::Pow, &integers)?)
        }
        // The same bits as `pow`, for far less work on each call.
        (Rule::Power, _) if is_two(operands[1]) => apply(Rule::Square, rounding, &operands[..1])?,
        (Rule::Power, _) => match integer(operands[1]).filter(|&n| !holds(DType::F64, n)) {
            Some(n) => float(evaluate_whole_power(
                rounding.unwrap_or_default(),
                [f64_bits(operands[0]), exponent_bits(n)],
            )),
            None => of_floats(Op::math(Math::Pow)),
        },
        (Rule::Rounded(Formula::Decimals(decimals)), Some(integers)) => {
            let unit = 10_i128.pow(decimals.min(0).unsigned_abs().into());
            let (units, rest) = (integers[0].div_euclid(unit), integers[0].rem_euclid(unit));
            Number::Int(
                (units + i128::from(2 * rest + (units & 1) > unit))
                    .checked_mul(unit)
                    .ok_or_else(too_large)?,
            )
        }
        (Rule::Rounded(formula), _) if formula != Formula::Lerp => {
            float(formula.evaluate(&Vec::from_iter(operands.iter().map(|&it| f64_bits(it)))))
        }
        (Rule::Rounded(_), _) => {
            float(evaluate_lerp([0, 1, 2].map(|index| f64_bits(operands[index]))))
        }
        (Rule::Where, _) => {
            let (choices, chosen) =
                (&operands[1..], operands[2 - usize::from(is_nonzero(operands[0]))]);
            match integer(chosen).filter(|_| choices.iter().all(|&n| integer(n).is_some())) {
                _ if all_bools(choices) => chosen,
                Some(value) => Number::Int(value),
                None => float(f64_bits(chosen)),
            }
        }
        _ => operands[0],
    })
}

fn too_large() -> Error {
    Error::new(ErrorKind::Range, "this integer does not fit 128 bits").with_help("use floats")
}

/// The exact result, if it fits. What the contract defines for typed integers holds here too.
fn of_integers(op: Op, operands: &[i128]) -> Option<i128> {
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or(0));
    let remainder = a.checked_rem(b).unwrap_or(0);
    let rounds_up = remainder != 0 && (a < 0) != (b < 0);
    let count = u32::try_from(b).unwrap_or(u32::MAX);
    match op {
        Op::Add(_) => a.checked_add(b),
        Op::Sub(_) => a.checked_sub(b),
        Op::Mul(_) => a.checked_mul(b),
        Op::Fma(_) | Op::MulAdd => a.checked_mul(b)?.checked_add(operands[2]),
        Op::FloorDiv if b == 0 => Some(0),
        Op::FloorDiv => Some(a.checked_div(b)? - i128::from(rounds_up)),
        Op::Mod => Some(remainder + if rounds_up { b } else { 0 }),
        Op::Rem => Some(remainder),
        // Past 128 only 0, 1 and -1 have a power that fits, and they need only its parity.
        Op::Pow => a.checked_pow(b.min(128 + b % 2) as u32),
        Op::Neg => a.checked_neg(),
        Op::Abs => a.checked_abs(),
        Op::Min | Op::MinNumber => Some(a.min(b)),
        Op::Max | Op::MaxNumber => Some(a.max(b)),
        Op::Not => Some(!a),
        Op::And => Some(a & b),
        Op::Or => Some(a | b),
        Op::Xor => Some(a ^ b),
        Op::Shl if a == 0 || b < 0 => Some(0),
        Op::Shl => a.checked_shl(count).filter(|shifted| shifted >> count == a),
        Op::Shr => Some(a.unbounded_shr(count)),
        _ => unreachable!("no function applies {op:?} to integers"),
    }
}
