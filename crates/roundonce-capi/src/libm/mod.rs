//! The plain libm names, which answer to C's floating-point environment.

mod calm;
pub mod environment;
mod math;

use roundonce_core::{Flags, Float};
use std::hint::black_box;

/// The exceptions of an operation that cannot overflow, as far as they concern `errno`.
#[inline(always)]
pub fn invalid_if_nan<T: Float>(args: &[T], result: T) -> Flags {
    // Comparing a NaN can itself raise an exception. So these are tests on bits, and hidden from the
    // optimiser, which would turn them back into comparisons.
    let format = T::FORMAT;
    if !format.is_nan(black_box(result.lane().0)) {
        return Flags::NONE;
    }
    let mut nans =
        args.iter().map(|arg| black_box(arg.lane().0)).filter(|&arg| format.is_nan(arg)).peekable();
    let is_invalid = nans.peek().is_none() || nans.any(|nan| nan & format.quiet_mask() == 0);
    if is_invalid { Flags::INVALID } else { Flags::NONE }
}

/// Exports a row of the table under its libm name, if it has one.
macro_rules! export {
    ($name:ident $parameters:tt -> $result:ty) => {};
    ($name:ident($($arg:ident: $type:ty),*) -> $result:ty as $libm:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $libm($($arg: $type),*) -> $result {
            let result = $name($($arg),*);
            let flags = $crate::libm::invalid_if_nan(&[$($arg),*], result);
            $crate::libm::environment::raise(flags);
            $crate::libm::environment::set_errno(&[$($arg),*], result, flags);
            result
        }
    };
    ($name:ident($($arg:ident: $type:ty),*) -> $result:ty as $libm:ident or $twin:path) => {
        #[unsafe(no_mangle)]
        extern "C" fn $libm($($arg: $type),*) -> $result {
            use $crate::libm::environment::{hardware_suffices, in_current_mode, set_errno};
            let result =
                if hardware_suffices() { $name($($arg),*) } else { in_current_mode(|mode| $twin($($arg,)* mode)) };
            // glibc's `fma` leaves `errno` alone.
            if let args @ [_] = &[$($arg),*][..] {
                set_errno(args, result, $crate::libm::invalid_if_nan(args, result));
            }
            result
        }
    };
}
pub(crate) use export;
