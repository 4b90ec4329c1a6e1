//! The right results, quickly: CORE-MATH's where it has the function, or else those of an f64
//! estimate that leaves each close call to MPFR.

use crate::format::{Format, power_of_two};
use crate::{double, precise};
use roundonce_check::math::{Operands, Subject};
use roundonce_ir::{DType, Math};
use std::f64::consts::FRAC_1_SQRT_2;

/// No [estimate] is further off, relatively. CORE-MATH's f64 functions are correctly rounded, so
/// a formula of three is within 2^-51. The worst is `gelu` near -15, below which it rounds to zero:
/// the 2^-52 of its argument grows 226 times, to 2^-44.1.
pub const ERROR: f64 = 1.0 / (1_u64 << 43) as f64;

macro_rules! core_math {
    ($($variant:ident $single:ident $double:ident ($($arg:literal)*))*) => {
        /// CORE-MATH's f32 function.
        fn single(function: Math) -> Option<fn([f32; 2]) -> f32> {
            match function {
                $(Math::$variant => Some(|args| core_math::$single($(args[$arg]),*)),)*
                _ => None,
            }
        }

        /// A number within [`ERROR`] of the value, or one that rounds like it in every format.
        pub fn estimate(function: Math, args @ [x, _]: [f64; 2]) -> f64 {
            match function {
                $(Math::$variant => core_math::$double($(args[$arg]),*),)*
                Math::Silu | Math::Gelu if x == f64::NEG_INFINITY => -0.0,
                // Both series are x/2 + c·x² - …, with 0 < c < ½. So the value is just above x/2,
                // which is a tie or at least 2^-25 of itself from one.
                Math::Silu | Math::Gelu if x.abs() < power_of_two(-60) => {
                    x / 2.0 * (1.0 + power_of_two(-35).copysign(x))
                }
                Math::Sigmoid => 1.0 / (1.0 + core_math::exp(-x)),
                Math::Silu => x / (1.0 + core_math::exp(-x)),
                Math::Gelu => x / 2.0 * core_math::erfc(-x * FRAC_1_SQRT_2),
                Math::Softplus => x.max(0.0) + core_math::log1p(core_math::exp(-x.abs())),
            }
        }
    };
}

core_math! {
    Sin sinf sin (0) Cos cosf cos (0) Tan tanf tan (0)
    Asin asinf asin (0) Acos acosf acos (0) Atan atanf atan (0) Atan2 atan2f atan2 (0 1)
    Sinh sinhf sinh (0) Cosh coshf cosh (0) Tanh tanhf tanh (0)
    Asinh asinhf asinh (0) Acosh acoshf acosh (0) Atanh atanhf atanh (0)
    Exp expf exp (0) Exp2 exp2f exp2 (0) Exp10 exp10f exp10 (0) Expm1 expm1f expm1 (0)
    Log logf log (0) Log2 log2f log2 (0) Log10 log10f log10 (0) Log1p log1pf log1p (0)
    Pow powf pow (0 1) Cbrt cbrtf cbrt (0) Hypot hypotf hypot (0 1) Rsqrt rsqrtf rsqrt (0)
    Erf erff erf (0) Erfc erfcf erfc (0) Tgamma tgammaf tgamma (0) Lgamma lgammaf lgamma (0)
}

fn filtered(function: Math, format: Format, args: [f64; 2]) -> u32 {
    let quick = format.decide(estimate(function, args), ERROR);
    quick.unwrap_or_else(|| precise::rounded(function, format, args))
}

/// Whether the function is monotone over a block of consecutive f32 that starts at `x`. A domain can end at ±1
/// or ±0, but only the first of a block can be there.
pub fn is_monotone(function: Math, x: f32) -> bool {
    use Math::*;
    x.is_finite()
        && match function {
            Sin | Cos | Tan => x.abs() < 1.0,
            // Each has one minimum, between these.
            Silu | Gelu => x <= -2.0 || x > -0.5,
            Tgamma | Lgamma => x >= 2.0 || x.abs() < 0.25,
            _ => true,
        }
}

/// The slope of a line through zero that the function may be near in such a block, and leaves monotonically.
pub fn slope(function: Math, x: f32) -> Option<f32> {
    use Math::*;
    let is_small = x.abs() < 1e-3;
    match function {
        Sin | Tan | Asin | Atan | Sinh | Tanh | Asinh | Atanh | Expm1 | Log1p if is_small => {
            Some(1.0)
        }
        Silu | Gelu if is_small => Some(0.5),
        Silu | Gelu | Softplus if x.is_finite() && x >= 2.0 => Some(1.0),
        _ => None,
    }
}

/// Fills in a run of consecutive f32 in one binade, if the results at its ends settle them all.
fn by_its_ends(function: Math, inputs: &[u32], results: &mut [u32]) -> bool {
    let ends = [inputs[0], inputs[inputs.len() - 1]];
    let [first, last] =
        ends.map(|bits| filtered(function, Format::F32, [Format::F32.decode(bits), 0.0]));
    let x = f32::from_bits(ends[0]);
    if is_monotone(function, x) && first == last {
        results.fill(first);
        return true;
    }
    // Where f(x) - slope·x is monotone, and under half an ulp at both ends, it is so between them.
    let Some(slope) = slope(function, x).filter(|_| x.abs() >= 1e-36) else { return false };
    let line = |bits| (f32::from_bits(bits) * slope).to_bits();
    results.iter_mut().zip(inputs).for_each(|(result, &bits)| *result = line(bits));
    ends.map(line) == [first, last]
}

/// The right results for one of a subject's blocks, and whether its ends settled them all.
pub fn block(
    subject @ Subject { function, ty, .. }: Subject,
    [first, second]: &Operands,
    results: &mut [u32],
) -> bool {
    match (ty, function.arity()) {
        (DType::F32, 1) if by_its_ends(function, first, results) => return true,
        (DType::F16 | DType::Bf16, 2) => row(subject, first, second, results),
        _ => each(subject, [first, second], results),
    }
    false
}

/// One first argument with every second one. Over finite second arguments of one sign, each
/// function is monotone, except the powers of a negative number.
fn row(subject: Subject, first: &[u32], second: &[u32], results: &mut [u32]) {
    const RUN: usize = 128;
    let format = Format::of(subject.ty);
    let monotone = subject.function != Math::Pow || format.decode(first[0]).is_sign_positive();
    for (run, results) in second.chunks(RUN).zip(results.chunks_mut(RUN)) {
        let mut ends = [0; 2];
        each(subject, [first, &[run[0], run[RUN - 1]]], &mut ends);
        if monotone && format.decode(run[0]).is_finite() && ends[0] == ends[1] {
            results.fill(ends[0]);
        } else {
            each(subject, [first, run], results);
        }
    }
}

/// The right results for any operands.
pub fn each(
    subject @ Subject { function, ty, .. }: Subject,
    operands: [&[u32]; 2],
    results: &mut [u32],
) {
    if ty == DType::F64 {
        return double::fill(subject, operands, results, double::quick);
    }
    let format = Format::of(ty);
    let rows = operands[0].iter().zip(operands[function.arity() - 1]).zip(results);
    match single(function) {
        Some(single) if ty == DType::F32 => {
            // With a signalling NaN, CORE-MATH's pow(1, y), pow(x, 0) and hypot(∞, y) are NaN.
            let quiet = |bits| if f32::from_bits(bits).is_nan() { 0x7fc0_0000 } else { bits };
            for ((&x, &y), result) in rows {
                *result = quiet(single([x, y].map(|bits| f32::from_bits(quiet(bits)))).to_bits());
            }
        }
        // Every tie of a 16-bit format is an f32, so the nearest f32 is that tie or on the same
        // side of it as the value.
        Some(single) => {
            for ((&x, &y), result) in rows {
                let args = [x, y].map(|bits| format.decode(bits));
                let quick = format.decide(single(args.map(|arg| arg as f32)).into(), ERROR);
                *result = quick.unwrap_or_else(|| filtered(function, format, args));
            }
        }
        None => {
            for ((&x, _), result) in rows {
                *result = filtered(function, format, [format.decode(x), 0.0]);
            }
        }
    }
}
