//! What a device does exactly, and so which operations it is given.

use roundonce_ir::{DType, Op, Rounding};
use std::fmt;

/// Something that a device may lack or get wrong. A format is f32 or f64, except in `Casts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ability {
    /// Sums, products, comparisons and casts with 32-bit integers, which keep subnormals and are
    /// neither fused nor reordered. Without it, a value of the format is an integer in the source.
    Arithmetic(DType),
    /// The built-in `fma`.
    Fma(DType),
    /// The operator `/`.
    Division(DType),
    /// The built-in `sqrt`.
    SquareRoot(DType),
    /// The built-in `rint`, `trunc`, `ceil` and `floor`.
    RoundingToIntegers(DType),
    /// Casts between f32 and this format, which is f16 or f64.
    Casts(DType),
    /// Atomics on 64-bit integers.
    WideAtomics,
}

impl fmt::Display for Ability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arithmetic(ty) => write!(f, "{ty} arithmetic"),
            Self::Fma(ty) => write!(f, "{ty} fma"),
            Self::Division(ty) => write!(f, "{ty} division"),
            Self::SquareRoot(ty) => write!(f, "{ty} square root"),
            Self::RoundingToIntegers(ty) => write!(f, "{ty} rounding to integers"),
            Self::Casts(ty) => write!(f, "casts between f32 and {ty}"),
            Self::WideAtomics => f.write_str("64-bit atomics"),
        }
    }
}

/// The abilities of a device. By default it has them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    missing: Vec<Ability>,
}

impl Abilities {
    /// The abilities for source that someone else builds. Unless a build option says otherwise,
    /// OpenCL allows errors in an f32 quotient or root, and the source cannot see that option.
    pub fn portable() -> Self {
        Self::without([Ability::Division(DType::F32), Ability::SquareRoot(DType::F32)])
    }

    /// All abilities but these.
    pub fn without(missing: impl IntoIterator<Item = Ability>) -> Self {
        Self { missing: missing.into_iter().collect() }
    }

    /// Whether the device has an ability, and the arithmetic that it rests on.
    pub fn has(&self, ability: Ability) -> bool {
        use Ability::*;
        let computes = |ty| !self.missing.contains(&Arithmetic(ty));
        !self.missing.contains(&ability)
            && match ability {
                Fma(ty) | Division(ty) | SquareRoot(ty) | RoundingToIntegers(ty) => computes(ty),
                Casts(ty) => computes(DType::F32) && computes(ty),
                Arithmetic(_) | WideAtomics => true,
            }
    }

    /// Whether values of this type are a `float` or a `double` in the source.
    pub(crate) fn computes_in(&self, ty: DType) -> bool {
        matches!(ty, DType::F32 | DType::F64) && self.has(Ability::Arithmetic(ty))
    }

    pub(crate) fn is_native(&self, op: Op, ty: DType) -> bool {
        use DType::*;
        let (float, word) = (self.computes_in(ty), ty.is_integer() && ty.bits() >= 32);
        match op {
            Op::Select | Op::Bitcast(_) | Op::Peek | Op::Canonicalize | Op::CopySign => true,
            Op::Neg | Op::Abs => ty.is_float(),
            Op::ADD | Op::SUB | Op::MUL | Op::Eq | Op::Ne | Op::Lt | Op::Le => float || word,
            Op::Not | Op::And | Op::Or | Op::Xor => word || ty == Bool,
            Op::Shl | Op::Shr | Op::MulHalves => word,
            Op::Quot | Op::Rem | Op::MulHigh | Op::LeadingZeros => word && ty.is_unsigned(),
            Op::FMA => float && self.has(Ability::Fma(ty)),
            Op::DIV => float && self.has(Ability::Division(ty)),
            Op::SQRT => float && self.has(Ability::SquareRoot(ty)),
            Op::Round(Rounding::NearestAway) => false,
            Op::Round(_) => float && self.has(Ability::RoundingToIntegers(ty)),
            Op::Cast(to, mode) => match (ty, to, mode) {
                _ if ty.is_integer() && to.is_integer() => true,
                (F32, F64, _) | (F64, F32, Rounding::NearestEven) => self.has(Ability::Casts(F64)),
                (F32, F16, Rounding::NearestAway) => false,
                (F32, F16, _) | (F16, F32, _) => self.has(Ability::Casts(F16)),
                (_, I32, Rounding::TowardZero) => float,
                // Some compilers take a 64-bit integer through two roundings.
                (_, _, Rounding::NearestEven) => {
                    ty.is_integer() && ty.bits() <= 32 && self.computes_in(to)
                }
                _ => false,
            },
            _ => false,
        }
    }
}
