//! Rounding to decimal places, by the exact value of the float.

use super::narrowing::rounded_once;
use crate::{DType, Op, Rounding, Val};

/// The nearest multiple of 10^-`decimals` to an f64, rounded once to `to`.
pub(super) fn round(to: DType, x: Val<'_>, decimals: i8) -> Val<'_> {
    let power = x.constant(10_u128.pow(decimals.unsigned_abs().into()) as f64);
    // The count of units, rounded, and a number with the sign of what that rounding lost.
    let units = if decimals < 0 { x / power } else { x * power };
    let lost = if decimals < 0 { (-units).fma(power, x) } else { x.fma(power, -units) };
    let nearest = units.unary(Op::Round(Rounding::NearestEven));
    let is_false_tie = (units - nearest).abs().eq(0.5) & lost.ne(0.0);
    let whole =
        is_false_tie.select(units + units.constant(0.5).copysign(lost), nearest).copysign(x);
    let rounded = rounded_once(if decimals < 0 { Op::MUL } else { Op::DIV }, to, &[whole, power]);
    // From here on a unit is less than the last place of x, which then stays as it is.
    units.abs().lt((1_u64 << 53) as f64).select(rounded, x.cast(to))
}
