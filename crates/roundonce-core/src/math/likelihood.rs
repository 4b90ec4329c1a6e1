//! x·log y and log(eᵃ + eᵇ) of f64, each rounded once.
//!
//! | function | formula | error of the estimate |
//! |---|---|---|
//! | `xlogy` | x·log y | That of the logarithm, 2^-70.5, and 2^-104 from the product |
//! | `logaddexp` | m + log1p(exp d), for the larger operand m and the exact difference d | 2^-69 of the second term |
//!
//! The two terms of `logaddexp` can cancel, so each of its precisions has an absolute error. Neither
//! function is ever a tie, since each is transcendental wherever it is not an edge case.

use crate::lanes::exact::{fast_two_sum, two_sum};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::{self, DOUBLE_BITS, Quad, Scaled, Wide};
use crate::math::double::edges::Edge;
use crate::math::double::exp::{self, Exponential};
use crate::math::double::log::{self, Logarithm, logarithm_1p};
use crate::math::double::settle::{round, round_quad, settle};
use crate::math::double::steps::{Pair, outside};
use crate::math::estimate::Estimate;
use crate::math::kit::{at_least, two_to};
use crate::math::pair::{nudge, scale};

/// Down to here the lower word of exp d is normal. It is then below [`UNSEEN`].
const LEAST: f64 = -660.0;
const UNSEEN: f64 = two_to(-950);
/// Below this, exp d is under half the least subnormal by far.
const VANISHED: f64 = -1500.0;

fn is_finite<L: Lanes>(x: L::F64) -> L::Mask {
    x.abs().lt(f64::INFINITY)
}

/// x·log y, rounded to nearest. It is +0 where x is zero, unless y is a NaN.
pub fn xlogy<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> L::F64 {
    let logarithm = Logarithm::of(cx, y).value();
    let value = fast_two_sum(logarithm.hi, logarithm.lo).mul_word(x);
    let unusual =
        log::is_unusual::<L>(y) | outside::<L>(value.hi.abs(), two_to(-900), two_to(1000));
    let (result, is_doubtful) = Estimate::relative(value, log::ERROR).unless(unusual).round();
    let is_zero = x.eq(0.0_f64) & y.eq(y);
    cx.patch(is_zero.select(cx.f64(0.0), result), is_doubtful & !is_zero, || {
        // In each edge case, this has the sign and the kind of the logarithm.
        let below_one = y.eq(0.0_f64).select(cx.f64(f64::NEG_INFINITY), y - 1.0_f64);
        let value = x * y.lt(0.0_f64).select(cx.f64(f64::NAN), below_one);
        let found = !(is_finite::<L>(x) & is_finite::<L>(y) & y.gt(0.0_f64)) | y.eq(1.0_f64);
        let (double, quad) =
            (|| accurate::log::times_log(cx, x, y), || accurate::log::times_log(cx, x, y));
        settle(cx, Edge::of(cx, x).when(found, value), double, quad)
    })
}

/// The same rounded to odd, where its nearest f64 is a tie of a narrower format.
pub fn odd_xlogy<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> L::F64 {
    to_odd(cx, accurate::log::times_log(cx, x, y))
}

/// The larger and the smaller operand. The smaller is a NaN if either is.
fn ordered<L: Lanes>(a: L::F64, b: L::F64) -> (L::F64, L::F64) {
    (a.lt(b) | a.ne(a)).select((b, a), (a, b))
}

/// log(eᵃ + eᵇ), rounded to nearest. The bits of a NaN are left open.
pub fn logaddexp<L: Lanes>(cx: L, a: L::F64, b: L::F64) -> L::F64 {
    let (larger, smaller) = ordered::<L>(a, b);
    let difference = two_sum(smaller, -larger);
    let difference = difference
        .hi
        .lt(LEAST)
        .select(Pair::<L> { hi: cx.f64(LEAST), lo: cx.f64(0.0) }, difference);
    let power = Exponential::of_pair(cx, difference);
    let share = power.significand();
    let share = scale(fast_two_sum(share.hi, share.lo), power.power);
    let rest = logarithm_1p(cx, share.hi, Some(share.lo));
    let value = nudge(two_sum(larger, rest.hi), rest.lo);
    let error = rest.hi.fma(exp::ERROR, value.hi.abs().fma(two_to(-100), UNSEEN));
    let (result, is_doubtful) = Estimate::absolute(value, error).round();
    cx.patch(result, is_doubtful, || {
        let edge = smaller.eq(smaller).select(larger + 0.0_f64, smaller);
        cx.branch(
            is_finite::<L>(larger) & (smaller - larger).gt(VANISHED),
            || {
                let ((Wide::<L> { hi, lo }, k), rest) =
                    accurate::log::of_sum_of_powers(cx, larger, smaller);
                let error = (rest + hi.abs()) * two_to(-DOUBLE_BITS);
                let [below, above] = [-error, error].map(|error| fast_two_sum(hi, lo + error));
                let [below, above] = [below, above].map(|end| round(cx, [end.hi, end.lo, k]));
                cx.patch(below, below.to_bits().ne(above.to_bits()), || {
                    round_quad(
                        cx,
                        accurate::log::of_sum_of_powers(cx, larger, smaller).0,
                        cx.f64(1.0),
                    )
                })
            },
            || edge,
        )
    })
}

/// The same rounded to odd, where its nearest f64 is a tie of a narrower format.
pub fn odd_logaddexp<L: Lanes>(cx: L, a: L::F64, b: L::F64) -> L::F64 {
    let (larger, smaller) = ordered::<L>(a, b);
    let odd =
        to_odd(cx, accurate::log::of_sum_of_powers(cx, larger, at_least(smaller, f64::MIN)).0);
    is_finite::<L>(smaller).select(odd, larger)
}

fn to_odd<L: Lanes>(cx: L, (Quad([hi, lo, ..]), k): Scaled<L, Quad<L>>) -> L::F64 {
    accurate::to_odd(cx, (Wide::<L> { hi, lo }, k))
}
