//! ±|x|^n for a whole n that the format of x cannot hold.
//!
//! The exponent is the exact sum of two words, and x is finite and not zero. The power is never a
//! tie, since any base but 1 would need millions of bits for it or leave the range.

use crate::lanes::Lanes;
use crate::math::accurate::{self, Number, Quad};
use crate::math::stand_in::StandIn;

/// A stand-in for the power, which has the sign of `sign`.
pub fn power<L: Lanes>(cx: L, x: L::F64, [high, low]: [L::F64; 2], sign: L::F64) -> StandIn<L> {
    let (magnitude, k) = accurate::pow::magnitude(cx, x, Quad::sum(high, low));
    StandIn::of_quad(cx, (magnitude.signed_by(sign), k), cx.f64(1.0))
}
