//! The memory of one call of a kernel, and the registers that point to its arrays.
//!
//! The loop runs whole groups only. A partial one runs on padded copies in the frame, so no
//! instruction ever touches memory past the end of an array.

use crate::program::{Image, Program};
use roundonce_ir::{Param, Role};

/// Touching the stack in steps of this size lets a guard page do its work.
pub(crate) const PAGE: usize = 4096;

/// A larger frame lies in the caller's scratch memory.
const LARGEST_STACK_FRAME: usize = 32 << 10;

/// Offsets in the frame, which starts with the slots.
pub(crate) struct Frame {
    /// A padded group of each array, in whole vectors; empty for the other parameters.
    pub copies: Vec<std::ops::Range<usize>>,
    /// The table of pointers to those copies.
    pub args: usize,
    pub caller_args: usize,
    /// Up to two words of the caller's state that the entry restores.
    pub caller_state: [usize; 2],
    pub end: usize,
    size: usize,
}

impl Frame {
    pub fn new<O>(program: &Program<O>, params: &[Param], vector_bytes: usize) -> Self {
        let mut size = vector_bytes * program.slots as usize;
        let mut reserve = |bytes: usize| {
            size += bytes;
            size - bytes..size
        };
        let copy = |param: &Param| {
            let elements = if param.role.is_stream() { program.lanes } else { 0 };
            reserve((elements * param.ty.size()).next_multiple_of(vector_bytes))
        };
        let copies = params.iter().map(copy).collect();
        let [args, caller_args, first, second, end] =
            [8 * params.len(), 8, 8, 8, 8].map(|bytes| reserve(bytes).start);
        Self { copies, args, caller_args, caller_state: [first, second], end, size }
    }

    /// The size with room to align it.
    pub fn padded_size(&self) -> usize {
        self.size + Image::ALIGNMENT
    }

    /// What the caller must supply; zero if the frame is on the stack.
    pub fn scratch_bytes(&self) -> usize {
        if self.size > LARGEST_STACK_FRAME { self.padded_size() } else { 0 }
    }
}

/// The register, if any is left, that holds each parameter's pointer.
pub(crate) fn array_registers(params: &[Param], registers: &[u8]) -> Vec<Option<u8>> {
    let mut registers = registers.iter().copied();
    let register = |param: &Param| match param.role {
        Role::Scalar | Role::Host => None,
        _ => registers.next(),
    };
    params.iter().map(register).collect()
}
