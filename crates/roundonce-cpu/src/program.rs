//! A whole module as machine instructions with their registers assigned.

use crate::isa::Isa;
use crate::machine::{Operation, Pool};
use crate::regalloc::{self, Step};
use crate::split;
use roundonce_ir::{Kind, Module};
use std::ops::Range;

pub(crate) struct Program<O> {
    /// Runs whole groups from the current index up to the end, and at least one.
    pub kernel: Vec<Step<O>>,
    /// The module's functions, each for one slice; empty where nothing calls it.
    pub functions: Vec<Vec<Step<O>>>,
    /// The invocations in a group, a power of two.
    pub lanes: usize,
    /// The vector-sized slots in the frame. Nothing recurses, so all functions share one frame.
    pub slots: u32,
    /// The most cursors that a loop has.
    pub cursors: usize,
    pub pool: Pool,
}

impl<O: Operation> Program<O> {
    pub fn new<I: Isa<Op = O>>(module: &Module) -> Self {
        let (mut pool, registers) = (Pool::default(), [I::REGISTERS, I::MASK_REGISTERS]);
        let (listing, slices, mut slots) = split::kernel::<I>(module, &mut pool);
        let (kernel, cursors) =
            (regalloc::allocate(&listing, registers, &mut slots), listing.cursors);
        let mut functions = Vec::new();
        for (function, called) in module.functions.iter().zip(called(module)) {
            let listing = called.then(|| split::function::<I>(module, function, &mut pool));
            let steps = listing.map(|listing| regalloc::allocate(&listing, registers, &mut slots));
            functions.push(steps.unwrap_or_default());
        }
        Self { kernel, functions, lanes: slices * I::SLICE, slots, cursors, pool }
    }
}

impl<O> Program<O> {
    /// The steps of the loop over groups, whose cold blocks follow its return.
    pub fn instructions(&self) -> usize {
        let from_loop = self.kernel.iter().skip_while(|step| !matches!(step, Step::LoopStart(_)));
        from_loop.take_while(|step| !matches!(step, Step::Return)).count()
    }
}

/// Which functions the kernel reaches.
fn called(module: &Module) -> Vec<bool> {
    let mut called = vec![false; module.functions.len()];
    for position in (0..=called.len()).rev() {
        if called.get(position).is_none_or(|&reached| reached) {
            module.functions.get(position).unwrap_or(&module.kernel).body.walk(&mut |inst| {
                if let Kind::Call(callee) = inst.kind {
                    called[callee.index()] = true;
                }
            });
        }
    }
    called
}

/// Encoded code, followed by its constants. The ordinary entry is at its start.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub bytes: Vec<u8>,
    /// Where the instructions end.
    pub code_size: usize,
    /// Where the constants start.
    pub pool_start: usize,
    /// Where the table of unwind data is, after the constants. Only code for Windows on x86-64 has one.
    pub function_table: Range<usize>,
    /// An entry whose stores bypass the cache, for outputs aligned to [`Self::ALIGNMENT`].
    pub streaming_entry: Option<usize>,
    /// An entry for several rows of at least a group, from invocation 0. Its arguments are followed
    /// by their pitches and the count of rows, and it changes those.
    pub rows_entry: Option<usize>,
    /// The size of the `scratch` argument.
    pub scratch_bytes: usize,
    /// The invocations in a group.
    pub lanes: usize,
    /// What [`Program::instructions`] counts.
    pub instructions: usize,
}

impl Image {
    /// A cache line.
    pub const ALIGNMENT: usize = 64;
}
