//! What an instruction set supplies to the shared layers.

use crate::machine::{Listing, Operation, Parts, VReg};
use roundonce_ir::{DType, Op, ParamId, Rounding, Table, Update};

/// The start of memory that is indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Param(ParamId),
    /// A slot of the frame.
    Slot(u32),
}

/// What happens to an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Atomic(Update),
}

/// An index that lies a constant past one of the general registers that follow a loop's counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub number: u8,
    pub past: u16,
    /// What it grows by in each round, if that is a constant.
    pub step: Option<u32>,
}

/// What a cursor grows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advance {
    Constant(u32),
    Scalar(ParamId),
}

/// Where a group's consecutive elements start.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    /// At the first invocation's number plus a uniform `u32`.
    Offset(VReg),
    Cursor(Cursor),
}

/// Instruction selection for one vector instruction set.
///
/// A *slice* is as many lanes as a register has 32-bit elements. A 64-bit type takes two
/// registers for a slice and every other type one, laid out as the instruction set likes. A `bool`
/// is a mask of all ones or all zeros, in lanes of either width. Where there are mask registers,
/// it is one of those instead, and the upper half of a wide mask's bits means nothing.
pub(crate) trait Isa {
    type Op: Operation;

    /// The number of vector registers.
    const REGISTERS: usize;
    /// The most that a group is widened to need at once, constants apart. A few spills usually
    /// cost less than the idle time of a narrower group.
    const LIVE_REGISTERS: usize = Self::REGISTERS + Self::REGISTERS / 4;
    /// The same for code without loops, where no spill is in a chain from one round to the next.
    const STRAIGHT_REGISTERS: usize = Self::LIVE_REGISTERS;
    /// Whether the registers are so few that long code gains from waiting in memory between stages.
    const RUNS_IN_STAGES: bool = Self::REGISTERS <= 16;
    /// The number of mask registers, which the allocator numbers after the vector ones.
    const MASK_REGISTERS: usize = 0;
    /// The general registers that a loop may take from the arrays, for its counters.
    const CURSORS: usize = 5;
    /// The size of a vector register.
    const VECTOR_BYTES: usize;
    /// The lanes in a slice.
    const SLICE: usize = Self::VECTOR_BYTES / 4;
    /// The size of the largest table of 64-bit entries that [`lookup`](Self::lookup) takes.
    const LARGEST_PERMUTED_TABLE: usize = 0;

    /// A register with a constant in every lane.
    fn splat(code: &mut Listing<Self::Op>, ty: DType, bits: u64) -> VReg;

    /// A native operation whose operands and result have lanes of one width. The condition of a
    /// select and the result of a comparison are masks of that width too.
    fn operate(code: &mut Listing<Self::Op>, op: Op, ty: DType, args: &[VReg]) -> VReg;

    /// A cast to 64 bits of the lower or upper half of a slice; on `bool`, its wide mask.
    fn widen(
        code: &mut Listing<Self::Op>,
        from: DType,
        to: DType,
        slice: VReg,
        upper: bool,
    ) -> VReg;

    /// A cast from 64 bits of both halves of a slice; on `bool`, its narrow mask.
    fn narrow(code: &mut Listing<Self::Op>, from: DType, to: DType, halves: [VReg; 2]) -> VReg;

    /// The mode that the processor must be put in for a native operation.
    fn rounding_state(op: Op, ty: DType) -> Rounding;

    /// Puts the processor in a mode.
    fn set_rounding(code: &mut Listing<Self::Op>, mode: Rounding);

    /// The current group's elements of an input.
    fn load(code: &mut Listing<Self::Op>, param: ParamId, ty: DType, slices: usize) -> Parts;

    /// A scalar parameter in every lane.
    fn load_scalar(code: &mut Listing<Self::Op>, param: ParamId, ty: DType) -> VReg;

    /// Writes the current group's elements of an output.
    fn store(code: &mut Listing<Self::Op>, param: ParamId, ty: DType, parts: &[VReg]);

    /// The entries of a table at indices that are in range.
    fn lookup(code: &mut Listing<Self::Op>, table: &Table, index: VReg) -> VReg;

    /// The low words of both halves of a slice, in the order that [`columns`](Self::columns) takes.
    fn pack_indices(code: &mut Listing<Self::Op>, halves: [VReg; 2]) -> VReg;

    /// For each half of a slice, the first `count` 64-bit entries of the rows that lie `offsets`
    /// bytes past `start` in the pool. It may read one entry more.
    fn columns(code: &mut Listing<Self::Op>, start: u32, offsets: VReg, count: usize)
    -> [Parts; 2];

    /// The `u32` numbers of the current group's invocations.
    fn invocations(code: &mut Listing<Self::Op>, slices: usize) -> Parts;

    /// A register with 0, 1, 2, … in its 32-bit lanes, plus `first`.
    fn lane_numbers(code: &mut Listing<Self::Op>, first: usize) -> VReg;

    /// One element of a buffer in every lane, or zero if not `enabled`. Both operands are uniform.
    fn read_uniform(
        code: &mut Listing<Self::Op>,
        buffer: ParamId,
        ty: DType,
        enabled: VReg,
        index: VReg,
    ) -> VReg;

    /// A group of consecutive elements of a buffer, from the first invocation's number plus a
    /// uniform `u32`. If the last test holds they are zeros, and the buffer is not touched.
    fn load_unless(
        code: &mut Listing<Self::Op>,
        buffer: ParamId,
        ty: DType,
        offset: VReg,
        slices: usize,
    ) -> Parts;

    /// The same with no test, for a buffer that does not change while the elements are in use.
    fn load_at(
        code: &mut Listing<Self::Op>,
        buffer: ParamId,
        ty: DType,
        start: Start,
        slices: usize,
    ) -> Parts;

    /// One element of a buffer in every lane.
    fn read_at_cursor(code: &mut Listing<Self::Op>, buffer: ParamId, ty: DType, at: Cursor)
    -> VReg;

    /// Sets a cursor to a uniform `u32`, plus the first invocation's number if it `follows_group`.
    fn set_cursor(code: &mut Listing<Self::Op>, number: u8, start: VReg, follows_group: bool);

    /// Adds to a cursor, in 32 bits.
    fn advance_cursor(code: &mut Listing<Self::Op>, number: u8, advance: Advance);

    /// Tests whether the first cursor is below the second.
    fn test_cursors(code: &mut Listing<Self::Op>, numbers: [u8; 2]);

    /// The 32- or 64-bit elements at a slice of indices, and zero outside the narrow mask.
    fn gather(
        code: &mut Listing<Self::Op>,
        base: Base,
        ty: DType,
        mask: VReg,
        index: VReg,
    ) -> Parts;

    /// Writes what [`gather`](Self::gather) reads, in lane order, or says that it cannot.
    fn scatter(
        _code: &mut Listing<Self::Op>,
        _base: Base,
        _mask: VReg,
        _index: VReg,
        _values: &[VReg],
    ) -> bool {
        false
    }

    /// Accesses one integer for each lane of a narrow mask, in lane order. The indices have been
    /// exported at position 0 and the values after them, where a read leaves its own.
    fn each_lane(code: &mut Listing<Self::Op>, access: Access, base: Base, ty: DType, mask: VReg);

    /// The register that is in the frame `offset` bytes past a slot, by a uniform `u32`.
    fn load_indexed(code: &mut Listing<Self::Op>, slot: u32, offset: VReg) -> VReg;

    /// The counterpart of [`load_indexed`](Self::load_indexed).
    fn store_indexed(code: &mut Listing<Self::Op>, slot: u32, offset: VReg, value: VReg);

    /// Fills slots with zeros.
    fn clear_slots(code: &mut Listing<Self::Op>, slots: std::ops::Range<u32>);

    /// Calls a host function for each lane of the narrow mask that was exported at position 0,
    /// with no vector register in use. The 64-bit results replace the two registers after that,
    /// and the arguments follow, two registers each.
    fn call_host(code: &mut Listing<Self::Op>, function: ParamId);

    /// The narrow masks of the current group's lanes that lie before the end of the launch.
    fn lanes_in_range(code: &mut Listing<Self::Op>, slices: usize) -> Parts;

    /// Tests whether the current group is `whole`, or else whether the launch ends before it does.
    fn test_group(code: &mut Listing<Self::Op>, lanes: usize, whole: bool);

    /// Tests whether any lane of a mask is set.
    fn test_any(code: &mut Listing<Self::Op>, mask: VReg);

    /// The same for a wide mask.
    fn test_any_wide(code: &mut Listing<Self::Op>, mask: VReg) {
        Self::test_any(code, mask);
    }

    /// The same for a uniform mask.
    fn test_uniform(code: &mut Listing<Self::Op>, mask: VReg) {
        Self::test_any(code, mask);
    }

    /// Moves on by a group, and tests whether any invocation is left.
    fn next_group(code: &mut Listing<Self::Op>, lanes: usize);
}
