//! Activation functions, each rounded once as a whole.
//!
//! | function | formula | error |
//! |---|---|---|
//! | `sigmoid`, `silu` | 1/(1 + exp -x), x/(1 + exp -x) | 2^-69.7, and 2^-70.4 from the quotient: 2^-69 |
//! | `gelu` | x·erfc(-x/√2)/2 | That of [`erfc`](super::erf), and a rounding of its lower word |
//! | `softplus` | max(x, 0) + log1p(exp -\|x\|) | 2^-69.7, and 2^-70.5 from the logarithm: 2^-69 |

use super::erf::{self, complement};
use super::exp::{self, Exponential};
use super::log::logarithm_1p;
use super::steps::{Pair, is_minute};
use crate::lanes::exact::{fast_two_sum, two_product, two_sum};
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::coefficients::FRAC_1_SQRT_2;
use crate::math::estimate::Estimate;
use crate::math::kit::{at_least, at_most};
use crate::math::pair::{nudge, quotient, scale};

/// From here exp -x is lost beside 1.
const SATURATED: f64 = 55.0;
/// Down to here the lower word of exp x is normal.
const LEAST: f64 = -660.0;

/// above/(1 + exp -x).
#[inline(always)]
fn logistic<L: Lanes>(cx: L, above: L::F64, x: L::F64) -> Estimate<L::F64> {
    let e = Exponential::of(cx, -at_most(x, SATURATED));
    let e = scale(e.significand(), e.power);
    Estimate::relative(quotient(above, None, nudge(two_sum(cx.f64(1.0), e.hi), e.lo)), exp::ERROR)
}

#[inline(always)]
pub fn sigmoid<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    logistic(cx, cx.f64(1.0), x).unless(x.lt(LEAST))
}

#[inline(always)]
pub fn silu<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    logistic(cx, x, x).signed_as(x).unless(x.lt(LEAST) | is_minute::<L>(x.abs()))
}

#[inline(always)]
pub fn gelu<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let a = at_most(x, erf::SATURATED / FRAC_1_SQRT_2[0]).abs();
    let z = two_product(a, cx.f64(FRAC_1_SQRT_2[0]));
    let z = (z.hi, Some(a.fma(FRAC_1_SQRT_2[1], z.lo)));
    let (factor, error) = complement(cx, z, two_product(a, a * -0.5_f64), x.gt(0.0_f64));
    let half = x * 0.5_f64;
    let Pair::<L> { hi, lo } = two_product(half, factor.hi);
    let unusual = x.lt(-erf::LARGEST / FRAC_1_SQRT_2[0]) | is_minute::<L>(a);
    let value = Pair::<L> { hi, lo: half.fma(factor.lo, lo) };
    Estimate::absolute(value, error * half.abs()).signed_as(x).unless(unusual)
}

#[inline(always)]
pub fn softplus<L: Lanes>(cx: L, x: L::F64) -> Estimate<L::F64> {
    let e = Exponential::of(cx, -at_most(x, SATURATED).abs());
    let u = e.significand();
    let u = scale(fast_two_sum(u.hi, u.lo), e.power);
    let rest = logarithm_1p(cx, u.hi, Some(u.lo));
    let value = nudge(two_sum(at_least(x, 0.0), rest.hi), rest.lo);
    Estimate::relative(value, exp::ERROR).unless(x.lt(LEAST))
}
