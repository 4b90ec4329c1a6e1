//! x86-64 at two widths: AVX2 with FMA and F16C, and AVX-512 with F, CD, VL, DQ and BW.
//!
//! In AVX-512 a `bool` is in
//! one of `k1` to `k7`. Its bf16 instructions flush subnormals, so none is used.

mod assembler;
mod convention;
mod emit;
mod entry;
mod forms;
mod indexed;
mod listing;
mod native;
mod opcodes;
mod prefixes;
mod select;
mod unwind;

pub(crate) use convention::Convention;
pub(crate) use listing::assembly;

use crate::Processor;
use crate::isa::{Access, Advance, Base};
use crate::machine::Operation;
use crate::program::{Image, Program};
use opcodes::{Form, Opcode};
use roundonce_ir::{DType, Module, ParamId, passes};
use select::Avx;

/// The vector registers in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    /// AVX2.
    Ymm,
    /// AVX-512.
    Zmm,
}

impl Width {
    pub fn of(processor: Processor) -> Self {
        if processor == Processor::Avx512 { Self::Zmm } else { Self::Ymm }
    }

    const fn bytes(self) -> usize {
        match self {
            Self::Ymm => 32,
            Self::Zmm => 64,
        }
    }

    /// The module with native operations only.
    pub fn lower(self, module: &Module, fused: bool) -> Module {
        // AVX-512 permutes two registers at once.
        let small_table = if self == Self::Zmm { 32 } else { 8 };
        let native = move |op, ty| native::is_native(self, op, ty);
        passes::prepare_for_tables(module, fused, small_table, native)
    }

    /// The code for a module that has been [lowered](Self::lower).
    pub fn encode(self, lowered: &Module, convention: Convention) -> Image {
        let program = match self {
            Self::Ymm => Program::new::<Avx<32>>(lowered),
            Self::Zmm => Program::new::<Avx<64>>(lowered),
        };
        entry::encode(program, &lowered.params, self, convention)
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
    /// The same in the lanes of a mask register, which is the last source.
    Masked {
        opcode: Opcode,
        immediate: u8,
        zeroing: bool,
    },
    /// `±(a * b) ± c`, by the opcode of the order 132.
    Fma(Opcode),
    /// Any function of three bits, by its truth table.
    Logic(u8),
    Load(Opcode, Elements),
    /// Writes the lowest 8, 16, 32 or 64 bytes of a register.
    Store(u8, Elements),
    /// Gathers 32-bit entries from the table at this offset in the pool.
    Gather(u32),
    /// Points `rax` at this offset in the pool.
    Table(u32),
    /// Sets `rcx` and `r11` to the two words in the lower or upper half of 16 bytes.
    Rows {
        upper: bool,
    },
    /// Reads 16 bytes of one of those rows of the table into one part of a register. The source
    /// has the parts before it.
    Pair {
        row: u8,
        part: u8,
        offset: u8,
    },
    /// Gathers by a mask and 32-bit indices, which for `double` are in the lower half.
    MaskedGather {
        double: bool,
        base: Base,
    },
    /// Its counterpart, with the values as a third source.
    Scatter {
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
    /// Points `rax` at the group's consecutive elements of a buffer, past a uniform offset; or, if
    /// the last test holds, at the zeros at this offset in the pool.
    Locate {
        buffer: ParamId,
        size: u8,
        zeros: u32,
    },
    /// Loads from so many bytes past that.
    LoadLocated(Opcode, u16),
    /// Loads from a buffer, past a cursor or else the group's number and a uniform offset.
    LoadAt {
        opcode: Opcode,
        elements: Elements,
        cursor: Option<u8>,
    },
    /// Asks for the cache line that such a load would read.
    PrefetchAt {
        elements: Elements,
        cursor: Option<u8>,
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
    /// Tests two masks with this instruction.
    Test(Opcode),
    /// Tests whether a mask in a vector register lacks a lane of another.
    TestLacks,
    /// Tests whether one uniform `u32` is less than another.
    TestBelow,
    /// Tests whether so many invocations are left, or if not `whole`, whether fewer are.
    TestGroup {
        lanes: u8,
        whole: bool,
    },
    NextGroup(u8),
}

impl Operation for X86 {
    fn reads_memory_at(self, position: usize) -> bool {
        match self {
            Self::Vector(opcode, _) | Self::Masked { opcode, .. } => {
                opcode.reads_memory
                    && match opcode.form {
                        Form::Commutative => position < 2,
                        Form::Unary => position == 0,
                        Form::Binary | Form::Blend => position == 1,
                        Form::Tied => position == 2,
                        Form::Shift(_) | Form::Extract => false,
                    }
            }
            Self::Fma(opcode) => opcode.reads_memory,
            Self::Logic(_) => true,
            Self::TestLacks | Self::TestBelow => position == 1,
            _ => false,
        }
    }

    fn overwrites_source(self) -> bool {
        matches!(
            self,
            Self::Fma(_) | Self::Logic(_) | Self::Vector(Opcode { form: Form::Tied, .. }, _)
        )
    }

    fn may_overwrite(self, position: usize) -> bool {
        position == 0 || !matches!(self, Self::Vector(Opcode { form: Form::Tied, .. }, _))
    }

    /// Processors take indices in any register, but Bochs, which tests this code, does not.
    fn low_source(self) -> Option<usize> {
        match self {
            Self::Gather(_) => Some(0),
            Self::MaskedGather { .. } | Self::Scatter { .. } => Some(1),
            _ => None,
        }
    }

    fn needs_spare(self) -> bool {
        matches!(self, Self::Gather(_) | Self::MaskedGather { .. } | Self::Scatter { .. })
    }
}
