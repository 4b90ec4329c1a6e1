//! The entry of a kernel: the calling convention, the floating-point state and the last group.

use super::Arm;
use super::assembler::*;
use super::emit::*;
use super::opcodes::*;
use crate::frame::{Frame, PAGE, array_registers};
use crate::program::{Image, Program};
use roundonce_ir::{Param, Role, Rounding};

const FRAME_POINTER: u8 = 29;
/// The fourth argument.
const SCRATCH_MEMORY: u8 = 3;
/// Room for `x19`–`x28` and `d8`–`d15`.
const SAVED_BYTES: usize = 8 * 18;

pub(super) fn encode(program: &Program<Arm>, params: &[Param]) -> Image {
    let frame = Frame::new(program, params, SLOT);
    let (mut asm, mut pool) = write(program, params, &frame, false);
    if asm.words.len() >= NEAR {
        (asm, pool) = write(program, params, &frame, true);
    }
    let code_size = 4 * asm.words.len();
    asm.align(Image::ALIGNMENT);
    asm.bind(pool);
    asm.link();
    let mut bytes: Vec<u8> = asm.words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let pool_start = bytes.len();
    bytes.extend_from_slice(&program.pool.bytes);
    // A listing needs something to put the label on.
    bytes.resize(bytes.len().max(pool_start + SLOT), 0);
    Image {
        instructions: program.instructions(),
        rows_entry: None,
        bytes,
        code_size,
        pool_start,
        function_table: 0..0,
        streaming_entry: None,
        scratch_bytes: frame.scratch_bytes(),
        lanes: program.lanes,
    }
}

/// All the instructions, and the label for the constants that are to follow.
fn write(program: &Program<Arm>, params: &[Param], frame: &Frame, far: bool) -> (Assembler, Label) {
    let mut asm = Assembler::new(far);
    let [body, copy, find_pool, pool] = [(); 4].map(|()| asm.label());
    let functions: Vec<Label> = program.functions.iter().map(|_| asm.label()).collect();
    let (free, cursors) = ARRAY_REGISTERS.split_at(ARRAY_REGISTERS.len() - program.cursors);
    let arrays = array_registers(params, free);

    let mut entry = Entry {
        asm: &mut asm,
        params,
        arrays: &arrays,
        cursors,
        frame,
        lanes: program.lanes,
        copy,
    };
    entry.write(body, find_pool);
    entry.write_copy();

    let mut emitter = Emitter { asm: &mut asm, params, arrays: &arrays, functions: &functions };
    emitter.asm.bind(body);
    emitter.find_arrays();
    emitter.steps(&program.kernel);
    for (&label, steps) in functions.iter().zip(&program.functions) {
        emitter.asm.bind(label);
        emitter.steps(steps);
    }
    // From here the constants are in reach, however long the code is.
    asm.bind(find_pool);
    asm.refer(ADR, &[POOL], pool);
    asm.put(RET, &[]);
    (asm, pool)
}

struct Entry<'a> {
    asm: &'a mut Assembler,
    params: &'a [Param],
    arrays: &'a [Option<u8>],
    cursors: &'a [u8],
    frame: &'a Frame,
    lanes: usize,
    copy: Label,
}

impl Entry<'_> {
    fn write(&mut self, body: Label, find_pool: Label) {
        let [rest, done] = [(); 2].map(|()| self.asm.label());
        let [count, mask, ..] = SCRATCH;
        self.enter();
        self.asm.refer(BL, &[], find_pool);
        self.asm.store(END, FRAME, self.frame.end);
        self.asm.put(CMP.with(WIDE), &[0, END, INDEX]);
        self.asm.jump_if(Condition::BelowOrEqual, true, done);

        self.asm.put(SUB.with(WIDE), &[count, END, INDEX]);
        self.round_down(count, mask, self.lanes);
        self.asm.put(ADD.with(WIDE), &[END, INDEX, count]);
        self.asm.put(CMP.with(WIDE), &[0, END, INDEX]);
        self.asm.jump_if(Condition::BelowOrEqual, true, rest);
        self.asm.refer(BL, &[], body);

        self.asm.bind(rest);
        self.asm.load(END, FRAME, self.frame.end);
        self.asm.put(CMP.with(WIDE), &[0, INDEX, END]);
        self.asm.jump_if(Condition::AboveOrEqual, true, done);
        self.partial_group(body);
        self.asm.bind(done);
        self.leave();
    }

    fn round_down(&mut self, register: u8, scratch: u8, power_of_two: usize) {
        self.asm.set(scratch, power_of_two - 1);
        self.asm.put(BIC.with(WIDE), &[register, register, scratch]);
    }

    fn callee_saved(&mut self, direction: Direction) {
        let used =
            self.arrays.iter().flatten().chain(self.cursors).copied().filter(|&it| it > POOL);
        let generals = [FRAME, POOL].into_iter().chain(used).map(|register| general(register, 8));
        let vectors = (8..16).map(|register| vector(register, 8));
        for (position, data) in vectors.chain(generals).enumerate() {
            self.asm.transfer(direction, data, STACK, 8 * position);
        }
    }

    fn enter(&mut self) {
        let [control, status, ..] = SCRATCH;
        self.asm.put(PUSH_FRAME, &[]);
        self.asm.add(FRAME_POINTER, STACK, 0);
        self.asm.immediate(SUB_IMMEDIATE, &[STACK, STACK], SAVED_BYTES);
        self.callee_saved(Direction::Store);
        let mut memory = SCRATCH_MEMORY;
        if self.frame.scratch_bytes() == 0 {
            let size = self.frame.padded_size().next_multiple_of(16);
            for done in (0..size).step_by(PAGE) {
                self.asm.immediate(SUB_IMMEDIATE, &[STACK, STACK], PAGE.min(size - done));
                self.asm.store(ARGS, STACK, 0);
            }
            memory = STACK;
        }
        self.asm.add(FRAME, memory, Image::ALIGNMENT - 1);
        self.round_down(FRAME, control, Image::ALIGNMENT);

        self.asm.put(READ_FPCR, &[control]);
        self.asm.put(READ_FPSR, &[status]);
        self.caller_state(Direction::Store);
        set_rounding(self.asm, Rounding::NearestEven);
    }

    /// Moves FPCR and FPSR between the first two scratch registers and the frame.
    fn caller_state(&mut self, direction: Direction) {
        for (register, offset) in SCRATCH.into_iter().zip(self.frame.caller_state) {
            self.asm.transfer(direction, general(register, 8), FRAME, offset);
        }
    }

    fn leave(&mut self) {
        let [control, status, ..] = SCRATCH;
        self.caller_state(Direction::Load);
        self.asm.put(WRITE_FPCR, &[control]);
        self.asm.put(WRITE_FPSR, &[status]);
        self.asm.immediate(SUB_IMMEDIATE, &[STACK, FRAME_POINTER], SAVED_BYTES);
        self.callee_saved(Direction::Load);
        self.asm.add(STACK, STACK, SAVED_BYTES);
        self.asm.put(POP_FRAME, &[]);
        self.asm.put(RET, &[]);
    }

    fn partial_group(&mut self, body: Label) {
        let (frame, [from, to, ..]) = (self.frame, SCRATCH);
        self.asm.store(ARGS, FRAME, frame.caller_args);
        self.asm.put(ZERO, &[SPARE_VECTOR]);
        for (position, param) in self.params.iter().enumerate() {
            let copy = frame.copies[position].clone();
            if param.role == Role::Input {
                for offset in copy.clone().step_by(SLOT) {
                    self.asm.transfer(Direction::Store, vector(SPARE_VECTOR, SLOT), FRAME, offset);
                }
                self.copy_elements(position, from, to);
            }
            if param.role.is_stream() {
                // The loop adds the index to this pointer, so take it off first.
                self.asm.add(POINTER, FRAME, copy.start);
                self.asm.scaled(SUB, POINTER, POINTER, INDEX, param.ty.size());
            } else {
                self.asm.load(POINTER, ARGS, 8 * position);
            }
            self.asm.store(POINTER, FRAME, frame.args + 8 * position);
        }
        self.asm.add(ARGS, FRAME, frame.args);
        self.asm.refer(BL, &[], body);
        self.asm.immediate(SUB_IMMEDIATE, &[INDEX, INDEX], self.lanes);
        self.asm.load(ARGS, FRAME, frame.caller_args);
        for (position, param) in self.params.iter().enumerate() {
            if param.role == Role::Output {
                self.copy_elements(position, to, from);
            }
        }
    }

    /// Copies the partial group of an array, whose address goes in `array`, to or from its copy.
    fn copy_elements(&mut self, position: usize, array: u8, copy: u8) {
        let (size, bytes) = (self.params[position].ty.size(), SCRATCH[2]);
        self.asm.load(array, ARGS, 8 * position);
        self.asm.scaled(ADD, bytes, array, END, size);
        self.asm.scaled(ADD, array, array, INDEX, size);
        self.asm.put(SUB.with(WIDE), &[bytes, bytes, array]);
        self.asm.add(copy, FRAME, self.frame.copies[position].start);
        self.asm.refer(BL, &[], self.copy);
    }

    /// A routine whose operands are the scratch registers: from where, to where, how many bytes.
    fn write_copy(&mut self) {
        let (asm, [from, to, bytes, _]) = (&mut *self.asm, SCRATCH);
        asm.bind(self.copy);
        for size in [16, 4, 1] {
            let [again, narrower] = [(); 2].map(|()| asm.label());
            asm.bind(again);
            asm.immediate(CMP_IMMEDIATE, &[0, bytes], size);
            asm.jump_if(Condition::Below, true, narrower);
            asm.immediate(SUB_IMMEDIATE, &[bytes, bytes], size);
            asm.access(TRANSFER_INDEXED, Direction::Load, vector(0, size), [from, bytes]);
            asm.access(TRANSFER_INDEXED, Direction::Store, vector(0, size), [to, bytes]);
            asm.refer(B, &[], again);
            asm.bind(narrower);
        }
        asm.put(RET, &[]);
    }
}
