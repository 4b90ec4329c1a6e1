//! The start and the end of a conditional region or a loop.

use super::liveness::{LoopNeeds, NEVER};
use super::{Allocator, Label, Place, Step};
use crate::machine::{Class, Operation, Region, VReg};

/// A region whose end is still to come.
pub(super) struct Open<O> {
    region: Region,
    /// The start of a loop, or the join after a conditional.
    label: Label,
    /// Where each value of the state lies.
    state: Vec<Place>,
    /// What the other registers held at the start, and whether it was saved then.
    kept: Vec<(u8, VReg, bool)>,
    /// The hot code, set aside while a cold region is written.
    interrupted: Vec<Step<O>>,
}

impl<O: Operation> Allocator<O> {
    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub(super) fn begin(
        &mut self,
        region: Region,
        sources: &[VReg],
        state: &[VReg],
        next: &[VReg],
    ) {
        let needs = self.liveness.loops.get(&self.places.now).cloned();
        let source_uses: Vec<u32> = sources.iter().map(|_| self.next_use()).collect();
        // A source that lives on takes a register beside its copy, as any other value would.
        let ending = sources.iter().zip(&source_uses).filter(|it| *it.1 == NEVER).map(|it| *it.0);
        let residents =
            needs.map(|needs| self.make_room(&needs, &Vec::from_iter(ending))).unwrap_or_default();
        self.advance(state);
        for ((&source, next_use), &value) in sources.iter().zip(source_uses).zip(state) {
            self.places.value(source).next_use = next_use;
            self.copy_into(source, value);
        }
        for value in residents {
            if self.places.free_for(value) != 0 {
                self.places.fetch(value, 0);
            }
        }

        let places: Vec<Place> = state.iter().map(|&value| self.places.place(value)).collect();
        for ((&value, &next), &place) in state.iter().zip(next).zip(&places) {
            match place {
                Place::Register(register) => self.places.value(next).wish = Some(register),
                _ => self.places.value(value).pinned = true,
            }
        }
        let occupants = (0..).zip(self.places.occupants.clone());
        let kept = occupants
            .filter(|&(register, _)| !places.contains(&Place::Register(register)))
            .filter_map(|(register, value)| {
                Some((register, value?, self.places.value(value?).saved))
            })
            .collect();
        self.places.release_dead(state);

        let (label, mut interrupted) = (self.label(), Vec::new());
        match region {
            Region::Loop => self.places.steps.push(Step::LoopStart(label)),
            Region::Conditional { cold: false } => {
                self.places.steps.push(Step::JumpIf(false, label))
            }
            Region::Conditional { cold: true } => {
                let start = self.label();
                self.places.steps.extend([Step::JumpIf(true, start), Step::Label(label)]);
                interrupted = std::mem::replace(&mut self.places.steps, vec![Step::Label(start)]);
            }
        }
        self.open.push(Open { region, label, state: places, kept, interrupted });
    }

    /// Clears the registers that a loop's own values need, and names the invariants that fit beside them.
    fn make_room(&mut self, needs: &LoopNeeds, ending: &[VReg]) -> Vec<VReg> {
        let mut residents = Vec::new();
        for class in Class::ALL {
            let members = self.places.members(class);
            // One more stays free for an operand that cannot be read from memory.
            let mut room =
                (members.count_ones() as usize).saturating_sub(needs.pressure[class as usize] + 1);
            let hot = needs
                .invariants
                .iter()
                .filter(|&&(value, uses)| uses > 0 && self.places.class(value) == class);
            let before = residents.len();
            residents.extend(hot.take(room).map(|&(value, _)| value));
            room -= residents.len() - before;
            self.places.evict_all(members, |value| {
                let wanted = residents.contains(&value) || ending.contains(&value);
                let full = !wanted && room == 0;
                room = room.saturating_sub(usize::from(!wanted));
                full
            });
        }
        residents
    }

    /// Defines `value` as a copy of `source`, in its register if it ends here.
    fn copy_into(&mut self, source: VReg, value: VReg) {
        let places = &mut self.places;
        let register = match *places.value(source) {
            super::places::Value { register: Some(register), next_use: NEVER, .. } => register,
            _ => {
                let register = places.vacate(places.class(value), places.register_bit(source));
                places.steps.push(Step::Load { register, from: places.place(source) });
                register
            }
        };
        places.release_dead(&[source]);
        places.assign(value, register);
    }

    pub(super) fn end(&mut self, sources: &[VReg], state: &[VReg]) {
        let Open { region, label, state: targets, mut kept, interrupted } =
            self.open.pop().expect("an open region");
        let needs = self.liveness.loops.get(&self.places.now).cloned().unwrap_or_default();
        let invariants: Vec<VReg> = needs.invariants.iter().map(|&(value, _)| value).collect();
        self.advance(sources);
        // A loop's invariants still count as used here, so the next iteration finds them.
        kept.retain(|&(_, value, _)| self.places.value(value).next_use != NEVER);
        let restored = kept.iter().map(|&(register, value, _)| (Place::Register(register), value));
        let moves = targets.iter().copied().zip(sources.iter().copied()).chain(restored);
        let moves = moves.map(|(to, value)| (to, self.places.place(value))).collect();
        self.places.shuffle(moves);

        for value in self.places.occupants.clone().into_iter().flatten() {
            self.places.unassign(value);
        }
        for (register, value, saved) in kept {
            self.places.assign(value, register);
            self.places.value(value).saved = saved;
        }
        self.advance(&invariants);
        self.advance(state);
        for (&value, &place) in state.iter().zip(&targets) {
            if let Place::Register(register) = place {
                self.places.assign(value, register);
            } else {
                let value = self.places.value(value);
                (value.home, value.saved) = (Some(place), true);
            }
        }
        [sources, &invariants, state]
            .into_iter()
            .for_each(|values| self.places.release_dead(values));

        match region {
            Region::Loop => self.places.steps.push(Step::JumpIf(true, label)),
            Region::Conditional { cold: false } => self.places.steps.push(Step::Label(label)),
            Region::Conditional { cold: true } => {
                self.places.steps.push(Step::Jump(label));
                self.cold.append(&mut std::mem::replace(&mut self.places.steps, interrupted));
            }
        }
    }
}
