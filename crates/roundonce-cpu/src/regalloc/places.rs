//! Which value is in which register or slot, and the moves that change it.

use super::liveness::NEVER;
use super::{Place, Step};
use crate::machine::{Class, Listing, PerClass, VReg};

/// A set of registers, one bit each.
pub(super) type Registers = u64;

#[derive(Clone, Copy)]
pub(super) struct Value {
    pub class: Class,
    pub next_use: u32,
    pub register: Option<u8>,
    /// Its slot or its place in the pool.
    pub home: Option<Place>,
    /// Whether the home holds it on every path to here.
    pub saved: bool,
    /// The register that it must end up in at the end of a region.
    pub wish: Option<u8>,
    /// Whether its slot outlives it, as the state of a region.
    pub pinned: bool,
}

pub(super) struct Places<O> {
    pub steps: Vec<Step<O>>,
    /// The position of the current instruction.
    pub now: u32,
    pub free: Registers,
    pub occupants: Vec<Option<VReg>>,
    pub slot_count: u32,
    /// The registers of each class.
    members: [Registers; 2],
    values: Vec<Value>,
    free_slots: Vec<u32>,
}

impl<O: Copy> Places<O> {
    pub fn new(
        code: &Listing<O>,
        [vectors, masks]: PerClass,
        first_use: Vec<u32>,
        first_slot: u32,
    ) -> Self {
        let value = |(register, next_use)| {
            let home = code.pool_offset(register).map(Place::Constant);
            Value {
                class: code.class(register),
                next_use,
                register: None,
                home,
                saved: home.is_some(),
                wish: None,
                pinned: false,
            }
        };
        let members = [(1 << vectors) - 1, ((1 << masks) - 1) << vectors];
        Self {
            steps: Vec::with_capacity(code.insts.len() + 32),
            now: 0,
            free: members[0] | members[1],
            members,
            occupants: vec![None; vectors + masks],
            slot_count: first_slot,
            values: code.registers().zip(first_use).map(value).collect(),
            free_slots: Vec::new(),
        }
    }

    pub fn value(&mut self, value: VReg) -> &mut Value {
        &mut self.values[value.index()]
    }

    pub fn class(&self, value: VReg) -> Class {
        self.values[value.index()].class
    }

    pub fn members(&self, class: Class) -> Registers {
        self.members[class as usize]
    }

    /// The free registers that could hold `value`.
    pub fn free_for(&self, value: VReg) -> Registers {
        self.free & self.members(self.class(value))
    }

    pub fn register_bit(&self, value: VReg) -> Registers {
        self.values[value.index()].register.map_or(0, |register| 1 << register)
    }

    pub fn place(&self, value: VReg) -> Place {
        let value = self.values[value.index()];
        value.register.map(Place::Register).or(value.home).expect("a live value is somewhere")
    }

    /// Records that a free register now holds `value`.
    pub fn assign(&mut self, value: VReg, register: u8) {
        self.value(value).register = Some(register);
        self.occupants[usize::from(register)] = Some(value);
        self.free &= !(1 << register);
    }

    /// Records that `value` is no longer in a register.
    pub fn unassign(&mut self, value: VReg) {
        if let Some(register) = self.value(value).register.take() {
            self.occupants[usize::from(register)] = None;
            self.free |= 1 << register;
        }
    }

    /// Frees the register and the slot of each value that has no further use.
    pub fn release_dead(&mut self, values: &[VReg]) {
        for &id in values {
            let value = *self.value(id);
            if value.next_use == NEVER {
                self.unassign(id);
                if let (Some(Place::Slot(slot)), false) = (value.home, value.pinned) {
                    self.free_slots.push(slot);
                    self.value(id).home = None;
                }
            }
        }
    }

    fn new_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or_else(|| {
            self.slot_count += 1;
            self.slot_count - 1
        })
    }

    fn evict(&mut self, id: VReg) {
        let value = *self.value(id);
        if let (Some(register), false) = (value.register, value.saved) {
            let slot =
                if let Some(Place::Slot(slot)) = value.home { slot } else { self.new_slot() };
            self.steps.push(Step::Spill { slot, register });
            *self.value(id) = Value { home: Some(Place::Slot(slot)), saved: true, ..value };
        }
        self.unassign(id);
    }

    pub fn evict_all(&mut self, among: Registers, mut leaves: impl FnMut(VReg) -> bool) {
        for register in (0..self.occupants.len()).filter(|register| among >> register & 1 != 0) {
            if let Some(value) = self.occupants[register].filter(|&value| leaves(value)) {
                self.evict(value);
            }
        }
    }

    /// A free register outside `locked`; makes one if need be.
    pub fn vacate(&mut self, class: Class, locked: Registers) -> u8 {
        let locked = locked | !self.members(class);
        if self.free & !locked == 0 {
            let unlocked = self.occupants.iter().enumerate().filter(|(i, _)| locked >> i & 1 == 0);
            let cheapness = |id: &VReg| {
                let value = &self.values[id.index()];
                u64::from(value.next_use.saturating_sub(self.now))
                    << if value.saved { 2 } else { 0 }
            };
            let victim = unlocked.filter_map(|(_, &value)| value).max_by_key(cheapness);
            self.evict(victim.expect("no instruction needs every register"));
        }
        (self.free & !locked).trailing_zeros() as u8
    }

    /// The register of `value`; loads it into one outside `locked` if need be.
    pub fn fetch(&mut self, value: VReg, locked: Registers) -> u8 {
        self.value(value).register.unwrap_or_else(|| {
            let register = self.vacate(self.class(value), locked);
            self.steps.push(Step::Load { register, from: self.place(value) });
            self.assign(value, register);
            register
        })
    }

    /// Makes all the moves, each `(to, from)`, as if at once. A register that none names may be overwritten.
    pub fn shuffle(&mut self, mut moves: Vec<(Place, Place)>) {
        let bit = |place| if let Place::Register(register) = place { 1 << register } else { 0 };
        let vectors = self.members(Class::Vector);
        let spare = moves.iter().fold(vectors, |spare, &(to, from)| spare & !(bit(to) | bit(from)));
        moves.retain(|(to, from)| to != from);
        let mut borrowed = Vec::new();
        while !moves.is_empty() {
            let unread = |&(to, _): &(Place, Place)| moves.iter().all(|&(_, from)| from != to);
            if let Some(position) = moves.iter().position(unread) {
                let (to, from) = moves.swap_remove(position);
                self.copy(to, from);
            } else {
                // Only cycles are left: set one value aside.
                let blocked = moves[0].0;
                let aside = if spare != 0 && vectors & bit(blocked) != 0 {
                    Place::Register(spare.trailing_zeros() as u8)
                } else {
                    let slot = self.new_slot();
                    borrowed.push(slot);
                    Place::Slot(slot)
                };
                self.copy(aside, blocked);
                moves.iter_mut().filter(|pair| pair.1 == blocked).for_each(|pair| pair.1 = aside);
            }
        }
        self.free_slots.append(&mut borrowed);
    }

    fn copy(&mut self, to: Place, from: Place) {
        match (to, from) {
            (Place::Register(register), _) => self.steps.push(Step::Load { register, from }),
            (Place::Slot(slot), Place::Register(register)) => {
                self.steps.push(Step::Spill { slot, register })
            }
            _ => {
                let (aside, register) = (self.new_slot(), Place::Register(0));
                for (to, from) in [
                    (Place::Slot(aside), register),
                    (register, from),
                    (to, register),
                    (register, Place::Slot(aside)),
                ] {
                    self.copy(to, from);
                }
                self.free_slots.push(aside);
            }
        }
    }
}
