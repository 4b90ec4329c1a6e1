//! What can go wrong between here and the GPU.

use roundonce_ptx::Chip;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the GPU cannot be used, or stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The driver's library is not installed.
    #[error("no NVIDIA driver was found")]
    NoDriver,
    /// The library lacks a function of this name.
    #[error("the NVIDIA driver has no `{0}`; install a newer one")]
    MissingSymbol(&'static str),
    /// The driver cannot read the PTX for this chip. Versions are 1000 × major + 10 × minor.
    #[error(
        "the NVIDIA driver supports CUDA {}, but {chip} needs {}; install a newer one",
        release(*.found), release(*.needed)
    )]
    OldDriver {
        /// The driver's version.
        found: u32,
        /// The oldest that would do.
        needed: u32,
        /// The device's chip.
        chip: Chip,
    },
    /// The driver sees no device at all.
    #[error("the NVIDIA driver finds no GPU")]
    NoDevice,
    /// The chip has this number, which is too low.
    #[error("the GPU is sm_{0}, but sm_70 or later is needed")]
    UnsupportedChip(u32),
    /// Memory of the device, or pinned memory of the host, has run out.
    #[error("no memory is left for {0}")]
    OutOfMemory(String),
    /// The driver would set aside too much of the card for the kernel's threads.
    #[error(
        "the kernel keeps so many values at once that each of the GPU's {threads} threads needs \
         {bytes} bytes for them, and the limit on this GPU is {most}; split it into smaller kernels"
    )]
    LargeStack {
        /// The size of one thread's stack.
        bytes: usize,
        /// The largest that is allowed.
        most: usize,
        /// How many threads the device can hold.
        threads: usize,
    },
    /// The driver does not work in a child of the process that started it.
    #[error("CUDA cannot be used after a fork from a process that had used it")]
    Forked,
    /// The kernel has a host function among its parameters.
    #[error("a kernel on the GPU cannot call a function on the host")]
    HostCall,
    /// A replay of the graph would use memory and code that have since been given up.
    #[error("the stream is being captured into a CUDA graph, which cannot hold this call")]
    Capturing,
    /// Any other failure.
    #[error("the NVIDIA driver failed in {call}: {reason} (error {code})")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// The driver's own words.
        reason: String,
    },
}

fn release(version: u32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}
