//! |x|^n for a whole n that the format of x cannot hold.
//!
//! The exponent is the exact sum of two words, and x is finite and not zero. The power is never a
//! tie, since any base but 1 would need millions of bits for it or leave the range.

use crate::accurate::{self, Number, Quad, Wide};
use crate::double::settle::round_quad;
use roundonce_core::lanes::Lanes;

/// The power, rounded to nearest.
pub fn nearest<L: Lanes>(cx: L, x: L::F64, [high, low]: [L::F64; 2]) -> L::F64 {
    round_quad(cx, accurate::pow::magnitude(cx, x, Quad::sum(high, low)))
}

/// The power, rounded to odd for a result in f32 or a narrower format.
pub fn odd<L: Lanes>(cx: L, x: L::F64, [high, low]: [L::F64; 2]) -> L::F64 {
    accurate::to_odd(cx, accurate::pow::magnitude(cx, x, <Wide<L> as Number<L>>::sum(high, low)))
}
