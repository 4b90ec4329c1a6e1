//! Small steps that the fast paths of f32 share.

use roundonce_core::lanes::{Lane, Lanes, Real, Word};

const SIGN: u32 = 1 << 31;

/// `value`, negated if `source` has its sign bit set.
#[inline(always)]
pub fn times_sign<L: Lanes>(value: L::F32, source: L::U32) -> L::F32 {
    L::F32::from_bits(value.to_bits() ^ (source & SIGN))
}

/// Whether `x` is NaN or outside `low..high`, which is not below +0. It takes one comparison.
#[inline(always)]
pub fn outside<L: Lanes>(x: L::F32, low: f32, high: f32) -> L::Mask {
    let last = x.lanes().u32((high.to_bits() - low.to_bits() - 1) ^ SIGN);
    last.lt_signed(x.to_bits() - (low.to_bits() ^ SIGN))
}

/// Whether `x` is anything but above zero and finite.
///
/// A function patches its special cases under such a test. That is still vector code, which
/// ordinary data skips.
#[inline(always)]
pub fn is_edge<L: Lanes>(x: L::F32) -> L::Mask {
    outside::<L>(x, f32::from_bits(1), f32::INFINITY)
}
