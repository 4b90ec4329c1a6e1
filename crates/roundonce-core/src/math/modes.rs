//! The functions in the rounding modes other than the default.
//!
//! They take the same estimates. Rounding to nearest is in doubt near a tie, and directed rounding near a
//! number of the format. Where there is no such doubt the result is inexact, so it is the estimate cut toward
//! zero, or the next number out. What is left, exact results included, goes to a [`StandIn`].

use crate::lanes::{Lanes, Ordered, Real, Word};
use crate::math::estimate::Estimate;
use crate::math::single::steps::{is_edge, outside};
use crate::math::stand_in::StandIn;
use crate::{Format, Rounding};

/// An inexact result in a directed mode, given its bits when it is cut toward zero.
#[inline(always)]
fn directed<W: Word>(truncated: W, mode: Rounding) -> W {
    // Only with its top bit set is a word above its complement.
    let is_negative = (!truncated).lt(truncated);
    match mode {
        Rounding::Up => truncated + W::from_mask(!is_negative),
        Rounding::Down => truncated + W::from_mask(is_negative),
        _ => truncated,
    }
}

/// The stand-in from an estimate in two words, or from `cold` where that leaves doubt.
#[inline(always)]
pub fn stand_in<L: Lanes>(
    cx: L,
    estimate: Estimate<L::F64>,
    cold: impl FnOnce() -> StandIn<L>,
) -> StandIn<L> {
    let ((nearest, near_tie), (side, near_number)) = (estimate.round(), estimate.side());
    cx.patch(StandIn::beside(cx, nearest, side), near_tie | near_number, cold)
}

/// The result in f64.
pub fn double<L: Lanes>(
    cx: L,
    mode: Rounding,
    estimate: Estimate<L::F64>,
    cold: impl FnOnce() -> StandIn<L>,
) -> L::F64 {
    let (nearest, mut doubtful) = estimate.round();
    let mut bits = nearest.to_bits();
    if mode != Rounding::NearestAway {
        let (side, near_number) = estimate.side();
        bits = directed(bits - L::U64::from_mask(side.lt(0.0_f64)), mode);
        doubtful = doubtful | near_number;
    }
    L::F64::from_bits(cx.patch(bits, doubtful, || cold().round(cx, Format::F64, mode).bits))
}

/// An f32 that gives the result in `format` when it is cast in `mode`.
///
/// `truncated` is what the function gives for a [truncating](super::single::Target::truncating) target. That
/// holds only for ordinary `args`, and only if it is a normal number.
pub fn single<L: Lanes>(
    cx: L,
    (format, mode): (Format, Rounding),
    args: &[L::F32],
    truncated: impl FnOnce() -> L::F32,
    stand_in: impl FnOnce() -> StandIn<L>,
) -> L::F32 {
    let sure = || match format {
        Format::F32 => cx.truncate(stand_in().round(cx, format, mode).bits),
        _ => cx.truncate(stand_in().odd(cx, Format::F32)),
    };
    // Cutting toward zero does not tell on which side of a tie of f32 a value is.
    if (format, mode) == (Format::F32, Rounding::NearestAway) {
        return L::F32::from_bits(sure());
    }
    let truncated = truncated();
    let is_extreme = outside::<L>(truncated.abs(), f32::MIN_POSITIVE, f32::INFINITY);
    let doubtful = args.iter().fold(is_extreme, |any, arg| any | is_edge::<L>(arg.abs()));
    let bits = truncated.to_bits();
    let bits = if format == Format::F32 { directed(bits, mode) } else { bits | 1_u32 };
    L::F32::from_bits(cx.patch(bits, doubtful, sure))
}
