//! From an estimate to the correctly rounded result.
//!
//! Every function first estimates its value in f64, with a relative error below 2^-39; its file
//! gives the bound. That decides the rounding unless a tie of the format lies within the error,
//! about once in 16,000 times. Only then does the [accurate](crate::math::accurate) path run.

use crate::lanes::{Bundle, Lanes, Mask, Ordered, Real};
use crate::math::accurate::{Number, Scaled, Wide};
use crate::math::kit::power_of_two;
use crate::{Format, odd};

/// No estimate is further off than 2^-this, relatively.
const ESTIMATE_BITS: u32 = 39;
/// The bits that an f64 has and an f32 lacks.
const SPARE: u32 = (1 << 29) - 1;

/// Where a function computes, and the format that its result is for.
#[derive(Clone, Copy)]
pub struct Target<L> {
    pub cx: L,
    pub format: Format,
    truncates: bool,
}

/// The accurate path of a function: its name, its arguments and its body.
pub type Fallback<L, A> = (&'static str, A, fn(L, A) -> Scaled<L, Wide<L>>);

/// Whether an estimate is within its error of a tie between normal f32.
#[inline(always)]
pub fn is_near_tie<L: Lanes>(cx: L, estimate: L::F64) -> L::Mask {
    // The error is below so many units in the last place of an f64.
    let margin = 1_u32 << (53 - ESTIMATE_BITS);
    let past_tie = cx.truncate(estimate.to_bits()) + ((1_u32 << 28) + margin);
    (past_tie & (SPARE & !(2 * margin - 1))).eq(0_u32)
}

impl<L: Lanes> Target<L> {
    /// For a result that is rounded to nearest even.
    #[inline(always)]
    pub fn nearest(cx: L, format: Format) -> Self {
        Self { cx, format, truncates: false }
    }

    /// For an f32 that is cut toward zero, which unlike up and down commutes with a change of sign. The
    /// result is a NaN where it is in doubt or exact, and no accurate path runs.
    pub fn truncating(cx: L) -> Self {
        Self { cx, format: Format::F32, truncates: true }
    }

    /// The result for a value that is within a quarter of an ulp of `x`, on either side.
    #[inline(always)]
    pub fn nearly(self, x: L::F32) -> L::F32 {
        if self.truncates { self.cx.f32(f32::NAN) } else { x }
    }

    /// Rounds the estimate of a function whose values are never near a tie between subnormal f32.
    #[inline(always)]
    pub fn settle<A: Bundle<L>>(self, estimate: L::F64, fallback: Fallback<L, A>) -> L::F32 {
        if self.truncates {
            return self.settle_tiny(estimate, fallback);
        }
        self.finish(self.cx.narrow(estimate), is_near_tie(self.cx, estimate), fallback)
    }

    /// The same for any function, by rounding both ends of the error interval.
    #[inline(always)]
    pub fn settle_tiny<A: Bundle<L>>(self, estimate: L::F64, fallback: Fallback<L, A>) -> L::F32 {
        if self.format != Format::F32 {
            return self.settle(estimate, fallback);
        }
        let error = 1.0 / (1_u64 << ESTIMATE_BITS) as f64;
        self.settle_between([estimate * (1.0 - error), estimate * (1.0 + error)], fallback)
    }

    /// Rounds a value that lies between two `ends`.
    #[inline(always)]
    pub fn settle_between<A: Bundle<L>>(
        self,
        ends: [L::F64; 2],
        fallback: Fallback<L, A>,
    ) -> L::F32 {
        let cx = self.cx;
        if self.truncates {
            let [one, other] = ends.map(|end| end.to_bits() & !u64::from(SPARE));
            let single = cx.narrow(L::F64::from_bits(one));
            // Narrowing can round a subnormal up to the least normal number.
            let is_sure = one.eq(other) & single.abs().gt(f32::MIN_POSITIVE);
            return is_sure.select(single, cx.f32(f32::NAN));
        }
        let (one, other) = (cx.narrow(ends[0]), cx.narrow(ends[1]));
        self.finish(one, one.to_bits().ne(other.to_bits()), fallback)
    }

    #[inline(always)]
    fn finish<A: Bundle<L>>(
        self,
        single: L::F32,
        doubtful: L::Mask,
        fallback: Fallback<L, A>,
    ) -> L::F32 {
        let (Self { cx, format, .. }, (name, args, body)) = (self, fallback);
        // For a 16-bit format, the nearest f32 is on the right side of a tie unless it is the tie.
        let bits = single.to_bits();
        let doubtful = match format {
            Format::F32 => doubtful,
            Format::BF16 => (bits & 0xffff_u32).eq(0x8000_u32),
            _ => {
                // Between subnormal f16, the ties end in even more zeros.
                let subnormal = single.ne(0.0_f32) & single.abs().lt(1.0_f32 / 16384.0);
                (bits & 0x1fff_u32).eq(0x1000_u32) | (bits & 0x1fff_u32).eq(0_u32) & subnormal
            }
        };
        cx.patch(
            single,
            doubtful,
            #[inline(always)]
            move || {
                let (value, exponent) = cx.call(name, args, body);
                let value = Number::<L>::scale(value, power_of_two::<L>(exponent));
                let value = odd::sum(cx, value.hi, value.lo);
                if format == Format::F32 { cx.narrow(value) } else { odd::narrow(cx, value) }
            },
        )
    }
}
