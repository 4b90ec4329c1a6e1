//! A loop of nothing but independent multiply-adds of f64, in the widest vectors that the processor has.

use std::arch::asm;

macro_rules! multiply_adds {
    ($rounds:expr, $register:literal, $($sum:literal)*) => {
        asm!(
            "vzeroall",
            "2:",
            $(concat!("vfmadd231pd ", $register, $sum, ", ", $register, "14, ", $register, "15"),)*
            "dec rcx",
            "jnz 2b",
            "vzeroupper",
            inout("rcx") $rounds => _,
            clobber_abi("sysv64"),
        )
    };
}

/// Runs at least one round, and gives how many multiply-adds that made: 0 on a processor without them.
#[unsafe(no_mangle)]
pub extern "C" fn bench_peak(rounds: usize) -> usize {
    let rounds = rounds.max(1);
    // SAFETY: the processor has these instructions, and they touch only registers that are declared.
    unsafe {
        if is_x86_feature_detected!("avx512f") {
            multiply_adds!(rounds, "zmm", 0 1 2 3 4 5 6 7 8 9 10 11);
            rounds * 12 * 8
        } else if is_x86_feature_detected!("fma") {
            multiply_adds!(rounds, "ymm", 0 1 2 3 4 5 6 7 8 9 10 11);
            rounds * 12 * 4
        } else {
            0
        }
    }
}
