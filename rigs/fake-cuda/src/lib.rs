//! A stand-in for `libcuda` that runs kernels on the PTX executor. Link it into a folder as
//! `libcuda.so.1`, and put that on `LD_LIBRARY_PATH`.
//!
//! It takes the least convenient course that the driver's manual allows:
//!
//! - Work runs only when the host waits for it, or for work that is ordered after it by a stream, an
//!   event or the legacy default stream. Where that leaves a choice, the newest runs first.
//! - The host faults on a device address, and fresh memory holds junk.
//! - A launch sets aside a stack of over 1 KiB for as many threads as an H100 holds, and for good.
//! - A call without a current context is refused, and a kernel's failure spoils the context.
//! - What a real driver might let pass aborts the process: freeing what queued work uses, a copy out
//!   of bounds or with memory that is not pinned, a stale handle, a launch with another device's
//!   module, stream or memory, a call in another floating-point state than the default.
//!
//! | variable | default |
//! |---|---|
//! | `FAKE_CUDA_MEMORY` | 2^34 bytes |
//! | `FAKE_CUDA_CHIP` | 90 |
//! | `FAKE_CUDA_VERSION` | 12040, which is CUDA 12.4 |
//! | `FAKE_CUDA_DEVICES` | 1 |
//! | `FAKE_CUDA_SPILLS` | 0 bytes of each kernel's stack are for values that overflow the registers |
//! | `FAKE_CUDA_KEEP` | No folder gets a copy of each PTX module |
//!
//! `fakeCudaCount` reads its counters, `fakeCudaThreadCount` reads the calling thread's share of them,
//! and `fakeCudaFail` makes a later call fail. Each function has a counter of its name. There are also
//! `waits`, `allocations`, `frees`, `bytes in` and `bytes out`.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod api;
mod card;
mod float_state;
mod memory;
mod streams;
