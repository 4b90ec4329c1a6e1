//! How values lie in vector registers, and selection that only composes other operations.
//!
//! An 8- or 16-bit integer is extended to its 32-bit lane, a bf16 is the f32 of the same value,
//! and the f16 of a slice are packed in the lower half.

use crate::isa::Isa;
use crate::machine::{Listing, Parts, VReg};
use roundonce_ir::{DType, Op, Table};

/// Eight bytes of a register that has this constant in every lane.
pub(crate) fn lane_pattern(ty: DType, bits: u64) -> u64 {
    let lane = match ty {
        _ if ty.bits() == 64 => return bits,
        DType::Bool => (bits as u32).wrapping_neg(),
        DType::I8 => bits as i8 as u32,
        DType::I16 => bits as i16 as u32,
        DType::Bf16 => (bits as u32) << 16,
        DType::F16 => bits as u32 * 0x1_0001,
        _ => bits as u32,
    };
    u64::from(lane) * 0x1_0000_0001
}

/// From a register that is full of copies of one element.
pub(crate) fn into_lanes<I: Isa>(code: &mut Listing<I::Op>, ty: DType, repeated: VReg) -> VReg {
    let mut shift = |op, lanes, count: u32| {
        let count = I::splat(code, lanes, count.into());
        I::operate(code, op, lanes, &[repeated, count])
    };
    match ty {
        DType::U8 | DType::U16 => shift(Op::Shr, DType::U32, 32 - ty.bits()),
        DType::I8 | DType::I16 => shift(Op::Shr, DType::I32, 32 - ty.bits()),
        DType::Bf16 => shift(Op::Shl, DType::U32, 16),
        DType::Bool => {
            let (byte, zero) = (shift(Op::Shr, DType::U32, 24), I::splat(code, DType::U8, 0));
            I::operate(code, Op::Lt, DType::U8, &[zero, byte])
        }
        _ => repeated,
    }
}

/// `op` of the number of each lane in the group and a uniform `i32`.
pub(crate) fn with_lane_numbers<I: Isa>(
    code: &mut Listing<I::Op>,
    op: Op,
    uniform: VReg,
    slices: usize,
) -> Parts {
    let part = |slice| {
        let numbers = I::lane_numbers(code, slice * I::SLICE);
        I::operate(code, op, DType::I32, &[numbers, uniform])
    };
    (0..slices).map(part).collect()
}

/// The entries of a table as they lie in memory.
pub(crate) fn table_bytes(table: &Table) -> Vec<u8> {
    let bytes = |entry: &u64| entry.to_le_bytes().into_iter().take(table.ty.size());
    table.entries.iter().flat_map(bytes).collect()
}
