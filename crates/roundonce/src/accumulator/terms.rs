//! Adding the bit patterns of floats, which are not counted as elements here.

use super::limbs::Adder;
use super::{Accumulator, MINUS_INFINITY, NAN, NOT_MINUS_ZERO, PLUS_INFINITY};
use roundonce_core::Format;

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

    /// Gives its kind.
    #[inline(always)]
    fn add_to(self, adder: &mut Adder<'_>) -> u8 {
        if self.significand == 0 {
            return if self.negative { 0 } else { NOT_MINUS_ZERO };
        }
        adder.add(self.negative, self.significand, self.exponent);
        NOT_MINUS_ZERO
    }
}

pub(super) fn infinity(negative: bool) -> u8 {
    if negative { MINUS_INFINITY } else { PLUS_INFINITY }
}

/// The kind of an infinity or a NaN.
fn special(format: Format, bits: u64) -> u8 {
    if format.is_nan(bits) { NAN } else { infinity(bits & format.sign_mask() != 0) }
}

/// The exact product of two floats.
struct Product {
    negative: bool,
    significand: u128,
    exponent: i64,
}

impl Product {
    /// An infinity or a NaN gives its kind instead.
    #[inline(always)]
    fn new(format: Format, a: u64, b: u64) -> Result<Self, u8> {
        let negative = (a ^ b) & format.sign_mask() != 0;
        let (Some(a), Some(b)) = (Term::new(format, a), Term::new(format, b)) else {
            let spoils = |bits| format.is_nan(bits) || bits & format.magnitude_mask() == 0;
            return Err(if spoils(a) || spoils(b) { NAN } else { infinity(negative) });
        };
        let significand = u128::from(a.significand) * u128::from(b.significand);
        Ok(Self { negative, significand, exponent: a.exponent + b.exponent })
    }
}

/// The kind of a product of two f64, or 0 if it is finite.
#[inline(always)]
pub(super) fn special_product(a: u64, b: u64) -> u8 {
    Product::new(Format::F64, a, b).err().unwrap_or(0)
}

/// One for each sign and exponent of the formats up to f32, or for each exponent of their products.
const BINS: usize = 512;
/// One for each sign and exponent of f64.
const WIDE_BINS: usize = 4096;
/// A bin counts its terms from this bit up, and sums their fractions below.
const BIN_COUNT: u32 = 44;

impl Accumulator {
    #[inline(always)]
    pub(crate) fn add_terms(&mut self, format: Format, terms: impl ExactSizeIterator<Item = u64>) {
        if format.bits() <= 32 && (2 * BINS..1 << 19).contains(&terms.len()) {
            return self.add_through_bins(format, terms);
        } else if format == Format::F64 && terms.len() >= 2 * WIDE_BINS {
            return self.add_through_wide_bins(terms);
        }
        self.add_each(
            terms,
            #[inline(always)]
            |adder, bits| match Term::new(format, bits) {
                Some(term) => term.add_to(adder),
                None => special(format, bits),
            },
        );
    }

    #[inline(always)]
    pub(crate) fn add_term_products(
        &mut self,
        format: Format,
        pairs: impl ExactSizeIterator<Item = (u64, u64)>,
    ) {
        if format.bits() <= 32 && (2 * BINS..1 << 15).contains(&pairs.len()) {
            return self.add_products_through_bins(format, pairs);
        }
        self.add_each(
            pairs,
            #[inline(always)]
            |adder, (a, b)| match Product::new(format, a, b) {
                Ok(Product { negative, significand, exponent }) => {
                    let (lower, upper) =
                        (significand as u64 & ((1 << 53) - 1), (significand >> 53) as u64);
                    Term { negative, significand: lower, exponent }.add_to(adder)
                        | Term { negative, significand: upper, exponent: exponent + 53 }
                            .add_to(adder)
                }
                Err(kind) => kind,
            },
        );
    }

    /// Adds `units · 2^exponent`, the sum of some terms that were not all -0.
    pub(crate) fn add_units(&mut self, units: i128, exponent: i64) {
        let magnitude = units.unsigned_abs();
        debug_assert!(magnitude >> 96 == 0);
        self.add_each([0, 48].into_iter(), |adder, shift| {
            let significand = (magnitude >> shift) as u64 & ((1 << 48) - 1);
            Term { negative: units < 0, significand, exponent: exponent + shift }.add_to(adder)
                | NOT_MINUS_ZERO
        });
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.seen & !NOT_MINUS_ZERO == 0
    }

    /// Whether zeros of either sign would leave it as it is.
    pub(crate) fn ignores_zeros(&self) -> bool {
        self.seen != 0
    }

    /// Narrow products of one exponent add up in one integer, which has room for 2^15 of them.
    #[inline(always)]
    fn add_products_through_bins(
        &mut self,
        format: Format,
        pairs: impl Iterator<Item = (u64, u64)>,
    ) {
        let least = 2 * (1 - format.bias() as i64 - i64::from(format.fraction_bits()));
        let (mut bins, mut seen, mut not_minus_zero) = ([0_i64; BINS], 0, 0);
        for (a, b) in pairs {
            match Product::new(format, a, b) {
                Ok(Product { negative, significand, exponent }) => {
                    let (sign, magnitude) = (-i64::from(negative), significand as i64);
                    bins[(exponent - least) as usize % BINS] += (magnitude ^ sign) - sign;
                    not_minus_zero |= magnitude | !sign;
                }
                Err(kind) => seen |= kind,
            }
        }
        self.seen |= seen | if not_minus_zero == 0 { 0 } else { NOT_MINUS_ZERO };
        let filled = (least..).zip(bins).filter(|&(_, bin)| bin != 0);
        self.add_each(filled, |adder, (exponent, bin)| {
            adder.add(bin < 0, bin.unsigned_abs() & u64::from(u32::MAX), exponent);
            adder.add(bin < 0, bin.unsigned_abs() >> 32, exponent + 32);
            0
        });
    }

    /// Narrow terms of one sign and exponent add up as they are, with no shift.
    #[inline(always)]
    fn add_through_bins(&mut self, format: Format, terms: impl Iterator<Item = u64>) {
        let (mut bins, shift) = ([0_u64; BINS], format.fraction_bits());
        for bits in terms {
            bins[(bits >> shift) as usize % BINS] += bits & format.fraction_mask() | 1 << BIN_COUNT;
        }
        let filled = (0_u64..).zip(&bins).filter(|&(_, &bin)| bin != 0);
        self.add_each(filled, |adder, (index, bin)| {
            let (count, fractions) = (bin >> BIN_COUNT, bin & ((1 << BIN_COUNT) - 1));
            match Term::new(format, index << shift) {
                Some(term) => {
                    Term { significand: count * term.significand + fractions, ..term }.add_to(adder)
                }
                None => special(format, index << shift | u64::from(fractions != 0)),
            }
        });
    }

    /// Normal f64 of one sign and exponent add up as they are, until their bin is nearly full.
    #[inline(always)]
    fn add_through_wide_bins(&mut self, terms: impl Iterator<Item = u64>) {
        let mut bins = [0_u64; WIDE_BINS];
        for bits in terms {
            let index = (bits >> 52) as usize;
            if (index + 1) & 0x7fe == 0 {
                self.add_unusual(bits);
                continue;
            }
            bins[index] += bits & Format::F64.fraction_mask() | 1 << 52;
            if bins[index] >> 63 != 0 {
                self.add_wide_bins([(index, std::mem::take(&mut bins[index]))].into_iter());
            }
        }
        self.add_wide_bins(bins.iter().copied().enumerate().filter(|&(_, bin)| bin != 0));
    }

    #[inline(never)]
    fn add_unusual(&mut self, bits: u64) {
        let add = |adder: &mut Adder<'_>, bits| {
            Term::new(Format::F64, bits)
                .map_or_else(|| special(Format::F64, bits), |it| it.add_to(adder))
        };
        self.add_each([bits].into_iter(), add);
    }

    #[inline(never)]
    fn add_wide_bins(&mut self, bins: impl Iterator<Item = (usize, u64)>) {
        self.add_each(bins, |adder, (index, bin)| {
            let (negative, exponent) =
                (index >= WIDE_BINS / 2, (index % (WIDE_BINS / 2)) as i64 - 1075);
            adder.add(negative, bin & u64::from(u32::MAX), exponent);
            adder.add(negative, bin >> 32, exponent + 32);
            NOT_MINUS_ZERO
        });
    }

    #[inline(always)]
    fn add_each<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        add: impl Fn(&mut Adder<'_>, T) -> u8,
    ) {
        let mut seen = self.seen;
        let fits = self.finite.add(|adder| {
            for item in items {
                seen |= add(adder, item);
            }
        });
        self.seen = seen;
        self.saturate_unless(fits);
    }
}
