//! Encodes the operations that go through general registers, a lane at a time or for all alike.

use super::Elements;
use super::assembler::*;
use super::emit::{ARGS, Emitter, FRAME, INDEX, ROWS, cursor};
use super::forms::register;
use super::opcodes::*;
use crate::isa::{Access, Advance, Base};
use roundonce_ir::{DType, ParamId, Update};

const LOCK: u8 = 0xf0;
const LOAD: [u8; 1] = [0x8b];

impl Emitter<'_> {
    /// `[frame + slot + lane * scale]`.
    fn in_slot(&self, slot: u32, lane: u8, scale: u8) -> Operand {
        Operand::Memory {
            base: FRAME,
            index: Some((lane, scale)),
            offset: self.slot_offset(slot) as i32,
        }
    }

    /// Sets a bit of a general register for each lane of a mask.
    fn mask_bits(&mut self, general: u8, mask: u8) {
        self.asm.vector(
            self.for_masks(VMOVMSKPS, KMOVW_TO_GENERAL),
            general,
            0,
            Operand::Register(mask),
            0,
        );
    }

    /// The address of an element. It may use `rax`.
    pub(super) fn element(&mut self, base: Base, index: u8, size: u8) -> Operand {
        match base {
            Base::Param(param) => {
                Operand::Memory { base: self.pointer(param), index: Some((index, size)), offset: 0 }
            }
            Base::Slot(slot) => self.in_slot(slot, index, size),
        }
    }

    pub(super) fn first_lane(&mut self, general: u8, vector: u8) {
        self.asm.vector(VMOVD_STORE, vector, 0, Operand::Register(general), 0);
    }

    /// An index that is about to have a constant added may be just below zero.
    pub(super) fn signed_first_lane(&mut self, general: u8, vector: u8) {
        const MOVSXD: [u8; 1] = [0x63];
        self.first_lane(general, vector);
        self.asm.integer(true, &MOVSXD, general, Operand::Register(general), &[]);
    }

    pub(super) fn compare_first_lanes(&mut self, vector: u8, mut other: Operand) {
        self.first_lane(RAX, vector);
        if let Operand::Register(second) = other {
            self.first_lane(RCX, second);
            other = Operand::Register(RCX);
        }
        self.asm.integer(false, &[(Alu::Cmp as u8) << 3 | 3], RAX, other, &[]);
    }

    pub(super) fn indexed_slot(&mut self, slot: u32, offset: u8) -> Operand {
        self.first_lane(RAX, offset);
        self.in_slot(slot, RAX, 1)
    }

    /// Points `rax` at an element, or at zeros in the pool if it is not `enabled`.
    pub(super) fn uniform_address(
        &mut self,
        buffer: ParamId,
        size: u8,
        enabled: u8,
        index: u8,
        zeros: u32,
    ) {
        const CMOVZ: [u8; 2] = [0x0f, 0x44];
        self.first_lane(RCX, index);
        let element = self.element(Base::Param(buffer), RCX, size);
        self.asm.lea(RAX, element);
        self.asm.lea(RCX, Operand::Pool(zeros));
        self.asm.vector(
            self.for_masks(VTESTPS.xmm(), KORTESTW),
            enabled,
            0,
            Operand::Register(enabled),
            0,
        );
        self.asm.integer(true, &CMOVZ, RAX, Operand::Register(RCX), &[]);
    }

    /// Sets a general register to the number of the group's first invocation plus a uniform offset.
    pub(super) fn first_index(&mut self, general: u8, offset: u8) {
        const LEA: [u8; 1] = [0x8d];
        self.first_lane(RCX, offset);
        // In 32 bits, where the sum wraps as the kernel's does.
        let first = Operand::Memory { base: RCX, index: Some((INDEX, 1)), offset: 0 };
        self.asm.integer(false, &LEA, general, first, &[]);
    }

    pub(super) fn advance_cursor(&mut self, cursor: u8, advance: Advance) {
        const ADD_IMMEDIATE: [u8; 1] = [0x81];
        match advance {
            Advance::Constant(step) => self.asm.integer(
                false,
                &ADD_IMMEDIATE,
                Alu::Add as u8,
                Operand::Register(cursor),
                &step.to_le_bytes(),
            ),
            Advance::Scalar(pitch) => {
                let pitch = at(self.pointer(pitch), 0);
                self.asm.integer(false, &[(Alu::Add as u8) << 3 | 3], cursor, pitch, &[]);
            }
        }
    }

    /// The address of elements past the cursor of this number, or else past the group and a uniform offset.
    pub(super) fn address_at(
        &mut self,
        elements: Elements,
        number: Option<u8>,
        offset: Operand,
    ) -> Operand {
        if number.is_none() && self.located.replace(register(offset)) != Some(register(offset)) {
            self.first_index(RCX, register(offset));
        }
        let first = number.map_or(RCX, cursor);
        let (base, index) = (self.pointer(elements.param), Some((first, elements.stride)));
        Operand::Memory { base, index, offset: elements.offset.into() }
    }

    /// Leaves the flags as they are.
    pub(super) fn locate(
        &mut self,
        buffer: ParamId,
        size: u8,
        offset: u8,
        zeros: u32,
        holds: Condition,
    ) {
        const CMOV: u8 = 0x40;
        self.first_index(RCX, offset);
        let element = self.element(Base::Param(buffer), RCX, size);
        self.asm.lea(RAX, element);
        self.asm.lea(RCX, Operand::Pool(zeros));
        self.asm.integer(true, &[0x0f, CMOV | holds as u8], RAX, Operand::Register(RCX), &[]);
    }

    pub(super) fn rows(&mut self, offsets: u8, upper: bool) {
        const SHR: ([u8; 1], u8) = ([0xc1], 5);
        let both = Operand::Register(ROWS[1]);
        self.asm.vector(if upper { VPEXTRQ } else { VMOVD_STORE.w(true) }, offsets, 0, both, 1);
        self.asm.integer(false, &LOAD, ROWS[0], both, &[]);
        self.asm.integer(true, &SHR.0, SHR.1, both, &[32]);
    }

    pub(super) fn pair(&mut self, result: u8, earlier: Operand, row: u8, part: u8, offset: u8) {
        let index = Some((ROWS[usize::from(row)], 1));
        let pair = Operand::Memory { base: RAX, index, offset: offset.into() };
        match part {
            0 => self.asm.vector(VMOVUPS.xmm(), result, 0, pair, 0),
            1 => self.asm.vector(VINSERTF128.ymm(), result, register(earlier), pair, part),
            _ => self.asm.vector(VINSERTF128, result, register(earlier), pair, part),
        }
    }

    pub(super) fn fill(&mut self, first: u32, count: u32, value: u8) {
        let again = self.asm.label();
        self.asm.set(RAX, self.slot_offset(count - 1) as u32);
        self.asm.bind(again);
        self.asm.vector(VMOVUPS_STORE, value, 0, self.in_slot(first, RAX, 1), 0);
        self.asm.alu_immediate(Alu::Sub, RAX, self.slot_offset(1) as i32);
        self.asm.jump_if(Condition::AboveOrEqual, again);
    }

    /// Repeats `body` with the number of each set bit of `bits` in `lane`, lowest first.
    fn each_bit(&mut self, bits: u8, lane: u8, body: impl FnOnce(&mut Self)) {
        const BSF: [u8; 2] = [0x0f, 0xbc];
        const BTR: [u8; 2] = [0x0f, 0xb3];
        let [again, done] = [(); 2].map(|()| self.asm.label());
        self.asm.bind(again);
        self.asm.integer(false, &BSF, lane, Operand::Register(bits), &[]);
        self.asm.jump_if(Condition::Zero, done);
        self.asm.integer(false, &BTR, lane, Operand::Register(bits), &[]);
        body(self);
        self.asm.jump(again);
        self.asm.bind(done);
    }

    fn saving(&mut self, registers: &[u8], body: impl FnOnce(&mut Self)) {
        registers.iter().for_each(|&register| self.asm.push(register));
        body(self);
        registers.iter().rev().for_each(|&register| self.asm.pop(register));
    }

    pub(super) fn each_lane(&mut self, access: Access, base: Base, ty: DType, mask: u8) {
        let (size, wide) = (ty.size() as u8, ty.bits() == 64);
        let value = self.in_slot(1, RAX, size.max(4));
        self.mask_bits(RCX, mask);
        self.saving(&[RDX, RSI], |this| {
            if let (Access::Atomic(Update::AddUnshared), Base::Param(buffer)) = (access, base) {
                this.add_if_all_lanes(buffer, ty);
            }
            this.each_bit(RCX, RAX, |this| {
                this.asm.integer(false, &LOAD, RSI, this.in_slot(0, RAX, 4), &[]);
                if access == Access::Read {
                    this.asm.lea(RDX, value);
                } else {
                    this.asm.integer(wide, &LOAD, RDX, value, &[]);
                }
                let element = this.element(base, RSI, size);
                match access {
                    Access::Read => {
                        this.asm.integer(
                            false,
                            &[0x0f, if size == 1 { 0xb6 } else { 0xb7 }],
                            RAX,
                            element,
                            &[],
                        );
                        this.asm.integer(false, &[0x89], RAX, at(RDX, 0), &[]);
                    }
                    Access::Write => {
                        this.asm.raw(if size == 2 { &[0x66] } else { &[] });
                        this.asm.integer(
                            wide,
                            &[if size == 1 { 0x88 } else { 0x89 }],
                            RDX,
                            element,
                            &[],
                        );
                    }
                    Access::Atomic(update) => this.atomic(update, ty, element),
                }
            });
        });
    }

    /// If the mask in `rcx` is full, makes each lane's addition in straight code and empties the mask. Without
    /// a lock, the loop over the mask would take most of the time.
    fn add_if_all_lanes(&mut self, buffer: ParamId, ty: DType) {
        let (size, lanes, done) =
            (ty.size() as u8, self.slot_offset(1) as i32 / 4, self.asm.label());
        let slots = [0, 1].map(|slot| self.slot_offset(slot) as i32);
        self.asm.alu_immediate(Alu::Cmp, RCX, (1 << lanes) - 1);
        self.asm.jump_if(Condition::NotZero, done);
        let element = self.element(Base::Param(buffer), RSI, size);
        for lane in 0..lanes {
            let in_frame = |offset| Operand::Memory { base: FRAME, index: None, offset };
            self.asm.integer(false, &LOAD, RSI, in_frame(slots[0] + 4 * lane), &[]);
            self.asm.integer(
                size == 8,
                &LOAD,
                RDX,
                in_frame(slots[1] + i32::from(size) * lane),
                &[],
            );
            self.atomic(Update::AddUnshared, ty, element);
        }
        self.asm.set(RCX, 0);
        self.asm.bind(done);
    }

    /// Combines `rdx` with an element.
    fn atomic(&mut self, update: Update, ty: DType, element: Operand) {
        const CMPXCHG: [u8; 2] = [0x0f, 0xb1];
        let wide = ty.bits() == 64;
        let mut locked = |op: Alu| {
            self.asm.raw(if update == Update::AddUnshared { &[] } else { &[LOCK] });
            self.asm.integer(wide, &[(op as u8) << 3 | 1], RDX, element, &[]);
        };
        let good_enough = match (update, ty.is_signed()) {
            (Update::Add | Update::AddUnshared, _) => return locked(Alu::Add),
            (Update::And, _) => return locked(Alu::And),
            (Update::Or, _) => return locked(Alu::Or),
            (Update::Xor, _) => return locked(Alu::Xor),
            (Update::Min, true) => Condition::LessOrEqual,
            (Update::Min, false) => Condition::BelowOrEqual,
            (Update::Max, true) => Condition::GreaterOrEqual,
            (Update::Max, false) => Condition::AboveOrEqual,
        };
        let [again, done] = [(); 2].map(|()| self.asm.label());
        self.asm.lea(RSI, element);
        self.asm.integer(wide, &LOAD, RAX, at(RSI, 0), &[]);
        self.asm.bind(again);
        self.asm.integer(wide, &[(Alu::Cmp as u8) << 3 | 3], RAX, Operand::Register(RDX), &[]);
        self.asm.jump_if(good_enough, done);
        self.asm.raw(&[LOCK]);
        self.asm.integer(wide, &CMPXCHG, RDX, at(RSI, 0), &[]);
        self.asm.jump_if(Condition::NotZero, again);
        self.asm.bind(done);
    }

    pub(super) fn call_host(&mut self, function: ParamId) {
        let convention = self.shared.convention;
        let [itself, arguments, stride, _] = convention.arguments();
        // These survive the calls.
        let [lanes, lane, callee, stack] = [RBX, 12, 13, 14];
        self.saving(&[RDI, RSI, RDX, 8, 9, 10, 11, lanes, lane, callee, stack], |this| {
            this.asm.load(callee, at(ARGS, 8 * function.index()));
            this.asm.load(stack, Operand::Register(RSP));
            this.asm.alu_immediate(Alu::And, RSP, -16);
            if convention.shadow_space() > 0 {
                this.asm.alu_immediate(Alu::Sub, RSP, convention.shadow_space());
            }
            this.asm.vector(this.for_masks(VMOVUPS, KMOVW), 0, 0, at(FRAME, 0), 0);
            this.mask_bits(lanes, 0);
            this.asm.raw(&VZEROUPPER);
            this.each_bit(lanes, lane, |this| {
                const CALL: ([u8; 1], u8) = ([0xff], 2);
                this.asm.load(itself, Operand::Register(callee));
                this.asm.lea(arguments, this.in_slot(3, lane, 8));
                this.asm.set(stride, this.slot_offset(2) as u32 / 8);
                this.asm.integer(false, &CALL.0, CALL.1, at(callee, 0), &[]);
                this.asm.store(this.in_slot(1, lane, 8), RAX);
            });
            this.asm.load(RSP, Operand::Register(stack));
        });
    }
}
