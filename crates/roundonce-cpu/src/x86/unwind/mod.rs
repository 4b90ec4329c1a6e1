//! The unwind data by which Windows finds the caller of generated code, from any instruction.
//!
//! It is read off the finished instructions, so it cannot fall out of step with the emitter. The
//! format allows a function to change the stack only in its prologue and epilogue, but our loops
//! push registers halfway. So the code is cut into *stretches*, and each is declared as a function:
//! one starts with the first push on an empty stack, and one after each instruction that undoes
//! part of a prologue.
//!
//! The emitter must keep two rules. No jump leads to code with another state of the stack. And while
//! anything is pushed, no unconditional jump leaves its stretch or leads to the start of it, since
//! Windows takes such a jump for a tail call.
//!
//! Microsoft's "x64 exception handling" defines the format.

use super::Convention;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, Register};
use std::ops::Range;

/// What an instruction of a prologue does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Change {
    Push(u8),
    Allocate(u32),
    /// Stores a vector register so many bytes above `rsp`.
    SaveVector(u8, u32),
    /// Copies `rsp` to a register, after which `rsp` is free to move.
    SetFramePointer(u8),
}

impl Change {
    fn made_by(inst: &Instruction) -> Option<Self> {
        let (to, from) = (inst.op0_register(), inst.op1_register());
        let general = |register| register as u8 - Register::RAX as u8;
        let vector = |register| register as u8 - Register::XMM0 as u8;
        match inst.mnemonic() {
            Mnemonic::Push => Some(Self::Push(general(to))),
            Mnemonic::Sub if to == Register::RSP => Some(Self::Allocate(inst.immediate(1) as u32)),
            Mnemonic::Vmovups if inst.memory_base() == Register::RSP && from != Register::None => {
                Some(Self::SaveVector(vector(from), inst.memory_displacement32()))
            }
            Mnemonic::Mov if from == Register::RSP => Some(Self::SetFramePointer(general(to))),
            _ => None,
        }
    }

    /// Appends the `UNWIND_CODE` of a change whose instruction ends at this offset in the prologue.
    fn encode(self, end: u8, codes: &mut Vec<u8>) {
        const PUSH_NONVOL: u8 = 0;
        const ALLOC_LARGE: u8 = 1;
        const ALLOC_SMALL: u8 = 2;
        const SET_FPREG: u8 = 3;
        const SAVE_XMM128: u8 = 8;
        let (operation, detail, operand) = match self {
            Self::Push(register) if Convention::Windows.preserved().contains(&register) => {
                (PUSH_NONVOL, register, None)
            }
            Self::Push(_) => return Self::Allocate(8).encode(end, codes),
            Self::Allocate(bytes @ ..=128) => (ALLOC_SMALL, (bytes / 8 - 1) as u8, None),
            Self::Allocate(bytes) => (ALLOC_LARGE, 0, Some(bytes / 8)),
            Self::SaveVector(register, offset) => (SAVE_XMM128, register, Some(offset / 16)),
            Self::SetFramePointer(_) => (SET_FPREG, 0, None),
        };
        codes.extend([end, detail << 4 | operation]);
        if let Some(operand) = operand {
            let operand = u16::try_from(operand).expect("a large frame is in scratch memory");
            codes.extend(operand.to_le_bytes());
        }
    }
}

/// Code that Windows is to take for one function.
#[derive(Default)]
struct Stretch {
    start: usize,
    /// The changes in force, oldest first. Each has the distance from `start` to the end of its
    /// instruction, or zero if an earlier stretch made it.
    changes: Vec<(Change, u8)>,
}

impl Stretch {
    fn frame_pointer(&self) -> Option<u8> {
        match self.changes.last() {
            Some(&(Change::SetFramePointer(register), _)) => Some(register),
            _ => None,
        }
    }

    /// How many changes stay in force after an instruction, if it undoes any.
    fn left_after(&self, inst: &Instruction) -> Option<usize> {
        let writes_rsp = inst.op0_register() == Register::RSP;
        match inst.mnemonic() {
            Mnemonic::Pop => Some(self.changes.len() - 1),
            Mnemonic::Mov if writes_rsp => Some(self.changes.len() - 1),
            Mnemonic::Add if writes_rsp => {
                let is_push = |(change, _): &&(Change, u8)| matches!(change, Change::Push(_));
                Some(self.changes.iter().take_while(is_push).count())
            }
            _ => None,
        }
    }

    /// Appends the stretch's `UNWIND_INFO`.
    fn encode(&self, bytes: &mut Vec<u8>) {
        const VERSION: u8 = 1;
        let mut codes = Vec::new();
        self.changes.iter().rev().for_each(|&(change, end)| change.encode(end, &mut codes));
        let prologue_bytes = self.changes.last().map_or(0, |&(_, end)| end);
        let slots = (codes.len() / 2) as u8;
        bytes.extend([VERSION, prologue_bytes, slots, self.frame_pointer().unwrap_or(0)]);
        bytes.extend(codes);
        align_to_word(bytes);
    }
}

fn stretches(code: &[u8]) -> Vec<Stretch> {
    let (mut finished, mut current) = (Vec::new(), Stretch::default());
    for inst in Decoder::new(64, code, DecoderOptions::NONE) {
        let (start, end) = (inst.ip() as usize, inst.next_ip() as usize);
        if let Some(left) = current.left_after(&inst) {
            let changes = current.changes[..left].iter().map(|&(change, _)| (change, 0)).collect();
            finished.push(std::mem::replace(&mut current, Stretch { start: end, changes }));
        } else if current.frame_pointer().is_some() {
            continue;
        } else if let Some(change) = Change::made_by(&inst) {
            if current.changes.is_empty() && current.start < start {
                finished.push(std::mem::replace(&mut current, Stretch { start, changes: vec![] }));
            }
            let end = u8::try_from(end - current.start).expect("a prologue has under 256 bytes");
            current.changes.push((change, end));
        } else {
            let is_known = inst.op0_register() != Register::RSP
                && (inst.mnemonic() != Mnemonic::Ret || current.changes.is_empty());
            assert!(is_known, "no unwind data describes the stack at offset {start}");
        }
    }
    finished.push(current);
    finished
}

fn align_to_word(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
}

/// Appends unwind data for the instructions that an image starts with, and returns where its table
/// of `RUNTIME_FUNCTION` is. Code that pushes nothing has rows too, as some walkers stop without one.
pub(super) fn append(image: &mut Vec<u8>, code_size: usize) -> Range<usize> {
    let stretches = stretches(&image[..code_size]);
    let ends = stretches[1..].iter().map(|next| next.start).chain([code_size]);
    align_to_word(image);
    let mut table = Vec::new();
    for (stretch, end) in stretches.iter().zip(ends) {
        let row = [stretch.start, end, image.len()];
        table.extend(row.into_iter().flat_map(|offset| (offset as u32).to_le_bytes()));
        stretch.encode(image);
    }
    image.extend_from_slice(&table);
    image.len() - table.len()..image.len()
}

#[cfg(all(test, windows, target_arch = "x86_64"))]
mod tests;
