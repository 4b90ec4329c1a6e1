//! What the host must know about each kind of guest.

pub struct Architecture {
    /// As in the names of qemu and of gcc.
    pub name: &'static str,
    /// The floating-point states that launches take turns with, the default first.
    pub float_states: &'static [u64],
    /// The callee-saved registers, in the order of `guest/call.S`.
    pub saved: &'static str,
}

/// MXCSR: flushing, each directed rounding, all that with sticky flags, and exceptions unmasked.
pub const X86_64: Architecture = Architecture {
    name: "x86_64",
    float_states: &[0x1f80, 0x9fc0, 0x3f80, 0x5f80, 0x7f80, 0xdfff, 0x0000],
    saved: "rbx rbp r12 r13 r14 r15",
};

/// FPCR: flushing, each directed rounding, and flushing of f16 with default NaNs and the other
/// f16 format. The high half is FPSR, with the sticky flags.
pub const AARCH64: Architecture = Architecture {
    name: "aarch64",
    float_states: &[0, 1 << 24, 1 << 22, 2 << 22, 3 << 22, 0x1d << 22 | 1 << 19, 0x9f << 32],
    saved: "x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 d8 d9 d10 d11 d12 d13 d14 d15",
};

/// `fcsr`: each other rounding mode, and the sticky flags.
pub const RISCV64: Architecture = Architecture {
    name: "riscv64",
    float_states: &[0, 1 << 5, 2 << 5, 3 << 5, 4 << 5, 0x1f],
    saved: "s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11",
};
