//! A kernel's local arrays, on each thread's stack or in scratch memory that the launch provides.

use crate::memory::{self, Elements};
use crate::writer::{Class, Reg, Writer, define, emit};
use roundonce_ir::{DType, Local, Module};

/// The size of these arrays together, with each padded to the widest element.
pub(crate) fn bytes(locals: &[Local]) -> usize {
    locals.iter().map(|local| (local.length as usize * local.ty.size()).next_multiple_of(8)).sum()
}

/// Where a kernel keeps its local arrays.
#[derive(Clone, Copy)]
pub(crate) enum Home {
    Stack,
    /// The same element of all the threads lies together, so that a warp reads it in one access.
    Scratch {
        start: Reg,
        /// This thread's number in the grid, as a `u32`.
        thread: Reg,
        /// The number of threads in the grid, as a `u32`.
        threads: Reg,
    },
}

impl Home {
    pub fn on_stack(out: &mut Writer, locals: &[Local]) -> Self {
        for (index, &local) in locals.iter().enumerate() {
            emit!(out, ".local .align 8 .b8 local{index}[{}]", bytes(&[local]));
        }
        Self::Stack
    }

    /// `thread` and `threads` have 64 bits.
    pub fn in_scratch(out: &mut Writer, thread: Reg, threads: Reg) -> Self {
        let address = define!(out, Class::B64, "ld.param.u64", "[scratch]");
        let start = define!(out, Class::B64, "cvta.to.global.u64", "{address}");
        let [thread, threads] =
            [thread, threads].map(|wide| define!(out, Class::B32, "cvt.u32.u64", "{wide}"));
        Self::Scratch { start, thread, threads }
    }

    pub fn elements(self, out: &mut Writer, locals: &[Local], index: usize) -> Elements {
        let ty = locals[index].ty;
        let Self::Scratch { start, thread, threads } = self else {
            let first = define!(out, Class::B64, "mov.u64", "local{index}");
            return Elements::packed(out, "local", first, ty);
        };
        let (before, size) = (bytes(&locals[..index]), ty.size());
        let array = define!(out, Class::B64, "mad.wide.u32", "{threads}, {before}, {start}");
        Elements {
            space: "global",
            first: define!(out, Class::B64, "mad.wide.u32", "{thread}, {size}, {array}"),
            stride: define!(out, Class::B32, "mul.lo.u32", "{threads}, {size}"),
        }
    }

    /// Sets every element to zero, but for those of the scratch array.
    pub fn clear(self, out: &mut Writer, module: &Module) {
        let locals = &module.locals;
        for (index, local) in locals.iter().enumerate().filter(|it| module.clears(it.0)) {
            let (elements, again) = (self.elements(out, locals, index), out.label());
            let (zero, position) = (out.constant(local.ty, 0), out.constant(DType::U32, 0));
            out.bind(&again);
            let address = elements.address(out, position).to_string();
            memory::store_element(out, elements.space, local.ty, &address, zero);
            emit!(out, "add.u32 {position}, {position}, 1");
            let more = define!(out, Class::Pred, "setp.ne.u32", "{position}, {}", local.length);
            emit!(out, "@{more} bra {again}");
        }
    }
}
