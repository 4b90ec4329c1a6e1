//! The processor's own fused multiply-add and square root.
//!
//! Each module has the same items: `ALWAYS`, `sqrt_f32`, `sqrt_f64`, and a `Hardware` value that
//! exists only where the FMA instructions do.

/// `a * b + c` by one instruction.
pub trait Instruction: Copy {
    fn fused_f32(self, a: f32, b: f32, c: f32) -> f32;
    fn fused_f64(self, a: f64, b: f64, c: f64) -> f64;

    /// An f16 as an `f32`, and the nearest f16 to an `f32`, where there are instructions for those.
    #[inline(always)]
    fn f16_conversions(self) -> Option<(impl Fn(u16) -> f32, impl Fn(f32) -> u16)> {
        None::<(fn(u16) -> f32, fn(f32) -> u16)>
    }

    /// The same as `fused_f32`, for use outside `Hardware::enter`.
    #[inline(always)]
    fn lone_f32(self, a: f32, b: f32, c: f32) -> f32 {
        self.fused_f32(a, b, c)
    }

    /// The same as `fused_f64`, for use outside `Hardware::enter`.
    #[inline(always)]
    fn lone_f64(self, a: f64, b: f64, c: f64) -> f64 {
        self.fused_f64(a, b, c)
    }
}

macro_rules! choose {
    ($($module:ident if $condition:meta),*) => {
        $(
            #[cfg($condition)]
            mod $module;
            #[cfg($condition)]
            pub use $module::*;
        )*
        #[cfg(not(any($($condition),*)))]
        mod generic;
        #[cfg(not(any($($condition),*)))]
        pub use generic::*;
    };
}
choose! {
    x86_64 if all(target_arch = "x86_64", target_feature = "sse2"),
    aarch64 if all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"),
    // Stable Rust does not show the `d` feature to `cfg`, but these systems all require it.
    riscv64 if all(
        target_arch = "riscv64",
        any(target_feature = "d", target_os = "linux", target_os = "android", target_os = "freebsd")
    )
}
