//! Selection for loads, stores and tables: between packed elements and lanes.

use super::super::emit::PREFETCH_BYTES;
use super::super::opcodes::*;
use super::super::{Elements, X86};
use super::Code;
use crate::isa::{Cursor, Start};
use crate::lanes::table_bytes;
use crate::machine::{Parts, VReg};
use roundonce_ir::{DType, ParamId, Table};

/// In a `vpshufb` pattern, a zero byte.
const ZERO: u8 = 0x80;
/// In bytes, for AVX-512. From a larger one, loads are faster.
pub(super) const LARGEST_PERMUTED_TABLE: usize = 256;

fn elements(param: ParamId, ty: DType, first: usize) -> Elements {
    Elements { param, stride: ty.size() as u8, offset: (first * ty.size()) as u16 }
}

/// The elements in one register.
fn per_register(code: &Code, ty: DType) -> usize {
    code.width.bytes() / ty.size().max(4)
}

fn shuffle_bytes(code: &mut Code, source: VReg, pick: impl Fn(usize) -> u8) -> VReg {
    let pattern = code.constant(&std::array::from_fn::<_, 32, _>(pick));
    code.op(VPSHUFB, &[source, pattern])
}

pub(super) fn load(code: &mut Code, param: ParamId, ty: DType, slices: usize) -> Parts {
    unpack(code, ty, slices, &[], |opcode, first| X86::Load(opcode, elements(param, ty, first)))
}

pub(super) fn load_unless(
    code: &mut Code,
    buffer: ParamId,
    ty: DType,
    offset: VReg,
    slices: usize,
) -> Parts {
    let bytes = slices * per_register(code, DType::U32) * ty.size();
    let zeros = code.pool.intern(&vec![0; bytes]);
    code.effect(X86::Locate { buffer, size: ty.size() as u8, zeros }, &[offset]);
    unpack(code, ty, slices, &[], |opcode, first| {
        X86::LoadLocated(opcode, (first * ty.size()) as u16)
    })
}

pub(super) fn load_at(
    code: &mut Code,
    buffer: ParamId,
    ty: DType,
    start: Start,
    slices: usize,
) -> Parts {
    /// A loop that strides is told of the elements for so many rounds later.
    const ROUNDS_AHEAD: usize = 8;
    let (cursor, offset, step) = match &start {
        Start::Offset(offset) => (None, std::slice::from_ref(offset), None),
        Start::Cursor(cursor) => (Some(cursor.number), &[][..], cursor.step),
    };
    let strides =
        step.map(|step| ROUNDS_AHEAD * step as usize).filter(|it| it * ty.size() < 1 << 15);
    let ahead = strides.unwrap_or(0).max(usize::from(PREFETCH_BYTES) / ty.size());
    for first in (0..slices * per_register(code, DType::U32)).step_by(64 / ty.size()) {
        code.effect(
            X86::PrefetchAt { elements: elements(buffer, ty, ahead + first), cursor },
            offset,
        );
    }
    let load =
        |opcode, first| X86::LoadAt { opcode, elements: elements(buffer, ty, first), cursor };
    unpack(code, ty, slices, offset, load)
}

pub(super) fn read_at_cursor(code: &mut Code, buffer: ParamId, ty: DType, at: Cursor) -> VReg {
    let elements = elements(buffer, ty, at.past.into());
    code.emit(X86::LoadAt { opcode: broadcast(ty), elements, cursor: Some(at.number) }, &[])
}

/// A group's elements in their lanes. `load` reads by an opcode, from some element on.
fn unpack(
    code: &mut Code,
    ty: DType,
    slices: usize,
    sources: &[VReg],
    load: impl Fn(Opcode, usize) -> X86,
) -> Parts {
    let opcode = match ty {
        DType::Bool | DType::U8 => VPMOVZXBD,
        DType::I8 => VPMOVSXBD,
        DType::U16 => VPMOVZXWD,
        DType::I16 => VPMOVSXWD,
        DType::F16 => VMOVUPS.half(),
        DType::Bf16 if code.is_512() => VPMOVZXWD,
        // The broadcast is free in the load unit, and leaves one shuffle within halves to do.
        DType::Bf16 => VBROADCASTI128,
        _ => VMOVUPS,
    };
    let firsts = (0..slices * per_register(code, DType::U32)).step_by(per_register(code, ty));
    let part = |first| {
        let loaded = code.emit(load(opcode, first), sources);
        match ty {
            DType::Bool => code.op_constant(VPCMPGTD, loaded, DType::U32, 0),
            DType::Bf16 if code.is_512() => code.op_imm(VPSLLD, &[loaded], 16),
            DType::Bf16 => shuffle_bytes(code, loaded, |i| {
                if i % 4 < 2 { ZERO } else { (i / 4 * 2 + i % 2) as u8 }
            }),
            _ => loaded,
        }
    };
    firsts.map(part).collect()
}

fn broadcast(ty: DType) -> Opcode {
    [VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ][ty.size().ilog2() as usize]
}

/// A register that is full of copies of a scalar.
pub(super) fn load_scalar(code: &mut Code, param: ParamId, ty: DType) -> VReg {
    code.emit(X86::Load(broadcast(ty), Elements { param, stride: 0, offset: 0 }), &[])
}

/// The same for an element of a buffer.
pub(super) fn read_uniform(
    code: &mut Code,
    buffer: ParamId,
    ty: DType,
    enabled: VReg,
    index: VReg,
) -> VReg {
    if code.constant_bits(enabled) == Some(u64::MAX) {
        // The fields of one element then share their index.
        let near = code.sources_of(VPADDD, index).and_then(|[start, past]| {
            Some((start, u16::try_from(code.constant_bits(past)? as u32).ok()?))
        });
        let (start, past) = near.unwrap_or((index, 0));
        let read = X86::ReadNear { broadcast: broadcast(ty), buffer, size: ty.size() as u8, past };
        return code.emit(read, &[start]);
    }
    let (size, zeros) = (ty.size() as u8, code.pool.intern(&[0; 32]));
    code.emit(X86::ReadUniform { broadcast: broadcast(ty), buffer, size, zeros }, &[enabled, index])
}

pub(super) fn store(code: &mut Code, param: ParamId, ty: DType, parts: &[VReg]) {
    let in_lanes = ty.size() == 2 && ty != DType::F16;
    let mut first = 0;
    for parts in parts.chunks(if in_lanes { 2 } else { 1 }) {
        let packed = match ty.size() {
            1 => pack_bytes(code, ty, parts[0]),
            2 if in_lanes => pack_words(code, ty, parts),
            _ => parts[0],
        };
        let count = parts.len() * per_register(code, ty);
        code.effect(X86::Store((count * ty.size()) as u8, elements(param, ty, first)), &[packed]);
        first += count;
    }
}

fn pack_bytes(code: &mut Code, ty: DType, slice: VReg) -> VReg {
    if code.is_512() {
        if ty != DType::Bool {
            return code.op(VPMOVDB, &[slice]);
        }
        let ones = code.splat(DType::U32, 0x0101_0101);
        return code.zero_masked(VMOVDQU8.xmm(), &[ones, slice]);
    }
    let numbers = if ty == DType::Bool { code.op_imm(VPSRLD, &[slice], 31) } else { slice };
    let in_halves = shuffle_bytes(code, numbers, |i| (i % 4 * 4) as u8);
    let halves = code.splat(DType::U64, 4 << 32);
    code.op(VPERMD, &[halves, in_halves])
}

fn pack_words(code: &mut Code, ty: DType, slices: &[VReg]) -> VReg {
    let is_upper = ty == DType::Bf16;
    // The lower half is dropped anyway.
    let unmasked =
        |slice| code.undo(VANDPS, slice, ty, 0xffff).filter(|_| is_upper).unwrap_or(slice);
    let mut pair = [slices[0], slices[slices.len() - 1]].map(unmasked);
    if code.is_512() {
        let word = |number: u32| 2 * number + u32::from(is_upper);
        let order = code.lanes(|lane| word(2 * lane) | word(2 * lane + 1) << 16);
        return code.op(VPERMT2W, &[pair[0], order, pair[1]]);
    }
    if is_upper {
        let first = code.op_imm(VPSRLD, &pair[..1], 16);
        pair = [first, if slices.len() == 1 { first } else { code.op_imm(VPSRLD, &pair[1..], 16) }];
    }
    code.pack_words(if ty.is_signed() { VPACKSSDW } else { VPACKUSDW }, pair[0], pair[1])
}

pub(super) fn lookup(code: &mut Code, table: &Table, index: VReg) -> VReg {
    let bytes = table_bytes(table);
    let in_registers = if code.is_512() { LARGEST_PERMUTED_TABLE } else { 32 };
    if bytes.len() > in_registers {
        let table = code.pool.intern(&bytes);
        return code.emit(X86::Gather(table), &[index]);
    }
    // A permutation ignores the upper bits of an index anyway.
    let ty = table.ty.unsigned();
    let index = code.undo(VANDPS, index, ty, table.entries.len() as u64 - 1).unwrap_or(index);
    permute(code, ty, &bytes, index)
}

/// Each 16 bytes of `offsets` have two for either half of the slice. Extracting them is faster
/// than a store and loads.
pub(super) fn columns(code: &mut Code, start: u32, offsets: VReg, count: usize) -> [Parts; 2] {
    let mut parts = Parts::from_elem(offsets, 1);
    parts.extend(
        (1..code.width.bytes() as u8 / 16).map(|i| code.op_imm(VEXTRACTF128, &[offsets], i)),
    );
    code.effect(X86::Table(start), &[]);
    [false, true].map(|upper| {
        // For each pair of columns, the rows of the even lanes and those of the odd ones.
        let mut pairs = vec![[offsets; 2]; count.div_ceil(2)];
        for (part, &offsets) in (0..).zip(&parts) {
            code.effect(X86::Rows { upper }, &[offsets]);
            for (offset, rows) in (0..).step_by(16).zip(&mut pairs) {
                for (row, entries) in (0..).zip(rows) {
                    let earlier = &[*entries][..usize::from(part > 0)];
                    *entries = code.emit(X86::Pair { row, part, offset }, earlier);
                }
            }
        }
        (0..count).map(|i| code.op([VUNPCKLPD, VUNPCKHPD][i % 2], &pairs[i / 2])).collect()
    })
}

fn permute(code: &mut Code, ty: DType, bytes: &[u8], index: VReg) -> VReg {
    let (register, double) = (code.width.bytes(), ty.bits() == 64);
    if bytes.len() <= register {
        let entries = code.constant(&bytes.repeat(register / bytes.len()));
        return code.op(VPERMD.w(double), &[index, entries]);
    }
    let (lower, upper) = bytes.split_at(bytes.len() / 2);
    if lower.len() == register {
        let sources = [index, code.constant(lower), code.constant(upper)];
        return code.op(VPERMI2D.w(double), &sources);
    }
    let [no, yes] = [lower, upper].map(|half| permute(code, ty, half, index));
    let in_upper =
        code.op_constant(VPTESTMD.w(double), index, ty, (lower.len() / ty.size()) as u64);
    code.blend(ty, in_upper, yes, no)
}
