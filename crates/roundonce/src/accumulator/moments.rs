//! The statistics that are rounded once from exact sums.

use super::limbs::round;
use super::{Accumulator, NAN};
use crate::plan::Statistic;
use num_bigint::BigUint;
use roundonce_core::Format;

/// The bits of a statistic of `count` elements, from their sum and the sum of their squares.
pub(crate) fn rounded_statistic(
    statistic: Statistic,
    [sum, squares]: [&Accumulator; 2],
    count: u64,
    format: Format,
) -> u64 {
    let is_finite = squares.is_finite();
    match statistic {
        Statistic::Sum | Statistic::Mean => {
            sum.rounded_over(count, format, statistic == Statistic::Mean)
        }
        Statistic::Norm if is_finite => {
            quotient(squares.finite.digits().magnitude(), 1, true, format)
        }
        Statistic::Norm if squares.seen & NAN == 0 => format.infinity(),
        Statistic::Variance { ddof, is_rooted } if is_finite && count > ddof.into() => {
            // The variance is (n·Σx² - (Σx)²) / (n·(n - ddof)).
            let ((sum, sum_unit), (squares, unit)) =
                (sum.finite.digits().magnitude(), squares.finite.digits().magnitude());
            let least = if sum.bits() == 0 { unit } else { unit.min(2 * sum_unit) };
            let spread = ((squares * count) << (unit - least))
                - ((&sum * &sum) << (2 * sum_unit - least).max(0));
            quotient(
                (spread, least),
                u128::from(count) * u128::from(count - u64::from(ddof)),
                is_rooted,
                format,
            )
        }
        _ => format.nan(),
    }
}

/// `number`·2^`unit` over `divisor`, or the square root of that, rounded once. The unit is even.
fn quotient((number, unit): (BigUint, i64), divisor: u128, is_rooted: bool, format: Format) -> u64 {
    if number.bits() == 0 {
        return 0;
    }
    let wanted = if is_rooted { 140 } else { 70 };
    let shift = (wanted + i64::from(divisor.ilog2()) - number.bits() as i64) & !1;
    let is_cut = number.trailing_zeros().is_some_and(|zeros| (zeros as i64) < -shift);
    let scaled = if shift < 0 { number >> -shift } else { number << shift };
    let whole = &scaled / divisor;
    let result = if is_rooted { whole.sqrt() } else { whole };
    let back = if is_rooted { &result * &result * divisor } else { &result * divisor };
    let sticky = u128::try_from(result).expect("it has about 70 bits")
        | u128::from(is_cut || back != scaled);
    round(sticky, (unit - shift) >> u32::from(is_rooted), format)
}
