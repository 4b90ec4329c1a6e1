//! Logarithms, as k·log 2 + log((1 + s)/(1 - s)) with |s| ≤ 0.1716.

use super::exp::power_of_e;
use super::{NEGLIGIBLE, Number, Scaled, confine, odd_reciprocals, plain, weight};
use crate::lanes::{Lanes, Mask, Ordered};
use crate::math::coefficients::{LN_2, LOG2_E, LOG10_2};
use crate::math::kit::{at_least, nearest_power};

/// k and l, where log(1 + u) = k·log 2 + l. For a power of two, l is exactly zero.
fn parts<L: Lanes, N: Number<L>>(cx: L, u: N) -> (L::F64, N) {
    cx.call(named!(N, "log_parts"), u, |cx, u| {
        let (power, minus_k) = nearest_power(cx, (u + N::exactly(cx, 1.0)).hi());
        let difference = u + N::sum(cx.f64(1.0), -power);
        let s = difference / (difference + N::word(power + power));
        (-minus_k, s.scale(cx.f64(2.0)) * odd_reciprocals(cx, s * s))
    })
}

/// log((1 + u)·2^exponent).
pub fn logarithm<L: Lanes, N: Number<L>>(cx: L, u: N, exponent: L::F64) -> N {
    let (k, rest) = parts(cx, u);
    N::constant(cx, LN_2) * N::word(k + exponent) + rest
}

/// Lowers an argument so large that a logarithm has nothing but its exponent left to follow.
pub fn lowered<L: Lanes>(cx: L, x: L::F64) -> (L::F64, L::F64) {
    confine(cx, x, -1000.0, NEGLIGIBLE)
}

pub fn log<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (m, exponent) = confine(cx, x, 0.0, 0.0);
    plain(logarithm(cx, N::word(m - 1.0_f64), exponent))
}

pub fn log2<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (m, exponent) = confine(cx, x, 0.0, 0.0);
    let (k, rest) = parts(cx, N::word(m - 1.0_f64));
    plain(N::word(k + exponent) + rest * N::constant(cx, LOG2_E))
}

pub fn log10<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    plain(log2::<L, N>(cx, x).0 * N::constant(cx, LOG10_2))
}

pub fn log1p<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (x, exponent) = lowered(cx, x);
    plain(logarithm(cx, N::word(x), exponent))
}

/// x·log y.
pub fn times_log<L: Lanes, N: Number<L>>(cx: L, x: L::F64, y: L::F64) -> Scaled<L, N> {
    let (significand, exponent) = confine(cx, x, 0.0, 0.0);
    (log::<L, N>(cx, y).0 * N::word(significand), exponent)
}

/// log(e^larger + e^smaller), and at the same scale how far that is above `larger`.
pub fn of_sum_of_powers<L: Lanes, N: Number<L>>(
    cx: L,
    larger: L::F64,
    smaller: L::F64,
) -> (Scaled<L, N>, L::F64) {
    const FAR: f64 = -2000.0;
    let difference =
        (smaller - larger).lt(FAR).select(N::exactly(cx, FAR), N::sum(smaller, -larger));
    let (share, k) = power_of_e::<L, N>(cx, difference);
    // Far below 1 the logarithm is linear, and takes the exponent along.
    let (rest, rest_exponent) =
        (logarithm(cx, share.scale(weight::<L>(k)), cx.f64(0.0)), k - at_least(k, -NEGLIGIBLE));
    let (head, head_exponent) = larger
        .eq(0.0_f64)
        .select((larger, rest_exponent), confine(cx, larger, -NEGLIGIBLE, 1023.0));
    let exponent = head_exponent.lt(rest_exponent).select(rest_exponent, head_exponent);
    let rest = rest.scale(weight::<L>(rest_exponent - exponent));
    ((N::word(head * weight::<L>(head_exponent - exponent)) + rest, exponent), rest.hi())
}
