//! Sums and products of many 16-bit numbers.
//!
//! Both take the numbers as `f32`s, and give an `f64` that is rounded to odd. Rounding that to 16
//! bits is then the only rounding that shows.

use crate::{Format, odd};

/// The exponent of the least subnormal `f32`.
const LEAST_EXPONENT: i64 = -149;
/// Neither 16-bit format has more significant bits.
const PRECISION: u32 = Format::F16.fraction_bits() + 1;
const DIGIT_BITS: u32 = 32;
/// Enough digits for the last place of every `f32`.
const DIGITS: usize = 8;

/// `(significand, place)`, where a finite `|x|` is `significand·2^(place + LEAST_EXPONENT)`.
#[inline]
fn split(x: f32) -> (u32, u32) {
    let (magnitude, fraction_bits) = (x.abs().to_bits(), Format::F32.fraction_bits());
    let place = (magnitude >> fraction_bits).saturating_sub(1);
    (magnitude - (place << fraction_bits), place)
}

/// `magnitude·2^exponent`, rounded to odd, or a stand-in where it is far outside both formats.
fn scaled(magnitude: u128, exponent: i64) -> f64 {
    let field = exponent.clamp(-500, 500) + Format::F64.bias() as i64;
    odd::from_u128(magnitude) * f64::from_bits((field as u64) << Format::F64.fraction_bits())
}

/// Moves the excess of each digit into the next, so that only the last can be large or negative.
fn carry(digits: &mut [i128; DIGITS]) {
    for i in 1..DIGITS {
        digits[i] += digits[i - 1] >> DIGIT_BITS;
        digits[i - 1] &= (1 << DIGIT_BITS) - 1;
    }
}

/// The exact sum.
pub(super) fn sum(terms: impl Iterator<Item = f32>) -> f64 {
    // A fixed-point integer. A term adds less than 2^55 to one digit, so 2^64 terms need no carry.
    let mut digits = [0_i128; DIGITS];
    // The sum with +0 for each ordinary term, which settles infinities, NaNs and the sign of zero.
    let mut special = -0.0_f32;
    terms.for_each(|term| {
        special += if term.is_finite() && term != 0.0 { 0.0 } else { term };
        let (significand, place) = split(term);
        let units = i64::from(significand) << (place % DIGIT_BITS);
        let units = if term.is_sign_negative() { -units } else { units };
        digits[(place / DIGIT_BITS) as usize % DIGITS] += i128::from(units);
    });

    carry(&mut digits);
    if !special.is_finite() || digits == [0; DIGITS] {
        return special.into();
    }
    let negative = digits[DIGITS - 1] < 0;
    if negative {
        digits = digits.map(|digit| -digit);
        carry(&mut digits);
    }
    let (mut leading, mut exponent) = (0_u128, LEAST_EXPONENT);
    for digit in digits.into_iter().rev() {
        if leading.leading_zeros() >= DIGIT_BITS {
            leading = leading << DIGIT_BITS | digit as u128;
        } else {
            leading |= u128::from(digit != 0);
            exponent += i64::from(DIGIT_BITS);
        }
    }
    let magnitude = scaled(leading, exponent);
    if negative { -magnitude } else { magnitude }
}

/// The product, with 117 significant bits and no limit on the exponent along the way.
///
/// A product's odd part never shrinks. So one that ends on a 16-bit number, or halfway between two,
/// has lost no bit.
pub(super) fn product(factors: impl Iterator<Item = f32>) -> f64 {
    const UNUSED_BITS: u32 = f32::MANTISSA_DIGITS - PRECISION;
    let (mut leading, mut exponent, mut inexact) = (1_u128, 0_i64, false);
    // The product with ±1 for each ordinary factor, which settles the sign and the special cases.
    let mut special = 1.0_f32;
    factors.for_each(|factor| {
        if !factor.is_finite() || factor == 0.0 {
            special *= factor;
            return;
        }
        special *= 1.0_f32.copysign(factor);
        let (significand, place) = split(factor);
        leading *= u128::from(significand >> UNUSED_BITS);
        let excess = PRECISION.saturating_sub(leading.leading_zeros());
        inexact |= leading.trailing_zeros() < excess;
        leading >>= excess;
        let step = i64::from(place + UNUSED_BITS + excess) + LEAST_EXPONENT;
        exponent = exponent.saturating_add(step);
    });
    f64::from(special) * scaled(leading | u128::from(inexact), exponent)
}
