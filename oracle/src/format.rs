//! Decoding and rounding that share no code with the library.

use roundonce_ir::DType;

/// A binary format no wider than f32.
#[derive(Clone, Copy)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };

    pub fn of(ty: DType) -> Self {
        match ty {
            DType::F32 => Self::F32,
            DType::F16 => Self { exponent_bits: 5, fraction_bits: 10 },
            DType::Bf16 => Self { exponent_bits: 8, fraction_bits: 7 },
            _ => panic!("no math in {ty}"),
        }
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    fn sign(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn infinity(self) -> u32 {
        self.sign() - (1 << self.fraction_bits)
    }

    /// Every NaN is decoded as a quiet one, as the library treats them alike.
    #[inline(always)]
    pub fn decode(self, bits: u32) -> f64 {
        let magnitude = bits & (self.sign() - 1);
        let value = if magnitude < self.infinity() {
            let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
            let unit =
                power_of_two(self.least_exponent() + binade as i32 - self.fraction_bits as i32);
            f64::from(magnitude - (binade << self.fraction_bits)) * unit
        } else if magnitude == self.infinity() {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits == magnitude { value } else { -value }
    }

    /// The exponent of a value's binade, and its magnitude in units in the last place.
    fn split(self, value: f64) -> (i32, f64) {
        let exponent =
            ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(self.least_exponent(), 200);
        (exponent, value.abs() * power_of_two(self.fraction_bits as i32 - exponent))
    }

    /// The bits of the nearest value, ties to even. A NaN gives the canonical one.
    #[inline(always)]
    pub fn round(self, value: f64) -> u32 {
        if value.is_nan() {
            return self.infinity() | 1 << (self.fraction_bits - 1);
        }
        if self.fraction_bits == Self::F32.fraction_bits {
            return (value as f32).to_bits();
        }
        let (exponent, units) = self.split(value);
        // Adding 2^52 leaves the nearest integer in the low bits.
        let units = (units + power_of_two(52)).to_bits() - power_of_two(52).to_bits();
        let magnitude = units + (((exponent - self.least_exponent()) as u64) << self.fraction_bits);
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        sign | magnitude.min(self.infinity().into()) as u32
    }

    /// The rounding that every number within the relative `error` of `estimate` has, if there is one.
    #[inline(always)]
    pub fn decide(self, estimate: f64, error: f64) -> Option<u32> {
        let inner = self.round(estimate * (1.0 - error));
        (inner == self.round(estimate * (1.0 + error))).then_some(inner)
    }

    /// The magnitude of the tie nearest to a finite value.
    pub fn nearest_tie(self, value: f64) -> f64 {
        let (exponent, units) = self.split(value);
        (units.floor() + 0.5) * power_of_two(exponent - self.fraction_bits as i32)
    }
}
