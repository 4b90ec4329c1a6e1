//! Encodes the allocated steps of a function.
//!
//! | register | holds |
//! |---|---|
//! | `rdi` | the table of argument pointers |
//! | `rsi`, `rdx` | the index of the current group, and the end |
//! | `rbp` | the frame |
//! | `r8`–`r15`, `rbx` | the first arrays |
//! | `rax`, `rcx` | scratch |
//! | `r11` | scratch instead, in code that reads rows of tables |
//! | `r15`–`r12`, `rbx` | the cursors instead, as far as the code has them |

use super::assembler::*;
use super::forms::register;
use super::opcodes::*;
use super::prefixes::WriteMask;
use super::{Convention, Elements, Width, X86};
use crate::machine::Pool;
use crate::regalloc::{Place, Step};
use roundonce_ir::ParamId;

pub(super) const ARGS: u8 = RDI;
pub(super) const INDEX: u8 = RSI;
pub(super) const END: u8 = RDX;
pub(super) const FRAME: u8 = RBP;
pub(super) const ROWS: [u8; 2] = [RCX, 11];
pub(super) const CURSORS: [u8; 5] = [15, 14, 13, 12, RBX];
const FIRST_MASK: u8 = 32;
pub(super) const ARRAY_REGISTERS: [u8; 9] = [8, 9, 10, 11, RBX, 12, 13, 14, 15];

/// What all functions of a kernel have in common.
pub(super) struct Shared<'a> {
    pub arrays: &'a [Option<u8>],
    pub functions: &'a [Label],
    pub pool: &'a Pool,
    pub convention: Convention,
}

pub(super) struct Emitter<'a> {
    pub asm: &'a mut Assembler,
    pub shared: &'a Shared<'a>,
    /// Whether stores bypass the cache.
    pub streaming: bool,
    pub prefetches: bool,
    /// The vector register whose first lane the step before left in `rcx`.
    pub in_rcx: Option<u8>,
    /// The vector register whose first lane, plus the index of the group, is still in `rcx`.
    pub located: Option<u8>,
}

pub(super) const PREFETCH_BYTES: u16 = 2048;

/// Whether this is the first load from one cache line's worth of an array.
fn starts_line(op: X86) -> bool {
    matches!(op, X86::Load(_, elements) if elements.stride != 0 && elements.offset % 64 == 0)
}

/// A loop with this much to do for each line has too few loads in flight to keep memory busy.
/// In a lighter one, prefetches only compete with the processor's own.
pub(super) fn gains_from_prefetch(steps: &[Step<X86>]) -> bool {
    const STEPS_PER_LINE: usize = 12;
    let lines = steps.iter().filter(|step| matches!(step, Step::Op { op, .. } if starts_line(*op)));
    steps.len() >= STEPS_PER_LINE * lines.count()
}

/// Whether a step leaves both `rcx` and the register of an offset as they are.
fn keeps_located(step: Step<X86>, offset: u8) -> bool {
    match step {
        Step::Op { op: X86::PrefetchAt { .. }, .. } | Step::Spill { .. } => true,
        Step::Op { op: X86::Vector(..) | X86::Fma(_) | X86::LoadAt { .. }, result, .. } => {
            result != offset
        }
        Step::Load { register, .. } => register != offset,
        _ => false,
    }
}

pub(super) fn cursor(number: u8) -> u8 {
    CURSORS[usize::from(number)]
}

/// The allocator counts the mask registers after the vector ones. `k0` cannot mask anything.
fn number(allocated: u8) -> u8 {
    if allocated >= FIRST_MASK { allocated - FIRST_MASK + 1 } else { allocated }
}

impl<'a> Emitter<'a> {
    pub fn new(asm: &'a mut Assembler, shared: &'a Shared) -> Self {
        Self { asm, shared, streaming: false, prefetches: false, in_rcx: None, located: None }
    }

    pub fn steps(&mut self, steps: &[Step<X86>]) {
        let mut labels = Vec::new();
        let mut label = |asm: &mut Assembler, id: crate::regalloc::Label| {
            labels.resize_with(labels.len().max(id.0 as usize + 1), || asm.label());
            labels[id.0 as usize]
        };
        let mut holds = Condition::NotZero;
        for &step in steps {
            if !matches!(step, Step::Op { .. }) {
                self.in_rcx = None;
            }
            match step {
                Step::Op { op, result, spare, sources } => {
                    let sources = sources.map(|place| self.operand(place));
                    holds = self
                        .operation(op, number(result), number(spare), sources, holds)
                        .unwrap_or(holds);
                }
                Step::Load { register, from } if register >= FIRST_MASK => {
                    self.load_mask(number(register), self.operand(from))
                }
                Step::Load { register, from } => self.copy(register, self.operand(from)),
                Step::Spill { slot, register } => {
                    let opcode = if register >= FIRST_MASK { KMOVW_STORE } else { VMOVUPS_STORE };
                    self.asm.vector(
                        opcode,
                        number(register),
                        0,
                        self.operand(Place::Slot(slot)),
                        0,
                    );
                }
                Step::Label(id) | Step::LoopStart(id) => {
                    self.asm.align(if matches!(step, Step::LoopStart(_)) { 32 } else { 1 });
                    let label = label(self.asm, id);
                    self.asm.bind(label);
                }
                Step::Jump(id) => {
                    let label = label(self.asm, id);
                    self.asm.jump(label);
                }
                Step::JumpIf(outcome, id) => {
                    let label = label(self.asm, id);
                    if outcome {
                        self.asm.jump_if(holds, label)
                    } else {
                        self.asm.jump_unless(holds, label)
                    }
                }
                Step::Call(function) => self.asm.call(self.shared.functions[function]),
                Step::Return => self.asm.ret(),
            }
            self.located = self.located.filter(|&offset| keeps_located(step, offset));
        }
    }

    /// Returns the condition that means "holds", if the operation is a test.
    fn operation(
        &mut self,
        op: X86,
        result: u8,
        spare: u8,
        sources: [Operand; 3],
        holds: Condition,
    ) -> Option<Condition> {
        let ([a, b, c], in_rcx) = (sources, self.in_rcx.take());
        match op {
            X86::Vector(opcode, immediate) => {
                self.instruction(opcode, immediate, result, sources, WriteMask::NONE)
            }
            X86::Masked { opcode, immediate, zeroing } => {
                let register = register(if opcode.form == Form::Unary { b } else { c });
                self.instruction(
                    opcode,
                    immediate,
                    result,
                    sources,
                    WriteMask { register, zeroing },
                );
            }
            X86::Fma(opcode) => self.fma(opcode, result, sources),
            X86::Logic(table) => self.logic(table, result, sources),
            X86::Load(opcode, elements) => {
                let address = self.address(elements);
                self.asm.vector(opcode, result, 0, address, 0);
                if self.prefetches && starts_line(op) {
                    let ahead = self
                        .address(Elements { offset: elements.offset + PREFETCH_BYTES, ..elements });
                    self.prefetch(ahead);
                }
            }
            X86::Store(bytes, elements) => {
                let whole = if self.streaming { VMOVNTPS } else { VMOVUPS_STORE };
                let opcode = match bytes {
                    8 => VMOVQ_STORE,
                    16 => whole.xmm(),
                    32 => whole.ymm(),
                    _ => whole,
                };
                let address = self.address(elements);
                self.asm.vector(opcode, register(a), 0, address, 0);
            }
            X86::Gather(table) => {
                self.asm.lea(RAX, Operand::Pool(table));
                self.asm.vector(
                    self.for_masks(VPCMPEQD, KXNORW),
                    spare,
                    spare,
                    Operand::Register(spare),
                    0,
                );
                let entries =
                    Operand::Memory { base: RAX, index: Some((register(a), 4)), offset: 0 };
                self.gather(VPGATHERDD, result, spare, entries);
            }
            X86::Table(start) => self.asm.lea(RAX, Operand::Pool(start)),
            X86::Rows { upper } => self.rows(register(a), upper),
            X86::Pair { row, part, offset } => self.pair(result, a, row, part, offset),
            X86::SetControl(offset) => load_control(self.asm, Operand::Pool(offset)),
            X86::Remaining(most) => {
                const CMOVA: [u8; 2] = [0x0f, 0x47];
                self.asm.load(RAX, Operand::Register(END));
                self.asm.alu(Alu::Sub, RAX, Operand::Register(INDEX));
                self.asm.set(RCX, most.into());
                self.asm.alu(Alu::Cmp, RAX, Operand::Register(RCX));
                self.asm.integer(false, &CMOVA, RAX, Operand::Register(RCX), &[]);
                self.broadcast(result, RAX);
            }
            X86::GroupStart => self.broadcast(result, INDEX),
            X86::MaskedGather { double, base } => {
                self.asm.vector(self.for_masks(VMOVUPS, KMOVW), spare, 0, a, 0);
                let elements = self.element(base, register(b), if double { 8 } else { 4 });
                self.gather(if double { VPGATHERDQ } else { VPGATHERDD }, result, spare, elements);
            }
            X86::Scatter { double, base } => {
                let (opcode, size) = if double { (VPSCATTERDQ, 8) } else { (VPSCATTERDD, 4) };
                self.load_mask(spare, a);
                let elements = self.element(base, register(b), size);
                self.asm.masked(opcode, register(c), 0, elements, 0, WriteMask::merging(spare));
            }
            X86::ReadUniform { broadcast, buffer, size, zeros } => {
                self.uniform_address(buffer, size, register(a), register(b), zeros);
                self.asm.vector(broadcast, result, 0, at(RAX, 0), 0);
            }
            X86::ReadNear { broadcast, buffer, size, past } => {
                if in_rcx != Some(register(a)) {
                    self.signed_first_lane(RCX, register(a));
                }
                self.in_rcx = (result != register(a)).then_some(register(a));
                let offset = i32::from(size) * i32::from(past);
                let element = Operand::Memory {
                    base: self.pointer(buffer),
                    index: Some((RCX, size)),
                    offset,
                };
                self.asm.vector(broadcast, result, 0, element, 0);
            }
            X86::Locate { buffer, size, zeros } => {
                self.locate(buffer, size, register(a), zeros, holds)
            }
            X86::LoadLocated(opcode, offset) => {
                self.asm.vector(opcode, result, 0, at(RAX, offset.into()), 0);
                if offset % 64 == 0 {
                    self.prefetch(at(RAX, (offset + PREFETCH_BYTES).into()));
                }
            }
            X86::LoadAt { opcode, elements, cursor } => {
                let address = self.address_at(elements, cursor, a);
                self.asm.vector(opcode, result, 0, address, 0);
            }
            X86::PrefetchAt { elements, cursor } => {
                let address = self.address_at(elements, cursor, a);
                self.prefetch(address);
            }
            X86::SetCursor { number, follows_group: true } => {
                self.first_index(cursor(number), register(a))
            }
            X86::SetCursor { number, .. } => self.first_lane(cursor(number), register(a)),
            X86::AdvanceCursor(number, advance) => self.advance_cursor(cursor(number), advance),
            X86::TestCursors(numbers) => {
                let [first, second] = numbers.map(cursor);
                self.asm.alu(Alu::Cmp, first, Operand::Register(second));
                return Some(Condition::Below);
            }
            X86::EachLane { access, base, ty } => self.each_lane(access, base, ty, register(a)),
            X86::LoadIndexed(slot) => {
                let address = self.indexed_slot(slot, register(a));
                self.asm.vector(VMOVUPS, result, 0, address, 0);
            }
            X86::StoreIndexed(slot) => {
                let address = self.indexed_slot(slot, register(a));
                self.asm.vector(VMOVUPS_STORE, register(b), 0, address, 0);
            }
            X86::Fill { first, count } => self.fill(first, count, register(a)),
            X86::CallHost(function) => self.call_host(function),
            X86::Test(opcode) => {
                self.asm.vector(opcode, register(a), 0, b, 0);
                return Some(Condition::NotZero);
            }
            X86::TestLacks => {
                self.asm.vector(VTESTPS, register(a), 0, b, 0);
                return Some(Condition::AboveOrEqual);
            }
            X86::TestBelow => {
                self.compare_first_lanes(register(a), b);
                return Some(Condition::Below);
            }
            X86::TestGroup { lanes, whole } => {
                self.asm.lea(RAX, at(INDEX, lanes.into()));
                self.asm.alu(Alu::Cmp, END, Operand::Register(RAX));
                return Some(if whole { Condition::AboveOrEqual } else { Condition::Below });
            }
            X86::NextGroup(lanes) => {
                self.asm.alu_immediate(Alu::Add, INDEX, lanes.into());
                self.asm.alu(Alu::Cmp, INDEX, Operand::Register(END));
                return Some(Condition::Below);
            }
        }
        None
    }

    fn prefetch(&mut self, line: Operand) {
        const PREFETCH_T1: ([u8; 2], u8) = ([0x0f, 0x18], 2);
        self.asm.integer(false, &PREFETCH_T1.0, PREFETCH_T1.1, line, &[]);
    }

    fn broadcast(&mut self, result: u8, general: u8) {
        self.asm.vector(VMOVD, result, 0, Operand::Register(general), 0);
        self.asm.vector(VPBROADCASTD, result, 0, Operand::Register(result), 0);
    }

    /// Lanes outside `mask` become zero, and so does `mask`.
    fn gather(&mut self, opcode: Opcode, result: u8, mask: u8, elements: Operand) {
        self.asm.vector(VXORPS, result, result, Operand::Register(result), 0);
        match self.asm.width {
            Width::Ymm => self.asm.vector(opcode, result, mask, elements, 0),
            Width::Zmm => self.asm.masked(opcode, result, 0, elements, 0, WriteMask::merging(mask)),
        }
    }

    /// One of two instructions, for masks in vector registers or in their own.
    pub(super) fn for_masks(&self, in_vector: Opcode, in_mask: Opcode) -> Opcode {
        if self.asm.width == Width::Ymm { in_vector } else { in_mask }
    }

    pub(super) fn slot_offset(&self, slot: u32) -> usize {
        self.asm.width.bytes() * slot as usize
    }

    fn operand(&self, place: Place) -> Operand {
        match place {
            Place::Register(register) => Operand::Register(number(register)),
            Place::Slot(slot) => at(FRAME, self.slot_offset(slot)),
            Place::Constant(offset) if self.shared.pool.word(offset).is_some() => {
                Operand::Broadcast(offset)
            }
            Place::Constant(offset) => Operand::Pool(offset),
        }
    }

    fn load_mask(&mut self, mask: u8, from: Operand) {
        let from = if let Operand::Broadcast(offset) = from { Operand::Pool(offset) } else { from };
        self.asm.vector(KMOVW, mask, 0, from, 0);
    }

    /// The register with a parameter's pointer, which is `rax` if it has none of its own.
    pub(super) fn pointer(&mut self, param: ParamId) -> u8 {
        self.shared.arrays[param.index()].unwrap_or_else(|| {
            self.asm.load(RAX, at(ARGS, 8 * param.index()));
            RAX
        })
    }

    fn address(&mut self, Elements { param, stride, offset }: Elements) -> Operand {
        let base = self.pointer(param);
        Operand::Memory {
            base,
            index: (stride != 0).then_some((INDEX, stride)),
            offset: offset.into(),
        }
    }
}

pub(super) fn load_control(asm: &mut Assembler, from: Operand) {
    asm.vector(VMXCSR, 2, 0, from, 0);
}

pub(super) fn store_control(asm: &mut Assembler, to: Operand) {
    asm.vector(VMXCSR, 3, 0, to, 0);
}
