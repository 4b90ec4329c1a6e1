//! The 16-bit formats to and from `f32`. Narrowing takes no NaN; widening gives some NaN for one.
//!
//! These are constant functions, so they cannot use the lane trait.

/// The fraction bits that an `f32` has and an f16 lacks.
const EXTRA_BITS: u32 = 13;
/// The least normal f16.
const F16_NORMAL: f32 = 1.0 / 16_384.0;
/// The number that the pattern of f16's infinity would stand for.
const F16_BEYOND: f32 = 65_536.0;
const EXPONENT: u32 = f32::INFINITY.to_bits();

#[inline]
pub(super) const fn from_bf16(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

#[inline]
pub(super) const fn to_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16
}

#[inline]
pub(super) const fn from_f16(bits: u16) -> f32 {
    let (sign, magnitude) = ((bits as u32 & 0x8000) << 16, bits as u32 & 0x7fff);
    let as_normal = f32::from_bits((magnitude << EXTRA_BITS) + (F16_NORMAL / 2.0).to_bits());
    // Without the leading one. That makes a number smaller only if it is in fact subnormal.
    let as_subnormal = 2.0 * as_normal - F16_NORMAL;
    let beyond = if magnitude >= 0x7c00 { EXPONENT } else { 0 };
    f32::from_bits(sign | beyond | lesser(as_normal.to_bits(), as_subnormal.to_bits()))
}

#[inline]
pub(super) const fn to_f16(value: f32) -> u16 {
    let magnitude = lesser(value.abs().to_bits(), F16_BEYOND.to_bits());
    let binade =
        if magnitude > F16_NORMAL.to_bits() { magnitude } else { F16_NORMAL.to_bits() } & EXPONENT;
    // The last place of this power of two is the result's, so adding it rounds.
    let anchor = binade + (EXTRA_BITS << 23);
    let significand = (f32::from_bits(magnitude) + f32::from_bits(anchor)).to_bits() - anchor;
    let below = (binade - F16_NORMAL.to_bits()) >> EXTRA_BITS;
    (value.to_bits() >> 16 & 0x8000 | (below + significand)) as u16
}

#[inline]
const fn lesser(a: u32, b: u32) -> u32 {
    if a < b { a } else { b }
}

/// An `f64` as an `f32` that is [rounded to odd](crate::odd).
#[inline]
pub(super) const fn odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (overshot, inexact) = (value.abs() < nearest.abs() as f64, value != nearest as f64);
    f32::from_bits((nearest.to_bits() - overshot as u32) | inexact as u32)
}
