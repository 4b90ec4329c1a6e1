//! What the processor offers for fused multiply-add.

use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Whether this processor has FMA instructions for `f32` and `f64`.
pub fn fma_is_fast() -> bool {
    // Asking the processor takes microseconds in a virtual machine.
    static KNOWN: AtomicU8 = AtomicU8::new(0);
    if KNOWN.load(Relaxed) == 0 {
        KNOWN.store(1 + u8::from(detect()), Relaxed);
    }
    KNOWN.load(Relaxed) == 2
}

fn detect() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        const FMA_OSXSAVE_AVX: u32 = 1 << 12 | 1 << 27 | 1 << 28;
        #[allow(unused_unsafe)]
        // SAFETY: every x86-64 has leaf 1, and `xgetbv` exists once OSXSAVE is set.
        unsafe {
            core::arch::x86_64::__cpuid(1).ecx & FMA_OSXSAVE_AVX == FMA_OSXSAVE_AVX
                && core::arch::x86_64::_xgetbv(0) & 0b110 == 0b110
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(any(target_arch = "aarch64", target_arch = "riscv64"))
}
