//! PTX for NVIDIA GPUs, from roundonce IR. It needs no GPU and no toolkit.
//!
//! Every float instruction names its rounding mode, because `ptxas` may fuse those that do not.
//! Signs are changed with integer instructions, because `neg` and `abs` need not keep a NaN.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod body;
mod chip;
mod inline;
mod kernel;
mod locals;
mod memory;
mod order;
mod packed;
mod select;
mod writer;

pub use chip::Chip;
pub use inline::Inline;

use roundonce_ir::{Module, passes};

/// The name of a kernel's entry.
pub const ENTRY: &str = "roundonce_kernel";

/// A PTX module with one entry.
///
/// The entry takes a 64-bit word for each parameter of the IR module, which is the address of an
/// array or the bits of a scalar, and then the number of invocations. Any one-dimensional grid
/// runs them all. Arrays are aligned to their elements.
///
/// A module with groups needs blocks of [`Module::GROUP`] threads, and a block for each group unless
/// it takes scratch memory.
#[derive(Clone, Debug)]
pub struct Code {
    lowered: Module,
    text: String,
    elements_per_thread: usize,
    scratch_bytes_per_thread: Option<usize>,
}

impl Code {
    /// Compiles a well-formed module without host calls. `fused` says whether `mul_add` rounds once.
    pub fn compile(module: &Module, fused: bool, chip: Chip) -> Self {
        Self::compile_with_scratch(module, fused, chip, usize::MAX)
    }

    /// The same, but local arrays of more than `stack_bytes` in all go to
    /// [scratch memory](Self::scratch_bytes_per_thread) instead of each thread's stack.
    pub fn compile_with_scratch(
        module: &Module,
        fused: bool,
        chip: Chip,
        stack_bytes: usize,
    ) -> Self {
        let lowered = lower(module, fused, chip);
        let scratch = Some(locals::bytes(&lowered.locals)).filter(|&bytes| bytes > stack_bytes);
        let elements_per_thread = kernel::elements_per_thread(&lowered);
        Self {
            text: kernel::module(&lowered, chip, elements_per_thread, scratch.is_some()),
            lowered,
            elements_per_thread,
            scratch_bytes_per_thread: scratch,
        }
    }

    /// The PTX.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The IR that it was selected from.
    pub fn lowered(&self) -> &Module {
        &self.lowered
    }

    /// How many consecutive invocations a thread runs at a time, if every array is aligned to 16 bytes.
    pub fn elements_per_thread(&self) -> usize {
        self.elements_per_thread
    }

    /// If the entry takes a last word, the address of scratch memory, then how many bytes that needs
    /// for each thread of the grid. It is aligned to 8 bytes, and the grid has under 2^29 threads.
    pub fn scratch_bytes_per_thread(&self) -> Option<usize> {
        self.scratch_bytes_per_thread
    }

    /// Whether the words are too many for a launch, so that the entry takes the address of a
    /// table of them in their place.
    pub fn passes_table(&self) -> bool {
        kernel::passes_table(&self.lowered)
    }
}

fn lower(module: &Module, fused: bool, chip: Chip) -> Module {
    passes::prepare(module, fused, move |op, ty| chip.is_native(op, ty))
}
