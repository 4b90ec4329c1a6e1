//! Compiling for a machine that need not be this one.

use crate::{Error, ErrorKind, Result};
use roundonce_cpu::Code;
use roundonce_ir::Module;
use std::fmt;
use std::str::FromStr;

const SYMBOL: &str = "roundonce_kernel";

/// A kind of machine to [emit](crate::Expr::emit) code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `x86-64-v3`: AVX2, FMA and F16C, with the System V calling convention.
    X86_64V3,
}

/// The form of [emitted](crate::Expr::emit) code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// `ir`: the text of the intermediate representation, for reading. Its form may change.
    Ir,
    /// `asm`: an assembly listing.
    Asm,
    /// `object`: an ELF object file that defines `roundonce_kernel`.
    Object,
}

impl Target {
    pub(crate) fn has_fma(self) -> bool {
        match self {
            Self::X86_64V3 => true,
        }
    }

    pub(crate) fn emit(self, module: &Module, fused: bool, emit: Emit) -> Vec<u8> {
        let code = match self {
            Self::X86_64V3 => Code::compile(module, fused),
        };
        match emit {
            Emit::Ir => code.lowered().to_string().into_bytes(),
            Emit::Asm => code.assembly(SYMBOL).into_bytes(),
            Emit::Object => code.object(SYMBOL),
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
        } else if matches!(name, "x86-64-v4" | "aarch64" | "riscv64")
            || is_gpu("sm_")
            || is_gpu("gfx")
        {
            Err(Error::new(ErrorKind::Unsupported, format!("the target {name} is not built yet"))
                .with_help("x86-64-v3 is"))
        } else {
            Err(Error::unknown_choice("target", name, &["x86-64-v3"]))
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::X86_64V3 => "x86-64-v3",
        })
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
