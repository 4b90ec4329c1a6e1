//! The math functions under libm's names.

use super::calm::is_calm;
use super::environment::{in_current_mode, set_errno, sums_round_to_nearest};
use crate::float_state::with_default;
use roundonce_core::math::function::Function;
use roundonce_core::{Flags, Float, Rounding};
use std::ffi::c_int;

#[link(name = "m")]
unsafe extern "C" {
    static mut signgam: c_int;
}

/// A call in any mode and state, with exactly the flags and the `errno` that it deserves.
#[inline(always)]
fn carefully<T: Float>(args: &[T], function: impl Fn(Rounding) -> (T, Flags)) -> T {
    in_current_mode(|mode| {
        let (result, flags) = with_default(|| function(mode));
        set_errno(args, result, flags);
        (result, flags)
    })
}

/// Defines `$name`, which takes the quick way for most arguments.
macro_rules! define {
    ($(#[$attribute:meta])* $name:ident($($arg:ident),*): $type:ty = $variant:ident $generic:ident) => {
        $(#[$attribute])*
        pub(super) extern "C" fn $name($($arg: $type),*) -> $type {
            #[cold]
            #[inline(never)]
            extern "C" fn otherwise($($arg: $type),*) -> $type {
                carefully(&[$($arg),*], |mode| roundonce_math::rounded::$generic($($arg,)* mode))
            }
            if is_calm(Function::$variant, &[$($arg),*]) && sums_round_to_nearest() {
                return roundonce_math::$name($($arg),*);
            }
            otherwise($($arg),*)
        }
    };
}

/// libm has no activations, and its `lgamma` does more.
macro_rules! export {
    ($variant:ident activation $($rest:tt)*) => {};
    (Lgamma $module:ident $double:ident $single:ident $args:tt) => {
        mod magnitude {
            use super::*;
            define!($double $args: f64 = Lgamma $double);
            define!($single $args: f32 = Lgamma $double);
        }
    };
    ($variant:ident $module:ident $double:ident $single:ident $args:tt) => {
        define!(#[unsafe(no_mangle)] $double $args: f64 = $variant $double);
        define!(#[unsafe(no_mangle)] $single $args: f32 = $variant $double);
    };
}

macro_rules! export_all {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$double:ident $single:ident $args:tt;)*) => {
        $(export!($variant $module $double $single $args);)*
    };
}
roundonce_core::functions!(export_all);

macro_rules! with_pointers {
    ($($type:ty: $sincos:ident $sin:ident $cos:ident, $lgamma:ident $lgamma_r:ident;)*) => {$(
        /// An optimising C compiler calls this in place of the sine and cosine of one argument.
        ///
        /// # Safety
        /// Both pointers are valid to write.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $sincos(x: $type, sine: *mut $type, cosine: *mut $type) {
            // SAFETY: the caller vouches for the pointers.
            unsafe {
                sine.write($sin(x));
                cosine.write($cos(x));
            }
        }

        /// # Safety
        /// The pointer is valid to write.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $lgamma_r(x: $type, sign: *mut c_int) -> $type {
            let found = match x.is_sign_negative() {
                true => with_default(|| roundonce_math::sign_of_gamma(x.into())),
                false => 1,
            };
            // SAFETY: the caller vouches for the pointer.
            unsafe { sign.write(found) };
            magnitude::$lgamma(x)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $lgamma(x: $type) -> $type {
            // SAFETY: POSIX has this function write that variable, and leaves races to the program.
            unsafe { $lgamma_r(x, &raw mut signgam) }
        }
    )*};
}
with_pointers! {
    f64: sincos sin cos, lgamma lgamma_r;
    f32: sincosf sinf cosf, lgammaf lgammaf_r;
}
