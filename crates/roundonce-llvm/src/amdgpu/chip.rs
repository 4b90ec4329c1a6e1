//! The chips, and what LLVM compiles exactly for them.

use crate::body::Style;
use crate::native::Abilities;
use roundonce_ir::{DType, Module, Op, passes};
use std::fmt;
use std::str::FromStr;

/// An AMD GPU, such as `gfx942`. Machine code for one runs on no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chip(&'static str);

impl Chip {
    /// Every chip.
    pub const ALL: [Self; 3] = [Self("gfx90a"), Self("gfx942"), Self("gfx1100")];

    /// The name that LLVM knows it by.
    pub fn name(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

impl FromStr for Chip {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = Self::ALL.map(Self::name).join(", ");
        let chip = Self::ALL.into_iter().find(|chip| chip.0 == name);
        chip.ok_or_else(|| format!("`{name}` is none of the supported AMD GPUs: {names}"))
    }
}

/// LLVM's address spaces.
pub(super) const GLOBAL: u32 = 1;
pub(super) const CONSTANT: u32 = 4;
pub(super) const PRIVATE: u32 = 5;

/// The same for every chip. Division and square root in f16 go through f32, since LLVM
/// approximates them, and no chip has bf16 arithmetic.
pub(super) const STYLE: Style = Style {
    abilities: Abilities {
        fma: true,
        round: true,
        convert_f16: true,
        half_arithmetic: true,
        amdgpu: true,
        min_max: false,
        vectors: false,
    },
    lanes: 1,
    table_space: CONSTANT,
    aligned: true,
    host_convention: "ccc",
};

fn is_native(op: Op, ty: DType) -> bool {
    // LLVM would build an integer quotient on the approximate reciprocal. Ours needs no trust.
    !matches!(op, Op::Quot | Op::Rem) && STYLE.abilities.is_native(op, ty)
}

pub(super) fn lower(module: &Module, fused: bool) -> Module {
    passes::prepare(module, fused, is_native)
}
