//! The operations, with their meaning and their types.

use crate::{DType, Math, Rounding};

/// An operation without side effects.
///
/// Operands have one type, apart from the condition of [`Select`](Self::Select). Integers wrap.
/// A float result that is NaN is the canonical one, except where an operation
/// [only moves bits](Self::moves_bits). On integers, a rounding mode must be the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a + b`.
    Add(Rounding),
    /// `a - b`.
    Sub(Rounding),
    /// `a * b`.
    Mul(Rounding),
    /// `a / b` on floats.
    Div(Rounding),
    /// The square root of a float.
    Sqrt(Rounding),
    /// `a * b + c` on floats, rounded once.
    Fma(Rounding),
    /// `a * b + c` on floats, rounded once or twice as [`Fusion`](crate::Fusion) decides.
    MulAdd,
    /// A math function of floats, rounded once.
    Math(Math, Rounding),
    /// The integer quotient, toward zero; 0 where `b` is 0.
    Quot,
    /// The remainder with the sign of `a`: C's `%` and `fmod`. On integers, 0 where `b` is 0.
    Rem,
    /// Python's `//`. On floats it is NumPy's divmod sequence, in f32 for the 16-bit formats.
    /// On integers, 0 where `b` is 0.
    FloorDiv,
    /// Python's `%`, with the sign of `b`. On integers, 0 where `b` is 0.
    Mod,
    /// An integer power. A negative exponent gives 0 unless the base is 1 or -1.
    Pow,
    /// `-a`.
    Neg,
    /// `|a|`.
    Abs,
    /// The magnitude of the float `a` with the sign bit of `b`.
    CopySign,
    /// The smaller operand, with -0 below +0; NaN if either is NaN.
    Min,
    /// The larger operand, with -0 below +0; NaN if either is NaN.
    Max,
    /// As [`Min`](Self::Min), but skips a NaN.
    MinNumber,
    /// As [`Max`](Self::Max), but skips a NaN.
    MaxNumber,
    /// Rounds a float to an integer of the same format.
    Round(Rounding),
    /// Whether a float is NaN.
    IsNan,
    /// Whether a float is infinite.
    IsInf,
    /// Whether a float is neither infinite nor NaN.
    IsFinite,
    /// The sign bit of a float.
    SignBit,
    /// `a == b`.
    Eq,
    /// `a != b`.
    Ne,
    /// `a < b`.
    Lt,
    /// `a <= b`.
    Le,
    /// `a > b`.
    Gt,
    /// `a >= b`.
    Ge,
    /// The second operand where the first, a `bool`, is true, else the third.
    Select,
    /// Inverts the bits of an integer or `bool`.
    Not,
    /// `a & b` on integers or `bool`.
    And,
    /// `a | b` on integers or `bool`.
    Or,
    /// `a ^ b` on integers or `bool`.
    Xor,
    /// `a << b`; 0 for a count that is negative or at least the width.
    Shl,
    /// `a >> b`, copying the sign of a signed type; such a count shifts every bit out.
    Shr,
    /// The count of zeros above the highest one of an integer; the width for 0.
    LeadingZeros,
    /// The upper half of the product of two unsigned integers.
    MulHigh,
    /// The product of the low 32 bits of two `u64`.
    MulHalves,
    /// A conversion between any two types. Integers wrap to integers; floats round by the mode
    /// and saturate to integers, NaN giving 0; anything but zero is true. The mode is ignored
    /// where the result is exact.
    Cast(DType, Rounding),
    /// The same bits as another type of the same width.
    Bitcast(DType),
    /// The bits of a float as an unsigned integer, where a computed NaN may show as any NaN.
    Peek,
    /// The float itself, but the canonical NaN for any NaN.
    Canonicalize,
    /// The `bf16` whose bits are the upper half of a `u32`.
    HighHalf,
}

/// All bits of a value of this type.
#[inline]
pub(crate) fn ones(ty: DType) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

impl Op {
    /// `a + b`, to nearest even.
    pub const ADD: Self = Self::Add(Rounding::NearestEven);
    /// `a - b`, to nearest even.
    pub const SUB: Self = Self::Sub(Rounding::NearestEven);
    /// `a * b`, to nearest even.
    pub const MUL: Self = Self::Mul(Rounding::NearestEven);
    /// `a / b`, to nearest even.
    pub const DIV: Self = Self::Div(Rounding::NearestEven);
    /// The square root, to nearest even.
    pub const SQRT: Self = Self::Sqrt(Rounding::NearestEven);
    /// `a * b + c`, rounded once to nearest even.
    pub const FMA: Self = Self::Fma(Rounding::NearestEven);

    /// A math function, to nearest even.
    pub const fn math(function: Math) -> Self {
        Self::Math(function, Rounding::NearestEven)
    }

    /// The number of operands.
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Fma(_) | MulAdd | Select => 3,
            Op::Math(function, _) => function.arity(),
            Sqrt(_) | Neg | Abs | Round(_) | IsNan | IsInf | IsFinite | SignBit | Not
            | LeadingZeros | Cast(..) | Bitcast(_) | Peek | Canonicalize | HighHalf => 1,
            _ => 2,
        }
    }

    /// The mode of `add`, `sub`, `mul`, `div`, `sqrt` or `fma`.
    pub fn arithmetic_rounding(self) -> Option<Rounding> {
        use Op::*;
        match self {
            Add(mode) | Sub(mode) | Mul(mode) | Div(mode) | Sqrt(mode) | Fma(mode) => Some(mode),
            _ => None,
        }
    }

    /// The mode of one of those operations or of a math function.
    pub fn rounding(self) -> Option<Rounding> {
        if let Self::Math(_, mode) = self { Some(mode) } else { self.arithmetic_rounding() }
    }

    /// The same operation in another mode, if it has a [`rounding`](Self::rounding).
    #[must_use]
    pub fn with_rounding(self, mode: Rounding) -> Self {
        use Op::*;
        match self {
            Add(_) => Add(mode),
            Sub(_) => Sub(mode),
            Mul(_) => Mul(mode),
            Div(_) => Div(mode),
            Sqrt(_) => Sqrt(mode),
            Fma(_) => Fma(mode),
            Op::Math(function, _) => Op::Math(function, mode),
            _ => self,
        }
    }

    /// Whether a float result keeps the sign and payload of a NaN as the operands give them.
    pub fn moves_bits(self) -> bool {
        use Op::*;
        matches!(self, Neg | Abs | CopySign | Select | Bitcast(_) | HighHalf)
    }

    /// The result type for operands of type `ty`, if the operation takes them.
    pub fn result_type(self, ty: DType) -> Option<DType> {
        use Op::*;
        let (float, integer) = (ty.is_float(), ty.is_integer());
        let (takes, result) = match self {
            Add(mode) | Sub(mode) | Mul(mode) => {
                (float || integer && mode == Rounding::NearestEven, ty)
            }
            Div(_) | Sqrt(_) | Fma(_) | MulAdd | CopySign | Round(_) | Canonicalize => (float, ty),
            Op::Math(..) => (float, ty),
            Rem | FloorDiv | Mod | Neg | Abs => (float || integer, ty),
            Quot | Pow | Shl | Shr | LeadingZeros => (integer, ty),
            Min | Max | MinNumber | MaxNumber | Select => (true, ty),
            IsNan | IsInf | IsFinite | SignBit => (float, DType::Bool),
            Eq | Ne | Lt | Le | Gt | Ge => (true, DType::Bool),
            Not | And | Or | Xor => (!float, ty),
            MulHigh => (ty.is_unsigned(), ty),
            MulHalves => (ty == DType::U64, ty),
            Cast(to, _) => (true, to),
            Bitcast(to) => (to.bits() == ty.bits(), to),
            Peek => (float, ty.unsigned()),
            HighHalf => (ty == DType::U32, DType::Bf16),
        };
        takes.then_some(result)
    }

    /// The result type for these operands, if their count and types fit.
    pub fn check(self, operands: &[DType]) -> Option<DType> {
        let same = match (self, operands) {
            _ if operands.len() != self.arity() => return None,
            (Self::Select, [DType::Bool, rest @ ..]) => rest,
            (Self::Select, _) => return None,
            _ => operands,
        };
        same.iter().all(|&ty| ty == same[0]).then(|| self.result_type(same[0]))?
    }
}
