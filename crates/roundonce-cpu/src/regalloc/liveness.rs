//! When each register is needed next, and what each loop needs.

use crate::machine::{Inst, Listing, PerClass, Region, VReg};
use rustc_hash::FxHashMap;

/// The next use of a register that has none.
pub(super) const NEVER: u32 = u32::MAX;

/// A use in a nested loop counts for this many.
const INNER_LOOP_WEIGHT: u32 = 8;

#[derive(Default)]
pub(super) struct LoopNeeds {
    /// What the loop reads but does not define, the most used first, with that count. Uses in
    /// cold code do not count.
    pub invariants: Vec<(VReg, u32)>,
    /// The most registers that its own values take at once, outside cold code.
    pub pressure: PerClass,
}

pub(super) struct Liveness {
    /// Whether each instruction is needed at all.
    pub needed: Vec<bool>,
    /// The first use of each constant.
    pub first_use: Vec<u32>,
    /// For each needed instruction, the next use after it of its sources, of its loop's
    /// invariants if it ends one, and of its results. A forward walk pops them in that order.
    pub next_uses: Vec<u32>,
    /// By the positions of the loop's start and of its end.
    pub loops: FxHashMap<u32, std::rc::Rc<LoopNeeds>>,
}

impl Liveness {
    pub fn of<O: Copy>(code: &Listing<O>) -> Self {
        let needed = needed(code);
        let mut regions = regions(code, &needed);
        let mut next_use = vec![NEVER; code.register_count()];
        let mut next_uses = Vec::with_capacity(3 * code.insts.len());
        let mut loops = FxHashMap::default();
        // The regions around the current instruction, each with its end, the values that live
        // through it, and the most that are live at once so far.
        let mut open: Vec<(Region, LoopNeeds, u32, PerClass, PerClass)> = Vec::new();
        let mut live = PerClass::default();
        let larger = |a: PerClass, b: PerClass| [a[0].max(b[0]), a[1].max(b[1])];

        for (position, inst) in code.insts.iter().enumerate().rev().filter(|&(i, _)| needed[i]) {
            let position = position as u32;
            let mut note = |register: VReg, use_at: u32, live: &mut PerClass| {
                let later = std::mem::replace(&mut next_use[register.index()], use_at);
                next_uses.push(later);
                if code.pool_offset(register).is_none() {
                    let live = &mut live[code.class(register) as usize];
                    *live = *live + usize::from(use_at != NEVER) - usize::from(later != NEVER);
                }
            };
            inst.results().iter().rev().for_each(|&result| note(result, NEVER, &mut live));
            if let Inst::End { .. } = inst {
                let (region, needs) = regions.pop().expect("a region for each end");
                needs
                    .invariants
                    .iter()
                    .rev()
                    .for_each(|&(value, _)| note(value, position, &mut live));
                open.push((region, needs, position, live, live));
            } else if let Inst::Begin { .. } = inst {
                let (region, mut needs, end, through, most) =
                    open.pop().expect("an end for each start");
                if region == Region::Loop {
                    needs.pressure = [most[0] - through[0], most[1] - through[1]];
                    let needs = std::rc::Rc::new(needs);
                    loops.extend([(position, needs.clone()), (end, needs)]);
                }
                if let (Some(outer), false) =
                    (open.last_mut(), region == Region::Conditional { cold: true })
                {
                    outer.4 = larger(outer.4, most);
                }
            }
            inst.sources().iter().rev().for_each(|&source| note(source, position, &mut live));
            if let Some(innermost) = open.last_mut() {
                innermost.4 = larger(innermost.4, live);
            }
        }
        Self { needed, first_use: next_use, next_uses, loops }
    }
}

/// Instruction selection leaves some results unused.
fn needed<O: Copy>(code: &Listing<O>) -> Vec<bool> {
    let mut used = vec![false; code.register_count()];
    let mut needed = vec![true; code.insts.len()];
    for (position, inst) in code.insts.iter().enumerate().rev() {
        if let Inst::Op { result: Some(result), .. } | Inst::Import { result, .. } = inst {
            needed[position] = used[result.index()];
        }
        if needed[position] {
            inst.sources().iter().for_each(|source| used[source.index()] = true);
        }
    }
    needed
}

/// Each region in the order of the ends, with its invariants if it is a loop.
fn regions<O: Copy>(code: &Listing<O>, needed: &[bool]) -> Vec<(Region, LoopNeeds)> {
    let mut finished = Vec::new();
    let mut open = Vec::new();
    // For each open loop: its start, the cold regions open inside it, and the uses so far.
    let mut loops: Vec<(u32, u32, FxHashMap<VReg, u32>)> = Vec::new();
    let count = |loops: &mut Vec<(u32, u32, FxHashMap<VReg, u32>)>, value: VReg, weight: u32| {
        if let Some((start, cold, uses)) = loops.last_mut()
            && code.position(value).is_none_or(|defined| defined < *start)
        {
            let total = uses.entry(value).or_default();
            *total = total.saturating_add(if *cold == 0 { weight } else { 0 });
        }
    };
    let cold = Region::Conditional { cold: true };
    for (position, inst) in code.insts.iter().enumerate().filter(|&(i, _)| needed[i]) {
        inst.sources().iter().for_each(|&source| count(&mut loops, source, 1));
        match *inst {
            Inst::Begin { region, .. } => {
                open.push(region);
                if region == Region::Loop {
                    loops.push((position as u32, 0, FxHashMap::default()));
                } else if let Some(innermost) = loops.last_mut() {
                    innermost.1 += u32::from(region == cold);
                }
            }
            Inst::End { .. } => {
                let (region, mut needs) =
                    (open.pop().expect("a start for each end"), LoopNeeds::default());
                if region == Region::Loop {
                    needs.invariants.extend(loops.pop().expect("this loop").2);
                    needs.invariants.sort_unstable_by_key(|&(value, uses)| (!uses, value));
                    for &(value, uses) in &needs.invariants {
                        count(&mut loops, value, uses.saturating_mul(INNER_LOOP_WEIGHT));
                    }
                } else if let Some(innermost) = loops.last_mut() {
                    innermost.1 -= u32::from(region == cold);
                }
                finished.push((region, needs));
            }
            _ => {}
        }
    }
    finished
}
