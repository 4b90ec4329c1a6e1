//! Shields a C program and our arithmetic from each other's floating-point state.
//!
//! The math functions compute both sides of most choices, and discard one. That raises exceptions
//! which say nothing about the result, and would stop a program that traps them.

use std::hint::black_box;

/// Calls `run` rounding to nearest, with subnormals kept and no traps. Then the caller's modes are
/// as they were, and so are all its flags but the inexact one.
#[inline(always)]
pub fn with_default<T>(run: impl Fn() -> T) -> T {
    // The usual call needs neither write. Clearing a flag can cost ten times as much as a math
    // function, so the one that nearly every call raises stays raised.
    let caller = register::read();
    let default = caller & register::FLAGS | register::DEFAULT_MODES;
    if caller != default {
        register::write(default);
    }
    // The optimiser thinks that arithmetic has no effects. An opaque call keeps it from moving out.
    let result = black_box::<&dyn Fn() -> T>(&run)();
    let now = register::read();
    let restored = caller | now & register::INEXACT;
    if now != restored {
        register::write(restored);
    }
    result
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const FLAGS: u32 = 0x3f;
    pub const INEXACT: u32 = 0x20;
    pub const DEFAULT_MODES: u32 = 0x1f80;

    #[inline(always)]
    pub fn read() -> u32 {
        let mut state = 0;
        // SAFETY: this writes only `state`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut state, options(nostack)) };
        state
    }

    #[inline(always)]
    pub fn write(state: u32) {
        // SAFETY: the state is the one that Rust assumes, or the caller's own.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const state, options(nostack)) };
    }
}

/// FPCR in the upper half, and FPSR in the lower.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const FLAGS: u64 = 0xffff_ffff;
    pub const INEXACT: u64 = 0x10;
    pub const DEFAULT_MODES: u64 = 0;

    #[inline(always)]
    pub fn read() -> u64 {
        let (modes, flags): (u64, u64);
        // SAFETY: this only reads the two registers.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) modes, out(reg) flags, options(nostack))
        };
        modes << 32 | flags
    }

    #[inline(always)]
    pub fn write(state: u64) {
        let (modes, flags) = (state >> 32, state & FLAGS);
        // SAFETY: the state is the one that Rust assumes, or the caller's own.
        unsafe {
            asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) modes, in(reg) flags, options(nostack))
        };
    }
}

/// `fcsr`.
#[cfg(target_arch = "riscv64")]
mod register {
    use std::arch::asm;

    pub const FLAGS: u64 = 0x1f;
    pub const INEXACT: u64 = 1;
    pub const DEFAULT_MODES: u64 = 0;

    #[inline(always)]
    pub fn read() -> u64 {
        let state;
        // SAFETY: this only reads the register.
        unsafe { asm!("frcsr {}", out(reg) state, options(nostack)) };
        state
    }

    #[inline(always)]
    pub fn write(state: u64) {
        // SAFETY: the state is the one that Rust assumes, or the caller's own.
        unsafe { asm!("fscsr {}", in(reg) state, options(nostack)) };
    }
}

/// On other processors the caller's state stays in force.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
mod register {
    pub const FLAGS: u32 = 0;
    pub const INEXACT: u32 = 0;
    pub const DEFAULT_MODES: u32 = 0;

    pub fn read() -> u32 {
        DEFAULT_MODES
    }

    pub fn write(_: u32) {}
}
