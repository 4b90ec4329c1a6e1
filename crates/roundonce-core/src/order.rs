//! The total order of bit patterns, and the minimum and maximum that follow from it.

use crate::Format;

#[derive(Clone, Copy)]
pub enum Pick {
    Lesser,
    Greater,
}

/// What becomes of a NaN beside a number.
#[derive(Clone, Copy)]
pub enum Nan {
    Skip,
    Propagate,
}

/// The place in IEEE 754's total order.
#[inline]
pub const fn rank(format: Format, bits: u64) -> i64 {
    let magnitude = (bits & format.magnitude_mask()) as i64;
    if bits & format.sign_mask() == 0 { magnitude } else { !magnitude }
}

#[inline]
pub const fn pick(format: Format, a: u64, b: u64, pick: Pick, nan: Nan) -> u64 {
    let first = (rank(format, a) < rank(format, b)) == matches!(pick, Pick::Lesser);
    match (format.is_nan(a), format.is_nan(b), nan) {
        (false, false, _) if first => a,
        (false, false, _) | (true, false, Nan::Skip) => b,
        (false, true, Nan::Skip) => a,
        _ => format.nan(),
    }
}
