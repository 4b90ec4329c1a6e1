//! AArch64 with NEON: ARMv8.0, and the extensions for f16 and bf16 on request.
//!
//! A kernel runs with FPCR set to give the default NaN, which is the canonical one, so the result
//! of arithmetic needs no mending.

mod assembler;
mod emit;
mod entry;
mod float;
mod indexed;
mod integer;
mod listing;
mod memory;
mod opcodes;
mod select;

pub(crate) use listing::assembly;

use crate::isa::{Access, Advance, Base, Cursor};
use crate::machine::Operation;
use crate::program::{Image, Program};
use opcodes::Opcode;
use roundonce_ir::{DType, Module, Op, ParamId, Rounding, passes};
use select::Neon;

/// The lowered module and its code.
pub(crate) fn compile(module: &Module, fused: bool, fp16: bool, bf16: bool) -> (Module, Image) {
    let lowered = passes::prepare(module, fused, move |op, ty| is_native(op, ty, fp16, bf16));
    let select = if fp16 { Program::new::<Neon<true>> } else { Program::new::<Neon<false>> };
    let image = entry::encode(&select(&lowered), &lowered.params);
    (lowered, image)
}

/// What [`Neon`] selects instructions for.
fn is_native(op: Op, ty: DType, fp16: bool, bf16: bool) -> bool {
    use DType::*;
    let float = matches!(ty, F32 | F64) || ty == F16 && fp16;
    let (word, word32) = (ty.is_integer() && ty.bits() >= 32, matches!(ty, I32 | U32));
    let in_hardware = |mode| mode != Rounding::NearestAway;
    match op {
        Op::Add(mode) | Op::Sub(mode) => word || float && in_hardware(mode),
        Op::Mul(mode) => word32 || float && in_hardware(mode),
        Op::Div(mode) | Op::Sqrt(mode) | Op::Fma(mode) => float && in_hardware(mode),
        Op::Round(_) | Op::CopySign | Op::Canonicalize | Op::Peek => ty.is_float(),
        Op::MinNumber | Op::MaxNumber => ty.is_float(),
        Op::Neg => ty.is_float() || word,
        Op::Abs => ty.is_float() || word && ty.is_signed(),
        Op::Min | Op::Max => ty.is_float() || ty.is_integer() && ty.bits() <= 32,
        Op::Eq | Op::Lt | Op::Le => float || ty.is_integer(),
        Op::Ne => float,
        Op::Not => ty == Bool || word,
        Op::And | Op::Or | Op::Xor | Op::Select | Op::MulHalves | Op::HighHalf => true,
        Op::Shl | Op::Shr => word,
        Op::LeadingZeros | Op::MulHigh => word32,
        Op::Bitcast(to) if ty.is_float() || to.is_float() => ty.is_unsigned() || to.is_unsigned(),
        Op::Bitcast(_) => word,
        Op::Cast(to, mode) => match (ty, to) {
            (F16 | Bf16, F32) | (F32 | I32 | U32, F64) => true,
            (F32 | F64, F16) | (F64 | I32 | U32, F32) | (I64 | U64, F64) => in_hardware(mode),
            // For the other modes, integer arithmetic is faster than two changes of FPCR.
            (F32 | F64, Bf16) => bf16 && mode == Rounding::NearestEven,
            (F32, I32 | U32) | (F64, I64 | U64) => true,
            (F64, I32 | U32) => mode == Rounding::TowardZero,
            _ => ty.is_integer() && to.is_integer() && (ty.bits() == 32) != (to.bits() == 32),
        },
        _ => false,
    }
}

/// Some bytes of the current group of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Elements {
    param: ParamId,
    /// From the start of the group.
    offset: u16,
    size: u8,
}

/// One instruction, or a short fixed sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arm {
    /// A vector instruction of one or two sources.
    Vector(Opcode),
    /// One that changes a register, which is the first source here.
    Update(Opcode),
    /// Each bit from the second source where the first has a one, else from the third.
    Select,
    Load(Elements),
    Store(Elements),
    /// Fills a register with copies of a scalar of this size.
    LoadScalar(ParamId, u8),
    /// Reads 32-bit entries from the table at this offset in the pool.
    Lookup(u32),
    /// Points the first two scratch registers at two rows past `start` in the pool, by the
    /// offsets in one half of the source.
    Rows {
        start: u32,
        upper: bool,
    },
    /// Reads 16 bytes of one of those rows.
    Pair {
        lane: u8,
        offset: u8,
    },
    /// Reads a register's worth of elements by a narrow mask and indices, from lane `first` on.
    Gather {
        base: Base,
        size: u8,
        first: u8,
    },
    /// Fills a register with copies of an element, by a uniform index and perhaps a uniform mask.
    ReadUniform {
        buffer: ParamId,
        size: u8,
        masked: bool,
    },
    /// Points the first scratch register at the group's consecutive elements of a buffer, past a uniform offset; or, if
    /// the last test holds, at the zeros at this offset in the pool.
    Locate {
        buffer: ParamId,
        size: u8,
        zeros: Option<u32>,
    },
    /// Points it at the element of a buffer that a cursor stands for.
    LocateCursor {
        buffer: ParamId,
        size: u8,
        at: Cursor,
    },
    /// Fills a register with copies of that element, which has this size.
    ReadLocated(u8),
    /// Loads `size` bytes from `offset` past that.
    LoadLocated {
        offset: u16,
        size: u8,
    },
    SetCursor {
        number: u8,
        follows_group: bool,
    },
    AdvanceCursor(u8, Advance),
    /// Tests whether one cursor is below another.
    TestCursors([u8; 2]),
    EachLane {
        access: Access,
        base: Base,
        ty: DType,
    },
    LoadIndexed(u32),
    StoreIndexed(u32),
    /// Clears so many slots from the first.
    Clear {
        first: u32,
        count: u32,
    },
    CallHost(ParamId),
    /// The number of the group's first invocation in every lane.
    GroupStart,
    SetRounding(Rounding),
    /// The invocations from the start of this group to the end, up to this many, in every lane.
    Remaining(u8),
    TestAny,
    /// Tests whether so many invocations are left, or if not `whole`, whether fewer are.
    TestGroup {
        lanes: u8,
        whole: bool,
    },
    NextGroup(u8),
}

impl Operation for Arm {
    /// Such a source is loaded straight into the result, which saves a copy.
    fn reads_memory_at(self, position: usize) -> bool {
        matches!(self, Self::Update(_)) && position == 0
    }

    fn overwrites_source(self) -> bool {
        matches!(self, Self::Update(_) | Self::Select)
    }

    fn may_overwrite(self, position: usize) -> bool {
        match self {
            Self::Update(_) => position == 0,
            Self::Gather { .. } => false,
            _ => true,
        }
    }

    fn needs_spare(self) -> bool {
        false
    }
}
