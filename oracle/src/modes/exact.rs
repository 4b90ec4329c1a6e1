//! The right result and flags in any mode and format, from MPFR alone.

use crate::double::Args;
use crate::precise;
use roundonce_check::math::Subject;
use roundonce_ir::{Math, Rounding};
use roundonce_math::Flags;
use rug::Float;

/// The value if it is a short number, and otherwise one that is on the same side of every short number.
pub fn value(function: Math, args @ [x, _]: Args) -> Float {
    use Math::*;
    let is_formula = precise::is_activation(function);
    // Near zero, the next term of an activation's series is as small as the argument.
    let precision =
        224 + if is_formula && x.abs() < 1.0 && x != 0.0 { -x.abs().log2() as u32 } else { 0 };
    let nudged = |value: Float, outward: i32| {
        Float::with_val(precision + 8, &value + &((value.clone() * outward) >> (precision + 2)))
    };
    let exactly = |value: f64| Float::with_val(precision, value);
    match function {
        Sigmoid if x.is_infinite() => return exactly(f64::from(x > 0.0)),
        Silu | Gelu | Softplus if x == f64::INFINITY => return exactly(x),
        Silu | Gelu if x == f64::NEG_INFINITY => return exactly(-0.0),
        Softplus if x == f64::NEG_INFINITY => return exactly(0.0),
        Sigmoid | Silu | Gelu if x == 0.0 => return precise::evaluate(function, args, precision).0,
        // The formulas cannot tell these from their limits.
        Sigmoid if x > 100.0 => return nudged(exactly(1.0), -1),
        Silu if x > 100.0 => return nudged(exactly(x), -1),
        Gelu if x > 12.0 => return nudged(exactly(x), -1),
        Softplus if x > 100.0 => return nudged(exactly(x), 1),
        _ => {}
    }
    match precise::evaluate(function, args, precision) {
        (value, false) if value.is_zero() => exactly(1.0).copysign(&value) >> 5000_u32,
        // It was rounded toward zero. Near the end of MPFR's own range, a little more would overflow.
        (value, false) if value.get_exp().is_some_and(|exponent| exponent.abs() < 5000) => {
            nudged(value, 1)
        }
        (value, _) => value,
    }
}

/// `value` as a multiple of 2^`place`.
fn on_grid(value: &Float, place: i32, mode: Rounding) -> Float {
    let units = value.clone() >> place;
    let whole = match mode {
        Rounding::NearestEven => units.round_even(),
        Rounding::NearestAway => units.round(),
        Rounding::TowardZero => units.trunc(),
        Rounding::Up => units.ceil(),
        Rounding::Down => units.floor(),
    };
    whole << place
}

/// The bits of [`value`] in the subject's format and mode, and the flags that rounding it raises.
pub fn rounded(subject: Subject, value: &Float) -> (u64, Flags) {
    let (format, mode) = (subject.format(), subject.mode);
    let sign = if value.is_sign_negative() { format.sign_mask() } else { 0 };
    let Some(exponent) = value.get_exp().filter(|_| value.is_normal()) else {
        let bits = if value.is_infinite() { sign | format.infinity() } else { sign };
        return (if value.is_nan() { format.nan() } else { bits }, Flags::NONE);
    };
    let (digits, bias) = (format.fraction_bits() as i32 + 1, format.bias() as i32);
    let value = &(value.clone() >> (exponent - exponent.clamp(-5000, 5000)));
    let exponent = exponent.clamp(-5000, 5000);
    let unbounded = on_grid(value, exponent - digits, mode).get_exp().expect("it is not zero");
    if unbounded > bias + 1 {
        let inward = [Rounding::TowardZero, if sign == 0 { Rounding::Down } else { Rounding::Up }];
        return (
            sign | (format.infinity() - u64::from(inward.contains(&mode))),
            Flags::OVERFLOW | Flags::INEXACT,
        );
    }
    let binade = exponent.max(2 - bias);
    let result = on_grid(value, binade - digits, mode);
    let flags = match result == *value {
        true => Flags::NONE,
        false if unbounded < 2 - bias => Flags::UNDERFLOW | Flags::INEXACT,
        false => Flags::INEXACT,
    };
    let units = (result.abs() >> (binade - digits)).to_f64() as u64;
    (sign | (units + (((binade + bias - 2) as u64) << (digits - 1))), flags)
}
