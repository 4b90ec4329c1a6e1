//! The state spaces, with every access checked.
//!
//! A variable's address names it in the upper half, so that running off its end reaches no other:
//!
//! | bits | meaning |
//! |---|---|
//! | 63 | The generic address of a local variable. |
//! | 62 | A variable of the module. |
//! | 52 to 61 | The depth of the call that owns it. |
//! | 32 to 51 | Its position, from 1. |
//! | 0 to 31 | Its alignment plus the offset. |

use crate::Fallible;
use crate::code::{Function, Global, Space, Variable};
use crate::shared::Shared;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

pub const LOCAL_WINDOW: u64 = 1 << 63;
const MODULE_WINDOW: u64 = 1 << 62;
const DEPTH_SHIFT: u32 = 52;
const DEEPEST: usize = 200;

pub fn variable_address(position: usize, align: u64) -> u64 {
    (position as u64 + 1) << 32 | align
}

pub fn global_address(position: usize, align: u64) -> u64 {
    MODULE_WINDOW | variable_address(position, align)
}

fn position(address: u64) -> usize {
    ((address >> 32) as usize & 0xf_ffff).wrapping_sub(1)
}

/// The bytes that an access covers in a variable.
fn within(address: u64, length: usize, align: u64, size: usize) -> Option<Range<usize>> {
    let start = (address & 0xffff_ffff).checked_sub(align)? as usize;
    (start + length <= size).then_some(start..start + length)
}

/// Where an access lands.
enum Place<'a> {
    Host(*mut u8),
    Constant(&'a [u8]),
    Stack { bytes: Range<usize>, read_only: bool },
    Shared(Range<usize>),
}

/// The bytes of a thread's variables, each `None` until it is written.
pub type Stack = Vec<Option<u8>>;

pub struct Memory<'a> {
    /// In the order of their starts, each lengthened to the furthest end so far.
    ranges: Vec<Range<u64>>,
    globals: &'a [Global],
    shared_variables: &'a [Variable],
    pub shared: Shared,
    /// The running functions, each with where its variables start in `stack`.
    frames: Vec<(&'a Function, usize)>,
    stack: Stack,
}

impl<'a> Memory<'a> {
    /// # Safety
    /// Every access within the ranges is valid while this lives.
    pub unsafe fn new(ranges: &[Range<u64>], globals: &'a [Global], entry: &'a Function) -> Self {
        let mut ranges = ranges.to_vec();
        ranges.sort_by_key(|range| range.start);
        for index in 1..ranges.len() {
            ranges[index].end = ranges[index].end.max(ranges[index - 1].end);
        }
        let (shared_variables, shared) = (&entry.shared, Shared::new(entry.shared_size()));
        Self { ranges, globals, shared_variables, shared, frames: Vec::new(), stack: Vec::new() }
    }

    /// Starts a call, and gives where its variables start.
    pub fn enter(&mut self, function: &'a Function) -> Fallible<usize> {
        if self.frames.len() == DEEPEST {
            return Err("calls nest too deep".into());
        }
        let start = self.stack.len();
        self.frames.push((function, start));
        self.stack.resize(start + function.frame_size(), None);
        Ok(start)
    }

    pub fn leave(&mut self) {
        let (_, start) = self.frames.pop().expect("a call was entered");
        self.stack.truncate(start);
    }

    /// Takes out the variables of a thread that waits in its entry, so that another can run.
    pub fn suspend(&mut self) -> Stack {
        self.frames.clear();
        std::mem::take(&mut self.stack)
    }

    pub fn resume(&mut self, entry: &'a Function, stack: Stack) {
        self.frames.push((entry, 0));
        self.stack = stack;
    }

    /// Completes the address of a variable of the running function.
    pub fn in_frame(&self, address: u64) -> u64 {
        address | (self.frames.len() as u64 - 1) << DEPTH_SHIFT
    }

    /// Sets the parameters of the entry, which are the first variables.
    pub fn set_parameters(&mut self, parameters: &[&[u8]]) {
        let bytes = parameters.iter().copied().flatten();
        self.stack.iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = Some(byte));
    }

    /// Copies variables between two calls, each given by where its variables start.
    pub fn pass(&mut self, from: (usize, &[Variable]), to: (usize, &[Variable])) {
        for (source, target) in from.1.iter().zip(to.1) {
            let start = from.0 + source.start;
            self.stack.copy_within(start..start + source.size, to.0 + target.start);
        }
    }

    fn find(&self, space: Space, address: u64, length: usize) -> Option<Place<'a>> {
        match space {
            Space::Generic if address >= LOCAL_WINDOW => {
                self.find(Space::Local, address - LOCAL_WINDOW, length)
            }
            Space::Local | Space::Param => {
                let depth = (address >> DEPTH_SHIFT) as usize;
                let (function, frame) = *self.frames.get(depth)?;
                let variable = function
                    .variables
                    .get(position(address))
                    .filter(|found| found.space == space)?;
                let start = frame
                    + variable.start
                    + within(address, length, variable.align, variable.size)?.start;
                let parameters =
                    function.result_count..function.result_count + function.parameter_count;
                Some(Place::Stack {
                    bytes: start..start + length,
                    read_only: parameters.contains(&position(address)),
                })
            }
            Space::Shared => {
                let variable = self.shared_variables.get(position(address));
                let variable = variable.filter(|_| address >> DEPTH_SHIFT == 0)?;
                let start =
                    variable.start + within(address, length, variable.align, variable.size)?.start;
                Some(Place::Shared(start..start + length))
            }
            _ if address >> DEPTH_SHIFT == MODULE_WINDOW >> DEPTH_SHIFT => {
                let Global { align, bytes } = self.globals.get(position(address))?;
                Some(Place::Constant(&bytes[within(address, length, *align, bytes.len())?]))
            }
            _ => {
                let end = address.checked_add(length as u64)?;
                let before = self.ranges.partition_point(|range| range.start <= address);
                let valid = end <= self.ranges[..before].last()?.end;
                valid.then(|| Place::Host(with_exposed_provenance_mut(address as usize)))
            }
        }
    }

    fn place(&self, space: Space, address: u64, length: usize) -> Fallible<Place<'a>> {
        let problem = |what| format!("{what} access of {length} bytes at {address:#x} ({space:?})");
        // Every length is a power of two, and dividing would be slow.
        if address & (length as u64 - 1) != 0 {
            return Err(problem("misaligned"));
        }
        self.find(space, address, length).ok_or_else(|| problem("out-of-bounds"))
    }

    pub fn read(&mut self, space: Space, address: u64, into: &mut [u8]) -> Fallible<()> {
        match self.place(space, address, into.len())? {
            // SAFETY: it lies in a range that `new` was promised.
            Place::Host(start) => unsafe { start.copy_to(into.as_mut_ptr(), into.len()) },
            Place::Constant(bytes) => into.copy_from_slice(bytes),
            Place::Shared(bytes) => self.shared.read(bytes, into)?,
            Place::Stack { bytes, .. } => {
                for (byte, cell) in into.iter_mut().zip(&self.stack[bytes]) {
                    *byte = cell.ok_or("reads a variable that was never written")?;
                }
            }
        }
        Ok(())
    }

    pub fn write(&mut self, space: Space, address: u64, from: &[u8]) -> Fallible<()> {
        match self.place(space, address, from.len())? {
            // SAFETY: it lies in a range that `new` was promised.
            Place::Host(start) => unsafe { start.copy_from(from.as_ptr(), from.len()) },
            Place::Stack { bytes, read_only: false } => {
                self.stack[bytes].iter_mut().zip(from).for_each(|(cell, &byte)| *cell = Some(byte));
            }
            Place::Shared(bytes) => self.shared.write(bytes, from)?,
            _ => return Err("writes to a read-only variable".into()),
        }
        Ok(())
    }
}
