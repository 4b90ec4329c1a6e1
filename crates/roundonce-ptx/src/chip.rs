//! What each generation of GPU does exactly.

use roundonce_ir::{DType, Op, Rounding};
use std::fmt;
use std::str::FromStr;

/// A compute capability, such as `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Chip(u32);

impl Chip {
    /// The first chip of each generation that has more to offer; later ones run their PTX.
    pub const GENERATIONS: [Self; 3] = [Self(70), Self(80), Self(90)];

    /// The chip with this number, ten times the major version plus the minor, from 70 up.
    pub fn new(number: u32) -> Option<Self> {
        (70..1000).contains(&number).then_some(Self(number))
    }

    /// The number in its name.
    pub fn number(self) -> u32 {
        self.0
    }

    /// The target that its PTX names.
    pub fn generation(self) -> Self {
        Self::GENERATIONS.into_iter().rfind(|&first| first <= self).unwrap_or(self)
    }

    /// The oldest version of PTX that has that target, which keeps old drivers usable.
    pub fn ptx_version(self) -> (u32, u32) {
        match self.0 {
            90.. => (7, 8),
            80.. => (7, 0),
            _ => (6, 0),
        }
    }

    pub(crate) fn is_native(self, op: Op, ty: DType) -> bool {
        use DType::*;
        let (float, word) = (matches!(ty, F32 | F64), ty.is_integer() && ty.bits() >= 32);
        let ampere = self.0 >= 80;
        let in_hardware = |mode| mode != Rounding::NearestAway;
        let nearest = |mode| mode == Rounding::NearestEven;
        let half = |mode| nearest(mode) && (ty == F16 || ty == Bf16 && ampere);
        match op {
            Op::Add(mode) | Op::Sub(mode) | Op::Mul(mode) => {
                word || float && in_hardware(mode) || half(mode)
            }
            Op::Fma(mode) => float && in_hardware(mode) || half(mode),
            Op::Div(mode) | Op::Sqrt(mode) | Op::Round(mode) => float && in_hardware(mode),
            Op::Neg | Op::Abs | Op::CopySign | Op::Canonicalize | Op::Peek => ty.is_float(),
            Op::MinNumber | Op::MaxNumber => float || ty.is_float() && ampere,
            // On integers these are built from comparisons, for the reason that `order.rs` gives.
            Op::Min | Op::Max => ty.is_float() && ty != F64 && ampere,
            Op::Eq | Op::Ne | Op::Lt | Op::Le => float || ty.is_integer(),
            Op::Not => ty == Bool || word,
            Op::And | Op::Or | Op::Xor | Op::Select | Op::MulHalves | Op::HighHalf => true,
            Op::Shl | Op::Shr | Op::LeadingZeros | Op::MulHigh => word,
            Op::Quot => word && ty.is_unsigned(),
            Op::Bitcast(to) if ty.is_float() || to.is_float() => {
                ty.is_unsigned() || to.is_unsigned()
            }
            Op::Bitcast(_) => word,
            Op::Cast(to, mode) => match (ty, to) {
                (F16 | Bf16, F32) | (F32, F64) => true,
                (F32, Bf16) => ampere && (nearest(mode) || mode == Rounding::TowardZero),
                (F64, Bf16) => self.0 >= 90 && nearest(mode),
                (F32 | F64, F16 | I32 | U32 | I64 | U64) | (F64, F32) => in_hardware(mode),
                (_, F32 | F64) => word && in_hardware(mode),
                _ => ty.is_integer() && to.is_integer() && (ty.bits() == 32) != (to.bits() == 32),
            },
            _ => false,
        }
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("sm_{}", self.0))
    }
}

impl FromStr for Chip {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        // A suffix marks extensions, none of which we use.
        let digits =
            name.strip_prefix("sm_").map(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest));
        let number = digits.and_then(|digits| digits.parse().ok());
        number.and_then(Self::new).ok_or_else(|| format!("`{name}` is not sm_70 or a later chip"))
    }
}
