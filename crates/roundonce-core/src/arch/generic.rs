//! Every other processor: nothing but software.

pub use crate::software::{sqrt as sqrt_f64, sqrtf as sqrt_f32};

pub const ALWAYS: bool = false;

/// Proof that this processor has FMA instructions, which cannot be had.
#[derive(Clone, Copy, Debug)]
pub enum Hardware {}

impl Hardware {
    /// The proof, where there is one.
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        None
    }

    /// Runs `work` in a function into which the instructions can be inlined.
    pub fn enter<R>(self, _: impl FnOnce() -> R) -> R {
        match self {}
    }
}

impl super::Instruction for Hardware {
    fn fused_f32(self, _: f32, _: f32, _: f32) -> f32 {
        match self {}
    }

    fn fused_f64(self, _: f64, _: f64, _: f64) -> f64 {
        match self {}
    }
}
