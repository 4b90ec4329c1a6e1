//! Chooses how many slices a group has.
//!
//! The slices of a group are independent, so more of them hide more latency, until their values no
//! longer fit in the registers. Long straight code goes further, in [stages](super::stages).

use super::shape::{Shape, Shapes};
use crate::isa::Isa;
use crate::machine::{Class, PerClass};
use roundonce_ir::{Block, DType, Function, Inst, Kind, Likelihood, Module};

/// Beyond this many vector operations in the loop, a wider group only costs instruction cache.
const LARGEST_BODY: usize = 4096;

/// With fewer vector operations for a slice, the processor overlaps the groups by itself.
const SHORTEST_STAGED: usize = 32;
/// The same with 64-bit arrays, which take twice the registers, unless there are tables to wait for.
const SHORTEST_STAGED_WIDE: usize = 128;

/// The registers that a tile's operands take beside its sums.
const TILE_OPERANDS: usize = 4;

pub(super) struct Group {
    pub slices: usize,
    pub staged: bool,
}

pub(super) fn group<I: Isa>(module: &Module, shapes: &Shapes) -> Group {
    let function = &module.kernel;
    let mut scan = Scan {
        function,
        shapes,
        class: super::class::<I>,
        live: vec![false; function.value_count()],
        now: [0; 2],
        most: [0; 2],
        size: 0,
    };
    scan.block(&function.body);
    let size = scan.size;
    let mut loops = Vec::new();
    innermost_loops(&function.body, &mut loops);
    let tile = loops.iter().map(|body| tile_registers(body, shapes)).max().unwrap_or(0);
    let live = if is_straight(&function.body) { I::STRAIGHT_REGISTERS } else { I::LIVE_REGISTERS };
    let fits = |slices: usize, [vectors, masks]: PerClass| {
        slices * tile + TILE_OPERANDS <= I::REGISTERS
            && slices * vectors <= live
            && slices * masks <= 2 * I::MASK_REGISTERS
            && slices * size <= LARGEST_BODY
    };
    let wide = module.params.iter().any(|param| param.role.is_stream() && param.ty.bits() == 64);
    let (shortest, most) = match wide && module.tables.is_empty() {
        true => (SHORTEST_STAGED_WIDE, 2),
        false => (SHORTEST_STAGED, 4),
    };
    // Spills and copies add half as much again, and the whole should fit the cache of decoded instructions.
    let slices = if 2 * most * size <= LARGEST_BODY { most } else { 2 };
    if I::RUNS_IN_STAGES
        && !fits(4, scan.most)
        && (shortest..=LARGEST_BODY / slices).contains(&size)
        && is_straight(&function.body)
    {
        return Group { slices, staged: true };
    }
    if let Some(slices) = [4, 2].into_iter().find(|&slices| fits(slices, scan.most)) {
        return Group { slices, staged: false };
    }
    // The time goes into the innermost loops, and what they do not use can wait in memory.
    let mut pressure = |body: &&Block| {
        scan.most = [0; 2];
        scan.block(body);
        body.walk(&mut |inst| scan.set_live(&inst.args, false));
        scan.most
    };
    let doubles = !loops.is_empty() && loops.iter().all(|body| fits(2, pressure(body)));
    Group { slices: if doubles { 2 } else { 1 }, staged: false }
}

/// The registers of one slice's state, if the loop is a register-blocked tile: it takes several
/// elements that all lanes share in each round. A spill would then cost more than a wider group gains.
fn tile_registers(body: &Block, shapes: &Shapes) -> usize {
    let is_shared = |inst: &&Inst| {
        matches!(inst.kind, Kind::Read(_)) && shapes.get(inst.results[0]) == Shape::Uniform
    };
    let state = body.params.iter().map(|&it| shapes.get(it)).filter(|&it| it != Shape::Uniform);
    if body.insts.iter().filter(is_shared).count() < 2 {
        0
    } else {
        state.map(|it| it.registers(1)).sum()
    }
}

/// Whether the hot code has no branch, loop, call or indexed access.
fn is_straight(block: &Block) -> bool {
    block.insts.iter().all(|inst| match inst.kind {
        Kind::Op(_) | Kind::Lookup(_) | Kind::Load(_) | Kind::Store(_) | Kind::Index => true,
        Kind::If(Likelihood::Cold) => is_straight(&inst.blocks[1]),
        _ => false,
    })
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
    function: &'a Function,
    shapes: &'a Shapes<'a>,
    class: fn(DType) -> Class,
    live: Vec<bool>,
    now: PerClass,
    most: PerClass,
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
                let now = &mut self.now[(self.class)(self.function.ty(value)) as usize];
                *now = if live { *now + registers } else { *now - registers };
                self.size += if live { registers } else { 0 };
            }
        }
        self.most = [0, 1].map(|class| self.most[class].max(self.now[class]));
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
