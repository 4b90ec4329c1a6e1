//! Register allocation in one forward pass.
//!
//! When registers run out, the value that is needed last leaves. A region puts every value back
//! where it was at the region's start, so a skipped region costs nothing, and a cold one does its
//! saving on the cold side.

mod liveness;
mod places;
mod regions;

use crate::machine::{Class, Inst, Listing, Operation, PerClass, VReg};
use liveness::{Liveness, NEVER};
use places::{Places, Registers};

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Register(u8),
    /// A vector-sized slot of the frame.
    Slot(u32),
    /// An offset in the pool.
    Constant(u32),
}

/// A position in one function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label(pub u32);

/// An instruction with its registers assigned. Only a test changes what a jump sees.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step<O> {
    Op {
        op: O,
        result: u8,
        spare: u8,
        sources: [Place; 3],
    },
    Load {
        register: u8,
        from: Place,
    },
    Spill {
        slot: u32,
        register: u8,
    },
    Label(Label),
    /// A label that is jumped to often.
    LoopStart(Label),
    Jump(Label),
    /// Jumps if the outcome of the last test is this one.
    JumpIf(bool, Label),
    Call(usize),
    Return,
}

/// A value in memory gets a register if one is free and it is used again this soon.
const SOON: u32 = 12;

/// Allocates one function. Its slots start at `slots`, which it advances; calls exchange values
/// through the first slots of the frame.
pub(crate) fn allocate<O: Operation>(
    code: &Listing<O>,
    registers: PerClass,
    slots: &mut u32,
) -> Vec<Step<O>> {
    let mut liveness = Liveness::of(code);
    let places = Places::new(code, registers, std::mem::take(&mut liveness.first_use), *slots);
    let mut allocator =
        Allocator { places, liveness, open: Vec::new(), cold: Vec::new(), labels: 0 };
    for (position, inst) in code.insts.iter().enumerate() {
        if allocator.liveness.needed[position] {
            allocator.places.now = position as u32;
            allocator.inst(code, inst);
        }
    }
    *slots = allocator.places.slot_count;
    let mut steps = allocator.places.steps;
    steps.push(Step::Return);
    steps.append(&mut allocator.cold);
    steps
}

struct Allocator<O> {
    places: Places<O>,
    liveness: Liveness,
    open: Vec<regions::Open<O>>,
    cold: Vec<Step<O>>,
    labels: u32,
}

impl<O: Operation> Allocator<O> {
    fn inst(&mut self, code: &Listing<O>, inst: &Inst<O>) {
        match inst {
            Inst::Op { op, result, sources } => self.operation(*op, *result, sources),
            Inst::Begin { region, end, sources, state } => {
                self.begin(*region, sources, state, code.insts[*end as usize].sources());
            }
            Inst::End { sources, state } => self.end(sources, state),
            Inst::Export { position, source } => {
                self.advance(&[*source]);
                let register = self.places.fetch(*source, 0);
                self.places.steps.push(Step::Spill { slot: *position, register });
                self.places.release_dead(&[*source]);
            }
            Inst::Import { position, result } => {
                self.advance(&[*result]);
                let register = self.places.vacate(code.class(*result), 0);
                self.places.steps.push(Step::Load { register, from: Place::Slot(*position) });
                self.places.assign(*result, register);
            }
            Inst::Clobber => self.places.evict_all(Registers::MAX, |_| true),
            Inst::Call(function) => {
                self.places.evict_all(Registers::MAX, |_| true);
                self.places.steps.push(Step::Call(*function));
            }
        }
    }

    /// Moves the next use of each value past the current instruction.
    fn advance(&mut self, values: &[VReg]) {
        for &value in values {
            self.places.value(value).next_use = self.next_use();
        }
    }

    fn next_use(&mut self) -> u32 {
        self.liveness.next_uses.pop().expect("one for each operand")
    }

    fn operation(&mut self, op: O, result: Option<VReg>, sources: &[VReg]) {
        self.advance(sources);
        let places = &mut self.places;
        let mut locked = sources.iter().fold(0, |mask, &source| mask | places.register_bit(source));
        let in_memory = (0..sources.len()).rev().find(|&position| {
            let value = *places.value(sources[position]);
            let worth_loading = value.next_use - places.now <= SOON
                && places.free_for(sources[position]).count_ones() > 1;
            value.register.is_none() && op.reads_memory_at(position) && !worth_loading
        });
        for (position, &source) in sources.iter().enumerate() {
            if in_memory != Some(position) {
                locked |= 1 << places.fetch(source, locked);
            }
        }
        let mut operands = [Place::Register(0); 3];
        operands.iter_mut().zip(sources).for_each(|(place, &source)| *place = places.place(source));

        if let Some(position) = op.low_source()
            && let from @ Place::Register(16..) = operands[position]
        {
            let register = places.vacate(Class::Vector, locked | Registers::MAX << 16);
            places.steps.push(Step::Load { register, from });
            operands[position] = Place::Register(register);
            locked |= 1 << register;
        }

        let (mut register, mut spare) = (0, 0);
        if op.needs_spare() {
            let has_masks = places.members(Class::Mask) != 0;
            spare = places.vacate(if has_masks { Class::Mask } else { Class::Vector }, locked);
            if let Some(result) = result {
                register = places.vacate(places.class(result), locked | 1 << spare);
            }
        } else if let Some(result) = result {
            let mut reusable = 0;
            for (position, &source) in sources.iter().enumerate() {
                if places.value(source).next_use == NEVER && op.may_overwrite(position) {
                    reusable |= places.register_bit(source) & places.members(places.class(result));
                }
            }
            let candidates = if op.overwrites_source() && reusable != 0 {
                reusable
            } else {
                reusable | places.free
            };
            register = match places.value(result).wish {
                Some(wish) if candidates & 1 << wish != 0 => wish,
                _ if reusable != 0 => reusable.trailing_zeros() as u8,
                _ => places.vacate(places.class(result), locked),
            };
        }
        // Only now, so that nothing above spills over a source that is read from its slot.
        places.release_dead(sources);
        places.steps.push(Step::Op { op, result: register, spare, sources: operands });
        if let Some(result) = result {
            self.advance(&[result]);
            self.places.assign(result, register);
        }
    }
}
