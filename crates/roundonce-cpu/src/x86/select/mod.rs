//! Instruction selection, for both widths.

mod convert;
mod float;
mod integer;
mod logic;
mod memory;

use super::opcodes::*;
use super::{Width, X86};
use crate::isa::{Access, Advance, Base, Cursor, Isa, Start};
use crate::lanes::{into_lanes, lane_pattern, with_lane_numbers};
use crate::machine::{Class, Listing, Parts, VReg};
use roundonce_ir::{DType, Op, ParamId, Rounding, Table};
use std::ops::{Deref, DerefMut};

/// MXCSR with every exception masked, subnormals kept and rounding to nearest even.
pub(super) const DEFAULT_CONTROL: u32 = 0x1f80;

/// The rounding field of MXCSR, `vroundps` and `vcvtps2ph`.
fn rounding_field(mode: Rounding) -> u8 {
    match mode {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
        Rounding::NearestAway => unreachable!("lowering replaces this mode"),
    }
}

/// A listing that is being written at some width.
struct Code<'a, 'p> {
    listing: &'a mut Listing<'p, X86>,
    width: Width,
}

impl<'p> Deref for Code<'_, 'p> {
    type Target = Listing<'p, X86>;

    fn deref(&self) -> &Self::Target {
        self.listing
    }
}

impl DerefMut for Code<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.listing
    }
}

impl Code<'_, '_> {
    fn is_512(&self) -> bool {
        self.width == Width::Zmm
    }

    fn adapted(&self, opcode: Opcode) -> Opcode {
        if self.is_512() { opcode.with_broadcasts() } else { opcode }
    }

    fn class_of(&self, is_mask: bool) -> Class {
        if is_mask && self.is_512() { Class::Mask } else { Class::Vector }
    }

    fn op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.op_imm(opcode, sources, 0)
    }

    fn op_imm(&mut self, opcode: Opcode, sources: &[VReg], immediate: u8) -> VReg {
        let (class, opcode) = (self.class_of(opcode.writes_mask), self.adapted(opcode));
        self.emit_in(class, X86::Vector(opcode, immediate), sources)
    }

    fn op_constant(&mut self, opcode: Opcode, source: VReg, ty: DType, bits: u64) -> VReg {
        let constant = self.splat(ty, bits);
        self.op(opcode, &[source, constant])
    }

    fn with_rounding(&self, opcode: Opcode) -> Opcode {
        match self.rounding {
            Rounding::NearestEven => opcode,
            mode => opcode.rounded(rounding_field(mode)),
        }
    }

    /// An instruction that rounds in the current mode.
    fn rounding_op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.op(self.with_rounding(opcode), sources)
    }

    fn splat(&mut self, ty: DType, bits: u64) -> VReg {
        let pattern = lane_pattern(ty, bits);
        if !self.is_512() {
            return self.constant([pattern.to_le_bytes(); 4].as_flattened());
        }
        let (class, offset) = (self.class_of(ty == DType::Bool), self.pool.intern_word(pattern));
        self.constant_at(class, offset)
    }

    /// A constant with a number for each 32-bit lane.
    fn lanes(&mut self, number: impl Fn(u32) -> u32) -> VReg {
        let numbers: [_; 16] = std::array::from_fn(|lane| number(lane as u32).to_le_bytes());
        let size = self.width.bytes();
        self.constant(&numbers.as_flattened()[..size])
    }

    /// The two sources of `register`, if it is a result of `opcode`.
    fn sources_of(&self, opcode: Opcode, register: VReg) -> Option<[VReg; 2]> {
        let (op, sources) = self.definition(register)?;
        sources.try_into().ok().filter(|_| op == X86::Vector(self.adapted(opcode), 0))
    }

    /// `x`, if `register` is `opcode(x, constant)`.
    fn undo(&self, opcode: Opcode, register: VReg, ty: DType, bits: u64) -> Option<VReg> {
        let [source, constant] = self.sources_of(opcode, register)?;
        (self.constant_bits(constant)? == lane_pattern(ty, bits)).then_some(source)
    }

    /// The 16-bit numbers in the lanes of two slices, packed in lane order.
    fn pack_words(&mut self, pack: Opcode, first: VReg, second: VReg) -> VReg {
        let interleaved = self.op(pack, &[first, second]);
        if !self.is_512() {
            return self.op_imm(VPERMQ, &[interleaved], 0xd8);
        }
        let order = self.lanes(|lane| lane % 8 / 2 * 4 + lane / 8 * 2 + lane % 2);
        self.op(VPERMD, &[order, interleaved])
    }
}

/// The instruction set whose registers have this size.
pub(super) struct Avx<const BYTES: usize>;

impl<const BYTES: usize> Avx<BYTES> {
    const WIDTH: Width = if BYTES == 64 { Width::Zmm } else { Width::Ymm };

    fn code<'a, 'p>(listing: &'a mut Listing<'p, X86>) -> Code<'a, 'p> {
        Code { listing, width: Self::WIDTH }
    }
}

impl<const BYTES: usize> Isa for Avx<BYTES> {
    type Op = X86;
    const REGISTERS: usize = if BYTES == 64 { 32 } else { 16 };
    // Fewer ports serve 512 bits, so there is less idle time to fill, and constants get the rest.
    const LIVE_REGISTERS: usize = if BYTES == 64 { 24 } else { 20 };
    const STRAIGHT_REGISTERS: usize = if BYTES == 64 { 56 } else { 20 };
    const MASK_REGISTERS: usize = if BYTES == 64 { 7 } else { 0 };
    const VECTOR_BYTES: usize = BYTES;
    const LARGEST_PERMUTED_TABLE: usize =
        if BYTES == 64 { memory::LARGEST_PERMUTED_TABLE } else { 0 };

    fn splat(code: &mut Listing<X86>, ty: DType, bits: u64) -> VReg {
        Self::code(code).splat(ty, bits)
    }

    fn operate(code: &mut Listing<X86>, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let mut code = Self::code(code);
        match op {
            Op::Select => code.select(ty, args[0], args[1], args[2]),
            _ if ty.is_float() => code.float(op, ty, args),
            _ => code.integer(op, ty, args),
        }
    }

    fn widen(code: &mut Listing<X86>, from: DType, to: DType, slice: VReg, upper: bool) -> VReg {
        Self::code(code).widen(from, to, slice, upper)
    }

    fn narrow(code: &mut Listing<X86>, from: DType, to: DType, halves: [VReg; 2]) -> VReg {
        Self::code(code).narrow(from, to, halves)
    }

    fn rounding_state(op: Op, ty: DType) -> Rounding {
        match (op, ty) {
            (Op::Cast(_, mode), _) if Self::WIDTH == Width::Zmm => mode,
            (Op::Cast(DType::F32, mode), DType::F64 | DType::I32) => mode,
            _ => op.arithmetic_rounding().unwrap_or_default(),
        }
    }

    fn set_rounding(code: &mut Listing<X86>, mode: Rounding) {
        if Self::WIDTH == Width::Zmm {
            code.rounding = mode;
            return;
        }
        let control = DEFAULT_CONTROL | u32::from(rounding_field(mode)) << 13;
        let offset = code.pool.intern(&control.to_le_bytes());
        code.effect(X86::SetControl(offset), &[]);
    }

    fn load(code: &mut Listing<X86>, param: ParamId, ty: DType, slices: usize) -> Parts {
        memory::load(&mut Self::code(code), param, ty, slices)
    }

    fn load_scalar(code: &mut Listing<X86>, param: ParamId, ty: DType) -> VReg {
        let repeated = memory::load_scalar(&mut Self::code(code), param, ty);
        into_lanes::<Self>(code, ty, repeated)
    }

    fn store(code: &mut Listing<X86>, param: ParamId, ty: DType, parts: &[VReg]) {
        memory::store(&mut Self::code(code), param, ty, parts);
    }

    fn lookup(code: &mut Listing<X86>, table: &Table, index: VReg) -> VReg {
        memory::lookup(&mut Self::code(code), table, index)
    }

    fn pack_indices(code: &mut Listing<X86>, halves: [VReg; 2]) -> VReg {
        Self::code(code).op_imm(VSHUFPS, &halves, 0x88)
    }

    fn columns(code: &mut Listing<X86>, start: u32, offsets: VReg, count: usize) -> [Parts; 2] {
        memory::columns(&mut Self::code(code), start, offsets, count)
    }

    fn invocations(code: &mut Listing<X86>, slices: usize) -> Parts {
        let first = code.emit(X86::GroupStart, &[]);
        with_lane_numbers::<Self>(code, Op::ADD, first, slices)
    }

    fn lane_numbers(code: &mut Listing<X86>, first: usize) -> VReg {
        Self::code(code).lanes(|lane| first as u32 + lane)
    }

    fn read_uniform(
        code: &mut Listing<X86>,
        buffer: ParamId,
        ty: DType,
        enabled: VReg,
        index: VReg,
    ) -> VReg {
        let repeated = memory::read_uniform(&mut Self::code(code), buffer, ty, enabled, index);
        into_lanes::<Self>(code, ty, repeated)
    }

    fn load_unless(
        code: &mut Listing<X86>,
        buffer: ParamId,
        ty: DType,
        offset: VReg,
        slices: usize,
    ) -> Parts {
        memory::load_unless(&mut Self::code(code), buffer, ty, offset, slices)
    }

    fn load_at(
        code: &mut Listing<X86>,
        buffer: ParamId,
        ty: DType,
        start: Start,
        slices: usize,
    ) -> Parts {
        memory::load_at(&mut Self::code(code), buffer, ty, start, slices)
    }

    fn read_at_cursor(code: &mut Listing<X86>, buffer: ParamId, ty: DType, at: Cursor) -> VReg {
        let repeated = memory::read_at_cursor(&mut Self::code(code), buffer, ty, at);
        into_lanes::<Self>(code, ty, repeated)
    }

    fn set_cursor(code: &mut Listing<X86>, number: u8, start: VReg, follows_group: bool) {
        code.effect(X86::SetCursor { number, follows_group }, &[start]);
    }

    fn advance_cursor(code: &mut Listing<X86>, number: u8, advance: Advance) {
        code.effect(X86::AdvanceCursor(number, advance), &[]);
    }

    fn test_cursors(code: &mut Listing<X86>, numbers: [u8; 2]) {
        code.effect(X86::TestCursors(numbers), &[]);
    }

    fn gather(code: &mut Listing<X86>, base: Base, ty: DType, mask: VReg, index: VReg) -> Parts {
        if ty.bits() == 32 {
            return Parts::from_elem(
                code.emit(X86::MaskedGather { double: false, base }, &[mask, index]),
                1,
            );
        }
        let half = |upper| {
            let mask = Self::widen(code, DType::Bool, DType::Bool, mask, upper);
            let index = Self::code(code).half(index, upper);
            code.emit(X86::MaskedGather { double: true, base }, &[mask, index])
        };
        [false, true].into_iter().map(half).collect()
    }

    /// Where two lanes have one index, the instruction lets the later one win.
    fn scatter(
        code: &mut Listing<X86>,
        base: Base,
        mask: VReg,
        index: VReg,
        values: &[VReg],
    ) -> bool {
        let mut code = Self::code(code);
        if !code.is_512() {
            return false;
        }
        for (upper, &value) in [false, true].into_iter().zip(values) {
            let sources = [code.half(mask, upper), code.half(index, upper), value];
            code.effect(X86::Scatter { double: values.len() == 2, base }, &sources);
        }
        true
    }

    fn each_lane(code: &mut Listing<X86>, access: Access, base: Base, ty: DType, mask: VReg) {
        code.effect(X86::EachLane { access, base, ty }, &[mask]);
    }

    fn load_indexed(code: &mut Listing<X86>, slot: u32, offset: VReg) -> VReg {
        code.emit(X86::LoadIndexed(slot), &[offset])
    }

    fn store_indexed(code: &mut Listing<X86>, slot: u32, offset: VReg, value: VReg) {
        code.effect(X86::StoreIndexed(slot), &[offset, value]);
    }

    fn clear_slots(code: &mut Listing<X86>, slots: std::ops::Range<u32>) {
        let zero = Self::splat(code, DType::U32, 0);
        code.effect(X86::Fill { first: slots.start, count: slots.end - slots.start }, &[zero]);
    }

    fn call_host(code: &mut Listing<X86>, function: ParamId) {
        code.effect(X86::CallHost(function), &[]);
    }

    fn lanes_in_range(code: &mut Listing<X86>, slices: usize) -> Parts {
        let remaining = code.emit(X86::Remaining((slices * Self::SLICE) as u8), &[]);
        with_lane_numbers::<Self>(code, Op::Lt, remaining, slices)
    }

    fn test_group(code: &mut Listing<X86>, lanes: usize, whole: bool) {
        code.effect(X86::TestGroup { lanes: lanes as u8, whole }, &[]);
    }

    fn test_any(code: &mut Listing<X86>, mask: VReg) {
        Self::code(code).test_any(mask, false);
    }

    fn test_any_wide(code: &mut Listing<X86>, mask: VReg) {
        Self::code(code).test_any(mask, true);
    }

    fn test_uniform(code: &mut Listing<X86>, mask: VReg) {
        Self::code(code).test_uniform(mask);
    }

    fn next_group(code: &mut Listing<X86>, lanes: usize) {
        code.effect(X86::NextGroup(lanes as u8), &[]);
    }
}
