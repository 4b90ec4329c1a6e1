//! A kernel, over arrays on the host, on the device or both.

use crate::entry::Entry;
use crate::pipeline::{ALIGNMENT, Room, Slot};
use crate::{Device, Error, Result, Transfer};
use roundonce_ir::{Kind, Module, Param, Role};
use std::ops::Range;

/// What a call gives for one parameter.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A scalar's bits, zero-extended.
    Scalar(u64),
    /// The address of an input, an output or a buffer that is packed on the device.
    Packed(u64),
    /// An input or output on the host, with what packs or unpacks it.
    Host(Transfer<'a>),
    /// An output that nobody wants.
    Discarded,
}

impl Argument<'_> {
    /// What a launch from this position takes for it, unless it needs staging memory.
    fn word(&self, param: &Param, position: usize) -> Option<u64> {
        match *self {
            Self::Scalar(bits) => Some(bits),
            Self::Packed(first) if param.role == Role::Buffer => Some(first),
            Self::Packed(first) => Some(first + (position * param.ty.size()) as u64),
            _ => None,
        }
    }
}

/// A kernel that is loaded on a device.
pub struct Routine {
    entry: Entry,
    params: Vec<Param>,
    /// Whether it has buffers or groups or asks for its index, so that it cannot run in chunks.
    indexed: bool,
}

/// Where a chunk's arrays lie in its slot. Those that are copied the same way lie together.
struct Offsets {
    of: Vec<usize>,
    /// The host's inputs come before this.
    inputs_end: usize,
    /// The host's outputs come before this, and what never leaves the device comes after.
    outputs_end: usize,
    end: usize,
}

impl Routine {
    /// Compiles a well-formed module. `fused` says whether `mul_add` rounds once.
    pub fn load(device: &'static Device, module: &Module, fused: bool) -> Result<Self> {
        let has = |role| module.params.iter().any(|param| param.role == role);
        if has(Role::Host) {
            return Err(Error::HostCall);
        }
        let mut indexed = has(Role::Buffer) || module.has_groups();
        module.kernel.body.walk(&mut |inst| indexed |= inst.kind == Kind::Index);
        Ok(Self {
            entry: Entry::load(device, module, fused)?,
            params: module.params.clone(),
            indexed,
        })
    }

    /// Computes these positions, after the work in the calling thread's queue. If all operands are
    /// scalars or packed on the device, that is one launch and nothing waits for it. A kernel that has
    /// buffers or asks for its index also takes one launch, and counts from the range's start.
    ///
    /// # Safety
    ///
    /// There is one operand of a fitting kind for each parameter. Those on the device have these
    /// positions, aligned to their size. An output overlaps nothing, or is exactly an input,
    /// and nothing else uses it meanwhile.
    pub unsafe fn compute(&self, operands: &[Argument<'_>], range: Range<usize>) -> Result<()> {
        let word = |(operand, param): (&Argument<'_>, _)| operand.word(param, range.start);
        if let Some(words) = operands.iter().zip(&self.params).map(word).collect()
            && !range.is_empty()
        {
            // SAFETY: the caller vouches for the operands.
            return unsafe { self.entry.launch(&self.entry.device.stream()?, words, range.len()) };
        }
        let room = |len| {
            let offsets = self.offsets(operands, len);
            Room { pinned: offsets.outputs_end, staging: offsets.end }
        };
        // SAFETY: the slot has the room asked for, and the caller vouches for the operands.
        let start = |slot: &Slot, chunk| unsafe { self.start(operands, slot, chunk) };
        let finish = |slot: &Slot, chunk: Range<usize>| {
            let offsets = self.offsets(operands, chunk.len());
            for ((operand, param), offset) in operands.iter().zip(&self.params).zip(offsets.of) {
                if let (Argument::Host(unpack), Role::Output) = (operand, param.role) {
                    unpack(chunk.clone(), slot.pinned.first.wrapping_add(offset));
                }
            }
        };
        let shortest = if self.indexed { range.len() } else { 1 };
        self.entry.device.in_chunks(range, shortest, room, start, finish)
    }

    fn offsets(&self, operands: &[Argument<'_>], len: usize) -> Offsets {
        let mut of = vec![0; operands.len()];
        let mut end = 0;
        let mut place = |belongs: fn(&Argument<'_>, Role) -> bool| {
            for ((offset, operand), param) in of.iter_mut().zip(operands).zip(&self.params) {
                if belongs(operand, param.role) {
                    *offset = end;
                    end += (len * param.ty.size()).next_multiple_of(ALIGNMENT);
                }
            }
            end
        };
        let inputs_end = place(|it, role| matches!((it, role), (Argument::Host(_), Role::Input)));
        let outputs_end = place(|it, role| matches!((it, role), (Argument::Host(_), Role::Output)));
        let end = place(|it, _| matches!(it, Argument::Discarded));
        Offsets { of, inputs_end, outputs_end, end }
    }

    /// Packs a chunk, and queues its copy in, its kernel and its copy out.
    ///
    /// # Safety
    ///
    /// As for [`compute`](Self::compute), and the slot is idle and has room for the chunk.
    unsafe fn start(
        &self,
        operands: &[Argument<'_>],
        Slot { stream, pinned, staging }: &Slot,
        chunk: Range<usize>,
    ) -> Result<()> {
        let Offsets { of, inputs_end, outputs_end, .. } = self.offsets(operands, chunk.len());
        let on_host = |offset| pinned.first.wrapping_add(offset);
        let on_device = |offset: usize| staging.address() + offset as u64;
        let mut words = Vec::with_capacity(operands.len() + 1);
        for ((operand, param), &offset) in operands.iter().zip(&self.params).zip(&of) {
            if let (Argument::Host(pack), Role::Input) = (operand, param.role) {
                pack(chunk.clone(), on_host(offset));
            }
            words.push(operand.word(param, chunk.start).unwrap_or(on_device(offset)));
        }
        // SAFETY: every offset is within the slot, which outlives its stream's work. The words are
        // what the entry takes.
        unsafe {
            if inputs_end > 0 {
                stream.copy_in(on_device(0), on_host(0), inputs_end)?;
            }
            self.entry.launch(stream, words, chunk.len())?;
            if outputs_end > inputs_end {
                stream.copy_out(
                    on_host(inputs_end),
                    on_device(inputs_end),
                    outputs_end - inputs_end,
                )?;
            }
        }
        Ok(())
    }
}
