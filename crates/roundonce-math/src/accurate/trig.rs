//! The sine and the inverse tangent.

use super::{Wide, constant, number, odd_reciprocals, series};
use crate::coefficients::PI;
use crate::kit::ROUNDER;
use crate::trig::frac_1_pi;
use roundonce_core::lanes::exact::{two_product, two_sum};
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

/// sin(x + π·shift), with the reduction of the [fast path](crate::trig) and a third part of 1/π.
pub fn shifted_sine<L: Lanes>(cx: L, x: L::F32, shift: f64) -> Wide<L> {
    cx.call("math.shifted_sine", (cx.widen(x), cx.f64(shift)), |cx, (x, shift)| {
        let turns = two_product(x, frac_1_pi(cx, x, 0));
        let rounded = turns.hi + shift + ROUNDER;
        let rest = two_product(x, frac_1_pi(cx, x, 1)) + two_sum(turns.lo, x * frac_1_pi(cx, x, 2));
        let r = (two_sum(turns.hi, shift - (rounded - ROUNDER)) + rest) * constant(cx, PI);
        let sine =
            r * series(cx, r * r, cx.f64(16.0), |n| (cx.f64(-1.0), n.fma(4.0_f64, 2.0_f64) * n));
        (rounded.to_bits() & 1_u64).eq(0_u64).select(sine, -sine)
    })
}

/// The inverse tangent of |t| ≤ 1.
pub fn atan<L: Lanes>(cx: L, t: Wide<L>) -> Wide<L> {
    cx.call("math.atan", t, |cx, t| {
        let one = number(cx, 1.0);
        let halve = |t: Wide<L>| t / ((t * t + one).sqrt() + one);
        let t = halve(halve(t));
        t.mul_word(cx.f64(4.0)) * odd_reciprocals(cx, -(t * t))
    })
}
