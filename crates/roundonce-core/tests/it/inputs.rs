//! Operands built to land on what random bits miss.

use fastrand::Rng;
use roundonce_core::Format;

/// Values at the edges of the range and of a binade, of both signs: NaNs of each kind too.
pub fn edges(format: Format) -> Vec<u64> {
    let (bias, precision) = (format.bias(), u64::from(format.fraction_bits()) + 1);
    let fields = [0, 1, 2, bias - precision, bias - 1, bias, bias + 1, bias + precision];
    let fields = fields.into_iter().chain([2 * bias, 2 * bias + 1]);
    let fractions = [0, 1, format.quiet_mask(), format.fraction_mask()];
    fields
        .flat_map(|field| fractions.map(|fraction| field << format.fraction_bits() | fraction))
        .flat_map(|bits| [bits, bits | format.sign_mask()])
        .collect()
}

/// A seeded source of awkward operands.
pub struct Inputs {
    rng: Rng,
    format: Format,
}

impl Inputs {
    pub fn new(format: Format) -> Self {
        Self { rng: Rng::with_seed(format.one()), format }
    }

    /// Random bits, or long runs of zeros and ones, which make ties and carries.
    pub fn word(&mut self, width: u32) -> u64 {
        let mut run = || u64::MAX >> (64 - width) >> self.rng.u32(0..width);
        let (a, b, c) = (run(), run(), run());
        let random = self.rng.u64(..);
        let choices = [random, random & !a, random | a, a ^ b, !a ^ b, a ^ b ^ c, !a ^ b ^ 1, 0];
        choices[self.rng.usize(..choices.len())] & u64::MAX >> (64 - width)
    }

    /// A finite value with about this exponent.
    pub fn scaled(&mut self, exponent: i64) -> u64 {
        let format = self.format;
        let field = (exponent + format.bias() as i64).min(2 * format.bias() as i64);
        let significand = self.word(format.fraction_bits()) | (format.fraction_mask() + 1);
        let magnitude = match field {
            1.. => ((field as u64 - 1) << format.fraction_bits()) + significand,
            _ => significand >> (1 - field).min(format.fraction_bits().into()),
        };
        magnitude | if self.rng.bool() { format.sign_mask() } else { 0 }
    }

    /// An exponent in `target`: anywhere, or where it underflows, overflows or holds integers.
    pub fn exponent(&mut self, target: Format) -> i64 {
        let (bias, precision) = (target.bias() as i64, i64::from(target.fraction_bits()) + 1);
        match self.rng.u8(..5) {
            0 => self.rng.i64(-bias - precision - 1..=-bias + 2),
            1 => self.rng.i64(-bias - 1..=-bias + 1),
            2 => self.rng.i64(bias - 1..=bias + 1),
            3 => self.rng.i64(-3..=bias.min(66)),
            _ => self.rng.i64(-bias..=bias),
        }
    }

    /// A value that is awkward to round to `target`.
    pub fn value(&mut self, target: Format) -> u64 {
        let exponent = self.exponent(target);
        self.scaled(exponent)
    }

    /// `a` and `b` such that `a * b^power` is awkward to round to `target`.
    pub fn factors(&mut self, target: Format, power: i64) -> [u64; 2] {
        let (result, second) = (self.exponent(target), self.exponent(self.format) / 2);
        [self.scaled(result - power * second), self.scaled(second)]
    }

    /// A term that cancels `other`, overlaps it, or only just reaches its last place.
    pub fn addend(&mut self, other: u64) -> u64 {
        let format = self.format;
        let field = (other & format.magnitude_mask()) >> format.fraction_bits();
        let exponent = field as i64 - format.bias() as i64;
        let precision = i64::from(format.fraction_bits()) + 1;
        let gap = match self.rng.u8(..6) {
            0 => return self.near(other ^ format.sign_mask()),
            1 => return self.value(format),
            2 => self.rng.i64(-2..=2),
            3 => self.rng.i64(-2..=2) + if self.rng.bool() { precision } else { -precision },
            _ => self.rng.i64(-3 * precision..=2 * precision),
        };
        self.scaled(exponent + gap)
    }

    /// A pattern at most two steps from `bits`.
    pub fn near(&mut self, bits: u64) -> u64 {
        bits.wrapping_add_signed(self.rng.i64(-2..=2)) & u64::MAX >> (64 - self.format.bits())
    }
}
