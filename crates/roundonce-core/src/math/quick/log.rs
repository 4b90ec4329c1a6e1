//! Logarithms.
//!
//! **Reduction.** x = 2^n·m with m from about ¾ to 1½, and a table has 1/m to a few bits as c. Then z = m·c - 1 is
//! exact, |z| < 2^-5.4, and log x = n·log 2 - log c + log(1 + z). The upper words of the first two terms are
//! multiples of 2^-16, so their sum is exact. Around 1 it is zero.
//!
//! **Error.** The linear term is added in two words. The rest, which is below 0.51·z² times the slope, takes
//! a rounding each from the square, the polynomial, their product, two sums and the margin, and half as
//! much from the polynomial's own error. The lower words of the constants take as many roundings. Where
//! those cancel and z is tiny, the margin falls below their own errors, 2^-39 of the result, and so rests on the sweep of all inputs.

use super::ENTRIES;
use crate::lanes::exact::fast_two_sum;
use crate::lanes::polynomial::horner;
use crate::lanes::{Lane, Lanes, Mask, Ordered, Real};
use crate::math::estimate::Estimate;
use crate::math::kit::{at_least, at_most, two_to};
use crate::math::pair::{nudge, two_fma};
use crate::math::pieces::RECIPROCALS;
use crate::math::single::steps::{Attempt, outside, row, split_binade};

const ROUNDINGS: f32 = 6.5 * two_to(-24) as f32;
/// The bits of the least m: half an interval below ¾, so that 1 is in the middle of one.
const LEAST: u32 = 0.75_f32.to_bits() - (1 << 17);

/// The constants of one base.
pub struct Base {
    /// -log c, as a multiple of 2^-16 and the rest.
    pub logarithms: [[u32; ENTRIES]; 2],
    /// log 2, likewise.
    pub of_2: [f32; 2],
    /// log e, in two words.
    pub slope: [f32; 2],
    /// The terms from z² of log(1 + z).
    pub tail: [f32; 4],
}

impl Base {
    pub fn logarithm<L: Lanes>(&'static self, x: L::F32) -> Attempt<L> {
        self.estimate::<L>(x, |z, low| (z, low)).round()
    }

    /// Near zero z is x itself. Elsewhere what the sum with 1 rounds off, over that sum, joins the lower words.
    pub fn logarithm_1p<L: Lanes>(&'static self, x: L::F32) -> Attempt<L> {
        let (sum, is_near) =
            (fast_two_sum(at_least(x, 1.0), at_most(x, 1.0)), x.abs().lt(1.0_f32 / 128.0));
        let amend = |z, low: L::F32| {
            is_near.select((x, low), (z, (sum.lo / sum.hi).fma(self.slope[0], low)))
        };
        self.estimate::<L>(sum.hi, amend).signed_as(x).round()
    }

    /// `amend` may change z and the lower word of the constants.
    fn estimate<L: Lanes>(
        &'static self,
        x: L::F32,
        amend: impl FnOnce(L::F32, L::F32) -> (L::F32, L::F32),
    ) -> Estimate<L::F32> {
        let (n, m, place) = split_binade::<L>(x, LEAST);
        let index = place >> 18_u32;
        let ([c], [high, low]) =
            (row(x.lanes(), &RECIPROCALS, index), row(x.lanes(), &self.logarithms, index));
        let (z, low) = amend(m.fma(c, -1.0_f32), n.fma(self.of_2[1], low));

        let (square, [slope, slope_rest]) = (z * z, self.slope);
        let linear = two_fma(z, x.lanes().f32(slope), n.fma(self.of_2[0], high));
        let small = if slope_rest == 0.0 { low } else { z.fma(slope_rest, low) };
        let value = nudge(linear, square.fma(horner(z, &self.tail), small));
        let share = square.fma(0.51 * slope, low.abs());
        let estimate = Estimate::in_proportion(value, share, ROUNDINGS);
        estimate.unless(outside::<L>(x, f32::MIN_POSITIVE, f32::INFINITY))
    }
}
