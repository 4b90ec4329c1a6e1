//! Instruction selection for NEON.

use super::opcodes::*;
use super::{Arm, memory};
use crate::isa::{Access, Advance, Base, Cursor, Isa, Start};
use crate::lanes::{into_lanes, lane_pattern, table_bytes, with_lane_numbers};
use crate::machine::{Inst, Listing, Parts, VReg};
use roundonce_ir::{DType, Op, ParamId, Rounding, Table};

/// `FP16` says whether the processor has arithmetic on f16.
pub(super) struct Neon<const FP16: bool>;

/// The instructions of one function, with what selection adds to them.
pub(super) struct Code<'a, 'p>(pub &'a mut Listing<'p, Arm>);

impl Code<'_, '_> {
    pub fn op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.0.emit(Arm::Vector(opcode), sources)
    }

    pub fn splat(&mut self, ty: DType, bits: u64) -> VReg {
        self.0.constant([lane_pattern(ty, bits).to_le_bytes(); 2].as_flattened())
    }

    pub fn zero(&mut self) -> VReg {
        self.splat(DType::U32, 0)
    }

    pub fn op_constant(&mut self, opcode: Opcode, source: VReg, ty: DType, bits: u64) -> VReg {
        let constant = self.splat(ty, bits);
        self.op(opcode, &[source, constant])
    }

    /// The sources of `register`, if `opcode` defines it.
    pub fn undo<const N: usize>(&self, opcode: Opcode, register: VReg) -> Option<[VReg; N]> {
        let (op, sources) = self.0.definition(register)?;
        sources.try_into().ok().filter(|_| op == Arm::Vector(opcode))
    }

    /// The bits of a constant whose 64-bit lanes are equal, as those of lane numbers are not.
    pub fn constant_bits(&self, register: VReg) -> Option<u64> {
        let bytes = &self.0.pool.bytes[self.0.pool_offset(register)? as usize..];
        self.0.constant_bits(register).filter(|_| bytes[..8] == bytes[8..16])
    }

    /// Makes lanes of twice `size` bytes from one half each of `low` and `high`.
    pub fn zip(&mut self, size: usize, low: VReg, high: VReg, upper: bool) -> VReg {
        self.op(if upper { ZIP2 } else { ZIP1 }.lanes(size), &[low, high])
    }

    /// Doubles the width of half the elements, which have `size` bytes and extend as `ty` does.
    /// These instructions run on more pipes than the shifts that are meant for it.
    pub fn extend(&mut self, ty: DType, size: usize, source: VReg, upper: bool) -> VReg {
        let zero = self.zero();
        match ty {
            DType::Bool => self.zip(size, source, source, upper),
            DType::Bf16 => self.zip(size, zero, source, upper),
            _ if ty.is_signed() => self.op(SADDL.narrow(size).upper(upper), &[source, zero]),
            _ => self.zip(size, source, zero, upper),
        }
    }

    /// Fills both halves of a register by a narrowing instruction.
    pub fn narrow_both(&mut self, opcode: Opcode, [first, second]: [VReg; 2]) -> VReg {
        let lower = self.op(opcode, &[first]);
        self.0.emit(Arm::Update(opcode.upper(true)), &[lower, second])
    }

    fn select(&mut self, ty: DType, mask: VReg, yes: VReg, no: VReg) -> VReg {
        if let Some([mask]) = self.undo(NOT, mask) {
            return self.select(ty, mask, no, yes);
        }
        let mask = if ty == DType::F16 { self.op(XTN.narrow(2), &[mask]) } else { mask };
        match (self.constant_bits(yes), self.constant_bits(no)) {
            (_, Some(0)) => self.op(VAND, &[yes, mask]),
            (Some(0), _) => self.op(VBIC, &[no, mask]),
            _ => self.0.emit(Arm::Select, &[mask, yes, no]),
        }
    }
}

impl<const FP16: bool> Isa for Neon<FP16> {
    type Op = Arm;
    /// The last one is the emitter's.
    const REGISTERS: usize = 31;
    const VECTOR_BYTES: usize = 16;

    fn splat(code: &mut Listing<Arm>, ty: DType, bits: u64) -> VReg {
        Code(code).splat(ty, bits)
    }

    fn operate(code: &mut Listing<Arm>, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let mut code = Code(code);
        match op {
            Op::Select => code.select(ty, args[0], args[1], args[2]),
            _ if ty == DType::F16 && !FP16 => code.half_without_arithmetic(op, args),
            _ if ty.is_float() => code.float(op, ty, args),
            _ => code.integer(op, ty, args),
        }
    }

    fn widen(code: &mut Listing<Arm>, from: DType, to: DType, slice: VReg, upper: bool) -> VReg {
        let mut code = Code(code);
        if from == DType::F32 {
            return code.op(FCVTL.upper(upper), &[slice]);
        }
        let extended = code.extend(from, 4, slice, upper);
        if to == DType::F64 { code.op(CVTF.floats(to), &[extended]) } else { extended }
    }

    fn narrow(code: &mut Listing<Arm>, from: DType, to: DType, halves: [VReg; 2]) -> VReg {
        let mut code = Code(code);
        if from == DType::F64 {
            code.narrow_doubles(to, halves)
        } else {
            code.op(UZP1.lanes(4), &halves)
        }
    }

    fn rounding_state(op: Op, ty: DType) -> Rounding {
        use DType::*;
        match (op, ty) {
            (Op::Cast(F16, mode), _)
            | (Op::Cast(F32, mode), F64 | I32 | U32)
            | (Op::Cast(F64, mode), I64 | U64) => mode,
            _ => op.arithmetic_rounding().unwrap_or_default(),
        }
    }

    fn set_rounding(code: &mut Listing<Arm>, mode: Rounding) {
        if let Some(Inst::Op { op: Arm::SetRounding(_), .. }) = code.insts.last() {
            code.insts.pop();
        }
        code.effect(Arm::SetRounding(mode), &[]);
    }

    fn load(code: &mut Listing<Arm>, param: ParamId, ty: DType, slices: usize) -> Parts {
        memory::load(&mut Code(code), param, ty, slices)
    }

    fn load_scalar(code: &mut Listing<Arm>, param: ParamId, ty: DType) -> VReg {
        let repeated = code.emit(Arm::LoadScalar(param, ty.size() as u8), &[]);
        into_lanes::<Self>(code, ty, repeated)
    }

    fn store(code: &mut Listing<Arm>, param: ParamId, ty: DType, parts: &[VReg]) {
        memory::store(&mut Code(code), param, ty, parts);
    }

    fn lookup(code: &mut Listing<Arm>, table: &Table, index: VReg) -> VReg {
        let table = code.pool.intern(&table_bytes(table));
        code.emit(Arm::Lookup(table), &[index])
    }

    fn pack_indices(code: &mut Listing<Arm>, halves: [VReg; 2]) -> VReg {
        Self::narrow(code, DType::U64, DType::U32, halves)
    }

    fn columns(code: &mut Listing<Arm>, start: u32, offsets: VReg, count: usize) -> [Parts; 2] {
        [false, true].map(|upper| {
            code.effect(Arm::Rows { start, upper }, &[offsets]);
            let [first, second] = [0, 1].map(|lane| -> Parts {
                let offsets = (0..8 * count as u8).step_by(16);
                offsets.map(|offset| code.emit(Arm::Pair { lane, offset }, &[])).collect()
            });
            (0..count).map(|i| Code(code).zip(8, first[i / 2], second[i / 2], i % 2 == 1)).collect()
        })
    }

    fn invocations(code: &mut Listing<Arm>, slices: usize) -> Parts {
        let first = code.emit(Arm::GroupStart, &[]);
        with_lane_numbers::<Self>(code, Op::ADD, first, slices)
    }

    fn lane_numbers(code: &mut Listing<Arm>, first: usize) -> VReg {
        code.constant([0, 1, 2, 3].map(|lane| (first as u32 + lane).to_le_bytes()).as_flattened())
    }

    fn read_uniform(
        code: &mut Listing<Arm>,
        buffer: ParamId,
        ty: DType,
        enabled: VReg,
        index: VReg,
    ) -> VReg {
        let masked = code.constant_bits(enabled) != Some(u64::MAX);
        let read = Arm::ReadUniform { buffer, size: ty.size() as u8, masked };
        let repeated = code.emit(read, &[index, enabled][..1 + usize::from(masked)]);
        into_lanes::<Self>(code, ty, repeated)
    }

    fn load_unless(
        code: &mut Listing<Arm>,
        buffer: ParamId,
        ty: DType,
        offset: VReg,
        slices: usize,
    ) -> Parts {
        let zeros = code.pool.intern(&vec![0; 4 * slices * ty.size()]);
        code.effect(Arm::Locate { buffer, size: ty.size() as u8, zeros: Some(zeros) }, &[offset]);
        memory::load_located(&mut Code(code), buffer, ty, slices)
    }

    fn load_at(
        code: &mut Listing<Arm>,
        buffer: ParamId,
        ty: DType,
        start: Start,
        slices: usize,
    ) -> Parts {
        let size = ty.size() as u8;
        match start {
            Start::Offset(offset) => {
                code.effect(Arm::Locate { buffer, size, zeros: None }, &[offset])
            }
            Start::Cursor(at) => code.effect(Arm::LocateCursor { buffer, size, at }, &[]),
        }
        memory::load_located(&mut Code(code), buffer, ty, slices)
    }

    fn read_at_cursor(code: &mut Listing<Arm>, buffer: ParamId, ty: DType, at: Cursor) -> VReg {
        code.effect(Arm::LocateCursor { buffer, size: ty.size() as u8, at }, &[]);
        let repeated = code.emit(Arm::ReadLocated(ty.size() as u8), &[]);
        into_lanes::<Self>(code, ty, repeated)
    }

    fn set_cursor(code: &mut Listing<Arm>, number: u8, start: VReg, follows_group: bool) {
        code.effect(Arm::SetCursor { number, follows_group }, &[start]);
    }

    fn advance_cursor(code: &mut Listing<Arm>, number: u8, advance: Advance) {
        code.effect(Arm::AdvanceCursor(number, advance), &[]);
    }

    fn test_cursors(code: &mut Listing<Arm>, numbers: [u8; 2]) {
        code.effect(Arm::TestCursors(numbers), &[]);
    }

    fn gather(code: &mut Listing<Arm>, base: Base, ty: DType, mask: VReg, index: VReg) -> Parts {
        let size = ty.size() as u8;
        let part = |first| code.emit(Arm::Gather { base, size, first }, &[mask, index]);
        (0..4).step_by(Self::VECTOR_BYTES / ty.size()).map(part).collect()
    }

    fn each_lane(code: &mut Listing<Arm>, access: Access, base: Base, ty: DType, mask: VReg) {
        code.effect(Arm::EachLane { access, base, ty }, &[mask]);
    }

    fn load_indexed(code: &mut Listing<Arm>, slot: u32, offset: VReg) -> VReg {
        code.emit(Arm::LoadIndexed(slot), &[offset])
    }

    fn store_indexed(code: &mut Listing<Arm>, slot: u32, offset: VReg, value: VReg) {
        code.effect(Arm::StoreIndexed(slot), &[offset, value]);
    }

    fn clear_slots(code: &mut Listing<Arm>, slots: std::ops::Range<u32>) {
        code.effect(Arm::Clear { first: slots.start, count: slots.end - slots.start }, &[]);
    }

    fn call_host(code: &mut Listing<Arm>, function: ParamId) {
        code.effect(Arm::CallHost(function), &[]);
    }

    fn lanes_in_range(code: &mut Listing<Arm>, slices: usize) -> Parts {
        let remaining = code.emit(Arm::Remaining((slices * Self::SLICE) as u8), &[]);
        with_lane_numbers::<Self>(code, Op::Lt, remaining, slices)
    }

    fn test_group(code: &mut Listing<Arm>, lanes: usize, whole: bool) {
        code.effect(Arm::TestGroup { lanes: lanes as u8, whole }, &[]);
    }

    fn test_any(code: &mut Listing<Arm>, mask: VReg) {
        code.effect(Arm::TestAny, &[mask]);
    }

    fn next_group(code: &mut Listing<Arm>, lanes: usize) {
        code.effect(Arm::NextGroup(lanes as u8), &[]);
    }
}
