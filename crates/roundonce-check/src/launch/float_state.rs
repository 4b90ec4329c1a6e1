//! Calls a kernel as a program would that has changed its floating-point control register.
//!
//! Rust assumes the default state, so one assembly block sets it, calls and restores it. What
//! runs in between is generated code or the interpreter, which uses only integers.

/// Values of MXCSR: flushing and treating subnormals as zero, each directed rounding, all of
/// that with the sticky flags set, and every exception unmasked so that it traps.
#[cfg(target_arch = "x86_64")]
pub const HOSTILE_STATES: &[u64] = &[0x9fc0, 0x3f80, 0x5f80, 0x7f80, 0xdfff, 0x0000];

/// Values of FPCR: flushing, each directed rounding, and default NaNs with the other f16 format.
#[cfg(target_arch = "aarch64")]
pub const HOSTILE_STATES: &[u64] = &[1 << 24, 1 << 22, 2 << 22, 3 << 22, 0x1d << 22];

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub const HOSTILE_STATES: &[u64] = &[];

/// Calls `run` under one of [`HOSTILE_STATES`], which it must leave as it is.
pub fn call_under(state: u64, mut run: &mut dyn FnMut()) -> Result<(), String> {
    let [before, after] = switch_and_call(state, &mut run);
    if before == after { Ok(()) } else { Err(format!("it leaves the float state at {after:#x}")) }
}

/// The register just before and just after the call.
#[cfg(target_arch = "x86_64")]
fn switch_and_call(state: u64, run: &mut &mut dyn FnMut()) -> [u64; 2] {
    extern "sysv64" fn enter(run: &mut &mut dyn FnMut()) {
        run();
    }
    let mut slots = [state as u32, 0, 0];
    // SAFETY: the block restores MXCSR, writes only to `slots`, and calls `enter` by its ABI,
    // under which r12 survives. A panic in `enter` aborts.
    unsafe {
        std::arch::asm!(
            "stmxcsr [r12 + 8]",
            "ldmxcsr [r12]",
            "stmxcsr [r12]",
            "call {enter}",
            "stmxcsr [r12 + 4]",
            "ldmxcsr [r12 + 8]",
            enter = sym enter,
            in("r12") slots.as_mut_ptr(),
            in("rdi") run,
            clobber_abi("sysv64"),
        );
    }
    [slots[0].into(), slots[1].into()]
}

#[cfg(target_arch = "aarch64")]
fn switch_and_call(state: u64, run: &mut &mut dyn FnMut()) -> [u64; 2] {
    extern "C" fn enter(run: &mut &mut dyn FnMut()) {
        run();
    }
    let (before, after);
    // SAFETY: the block restores FPCR and calls `enter` by its ABI, under which x20 to x22
    // survive. A panic in `enter` aborts.
    unsafe {
        std::arch::asm!(
            "mrs x22, fpcr",
            "msr fpcr, x20",
            "mrs x20, fpcr",
            "bl {enter}",
            "mrs x21, fpcr",
            "msr fpcr, x22",
            enter = sym enter,
            inout("x20") state => before,
            out("x21") after,
            out("x22") _,
            in("x0") run,
            clobber_abi("C"),
        );
    }
    [before, after]
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn switch_and_call(_state: u64, _run: &mut &mut dyn FnMut()) -> [u64; 2] {
    unreachable!("this architecture has no hostile states")
}
