//! Chooses how many slices a group has.
//!
//! The slices of a group are independent, so more of them hide more latency, until their values no
//! longer fit in the registers.

use super::shape::{Shape, Shapes};
use roundonce_ir::{Block, Function, Kind, Likelihood};

/// Beyond this many vector operations in the loop, a wider group only costs instruction cache.
const LARGEST_BODY: usize = 4096;

pub(super) fn slices(function: &Function, shapes: &Shapes, registers: usize) -> usize {
    let mut scan =
        Scan { shapes, live: vec![false; function.value_count()], now: 0, most: 0, size: 0 };
    scan.block(&function.body);
    // A few spills cost less than the idle time of a narrower group.
    let fits = |slices: usize| {
        slices * scan.most <= registers + registers / 4 && slices * scan.size <= LARGEST_BODY
    };
    [4, 2].into_iter().find(|&slices| fits(slices)).unwrap_or(1)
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
            let hot = usize::from(inst.kind == Kind::If(Likelihood::Cold));
            inst.blocks[hot..].iter().for_each(|inner| self.block(inner));
            self.set_live(&inst.args, true);
        }
        self.set_live(&block.params, false);
    }
}
