//! 64-bit RISC-V with the D extension, which includes FMA.

macro_rules! instruction {
    ($text:literal, $($operand:ident),*) => {{
        let result;
        // SAFETY: this module is built only with D, and the instruction touches no memory.
        unsafe {
            core::arch::asm!($text, lateout(freg) result, $(in(freg) $operand,)* options(pure, nomem, nostack));
        }
        result
    }};
}

#[path = "always.rs"]
mod always;
pub use always::*;

impl super::Instruction for Hardware {
    #[inline(always)]
    fn fused_f32(self, a: f32, b: f32, c: f32) -> f32 {
        instruction!("fmadd.s {}, {}, {}, {}, rne", a, b, c)
    }

    #[inline(always)]
    fn fused_f64(self, a: f64, b: f64, c: f64) -> f64 {
        instruction!("fmadd.d {}, {}, {}, {}, rne", a, b, c)
    }
}

#[inline(always)]
pub fn sqrt_f32(a: f32) -> f32 {
    instruction!("fsqrt.s {}, {}, rne", a)
}

#[inline(always)]
pub fn sqrt_f64(a: f64) -> f64 {
    instruction!("fsqrt.d {}, {}, rne", a)
}
