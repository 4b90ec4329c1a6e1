//! Floating-point operations on bit patterns.

use crate::types::{Kind, Type, mask};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
}

/// Evaluates an expression with `$float` as the type of a format.
macro_rules! with_type {
    ($format:expr, $float:ident => $body:expr) => {
        with_type!($format, $float => $body; F16 Half, Bf16 BFloat, F32 Single, F64 Double)
    };
    ($format:expr, $float:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $format {$(
            Format::$name => {
                type $float = $type;
                $body
            }
        )*}
    };
}

impl Format {
    pub fn bits(self) -> u32 {
        with_type!(self, F => F::BITS as u32)
    }

    fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn is_nan(self, a: u64) -> bool {
        let fraction = mask(with_type!(self, F => F::PRECISION as u32 - 1));
        a & !self.sign() > (self.sign() - 1) & !fraction
    }

    /// The NaN that an operation on these operands gives.
    fn nan(self, operands: &[u64]) -> u64 {
        if self != Self::F64 {
            return self.sign() - 1;
        }
        operands.iter().find(|&&a| self.is_nan(a)).map_or(0xfff8 << 48, |a| a | 1 << 51)
    }

    fn result(self, number: impl Float, operands: &[u64]) -> u64 {
        if number.is_nan() { self.nan(operands) } else { number.to_bits() as u64 }
    }

    fn widen(self, a: u64) -> Double {
        with_type!(self, F => F::from_bits(a.into()).convert(&mut false).value)
    }

    fn narrow(self, number: Double, round: Round, operands: &[u64]) -> u64 {
        with_type!(self, F => {
            let narrow: F = number.convert_r(round, &mut false).value;
            self.result(narrow, operands)
        })
    }

    /// The operands that the operation does not take are zero.
    pub fn compute(self, operation: Arithmetic, operands: [u64; 3], round: Round) -> u64 {
        with_type!(self, F => {
            let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
            let number = match operation {
                Arithmetic::Add => a.add_r(b, round).value,
                Arithmetic::Sub => a.sub_r(b, round).value,
                Arithmetic::Mul => a.mul_r(b, round).value,
                Arithmetic::Div => a.div_r(b, round).value,
                Arithmetic::Fma => a.mul_add_r(b, c, round).value,
                Arithmetic::Sqrt => sqrt(a, round),
            };
            self.result(number, &operands)
        })
    }

    pub fn abs(self, a: u64) -> u64 {
        match (self.is_nan(a), self) {
            (true, Self::F64) => a,
            (true, _) => self.nan(&[]),
            _ => a & !self.sign(),
        }
    }

    pub fn neg(self, a: u64) -> u64 {
        if self.is_nan(a) { self.nan(&[a]) } else { a ^ self.sign() }
    }

    /// Orders what is not a NaN, with -0 below +0.
    fn rank(self, a: u64) -> i64 {
        if a & self.sign() == 0 { a as i64 } else { !((a ^ self.sign()) as i64) }
    }

    pub fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        let zeros = (a | b) & !self.sign() == 0;
        let order = if zeros { Ordering::Equal } else { self.rank(a).cmp(&self.rank(b)) };
        (!self.is_nan(a) && !self.is_nan(b)).then_some(order)
    }

    /// `min` for `Less`, and `max` for `Greater`.
    pub fn extreme(self, side: Ordering, propagates_nan: bool, a: u64, b: u64) -> u64 {
        match (self.is_nan(a), self.is_nan(b)) {
            (false, false) if self.rank(a).cmp(&self.rank(b)) == side => a,
            (false, false) => b,
            (true, false) if !propagates_nan => b,
            (false, true) if !propagates_nan => a,
            _ => self.nan(&[]),
        }
    }

    pub fn convert(self, to: Self, a: u64, round: Round) -> u64 {
        let wide = self.widen(a);
        to.narrow(wide, round, &[wide.to_bits() as u64])
    }

    pub fn round_to_integral(self, a: u64, round: Round) -> u64 {
        self.narrow(self.widen(a).round_to_integral(round).value, round, &[a])
    }

    pub fn to_integer(self, to: Type, a: u64, round: Round) -> u64 {
        if self.is_nan(a) {
            return u64::from(self == Self::F64 || to.bits == 64) << (to.bits - 1);
        }
        let lowest = if to.kind == Kind::Signed { -1i128 << (to.bits - 1) } else { 0 };
        let integer = self.widen(a).to_i128_r(128, round, &mut false).value;
        integer.clamp(lowest, lowest + i128::from(mask(to.bits))) as u64
    }

    pub fn round_integer(self, integer: i128, round: Round) -> u64 {
        with_type!(self, F => F::from_i128_r(integer, round).value.to_bits() as u64)
    }
}

/// For f32 and f64, whose range holds a 63-bit root and in which no root is subnormal.
fn sqrt<F: Float>(a: F, round: Round) -> F {
    if a.is_nan() || a.is_negative() && !a.is_zero() {
        return F::NAN;
    }
    if !a.is_finite_non_zero() {
        return a;
    }
    // An even power of two brings it to an integer of 125 or 126 bits.
    let shift = (125 - a.ilogb()) & !1;
    let square = a.scalbn(shift).to_u128(128).value;
    let root = square.isqrt();
    let sticky = u128::from(root * root != square);
    F::from_u128_r(root | sticky, round).value.scalbn(-shift / 2)
}
