//! Arithmetic and the math functions in any [`Rounding`] mode, with the [`Flags`] that they raise.
//!
//! The mode is an argument, and the flags are a result. Unlike the arithmetic, the math functions
//! assume the processor's default floating-point state, as all Rust does.
//!
//! ```
//! use roundonce_math::{Flags, Rounding, rounded};
//!
//! let (below, flags) = rounded::exp(1.0_f64, Rounding::Down);
//! let (above, _) = rounded::exp(1.0_f64, Rounding::Up);
//! assert_eq!((below.next_up(), flags), (above, Flags::INEXACT));
//! assert_eq!(rounded::log2(8.0_f32, Rounding::Up), (3.0, Flags::NONE));
//! ```

use roundonce_core::lanes::{Lanes, Scalar};
use roundonce_core::math::function::stand_in;
use roundonce_core::math::plain::{finish, widened};
use roundonce_core::math::stand_in::StandIn;
use roundonce_core::{Flags, Float, Rounding, dispatch};

#[doc(inline)]
pub use roundonce_core::rounded::*;

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Float>($($arg: T,)* mode: Rounding) -> (T, Flags) {
            fn in_every_format($($arg: f64),*) -> StandIn<Scalar> {
                dispatch!(|cx| stand_in::$name(cx, $(cx.f64($arg)),*).plain())
            }
            finish(in_every_format($(widened($arg)),*), &[$($arg),*], mode)
        }
    )*};
}
roundonce_core::functions!(define);
