//! Exact sums, in integer arithmetic alone, so that no floating-point state can show.

mod bytes;
mod factors;
mod limbs;
mod moments;
mod terms;

pub(crate) use factors::{Bins, Factors};
pub(crate) use moments::rounded_statistic;

use limbs::Limbs;
use roundonce_core::lanes::Plain;
use roundonce_core::{Float, Format};
use std::fmt;

/// An exact sum of numbers and of products, which is rounded only when it is read.
///
/// The order of its terms cannot show, so shards, threads and machines can each fill one and merge them.
///
/// ```
/// use roundonce::Accumulator;
///
/// let (mut here, mut there) = (Accumulator::new(), Accumulator::new());
/// here.add_array(&[1e308, 1e308])?;
/// there.add(-1e308);
/// here.merge(&Accumulator::from_bytes(&there.to_bytes())?);
/// assert_eq!(here.sum::<f64>(), 1e308);
/// # Ok::<(), roundonce::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Accumulator {
    finite: Limbs,
    /// The kinds of term that it has met.
    seen: u8,
    count: u64,
}

const NAN: u8 = 1;
const PLUS_INFINITY: u8 = 2;
const MINUS_INFINITY: u8 = 4;
/// Anything but -0, after which a sum of zero is +0.
const NOT_MINUS_ZERO: u8 = 8;

impl Accumulator {
    /// A sum of no terms.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one number. Every narrower float converts to `f64` exactly.
    pub fn add(&mut self, value: f64) {
        self.add_terms(Format::F64, [value.to_bits()].into_iter());
        self.count_elements(1);
    }

    /// Adds `a * b`, which is not rounded and cannot overflow.
    pub fn add_product(&mut self, a: f64, b: f64) {
        self.add_term_products(Format::F64, [(a.to_bits(), b.to_bits())].into_iter());
        self.count_elements(1);
    }

    /// Adds all the terms of another.
    pub fn merge(&mut self, other: &Self) {
        let fits = self.finite.merge(&other.finite);
        self.saturate_unless(fits);
        self.seen |= other.seen;
        self.count_elements(other.count);
    }

    /// How many numbers and products have been added.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The sum, rounded once to nearest even. Infinities, NaN and the sign of a zero are as IEEE
    /// addition would have them, and a sum of nothing is +0.
    pub fn sum<T: Float>(&self) -> T {
        T::from_lane(Plain(self.rounded(T::FORMAT, false)))
    }

    /// The exact sum over the [count](Self::count), rounded once. The mean of nothing is NaN.
    pub fn mean<T: Float>(&self) -> T {
        T::from_lane(Plain(self.rounded(T::FORMAT, true)))
    }

    pub(crate) fn rounded(&self, format: Format, mean: bool) -> u64 {
        self.rounded_over(self.count, format, mean)
    }

    /// The same if it has `count` elements.
    pub(crate) fn rounded_over(&self, count: u64, format: Format, mean: bool) -> u64 {
        let divisor = if mean { count } else { 1 };
        match self.seen & !NOT_MINUS_ZERO {
            _ if divisor == 0 => format.nan(),
            0 => {
                let minus_zero = count > 0 && self.seen == 0;
                let zero = if minus_zero { format.sign_mask() } else { 0 };
                self.finite.digits().rounded(divisor, format).unwrap_or(zero)
            }
            PLUS_INFINITY => format.infinity(),
            MINUS_INFINITY => format.infinity() | format.sign_mask(),
            _ => format.nan(),
        }
    }

    /// The sum of some integers, each times 2 to its exponent, rounded once; `None` for zero.
    pub(crate) fn of_scaled(terms: &[(i64, i64)], format: Format) -> Option<u64> {
        let mut sum = Limbs::default();
        sum.add(|adder| {
            for &(integer, exponent) in terms {
                adder.add(integer < 0, integer.unsigned_abs() & 0xffff_ffff, exponent);
                adder.add(integer < 0, integer.unsigned_abs() >> 32, exponent + 32);
            }
        });
        sum.digits().rounded(1, format)
    }

    pub(crate) fn clear(&mut self) {
        self.finite.clear();
        (self.seen, self.count) = (0, 0);
    }

    pub(crate) fn count_elements(&mut self, count: u64) {
        self.count = self.count.saturating_add(count);
    }

    /// Only merging an accumulator with itself, over and over, gets this far.
    fn saturate_unless(&mut self, fits: bool) {
        if !fits {
            self.seen |= terms::infinity(self.finite.digits().negative);
            self.finite.clear();
        }
    }
}

impl fmt::Debug for Accumulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Accumulator");
        fields.field("sum", &self.sum::<f64>()).field("count", &self.count).finish_non_exhaustive()
    }
}
