//! Random f64 inputs: over all exponents, dense in the usual range, and crowded where errors peak.

use super::{Args, scaled, stepped};
use crate::format::power_of_two;
use Math::*;
use roundonce_check::Random;
use roundonce_check::math::BLOCK;
use roundonce_ir::Math;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG10_2, PI, SQRT_2};

/// One block of the long check.
pub fn block(function: Math, block: u32) -> Vec<Args> {
    let mut random = Random::named(&format!("{} {block}", function.name()));
    (0..BLOCK).map(|_| any(function, &mut random)).collect()
}

/// As programs pass them.
pub fn ordinary(function: Math, random: &mut Random) -> Args {
    let span = match function {
        Asin | Acos | Atanh => [-1.0, 1.0],
        Acosh => [1.0, 100.0],
        Log | Log2 | Log10 | Log1p | Pow | Rsqrt | Lgamma => [0.0, 100.0],
        _ => [-6.0, 6.0],
    };
    [uniform(span, random), uniform([-6.0, 6.0], random)]
}

/// Of every kind.
pub fn any(function: Math, random: &mut Random) -> Args {
    match (random.below(16), function) {
        (..5, _) => ordinary(function, random),
        (5..7, _) => [(); 2].map(|()| f64::from_bits(random.bits())),
        (_, Pow) => power(random),
        (_, Atan2 | Hypot) => point(random),
        (7..10, _) => {
            let top = if matches!(function, Asin | Acos | Atanh) {
                -1
            } else {
                random.pick(&[3, 10, 64])
            };
            let x = in_binades(random.pick(&[-12, -12, -60, -110]), top, random);
            [if matches!(function, Log | Log2 | Log10 | Rsqrt | Acosh) { x.abs() } else { x }, 0.0]
        }
        (10..12, _) => [in_range(function, random), 0.0],
        (12..14, _) => [near(landmark(function, random), random), 0.0],
        _ => [near(boundary(function, random), random), 0.0],
    }
}

/// All its bits are random, also near zero.
fn uniform([low, high]: [f64; 2], random: &mut Random) -> f64 {
    let x = low + (high - low) * (random.bits() as f64 * power_of_two(-64));
    f64::from_bits(x.to_bits() ^ (random.bits() % (1 << 16)))
}

/// Of either sign, with an exponent from `low` to `high`.
pub fn in_binades(low: i32, high: i32, random: &mut Random) -> f64 {
    let significand = f64::from_bits(random.bits() & !(0x7ff << 52) | 1_f64.to_bits());
    scaled(significand, random.between(low, high))
}

/// Up to 2^k steps from `x`, for a random k.
fn near(x: f64, random: &mut Random) -> f64 {
    stepped(x, random.bits() as i64 >> random.between(12, 63))
}

/// Where results first round to zero, become normal, and saturate or overflow.
fn limits(function: Math) -> Option<[f64; 3]> {
    let exponents = [-1075.0, -1022.0, 1024.0];
    Some(match function {
        Exp => exponents.map(|e| e * LN_2),
        Exp2 => exponents,
        Exp10 => exponents.map(|e| e * LOG10_2),
        Expm1 => [-54.0 * LN_2, -36.0, 1024.0 * LN_2],
        Sinh | Cosh => [-1025.0 * LN_2, -1024.0 * LN_2, 1025.0 * LN_2],
        Tanh => [-27.5 * LN_2, -18.0, 27.5 * LN_2],
        Erf => [-5.9216, -5.5, 5.9216],
        Erfc => [27.226, 26.543, -5.8636],
        Sigmoid | Softplus => [-1075.0 * LN_2, -1022.0 * LN_2, 54.0 * LN_2],
        Silu => [-751.755, -714.969, 54.0 * LN_2],
        Tgamma => [-178.0, -170.6, 171.6244],
        Gelu => [-38.58, -37.616, 8.2924],
        _ => return None,
    })
}

/// Anywhere between the limits, or else in any binade of the domain.
fn in_range(function: Math, random: &mut Random) -> f64 {
    match (limits(function), function) {
        (Some([zero, normal, top]), _) => uniform([zero, random.pick(&[normal, top, top])], random),
        (_, Asin | Acos | Atanh) => in_binades(-1074, -1, random),
        (_, Acosh) => in_binades(0, 1023, random).abs(),
        (_, Log | Log2 | Log10 | Log1p | Rsqrt) => in_binades(-1074, 1023, random).abs(),
        _ => in_binades(-1074, 1023, random),
    }
}

/// A zero, a pole, a limit, or a likely seam between two methods.
fn landmark(function: Math, random: &mut Random) -> f64 {
    let sign = random.pick(&[1.0, 1.0, -1.0]);
    match (limits(function), function, random.below(4)) {
        (Some(limits), _, ..2) => random.pick(&limits),
        (_, Sin | Cos | Tan, ..3) => {
            sign * FRAC_PI_2 * ((random.bits() >> random.between(24, 63)) + 1) as f64
        }
        (_, Tgamma | Lgamma, 2) => f64::from(random.between(-24, 12)),
        (_, Log1p, 0) => -1.0,
        (None, _, ..2) => sign,
        _ => {
            sign * random.pick(&[
                0.5,
                FRAC_1_SQRT_2,
                SQRT_2,
                SQRT_2 - 1.0,
                2.0,
                f64::MIN_POSITIVE,
                f64::MAX,
            ])
        }
    }
}

/// A short multiple of the function's natural step, as the points of a table and their middles are.
fn boundary(function: Math, random: &mut Random) -> f64 {
    let bits = random.between(1, 11);
    let fraction = f64::from(random.between(1, 1 << bits)) * power_of_two(-bits);
    let significand = random.pick(&[1.0 + fraction, 2.0 / (1.0 + fraction)]);
    let multiple = fraction * random.pick(&[1.0, -1.0, 1.0 / 64.0, -1.0 / 64.0, 8.0, -8.0]);
    match function {
        Sin | Cos | Tan => multiple * PI,
        Exp | Expm1 | Sinh | Cosh | Tanh | Sigmoid | Silu | Softplus => multiple * LN_2,
        Exp10 => multiple * LOG10_2,
        Log | Log2 | Log10 | Pow | Cbrt | Rsqrt => significand * random.pick(&[0.5, 1.0, 4.0]),
        Log1p => significand * random.pick(&[0.5, 1.0, 4.0]) - 1.0,
        Acosh => 1.0 + multiple.abs(),
        Asin | Acos | Atanh => fraction.copysign(multiple),
        Atan if random.below(2) == 0 => multiple.recip(),
        Gelu if random.below(2) == 0 => multiple * SQRT_2,
        _ => multiple,
    }
}

/// The result is finite, or at an edge of the range.
fn power(random: &mut Random) -> Args {
    let base = match random.below(5) {
        // A negative base needs a whole exponent.
        0 => return [in_binades(-4, 4, random), random.between(-200, 200).into()],
        1 => in_binades(-1074, 1023, random).abs(),
        2 => near(1.0, random),
        3 => near(boundary(Pow, random), random),
        _ => uniform([0.5, 2.0], random),
    };
    let logarithm = match random.below(4) {
        0 => near(random.pick(&[-1075.0, -1022.0, 1024.0]), random),
        1 => in_binades(-60, 9, random),
        _ => uniform([-1076.0, 1025.0], random),
    };
    [base, logarithm / core_math::log2(base)]
}

/// The result depends on both coordinates, or their quotient is at an edge of the range.
fn point(random: &mut Random) -> Args {
    let (low, high) = random.pick(&[(-1074, 1023), (-1074, -1015), (1018, 1023), (-8, 8)]);
    let x = in_binades(low, high, random);
    let y = match random.below(6) {
        0 => x * near(boundary(Atan, random), random),
        1 => scaled(x * in_binades(0, 0, random), random.between(-1080, -900)),
        kind => {
            let spread = [1, 8, 30, 120][kind - 2];
            x * in_binades(-spread, 0, random)
        }
    };
    if random.below(2) == 0 { [x, y] } else { [y, x] }
}
