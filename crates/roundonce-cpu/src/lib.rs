//! SIMD machine code from roundonce IR.
//!
//! A kernel becomes one loop whose body runs a group of invocations, one in each lane:
//!
//! 1. `split` turns each value into vector registers and control flow into masks, asking an
//!    instruction set (`isa`) to select the instructions;
//! 2. `regalloc` gives those registers their places and lays out the branches;
//! 3. the instruction set encodes the result, behind an entry that handles the last, partial group.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod aarch64;
mod frame;
mod function_table;
mod isa;
mod lanes;
mod machine;
mod object_file;
mod pages;
mod processor;
mod program;
mod regalloc;
mod routine;
mod source;
mod split;
mod x86;

pub use processor::Processor;
pub use routine::Routine;

use program::Image;
use roundonce_ir::Module;
use std::borrow::Cow;

/// Why compiled code cannot run here.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The processor is of another architecture.
    #[error("this CPU is not {0}")]
    WrongArchitecture(&'static str),
    /// The processor, or the system's support for it, lacks an extension.
    #[error("this CPU lacks {0}")]
    MissingFeature(&'static str),
    /// The system refused memory for the code.
    #[error("the system denies executable memory: {0}")]
    ExecutableMemory(std::io::Error),
}

/// Position-independent code for one kernel. Any host can make it.
///
/// Its entry follows the System V convention, and runs invocations `start..end`:
///
/// ```c
/// void kernel(void *const *args, size_t start, size_t end, void *scratch);
/// ```
///
/// `scratch` is unused unless the kernel's state is too large for the stack.
#[derive(Clone, Debug)]
pub struct Code {
    processor: Processor,
    lowered: Module,
    image: Image,
}

impl Code {
    /// Compiles a well-formed module. `fused` says whether `mul_add` rounds once.
    pub fn compile(module: &Module, fused: bool, processor: Processor) -> Self {
        let (lowered, image) = match processor {
            Processor::Avx2 | Processor::Avx512 => {
                let width = x86::Width::of(processor);
                let lowered = width.lower(module, fused);
                let image = width.encode(&lowered, x86::Convention::HOST);
                (lowered, image)
            }

            Processor::Neon { fp16, bf16 } => aarch64::compile(module, fused, fp16, bf16),
        };
        Self { processor, lowered, image }
    }

    /// The IR that the code was selected from.
    pub fn lowered(&self) -> &Module {
        &self.lowered
    }

    /// Source for the GNU assembler that defines the same symbols as [`object`](Self::object).
    pub fn assembly(&self, name: &str) -> String {
        match self.processor {
            Processor::Avx2 | Processor::Avx512 => x86::assembly(&self.elf_image(), name),
            Processor::Neon { fp16, bf16 } => aarch64::assembly(&self.image, name, fp16, bf16),
        }
    }

    /// An ELF object with the function `name`, and the `size_t` constant `name_scratch_bytes`.
    pub fn object(&self, name: &str) -> Vec<u8> {
        object_file::elf(&self.elf_image(), name, self.processor)
    }

    /// The code in the convention of ELF systems, which on Windows is not the one that runs here.
    fn elf_image(&self) -> Cow<'_, Image> {
        match self.processor {
            Processor::Avx2 | Processor::Avx512 if cfg!(windows) => Cow::Owned(
                x86::Width::of(self.processor).encode(&self.lowered, x86::Convention::SystemV),
            ),
            _ => Cow::Borrowed(&self.image),
        }
    }

    /// Maps the code into this process.
    pub fn load(&self) -> Result<Routine, Error> {
        self.processor.usable()?;
        Routine::load(&self.image, &self.lowered.params).map_err(Error::ExecutableMemory)
    }
}
