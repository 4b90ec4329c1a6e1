//! Functions whose assembly is inspected.

#![no_std]

#[unsafe(no_mangle)]
pub extern "C" fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
    roundonce_core::fma(a, b, c)
}

#[unsafe(no_mangle)]
pub extern "C" fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
    roundonce_core::fmaf(a, b, c)
}
