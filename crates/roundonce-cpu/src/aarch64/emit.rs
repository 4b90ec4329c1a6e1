//! Encodes the allocated steps of a function.
//!
//! | register | holds |
//! |---|---|
//! | `x0` | the table of argument pointers |
//! | `x1`, `x2` | the index of the current group, and the end |
//! | `x3`–`x11`, `x21`–`x28` | the first arrays: the current group, or the start of a buffer |
//! | `x28`–`x24` | the cursors instead, as far as the code has them |
//! | `x12`–`x17`, `v31` | scratch |
//! | `x19`, `x20` | the frame and the constants |

use super::assembler::*;
use super::opcodes::*;
use super::{Arm, Elements};
use crate::regalloc::{Place, Step};
use roundonce_ir::{Param, ParamId, Rounding};

pub(super) const ARGS: u8 = 0;
pub(super) const INDEX: u8 = 1;
pub(super) const END: u8 = 2;
pub(super) const FRAME: u8 = 19;
pub(super) const POOL: u8 = 20;
pub(super) const ARRAY_REGISTERS: [u8; 17] =
    [3, 4, 5, 6, 7, 8, 9, 10, 11, 21, 22, 23, 24, 25, 26, 27, 28];
pub(super) const SCRATCH: [u8; 4] = [12, 13, 14, 15];
/// The scratch register for the start of an array that has no register of its own.
pub(super) const POINTER: u8 = 16;
pub(super) const SPARE_VECTOR: u8 = 31;
pub(super) const SLOT: usize = 16;

/// Sets FPCR to give default NaNs and round in `mode`, with subnormals kept and no traps.
pub(super) fn set_rounding(asm: &mut Assembler, mode: Rounding) {
    const DEFAULT_NAN: usize = 1 << 25;
    let field = match mode {
        Rounding::NearestEven => 0,
        Rounding::Up => 1,
        Rounding::Down => 2,
        Rounding::TowardZero => 3,
        Rounding::NearestAway => unreachable!("lowering replaces this mode"),
    };
    asm.set(OVERFLOW, DEFAULT_NAN | field << 22);
    asm.put(WRITE_FPCR, &[OVERFLOW]);
}

pub(super) struct Emitter<'a> {
    pub asm: &'a mut Assembler,
    pub params: &'a [Param],
    pub arrays: &'a [Option<u8>],
    pub functions: &'a [Label],
}

fn register(place: Place) -> u8 {
    let Place::Register(register) = place else { unreachable!("this source is never in memory") };
    register
}

/// The cursors take the last of the [`ARRAY_REGISTERS`].
pub(super) fn cursor(number: u8) -> u8 {
    ARRAY_REGISTERS[ARRAY_REGISTERS.len() - 1 - usize::from(number)]
}

impl Emitter<'_> {
    /// Points each array's register at it.
    pub fn find_arrays(&mut self) {
        for (position, register) in self.arrays.iter().enumerate() {
            register.inspect(|&register| self.find(register, position));
        }
    }

    fn find(&mut self, register: u8, position: usize) {
        let param = self.params[position];
        self.asm.load(register, ARGS, 8 * position);
        if param.role.is_stream() {
            self.asm.scaled(ADD, register, register, INDEX, param.ty.size());
        }
    }

    /// The register with a parameter's pointer.
    pub fn pointer(&mut self, param: ParamId) -> u8 {
        self.arrays[param.index()].unwrap_or_else(|| {
            self.find(POINTER, param.index());
            POINTER
        })
    }

    pub fn steps(&mut self, steps: &[Step<Arm>]) {
        let mut labels = Vec::new();
        let mut label = |asm: &mut Assembler, id: crate::regalloc::Label| {
            labels.resize_with(labels.len().max(id.0 as usize + 1), || asm.label());
            labels[id.0 as usize]
        };
        let calls = |step: &Step<Arm>| {
            matches!(step, Step::Call(_) | Step::Op { op: Arm::CallHost(_), .. })
        };
        let calls = steps.iter().any(calls);
        if calls {
            self.asm.put(PUSH_FRAME, &[]);
        }
        let mut holds = Condition::NotEqual;
        for &step in steps {
            match step {
                Step::Op { op, result, sources, .. } => {
                    holds = self.operation(op, result, &sources, holds).unwrap_or(holds);
                }
                Step::Load { register, from } => self.fetch(register, from),
                Step::Spill { slot, register } => {
                    let offset = SLOT * slot as usize;
                    self.asm.transfer(Direction::Store, vector(register, SLOT), FRAME, offset);
                }
                Step::Label(id) | Step::LoopStart(id) => {
                    self.asm.align(if matches!(step, Step::LoopStart(_)) { 32 } else { 4 });
                    let label = label(self.asm, id);
                    self.asm.bind(label);
                }
                Step::Jump(id) => {
                    let label = label(self.asm, id);
                    self.asm.refer(B, &[], label);
                }
                Step::JumpIf(outcome, id) => {
                    let label = label(self.asm, id);
                    self.asm.jump_if(holds, outcome, label);
                }
                Step::Call(function) => self.asm.refer(BL, &[], self.functions[function]),
                Step::Return => {
                    if calls {
                        self.asm.put(POP_FRAME, &[]);
                    }
                    self.asm.put(RET, &[]);
                }
            }
        }
    }

    fn fetch(&mut self, register: u8, from: Place) {
        let (base, offset) = match from {
            Place::Register(other) => return self.asm.copy(register, other),
            Place::Slot(slot) => (FRAME, SLOT * slot as usize),
            Place::Constant(offset) => (POOL, offset as usize),
        };
        self.asm.transfer(Direction::Load, vector(register, SLOT), base, offset);
    }

    /// Returns the condition that means "holds", if the operation is a test.
    fn operation(
        &mut self,
        op: Arm,
        result: u8,
        sources: &[Place],
        holds: Condition,
    ) -> Option<Condition> {
        let source = |position: usize| register(sources[position]);
        let [first, second, ..] = SCRATCH;
        match op {
            // A source that the operation lacks is register 0, which sets no bits.
            Arm::Vector(opcode) => self.asm.put(opcode, &[result, source(0), source(1)]),
            Arm::Update(opcode) => {
                self.fetch(result, sources[0]);
                self.asm.put(opcode, &[result, source(1), source(2)]);
            }
            Arm::Select => match [0, 1, 2].map(source) {
                [mask, yes, no] if result == no => self.asm.put(BIT, &[result, yes, mask]),
                [mask, yes, no] if result == yes => self.asm.put(BIF, &[result, no, mask]),
                [mask, yes, no] => {
                    self.asm.copy(result, mask);
                    self.asm.put(BSL, &[result, yes, no]);
                }
            },
            Arm::Load(elements) => self.transfer(Direction::Load, result, elements),
            Arm::Store(elements) => self.transfer(Direction::Store, source(0), elements),
            Arm::LoadScalar(param, size) => {
                let pointer = self.pointer(param);
                self.load_copies(result, pointer, size);
            }
            Arm::Lookup(table) => self.lookup(result, table, source(0)),
            Arm::Rows { start, upper } => self.rows(start, source(0), upper),
            Arm::Pair { lane, offset } => {
                let row = SCRATCH[usize::from(lane)];
                self.asm.transfer(Direction::Load, vector(result, SLOT), row, offset.into());
            }
            Arm::Gather { base, size, first } => {
                self.gather(result, base, size.into(), first.into(), [0, 1].map(source));
            }
            Arm::ReadUniform { buffer, size, masked } => {
                self.read_uniform(result, buffer, size, source(0), masked.then(|| source(1)));
            }
            Arm::Locate { buffer, size, zeros } => {
                self.locate(buffer, size, source(0), zeros, holds)
            }
            Arm::LocateCursor { buffer, size, at } => self.locate_cursor(buffer, size.into(), at),
            Arm::ReadLocated(size) => self.load_copies(result, first, size),
            Arm::SetCursor { number, follows_group } => {
                self.set_cursor(cursor(number), source(0), follows_group)
            }
            Arm::AdvanceCursor(number, advance) => self.advance_cursor(cursor(number), advance),
            Arm::TestCursors([below, above]) => {
                self.asm.put(CMP, &[0, cursor(below), cursor(above)]);
                return Some(Condition::Below);
            }
            Arm::LoadLocated { offset, size } => {
                self.asm.transfer(
                    Direction::Load,
                    vector(result, size.into()),
                    first,
                    offset.into(),
                );
            }
            Arm::EachLane { access, base, ty } => self.each_lane(access, base, ty, source(0)),
            Arm::LoadIndexed(slot) => self.indexed_slot(Direction::Load, result, slot, source(0)),
            Arm::StoreIndexed(slot) => {
                self.indexed_slot(Direction::Store, source(1), slot, source(0))
            }
            Arm::Clear { first, count } => self.clear(first, count),
            Arm::CallHost(function) => self.call_host(function),
            Arm::GroupStart => self.asm.put(DUP, &[result, INDEX]),
            Arm::SetRounding(mode) => set_rounding(self.asm, mode),
            Arm::Remaining(most) => {
                self.asm.put(SUB.with(WIDE), &[first, END, INDEX]);
                self.asm.set(second, most.into());
                self.asm.put(CMP.with(WIDE), &[0, first, second]);
                self.asm.choose(WIDE, Condition::Below, [first, first, second]);
                self.asm.put(DUP, &[result, first]);
            }
            Arm::TestAny => {
                // As an f64, a set lane makes a NaN or a subnormal, and neither equals zero.
                self.asm.put(UMAXP.lanes(4), &[SPARE_VECTOR, source(0), source(0)]);
                self.asm.put(FCMP_ZERO, &[0, SPARE_VECTOR]);
                return Some(Condition::NotEqual);
            }
            Arm::TestGroup { lanes, whole } => {
                self.asm.add(first, INDEX, lanes.into());
                self.asm.put(CMP.with(WIDE), &[0, END, first]);
                return Some(if whole { Condition::AboveOrEqual } else { Condition::Below });
            }
            Arm::NextGroup(lanes) => {
                for (param, &register) in self.params.iter().zip(self.arrays) {
                    if let Some(register) = register.filter(|_| param.role.is_stream()) {
                        self.asm.add(register, register, usize::from(lanes) * param.ty.size());
                    }
                }
                self.asm.add(INDEX, INDEX, lanes.into());
                self.asm.put(CMP.with(WIDE), &[0, INDEX, END]);
                return Some(Condition::Below);
            }
        }
        None
    }

    fn transfer(&mut self, direction: Direction, register: u8, elements: Elements) {
        let (data, base) = (vector(register, elements.size.into()), self.pointer(elements.param));
        self.asm.transfer(direction, data, base, elements.offset.into());
    }
}
