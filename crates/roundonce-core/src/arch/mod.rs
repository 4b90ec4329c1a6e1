//! The processor's own fused multiply-add and square root.
//!
//! Each module has the same items: `ALWAYS`, `sqrt_f32`, `sqrt_f64`, and a `Hardware` value that
//! exists only where the FMA instructions do.

// Stable Rust does not show RISC-V's `d` feature to `cfg`, but these systems all require it.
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
    riscv64 if all(
        target_arch = "riscv64",
        any(target_feature = "d", target_os = "linux", target_os = "android", target_os = "freebsd")
    )
}
