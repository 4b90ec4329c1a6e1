//! Operands whose exact result lies on or beside a rounding boundary. Random bits miss these.

use super::{ones, random_bits};
use crate::math::Subject;
use crate::random::Random;
use roundonce_ir::{DType, Format, Op, Rounding, evaluate};

/// Operands that go wrong when the result is rounded to a wider format first.
pub fn traps(op: Op, ty: DType) -> Vec<Vec<u64>> {
    match (op, ty) {
        (Op::Fma(_) | Op::MulAdd, DType::Bf16) => vec![vec![0x40e0, 0x4214, 0x8080]],
        (Op::Fma(_) | Op::MulAdd, DType::F16) => vec![vec![0x4200, 0x6156, 0x0001]],
        (Op::Fma(_) | Op::MulAdd, DType::F32) => vec![vec![0x9700_0800, 0x1cff_f001, 0x0001_0002]],
        // 1 + 2^-8 + 2^-30 for bf16, and 1 + 2^-11 + 2^-30 for f16.
        (Op::Cast(..), DType::F64) => {
            vec![vec![0x3ff0_1000_0040_0000], vec![0x3ff0_0200_0040_0000]]
        }
        (Op::Cast(..), _) if ty.is_integer() && ty.bits() >= 32 => vec![vec![0x0101_0001]],
        (Op::Math(function, _), _) => {
            Subject::nearest(function, ty).hard_cases().map(|case| case.args.clone()).collect()
        }
        _ => Vec::new(),
    }
}

/// Operands of type `ty`, if `op` has boundaries to aim at.
pub fn near_tie(op: Op, ty: DType, random: &mut Random) -> Option<Vec<u64>> {
    let Some(format) = ty.format() else { return integer(op, ty, random) };
    let mut maker = Maker { ty, format, random };
    Some(match op {
        Op::Add(_) | Op::Sub(_) => maker.sum().into(),
        Op::Mul(_) => maker.product().into(),
        Op::Fma(_) | Op::MulAdd => maker.fma().into(),
        Op::Div(_) => maker.quotient(false).into(),
        Op::Rem | Op::FloorDiv | Op::Mod => maker.quotient(true).into(),
        Op::Sqrt(_) => vec![maker.square()],
        Op::Round(_) => vec![maker.narrowing(None)],
        Op::Cast(to, _) => vec![maker.narrowing(to.format())],
        _ if op.arity() == 2 => maker.neighbours().into(),
        _ => return None,
    })
}

fn integer(op: Op, ty: DType, random: &mut Random) -> Option<Vec<u64>> {
    let (a, width) = (random_bits(ty, random), ty.bits() as i32);
    let step = random.between(-1, 1) as u64;
    let operands = match op {
        Op::Cast(to, _) => {
            let bits = halfway(random.between(1, width), precision(to.format()?), random);
            vec![if ty.is_signed() && random.percent(50) { bits.wrapping_neg() } else { bits }]
        }
        Op::Shl | Op::Shr | Op::Pow => vec![a, random.between(0, width) as u64],
        Op::Quot | Op::Rem | Op::FloorDiv | Op::Mod => {
            let b = random_bits(ty, random);
            vec![a.wrapping_sub(evaluate(Op::Rem, ty, &[a, b])).wrapping_add(step), b]
        }
        _ if op.arity() == 2 => vec![a, a ^ (step & 1) << random.between(0, width - 1)],
        _ => return None,
    };
    Some(operands.iter().map(|bits| bits & ones(ty)).collect())
}

fn precision(format: Format) -> i32 {
    format.fraction_bits() as i32 + 1
}

/// A random integer of exactly `length` bits.
fn of_length(length: i32, random: &mut Random) -> u64 {
    (random.bits() | 1 << 63) >> (64 - length)
}

/// An integer of about `length` bits that is at or near a tie when only `kept` of them fit.
fn halfway(length: i32, kept: i32, random: &mut Random) -> u64 {
    let (bits, dropped) = (of_length(length, random), length - kept.max(0));
    if dropped <= 0 {
        return bits;
    }
    let tie = (bits >> (dropped - 1) | u64::from(random.percent(80))) << (dropped - 1);
    let offset = 1 << if random.percent(50) { 0 } else { random.between(0, dropped - 1) };
    random.pick(&[tie, tie.wrapping_add(offset), tie - offset])
}

struct Maker<'a> {
    ty: DType,
    format: Format,
    random: &'a mut Random,
}

impl Maker<'_> {
    /// The float of either sign whose leading bit is worth `2^exponent` and whose digits are
    /// those of `digits`, as far as they fit.
    fn float(&mut self, digits: u64, exponent: i32) -> u64 {
        let (fraction_bits, bias) = (self.format.fraction_bits(), self.format.bias() as i32);
        let significand = digits << (digits | 1).leading_zeros() >> (63 - fraction_bits);
        let magnitude = match exponent.min(bias) + bias {
            field @ 1.. => ((field as u64 - 1) << fraction_bits) + significand,
            field => (significand >> (1 - field).min(63)).max(1),
        };
        magnitude | self.random.bits() & self.format.sign_mask()
    }

    /// A float with an odd significand of `length` bits.
    fn odd(&mut self, length: i32, exponent: i32) -> u64 {
        let digits = of_length(length.clamp(1, precision(self.format)), self.random) | 1;
        self.float(digits, exponent)
    }

    fn any(&mut self, exponent: i32) -> u64 {
        let digits = of_length(precision(self.format), self.random);
        self.float(digits, exponent)
    }

    /// An exponent for a result: ordinary, anywhere, subnormal or about to overflow.
    fn exponent(&mut self, format: Format) -> i32 {
        let (bias, precision) = (format.bias() as i32, precision(format));
        let ranges = [(-4, 8), (-bias, bias), (-bias - precision, 2 - bias), (bias - 1, bias)];
        let (low, high) = self.random.pick(&ranges);
        self.random.between(low, high)
    }

    /// Two exponents with this sum.
    fn split(&mut self, sum: i32) -> [i32; 2] {
        let reach = self.format.bias() as i32 / 3;
        let first = sum / 2 + self.random.between(-reach, reach);
        [first, sum - first]
    }

    fn nudge(&mut self, bits: u64) -> u64 {
        bits.wrapping_add(self.random.between(-1, 1) as u64) & ones(self.ty)
    }

    fn times(&mut self, a: u64, b: u64) -> u64 {
        let product = evaluate(Op::Mul(self.random.pick(&Rounding::ALL)), self.ty, &[a, b]);
        self.nudge(product)
    }

    fn neighbours(&mut self) -> [u64; 2] {
        let a = random_bits(self.ty, self.random);
        [a, self.nudge(a) ^ self.random.bits() & self.format.sign_mask()]
    }

    fn sum(&mut self) -> [u64; 2] {
        if self.random.percent(25) {
            return self.neighbours();
        }
        let (exponent, precision) = (self.exponent(self.format), precision(self.format));
        // The lowest bit of the small term is worth about half a unit of the large one.
        let length = if self.random.percent(50) { 1 } else { self.random.between(1, precision) };
        let shift = precision - length + self.random.between(0, 2);
        let small = self.odd(length, exponent - shift);
        let large =
            if self.random.percent(20) { self.float(1, exponent) } else { self.any(exponent) };
        let mut terms = [self.nudge(large), self.nudge(small)];
        self.random.shuffle(&mut terms);
        terms
    }

    /// Factors whose exact product is about one bit too long.
    fn product_at(&mut self, exponent: i32) -> [u64; 2] {
        let lost = (1 - self.format.bias() as i32 - exponent).max(0);
        let length = (precision(self.format) - lost).max(1) + self.random.between(1, 2);
        let (first, [a, b]) = (self.random.between(1, length - 1), self.split(exponent));
        [self.odd(first, a), self.odd(length - first, b)]
    }

    fn product(&mut self) -> [u64; 2] {
        let exponent = self.exponent(self.format);
        let [a, b] = self.product_at(exponent);
        [if self.random.percent(30) { self.nudge(a) } else { a }, b]
    }

    fn fma(&mut self) -> [u64; 3] {
        let (exponent, precision) = (self.exponent(self.format), precision(self.format));
        match self.random.below(4) {
            // The product is a tie, and only an addend that vanishes beside it can break that.
            0 | 1 => {
                let [a, b] = self.product_at(exponent);
                let reach = self.random.pick(&[precision, 70, 2200]);
                let gap = precision + self.random.between(0, reach);
                [a, b, self.any(exponent - gap)]
            }
            // All but the product's rounding error cancels.
            2 => {
                let [a, b] = self.split(exponent).map(|exponent| self.any(exponent));
                [a, b, self.times(a, b) ^ self.format.sign_mask()]
            }
            // (1 + 2^-k)(1 - 2^-k) falls just short of half a unit of the addend.
            _ => {
                let unit = exponent.max(1 - self.format.bias() as i32) + 1 - precision;
                let (k, [a, b]) = (self.random.between(1, precision - 1), self.split(unit - 2));
                [self.float((1 << k) + 1, a), self.float((1 << k) - 1, b), self.any(exponent)]
            }
        }
    }

    /// A dividend and a divisor whose ratio is nearly exact, and nearly an integer if `whole`.
    fn quotient(&mut self, whole: bool) -> [u64; 2] {
        let length = self.random.between(1, precision(self.format));
        let exponent = if whole { length - 1 } else { self.exponent(self.format) };
        let (divisor_length, scale) = (self.random.pick(&[1, 3, 64]), self.random.between(-6, 6));
        let (ratio, divisor) = (self.odd(length, exponent), self.odd(divisor_length, scale));
        [self.times(ratio, divisor), divisor]
    }

    /// About the square of a float, or of a midpoint between two.
    fn square(&mut self) -> u64 {
        let length = self.random.between(1, precision(self.format));
        let exponent = self.exponent(self.format) / 2;
        let root = self.odd(length, exponent);
        let other = root + self.random.below(2) as u64;
        self.times(root, other)
    }

    /// A float near a tie of the target format, or of the integers.
    fn narrowing(&mut self, target: Option<Format>) -> u64 {
        let length = precision(self.format);
        let (exponent, kept) = match target {
            Some(target) => {
                let exponent = self.exponent(target);
                (exponent, precision(target) - (1 - target.bias() as i32 - exponent).max(0))
            }
            None => {
                let highest = self.random.pick(&[8, length, 64]);
                let exponent = self.random.between(-1, highest);
                (exponent, exponent + 1)
            }
        };
        let digits = halfway(length, kept, self.random);
        self.float(digits, exponent)
    }
}
