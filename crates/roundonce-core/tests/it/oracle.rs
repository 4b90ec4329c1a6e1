//! Expected bits and flags, from LLVM's APFloat.
//!
//! APFloat has no square root and its own idea of underflow and overflow. So each operation runs
//! in binary128, rounded to odd, which no narrower format can tell from the exact result; the
//! flags then follow from IEEE 754's definitions.

use roundonce_core::soft::flag::{DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW};
use roundonce_core::{Format, Rounding};
use rustc_apfloat::ieee::{IeeeFloat, Quad, Semantics};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

/// Bits and flags.
pub type Expected = (u64, u64);

/// The format with `E` exponent bits and `F` fraction bits.
pub struct Ieee<const E: usize, const F: usize>;

impl<const E: usize, const F: usize> Semantics for Ieee<E, F> {
    const BITS: usize = 1 + E + F;
    const EXP_BITS: usize = E;
}

/// The oracle for one format.
#[derive(Clone, Copy)]
pub struct Oracle {
    pub format: Format,
    decode: fn(u64) -> Option<Quad>,
    round: fn(Quad, Round) -> Expected,
}

pub const F64: Oracle = Oracle::new::<11, 52>();
pub const F32: Oracle = Oracle::new::<8, 23>();
pub const F16: Oracle = Oracle::new::<5, 10>();
pub const BF16: Oracle = Oracle::new::<8, 7>();

/// A result before its rounding, and the flags raised so far.
#[derive(Clone, Copy)]
pub struct Exact(Quad, u64);

impl Oracle {
    pub const fn new<const E: usize, const F: usize>() -> Self {
        let format = Format::new(E as u32, F as u32).unwrap();
        Self { format, decode: decode::<E, F>, round: round::<E, F> }
    }

    pub fn exact(self, bits: u64) -> Exact {
        (self.decode)(bits).map_or(Exact(Quad::NAN, INVALID), |value| Exact(value, 0))
    }

    pub fn round(self, Exact(value, flags): Exact, mode: Rounding) -> Expected {
        let (bits, rounding_flags) = (self.round)(value, direction(mode));
        (bits, flags | rounding_flags)
    }
}

fn direction(mode: Rounding) -> Round {
    match mode {
        Rounding::NearestEven => Round::NearestTiesToEven,
        Rounding::NearestAway => Round::NearestTiesToAway,
        Rounding::TowardZero => Round::TowardZero,
        Rounding::Up => Round::TowardPositive,
        Rounding::Down => Round::TowardNegative,
    }
}

/// `None` for a signalling NaN.
fn decode<const E: usize, const F: usize>(bits: u64) -> Option<Quad> {
    let value = IeeeFloat::<Ieee<E, F>>::from_bits(bits.into());
    (!value.is_signaling()).then(|| value.convert(&mut false).value)
}

fn round<const E: usize, const F: usize>(exact: Quad, mode: Round) -> Expected {
    let widen = |value: IeeeFloat<Ieee<E, F>>| -> Quad { value.convert(&mut false).value };
    if exact.is_nan() {
        return (IeeeFloat::<Ieee<E, F>>::NAN.to_bits() as u64, 0);
    }
    let rounded: IeeeFloat<Ieee<E, F>> = exact.convert_r(mode, &mut false).value;
    if widen(rounded) == exact {
        return (rounded.to_bits() as u64, 0);
    }
    let unbounded: IeeeFloat<Ieee<15, F>> = exact.convert_r(mode, &mut false).value;
    let exponent = unbounded.ilogb();
    let overflow = if exponent > Ieee::<E, F>::MAX_EXP { OVERFLOW } else { 0 };
    let underflow = if exponent < Ieee::<E, F>::MIN_EXP { UNDERFLOW } else { 0 };
    (rounded.to_bits() as u64, INEXACT | overflow | underflow)
}

fn flags_of(status: Status) -> u64 {
    [(Status::INVALID_OP, INVALID), (Status::DIV_BY_ZERO, DIVIDE_BY_ZERO)]
        .into_iter()
        .filter_map(|(theirs, ours)| status.contains(theirs).then_some(ours))
        .sum()
}

impl Exact {
    /// `mode` decides only the sign of a sum that cancels.
    fn of(flags: u64, mode: Rounding, operation: impl Fn(Round) -> StatusAnd<Quad>) -> Self {
        let StatusAnd { status, value } = operation(Round::TowardZero);
        let value = match value.is_zero() {
            true => operation(direction(mode)).value,
            false => Quad::from_bits(value.to_bits() | u128::from(status == Status::INEXACT)),
        };
        Self(value, flags | flags_of(status))
    }

    pub fn integer(value: i128) -> Self {
        Self(Quad::from_i128(value).value, 0)
    }

    /// Equal for results that behave alike in every further operation.
    pub fn key(self) -> (u128, u64) {
        (self.0.to_bits(), self.1)
    }

    pub fn add(self, other: Self, mode: Rounding) -> Self {
        Self::of(self.1 | other.1, mode, |round| self.0.add_r(other.0, round))
    }

    pub fn sub(self, other: Self, mode: Rounding) -> Self {
        Self::of(self.1 | other.1, mode, |round| self.0.sub_r(other.0, round))
    }

    /// Binary128 holds any product exactly, so a sum may follow.
    pub fn mul(self, other: Self) -> Self {
        Self::of(self.1 | other.1, Rounding::TowardZero, |round| self.0.mul_r(other.0, round))
    }

    pub fn div(self, other: Self) -> Self {
        Self::of(self.1 | other.1, Rounding::TowardZero, |round| self.0.div_r(other.0, round))
    }

    pub fn fmod(self, other: Self) -> Self {
        let StatusAnd { status, value } = self.0.c_fmod(other.0);
        Self(value, self.1 | other.1 | flags_of(status))
    }

    pub fn sqrt(self) -> Self {
        let x = self.0;
        if x.is_nan() || x.is_zero() || x.is_pos_infinity() {
            return self;
        }
        if x.is_negative() {
            return Self(Quad::NAN, INVALID);
        }
        let half_scale = 62 - x.ilogb().div_euclid(2);
        let radicand = x.scalbn(2 * half_scale).to_u128(128).value;
        let root = radicand.isqrt();
        let odd = root | u128::from(root * root != radicand);
        Self(Quad::from_u128(odd).value.scalbn(-half_scale), 0)
    }

    pub fn round_to_integral(self, mode: Rounding) -> Self {
        let whole = self.0.round_to_integral(direction(mode)).value;
        Self(whole, self.1 | if whole.is_nan() || whole == self.0 { 0 } else { INEXACT })
    }

    pub fn to_integer(self, signed: bool, bits: u32, mode: Rounding) -> Expected {
        if self.0.is_nan() {
            return (0, INVALID);
        }
        let Self(whole, flags) = self.round_to_integral(mode);
        let least = if signed { -1_i128 << (bits - 1) } else { 0 };
        let value = whole.to_i128(128).value;
        let clamped = value.clamp(least, least + (1 << bits) - 1);
        (clamped as u64, if clamped == value { flags } else { INVALID })
    }
}
