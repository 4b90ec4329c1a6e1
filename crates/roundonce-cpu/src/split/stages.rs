//! The order in which the slices of a group go through long straight code.
//!
//! A processor overlaps only as many waiting instructions as its scheduler holds, about 64, so a
//! long chain leaves it idle unless several run side by side. Where the registers hold too few
//! chains, the code is cut into short stages. Each slice goes through a stage in turn, with its
//! values in memory in between, and the scheduler sees the same stage of several slices at once.

use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::Isa;
use crate::machine::Parts;
use roundonce_ir::{Block, Inst, Kind, Op, Rounding};
use rustc_hash::FxHashMap;

/// The instructions in a stage: at least this many, and at most twice as many.
const SHORTEST_STAGE: usize = 8;
/// The most instructions of a fold that one register goes through before the next.
const LONGEST_RUN: usize = 32;

impl<I: Isa> Splitter<'_, '_, I> {
    pub(super) fn in_stages(&mut self, mut insts: &[&Inst]) {
        // A slice of wide values is two chains, and one of narrow values only one.
        let is_wide =
            |inst: &&Inst| inst.results.iter().any(|&it| self.shapes.get(it) == Shape::Wide);
        let shortest = if insts.iter().any(is_wide) { SHORTEST_STAGE } else { SHORTEST_STAGE / 2 };
        let mut last_uses = FxHashMap::default();
        for (position, inst) in insts.iter().enumerate() {
            last_uses.extend(inst.args.iter().map(|&arg| (arg, insts.len() - position)));
        }
        while let Some(first) = insts.first() {
            let most = insts.iter().take(2 * shortest + 1);
            let mut length = most.take_while(|inst| self.is_separable(inst)).count();
            if length == 0 {
                self.inst(first);
                insts = &insts[1..];
                continue;
            }
            if length > 2 * shortest {
                // Cut where the fewest registers for each instruction have to be saved.
                let saved = |&length: &usize| {
                    let results = insts[..length].iter().map(|inst| inst.results[0]);
                    let kept = results.filter(|result| {
                        last_uses.get(result).is_none_or(|&left| left <= insts.len() - length)
                    });
                    1024 * kept.map(|value| self.shapes.get(value).registers(1)).sum::<usize>()
                        / length
                };
                length = (shortest..length).min_by_key(saved).expect("a length");
            }
            self.stage(&insts[..length]);
            insts = &insts[length..];
        }
    }

    /// The state of a loop that folds a buffer leaves few registers, and would wait for memory if
    /// it were spilled. So its 64-bit operations go a register at a time, with fewer temporaries.
    pub(super) fn loop_body(&mut self, body: &Block) -> Vec<Vector> {
        let (mut insts, mut folds) = (&body.insts[..], false);
        while let Some(first) = insts.first() {
            let most = insts.iter().take(if folds { LONGEST_RUN } else { 0 });
            let length = most.take_while(|inst| self.is_wide(inst)).count();
            if length == 0 {
                self.inst(first);
                folds |= matches!(first.kind, Kind::Read(_))
                    && self.offsets.contains_key(&first.args[1]);
            } else {
                self.by_register(&insts[..length]);
            }
            insts = &insts[length.max(1)..];
        }
        body.yields.iter().map(|&value| self.vector(value)).collect()
    }

    /// Whether each register of a wide result depends only on the same one of each operand.
    fn is_wide(&self, inst: &Inst) -> bool {
        matches!(inst.kind, Kind::Op(op) if !matches!(op, Op::Cast(..)))
            && self.is_separable(inst)
            && self.shapes.get(inst.results[0]) == Shape::Wide
            && inst.args.iter().all(|&arg| self.shapes.get(arg) != Shape::Narrow)
    }

    fn by_register(&mut self, insts: &[Inst]) {
        for part in 0..Shape::Wide.registers(self.slices) {
            for inst in insts {
                let Kind::Op(op) = inst.kind else { unreachable!("only operations are wide") };
                let register = |&arg| {
                    let Vector { shape, parts } = self.vector(arg);
                    parts[if shape == Shape::Uniform { 0 } else { part }]
                };
                let args: Parts = inst.args.iter().map(register).collect();
                let ty = self.function.ty(inst.args[args.len() - 1]);
                let empty = Vector { shape: Shape::Wide, parts: Parts::new() };
                let result = self.vectors[inst.results[0].index()].get_or_insert(empty);
                result.parts.push(I::operate(&mut self.code, op, ty, &args));
            }
        }
    }

    /// Whether it costs nothing to run an instruction for one slice at a time.
    fn is_separable(&self, inst: &Inst) -> bool {
        match inst.kind {
            Kind::Op(op) => {
                let ty = self.function.ty(inst.args[inst.args.len() - 1]);
                I::rounding_state(op, ty) == Rounding::NearestEven
            }
            Kind::Lookup(_) => true,
            _ => false,
        }
    }

    fn stage(&mut self, insts: &[&Inst]) {
        let slices = std::mem::replace(&mut self.slices, 1);
        for slice in 0..slices {
            self.only_slice = Some(slice);
            for inst in insts {
                if slice == 0 || self.shapes.get(inst.results[0]) != Shape::Uniform {
                    self.inst(inst);
                }
            }
        }
        (self.slices, self.only_slice) = (slices, None);
    }
}
