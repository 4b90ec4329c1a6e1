//! Logarithms, with the reduction of the [fast path](crate::log).

use super::{Wide, constant, number, odd_reciprocals, word};
use crate::coefficients::{LN_2, LOG2_E};
use crate::log::nearest_power;
use roundonce_core::lanes::Lanes;
use roundonce_core::lanes::exact::two_sum;

/// k and l, where log(1 + u) = k·log 2 + l. For a power of two, l is exactly zero.
fn parts<L: Lanes>(cx: L, u: Wide<L>) -> (L::F64, Wide<L>) {
    cx.call("math.log_parts", u, |cx, u| {
        let (power, minus_k) = nearest_power(cx, (u + number(cx, 1.0)).hi);
        let difference = u + two_sum(cx.f64(1.0), -power);
        let s = difference / (difference + word(power + power));
        (-minus_k, s.mul_word(cx.f64(2.0)) * odd_reciprocals(cx, s * s))
    })
}

pub fn log1p<L: Lanes>(cx: L, u: Wide<L>) -> Wide<L> {
    let (k, rest) = parts(cx, u);
    constant(cx, LN_2).mul_word(k) + rest
}

pub fn log2<L: Lanes>(cx: L, x: L::F64) -> Wide<L> {
    let (k, rest) = parts(cx, two_sum(x, cx.f64(-1.0)));
    word(k) + rest * constant(cx, LOG2_E)
}
