//! The error function and its complement.

use super::exp::power_of_e;
use super::{Number, Scaled, confine, plain, series, weight};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::coefficients::FRAC_1_SQRT_PI;
use crate::math::kit::{at_most, nearest_whole};

/// Where the series hands over to the continued fraction. 1 - erf loses 15.5 bits here.
const TAIL: f64 = 3.0;

/// exp(-x²)/√π.
fn bell<L: Lanes, N: Number<L>>(cx: L, x: N) -> Scaled<L, N> {
    cx.call(named!(N, "bell"), x, |cx, x| {
        let (value, k) = power_of_e(cx, -(x * x));
        (value * N::constant(cx, FRAC_1_SQRT_PI), k)
    })
}

/// erf x up to the tail, by the series in 2x²/(2n + 1), whose terms are all positive.
fn middle<L: Lanes, N: Number<L>>(cx: L, x: N) -> N {
    let (least, slope) = [(16.0, 16.0), (28.0, 25.0)][N::LEVEL];
    let terms = nearest_whole(at_most(x.hi().abs(), TAIL).fma(slope, least));
    let sum = series(cx, x * x, terms, |n| (cx.f64(2.0), n.fma(2.0_f64, 1.0_f64)));
    let (bell, k) = bell(cx, x);
    x * sum * bell.scale(weight::<L>(k + 1.0_f64))
}

/// erfc |x| in the tail, by Laplace's continued fraction 1 + w/(1 + 2w/(1 + …)) with w = 1/(2x²).
/// For an error of e^-L it needs under L/2 + L²/(8x²) terms.
fn tail<L: Lanes, N: Number<L>>(cx: L, x: N) -> Scaled<L, N> {
    let (least, scale) = [(36.0, 666.0), (71.0, 2520.0)][N::LEVEL];
    let (w, one) = (N::exactly(cx, 0.5) / (x * x), N::exactly(cx, 1.0));
    let terms = nearest_whole(at_most(w.hi(), 0.5 / (TAIL * TAIL)).fma(2.0 * scale, least));
    let step = |(above, below, n): (N, N, L::F64)| {
        (((w * N::word(n)).mul_add(below, above), above, n - 1.0_f64), n.gt(1.0_f64))
    };
    let ((above, below, _), (bell, k)) = (cx.repeat((one, one, terms), step), bell(cx, x));
    (bell * (below / (above * x.signed_by(x.hi()))), k)
}

pub fn complement<L: Lanes, N: Number<L>>(cx: L, x: N) -> Scaled<L, N> {
    let outer = || {
        let (value, k) = tail(cx, x);
        let reflected = N::exactly(cx, 2.0) - value.scale(weight::<L>(k));
        x.hi().lt(0.0_f64).select(plain(reflected), (value, k))
    };
    cx.branch(x.hi().abs().gt(TAIL), outer, || plain(N::exactly(cx, 1.0) - middle(cx, x)))
}

pub fn erf<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let outer = || {
        let (value, k) = tail(cx, N::word(x));
        plain((N::exactly(cx, 1.0) - value.scale(weight::<L>(k))).signed_by(x))
    };
    cx.branch(x.abs().gt(TAIL), outer, || {
        // Below this the function is linear in either precision.
        let (x, exponent) = confine(cx, x, -110.0, 10.0);
        (middle(cx, N::word(x)), exponent)
    })
}

pub fn erfc<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    complement(cx, N::word(x))
}
