//! The functions in MPFR, which has the last word.

use crate::format::{Format, power_of_two};
use roundonce_ir::Math;
use rug::Float;
use rug::float::Round::Zero;
use rug::ops::PowAssignRound;
use std::cmp::Ordering;

const PRECISION: u32 = 256;

pub fn is_activation(function: Math) -> bool {
    matches!(function, Math::Sigmoid | Math::Silu | Math::Gelu | Math::Softplus)
}

/// The value, and whether that is exact. MPFR's own functions are rounded toward zero. The four
/// activations are formulas without cancellation, which lose under 16 bits. Far out in their
/// tails they are their limits.
pub fn evaluate(function: Math, [x, y]: [f64; 2], precision: u32) -> (Float, bool) {
    let number = |value: f64| Float::with_val(precision, value);
    let mut value = number(x);
    let direction = match function {
        Math::Sin => value.sin_round(Zero),
        Math::Cos => value.cos_round(Zero),
        Math::Tan => value.tan_round(Zero),
        Math::Asin => value.asin_round(Zero),
        Math::Acos => value.acos_round(Zero),
        Math::Atan => value.atan_round(Zero),
        Math::Atan2 => value.atan2_round(&number(y), Zero),
        Math::Sinh => value.sinh_round(Zero),
        Math::Cosh => value.cosh_round(Zero),
        Math::Tanh => value.tanh_round(Zero),
        Math::Asinh => value.asinh_round(Zero),
        Math::Acosh => value.acosh_round(Zero),
        Math::Atanh => value.atanh_round(Zero),
        Math::Exp => value.exp_round(Zero),
        Math::Exp2 => value.exp2_round(Zero),
        Math::Exp10 => value.exp10_round(Zero),
        Math::Expm1 => value.exp_m1_round(Zero),
        Math::Log => value.ln_round(Zero),
        Math::Log2 => value.log2_round(Zero),
        Math::Log10 => value.log10_round(Zero),
        Math::Log1p => value.ln_1p_round(Zero),
        Math::Pow => value.pow_assign_round(&number(y), Zero),
        Math::Cbrt => value.cbrt_round(Zero),
        Math::Hypot => value.hypot_round(&number(y), Zero),
        // IEEE 754 and C keep the sign of a zero, and MPFR does not.
        Math::Rsqrt if x == 0.0 => return (value.recip(), true),
        Math::Rsqrt => value.recip_sqrt_round(Zero),
        Math::Erf => value.erf_round(Zero),
        Math::Erfc => value.erfc_round(Zero),
        Math::Tgamma => value.gamma_round(Zero),
        Math::Lgamma => value.ln_abs_gamma_round(Zero).1,
        Math::Silu if x < -4096.0 => return (number(-0.0), false),
        Math::Gelu if x < -128.0 => return (number(-0.0), false),
        Math::Softplus if x > 4096.0 => return (value, false),
        Math::Sigmoid => return (((-value).exp() + 1_u32).recip(), false),
        Math::Silu => return (value / (number(-x).exp() + 1_u32), false),
        Math::Gelu => return ((-value / number(2.0).sqrt()).erfc() * x / 2_u32, false),
        Math::Softplus => return (value.exp().ln_1p(), false),
    };
    (value, direction == Ordering::Equal)
}

fn gap(format: Format, value: &Float) -> f64 {
    let tie = format.nearest_tie(value.to_f64());
    ((value.clone().abs() - tie) / tie).to_f64().abs()
}

/// How far a finite result is from the nearest tie, relatively.
pub fn distance_to_tie(function: Math, format: Format, args: [f64; 2]) -> f64 {
    gap(format, &evaluate(function, args, PRECISION).0)
}

/// The bits of the correctly rounded result.
pub fn rounded(function: Math, format: Format, args: [f64; 2]) -> u32 {
    let (value, exact) = evaluate(function, args, PRECISION);
    let truncated = value.to_f64_round(Zero);
    if !truncated.is_finite() {
        return format.round(truncated);
    }
    if is_activation(function) {
        let error = power_of_two(16 - PRECISION as i32);
        assert!(gap(format, &value) > error, "{function:?} of {args:?} needs more precision");
    }
    // An f64 that is rounded to odd can be rounded again.
    let sticky = !exact || value != truncated;
    format.round(f64::from_bits(truncated.to_bits() | u64::from(sticky)))
}
