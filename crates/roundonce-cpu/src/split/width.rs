//! Chooses how many slices a group has.
//!
//! The slices of a group are independent, so more of them hide more latency, until their values no
//! longer fit in the registers.

use super::shape::{Shape, Shapes};
use roundonce_ir::{Block, Function, Inst, Kind, Likelihood};

/// Beyond this many vector operations in the loop, a wider group only costs instruction cache.
const LARGEST_BODY: usize = 4096;

pub(super) fn slices(function: &Function, shapes: &Shapes, registers: usize) -> usize {
    let mut scan =
        Scan { shapes, live: vec![false; function.value_count()], now: 0, most: 0, size: 0 };
    scan.block(&function.body);
    // A few spills cost less than the idle time of a narrower group.
    let size = scan.size;
    let fits = |slices: usize, pressure: usize| {
        slices * pressure <= registers + registers / 4 && slices * size <= LARGEST_BODY
    };
    if let Some(slices) = [4, 2].into_iter().find(|&slices| fits(slices, scan.most)) {
        return slices;
    }
    // The time goes into the innermost loops, and what they do not use can wait in memory.
    let mut loops = Vec::new();
    innermost_loops(&function.body, &mut loops);
    let mut pressure = |body: &&Block| {
        scan.most = 0;
        scan.block(body);
        body.walk(&mut |inst| scan.set_live(&inst.args, false));
        scan.most
    };
    if !loops.is_empty() && loops.iter().all(|body| fits(2, pressure(body))) { 2 } else { 1 }
}

fn hot_blocks(inst: &Inst) -> &[Block] {
    &inst.blocks[usize::from(inst.kind == Kind::If(Likelihood::Cold))..]
}

fn innermost_loops<'a>(block: &'a Block, found: &mut Vec<&'a Block>) {
    for inst in &block.insts {
        let before = found.len();
        hot_blocks(inst).iter().for_each(|inner| innermost_loops(inner, found));
        if inst.kind == Kind::Loop && found.len() == before {
            found.push(&inst.blocks[0]);
        }
    }
}

/// A backward walk over the hot code that counts the registers of one slice.
struct Scan<'a> {
    shapes: &'a Shapes<'a>,
    live: Vec<bool>,
    now: usize,
    most: usize,
    size: usize,
}

impl Scan<'_> {
    fn set_live(&mut self, values: &[roundonce_ir::Value], live: bool) {
        for &value in values {
            let shape = self.shapes.get(value);
            if shape != Shape::Uniform
                && std::mem::replace(&mut self.live[value.index()], live) != live
            {
                let registers = shape.registers(1);
                self.now = if live { self.now + registers } else { self.now - registers };
                self.size += if live { registers } else { 0 };
            }
        }
        self.most = self.most.max(self.now);
    }

    fn block(&mut self, block: &Block) {
        self.set_live(&block.yields, true);
        for inst in block.insts.iter().rev() {
            self.set_live(&inst.results, false);
            hot_blocks(inst).iter().for_each(|inner| self.block(inner));
            self.set_live(&inst.args, true);
        }
        self.set_live(&block.params, false);
    }
}
