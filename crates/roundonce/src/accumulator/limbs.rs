//! A fixed-point number wide enough for any sum of products of two f64.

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
        let carried = |sign: i128| {
            let (mut carry, mut digits) = (0, SmallVec::<[u32; 16]>::new());
            for limb in limbs.iter().chain(&[0; 3]) {
                carry += sign * limb;
                digits.push(carry as u32);
                carry >>= 32;
            }
            (carry == 0).then_some(digits)
        };
        let (negative, mut digits) = match carried(1) {
            Some(digits) => (false, digits),
            None => (true, carried(-1).expect("a number or its negative is not below zero")),
        };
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
        let sticky = quotient | u128::from(rest != 0 || digits.len() > 0);

        let (fraction_bits, bias) = (i64::from(format.fraction_bits()), format.bias() as i64);
        // One less than the exponent field, which the significand's leading one completes.
        let field = (unit + i64::from(sticky.ilog2()) + bias - 1).clamp(0, 2 * bias);
        let dropped = (field + 1 - bias - fraction_bits - unit).min(120);
        let magnitude = if field == 2 * bias {
            format.infinity()
        } else {
            let half = (1 << (dropped - 1)) - 1 + (sticky >> dropped & 1);
            ((field as u64) << fraction_bits) + ((sticky + half) >> dropped) as u64
        };
        Some(if self.negative { magnitude | format.sign_mask() } else { magnitude })
    }
}
