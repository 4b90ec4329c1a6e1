//! The back ends: which exist, which can run here, and how each takes a module.

use crate::error::unsupported;
use crate::{Error, Fusion, Result};
use roundonce_cpu::Processor;
use roundonce_ir::{Builder, Executable, Interpreter, Module};
use roundonce_llvm::Machine;
use std::fmt;
use std::str::FromStr;

/// What runs a kernel. Every back end gives the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The fastest that is usable here. No other choice ever falls back.
    ///
    /// A call runs on the GPU if any of its arrays is there. Otherwise it runs on the CPU, unless
    /// it proves to take seconds and the GPU then measures as faster.
    #[default]
    Auto,
    /// The interpreter, in integer arithmetic: slow, and usable everywhere.
    Reference,
    /// Machine code for x86-64 with AVX2 and FMA.
    Avx2,
    /// Machine code for x86-64 with AVX-512 F, CD, VL, DQ and BW.
    Avx512,
    /// Machine code for AArch64.
    Neon,
    /// Machine code for any x86-64, AArch64 or RISC-V CPU, through an installed LLVM. It takes
    /// milliseconds to compile.
    Llvm,
    /// The first visible NVIDIA GPU, of sm_70 or later, through its driver.
    Cuda,
}

impl Backend {
    /// Every back end, without [`Auto`](Self::Auto).
    pub const ALL: &'static [Self] =
        &[Self::Reference, Self::Avx2, Self::Avx512, Self::Neon, Self::Llvm, Self::Cuda];

    /// The name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Reference => "reference",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Llvm => "llvm",
            Self::Cuda => "cuda",
        }
    }

    /// Whether it can run kernels on this machine, or else why not.
    pub fn usable(self) -> Result<(), String> {
        // Only trying shows whether the system allows executable memory.
        self.executable(&Builder::new().finish(), true).map(drop).map_err(|error| error.to_string())
    }

    /// Whether its `mul_add` rounds once under [`Fusion::Auto`].
    pub fn mul_add_fuses(self) -> bool {
        match self {
            Self::Auto | Self::Reference | Self::Llvm => roundonce_core::fma_is_fast(),
            Self::Avx2 | Self::Avx512 | Self::Neon | Self::Cuda => true,
        }
    }

    /// Resolves `fusion` before `Auto` chooses, so that falling back cannot change a result.
    pub(crate) fn fuses(self, fusion: Fusion) -> bool {
        fusion.fuses(self.mul_add_fuses())
    }

    /// Compiles `module` on this back end, or on the best one for `Auto`.
    pub(crate) fn load(self, module: &Module, fused: bool) -> Result<Loaded> {
        if self == Self::Auto {
            return Self::best_for_cpu().load(module, fused).or_else(|error| {
                let notice = Some(format!("using the slow reference interpreter, since {error}"));
                Ok(Loaded { notice, ..Self::Reference.load(module, fused)? })
            });
        }
        let executable = self.executable(module, fused).map_err(|reason| {
            Error::new(reason.kind(), format!("the {self} back end is unusable: {reason}"))
        })?;
        Ok(Loaded { executable, backend: self, notice: None })
    }

    /// The widest direct emitter that this CPU runs, or else LLVM.
    fn best_for_cpu() -> Self {
        let runs = |backend: &Self| backend.processor().is_some_and(|it| it.usable().is_ok());
        [Self::Avx512, Self::Avx2, Self::Neon].into_iter().find(runs).unwrap_or(Self::Llvm)
    }

    fn processor(self) -> Option<Processor> {
        match self {
            Self::Avx2 => Some(Processor::Avx2),
            Self::Avx512 => Some(Processor::Avx512),
            Self::Neon => Some(Processor::host_neon()),
            Self::Auto | Self::Reference | Self::Llvm | Self::Cuda => None,
        }
    }

    fn executable(self, module: &Module, fused: bool) -> Result<Box<dyn Executable>> {
        if let Some(processor) = self.processor() {
            processor.usable().map_err(unsupported)?;
            let code = roundonce_cpu::Code::compile(module, fused, processor);
            return Ok(Box::new(code.load().map_err(unsupported)?));
        }
        match self {
            Self::Llvm => {
                let machine = Machine::host().map_err(unsupported)?;
                let code = roundonce_llvm::Code::compile(module, fused, &machine);
                Ok(Box::new(code.load().map_err(unsupported)?))
            }
            #[cfg(feature = "cuda")]
            Self::Cuda => Ok(Box::new(crate::runtime::gpu::load(module, fused)?.on_host(0))),
            #[cfg(not(feature = "cuda"))]
            Self::Cuda => Err(unsupported("the `cuda` feature is off")),
            _ => Ok(Box::new(Interpreter::new(module.clone(), fused))),
        }
    }
}

/// Runnable code, and where it ended up.
pub(crate) struct Loaded {
    pub(crate) executable: Box<dyn Executable>,
    pub(crate) backend: Backend,
    pub(crate) notice: Option<String>,
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = || std::iter::once(Self::Auto).chain(Self::ALL.iter().copied());
        all().find(|backend| backend.name() == name).ok_or_else(|| {
            Error::unknown_choice("back end", name, &all().map(Self::name).collect::<Vec<_>>())
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
