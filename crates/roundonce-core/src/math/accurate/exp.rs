//! Exponentials.

use super::{Number, Scaled, series, weight};
use crate::lanes::Lanes;
use crate::math::coefficients::{LN_2, LOG2_10, LOG2_E};
use crate::math::kit::nearest_whole;

/// m and k, where 2^t = (1 + m)·2^k. For a whole t, m is exactly zero.
fn parts<L: Lanes, N: Number<L>>(cx: L, t: N) -> (N, L::F64) {
    cx.call(named!(N, "exp2_parts"), t, |cx, t| {
        let k = nearest_whole(t.hi());
        let r = (t - N::word(k)) * N::constant(cx, LN_2);
        (r * series(cx, r, cx.f64([21.0, 37.0][N::LEVEL]), |n| (cx.f64(1.0), n + 1.0_f64)), k)
    })
}

pub fn power_of_2<L: Lanes, N: Number<L>>(cx: L, t: N) -> Scaled<L, N> {
    let (m, k) = parts(cx, t);
    (m + N::exactly(cx, 1.0), k)
}

pub fn power_of_e<L: Lanes, N: Number<L>>(cx: L, x: N) -> Scaled<L, N> {
    power_of_2(cx, x * N::constant(cx, LOG2_E))
}

pub fn exp<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    power_of_e(cx, N::word(x))
}

pub fn exp2<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    power_of_2(cx, N::word(x))
}

pub fn exp10<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    power_of_2(cx, N::word(x) * N::constant(cx, LOG2_10))
}

pub fn expm1<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (m, k) = parts(cx, N::word(x) * N::constant(cx, LOG2_E));
    (m + N::sum(cx.f64(1.0), -weight::<L>(-k)), k)
}
