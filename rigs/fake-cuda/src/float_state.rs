//! The real driver computes with the host's floats, so it needs their default state and raises flags.

use std::hint::black_box;

/// Aborts the process unless the state is the default one, and then raises the inexact flag.
pub(crate) extern "C" fn compute() {
    #[cfg(target_arch = "x86_64")]
    {
        const FLAGS: u32 = 0x3f;
        let (mut sse, mut x87) = (0_u32, 0_u16);
        // SAFETY: each instruction stores a register in a local of its size.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87);
        }
        assert_eq!((sse & !FLAGS, x87), (0x1f80, 0x037f), "a call in the caller's float state");
    }
    black_box(black_box(1.0_f32) / 3.0);
}

/// Loading the library runs this, as it would the real driver's initialisers.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = compute;
