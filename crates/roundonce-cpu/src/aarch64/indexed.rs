//! Encodes the operations that go through general registers, a lane at a time or for all alike.

use super::assembler::*;
use super::emit::{
    ARGS, Emitter, FRAME, INDEX, POINTER, POOL, SCRATCH, SLOT, SPARE_VECTOR, cursor, set_rounding,
};
use super::opcodes::*;
use crate::isa::{Access, Advance, Base, Cursor};
use roundonce_ir::{DType, ParamId, Rounding, Update};

const LANES: usize = 4;

impl Emitter<'_> {
    /// The register that points to the start of indexed memory.
    fn start(&mut self, base: Base) -> u8 {
        match base {
            Base::Param(param) => self.pointer(param),
            Base::Slot(slot) => {
                self.asm.add(POINTER, FRAME, SLOT * slot as usize);
                POINTER
            }
        }
    }

    fn read_lane(&mut self, general: u8, vector: u8, lane: usize) {
        self.asm.put(MOV_WORD.with((lane as u32) << 19), &[general, vector]);
    }

    fn load_lane(&mut self, vector: u8, lane: usize, size: usize, address: u8) {
        let opcode = if size == 8 { LD1_DOUBLEWORD } else { LD1_WORD };
        let word = (lane * size / 4) as u32;
        self.asm.put(opcode.with((word >> 1) << 30 | (word & 1) << 12), &[vector, address]);
    }

    pub(super) fn load_copies(&mut self, result: u8, address: u8, size: u8) {
        self.asm.put(LD1R.with(size.ilog2() << 10), &[result, address]);
    }

    fn unless_zero(&mut self, general: u8, body: impl FnOnce(&mut Self)) {
        let skip = self.asm.label();
        self.asm.refer(CBZ, &[general], skip);
        body(self);
        self.asm.bind(skip);
    }

    /// Runs `body` if a lane of `mask` is set.
    fn if_lane(&mut self, mask: u8, lane: usize, body: impl FnOnce(&mut Self)) {
        self.read_lane(SCRATCH[0], mask, lane);
        self.unless_zero(SCRATCH[0], body);
    }

    pub(super) fn lookup(&mut self, result: u8, table: u32, index: u8) {
        let [low, high, second, fourth] = SCRATCH;
        self.asm.add(POINTER, POOL, table as usize);
        self.asm.put(FMOV_DOUBLEWORD, &[low, index]);
        self.asm.put(MOV_UPPER_DOUBLEWORD, &[high, index]);
        self.asm.access(TRANSFER_ELEMENT, Direction::Load, vector(result, 4), [POINTER, low]);
        self.asm.put(UPPER_WORD, &[second, low]);
        self.asm.put(UPPER_WORD, &[fourth, high]);
        for (lane, index) in (1..).zip([second, high, fourth]) {
            self.asm.element(index, POINTER, index, 4);
            self.load_lane(result, lane, 4, index);
        }
    }

    pub(super) fn rows(&mut self, start: u32, offsets: u8, upper: bool) {
        self.asm.add(POINTER, POOL, start as usize);
        self.asm.put(
            if upper { MOV_UPPER_DOUBLEWORD } else { FMOV_DOUBLEWORD },
            &[SCRATCH[0], offsets],
        );
        self.asm.put(UPPER_WORD, &[SCRATCH[1], SCRATCH[0]]);
        SCRATCH[..2].iter().for_each(|&row| self.asm.element(row, POINTER, row, 1));
    }

    pub(super) fn gather(
        &mut self,
        result: u8,
        base: Base,
        size: usize,
        first: usize,
        [mask, index]: [u8; 2],
    ) {
        let (start, address) = (self.start(base), SCRATCH[0]);
        self.asm.put(ZERO, &[result]);
        for lane in 0..SLOT / size {
            self.if_lane(mask, first + lane, |this| {
                this.read_lane(address, index, first + lane);
                this.asm.element(address, start, address, size);
                this.load_lane(result, lane, size, address);
            });
        }
    }

    pub(super) fn read_uniform(
        &mut self,
        result: u8,
        buffer: ParamId,
        size: u8,
        index: u8,
        mask: Option<u8>,
    ) {
        let [enabled, address, ..] = SCRATCH;
        let start = self.pointer(buffer);
        self.read_lane(address, index, 0);
        self.asm.element(address, start, address, size.into());
        let Some(mask) = mask else { return self.load_copies(result, address, size) };
        self.read_lane(enabled, mask, 0);
        self.asm.put(ZERO, &[result]);
        self.unless_zero(enabled, |this| this.load_copies(result, address, size));
    }

    /// Leaves the flags as they are.
    pub(super) fn locate(
        &mut self,
        buffer: ParamId,
        size: u8,
        offset: u8,
        zeros: Option<u32>,
        holds: Condition,
    ) {
        let [address, instead, ..] = SCRATCH;
        let start = self.pointer(buffer);
        self.read_lane(address, offset, 0);
        // In 32 bits, where the sum wraps as the kernel's does.
        self.asm.put(ADD, &[address, address, INDEX]);
        self.asm.element(address, start, address, size.into());
        if let Some(zeros) = zeros {
            self.asm.add(instead, POOL, zeros as usize);
            self.asm.choose(WIDE, holds, [address, instead, address]);
        }
    }

    pub(super) fn locate_cursor(&mut self, buffer: ParamId, size: usize, at: Cursor) {
        let (address, start) = (SCRATCH[0], self.pointer(buffer));
        self.asm.element(address, start, cursor(at.number), size);
        if at.past > 0 {
            self.asm.add(address, address, usize::from(at.past) * size);
        }
    }

    pub(super) fn set_cursor(&mut self, cursor: u8, start: u8, follows_group: bool) {
        self.read_lane(cursor, start, 0);
        if follows_group {
            self.asm.put(ADD, &[cursor, cursor, INDEX]);
        }
    }

    pub(super) fn advance_cursor(&mut self, cursor: u8, advance: Advance) {
        let step = SCRATCH[0];
        match advance {
            Advance::Constant(constant) => self.asm.set(step, constant as usize),
            Advance::Scalar(pitch) => {
                let pitch = self.pointer(pitch);
                self.asm.transfer(Direction::Load, general(step, 4), pitch, 0);
            }
        }
        self.asm.put(ADD, &[cursor, cursor, step]);
    }

    pub(super) fn indexed_slot(
        &mut self,
        direction: Direction,
        register: u8,
        slot: u32,
        offset: u8,
    ) {
        let address = SCRATCH[0];
        self.read_lane(address, offset, 0);
        self.asm.element(address, FRAME, address, 1);
        self.asm.transfer(direction, vector(register, SLOT), address, SLOT * slot as usize);
    }

    pub(super) fn clear(&mut self, first: u32, count: u32) {
        let (again, start, left) = (self.asm.label(), self.start(Base::Slot(first)), SCRATCH[0]);
        self.asm.put(ZERO, &[SPARE_VECTOR]);
        self.asm.set(left, SLOT * count as usize);
        self.asm.bind(again);
        self.asm.immediate(SUB_IMMEDIATE, &[left, left], SLOT);
        self.asm.access(
            TRANSFER_INDEXED,
            Direction::Store,
            vector(SPARE_VECTOR, SLOT),
            [start, left],
        );
        self.asm.refer(CBNZ, &[left], again);
    }

    pub(super) fn each_lane(&mut self, access: Access, base: Base, ty: DType, mask: u8) {
        let [index, value, ..] = SCRATCH;
        let (start, size) = (self.start(base), ty.size());
        let (element, word) = (general(value, size), general(value, size.max(4)));
        for lane in 0..LANES {
            let exported = SLOT + lane * size.max(4);
            self.if_lane(mask, lane, |this| {
                this.asm.transfer(Direction::Load, general(index, 4), FRAME, 4 * lane);
                if access == Access::Read {
                    this.asm.access(TRANSFER_ELEMENT, Direction::Load, element, [start, index]);
                    return this.asm.transfer(Direction::Store, word, FRAME, exported);
                }
                this.asm.transfer(Direction::Load, word, FRAME, exported);
                if let Access::Atomic(update) = access {
                    this.asm.element(index, start, index, size);
                    this.atomic(update, ty, index, value);
                } else {
                    this.asm.access(TRANSFER_ELEMENT, Direction::Store, element, [start, index]);
                }
            });
        }
    }

    /// By exclusive accesses, which every processor has.
    fn atomic(&mut self, update: Update, ty: DType, address: u8, value: u8) {
        let [.., element, failed] = SCRATCH;
        let (again, width) = (self.asm.label(), if ty.bits() == 64 { WIDE } else { 0 });
        let operands = [element, element, value];
        let keep_if = |asm: &mut Assembler, signed, unsigned| {
            asm.put(CMP.with(width), &[0, element, value]);
            asm.choose(width, if ty.is_signed() { signed } else { unsigned }, operands);
        };
        self.asm.bind(again);
        self.asm.put(LDXR.with(width >> 1), &[element, address]);
        match update {
            Update::Add | Update::AddUnshared => self.asm.put(ADD.with(width), &operands),
            Update::And => self.asm.put(AND.with(width), &operands),
            Update::Or => self.asm.put(ORR.with(width), &operands),
            Update::Xor => self.asm.put(EOR.with(width), &operands),
            Update::Min => keep_if(self.asm, Condition::Less, Condition::Below),
            Update::Max => keep_if(self.asm, Condition::Greater, Condition::Above),
        }
        self.asm.put(STXR.with(width >> 1), &[element, address, failed]);
        self.asm.refer(CBNZ, &[failed], again);
    }

    pub(super) fn call_host(&mut self, function: ParamId) {
        const SAVED: u8 = SCRATCH[0];
        let saved = |asm: &mut Assembler, direction| {
            (0..SAVED)
                .for_each(|i| asm.transfer(direction, general(i, 8), STACK, 8 * usize::from(i)));
        };
        self.asm.immediate(SUB_IMMEDIATE, &[STACK, STACK], 8 * usize::from(SAVED));
        saved(self.asm, Direction::Store);
        // Compiled code expects the default state, in which NaNs keep their payloads.
        self.asm.set(OVERFLOW, 0);
        self.asm.put(WRITE_FPCR, &[OVERFLOW]);
        for lane in 0..LANES {
            self.asm.transfer(Direction::Load, general(POINTER, 4), FRAME, 4 * lane);
            self.unless_zero(POINTER, |this| {
                this.asm.load(POINTER, STACK, 8 * usize::from(ARGS));
                this.asm.load(0, POINTER, 8 * function.index());
                this.asm.add(1, FRAME, 3 * SLOT + 8 * lane);
                this.asm.set(2, LANES);
                this.asm.load(POINTER, 0, 0);
                this.asm.put(BLR, &[0, POINTER]);
                this.asm.store(0, FRAME, SLOT + 8 * lane);
            });
        }
        set_rounding(self.asm, Rounding::NearestEven);
        saved(self.asm, Direction::Load);
        self.asm.add(STACK, STACK, 8 * usize::from(SAVED));
    }
}
