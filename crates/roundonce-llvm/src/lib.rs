//! Machine code from roundonce IR, through an LLVM that is found at run time.
//!
//! Our own passes resolve whatever LLVM would round twice or leave to a runtime library. What
//! remains becomes text IR without fast-math flags, in explicit vectors where the machine has them.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

pub mod amdgpu;
mod body;
mod entry;
mod library;
mod machine;
mod native;
mod routine;
mod writer;

pub use library::Library;
pub use machine::Machine;
pub use routine::Routine;

use library::Output;
use roundonce_ir::{Module, passes};

/// Why LLVM cannot compile or run a kernel.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The search found no library that will do.
    #[error("{cause}; {}", library::advice())]
    NoLibrary {
        /// What the search met.
        cause: String,
    },
    /// There is no entry for this architecture.
    #[error("the LLVM back end serves x86-64, aarch64 and riscv64, not {0}")]
    Architecture(String),
    /// The code is for another processor than this one.
    #[error("code for {0} cannot run on this CPU")]
    OtherMachine(String),
    /// LLVM refused a step.
    #[error("LLVM cannot {step}: {message}")]
    Refused {
        /// What it was asked to do.
        step: &'static str,
        /// What it said.
        message: String,
    },
}

/// One kernel for one CPU. Any host can make it, and its text needs no LLVM.
///
/// Its entry follows the C convention (System V's on x86-64), and runs invocations `start..end`:
///
/// ```c
/// void kernel(void *const *args, size_t start, size_t end, void *scratch);
/// ```
///
/// `scratch` is unused unless the kernel's arrays are too large for the stack.
#[derive(Clone, Debug)]
pub struct Code {
    lowered: Module,
    machine: Machine,
}

impl Code {
    /// Lowers a well-formed module. `fused` says whether `mul_add` rounds once.
    pub fn compile(module: &Module, fused: bool, machine: &Machine) -> Self {
        let abilities = machine.abilities();
        let lowered = passes::prepare(module, fused, move |op, ty| abilities.is_native(op, ty));
        Self { lowered, machine: machine.clone() }
    }

    /// The IR that the text is written from.
    pub fn lowered(&self) -> &Module {
        &self.lowered
    }

    /// The LLVM IR, before optimisation, that defines the symbols of [`object`](Self::object).
    pub fn text(&self, name: &str) -> String {
        entry::module(&self.lowered, &self.machine, name)
    }

    /// Assembly that defines the symbols of [`object`](Self::object).
    pub fn assembly(&self, name: &str) -> Result<String, Error> {
        let bytes = self.machine.target().compile(&self.text(name), Output::Assembly)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A position-independent object with the function `name` and the `size_t` constant
    /// `name_scratch_bytes`. It has no undefined symbol.
    pub fn object(&self, name: &str) -> Result<Vec<u8>, Error> {
        self.machine.target().compile(&self.text(name), Output::Object)
    }

    /// Compiles the code and maps it into this process.
    pub fn load(&self) -> Result<Routine, Error> {
        const NAME: &str = "roundonce_kernel";
        self.machine.check_runs_here()?;
        let linked = self.machine.target().link(&self.object(NAME)?, NAME)?;
        let (scratch_bytes, lanes) = entry::scratch_bytes_and_lanes(&self.lowered, &self.machine);
        Ok(Routine::new(linked, scratch_bytes, lanes))
    }
}
