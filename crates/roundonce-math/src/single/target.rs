//! From an estimate to the correctly rounded result.
//!
//! Every function first estimates its value in f64, with a relative error below 2^-39; its file
//! gives the bound. That decides the rounding unless a tie of the format lies within the error,
//! about once in 16,000 times. Only then does the [accurate](crate::accurate) path run.

use crate::accurate::{Number, Scaled, Wide};
use crate::kit::power_of_two;
use roundonce_core::lanes::{Bundle, Lanes, Ordered, Real};
use roundonce_core::{Format, odd};

/// No estimate is further off than 2^-this, relatively.
const ESTIMATE_BITS: u32 = 39;

/// Where a function computes, and the format that its result is for.
#[derive(Clone, Copy)]
pub struct Target<L> {
    pub cx: L,
    pub format: Format,
}

/// The accurate path of a function: its name, its arguments and its body.
pub type Fallback<L, A> = (&'static str, A, fn(L, A) -> Scaled<L, Wide<L>>);

/// Whether an estimate is within its error of a tie between normal f32.
#[inline(always)]
pub fn is_near_tie<L: Lanes>(cx: L, estimate: L::F64) -> L::Mask {
    // An f64 has 29 bits more than an f32, and the error is below `margin` units of the last.
    let (spare, margin) = ((1_u32 << 29) - 1, 1_u32 << (53 - ESTIMATE_BITS));
    let past_tie = cx.truncate(estimate.to_bits()) + ((1_u32 << 28) + margin);
    (past_tie & (spare & !(2 * margin - 1))).eq(0_u32)
}

impl<L: Lanes> Target<L> {
    /// Rounds the estimate of a function whose values are never near a tie between subnormal f32.
    #[inline(always)]
    pub fn settle<A: Bundle<L>>(self, estimate: L::F64, fallback: Fallback<L, A>) -> L::F32 {
        self.finish(self.cx.narrow(estimate), is_near_tie(self.cx, estimate), fallback)
    }

    /// The same for any function, by rounding both ends of the error interval.
    #[inline(always)]
    pub fn settle_tiny<A: Bundle<L>>(self, estimate: L::F64, fallback: Fallback<L, A>) -> L::F32 {
        if self.format != Format::F32 {
            return self.settle(estimate, fallback);
        }
        let error = 1.0 / (1_u64 << ESTIMATE_BITS) as f64;
        let inner = self.cx.narrow(estimate * (1.0 - error));
        let outer = self.cx.narrow(estimate * (1.0 + error));
        self.finish(inner, inner.to_bits().ne(outer.to_bits()), fallback)
    }

    #[inline(always)]
    fn finish<A: Bundle<L>>(
        self,
        single: L::F32,
        doubtful: L::Mask,
        fallback: Fallback<L, A>,
    ) -> L::F32 {
        let (Self { cx, format }, (name, args, body)) = (self, fallback);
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
