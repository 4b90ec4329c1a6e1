//! The two calling conventions, for a kernel's entry and for its calls to the host.

use super::assembler::{RBP, RBX, RCX, RDI, RDX, RSI};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Convention {
    SystemV,
    Windows,
}

impl Convention {
    /// What `extern "C"` means in this process.
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::SystemV };

    /// The registers of the first arguments.
    pub(super) fn arguments(self) -> [u8; 4] {
        match self {
            Self::SystemV => [RDI, RSI, RDX, RCX],
            Self::Windows => [RCX, RDX, 8, 9],
        }
    }

    /// The general registers that a call preserves.
    pub(super) fn preserved(self) -> &'static [u8] {
        match self {
            Self::SystemV => &[RBP, RBX, 12, 13, 14, 15],
            Self::Windows => &[RBP, RBX, RSI, RDI, 12, 13, 14, 15],
        }
    }

    /// The vector registers whose lowest 16 bytes it preserves.
    pub(super) fn preserved_vectors(self) -> Range<u8> {
        match self {
            Self::SystemV => 0..0,
            Self::Windows => 6..16,
        }
    }

    /// The bytes above the return address that the callee may write to.
    pub(super) fn shadow_space(self) -> i32 {
        match self {
            Self::SystemV => 0,
            Self::Windows => 32,
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
pub(super) mod caller;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
