//! Compiling for a machine that need not be this one.

use crate::{Error, ErrorKind, Result};
use roundonce_cpu::{Code, Processor};
use roundonce_ir::Module;
use roundonce_ptx::Chip;
use std::fmt;
use std::str::FromStr;

/// A kind of machine to [emit](crate::Expr::emit) code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `x86-64-v3`: AVX2, FMA and F16C, with the System V calling convention.
    X86_64V3,
    /// `sm_NN`: an NVIDIA GPU of this compute capability, from 70 up, and any later one.
    Sm(u32),
}

/// The form of [emitted](crate::Expr::emit) code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// `ir`: the text of the intermediate representation, for reading. Its form may change.
    Ir,
    /// `asm`: an assembly listing, which for an NVIDIA GPU is PTX.
    Asm,
    /// `object`: an ELF object file for a CPU. An expression's defines `roundonce_kernel`.
    Object,
}

impl Target {
    pub(crate) fn has_fma(self) -> bool {
        match self {
            Self::X86_64V3 | Self::Sm(_) => true,
        }
    }

    pub(crate) fn is_gpu(self) -> bool {
        matches!(self, Self::Sm(_))
    }

    pub(crate) fn emit(
        self,
        module: &Module,
        fused: bool,
        emit: Emit,
        symbol: &str,
    ) -> Result<Vec<u8>> {
        let code = match self {
            Self::X86_64V3 => Code::compile(module, fused, Processor::Avx2),
            Self::Sm(_) => return emit_ptx(module, fused, chip(&self.to_string())?, emit, symbol),
        };
        Ok(match emit {
            Emit::Ir => code.lowered().to_string().into_bytes(),
            Emit::Asm => code.assembly(symbol).into_bytes(),
            Emit::Object => code.object(symbol),
        })
    }
}

fn chip(name: &str) -> Result<Chip> {
    name.parse().map_err(|reason: String| Error::new(ErrorKind::Unsupported, reason))
}

fn emit_ptx(module: &Module, fused: bool, chip: Chip, emit: Emit, symbol: &str) -> Result<Vec<u8>> {
    let code = || roundonce_ptx::Code::compile(module, fused, chip);
    match emit {
        Emit::Ir => Ok(code().lowered().to_string().into_bytes()),
        Emit::Asm => Ok(code().text().replace(roundonce_ptx::ENTRY, symbol).into()),
        Emit::Object => {
            let message = format!("only NVIDIA's tools can make an object file for {chip}");
            let help =
                format!("emit `asm`, and give that PTX to the driver or to `ptxas -arch {chip}`");
            Err(Error::new(ErrorKind::Unsupported, message).with_help(help))
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_gpu = |prefix| {
            name.strip_prefix(prefix).is_some_and(|chip: &str| {
                chip.starts_with(|c: char| c.is_ascii_digit())
                    && chip.len() <= 5
                    && chip.bytes().all(|byte| byte.is_ascii_alphanumeric())
            })
        };
        if name == "x86-64-v3" {
            Ok(Self::X86_64V3)
        } else if is_gpu("sm_") {
            Ok(Self::Sm(chip(name)?.number()))
        } else if matches!(name, "x86-64-v4" | "aarch64" | "riscv64") || is_gpu("gfx") {
            Err(Error::new(ErrorKind::Unsupported, format!("the target {name} is not built yet"))
                .with_help("x86-64-v3 and sm_NN are"))
        } else {
            Err(Error::unknown_choice("target", name, &["x86-64-v3", "sm_70", "sm_80", "sm_90"]))
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::X86_64V3 => f.pad("x86-64-v3"),
            Self::Sm(number) => f.pad(&format!("sm_{number}")),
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
