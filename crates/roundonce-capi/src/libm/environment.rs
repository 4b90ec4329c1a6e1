//! C's rounding mode, exception flags and `errno`.

use errno::Errno;
use roundonce_core::{Flags, Float, Rounding};
use std::ffi::c_int;

#[link(name = "m")]
unsafe extern "C" {
    safe fn fegetround() -> c_int;
    safe fn feraiseexcept(exceptions: c_int) -> c_int;
}

/// The values of the macros in `<fenv.h>`.
struct Fenv {
    /// Toward zero, upward and downward.
    directed: [c_int; 3],
    /// Invalid, divide by zero, overflow, underflow and inexact.
    exceptions: [c_int; 5],
}

const FE_TONEAREST: c_int = 0;
const FENV: Fenv = if cfg!(all(unix, target_arch = "x86_64")) {
    Fenv { directed: [0xc00, 0x800, 0x400], exceptions: [1, 4, 8, 16, 32] }
} else if cfg!(all(unix, target_arch = "aarch64")) {
    Fenv { directed: [3 << 22, 1 << 22, 2 << 22], exceptions: [1, 2, 4, 8, 16] }
} else if cfg!(all(unix, target_arch = "riscv64")) {
    Fenv { directed: [1, 3, 2], exceptions: [16, 8, 4, 2, 1] }
} else {
    panic!("the libm-names feature needs Unix on x86-64, aarch64 or riscv64")
};

/// Runs `operation` in C's rounding mode, and raises its flags there.
#[inline(always)]
pub fn in_current_mode<T>(operation: impl FnOnce(Rounding) -> (T, Flags)) -> T {
    let current = fegetround();
    let modes = [Rounding::TowardZero, Rounding::Up, Rounding::Down];
    let mode = FENV.directed.into_iter().zip(modes).find(|&(theirs, _)| theirs == current);
    let (result, flags) = operation(mode.map_or(Rounding::NearestEven, |(_, ours)| ours));
    raise(flags);
    result
}

pub fn raise(flags: Flags) {
    let ours =
        [Flags::INVALID, Flags::DIVIDE_BY_ZERO, Flags::OVERFLOW, Flags::UNDERFLOW, Flags::INEXACT];
    let raised = ours.into_iter().zip(FENV.exceptions).filter(|&(flag, _)| flags.contains(flag));
    if !flags.is_empty() {
        feraiseexcept(raised.map(|(_, exception)| exception).sum());
    }
}

/// Whether the processor rounds to nearest. Reading its register would take longer than a math function, so
/// this looks at two sums instead. That raises the inexact exception.
#[inline(always)]
pub fn sums_round_to_nearest() -> bool {
    static CRUMB: f64 = f64::EPSILON / 16.0;
    // SAFETY: it is a valid static. Being volatile, the read keeps the sums from being worked out beforehand.
    let crumb = unsafe { (&raw const CRUMB).read_volatile() };
    1.0 + crumb == 1.0 - crumb
}

/// Whether the processor's own instruction will do: it rounds as asked, and raises the flags.
#[inline(always)]
pub fn hardware_suffices() -> bool {
    roundonce_core::fma_is_fast() && fegetround() == FE_TONEAREST
}

/// Sets `errno` as glibc does: for an argument outside the domain, a pole, an overflow, or an underflow to zero.
#[inline(always)]
pub fn set_errno<T: Float>(args: &[T], result: T, flags: Flags) {
    let magnitude = result.lane().0 & T::FORMAT.magnitude_mask();
    let is_range_error = flags.contains(Flags::DIVIDE_BY_ZERO)
        || flags.contains(Flags::OVERFLOW)
        || flags.contains(Flags::UNDERFLOW) && magnitude == 0;
    if is_range_error {
        errno::set_errno(Errno(libc::ERANGE));
    } else if flags.contains(Flags::INVALID)
        && !args.iter().any(|arg| T::FORMAT.is_nan(arg.lane().0))
    {
        errno::set_errno(Errno(libc::EDOM));
    }
}
