//! Which operations LLVM may be given.
//!
//! For a CPU it gets no 16-bit arithmetic, because it rounds their fma twice and may narrow to bf16 with an
//! instruction that flushes. It gets no rounding mode but the default, and nothing that it would
//! turn into a call to libm or compiler-rt.

use roundonce_ir::{DType, Op, Rounding};

/// The instructions that a machine has beyond integers and basic f32 and f64 arithmetic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub fma: bool,
    /// Rounding to an integer, in the four usual directions.
    pub round: bool,
    /// Conversion between f32 and f16.
    pub convert_f16: bool,
    /// Sums, products and fma in f16, each as one instruction.
    pub half_arithmetic: bool,
    /// An AMD GPU's registers.
    pub amdgpu: bool,
    /// A minimum and a maximum that order zeros and keep a NaN.
    pub min_max: bool,
    /// Vectors, which LLVM would take apart for a quotient or a 128-bit product.
    pub vectors: bool,
}

impl Abilities {
    pub fn is_native(self, op: Op, ty: DType) -> bool {
        use DType::*;
        use Op::*;
        let (float, integer) = (matches!(ty, F32 | F64), ty.is_integer());
        let nearest = |mode| mode == Rounding::NearestEven;
        match op {
            Add(mode) | Sub(mode) | Mul(mode) | Fma(mode) if ty == F16 => {
                self.half_arithmetic && nearest(mode)
            }
            Add(mode) | Sub(mode) | Mul(mode) => integer || float && nearest(mode),
            Div(mode) | Sqrt(mode) => float && nearest(mode),
            Fma(mode) => float && nearest(mode) && self.fma,
            Round(mode) => float && mode != Rounding::NearestAway,
            Neg | Abs | CopySign | Eq | Ne | Lt | Le => integer || float,
            Min | Max => integer || float && self.min_max,
            Quot | Rem => integer && (!self.vectors || ty.bits() == 64),
            MulHigh => !self.vectors || ty.bits() < 64,
            Not | And | Or | Xor | Shl | Shr | LeadingZeros | MulHalves => true,
            Select | Bitcast(_) | Peek | Canonicalize => true,
            Cast(to, mode) => match (ty, to) {
                _ if ty == to || to == Bool => false,
                (F32, F64) => true,
                (F64, F32) => nearest(mode),
                (F16, F32) => self.convert_f16,
                (F32, F16) => self.convert_f16 && nearest(mode),
                (F32 | F64, I32) => mode == Rounding::TowardZero,
                // On AArch64, LLVM takes vectors of these through f64.
                (I64 | U64, F32) => false,
                (_, F32 | F64) => integer && nearest(mode),
                _ => !ty.is_float() && to.is_integer(),
            },
            _ => false,
        }
    }
}
