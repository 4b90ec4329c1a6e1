//! Runs PTX text on the host, as NVIDIA's ISA manual defines it, so that tests need no GPU.
//!
//! Where the manual leaves room, this takes the least convenient choice:
//!
//! - A NaN result has every fraction bit set, even from `abs` and `neg`. In f64 it keeps an
//!   operand's sign and payload, or else is negative.
//! - Integer division by zero gives junk.
//! - What may be fused, flushed or approximated is refused: float `add`, `sub` and `mul` without a
//!   rounding mode, `.ftz` and `.approx`. So is whatever the `.target` or `.version` lacks, and
//!   any instruction or modifier that is not known here.
//! - A variable is aligned no better than it is declared.
//! - Reading what was never written, and any access that is misaligned or out of bounds, is an error.
//! - So is a race on shared memory, and a barrier that not all threads of the block reach.
//!
//! Threads run one after another from barrier to barrier, so there are no shuffles. The host's
//! floating-point unit is never used.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod block;
mod code;
mod decode;
mod float;
mod lexer;
mod machine;
mod memory;
mod parser;
mod scope;
mod shared;
mod types;

use std::fmt;
use std::ops::Range;

/// Why a module is refused, or why a launch stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line of the PTX, from 1, or 0 if the launch itself is wrong.
    pub line: u32,
    /// The cause.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.message),
            line => write!(f, "line {line}: {}", self.message),
        }
    }
}

impl std::error::Error for Error {}

/// What goes wrong where the line is not known.
type Fallible<T> = Result<T, String>;

/// A decoded PTX module.
pub struct Program {
    isa: types::Isa,
    functions: Vec<code::Function>,
    globals: Vec<code::Global>,
}

/// One launch of an entry over a one-dimensional grid.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The entry's name.
    pub entry: &'a str,
    /// The number of blocks.
    pub grid: u32,
    /// The number of threads in each.
    pub block: u32,
    /// The bytes of each parameter.
    pub parameters: &'a [&'a [u8]],
    /// The host addresses that serve as global memory. Each access must lie within one range.
    pub memory: &'a [Range<u64>],
}

impl Program {
    /// Parses and checks a module.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parser::parse(text)
    }

    /// The number in its `.target`, such as 80.
    pub fn target(&self) -> u32 {
        self.isa.target
    }

    /// Its `.version`, major and minor.
    pub fn version(&self) -> (u32, u32) {
        self.isa.version
    }

    /// The size in bytes of each parameter of an entry, if there is one of that name.
    pub fn parameter_sizes(&self, entry: &str) -> Option<Vec<usize>> {
        Some(self.entry(entry)?.parameters().iter().map(|parameter| parameter.size).collect())
    }

    /// The bytes of local memory that an entry itself declares, if there is one of that name.
    pub fn local_bytes(&self, entry: &str) -> Option<usize> {
        let variables = self.entry(entry)?.variables.iter();
        Some(variables.filter(|it| it.space == code::Space::Local).map(|it| it.size).sum())
    }

    /// Runs every thread, and stops at the first error.
    ///
    /// # Safety
    /// Whatever the kernel touches within `launch.memory` is valid for that access, has exposed
    /// provenance, and is used by nothing else during the call.
    pub unsafe fn launch(&self, launch: &Launch) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_blocks(launch, 0..launch.grid) }
    }

    /// Runs only some blocks of the grid.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_blocks(&self, launch: &Launch, blocks: Range<u32>) -> Result<(), Error> {
        let refuse = |message| Err(Error { line: 0, message });
        let Launch { entry: name, grid, block, .. } = *launch;
        let Some(entry) = self.entry(name) else { return refuse(format!("no entry `{name}`")) };
        if !(1..=1024).contains(&block) || !(1..1 << 31).contains(&grid) || blocks.end > grid {
            return refuse(format!("no GPU runs blocks {blocks:?} of {grid} with {block} threads"));
        }
        if let Some(required) = entry.required_threads.filter(|&it| it != u64::from(block)) {
            return refuse(format!("`{name}` needs blocks of {required} threads, not {block}"));
        }
        let sizes = entry.parameters().iter().map(|parameter| parameter.size);
        if !sizes.eq(launch.parameters.iter().map(|bytes| bytes.len())) {
            return refuse(format!("`{name}` takes other parameters"));
        }
        // SAFETY: the caller's promise.
        let memory = unsafe { memory::Memory::new(launch.memory, &self.globals, entry) };
        let mut thread = machine::Thread::new(self, memory);
        // Last first, so that a kernel cannot pass by leaning on the order of its blocks.
        blocks.rev().try_for_each(|block| block::run(&mut thread, entry, launch, block))
    }

    fn entry(&self, name: &str) -> Option<&code::Function> {
        self.functions.iter().find(|function| function.is_entry && function.name == name)
    }
}
