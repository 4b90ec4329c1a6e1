//! Exponentials, and what is made of one.
//!
//! **Reduction.** b^x = 2^(k/N)·e^r, with |r| ≤ ln 2/2N. The upper word of r is exact, and the lower is below
//! 2^-21, or in base 10 below 2^-17.8. A table gives 2^(k/N) as an f32 t, and adds the error of t to that word. Then t·(1 + r) is
//! taken in two words.
//!
//! **Error.** The rest is t·r²/2. It takes two roundings from r, and one each from the square, the
//! polynomial, their product, the product with t and the margin: 3.5u·t·r². The polynomial's own error, which the
//! table states, is in proportion to r² too. The roundings of the lower word of r add under 2^-39.4.
//!
//! The test of `exp` and `exp2` has no margin to round, and takes the lower word as the measure of the rest: 6u of it, and
//! 2u for the polynomial. That falls short where the rest cancels the lower word of r, which leaves an error near 2^-45, so
//! there it rests on the sweep of all inputs.
//!
//! `sigmoid` and `silu` divide by 1 plus that, which only shrinks its share. A quotient of normalised words adds under 2^-43.

use crate::lanes::exact::{Double, fast_two_sum, two_product};
use crate::lanes::polynomial::horner;
use crate::lanes::{Lane, Lanes, Ordered, Real};
use crate::math::coefficients::{LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2};
use crate::math::estimate::Estimate;
use crate::math::function::Function;
use crate::math::kit::{SINGLE_ROUNDER, at_least, at_most, two_singles, two_to};
use crate::math::pair::{nudge, quotient, scale, two_fma};
use crate::math::single::steps::{Attempt, is_minute, row, scaled};

const ROUNDINGS: f32 = 3.5 * two_to(-24) as f32;
/// Relative to the lower word.
const LOWER_ERROR: f32 = 8.0 * two_to(-24) as f32;
const LEAST_ERROR: f32 = two_to(-39) as f32;
/// Up to here the lower word of a power of e is normal.
const LARGEST: f32 = 60.0;

/// The tables for N steps from one power of two to the next.
pub struct Steps<const N: usize> {
    /// 2^(i/N) is the first times the exponential of the second.
    pub powers: [[u32; N]; 2],
    /// (exp r - 1 - r)/r² within a step.
    pub tail: &'static [f32],
    /// How far that is off.
    pub error: f32,
}

/// A power of two times a number from about 1 to 2.
struct Power<L: Lanes> {
    significand: Double<L::F32>,
    /// A bound on the relative error.
    error: L::F32,
    /// In the place of an exponent field, without its bias.
    exponent: L::U32,
}

impl<L: Lanes> Power<L> {
    /// The whole number, in normalised words.
    fn value(&self) -> Double<L::F32> {
        let power = L::F32::from_bits(self.exponent + 1.0_f32.to_bits());
        scale(fast_two_sum(self.significand.hi, self.significand.lo), power)
    }

    fn round(self, x: L::F32, factor: f64) -> Attempt<L> {
        let attempt = Estimate::relative(self.significand, self.error).round();
        scaled::<L>(attempt, self.exponent, x, factor)
    }

    /// The same in half the operations, where the lower word of r is below 2^-21.
    fn round_by_lower_word(self, x: L::F32, factor: f64) -> Attempt<L> {
        let Double { hi, lo } = self.significand;
        let [inner, outer] = [1.0 - LOWER_ERROR, 1.0 + LOWER_ERROR].map(|end| lo.fma(end, hi));
        scaled::<L>((inner, inner.ne(outer)), self.exponent, x, factor)
    }

    /// `above` over 1 plus the number.
    fn share(self, above: L::F32) -> Estimate<L::F32> {
        let Double { hi, lo } = self.value();
        let below = nudge(fast_two_sum(at_least(hi, 1.0), at_most(hi, 1.0)), lo);
        Estimate::relative(quotient(above, None, below), self.error)
    }
}

impl<const N: usize> Steps<N> {
    pub fn estimate<L: Lanes>(&'static self, function: Function, x: L::F32) -> Option<Attempt<L>> {
        let falling = || self.of_e::<L>(-at_most(x, LARGEST));
        Some(match function {
            Function::Exp => self.of_e::<L>(x).round_by_lower_word(x, LOG2_E[0]),
            Function::Exp2 => self.of_2::<L>(x).round_by_lower_word(x, 1.0),
            Function::Exp10 => self.of_10::<L>(x).round(x, LOG2_10[0]),
            Function::Sigmoid => falling().share(x.lanes().f32(1.0)).unless(x.lt(-LARGEST)).round(),
            Function::Silu => {
                let unusual = x.lt(-LARGEST) | is_minute::<L>(x.abs());
                falling().share(x).signed_as(x).unless(unusual).round()
            }
            _ => return None,
        })
    }

    /// The k/N nearest to x·factor, the bits of k, and the entry of the table.
    fn nearest<L: Lanes>(&'static self, x: L::F32, factor: f64) -> (L::F32, L::U32, [L::F32; 2]) {
        let rounder = SINGLE_ROUNDER / N as f32;
        let rounded = x.fma(factor as f32, rounder);
        (rounded - rounder, rounded.to_bits(), row(x.lanes(), &self.powers, rounded.to_bits()))
    }

    fn of_e<L: Lanes>(&'static self, x: L::F32) -> Power<L> {
        let ((steps, k, [t, rest]), [high, low]) =
            (self.nearest::<L>(x, LOG2_E[0]), two_singles(LN_2[0]));
        self.power(k, t, Double { hi: steps.fma(-high, x), lo: steps.fma(-low, rest) })
    }

    fn of_2<L: Lanes>(&'static self, x: L::F32) -> Power<L> {
        let (steps, k, [t, rest]) = self.nearest::<L>(x, 1.0);
        self.power(k, t, in_base(x - steps, LN_2[0], rest))
    }

    fn of_10<L: Lanes>(&'static self, x: L::F32) -> Power<L> {
        let ((steps, k, [t, rest]), [high, low]) =
            (self.nearest::<L>(x, LOG2_10[0]), two_singles(LOG10_2[0]));
        let rest = steps.fma(-low * LN_10[0] as f32, rest);
        self.power(k, t, in_base(steps.fma(-high, x), LN_10[0], rest))
    }

    fn power<L: Lanes>(&self, k: L::U32, t: L::F32, r: Double<L::F32>) -> Power<L> {
        let sum = r.hi + r.lo;
        let (square, Double { hi, lo }) = (sum * sum, two_fma(t, r.hi, t));
        let rest = square.fma(horner(sum, self.tail), r.lo);
        Power {
            significand: Double { hi, lo: t.fma(rest, lo) },
            error: square.fma(ROUNDINGS + self.error, LEAST_ERROR),
            exponent: k >> N.ilog2() << 23_u32,
        }
    }
}

/// The product of an exact fraction with the logarithm of the base, plus a small `rest`.
fn in_base<R: Real<Scalar = f32>>(fraction: R, logarithm: f64, rest: R) -> Double<R> {
    let [high, low] = two_singles(logarithm).map(|word| R::splat(rest.lanes(), word));
    nudge(two_product(fraction, high), fraction.fma(low, rest))
}
