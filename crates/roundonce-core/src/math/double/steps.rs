//! Small steps that the fast paths of f64 share.

use crate::lanes::exact::Double;
use crate::lanes::{Lane, Lanes, Ordered, Real, Word};
use crate::math::kit::two_to;

/// A sum of two words. The lower is small, but not always below an ulp of the upper.
pub type Pair<L> = Double<<L as Lanes>::F64>;

/// The same entry of each column.
#[inline(always)]
pub fn row<L: Lanes, const COLUMNS: usize, const N: usize>(
    cx: L,
    table: &'static [[u64; N]; COLUMNS],
    index: L::U64,
) -> [L::F64; COLUMNS] {
    let mut entries = [cx.f64(0.0); COLUMNS];
    for (entry, column) in entries.iter_mut().zip(table) {
        *entry = L::F64::from_bits(cx.lookup_u64(column, index));
    }
    entries
}

/// Whether `x` is NaN or outside `low..high`, which is not below +0. It takes one comparison.
#[inline(always)]
pub fn outside<L: Lanes>(x: L::F64, low: f64, high: f64) -> L::Mask {
    const SIGN: u64 = 1 << 63;
    let last = x.lanes().u64((high.to_bits() - low.to_bits() - 1) ^ SIGN);
    last.lt_signed(x.to_bits() - (low.to_bits() ^ SIGN))
}

/// Whether a magnitude is so small that the error of a product with it could underflow.
#[inline(always)]
pub fn is_minute<L: Lanes>(magnitude: L::F64) -> L::Mask {
    magnitude.lt(two_to(-400)) & magnitude.ne(0.0_f64)
}
