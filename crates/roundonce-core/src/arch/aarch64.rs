//! AArch64, where FMA comes with floating point.

use core::arch::aarch64::*;

#[path = "always.rs"]
mod always;
pub use always::*;

impl super::Instruction for Hardware {
    #[inline(always)]
    fn fused_f32(self, a: f32, b: f32, c: f32) -> f32 {
        // SAFETY: this module is built only with NEON.
        unsafe { vfmas_lane_f32::<0>(c, a, vdup_n_f32(b)) }
    }

    #[inline(always)]
    fn fused_f64(self, a: f64, b: f64, c: f64) -> f64 {
        // SAFETY: this module is built only with NEON.
        unsafe { vfmad_lane_f64::<0>(c, a, vdup_n_f64(b)) }
    }
}

#[inline(always)]
pub fn sqrt_f32(a: f32) -> f32 {
    // SAFETY: this module is built only with NEON.
    unsafe { vget_lane_f32::<0>(vsqrt_f32(vdup_n_f32(a))) }
}

#[inline(always)]
pub fn sqrt_f64(a: f64) -> f64 {
    // SAFETY: this module is built only with NEON.
    unsafe { vget_lane_f64::<0>(vsqrt_f64(vdup_n_f64(a))) }
}
