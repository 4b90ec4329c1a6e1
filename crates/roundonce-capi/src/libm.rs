//! The plain libm names, which answer to C's floating-point environment.

use crate::float_state;
use roundonce_core::{Flags, Float, Format, Rounding};
use std::ffi::c_int;
use std::hint::black_box;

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

fn raise(flags: Flags) {
    let ours =
        [Flags::INVALID, Flags::DIVIDE_BY_ZERO, Flags::OVERFLOW, Flags::UNDERFLOW, Flags::INEXACT];
    let raised = ours.into_iter().zip(FENV.exceptions).filter(|&(flag, _)| flags.contains(flag));
    if !flags.is_empty() {
        feraiseexcept(raised.map(|(_, exception)| exception).sum());
    }
}

/// Whether the processor's own instruction will do: it rounds as asked, and raises the flags.
#[inline(always)]
pub fn hardware_suffices() -> bool {
    roundonce_core::fma_is_fast() && fegetround() == FE_TONEAREST
}

/// Raises the invalid, divide-by-zero or overflow exception that C's Annex F calls for, if any.
#[inline(always)]
pub fn raise_for<T: Float, const N: usize>(args: [T; N], result: T) {
    // Comparing a NaN can itself raise an exception. So these are tests on bits, and hidden from the
    // optimiser, which would turn them back into comparisons.
    let (format, result) = (T::FORMAT, black_box(result.lane().0));
    if result & format.infinity() == format.infinity() {
        raise(exceptions(format, black_box(&args.map(|arg| arg.lane().0)), result));
    }
}

/// The exceptions of a call whose result is not finite.
#[cold]
fn exceptions(format: Format, args: &[u64], result: u64) -> Flags {
    let magnitude = |bits: u64| bits & format.magnitude_mask();
    if format.is_nan(result) {
        let mut nans = args.iter().filter(|&&arg| format.is_nan(arg)).peekable();
        let is_invalid = nans.peek().is_none() || nans.any(|nan| nan & format.quiet_mask() == 0);
        if is_invalid { Flags::INVALID } else { Flags::NONE }
    } else if args.iter().any(|&arg| magnitude(arg) >= format.infinity()) {
        Flags::NONE
    } else if [0, format.one()].contains(&magnitude(args[0])) {
        // Every pole is where the first argument is 0 or ±1, and no function overflows there.
        Flags::DIVIDE_BY_ZERO
    } else {
        Flags::OVERFLOW | Flags::INEXACT
    }
}

/// An optimising C compiler calls one of these in place of the sine and cosine of one argument.
macro_rules! sine_and_cosine {
    ($($name:ident: $type:ty),*) => {$(
        /// # Safety
        ///
        /// Both pointers are valid to write.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(x: $type, sine: *mut $type, cosine: *mut $type) {
            let both = float_state::with_default(|| roundonce_math::$name(x));
            raise_for([x], both.0);
            // SAFETY: the caller vouches for the pointers.
            unsafe {
                sine.write(both.0);
                cosine.write(both.1);
            }
        }
    )*};
}
sine_and_cosine!(sincos: f64, sincosf: f32);

/// Exports a row under its libm name, if it has one.
macro_rules! export {
    ($name:ident $parameters:tt -> $result:ty) => {};
    ($name:ident($($arg:ident: $type:ty),*) -> $result:ty as $libm:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $libm($($arg: $type),*) -> $result {
            let result = $name($($arg),*);
            $crate::libm::raise_for([$($arg),*], result);
            result
        }
    };
    ($name:ident($($arg:ident: $type:ty),*) -> $result:ty as $libm:ident or $twin:path) => {
        #[unsafe(no_mangle)]
        extern "C" fn $libm($($arg: $type),*) -> $result {
            if $crate::libm::hardware_suffices() {
                return $name($($arg),*);
            }
            $crate::libm::in_current_mode(|mode| $twin($($arg,)* mode))
        }
    };
}
pub(crate) use export;
