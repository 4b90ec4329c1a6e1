//! The token for architectures whose every processor has FMA.

pub const ALWAYS: bool = true;

/// Proof that this processor has FMA instructions.
#[derive(Clone, Copy, Debug)]
pub struct Hardware(());

impl Hardware {
    /// The proof, where there is one.
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        Some(Self(()))
    }

    /// Runs `work` in a function into which the instructions can be inlined.
    #[inline(always)]
    pub fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}
