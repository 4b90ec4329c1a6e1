//! libroundonce: a C function for each row of the table of entry points, and compiled expressions.
//!
//! The repository's `docs/c.md` is the manual. Only the C interface is stable: this crate's Rust
//! interface may change in any version.

mod arithmetic;
mod array;
mod expr;
mod failure;
mod float_state;
#[cfg(feature = "libm-names")]
mod libm;
mod rounded;
mod settings;

pub use array::{BAD_POINTER, OK, OVERLAP};
pub use expr::*;
pub use failure::{FAILED, roundonce_expr_error};
pub use rounded::MODES;

use arithmetic::Arithmetic;
use roundonce_core::{Bf16, F16};
use roundonce_math::entry_points::Value;
use std::ffi::{c_int, c_uint};

macro_rules! export {
    ($doc:expr, Plain $name:ident($($arg:ident: $type:ty),*) -> $result:ty = $function:path, $expression:expr) => {
        #[doc = $doc]
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($arg: <$type as Value>::C),*) -> <$result as Value>::C {
            let arithmetic = const { Arithmetic::of(stringify!($name), $expression) };
            arithmetic.run(|| <$result>::to_c($function($(<$type>::from_c($arg)),*)))
        }
    };
    ($doc:expr, Rounded $name:ident($($arg:ident: $type:ty),*) -> $result:ty = $function:path, $expression:expr) => {
        #[doc = $doc]
        ///
        /// # Safety
        ///
        /// `flags` is null or valid to write.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            $($arg: <$type as Value>::C,)*
            rounding: c_int,
            flags: *mut c_uint,
        ) -> <$result as Value>::C {
            let arithmetic = const { Arithmetic::of_rounded(stringify!($name)) };
            let operation = |mode| arithmetic.run(|| $function($(<$type>::from_c($arg),)* mode));
            // SAFETY: the caller vouches for `flags`.
            unsafe { rounded::call::<$result>(operation, rounding, flags) }.to_c()
        }
    };
    ($doc:expr, Array $name:ident($($arg:ident: $type:ty),*) -> $result:ty = $function:path, $expression:expr) => {
        #[doc = $doc]
        ///
        /// # Safety
        ///
        /// Each pointer is null, misaligned or valid for `count` values.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            $($arg: *const $type,)*
            out: *mut $result,
            count: usize,
        ) -> c_int {
            let arithmetic = const { Arithmetic::of(stringify!($name), $expression) };
            // SAFETY: the caller vouches for the pointers.
            arithmetic.run(|| unsafe {
                array::call([$($arg),*], out, count, |[$($arg),*], out| $function($($arg,)* out))
            })
        }
    };
}

macro_rules! export_all {
    ($(
        #[doc = $doc:expr]
        $form:ident $($name:ident)+($($arg:ident: $type:ident),*) -> $result:ident
            = $($function:ident)::+, $expression:expr $(, libm $libm:ident $(or $($twin:ident)::+)?)?;
    )*) => {$(pastey::paste! {
        export!(
            $doc,
            $form [<$($name)+>]($($arg: $type),*) -> $result = roundonce_math::$($function)::+, $expression
        );
        #[cfg(feature = "libm-names")]
        libm::export!(
            [<$($name)+>]($($arg: $type),*) -> $result $(as $libm $(or roundonce_core::$($twin)::+)?)?
        );
    })*};
}
roundonce_math::entry_points!(export_all);
roundonce_math::rounded_math_rows!(export_all);

/// 1 if `roundonce_fma` and `roundonce_fmaf` use an instruction on this processor, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn roundonce_fma_is_fast() -> c_int {
    roundonce_core::fma_is_fast().into()
}
