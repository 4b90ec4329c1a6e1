//! x86-64 with AVX2, FMA and F16C.
//!
//! In a register, an 8- or 16-bit integer is extended to its 32-bit lane, a bf16 is the f32 of
//! the same value, and the f16 of a slice are packed in the lower half.

mod assembler;
mod emit;
mod entry;
mod indexed;
mod listing;
mod memory;
mod opcodes;
mod select;

pub(crate) use entry::encode;
pub(crate) use listing::assembly;
pub(crate) use select::Avx2;

use crate::isa::{Access, Base};
use crate::machine::Operation;
use opcodes::{Form, Opcode};
use roundonce_ir::{DType, Op, ParamId, Rounding};

/// What [`Avx2`] selects instructions for.
pub(crate) fn is_native(op: Op, ty: DType) -> bool {
    use DType::*;
    let (float, word) = (matches!(ty, F32 | F64), ty.is_integer() && ty.bits() >= 32);
    let word32 = matches!(ty, I32 | U32);
    let in_hardware = |mode| mode != Rounding::NearestAway;
    match op {
        Op::Add(mode) | Op::Sub(mode) => word || float && in_hardware(mode),
        Op::Mul(mode) => word32 || float && in_hardware(mode),
        Op::Div(mode) | Op::Sqrt(mode) | Op::Fma(mode) | Op::Round(mode) => {
            float && in_hardware(mode)
        }
        Op::Neg | Op::CopySign | Op::Canonicalize | Op::Peek => ty.is_float(),
        Op::Abs => ty.is_float() || ty == I32,
        Op::Min | Op::Max => float || word32,
        Op::Eq => float || ty.is_integer(),
        Op::Lt => float || ty.is_signed() || matches!(ty, U8 | U16),
        Op::Ne | Op::Le => float,
        Op::Not => ty == Bool,
        Op::And | Op::Or | Op::Xor | Op::Select | Op::MulHalves | Op::HighHalf => true,
        Op::Shl => word,
        Op::Shr => word && ty != I64,
        Op::Bitcast(to) if ty.is_float() || to.is_float() => ty.is_unsigned() || to.is_unsigned(),
        Op::Bitcast(_) => word,
        Op::Cast(to, mode) => match (ty, to) {
            (F16 | Bf16, F32) | (F32 | I32, F64) => true,
            (F32, F16) | (F64 | I32, F32) => in_hardware(mode),
            (F32 | F64, I32) => mode == Rounding::TowardZero,
            _ => ty.is_integer() && to.is_integer() && (ty.bits() == 32) != (to.bits() == 32),
        },
        _ => false,
    }
}

/// Where a load or a store finds an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Elements {
    param: ParamId,
    /// The element size, or 0 for a scalar.
    stride: u8,
    /// In bytes, from the start of the group.
    offset: u16,
}

/// One instruction, or a short fixed sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum X86 {
    /// A vector instruction, with an immediate where its form has one.
    Vector(Opcode, u8),
    /// `±(a * b) ± c`.
    Fma {
        double: bool,
        negate_product: bool,
        negate_addend: bool,
    },
    Load(Opcode, Elements),
    /// Writes the lowest 8, 16 or 32 bytes of a register.
    Store(u8, Elements),
    /// Gathers from the table at this offset in the pool.
    Gather {
        double: bool,
        table: u32,
    },
    /// Gathers by a mask and 32-bit indices, which for `double` are in the lower half.
    MaskedGather {
        double: bool,
        base: Base,
    },
    /// Broadcasts an element of a buffer, or the zeros at this offset in the pool, by a uniform
    /// mask and index.
    ReadUniform {
        broadcast: Opcode,
        buffer: ParamId,
        size: u8,
        zeros: u32,
    },
    /// The same without a mask, at a constant count of elements past the index.
    ReadNear {
        broadcast: Opcode,
        buffer: ParamId,
        size: u8,
        past: u16,
    },
    EachLane {
        access: Access,
        base: Base,
        ty: DType,
    },
    LoadIndexed(u32),
    StoreIndexed(u32),
    /// Stores a register in so many slots from the first.
    Fill {
        first: u32,
        count: u32,
    },
    CallHost(ParamId),
    /// The number of the group's first invocation in every lane.
    GroupStart,
    /// Loads MXCSR from this offset in the pool.
    SetControl(u32),
    /// The invocations from the start of this group to the end, up to this many, in every lane.
    Remaining(u8),
    TestAny,
    NextGroup(u8),
}

impl Operation for X86 {
    fn reads_memory_at(self, position: usize) -> bool {
        match self {
            Self::Vector(opcode, _) => match opcode.form {
                Form::Commutative => true,
                Form::Unary => position == 0,
                Form::Binary | Form::Blend => position == 1,
                Form::Shift(_) | Form::Extract => false,
            },
            Self::Fma { .. } => true,
            _ => false,
        }
    }

    fn overwrites_source(self) -> bool {
        matches!(self, Self::Fma { .. })
    }

    fn needs_spare(self) -> bool {
        matches!(self, Self::Gather { .. } | Self::MaskedGather { .. })
    }
}
