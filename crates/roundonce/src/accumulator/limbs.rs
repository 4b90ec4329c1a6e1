//! A fixed-point number wide enough for any sum of products of two f64.

use num_bigint::BigUint;
use roundonce_core::Format;
use smallvec::SmallVec;
use std::ops::Range;

/// The lowest bit is 2^-this: the square of the least subnormal.
const POINT: i64 = 2 * 1074;
/// Enough for 2^150 of the largest products.
pub(super) const DIGITS: usize = 136;
/// A limb has room for 2^42 terms.
const CARRY_EVERY: u64 = 1 << 40;

/// Limb `i` counts units of 2^(32i). It is four times as wide as that, so a term is one addition.
#[derive(Clone)]
pub(super) struct Limbs {
    limbs: [i128; DIGITS],
    /// The others are zero.
    used: Range<usize>,
    terms: u64,
}

/// A number in its one shortest form: digits of 32 bits, the lowest first and neither end zero.
#[derive(Default)]
pub(super) struct Digits {
    pub negative: bool,
    pub first: usize,
    pub digits: SmallVec<[u32; 16]>,
}

/// Adds terms, with its bookkeeping in registers.
pub(super) struct Adder<'a> {
    limbs: &'a mut [i128; DIGITS],
    used: Range<usize>,
    terms: u64,
}

impl Adder<'_> {
    /// Adds ±`significand`·2^`exponent`, where the significand has at most 53 bits.
    #[inline(always)]
    pub fn add(&mut self, negative: bool, significand: u64, exponent: i64) {
        // A branch on the sign would be mispredicted half of the time.
        let (sign, place) = (-i64::from(negative), (exponent + POINT) as usize);
        let (limb, signed) = (place / 32, (significand as i64 ^ sign) - sign);
        self.limbs[limb] += i128::from(signed) * i128::from(1_i64 << (place % 32));
        self.used = self.used.start.min(limb)..self.used.end.max(limb + 1);
        self.terms += 1;
    }
}

impl Default for Limbs {
    fn default() -> Self {
        Self { limbs: [0; DIGITS], used: Self::UNUSED, terms: 0 }
    }
}

impl Limbs {
    const UNUSED: Range<usize> = Range { start: DIGITS, end: 0 };

    /// Lets `terms` add to the number. False if it has outgrown its room.
    #[inline(always)]
    pub fn add(&mut self, terms: impl FnOnce(&mut Adder<'_>)) -> bool {
        let mut adder = Adder { limbs: &mut self.limbs, used: self.used.clone(), terms: 0 };
        terms(&mut adder);
        let Adder { used, terms, .. } = adder;
        self.used = used;
        self.count(terms)
    }

    /// Notes that up to 2^40 terms were added. False if the number has outgrown its room.
    #[inline]
    fn count(&mut self, terms: u64) -> bool {
        self.terms += terms;
        self.terms < CARRY_EVERY || self.set(&self.digits())
    }

    pub fn merge(&mut self, other: &Self) -> bool {
        for limb in other.used.clone() {
            self.limbs[limb] += other.limbs[limb];
        }
        self.used = self.used.start.min(other.used.start)..self.used.end.max(other.used.end);
        self.count(other.terms)
    }

    /// Takes the numbers out of some bins, each of which counts units 16 times those of the one before.
    /// Their magnitudes add up to less than 2^123.
    pub fn take_bins(&mut self, bins: &mut [i128; 1024], used: Range<usize>) -> bool {
        let limbs = used.start / 8..used.end.div_ceil(8);
        for limb in limbs.clone() {
            // Each quarter of the bins adds up by itself. An offset keeps the highest from being negative.
            let mut quarters = [0_u64; 4];
            for pair in bins[8 * limb..][..8].as_chunks_mut().0.iter_mut().rev() {
                let [lower, upper] = std::mem::take(pair);
                let offset = (lower + 16 * upper) as u128 ^ 1 << 127;
                quarters = std::array::from_fn(|at| {
                    256 * quarters[at] + u64::from((offset >> (32 * at)) as u32)
                });
            }
            quarters[3] = quarters[3].wrapping_sub(0x0101_0101 << 31);
            (0..4).for_each(|at| self.limbs[limb + at] += i128::from(quarters[at] as i64));
        }
        self.used = self.used.start.min(limbs.start)..self.used.end.max(limbs.end + 3);
        self.count(1)
    }

    pub fn clear(&mut self) {
        self.used.clone().for_each(|limb| self.limbs[limb] = 0);
        (self.used, self.terms) = (Self::UNUSED, 0);
    }

    /// False, and nothing changes, if the number does not fit.
    pub fn set(&mut self, &Digits { negative, first, ref digits }: &Digits) -> bool {
        if first + digits.len() > DIGITS {
            return false;
        }
        self.clear();
        self.add_digits(negative, first, digits.iter().copied())
    }

    /// Adds digits that lie within the limbs. False if the number has outgrown its room.
    pub fn add_digits(
        &mut self,
        negative: bool,
        first: usize,
        digits: impl Iterator<Item = u32>,
    ) -> bool {
        self.add(|adder| {
            for (limb, digit) in (first..).zip(digits) {
                adder.add(negative, digit.into(), 32 * limb as i64 - POINT);
            }
        })
    }

    pub fn digits(&self) -> Digits {
        let Some(limbs) = self.limbs.get(self.used.clone()) else { return Digits::default() };
        let (mut carry, mut digits) = (0, SmallVec::<[u32; 16]>::from_elem(0, limbs.len() + 3));
        for (digit, limb) in digits.iter_mut().zip(limbs.iter().chain(&[0; 3])) {
            carry += limb;
            (*digit, carry) = (carry as u32, carry >> 32);
        }
        let negative = carry < 0;
        if negative {
            // The two's complement keeps the zeros below the lowest digit, negates that, and inverts the rest.
            let mut rest = digits.iter_mut().skip_while(|digit| **digit == 0);
            rest.next().into_iter().for_each(|lowest| *lowest = lowest.wrapping_neg());
            rest.for_each(|digit| *digit = !*digit);
        }
        let Some(last) = digits.iter().rposition(|&digit| digit != 0) else {
            return Digits::default();
        };
        digits.truncate(last + 1);
        let zeros = digits.iter().take_while(|&&digit| digit == 0).count();
        digits.drain(..zeros);
        Digits { negative, first: self.used.start + zeros, digits }
    }
}

impl Digits {
    /// The number over `divisor`, rounded once to nearest even; `None` for zero.
    pub fn rounded(&self, divisor: u64, format: Format) -> Option<u64> {
        let (mut quotient, mut rest) = (0_u128, 0_u128);
        let mut digits = self.digits.iter().rev();
        // The exponent of the quotient's lowest bit.
        let mut unit = 32 * (self.first + self.digits.len()) as i64 - POINT;
        self.digits.first()?;
        while quotient >> 64 == 0 {
            rest = rest << 32 | u128::from(*digits.next().unwrap_or(&0));
            let digit = if divisor == 1 { rest } else { rest / u128::from(divisor) };
            (quotient, rest) = (quotient << 32 | digit, rest - digit * u128::from(divisor));
            unit -= 32;
        }
        let magnitude = round(quotient | u128::from(rest != 0 || digits.len() > 0), unit, format);
        Some(if self.negative { magnitude | format.sign_mask() } else { magnitude })
    }

    /// The magnitude, and the exponent of its unit.
    pub fn magnitude(&self) -> (BigUint, i64) {
        (BigUint::from_slice(&self.digits), 32 * self.first as i64 - POINT)
    }
}

/// `sticky`·2^`unit`, rounded to nearest even. It has 65 to 100 bits, of which the lowest is set if
/// anything was dropped.
pub(super) fn round(sticky: u128, unit: i64, format: Format) -> u64 {
    let (fraction_bits, bias) = (i64::from(format.fraction_bits()), format.bias() as i64);
    // One less than the exponent field, which the significand's leading one completes.
    let field = (unit + i64::from(sticky.ilog2()) + bias - 1).clamp(0, 2 * bias);
    let dropped = (field + 1 - bias - fraction_bits - unit).min(120);
    if field == 2 * bias {
        return format.infinity();
    }
    let half = (1 << (dropped - 1)) - 1 + (sticky >> dropped & 1);
    ((field as u64) << fraction_bits) + ((sticky + half) >> dropped) as u64
}
