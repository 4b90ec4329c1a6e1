//! The oracle: sums and products in big integers, and one rounding. It shares no arithmetic with the crate.

use num_bigint::{BigInt, BigUint, Sign};
use roundonce::DType;

/// Every product of two f64 values is a multiple of 2 to this power.
const UNIT: i32 = -2 * 1074;

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Nan,
    Infinite { negative: bool },
    Finite { negative: bool, magnitude: u128, exponent: i32 },
}

/// The value of an integer or a `bool`.
pub fn integer(dtype: DType, bits: u64) -> i128 {
    let unused = 64 - 8 * dtype.size();
    match dtype {
        DType::Bool => (bits << unused != 0).into(),
        _ if dtype.is_signed() => ((bits << unused) as i64 >> unused).into(),
        _ => (bits << unused >> unused).into(),
    }
}

impl Value {
    pub fn new(dtype: DType, bits: u64) -> Self {
        let Some(format) = dtype.format() else {
            let n = integer(dtype, bits);
            return Self::Finite { negative: n < 0, magnitude: n.unsigned_abs(), exponent: 0 };
        };
        let (negative, rest) = (bits & format.sign_mask() != 0, bits & format.magnitude_mask());
        if rest >= format.infinity() {
            return if rest == format.infinity() { Self::Infinite { negative } } else { Self::Nan };
        }
        let (shift, field) = (format.fraction_bits(), rest >> format.fraction_bits());
        Self::Finite {
            negative,
            magnitude: (rest & format.fraction_mask() | field.min(1) << shift).into(),
            exponent: field.max(1) as i32 - format.bias() as i32 - shift as i32,
        }
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Finite { magnitude: 0, .. })
    }

    fn is_negative(self) -> bool {
        matches!(self, Self::Infinite { negative: true } | Self::Finite { negative: true, .. })
    }

    pub fn times(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Self::Nan, _) | (_, Self::Nan) => Self::Nan,
            (
                Self::Finite { magnitude: a, exponent: m, .. },
                Self::Finite { magnitude: b, exponent: n, .. },
            ) => Self::Finite { negative, magnitude: a * b, exponent: m + n },
            _ if self.is_zero() || other.is_zero() => Self::Nan,
            _ => Self::Infinite { negative },
        }
    }

    pub fn rounded(self, dtype: DType) -> u64 {
        Total::of([self]).sum(dtype)
    }
}

/// The unrounded product of two elements. An integer zero has no sign.
pub fn product([(left, a), (right, b)]: [(DType, u64); 2]) -> Value {
    match Value::new(left, a).times(Value::new(right, b)) {
        zero if zero.is_zero() && !left.is_float() && !right.is_float() => Value::new(left, 0),
        product => product,
    }
}

#[derive(Default)]
pub struct Total {
    units: BigInt,
    count: u64,
    negative_zeros: u64,
    nan: bool,
    /// Positive, then negative.
    infinities: [bool; 2],
}

impl Total {
    pub fn of(terms: impl IntoIterator<Item = Value>) -> Self {
        terms.into_iter().fold(Self::default(), |total, term| total.plus(term, 1))
    }

    pub fn of_elements(dtype: DType, elements: &[u64]) -> Self {
        Self::of(elements.iter().map(|&bits| Value::new(dtype, bits)))
    }

    pub fn plus(mut self, term: Value, copies: u64) -> Self {
        self.count += copies;
        match term {
            Value::Nan => self.nan = true,
            Value::Infinite { negative } => self.infinities[usize::from(negative)] = true,
            Value::Finite { negative: true, magnitude: 0, .. } => self.negative_zeros += copies,
            Value::Finite { negative, magnitude, exponent } => {
                let sign = if negative { Sign::Minus } else { Sign::Plus };
                let units = (BigUint::from(magnitude) * copies) << (exponent - UNIT);
                self.units += BigInt::from_biguint(sign, units);
            }
        }
        self
    }

    pub fn sum(&self, dtype: DType) -> u64 {
        self.over(1, dtype)
    }

    pub fn mean(&self, dtype: DType) -> u64 {
        self.over(self.count, dtype)
    }

    /// The variance of the terms, given the total of their `squares`, or else its square root.
    pub fn variance(&self, squares: &Self, ddof: u64, is_rooted: bool, dtype: DType) -> u64 {
        if squares.nan || squares.infinities[0] || self.count <= ddof {
            return dtype.format().unwrap().nan();
        }
        let spread = ((&squares.units * self.count) << -UNIT) - &self.units * &self.units;
        Self::of_ratio(spread, BigInt::from(self.count * (self.count - ddof)), is_rooted).sum(dtype)
    }

    pub fn root(&self, dtype: DType) -> u64 {
        match self.nan || self.infinities[0] {
            true => self.sum(dtype),
            false => Self::of_ratio(&self.units << -UNIT, 1.into(), true).sum(dtype),
        }
    }

    /// A ratio that counts squares of the unit, or its root. An odd count stands for an inexact one.
    fn of_ratio(above: BigInt, below: BigInt, is_rooted: bool) -> Self {
        let below = if is_rooted { below } else { below << -UNIT };
        let units = if is_rooted { (&above / &below).sqrt() } else { &above / &below };
        let is_exact = units.pow(1 + u32::from(is_rooted)) * below == above;
        Self { units: units | BigInt::from(!is_exact), ..Self::default() }
    }

    /// The quotient, to nearest with ties to even.
    pub fn over(&self, divisor: u64, dtype: DType) -> u64 {
        let format = dtype.format().unwrap();
        let sign = |negative| if negative { format.sign_mask() } else { 0 };
        match self.infinities {
            _ if self.nan || divisor == 0 => return format.nan(),
            [true, true] => return format.nan(),
            [false, false] => {}
            [_, negative] => return sign(negative) | format.infinity(),
        }
        if self.units.sign() == Sign::NoSign {
            return sign(self.count > 0 && self.negative_zeros == self.count);
        }
        let (numerator, fraction_bits) = (self.units.magnitude(), format.fraction_bits());
        // The places, counted from `UNIT`, of the last bits of a subnormal and of the result.
        let lowest = (1 - format.bias() as i32 - fraction_bits as i32 - UNIT) as u64;
        let length = (numerator / divisor).bits();
        let last = length.saturating_sub(u64::from(fraction_bits) + 1).max(lowest);
        let ulp = BigUint::from(divisor) << last;
        let (below, twice_the_rest) = (numerator / &ulp, numerator % &ulp * 2u8);
        let up = twice_the_rest > ulp || twice_the_rest == ulp && below.bit(0);
        let significand = u64::try_from(below).unwrap() + u64::from(up);
        let magnitude = ((last - lowest) << fraction_bits) + significand;
        sign(self.units.sign() == Sign::Minus) | magnitude.min(format.infinity())
    }
}
