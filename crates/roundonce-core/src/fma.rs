//! Fused multiply-add, by the instruction wherever there is one.

use crate::arch::{self, Hardware, Instruction};
use crate::float::canonical;
use crate::lanes::Software;
use crate::{Float, software};

/// Whether [`fma`] and [`fmaf`] compile to the bare instruction for this target.
///
/// On x86-64 that takes `-C target-feature=+fma`, or a `target-cpu` that has it.
pub const FMA_IS_FAST: bool = arch::ALWAYS;

/// Whether [`fma`] and [`fmaf`] use an instruction on this processor.
#[inline]
pub fn fma_is_fast() -> bool {
    Hardware::detect().is_some()
}

/// `a * b + c`, rounded once. Where an instruction computes a NaN, it is that instruction's.
///
/// ```
/// assert_eq!(0.1 * 10.0 - 1.0, 0.0);
/// assert_eq!(roundonce_core::fma(0.1, 10.0, -1.0), f64::EPSILON / 4.0);
/// ```
#[inline]
pub fn fma(a: f64, b: f64, c: f64) -> f64 {
    match Hardware::detect() {
        Some(hardware) => hardware.lone_f64(a, b, c),
        None => Software.enter(move || software::fma(a, b, c)),
    }
}

/// [`fma`] for `f32`.
#[inline]
pub fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    match Hardware::detect() {
        Some(hardware) => hardware.lone_f32(a, b, c),
        None => Software.enter(move || software::fmaf(a, b, c)),
    }
}

/// `a * b + c`, rounded once if [`FMA_IS_FAST`] and twice otherwise.
///
/// This is the one function whose result depends on the target. It never tests the processor at
/// run time, which would cost more than fusing saves.
#[inline]
pub fn mul_add_relaxed<T: Float>(a: T, b: T, c: T) -> T {
    if FMA_IS_FAST { a.fused(b, c) } else { canonical(a * b + c) }
}
