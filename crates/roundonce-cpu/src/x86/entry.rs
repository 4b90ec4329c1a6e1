//! The entry of a kernel: the calling convention, the floating-point state and the last group.
//!
//! Each entry has a prologue and an epilogue of its own, and keeps `rsp` fixed between them. Windows
//! needs that to [unwind](super::unwind) it, since `rbp` is aligned and may point to scratch memory.

use super::assembler::*;
use super::emit::{
    ARGS, ARRAY_REGISTERS, CURSORS, END, Emitter, FRAME, INDEX, ROWS, Shared, gains_from_prefetch,
    load_control, store_control,
};
use super::opcodes::*;
use super::select::DEFAULT_CONTROL;
use super::{Convention, Width, X86, unwind};
use crate::frame::{Frame, PAGE, array_registers};
use crate::program::{Image, Program};
use crate::regalloc::Step;
use roundonce_ir::{Param, Role};

/// A longer loop is not bound by memory, and gains nothing from a streaming copy.
const LONGEST_STREAMING_LOOP: usize = 2048;

/// The size of the part of a vector register that a call preserves, and the stack's alignment.
const XMM_BYTES: usize = 16;

impl Frame {
    fn caller_control(&self) -> Operand {
        at(FRAME, self.caller_state[0])
    }
}

pub(super) fn encode(
    mut program: Program<X86>,
    params: &[Param],
    width: Width,
    convention: Convention,
) -> Image {
    let default_control = program.pool.intern(&DEFAULT_CONTROL.to_le_bytes());
    let mut asm = Assembler::new(width);
    let [plain, streaming, partial_group, copy] = [(); 4].map(|()| asm.label());
    let functions: Vec<Label> = program.functions.iter().map(|_| asm.label()).collect();
    let mut steps = program.functions.iter().flatten().chain(&program.kernel);
    let reads_rows = steps.any(|step| matches!(step, Step::Op { op: X86::Rows { .. }, .. }));
    let mut free = ARRAY_REGISTERS.to_vec();
    free.retain(|register| !(reads_rows && ROWS.contains(register)));
    let cursors = &CURSORS[..program.cursors];
    free.retain(|register| !cursors.contains(register));
    let arrays = array_registers(params, &free);
    let frame = Frame::new(&program, params, width.bytes());
    let streams = program.kernel.len() <= LONGEST_STREAMING_LOOP;

    let used = |saved: &u8| {
        [FRAME, ARGS, INDEX].contains(saved)
            || arrays.contains(&Some(*saved))
            || cursors.contains(saved)
    };
    let saved = convention.preserved().iter().copied().filter(used);
    let mut entry = Entry {
        asm: &mut asm,
        program: &program,
        params,
        frame: &frame,
        convention,
        saved: saved.collect(),
        default_control,
        partial_group,
        copy,
    };
    entry.write(|asm| asm.call(plain));
    let streaming_entry = streams.then(|| {
        entry.write(|asm| {
            const SFENCE: [u8; 3] = [0x0f, 0xae, 0xf8];
            asm.call(streaming);
            // Streaming stores are not ordered with the ones that will announce the result.
            asm.raw(&SFENCE);
        })
    });
    let rows_entry = Some(entry.write_rows(plain));
    entry.write_partial_group(plain);
    entry.write_copy();

    let shared = Shared { arrays: &arrays, functions: &functions, pool: &program.pool, convention };
    for (label, streaming) in
        [(plain, false), (streaming, true)].into_iter().take(1 + usize::from(streams))
    {
        asm.bind(label);
        for (position, register) in arrays.iter().enumerate() {
            register.inspect(|&register| asm.load(register, at(ARGS, 8 * position)));
        }
        let prefetches = streaming && gains_from_prefetch(&program.kernel);
        Emitter { streaming, prefetches, ..Emitter::new(&mut asm, &shared) }.steps(&program.kernel);
    }
    for (&label, steps) in functions.iter().zip(&program.functions) {
        asm.bind(label);
        Emitter::new(&mut asm, &shared).steps(steps);
    }

    let code_size = asm.bytes.len();
    asm.align(Image::ALIGNMENT);
    let pool_start = asm.bytes.len();
    asm.link(pool_start);
    asm.raw(&program.pool.bytes);
    let function_table = match convention {
        Convention::SystemV => 0..0,
        Convention::Windows => unwind::append(&mut asm.bytes, code_size),
    };
    let (scratch_bytes, lanes) = (frame.scratch_bytes(), program.lanes);
    Image {
        instructions: program.instructions(),
        bytes: asm.bytes,
        code_size,
        pool_start,
        function_table,
        streaming_entry,
        rows_entry,
        scratch_bytes,
        lanes,
    }
}

struct Entry<'a> {
    asm: &'a mut Assembler,
    program: &'a Program<X86>,
    params: &'a [Param],
    frame: &'a Frame,
    convention: Convention,
    saved: Vec<u8>,
    /// Where the pool has the value of MXCSR that kernels run with.
    default_control: u32,
    partial_group: Label,
    copy: Label,
}

impl Entry<'_> {
    /// Writes an entry for one range of invocations, and returns its offset.
    fn write(&mut self, run_whole_groups: impl FnOnce(&mut Assembler)) -> usize {
        let offset = self.asm.bytes.len();
        let [rest, done] = [(); 2].map(|()| self.asm.label());
        self.enter(rest);
        run_whole_groups(self.asm);
        self.asm.bind(rest);
        self.asm.load(END, at(FRAME, self.frame.end));
        self.asm.alu(Alu::Cmp, INDEX, Operand::Register(END));
        self.asm.jump_if(Condition::AboveOrEqual, done);
        self.asm.call(self.partial_group);
        self.asm.bind(done);
        self.leave();
        offset
    }

    /// Writes the entry for several rows, and returns its offset. The last group of a row overlaps
    /// the one before, which is quicker than copies.
    fn write_rows(&mut self, plain: Label) -> usize {
        let (offset, count, lanes) =
            (self.asm.bytes.len(), self.params.len(), self.program.lanes as i32);
        let [row, next, done] = [(); 3].map(|()| self.asm.label());
        self.enter(done);
        let asm = &mut *self.asm;
        asm.bind(row);
        asm.call(plain);
        asm.load(END, at(FRAME, self.frame.end));
        asm.alu(Alu::Cmp, INDEX, Operand::Register(END));
        asm.jump_if(Condition::AboveOrEqual, next);
        asm.load(INDEX, Operand::Register(END));
        asm.alu_immediate(Alu::Sub, INDEX, lanes);
        asm.call(plain);
        asm.bind(next);
        for position in 0..count {
            asm.load(RAX, at(ARGS, 8 * position));
            asm.alu(Alu::Add, RAX, at(ARGS, 8 * (count + position)));
            asm.store(at(ARGS, 8 * position), RAX);
        }
        asm.set(INDEX, 0);
        asm.load(END, at(FRAME, self.frame.end));
        asm.alu_immediate(Alu::And, END, -lanes);
        asm.load(RAX, at(ARGS, 16 * count));
        asm.alu_immediate(Alu::Sub, RAX, 1);
        asm.store(at(ARGS, 16 * count), RAX);
        asm.jump_unless(Condition::Zero, row);
        asm.bind(done);
        self.leave();
        offset
    }

    /// The caller's vector registers that must be kept, each with its place on the stack.
    fn vector_homes(&self) -> impl Iterator<Item = (u8, Operand)> + use<> {
        let homes = (0..).step_by(XMM_BYTES).map(|offset| at(RSP, offset));
        self.convention.preserved_vectors().zip(homes)
    }

    /// The stack that an entry takes below its pushes: the homes of the vector registers, then the
    /// frame unless that is in scratch memory, then what it takes to align `rsp`.
    fn stack_bytes(&self) -> usize {
        let frame = if self.frame.scratch_bytes() == 0 { self.frame.padded_size() } else { 0 };
        let pushed = 8 * (self.saved.len() + 1);
        (self.homes_bytes() + frame + pushed).next_multiple_of(XMM_BYTES) - pushed
    }

    fn homes_bytes(&self) -> usize {
        XMM_BYTES * self.convention.preserved_vectors().len()
    }

    fn prologue(&mut self) {
        let (pages, rest) = (self.stack_bytes() / PAGE, self.stack_bytes() % PAGE);
        self.saved.iter().for_each(|&register| self.asm.push(register));
        // Touching each page in turn lets a guard page do its work.
        for _ in 0..pages {
            self.asm.alu_immediate(Alu::Sub, RSP, PAGE as i32);
            self.asm.store(at(RSP, 0), RAX);
        }
        if rest > 0 {
            self.asm.alu_immediate(Alu::Sub, RSP, rest as i32);
        }
        for (register, home) in self.vector_homes() {
            self.asm.vector(VMOVUPS_STORE.xmm(), register, 0, home, 0);
        }
    }

    /// Sets up the frame and the end of the whole groups; jumps to `rest` if there is none.
    fn enter(&mut self, rest: Label) {
        self.prologue();
        let (base, offset) =
            if self.frame.scratch_bytes() == 0 { (RSP, self.homes_bytes()) } else { (RCX, 0) };
        let (asm, frame) = (&mut *self.asm, self.frame);
        for (to, from) in [ARGS, INDEX, END, RCX].into_iter().zip(self.convention.arguments()) {
            if to != from {
                asm.load(to, Operand::Register(from));
            }
        }
        asm.lea(FRAME, at(base, offset + Image::ALIGNMENT - 1));
        asm.alu_immediate(Alu::And, FRAME, -(Image::ALIGNMENT as i32));
        asm.store(at(FRAME, frame.end), END);

        const EXCEPTION_FLAGS: i32 = 0x3f;
        let usual = asm.label();
        store_control(asm, frame.caller_control());
        asm.integer(false, &[0x8b], RAX, frame.caller_control(), &[]);
        asm.alu_immediate(Alu::And, RAX, !EXCEPTION_FLAGS);
        asm.alu_immediate(Alu::Cmp, RAX, DEFAULT_CONTROL as i32);
        asm.jump_if(Condition::Zero, usual);
        load_control(asm, Operand::Pool(self.default_control));
        asm.bind(usual);

        asm.alu(Alu::Sub, END, Operand::Register(INDEX));
        asm.jump_if(Condition::Below, rest);
        asm.alu_immediate(Alu::And, END, -(self.program.lanes as i32));
        asm.jump_if(Condition::Zero, rest);
        asm.alu(Alu::Add, END, Operand::Register(INDEX));
    }

    fn leave(&mut self) {
        load_control(self.asm, self.frame.caller_control());
        self.asm.raw(&VZEROUPPER);
        for (register, home) in self.vector_homes() {
            self.asm.vector(VMOVUPS.xmm(), register, 0, home, 0);
        }
        self.asm.alu_immediate(Alu::Add, RSP, self.stack_bytes() as i32);
        self.saved.iter().rev().for_each(|&register| self.asm.pop(register));
        self.asm.ret();
    }

    /// A routine that runs the last, partial group on padded copies of its elements.
    fn write_partial_group(&mut self, body: Label) {
        let (frame, width) = (self.frame, self.asm.width);
        self.asm.bind(self.partial_group);
        self.asm.store(at(FRAME, frame.caller_args), ARGS);
        self.asm.vector(VXORPS, 1, 1, Operand::Register(1), 0);
        for (position, &param) in self.params.iter().enumerate() {
            if param.role == Role::Input {
                for offset in frame.copies[position].clone().step_by(width.bytes()) {
                    self.asm.vector(VMOVUPS_STORE, 1, 0, at(FRAME, offset), 0);
                }
                self.copy_elements(position, 8, 9);
            }
            if !param.role.is_stream() {
                self.asm.load(RAX, at(ARGS, 8 * position));
            } else {
                // The loop adds the index to this pointer, so take it off first.
                const IMUL: [u8; 1] = [0x6b];
                let back = (param.ty.size() as u8).wrapping_neg();
                self.asm.integer(true, &IMUL, RAX, Operand::Register(INDEX), &[back]);
                let offset = frame.copies[position].start as i32;
                self.asm.lea(RAX, Operand::Memory { base: FRAME, index: Some((RAX, 1)), offset });
            }
            self.asm.store(at(FRAME, frame.args + 8 * position), RAX);
        }
        self.asm.lea(ARGS, at(FRAME, frame.args));
        self.asm.call(body);
        self.asm.alu_immediate(Alu::Sub, INDEX, self.program.lanes as i32);
        self.asm.load(ARGS, at(FRAME, frame.caller_args));
        for (position, param) in self.params.iter().enumerate() {
            if param.role == Role::Output {
                self.copy_elements(position, 9, 8);
            }
        }
        self.asm.ret();
    }

    /// Copies the partial group of an array, whose address goes in `array`, to or from its copy.
    fn copy_elements(&mut self, position: usize, array: u8, copy: u8) {
        let size = self.params[position].ty.size() as u8;
        self.asm.load(RAX, at(ARGS, 8 * position));
        self.asm.lea(array, Operand::Memory { base: RAX, index: Some((INDEX, size)), offset: 0 });
        self.asm.lea(RCX, Operand::Memory { base: RAX, index: Some((END, size)), offset: 0 });
        self.asm.alu(Alu::Sub, RCX, Operand::Register(array));
        self.asm.lea(copy, at(FRAME, self.frame.copies[position].start));
        self.asm.call(self.copy);
    }

    /// A routine that copies `rcx` bytes, at least one, from `r8` to `r9`.
    fn write_copy(&mut self) {
        let asm = &mut *self.asm;
        asm.bind(self.copy);
        // Moves of the widest size that fits go from the end down, and one more covers the start.
        for size in [32, 8, 4, 1] {
            let transfer = |asm: &mut Assembler, index| {
                let [from, to] = [8, 9].map(|base| Operand::Memory { base, index, offset: 0 });
                if size == 32 {
                    asm.vector(VMOVUPS.ymm(), 0, 0, from, 0);
                    asm.vector(VMOVUPS_STORE.ymm(), 0, 0, to, 0);
                } else {
                    let (wide, [load, store]) =
                        (size == 8, if size == 1 { [0x8a, 0x88] } else { [0x8b, 0x89] });
                    asm.integer(wide, &[load], RAX, from, &[]);
                    asm.integer(wide, &[store], RAX, to, &[]);
                }
            };
            let [again, first, narrower] = [(); 3].map(|()| asm.label());
            asm.alu_immediate(Alu::Sub, RCX, size);
            asm.jump_if(Condition::Below, narrower);
            asm.jump_if(Condition::Zero, first);
            asm.bind(again);
            transfer(asm, Some((RCX, 1)));
            asm.alu_immediate(Alu::Sub, RCX, size);
            asm.jump_unless(Condition::BelowOrEqual, again);
            asm.bind(first);
            transfer(asm, None);
            asm.ret();
            asm.bind(narrower);
            asm.alu_immediate(Alu::Add, RCX, size);
        }
        asm.ret();
    }
}
