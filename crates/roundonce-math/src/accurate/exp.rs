//! Exponentials.

use super::{Wide, constant, number, series};
use crate::coefficients::{LN_2, LOG2_E};
use roundonce_core::lanes::Lanes;
use roundonce_core::lanes::exact::two_sum;

/// 2^k and m, where 2^t = 2^k·(1 + m). For a whole t, m is exactly zero.
fn parts<L: Lanes>(cx: L, t: Wide<L>) -> (L::F64, Wide<L>) {
    cx.call("math.exp2_parts", t, |cx, t| {
        let (scale, fraction) = crate::exp::reduce::<L>(t.hi, cx.f64(1.0));
        let r = two_sum(fraction, t.lo) * constant(cx, LN_2);
        (scale, r * series(cx, r, cx.f64(21.0), |n| (cx.f64(1.0), n + 1.0_f64)))
    })
}

pub fn exp2<L: Lanes>(cx: L, t: Wide<L>) -> Wide<L> {
    let (scale, m) = parts(cx, t);
    (m + number(cx, 1.0)).mul_word(scale)
}

pub fn exp<L: Lanes>(cx: L, x: Wide<L>) -> Wide<L> {
    exp2(cx, x * constant(cx, LOG2_E))
}

pub fn expm1<L: Lanes>(cx: L, x: Wide<L>) -> Wide<L> {
    let (scale, m) = parts(cx, x * constant(cx, LOG2_E));
    m.mul_word(scale) + two_sum(scale, cx.f64(-1.0))
}
