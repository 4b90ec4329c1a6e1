//! 128-bit integers as pairs of lanes.

use crate::lanes::{Lanes, Mask, Ordered, Word, bundle};

#[derive(Clone, Copy)]
pub(super) struct Wide<L: Lanes> {
    pub high: L::U64,
    pub low: L::U64,
}
bundle!(Wide { high, low });

impl<L: Lanes> Wide<L> {
    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { high: self.high + other.high + L::U64::from_mask(low.lt(self.low)), low }
    }

    #[inline(always)]
    pub fn negate_if(self, negate: L::Mask) -> Self {
        let borrow = L::U64::from_mask(self.low.ne(0_u64));
        negate.select(Self { high: -self.high - borrow, low: -self.low }, self)
    }

    /// A right shift by any count that ORs everything it drops into the lowest bit.
    #[inline(always)]
    pub fn shr_sticky(self, cx: L, count: L::U64) -> Self {
        let count = count.lt_signed(127_u64).select(count, cx.u64(127));
        let by_word = (Self { high: cx.u64(0), low: self.high }, self.low);
        let (Self { high, low }, dropped) =
            count.lt_signed(64_u64).select((self, cx.u64(0)), by_word);
        let count = count & 63_u64;
        let dropped = dropped | (low << 1_u64) << (count ^ 63_u64);
        let low = low >> count | (high << 1_u64) << (count ^ 63_u64);
        Self { high: high >> count, low: low | L::U64::from_mask(dropped.ne(0_u64)) }
    }

    /// The 64 bits that start one above the leading one, the lowest of them sticky, and how
    /// far they were moved up. The top bit of `self` is clear.
    #[inline(always)]
    pub fn normalize(self, cx: L) -> (L::U64, L::U64) {
        let (Self { high, low }, moved) = cx.patch((self, cx.u64(0)), self.high.eq(0_u64), || {
            (Self { high: self.low >> 1_u64, low: self.low << 63_u64 }, cx.u64(63))
        });
        let count = (high.leading_zeros() - 1_u64) & 63_u64;
        let top = high << count | (low >> 1_u64) >> (count ^ 63_u64);
        (top | L::U64::from_mask((low << count).ne(0_u64)), moved + count)
    }
}
