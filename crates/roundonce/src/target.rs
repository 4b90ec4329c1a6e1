//! Compiling for a machine that need not be this one.

use crate::error::unsupported;
use crate::{Error, Result};
use roundonce_cpu::Processor;
use roundonce_ir::Module;
use roundonce_llvm::{Machine, amdgpu};
use roundonce_opencl_c::{Abilities, Passing};
use std::fmt;
use std::str::FromStr;

/// A kind of machine to [emit](crate::Expr::emit) code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `x86-64-v3`: AVX2, FMA and F16C, with the System V calling convention.
    X86_64V3,
    /// `x86-64-v4`: the same with AVX-512 F, CD, VL, DQ and BW.
    X86_64V4,
    /// `aarch64`: any 64-bit ARM processor.
    Aarch64,
    /// `riscv64`: RV64GC with the LP64D convention. Compiling for it needs an installed LLVM.
    Riscv64,
    /// `sm_NN`: an NVIDIA GPU of this compute capability, from 70 up, and any later one.
    Sm(u32),
    /// `gfxNNN`: an AMD GPU, by its number in hexadecimal, which is `0x90a`, `0x942` or `0x1100`.
    /// Compiling for it needs an installed LLVM.
    Gfx(u32),
    /// `opencl`: source in OpenCL C 1.2, for a device that has f64 and keeps subnormals.
    OpenCl,
}

/// The form of [emitted](crate::Expr::emit) code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// `ir`: the text of the intermediate representation, for reading. Its form may change.
    Ir,
    /// `asm`: an assembly listing, which for an NVIDIA GPU is PTX. For OpenCL it is the source.
    Asm,
    /// `object`: an ELF object file for a CPU, or a code object for an AMD GPU. An expression's
    /// defines `roundonce_kernel`.
    Object,
}

const CPUS: [(Target, &str); 4] = [
    (Target::X86_64V3, "x86-64-v3"),
    (Target::X86_64V4, "x86-64-v4"),
    (Target::Aarch64, "aarch64"),
    (Target::Riscv64, "riscv64"),
];

impl Target {
    pub(crate) fn has_fma(self) -> bool {
        match self {
            Self::X86_64V3 | Self::X86_64V4 | Self::Aarch64 | Self::Riscv64 => true,
            Self::Sm(_) | Self::Gfx(_) | Self::OpenCl => true,
        }
    }

    pub(crate) fn is_gpu(self) -> bool {
        matches!(self, Self::Sm(_) | Self::Gfx(_) | Self::OpenCl)
    }

    pub(crate) fn emit(
        self,
        module: &Module,
        fused: bool,
        emit: Emit,
        symbol: &str,
    ) -> Result<Vec<u8>> {
        let direct = |processor| {
            let code = roundonce_cpu::Code::compile(module, fused, processor);
            emit.choose(code.lowered(), || Ok(code.assembly(symbol)), || Ok(code.object(symbol)))
        };
        match self {
            Self::X86_64V3 => direct(Processor::Avx2),
            Self::X86_64V4 => direct(Processor::Avx512),
            Self::Aarch64 => direct(Processor::NEON_BASELINE),
            Self::Riscv64 => {
                let code = roundonce_llvm::Code::compile(module, fused, &Machine::riscv64());
                let assembly = || code.assembly(symbol).map_err(unsupported);
                emit.choose(code.lowered(), assembly, || code.object(symbol).map_err(unsupported))
            }
            Self::Gfx(_) => {
                let chip = chip(&self.to_string())?;
                let code = amdgpu::Code::compile(module, fused, chip).map_err(unsupported)?;
                let assembly = || code.assembly(symbol).map_err(unsupported);
                emit.choose(code.lowered(), assembly, || code.object(symbol).map_err(unsupported))
            }
            Self::OpenCl => {
                let code = roundonce_opencl_c::Code::compile(module, fused, &Abilities::portable());
                let code = code.map_err(unsupported)?;
                emit.choose(
                    code.lowered(),
                    || Ok(code.source(symbol, Passing::Plain)),
                    || {
                        let error =
                            unsupported("only a device's driver can make an object for OpenCL");
                        Err(error.with_help("emit `asm`, and give that source to `clBuildProgram`"))
                    },
                )
            }
            Self::Sm(_) => {
                let code = roundonce_ptx::Code::compile(module, fused, chip(&self.to_string())?);
                let ptx = || Ok(code.text().replace(roundonce_ptx::ENTRY, symbol));
                emit.choose(code.lowered(), ptx, || {
                    let help = format!(
                        "emit `asm`, and give that PTX to the driver or to `ptxas -arch {self}`"
                    );
                    let message = format!("only NVIDIA's tools can make an object file for {self}");
                    Err(unsupported(message).with_help(help))
                })
            }
        }
    }
}

impl Emit {
    fn choose(
        self,
        lowered: &Module,
        assembly: impl FnOnce() -> Result<String>,
        object: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        match self {
            Self::Ir => Ok(lowered.to_string().into_bytes()),
            Self::Asm => assembly().map(String::into_bytes),
            Self::Object => object(),
        }
    }
}

fn chip<C: FromStr<Err: fmt::Display>>(name: &str) -> Result<C> {
    name.parse().map_err(unsupported)
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let number = |prefix| {
            name.strip_prefix(prefix).filter(|number: &&str| {
                number.starts_with(|c: char| c.is_ascii_digit())
                    && number.len() <= 5
                    && number.bytes().all(|byte| byte.is_ascii_alphanumeric())
            })
        };
        if let Some(&(target, _)) = CPUS.iter().find(|cpu| cpu.1 == name) {
            Ok(target)
        } else if name == "opencl" {
            Ok(Self::OpenCl)
        } else if number("sm_").is_some() {
            Ok(Self::Sm(chip::<roundonce_ptx::Chip>(name)?.number()))
        } else if let Some(number) = number("gfx") {
            chip::<amdgpu::Chip>(name)?;
            u32::from_str_radix(number, 16).map(Self::Gfx).map_err(unsupported)
        } else {
            let gpus = ["sm_70", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100", "opencl"];
            let names = [&CPUS.map(|cpu| cpu.1)[..], &gpus].concat();
            Err(Error::unknown_choice("target", name, &names))
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sm(number) => f.pad(&format!("sm_{number}")),
            Self::Gfx(number) => f.pad(&format!("gfx{number:x}")),
            Self::OpenCl => f.pad("opencl"),
            _ => f.pad(CPUS.iter().find(|cpu| cpu.0 == *self).map_or("", |cpu| cpu.1)),
        }
    }
}

impl FromStr for Emit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "ir" => Ok(Self::Ir),
            "asm" => Ok(Self::Asm),
            "object" => Ok(Self::Object),
            _ => Err(Error::unknown_choice("form of output", name, &["ir", "asm", "object"])),
        }
    }
}
