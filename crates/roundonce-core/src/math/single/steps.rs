//! Small steps that the fast paths of f32 share.

use crate::lanes::{Lane, Lanes, Ordered, Real, Word};
use crate::math::kit::SINGLE_ROUNDER;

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

/// The same entry of each column of a table of f32.
#[inline(always)]
pub fn row<L: Lanes, const COLUMNS: usize, const N: usize>(
    cx: L,
    table: &'static [[u32; N]; COLUMNS],
    index: L::U32,
) -> [L::F32; COLUMNS] {
    table.each_ref().map(|column| L::F32::from_bits(cx.lookup_u32(column, index)))
}

/// Whether a magnitude is so small that the error of a product with it could underflow.
#[inline(always)]
pub fn is_minute<L: Lanes>(magnitude: L::F32) -> L::Mask {
    const LEAST: u32 = (127 - 80) << 23;
    (magnitude.to_bits() - 1_u32).lt(LEAST)
}

/// A result in f32, and where it is in doubt.
pub type Attempt<L> = (<L as Lanes>::F32, <L as Lanes>::Mask);

/// Finishes 2^(x·factor), given its significand and its `exponent` in the place of that field.
/// A result that is near or past either end of the normal numbers is in doubt.
#[inline(always)]
pub fn scaled<L: Lanes>(
    (significand, doubtful): Attempt<L>,
    exponent: L::U32,
    x: L::F32,
    factor: f64,
) -> Attempt<L> {
    let value = L::F32::from_bits(significand.to_bits() + exponent);
    (value, doubtful | !x.abs().lt((125.5 / factor) as f32))
}

/// n and m for a normal x = 2^n·m, where m is in the binade that starts at the bits `least`; and how far
/// m is into that, in the lowest 23 bits.
#[inline(always)]
pub fn split_binade<L: Lanes>(x: L::F32, least: u32) -> (L::F32, L::F32, L::U32) {
    let shifted = x.to_bits() - least;
    let n = L::F32::from_bits(shifted.shr_signed(23_u32) + SINGLE_ROUNDER.to_bits());
    (n - SINGLE_ROUNDER, L::F32::from_bits((shifted & 0x7f_ffff_u32) + least), shifted)
}
