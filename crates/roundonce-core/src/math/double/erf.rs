//! The error function and its complement, by Taylor series about the entries of tables.
//!
//! **`erf`.** With a = node + h and |h| ≤ 2^-8, erf a = E + D·h·g, where E and D are the value and the
//! slope at the node, and g is the mean of exp(-2·node·t - t²) for t from 0 to h. E + D·h is kept in two
//! words. The rest is below 2^-15.6 of the result and takes six roundings, or at the node 2^-7 below
//! 2^-15.2 and takes five (2^-65.9). The series is cut at 2^-69: 2^-65.8.
//!
//! **`erfc`.** erfc a = exp(-a²)·R(a), with 128 nodes for R in each binade of a + 1. Since
//! R' = 2a·R - 2/√π, two coefficients give the one below without cancellation, so the table has only
//! the first two and the last two. The terms from h² on are below 2^-15.8 of R, and take up to ten
//! roundings in the recurrence and seven after it (2^-64.7). The exponential adds 2^-69.7, and the
//! series is cut at 2^-71: 2^-64.6.

use super::exp::Exponential;
use super::steps::{Pair, is_minute, row};
use crate::Format;
use crate::lanes::exact::{fast_two_sum, two_product};
use crate::lanes::polynomial::horner;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::estimate::Estimate;
use crate::math::kit::{ROUNDER, at_least, at_most, two_to};
use crate::math::pair::{nudge, product, scale, two_fma};
use crate::math::tables::{ERF_NODES, SCALED_ERFC_NODES};

/// From here erfc is below 2^-74.
pub const SATURATED: f64 = 7.0;
/// Up to here the lower word of erfc is normal.
pub const LARGEST: f64 = 25.5;

#[inline(always)]
pub fn erf<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    const GRID: f64 = ROUNDER / 128.0;
    let a = at_most(x.abs(), SATURATED);
    let rounded = a + GRID;
    let (node, [value, value_rest, slope, slope_rest]) =
        (rounded - GRID, row(cx, &ERF_NODES, rounded.to_bits()));
    let h = a - node;

    // In g, the coefficient of p^i·q^j is (-2)^i·(-1)^j/(i!·j!·(i + 2j + 1)).
    let (p, q) = (node * h, h * h);
    let mut sum = horner(p, &[-2.0 / 45.0, 4.0 / 315.0]);
    sum = sum.fma(p, horner(q, &[2.0 / 15.0, -2.0 / 21.0]));
    sum = sum.fma(p, horner(q, &[-1.0 / 3.0, 2.0 / 9.0]));
    sum = sum.fma(p, horner(q, &[2.0 / 3.0, -2.0 / 5.0, 1.0 / 7.0]));
    sum = sum.fma(p, horner(q, &[-1.0, 0.5, -1.0 / 6.0]));
    let excess = sum.fma(p, q * horner(q, &[-1.0 / 3.0, 0.1, -1.0 / 42.0]));

    let Pair::<L> { hi, lo } = two_fma(slope, h, value);
    let lo = (slope * h).fma(excess, slope_rest.fma(h, value_rest) + lo);
    Estimate::relative(Pair::<L> { hi, lo }, 1.6 * two_to(-66))
        .signed_as(x)
        .unless(is_minute::<L>(a))
}

/// R(a + rest), for 0 ≤ a < 30.
#[inline(always)]
fn scaled_complement<L: Lanes>(cx: L, a: L::F64, rest: Option<L::F64>) -> Pair<L> {
    const ONE: u64 = Format::F64.one();
    // A tie goes down, so that a is at least half its node although a + 1 is rounded, and h is exact.
    let index = ((a + 1.0_f64).to_bits() - (ONE - (1 << 44) + 1)) >> 45_u64;
    let node = L::F64::from_bits((index << 45_u64) + ONE) - 1.0_f64;
    let [value, value_rest, slope, slope_rest, mut lower, mut upper] =
        row(cx, &SCALED_ERFC_NODES, index);
    let h = a - node;

    let mut sum = upper.fma(h, lower);
    for half_degree in [4.0, 3.5, 3.0, 2.5, 2.0] {
        (lower, upper) = ((-node).fma(lower, upper * half_degree), lower);
        sum = sum.fma(h, lower);
    }
    let Pair::<L> { hi, mut lo } = two_fma(slope, h, value);
    if let Some(rest) = rest {
        lo = rest.fma((h + h).fma(sum, slope), lo);
    }
    Pair::<L> { hi, lo: sum.fma(h, slope_rest).fma(h, value_rest + lo) }
}

/// erfc(a + rest), or of its negative where `negative` holds, and the error of that.
#[inline(always)]
pub fn complement<L: Lanes>(
    cx: L,
    (a, rest): (L::F64, Option<L::F64>),
    minus_square: Pair<L>,
    negative: L::Mask,
) -> (Pair<L>, L::F64) {
    let bell = Exponential::of_pair(cx, minus_square);
    let (base, power) = negative.select((cx.f64(2.0), -bell.power), (cx.f64(0.0), bell.power));
    let tail = scale(product(bell.significand(), scaled_complement(cx, a, rest)), power);
    let error = tail.hi.abs().fma(two_to(-64), base * two_to(-73));
    (nudge(fast_two_sum(base, tail.hi), tail.lo), error)
}

#[inline(always)]
pub fn erfc<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let a = at_least(x, -SATURATED).abs();
    let (value, error) = complement(cx, (a, None), two_product(a, -a), x.lt(0.0_f64));
    Estimate::absolute(value, error).unless(x.gt(LARGEST))
}
