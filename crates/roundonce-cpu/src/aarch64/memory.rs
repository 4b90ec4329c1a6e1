//! Selection for loads and stores: between packed elements and lanes.

use super::integer::right_shift;
use super::opcodes::*;
use super::select::Code;
use super::{Arm, Elements};
use crate::lanes::lane_pattern;
use crate::machine::{Parts, VReg};
use roundonce_ir::{DType, ParamId};

/// The `bytes` of a group, in pieces of at most `most`.
fn pieces(param: ParamId, bytes: usize, most: usize) -> impl Iterator<Item = Elements> {
    let size = bytes.min(most);
    (0..bytes).step_by(size).map(move |at| Elements { param, offset: at as u16, size: size as u8 })
}

pub(super) fn load(code: &mut Code, param: ParamId, ty: DType, slices: usize) -> Parts {
    unpack(code, param, ty, slices, Arm::Load)
}

pub(super) fn load_located(code: &mut Code, buffer: ParamId, ty: DType, slices: usize) -> Parts {
    unpack(code, buffer, ty, slices, |Elements { offset, size, .. }| Arm::LoadLocated {
        offset,
        size,
    })
}

/// A group's elements in their lanes, from the pieces that `load` reads.
fn unpack(
    code: &mut Code,
    param: ParamId,
    ty: DType,
    slices: usize,
    load: fn(Elements) -> Arm,
) -> Parts {
    let pieces = pieces(param, 4 * slices * ty.size(), if ty == DType::F16 { 8 } else { 16 });
    let mut parts: Parts = pieces.map(|piece| code.0.emit(load(piece), &[])).collect();
    if ty == DType::Bool {
        parts[0] = code.op(CMTST.lanes(1), &[parts[0], parts[0]]);
    }
    for size in [1, 2].into_iter().filter(|&size| size >= ty.size() && ty != DType::F16) {
        let registers = (slices * size).div_ceil(2);
        parts = (0..registers).map(|i| code.extend(ty, size, parts[i / 2], i % 2 == 1)).collect();
    }
    parts
}

pub(super) fn store(code: &mut Code, param: ParamId, ty: DType, parts: &[VReg]) {
    let converted: Option<Parts> = match ty {
        DType::Bf16 => parts.iter().map(|&part| code.converted_to_bf16(part)).collect(),
        DType::F16 => Some(parts.into()),
        _ => None,
    };
    let (packed, most) =
        converted.map_or_else(|| (pack(code, ty, parts), 16), |halves| (halves, 8));
    for (piece, part) in pieces(param, 4 * parts.len() * ty.size().min(4), most).zip(packed) {
        code.0.effect(Arm::Store(piece), &[part]);
    }
}

fn pack(code: &mut Code, ty: DType, parts: &[VReg]) -> Parts {
    let mut parts = Parts::from_slice(parts);
    if ty == DType::Bf16 {
        // Packing drops the lower halves anyway.
        for part in &mut parts {
            if let Some([unmasked, mask]) = code.undo(VAND, *part)
                && code.constant_bits(mask) == Some(lane_pattern(ty, 0xffff))
            {
                *part = unmasked;
            }
        }
    }
    for size in [2, 1].into_iter().filter(|&size| size >= ty.size()) {
        let opcode = if ty == DType::Bf16 { UZP2 } else { UZP1 }.lanes(size);
        let halve = |pair: &[VReg]| code.op(opcode, &[pair[0], pair[pair.len() - 1]]);
        parts = parts.chunks(2).map(halve).collect();
    }
    if ty == DType::Bool {
        parts[0] = code.op(right_shift(DType::U8, 8, 7), &parts);
    }
    parts
}
