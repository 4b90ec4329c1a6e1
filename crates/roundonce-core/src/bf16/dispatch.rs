//! Runs an operation with the widest vectors that the processor has.

use super::operations::Operation;
use crate::lanes::Scalar;

/// Applies `operation` to inputs that are as long as `out`.
pub fn run<const N: usize>(operation: impl Operation<N>, inputs: [&[u16]; N], out: &mut [u16]) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    if let Some(cx) = avx2::detect() {
        // SAFETY: the processor has AVX2 and FMA.
        return unsafe { avx2::run(cx, operation, inputs, out) };
    }
    operation.apply(Scalar, inputs, out);
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2 {
    use super::Operation;
    use crate::lanes::Hardware;
    use core::arch::x86_64::{__cpuid, __cpuid_count};
    use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

    #[target_feature(enable = "avx2,fma")]
    pub fn run<const N: usize>(
        cx: Hardware,
        operation: impl Operation<N>,
        inputs: [&[u16]; N],
        out: &mut [u16],
    ) {
        operation.apply(cx, inputs, out);
    }

    /// FMA, which shows that the system saves the wide registers, if AVX2 is there too.
    #[inline]
    pub fn detect() -> Option<Hardware> {
        static KNOWN: AtomicU8 = AtomicU8::new(0);
        Hardware::detect().filter(|_| {
            cfg!(target_feature = "avx2") || {
                if KNOWN.load(Relaxed) == 0 {
                    KNOWN.store(1 + u8::from(ask()), Relaxed);
                }
                KNOWN.load(Relaxed) == 2
            }
        })
    }

    #[cold]
    #[allow(unused_unsafe)]
    fn ask() -> bool {
        const LEAF: u32 = 7;
        const AVX2: u32 = 1 << 5;
        // Neither Miri nor an enclave can run `cpuid`.
        !cfg!(any(miri, target_env = "sgx"))
            // SAFETY: every x86-64 has leaf 0, which gives the last leaf.
            && unsafe { __cpuid(0).eax >= LEAF && __cpuid_count(LEAF, 0).ebx & AVX2 != 0 }
    }
}
