//! The functions on plain numbers of any format.

use crate::half::api::Half;
use crate::lanes::{Lanes, Scalar};
use crate::math::function::in_f32;
use crate::math::stand_in::StandIn;
use crate::{Flags, Float, Rounding, dispatch, rounded};

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        /// Each function in a 16-bit format, to nearest even.
        pub mod in_16_bits {
            use super::*;
            $(
                $(#[$doc])*
                pub fn $name<T: Half>($($arg: T),*) -> T {
                    $(let $arg: f32 = $arg.into();)*
                    T::from_f32(dispatch!(|cx| in_f32::$name(cx, T::FORMAT, $(cx.f32($arg)),*).0))
                }
            )*
        }
    };
}
crate::functions!(define);

/// The same number as an `f64`.
#[inline]
pub fn widened<T: Float>(x: T) -> f64 {
    rounded::convert(x, Rounding::NearestEven).0
}

/// The result of a function of `args` in `mode`, with every exception of IEEE 754.
pub fn finish<T: Float>(value: StandIn<Scalar>, args: &[T], mode: Rounding) -> (T, Flags) {
    let (format, outcome) = (T::FORMAT, value.round(Scalar, T::FORMAT, mode));
    let (bits, flags) = (outcome.bits.0, Flags(outcome.flags.0 as u8));
    let any = |test: &dyn Fn(u64) -> bool| args.iter().any(|arg| test(arg.lane().0));
    let is_infinite = |bits: u64| bits & format.magnitude_mask() == format.infinity();

    let has_signalling = any(&|arg| format.is_nan(arg) && arg & format.quiet_mask() == 0);
    let flags = if has_signalling || format.is_nan(bits) && !any(&|arg| format.is_nan(arg)) {
        Flags::INVALID
    } else if is_infinite(bits) && flags.is_empty() && !any(&is_infinite) {
        Flags::DIVIDE_BY_ZERO
    } else {
        flags
    };
    (T::from_lane(outcome.bits), flags)
}
