//! x86-64, where FMA is an extension.

use core::arch::x86_64::*;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub const ALWAYS: bool = cfg!(target_feature = "fma");

const UNKNOWN: u8 = 0;
const ABSENT: u8 = 1;
const PRESENT: u8 = 2;

/// Asking the processor takes microseconds in a virtual machine.
static FMA: AtomicU8 = AtomicU8::new(UNKNOWN);

#[cold]
fn ask() -> bool {
    // FMA, OSXSAVE, AVX and F16C. Every processor that has the first has the last.
    const FEATURES: u32 = 1 << 12 | 1 << 27 | 1 << 28 | 1 << 29;
    // Neither Miri nor an enclave can run `cpuid`.
    let present = !cfg!(any(miri, target_env = "sgx"))
        // SAFETY: every x86-64 has leaf 1, and `xgetbv` exists once OSXSAVE is set.
        && unsafe {
            __cpuid(1).ecx & FEATURES == FEATURES && _xgetbv(0) & 0b110 == 0b110
        };
    FMA.store(if present { PRESENT } else { ABSENT }, Relaxed);
    present
}

/// Proof that this processor has FMA instructions.
#[derive(Clone, Copy, Debug)]
pub struct Hardware(());

impl Hardware {
    /// The proof, where there is one.
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        let known = || match FMA.load(Relaxed) {
            PRESENT => true,
            ABSENT => false,
            _ => ask(),
        };
        (ALWAYS || known()).then_some(Self(()))
    }

    /// Runs `work` in a function into which the instructions can be inlined.
    #[inline(always)]
    pub fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[inline]
        #[target_feature(enable = "fma")]
        fn with_fma<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves the feature.
        if ALWAYS { work() } else { unsafe { with_fma(work) } }
    }
}

/// Unlike an intrinsic, assembly can be inlined into a function that lacks the feature.
#[cfg(not(target_feature = "fma"))]
macro_rules! lone {
    ($mnemonic:literal, $a:ident, $b:ident, $c:ident) => {{
        let result;
        // SAFETY: the caller holds the proof. Not being `pure`, this stays behind the test.
        unsafe {
            core::arch::asm!(
                concat!($mnemonic, " {}, {}, {}"),
                inlateout(xmm_reg) $a => result,
                in(xmm_reg) $b,
                in(xmm_reg) $c,
                options(nomem, nostack),
            );
        }
        result
    }};
}

impl super::Instruction for Hardware {
    #[inline(always)]
    fn f16_conversions(self) -> Option<(impl Fn(u16) -> f32, impl Fn(f32) -> u16)> {
        let widen = |bits: u16| {
            let mut value = f32::from_bits(bits.into());
            // SAFETY: `self` proves the feature. Not being `pure`, this stays behind the test.
            unsafe { core::arch::asm!("vcvtph2ps {0}, {0}", inout(xmm_reg) value, options(nomem, nostack)) };
            value
        };
        let narrow = |mut value: f32| {
            // SAFETY: as above.
            unsafe { core::arch::asm!("vcvtps2ph {0}, {0}, 0", inout(xmm_reg) value, options(nomem, nostack)) };
            value.to_bits() as u16
        };
        // A build for FMA alone has asked the processor nothing.
        (!ALWAYS || cfg!(target_feature = "f16c")).then_some((widen, narrow))
    }

    #[inline(always)]
    fn fused_f32(self, a: f32, b: f32, c: f32) -> f32 {
        // SAFETY: `self` proves the feature.
        unsafe { _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss(a), _mm_set_ss(b), _mm_set_ss(c))) }
    }

    #[inline(always)]
    fn fused_f64(self, a: f64, b: f64, c: f64) -> f64 {
        // SAFETY: `self` proves the feature.
        unsafe { _mm_cvtsd_f64(_mm_fmadd_sd(_mm_set_sd(a), _mm_set_sd(b), _mm_set_sd(c))) }
    }

    #[cfg(not(target_feature = "fma"))]
    #[inline(always)]
    fn lone_f32(self, a: f32, b: f32, c: f32) -> f32 {
        lone!("vfmadd213ss", a, b, c)
    }

    #[cfg(not(target_feature = "fma"))]
    #[inline(always)]
    fn lone_f64(self, a: f64, b: f64, c: f64) -> f64 {
        lone!("vfmadd213sd", a, b, c)
    }
}

#[inline(always)]
pub fn sqrt_f32(a: f32) -> f32 {
    // SAFETY: this module is built only with SSE2.
    unsafe { _mm_cvtss_f32(_mm_sqrt_ss(_mm_set_ss(a))) }
}

#[inline(always)]
pub fn sqrt_f64(a: f64) -> f64 {
    // SAFETY: this module is built only with SSE2.
    unsafe { _mm_cvtsd_f64(_mm_sqrt_sd(_mm_set_sd(a), _mm_set_sd(a))) }
}
