//! LLVM itself computes with floats, and folds square roots with the host's. A caller that
//! rounds otherwise would change our results, and one that traps would be stopped.

/// Calls `run` in the default floating-point state, and then restores the caller's.
pub(crate) fn with_default<T>(run: impl FnOnce() -> T) -> T {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            exchange(self.0);
        }
    }
    let _caller = Restore(exchange(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 }));
    run()
}

/// Sets the control register, and returns what it held.
#[allow(unused, reason = "each architecture uses other parts")]
fn exchange(state: u64) -> u64 {
    let mut old = 0_u64;
    // SAFETY: these touch only the register and the two words. Our own code in between has no
    // floating-point arithmetic.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const state);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) state);
        #[cfg(target_arch = "riscv64")]
        std::arch::asm!("fscsr {}, {}", out(reg) old, in(reg) state);
    }
    old
}
