//! What the runtime needs from a kernel that runs on the host.

/// A kernel that is ready to run over host memory.
pub trait Executable: Send + Sync {
    /// Runs invocations `0..count`. The caller's floating-point state neither matters nor changes.
    ///
    /// `streaming` hints that the outputs are too large to be worth keeping in the cache.
    ///
    /// # Safety
    /// `args` has one pointer for each parameter of the module, in order: to one element for a
    /// scalar, and to `count` contiguous elements for an input or output. None need be aligned.
    /// Nothing else writes to them, or reads the outputs, during the call. An output overlaps
    /// nothing, or is exactly an input with elements of the same size.
    unsafe fn run(&self, args: &[*mut u8], count: usize, streaming: bool);
}
