//! Odd functions of a bounded argument, by a polynomial for each of 32 intervals.
//!
//! **Reduction.** h = a - c is exact, where c is the middle of a's interval, or zero in the first. Then
//! f(a) = f(c) + h·(f'(c) + h·P(h)), with both constants and both of the outer steps in two words.
//!
//! **Error.** That leaves P's own error and its roundings, times h². `pieces.sollya` bounds their sum for each
//! interval, relative to f. The lower words add under 2^-43.
//!
//! The inverse tangent takes 1/a above 1, and the inverse sine √((1 - a)/2) above ½, each in two words.
//! The slope carries the lower word over, to within u·h².

use super::ENTRIES;
use crate::lanes::exact::Double;
use crate::lanes::{Lane, Lanes, Mask, Ordered, Real};
use crate::math::coefficients::PI;
use crate::math::estimate::Estimate;
use crate::math::kit::{at_least, at_most, two_singles, two_to};
use crate::math::pair::{nudge, two_fma};
use crate::math::pieces::{ASIN, ATAN, ERF, TANH};
use crate::math::single::steps::{Attempt, is_minute, row};

const LEAST_ERROR: f32 = two_to(-42) as f32;

/// One function's tables, with N terms in P.
pub struct Pieces<const N: usize> {
    /// The intervals divide this many binades of a·scale + 2 evenly. The first has half the width.
    pub binades: u32,
    pub scale: f32,
    /// The end of the last interval.
    pub limit: f32,
    /// c, both words of f(c) and of f'(c), and the error over h²·f.
    pub heads: [[u32; ENTRIES]; 6],
    pub tails: [[u32; ENTRIES]; N],
}

/// A function's value, and a bound on its relative error.
type Value<L> = (Double<<L as Lanes>::F32>, <L as Lanes>::F32);

impl<const N: usize> Pieces<N> {
    /// At `a`, plus any `rest` of about an ulp.
    fn at<L: Lanes>(&'static self, a: L::F32, rest: Option<L::F32>) -> Value<L> {
        let position = a.fma(self.scale, 2.0 + self.binades as f32 / ENTRIES as f32);
        let index = position.to_bits() >> (23 - (ENTRIES as u32 / self.binades).ilog2());
        let entry = |column: &'static _| row(a.lanes(), core::array::from_ref(column), index)[0];
        // Each entry is read where it is used, which spares registers.
        let [centre, value, value_rest, slope, slope_rest, error] = self.heads.each_ref();
        let h = a - entry(centre);
        let mut tail = entry(&self.tails[N - 1]);
        for column in self.tails[..N - 1].iter().rev() {
            tail = tail.fma(h, entry(column));
        }
        let secant = two_fma(h, tail, entry(slope));
        let secant = nudge(secant, entry(slope_rest));
        let Double { hi, lo } = two_fma(secant.hi, h, entry(value));
        let mut lo = secant.lo.fma(h, lo + entry(value_rest));
        if let Some(rest) = rest {
            lo = h.fma(tail, secant.hi).fma(rest, lo);
        }
        (Double { hi, lo }, (h * h).fma(entry(error), LEAST_ERROR))
    }

    /// The function, if it rounds to the same number everywhere past the limit.
    fn saturating<L: Lanes>(&'static self, x: L::F32) -> Estimate<L::F32> {
        let (value, error) = self.at::<L>(at_most(x.abs(), self.limit), None);
        Estimate::relative(value, error).signed_as(x)
    }
}

pub fn tanh<L: Lanes>(x: L::F32) -> Attempt<L> {
    TANH.saturating::<L>(x).round()
}

pub fn erf<L: Lanes>(x: L::F32) -> Attempt<L> {
    ERF.saturating::<L>(x).unless(is_minute::<L>(x.abs())).round()
}

/// quarters·π/2 + factor·angle, where the factor is a power of two or minus one.
fn turned<L: Lanes>((angle, error): Value<L>, [quarters, factor]: [L::F32; 2]) -> Estimate<L::F32> {
    let [high, low] = two_singles(PI[0] / 2.0);
    let sum = two_fma(factor, angle.hi, quarters * high);
    let value = nudge(sum, factor.fma(angle.lo, quarters * low));
    Estimate::relative(value, error)
}

pub fn atan<L: Lanes>(x: L::F32) -> Attempt<L> {
    let (cx, a) = (x.lanes(), x.abs());
    let (small, large) = (at_most(a, 1.0), at_least(a, 1.0));
    let t = small / large;
    // Above 1 the quotient is also the reciprocal, and below 1 the remainder is zero.
    let angle = ATAN.at::<L>(t, Some((-t).fma(large, small) * t));
    let turn =
        a.gt(1.0_f32).select([1.0, -1.0].map(|it| cx.f32(it)), [0.0, 1.0].map(|it| cx.f32(it)));
    turned::<L>(angle, turn).signed_as(x).round()
}

/// For 0 ≤ a: asin a up to ½, and half of acos a above; and whether it is above.
fn arc<L: Lanes>(a: L::F32) -> (Value<L>, L::Mask) {
    let (large, square) = (a.gt(0.5_f32), a.fma(-0.5_f32, 0.5_f32));
    let root = square.sqrt();
    let rest = (-root).fma(root, square) / at_least(root + root, f32::MIN_POSITIVE);
    let (sine, rest) = large.select((root, rest), (a, a.lanes().f32(0.0)));
    (ASIN.at::<L>(sine, Some(rest)), large)
}

pub fn asin<L: Lanes>(x: L::F32) -> Attempt<L> {
    let (cx, (angle, large)) = (x.lanes(), arc::<L>(x.abs()));
    let turn = large.select([1.0, -2.0].map(|it| cx.f32(it)), [0.0, 1.0].map(|it| cx.f32(it)));
    // Just above ½, the angle that comes off is twice the result.
    turned::<L>((angle.0, angle.1 + angle.1), turn).signed_as(x).round()
}

pub fn acos<L: Lanes>(x: L::F32) -> Attempt<L> {
    let (cx, (angle, large)) = (x.lanes(), arc::<L>(x.abs()));
    let sign = cx.f32(1.0).copysign(L::F32::from_bits(x.to_bits()));
    turned::<L>(angle, large.select([cx.f32(1.0) - sign, sign + sign], [cx.f32(1.0), -sign]))
        .round()
}
