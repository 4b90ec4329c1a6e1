//! The gamma function and its logarithm, by Stirling's series.
//!
//! With a = |x|, Γ(1 + a) = Γ(z)/Q, where z = a + n is large enough for the series and Q = (a + 1)…(z - 1).
//! Then Γ(x) is Γ(1 + a)/x above zero, and π/(sin πx · Γ(1 + a)) below it. The series is cut at 2^-100 or 2^-210.
//!
//! The logarithm has zeros, at 1, at 2 and between the negative whole numbers. Its error is absolute there: 2^-190 in
//! four words, which is 2^-130 of the least result. Two words would lose too much, so they are taken from four.

use super::exp::power_of_e;
use super::log::logarithm;
use super::trig::sine_of_half_turns;
use super::{NEGLIGIBLE, Number, Quad, Scaled, confine, plain};
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::coefficients::{PI, STIRLING_OFFSET};
use crate::math::kit::{ROUNDER, at_least, at_most, power_of_two, two_to};
use crate::math::special::is_fractional;
use crate::math::tables::STIRLING;

/// Below 2^this, Γ(x) is 1/x less a constant. A reciprocal stays 2^-107 from any tie that it misses, so that
/// constant counts only by its sign.
const RECIPROCAL_ONLY: f64 = -120.0;

/// The logarithm has no such rule, so that constant must be below its error.
const LOGARITHM_ONLY: f64 = -200.0;

/// Up to here the function of a whole number is an f64, and so may be exact or a tie.
const LAST_EXACT: f64 = 23.0;

/// The bits of Γ(i).
static FACTORIALS: [u64; 32] = {
    let (mut table, mut factorial, mut i) = ([0; 32], 1.0_f64, 1);
    while i <= LAST_EXACT as usize {
        table[i] = factorial.to_bits();
        (factorial, i) = (factorial * i as f64, i + 1);
    }
    table
};

/// log Γ(z) over 2^`exponent`, and Q, for the argument a·2^`exponent`.
fn stirling<L: Lanes, N: Number<L>>(cx: L, a: L::F64, exponent: L::F64) -> (N, N) {
    cx.call(named!(N, "stirling"), (a, exponent), |cx, (a, exponent)| {
        let ((least, terms), one) = ([(16.0, 16.0), (64.0, 24.0)][N::LEVEL], N::exactly(cx, 1.0));
        let raise = |(z, product): (N, N)| ((z + one, product * z), z.hi().lt(least - 1.0));
        let (z, product) = cx.repeat((N::sum(a, cx.f64(1.0)), one), raise);

        let inverse = one / z;
        let square = inverse * inverse;
        let step = |(sum, n): (N, L::F64)| {
            let index = (n + (ROUNDER - 1.0)).to_bits();
            let words =
                STIRLING.each_ref().map(|column| L::F64::from_bits(cx.lookup_u64(column, index)));
            ((sum.mul_add(square, N::from_words(words)), n - 1.0_f64), n.gt(1.0_f64))
        };
        let (series, _) = cx.repeat((N::exactly(cx, 0.0), cx.f64(terms)), step);
        let tail = series.mul_add(inverse, N::constant(cx, STIRLING_OFFSET));
        let logarithm = logarithm(cx, z - one, exponent);
        ((z - N::exactly(cx, 0.5)).mul_add(logarithm - one, tail), product)
    })
}

/// s and d, where Γ(x) = exp(s)/d, and the exponent that x lacks in them. If that is positive it belongs to s,
/// and otherwise to d. They take x to be at least 2^`least`.
fn parts<L: Lanes, N: Number<L>>(cx: L, x: L::F64, least: f64) -> (N, N, L::F64) {
    let (x, exponent) = confine(cx, x, least, NEGLIGIBLE);
    let (logarithm, product) = stirling::<L, N>(cx, x.abs(), at_least(exponent, 0.0));
    let reflected = || {
        let rounded = x - two_to(52);
        let sine = sine_of_half_turns(cx, N::word(x - (rounded + two_to(52))), rounded.to_bits());
        (-logarithm, sine / (product * N::constant(cx, PI)))
    };
    let (s, d) = cx.branch(x.lt(0.0_f64), reflected, || (logarithm, product * N::word(x)));
    (s, d, exponent)
}

pub fn tgamma<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let is_factorial = x.le(LAST_EXACT) & !is_fractional(cx, x);
    let factorial =
        || plain(N::word(L::F64::from_bits(cx.lookup_u64(&FACTORIALS, (x + ROUNDER).to_bits()))));
    cx.branch(is_factorial, factorial, || {
        let (s, d, exponent) = parts::<L, N>(cx, x, RECIPROCAL_ONLY);
        let (power, k) = power_of_e(cx, s);
        (power / d, k - exponent)
    })
}

fn with_absolute_error<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (s, d, exponent) = parts::<L, N>(cx, x, LOGARITHM_ONLY);
    let (_, binade) = confine(cx, d.hi(), 0.0, 0.0);
    let significand = d.scale(power_of_two::<L>(-binade).copysign(d.hi()));
    let of_d = logarithm(cx, significand - N::exactly(cx, 1.0), binade + at_most(exponent, 0.0));
    (s - of_d, at_least(exponent, 0.0))
}

pub fn lgamma<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (value, k) = with_absolute_error::<L, N>(cx, x);
    if N::LEVEL > 0 {
        return (value, k);
    }
    let in_four_words = || N::from_words(with_absolute_error::<L, Quad<L>>(cx, x).0.words());
    (cx.patch(value, value.hi().abs().lt(two_to(-10)), in_four_words), k)
}
