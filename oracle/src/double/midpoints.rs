//! The f64 inputs halfway between two entries of a table, where reduced arguments are largest and
//! the choice of entry hangs on a rounding.

use super::Args;
use super::families::{beside, signed};
use Math::*;
use roundonce_ir::Math;
use std::f64::consts::{LN_2, LOG10_2, PI, SQRT_2};

/// (i + ½)·`step` for each i.
fn halves(indices: std::ops::Range<i32>, step: f64) -> impl Iterator<Item = f64> + Clone {
    indices.map(move |i| (f64::from(i) + 0.5) * step)
}

/// Every midpoint of the function's tables, with a few neighbours on both sides.
pub fn all(function: Math) -> Vec<Args> {
    let exponents = halves(0..256, LN_2 / 256.0);
    // The logarithm's table goes by the reciprocal of the significand.
    let significands = halves(362..724, 1.0 / 512.0).map(f64::recip);
    let above_one = significands.clone().map(|m| if m < 1.0 { 2.0 * m } else { m });
    let tangents = halves(0..128, 1.0 / 128.0).flat_map(|t| [t, t.recip()]);
    let nodes = [1.0, 2.0, 4.0, 8.0, 16.0].map(|power| halves(128..256, power / 128.0));
    let complements = nodes.into_iter().flatten().map(|sum| sum - 1.0).filter(|&a| a < 27.0);
    let points: Vec<f64> = match function {
        Sin | Cos | Tan => halves(0..512, PI / 512.0).collect(),
        Asin | Acos => tangents.map(|t| t / core_math::hypot(1.0, t)).collect(),
        Atan | Atan2 => tangents.collect(),
        Exp | Expm1 | Sinh | Cosh | Sigmoid | Silu => exponents.collect(),
        Tanh => exponents.map(|x| x / 2.0).collect(),
        Exp2 => halves(0..256, 1.0 / 256.0).collect(),
        Exp10 => halves(0..256, LOG10_2 / 256.0).collect(),
        Log | Log2 | Log10 | Pow => significands.collect(),
        Log1p => significands.map(|m| (m - 1.0).abs()).collect(),
        Asinh => above_one.map(|w| core_math::sinh(core_math::log(w))).collect(),
        Acosh => above_one.map(|w| core_math::cosh(core_math::log(w))).collect(),
        Atanh => above_one.map(|w| (w - 1.0) / (w + 1.0)).collect(),
        Softplus => exponents.chain(above_one.map(|w| core_math::log(w - 1.0))).collect(),
        Erf => halves(0..6 * 128, 1.0 / 128.0).collect(),
        Erfc => complements.collect(),
        Gelu => complements.map(|a| a * SQRT_2).collect(),
        Tgamma | Lgamma => halves(0..512, 1.0 / 512.0).chain([8.0, 15.0, 63.0]).collect(),
        Cbrt | Hypot | Rsqrt => Vec::new(),
    };
    let second = if function == Pow { 777.0 } else { 1.0 };
    let rows = signed(points.into_iter().flat_map(|x| beside(x, 3)));
    rows.into_iter().map(|[x, _]| [x, second]).collect()
}

/// Just under the first midpoint of `erfc`, the distance to the node above is not an f64.
pub fn inexact(function: Math) -> Option<Args> {
    match function {
        Erfc => Some([(1.0_f64 / 256.0).next_down(), 0.0]),
        Gelu => Some([-f64::from_bits(0x3f76_a09e_667f_3bca), 0.0]),
        _ => None,
    }
}
