//! Constants as text.

use crate::op::ones;
use crate::{DType, Op, Rounding, evaluate};
use std::fmt;

/// A float whose decimal form is longer prints as bits.
const LONGEST_DECIMAL: usize = 12;

/// Displays the bits of a value of a type so that [`parse_literal`] reads them back: as a number
/// where that is short and exact, else in hexadecimal.
#[derive(Clone, Copy, Debug)]
pub struct Literal(pub DType, pub u64);

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(ty, bits) = *self;
        let widen = |to| evaluate(Op::Cast(to, Rounding::NearestEven), ty, &[bits & ones(ty)]);
        let number = match ty.format() {
            Some(format) if format.is_nan(bits) => (bits == format.nan()).then(|| "nan".into()),
            Some(_) => Some(format!("{:?}", f64::from_bits(widen(DType::F64))))
                .filter(|text| text.len() <= LONGEST_DECIMAL),
            None if ty == DType::Bool => Some((bits != 0).to_string()),
            None if ty.is_signed() => {
                i16::try_from(widen(DType::I64) as i64).ok().map(|small| small.to_string())
            }
            None => (bits < 1 << 12).then(|| bits.to_string()),
        };
        match number {
            Some(text) => f.write_str(&text),
            None => write!(f, "0x{bits:0digits$x}", digits = 2 * ty.size()),
        }
    }
}

/// The bits of a constant: `0x` and raw bits, or an integer, `true`, `false`, `inf`, `nan` or a
/// decimal. A decimal is read as an f64 and then rounded to nearest.
pub fn parse_literal(ty: DType, text: &str) -> Option<u64> {
    if let Some(digits) = text.strip_prefix("0x") {
        let bits = u64::from_str_radix(digits, 16).ok()?;
        return (!digits.starts_with('+') && bits <= ones(ty)).then_some(bits);
    }
    match ty.format() {
        Some(format) => {
            let wide = text.parse::<f64>().ok()?.to_bits();
            let rounded = evaluate(Op::Cast(ty, Rounding::NearestEven), DType::F64, &[wide]);
            Some(rounded | if text.starts_with('-') { format.sign_mask() } else { 0 })
        }
        None if ty == DType::Bool => text.parse::<bool>().ok().map(u64::from),
        None => {
            let lowest = if ty.is_signed() { -(1i128 << (ty.bits() - 1)) } else { 0 };
            let number = text.parse::<i128>().ok()?;
            let fits = (lowest..=lowest + i128::from(ones(ty))).contains(&number);
            fits.then_some(number as u64 & ones(ty))
        }
    }
}
