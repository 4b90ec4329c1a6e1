//! The layout of a binary floating-point format.

/// An IEEE 754 binary format of at most 64 bits: a sign, an exponent and a fraction.
///
/// Bit patterns travel in the low bits of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    /// IEEE binary64.
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };
    /// IEEE binary32.
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    /// IEEE binary16.
    pub const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    /// bfloat16: the upper half of a binary32.
    pub const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };

    /// A format with 2 to 11 exponent bits and 1 to 52 fraction bits.
    pub const fn new(exponent_bits: u32, fraction_bits: u32) -> Option<Self> {
        match (exponent_bits, fraction_bits) {
            (2..=11, 1..=52) => Some(Self { exponent_bits, fraction_bits }),
            _ => None,
        }
    }

    /// The width of the exponent field.
    #[inline]
    pub const fn exponent_bits(self) -> u32 {
        self.exponent_bits
    }

    /// The width of the fraction field; the precision is one more.
    #[inline]
    pub const fn fraction_bits(self) -> u32 {
        self.fraction_bits
    }

    /// The width of a whole value.
    #[inline]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// The exponent field of 1.
    #[inline]
    pub const fn bias(self) -> u64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The sign bit, which is also the pattern of -0.
    #[inline]
    pub const fn sign_mask(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Every bit but the sign.
    #[inline]
    pub const fn magnitude_mask(self) -> u64 {
        self.sign_mask() - 1
    }

    /// The fraction field.
    #[inline]
    pub const fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    /// The fraction bit that marks a NaN as quiet.
    #[inline]
    pub const fn quiet_mask(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    /// The pattern of 1.
    #[inline]
    pub const fn one(self) -> u64 {
        self.bias() << self.fraction_bits
    }

    /// The pattern of +∞.
    #[inline]
    pub const fn infinity(self) -> u64 {
        self.magnitude_mask() & !self.fraction_mask()
    }

    /// The one NaN that computing operations give: positive, quiet, with an empty payload.
    #[inline]
    pub const fn nan(self) -> u64 {
        self.infinity() | self.quiet_mask()
    }

    /// Whether `bits` is a NaN of any sign and payload.
    #[inline]
    pub const fn is_nan(self, bits: u64) -> bool {
        bits & self.magnitude_mask() > self.infinity()
    }

    /// Whether every value of `other` is a value of this format.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.exponent_bits >= other.exponent_bits && self.fraction_bits >= other.fraction_bits
    }
}
