//! Encodes the allocated steps of a function.
//!
//! | register | holds |
//! |---|---|
//! | `rdi` | the table of argument pointers |
//! | `rsi`, `rdx` | the index of the current group, and the end |
//! | `rbp` | the frame |
//! | `r8`–`r15`, `rbx` | the first arrays |
//! | `rax`, `rcx` | scratch |

use super::assembler::*;
use super::opcodes::*;
use super::{Elements, X86};
use crate::regalloc::{Place, Step};
use roundonce_ir::{Param, ParamId, Role};

pub(super) const ARGS: u8 = RDI;
pub(super) const INDEX: u8 = RSI;
pub(super) const END: u8 = RDX;
pub(super) const FRAME: u8 = RBP;
pub(super) const SLOT: usize = 32;
const ARRAY_REGISTERS: [u8; 9] = [8, 9, 10, 11, RBX, 12, 13, 14, 15];

/// The register, if any, that holds each parameter's pointer.
pub(super) fn array_registers(params: &[Param]) -> Vec<Option<u8>> {
    let mut registers = ARRAY_REGISTERS.into_iter();
    params
        .iter()
        .map(
            |param| {
                if matches!(param.role, Role::Scalar | Role::Host) {
                    None
                } else {
                    registers.next()
                }
            },
        )
        .collect()
}

pub(super) struct Emitter<'a> {
    pub asm: &'a mut Assembler,
    pub arrays: &'a [Option<u8>],
    pub functions: &'a [Label],
    /// Whether stores bypass the cache.
    pub streaming: bool,
    pub prefetches: bool,
    /// The vector register whose first lane the step before left in `rcx`.
    pub in_rcx: Option<u8>,
}

const PREFETCH_BYTES: u16 = 2048;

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

fn operand(place: Place) -> Operand {
    match place {
        Place::Register(register) => Operand::Register(register),
        Place::Slot(slot) => at(FRAME, SLOT * slot as usize),
        Place::Constant(offset) => Operand::Pool(offset),
    }
}

fn register(operand: Operand) -> u8 {
    let Operand::Register(register) = operand else {
        unreachable!("this operand is never in memory")
    };
    register
}

fn in_memory(operand: Operand) -> bool {
    !matches!(operand, Operand::Register(_))
}

impl Emitter<'_> {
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
                    holds =
                        self.operation(op, result, spare, sources.map(operand)).unwrap_or(holds);
                }
                Step::Load { register, from } => {
                    self.asm.vex(VMOVUPS, register, 0, operand(from), 0)
                }
                Step::Spill { slot, register } => {
                    self.asm.vex(VMOVUPS_STORE, register, 0, operand(Place::Slot(slot)), 0);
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
                Step::Call(function) => self.asm.call(self.functions[function]),
                Step::Return => self.asm.ret(),
            }
        }
    }

    /// Returns the condition that means "holds", if the operation is a test.
    fn operation(
        &mut self,
        op: X86,
        result: u8,
        spare: u8,
        sources: [Operand; 3],
    ) -> Option<Condition> {
        let ([a, b, c], in_rcx) = (sources, self.in_rcx.take());
        match op {
            X86::Vector(opcode, immediate) => match opcode.form {
                Form::Unary => self.asm.vex(opcode, result, 0, a, immediate),
                Form::Commutative if in_memory(a) => {
                    self.asm.vex(opcode, result, register(b), a, immediate)
                }
                Form::Binary | Form::Commutative => {
                    self.asm.vex(opcode, result, register(a), b, immediate)
                }
                Form::Blend => self.asm.vex(opcode, result, register(a), b, register(c) << 4),
                Form::Shift(extension) => self.asm.vex(opcode, extension, result, a, immediate),
                Form::Extract => {
                    self.asm.vex(opcode, register(a), 0, Operand::Register(result), immediate)
                }
            },
            X86::Fma { double, negate_product, negate_addend } => {
                let byte =
                    VFMADD132PS.byte + 4 * u8::from(negate_product) + 2 * u8::from(negate_addend);
                self.fma(Opcode { byte, ..VFMADD132PS.w(double) }, result, sources);
            }
            X86::Load(opcode, elements) => {
                let address = self.address(elements);
                self.asm.vex(opcode, result, 0, address, 0);
                if self.prefetches && starts_line(op) {
                    const PREFETCH_T1: ([u8; 2], u8) = ([0x0f, 0x18], 2);
                    let ahead = self
                        .address(Elements { offset: elements.offset + PREFETCH_BYTES, ..elements });
                    self.asm.integer(false, &PREFETCH_T1.0, PREFETCH_T1.1, ahead, &[]);
                }
            }
            X86::Store(bytes, elements) => {
                let whole = if self.streaming { VMOVNTPS } else { VMOVUPS_STORE };
                let opcode = match bytes {
                    8 => VMOVQ_STORE,
                    16 => whole.xmm(),
                    _ => whole,
                };
                let address = self.address(elements);
                self.asm.vex(opcode, register(a), 0, address, 0);
            }
            X86::Gather { double, table } => {
                let (opcode, scale) = if double { (VPGATHERQQ, 8) } else { (VPGATHERDD, 4) };
                self.asm.lea(RAX, Operand::Pool(table));
                self.asm.vex(VPCMPEQD, spare, spare, Operand::Register(spare), 0);
                let entries =
                    Operand::Memory { base: RAX, index: Some((register(a), scale)), offset: 0 };
                self.gather(opcode, result, spare, entries);
            }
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
                self.asm.vex(VMOVUPS, spare, 0, a, 0);
                let elements = self.element(base, register(b), if double { 8 } else { 4 });
                self.gather(if double { VPGATHERDQ } else { VPGATHERDD }, result, spare, elements);
            }
            X86::ReadUniform { broadcast, buffer, size, zeros } => {
                self.uniform_address(buffer, size, register(a), register(b), zeros);
                self.asm.vex(broadcast, result, 0, at(RAX, 0), 0);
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
                self.asm.vex(broadcast, result, 0, element, 0);
            }
            X86::EachLane { access, base, ty } => self.each_lane(access, base, ty, register(a)),
            X86::LoadIndexed(slot) => {
                let address = self.indexed_slot(slot, register(a));
                self.asm.vex(VMOVUPS, result, 0, address, 0);
            }
            X86::StoreIndexed(slot) => {
                let address = self.indexed_slot(slot, register(a));
                self.asm.vex(VMOVUPS_STORE, register(b), 0, address, 0);
            }
            X86::Fill { first, count } => self.fill(first, count, register(a)),
            X86::CallHost(function) => self.call_host(function),
            X86::TestAny => {
                self.asm.vex(VTESTPS, register(a), 0, a, 0);
                return Some(Condition::NotZero);
            }
            X86::NextGroup(lanes) => {
                self.asm.alu_immediate(Alu::Add, INDEX, lanes.into());
                self.asm.alu(Alu::Cmp, INDEX, Operand::Register(END));
                return Some(Condition::Below);
            }
        }
        None
    }

    /// Picks the operand order that overwrites whichever source shares the result's register.
    fn fma(&mut self, opcode_132: Opcode, result: u8, [mut a, mut b, c]: [Operand; 3]) {
        let target = Operand::Register(result);
        if b == target || a != target && in_memory(b) {
            (a, b) = (b, a);
        }
        if a != target && c != target {
            self.asm.vex(VMOVUPS, result, 0, a, 0);
            a = target;
        }
        let (order, second, third) = match () {
            _ if a != target => (0x20, b, a),
            _ if in_memory(b) => (0x00, c, b),
            _ => (0x10, b, c),
        };
        self.asm.vex(
            Opcode { byte: opcode_132.byte + order, ..opcode_132 },
            result,
            register(second),
            third,
            0,
        );
    }

    fn broadcast(&mut self, result: u8, general: u8) {
        self.asm.vex(VMOVD, result, 0, Operand::Register(general), 0);
        self.asm.vex(VPBROADCASTD, result, 0, Operand::Register(result), 0);
    }

    /// Lanes outside `mask` become zero, and so does `mask`.
    fn gather(&mut self, opcode: Opcode, result: u8, mask: u8, elements: Operand) {
        self.asm.vex(VXORPS, result, result, Operand::Register(result), 0);
        self.asm.vex(opcode, result, mask, elements, 0);
    }

    /// The register with a parameter's pointer, which is `rax` if it has none of its own.
    pub(super) fn pointer(&mut self, param: ParamId) -> u8 {
        self.arrays[param.index()].unwrap_or_else(|| {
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
    asm.vex(VMXCSR, 2, 0, from, 0);
}

pub(super) fn store_control(asm: &mut Assembler, to: Operand) {
    asm.vex(VMXCSR, 3, 0, to, 0);
}
