//! Exact sums of products whose factors are used many times, and so are worth taking apart once.

use super::terms::special_product;
use super::{Accumulator, NOT_MINUS_ZERO};
use roundonce_core::Format;

/// The exponents of a factor's units are this many apart, which leaves it 56 bits.
const STEP: u64 = 4;
/// The bins have room for so many products of 112 bits.
const MOST_TERMS: usize = 1 << 11;
/// One for each sum of two places.
const BINS: usize = 1024;

/// Some f64, each as `significand · 2^(STEP·place - 1074)`.
#[derive(Default)]
pub(crate) struct Factors {
    bits: Vec<u64>,
    significands: Vec<i64>,
    places: Vec<u16>,
    /// The least and the greatest place of any that is not zero.
    range: [u16; 2],
    is_finite: bool,
}

/// The sums of the products of each place. All are zero between uses.
pub(crate) struct Bins(Box<[i128; BINS]>);

impl Default for Bins {
    fn default() -> Self {
        Self(Box::new([0; BINS]))
    }
}

impl Factors {
    pub(crate) fn set(&mut self, bits: &[u64]) {
        bits.clone_into(&mut self.bits);
        let field = |bits: u64| (bits >> 52 & 0x7ff).max(1) - 1;
        let significand = |&bits: &u64| {
            let magnitude = (bits & Format::F64.magnitude_mask()) - (field(bits) << 52);
            let sign = bits as i64 >> 63;
            ((magnitude << (field(bits) % STEP)) as i64 ^ sign) - sign
        };
        self.significands.clear();
        self.significands.extend(self.bits.iter().map(significand));
        self.places.clear();
        self.places.extend(self.bits.iter().map(|&bits| (field(bits) / STEP) as u16));
        let greatest = self.places.iter().copied().max().unwrap_or(0);
        let or_greatest =
            |(&place, &significand)| if significand == 0_i64 { greatest } else { place };
        self.range = [
            self.places.iter().zip(&self.significands).map(or_greatest).min().unwrap_or(0),
            greatest,
        ];
        self.is_finite =
            u64::from(greatest) < 2046 / STEP || self.bits.iter().all(|&bits| field(bits) < 2046);
    }
}

impl Accumulator {
    /// Adds the product of each pair, of which there are equally many.
    #[inline(never)]
    pub(crate) fn add_factor_products(&mut self, [a, b]: [&Factors; 2], Bins(bins): &mut Bins) {
        let pairs = || a.bits.iter().copied().zip(b.bits.iter().copied());
        let used = usize::from(a.range[0] + b.range[0])..usize::from(a.range[1] + b.range[1]) + 1;
        self.count_elements(a.bits.len() as u64);
        if !(a.is_finite && b.is_finite) {
            // Some product is not finite, so the others cannot show.
            return self.seen |= pairs().fold(0, |seen, (a, b)| seen | special_product(a, b));
        } else if used.len() > 8 * a.bits.len() || a.bits.len() > MOST_TERMS {
            return self.add_term_products(Format::F64, pairs());
        }
        let [first, second] = [a, b].map(|it| it.significands.iter().zip(&it.places));
        for ((&a, &a_place), (&b, &b_place)) in first.zip(second) {
            bins[usize::from(a_place + b_place) % BINS] += i128::from(a) * i128::from(b);
        }
        let is_minus_zero = |(a, b): (u64, u64)| (a ^ b) >> 63 == 1 && (a << 1 == 0 || b << 1 == 0);
        self.seen |=
            if self.ignores_zeros() || !pairs().all(is_minus_zero) { NOT_MINUS_ZERO } else { 0 };
        let fits = self.finite.take_bins(bins, used);
        self.saturate_unless(fits);
    }
}
