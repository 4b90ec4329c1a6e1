//! Numeric literals, read in integer arithmetic.
//!
//! `str::parse::<f64>` multiplies on the FPU for short inputs, so its result would depend on the
//! caller's rounding mode.

use crate::error::shortened;
use crate::plan::weak;
use crate::{Error, ErrorKind, Number, Result};
use roundonce_core::Format;

/// No midpoint between two f64 values has more than 768 significant digits, so later digits
/// matter only by being zero or not.
const SIGNIFICANT_DIGITS: usize = 800;

/// Reads an unsigned literal as Python does, and hexadecimal floats as C does.
pub(crate) fn parse(text: &str) -> Result<Number> {
    let malformed =
        || Error::new(ErrorKind::Syntax, format!("`{}` is not a number", shortened(text)));
    if let Some(real) = text.strip_suffix(['j', 'J']).filter(|it| !it.ends_with(['j', 'J'])) {
        return Ok(Number::Complex(0.0, weak::to_f64(parse(real).map_err(|_| malformed())?)));
    }
    let lower = text.to_ascii_lowercase();
    let (radix, body) = match lower.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0o", body)) => (8, body),
        Some(("0b", body)) => (2, body),
        _ => (10, lower.as_str()),
    };
    let body = if radix == 10 { body } else { body.strip_prefix('_').unwrap_or(body) };
    let (mantissa, exponent) = split(body, if radix == 16 { 'p' } else { 'e' });
    let (whole, fraction) = split(mantissa, '.');
    let is_float = exponent.is_some() || fraction.is_some();
    let mut all = digits(whole, radix).ok_or_else(malformed)?;
    let fraction = digits(fraction.unwrap_or(""), radix).ok_or_else(malformed)?;
    all.extend(&fraction);
    if all.is_empty() || (is_float && radix < 10) {
        return Err(malformed());
    }
    let significant = &all[all.iter().take_while(|&&digit| digit == 0).count()..];

    if is_float {
        let exponent = exponent.map_or(Some(0), signed_exponent).ok_or_else(malformed)?;
        let places = fraction.len() as i64;
        let bits = match radix {
            16 => scaled(significant, 16, exponent - 4 * places, 0),
            _ => scaled(significant, 10, exponent - places, exponent - places),
        };
        return Ok(Number::Float(f64::from_bits(bits)));
    }
    if radix == 10 && all[0] == 0 && !significant.is_empty() {
        return Err(malformed().with_help("drop the leading zero, or write `0o` for octal"));
    }
    let push =
        |value: i128, &digit| value.checked_mul(radix.into())?.checked_add(i128::from(digit));
    significant.iter().try_fold(0, push).map(Number::Int).ok_or_else(|| {
        Error::new(ErrorKind::Range, format!("`{}` does not fit 128 bits", shortened(text)))
            .with_help("write it as a float")
    })
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// The values of digits that single underscores may separate.
fn digits(text: &str, radix: u32) -> Option<Vec<u8>> {
    if !text.is_empty() && text.split('_').any(str::is_empty) {
        return None;
    }
    text.chars().filter(|&c| c != '_').map(|c| c.to_digit(radix).map(|digit| digit as u8)).collect()
}

/// An exponent, clamped far beyond what any run of digits could make up for.
fn signed_exponent(text: &str) -> Option<i64> {
    let unsigned = digits(text.strip_prefix(['+', '-']).unwrap_or(text), 10)?;
    let magnitude = unsigned.iter().fold(0, |n, &digit| (n * 10 + i64::from(digit)).min(1 << 48));
    (!unsigned.is_empty()).then_some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// The f64 nearest to `digits` × 2^`twos` × 5^`fives`. The first digit is not zero.
fn scaled(digits: &[u8], radix: u32, mut twos: i64, mut fives: i64) -> u64 {
    let (kept, dropped) = digits.split_at(digits.len().min(SIGNIFICANT_DIGITS));
    let mut inexact = dropped.iter().any(|&digit| digit != 0);
    let dropped = dropped.len() as i64;
    (twos, fives) =
        if radix == 10 { (twos + dropped, fives + dropped) } else { (twos + 4 * dropped, 0) };
    if kept.is_empty() || fives + (kept.len() as i64) < -330 {
        return 0;
    }
    if fives > 310 {
        return Format::F64.infinity();
    }

    // Zero limbs below the digits leave the quotient over 64 bits, since 5 < 2^3.
    let padding = 3 + 3 * fives.min(0).unsigned_abs() as usize / 32;
    let mut limbs = Vec::new();
    kept.iter().for_each(|&digit| multiply_add(&mut limbs, radix, digit.into()));
    limbs.splice(0..0, std::iter::repeat_n(0, padding));
    while fives != 0 {
        let step = fives.clamp(-13, 13);
        let power = 5u32.pow(step.unsigned_abs() as u32);
        if step > 0 {
            multiply_add(&mut limbs, power, 0);
        } else {
            inexact |= divide(&mut limbs, power) != 0;
        }
        fives -= step;
    }

    let (low, high) = limbs.split_at(limbs.len().saturating_sub(4));
    inexact |= low.iter().any(|&limb| limb != 0);
    let top = high.iter().rev().fold(0, |top, &limb| top << 32 | u128::from(limb));
    nearest(Format::F64, top | u128::from(inexact), twos + 32 * (low.len() as i64 - padding as i64))
}

fn multiply_add(limbs: &mut Vec<u32>, factor: u32, addend: u32) {
    let mut carry = u64::from(addend);
    for limb in limbs.iter_mut() {
        carry += u64::from(*limb) * u64::from(factor);
        *limb = carry as u32;
        carry >>= 32;
    }
    limbs.extend((carry != 0).then_some(carry as u32));
}

fn divide(limbs: &mut Vec<u32>, divisor: u32) -> u64 {
    let mut remainder = 0;
    for limb in limbs.iter_mut().rev() {
        let dividend = remainder << 32 | u64::from(*limb);
        *limb = (dividend / u64::from(divisor)) as u32;
        remainder = dividend % u64::from(divisor);
    }
    limbs.pop_if(|limb| *limb == 0);
    remainder
}

/// The value of `format` nearest to `magnitude` × 2^`exponent`, ties to even. `magnitude` > 0.
fn nearest(format: Format, magnitude: u128, exponent: i64) -> u64 {
    let zeros = magnitude.leading_zeros();
    let biased = exponent + 127 - i64::from(zeros) + format.bias() as i64;
    let dropped = 127 - i64::from(format.fraction_bits()) + (1 - biased).max(0);
    if biased > 2 * format.bias() as i64 {
        return format.infinity();
    }
    if dropped > 128 {
        return 0;
    }
    let kept = (magnitude << zeros).unbounded_shr(dropped as u32) as u64;
    let rest = magnitude << zeros << (128 - dropped);
    let up = rest > 1 << 127 || (rest == 1 << 127 && kept & 1 == 1);
    // The leading bit of `kept`, and any carry out of it, add to the exponent field.
    (((biased - 1).max(0) as u64) << format.fraction_bits()) + kept + u64::from(up)
}
