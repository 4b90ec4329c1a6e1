//! What an instruction set supplies to the shared layers.

use crate::machine::{Listing, Operation, Parts, VReg};
use roundonce_ir::{DType, Op, ParamId, Rounding, Table};

/// Instruction selection for one vector instruction set.
///
/// A *slice* is as many lanes as a register has 32-bit elements. A 64-bit type takes two
/// registers for a slice and every other type one, laid out as the instruction set likes. A `bool`
/// is a mask of all ones or all zeros, in lanes of either width.
pub(crate) trait Isa {
    type Op: Operation;

    /// The number of vector registers.
    const REGISTERS: usize;
    /// The size of one.
    const VECTOR_BYTES: usize;
    /// The lanes in a slice.
    const SLICE: usize = Self::VECTOR_BYTES / 4;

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

    /// The narrow masks of the current group's lanes that lie before the end of the launch.
    fn lanes_in_range(code: &mut Listing<Self::Op>, slices: usize) -> Parts;

    /// Tests whether any lane of a mask is set.
    fn test_any(code: &mut Listing<Self::Op>, mask: VReg);

    /// Moves on by a group, and tests whether any invocation is left.
    fn next_group(code: &mut Listing<Self::Op>, lanes: usize);
}
