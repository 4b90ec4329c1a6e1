//! Inverse sine, cosine and tangent, all from the last by halving the angle.

use super::{NEXT_TERM_ONLY, Number, Scaled, confine, odd_reciprocals, plain};
use crate::lanes::{Lanes, Mask, Ordered};
use crate::math::coefficients::{FRAC_1_SQRT_2, PI};
use crate::math::kit::{at_least, power_of_two};
use crate::math::special::octant;

/// The inverse tangent of |t| ≤ 1.
fn arctangent<L: Lanes, N: Number<L>>(cx: L, t: N) -> N {
    cx.call(named!(N, "arctangent"), t, |cx, t| {
        let one = N::exactly(cx, 1.0);
        let halve = |t: N| t / ((t * t + one).sqrt() + one);
        let t = halve(halve(t));
        t.scale(cx.f64(4.0)) * odd_reciprocals(cx, -(t * t))
    })
}

pub fn asin<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let one = cx.f64(1.0);
    let cosine = (N::sum(one, -x) * N::sum(one, x)).sqrt();
    (arctangent(cx, N::word(x) / (cosine + N::word(one))), one)
}

pub fn acos<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (one, two) = (cx.f64(1.0), cx.f64(2.0));
    let below = N::sum(one, x).sqrt() + N::constant(cx, FRAC_1_SQRT_2).scale(two);
    (arctangent(cx, N::sum(one, -x).sqrt() / below), two)
}

/// quarters·π/2 + atan(small/large), for |small| ≤ large.
pub fn angle<L: Lanes, N: Number<L>>(cx: L, [quarters, small, large]: [L::F64; 3]) -> Scaled<L, N> {
    let ((small, above), (large, below)) =
        (confine(cx, small, 0.0, 0.0), confine(cx, large, 0.0, 0.0));
    let kept = at_least(above - below, NEXT_TERM_ONLY);
    let rest = arctangent(cx, N::word(small * power_of_two::<L>(kept)) / N::word(large));
    let whole = N::constant(cx, PI).scale(quarters * 0.5_f64);
    quarters.eq(0.0_f64).select((rest, above - below - kept), plain(whole + rest))
}

pub fn atan2<L: Lanes, N: Number<L>>(cx: L, y: L::F64, x: L::F64) -> Scaled<L, N> {
    let (value, exponent) = angle::<L, N>(cx, octant(cx, y, x));
    (value.signed_by(y), exponent)
}

pub fn atan<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    atan2(cx, x, cx.f64(1.0))
}
