//! Exact sums, in integer arithmetic alone, so that no floating-point state can show.

mod bytes;
mod limbs;

use crate::{Arg, Expr, Options, Result, View};
use limbs::{Limbs, POINT};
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

/// A float as `significand · 2^exponent`.
#[derive(Clone, Copy)]
struct Term {
    negative: bool,
    significand: u64,
    exponent: i64,
}

impl Term {
    /// `None` for an infinity or a NaN.
    #[inline(always)]
    fn new(format: Format, bits: u64) -> Option<Self> {
        let (magnitude, fraction_bits) = (bits & format.magnitude_mask(), format.fraction_bits());
        let field = (magnitude >> fraction_bits).max(1);
        (magnitude < format.infinity()).then(|| Self {
            negative: magnitude != bits,
            significand: magnitude - ((field - 1) << fraction_bits),
            exponent: field as i64 - format.bias() as i64 - i64::from(fraction_bits),
        })
    }
}

fn infinity(negative: bool) -> u8 {
    if negative { MINUS_INFINITY } else { PLUS_INFINITY }
}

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

    /// Adds each element of an array of any type, in vector code and on all processors.
    pub fn add_array<'a>(&mut self, array: impl Into<View<'a>>) -> Result<()> {
        self.add_reduction("sum(a, dtype=f64)", &[array.into()])
    }

    /// Adds the products of the elements of two arrays that broadcast together, as `dot` does.
    pub fn add_products<'a>(
        &mut self,
        a: impl Into<View<'a>>,
        b: impl Into<View<'a>>,
    ) -> Result<()> {
        self.add_reduction("dot(a, b, dtype=f64)", &[a.into(), b.into()])
    }

    fn add_reduction(&mut self, text: &str, arrays: &[View<'_>]) -> Result<()> {
        let types = ["a", "b"].into_iter().zip(arrays).map(|(name, it)| (name, it.dtype().into()));
        let kernel = Expr::parse(text)?.compile(&Vec::from_iter(types), &Options::new())?;
        self.merge(&kernel.accumulate(&Vec::from_iter(arrays.iter().cloned().map(Arg::from)))?);
        Ok(())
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
        let divisor = if mean { self.count } else { 1 };
        match self.seen & !NOT_MINUS_ZERO {
            _ if divisor == 0 => format.nan(),
            0 => {
                let minus_zero = self.count > 0 && self.seen == 0;
                let zero = if minus_zero { format.sign_mask() } else { 0 };
                self.finite.digits().rounded(divisor, format).unwrap_or(zero)
            }
            PLUS_INFINITY => format.infinity(),
            MINUS_INFINITY => format.infinity() | format.sign_mask(),
            _ => format.nan(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.finite.clear();
        (self.seen, self.count) = (0, 0);
    }

    pub(crate) fn count_elements(&mut self, count: u64) {
        self.count = self.count.saturating_add(count);
    }

    /// Adds floats without counting them as elements.
    #[inline(always)]
    pub(crate) fn add_terms(&mut self, format: Format, terms: impl ExactSizeIterator<Item = u64>) {
        let (count, mut seen) = (terms.len(), 0);
        for bits in terms {
            seen |= match Term::new(format, bits) {
                Some(term) => self.add_finite(term),
                None if format.is_nan(bits) => NAN,
                None => infinity(bits & format.sign_mask() != 0),
            };
        }
        self.note(seen, count);
    }

    /// The same for products.
    #[inline(always)]
    pub(crate) fn add_term_products(
        &mut self,
        format: Format,
        pairs: impl ExactSizeIterator<Item = (u64, u64)>,
    ) {
        let (count, mut seen) = (2 * pairs.len(), 0);
        for (a, b) in pairs {
            let negative = (a ^ b) & format.sign_mask() != 0;
            let (Some(a), Some(b)) = (Term::new(format, a), Term::new(format, b)) else {
                let spoils = |bits| format.is_nan(bits) || bits & format.magnitude_mask() == 0;
                seen |= if spoils(a) || spoils(b) { NAN } else { infinity(negative) };
                continue;
            };
            let (product, exponent) =
                (u128::from(a.significand) * u128::from(b.significand), a.exponent + b.exponent);
            let lower = product as u64 & ((1 << 53) - 1);
            seen |= self.add_finite(Term { negative, significand: lower, exponent });
            let significand = (product >> 53) as u64;
            seen |= self.add_finite(Term { negative, significand, exponent: exponent + 53 });
        }
        self.note(seen, count);
    }

    #[inline(always)]
    fn add_finite(&mut self, Term { negative, significand, exponent }: Term) -> u8 {
        if significand == 0 {
            return if negative { 0 } else { NOT_MINUS_ZERO };
        }
        // A branch on the sign would be mispredicted half of the time.
        let sign = -i64::from(negative);
        self.finite.add((significand as i64 ^ sign) - sign, (exponent + POINT) as usize);
        NOT_MINUS_ZERO
    }

    fn note(&mut self, seen: u8, terms: usize) {
        self.seen |= seen;
        let fits = self.finite.count(terms as u64);
        self.saturate_unless(fits);
    }

    /// Only merging an accumulator with itself, over and over, gets this far.
    fn saturate_unless(&mut self, fits: bool) {
        if !fits {
            self.seen |= infinity(self.finite.digits().negative);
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
