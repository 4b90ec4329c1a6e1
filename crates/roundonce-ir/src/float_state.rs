//! The floating-point state in which the host computes with floats.
//!
//! Our compiler, LLVM and the drivers of GPUs all derive constants with the host's floats. A caller
//! that rounds otherwise would change our results, and one that traps would be stopped.

/// Calls `run` in the default floating-point state, and then restores the caller's, flags included.
pub fn with_default<T>(run: impl FnOnce() -> T) -> T {
    let _caller = Saved::replace_with_default();
    run()
}

/// The caller's registers, which dropping this puts back.
#[derive(Default)]
#[allow(dead_code, reason = "each architecture uses other parts")]
struct Saved {
    control: u64,
    /// The exception flags, where they have a register of their own.
    status: u64,
    /// The x87 unit has modes and flags of its own. `fesetround` and `feenableexcept` set those
    /// too, and glibc's `strtod` rounds by them.
    x87: [u32; 7],
}

#[allow(unused, reason = "each architecture uses other parts")]
impl Saved {
    fn replace_with_default() -> Self {
        let mut saved = Self::default();
        // SAFETY: these touch only the registers and `saved`, and the new state is the one that Rust assumes.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!(
                "stmxcsr [{control}]",
                "ldmxcsr [{default}]",
                "fnstenv [{x87}]",
                "fldcw [{x87_default}]",
                control = in(reg) &raw mut saved.control,
                default = in(reg) &0x1f80_u32,
                x87 = in(reg) &raw mut saved.x87,
                x87_default = in(reg) if cfg!(windows) { &0x027f_u16 } else { &0x037f_u16 },
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!(
                "mrs {}, fpcr",
                "mrs {}, fpsr",
                "msr fpcr, xzr",
                out(reg) saved.control,
                out(reg) saved.status,
            );
            #[cfg(target_arch = "riscv64")]
            std::arch::asm!("fscsr {}, zero", out(reg) saved.control);
        }
        saved
    }
}

impl Drop for Saved {
    #[allow(unused, reason = "some architectures have no such registers")]
    fn drop(&mut self) {
        // SAFETY: the registers get back what they held. The x87 stack is empty then and now.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("ldmxcsr [{}]", "fldenv [{}]", in(reg) &self.control, in(reg) &self.x87);
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status);
            #[cfg(target_arch = "riscv64")]
            std::arch::asm!("fscsr {}", in(reg) self.control);
        }
    }
}
