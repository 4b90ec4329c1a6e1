//! Roots, whole numbers, minima and maxima, under the names that C and the `libm` crate use.

use crate::float::{Sealed, canonical};
use crate::lanes::Plain;
use crate::order::{self, Nan, Pick};
use crate::rounded::round_to_integral;
use crate::{Float, Rounding, arch};

/// Defines an `f64` function and its `f32` twin from one body.
macro_rules! twins {
    ($($(#[$doc:meta])* $double:ident $single:ident ($($arg:ident),*) $body:block)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $double($($arg: f64),*) -> f64 $body

        #[doc = concat!("[`", stringify!($double), "`] for `f32`.")]
        #[inline]
        pub fn $single($($arg: f32),*) -> f32 $body
    )*};
}

twins! {
    /// The nearest integer, ties away from zero.
    round roundf(x) { round_to_integral(x, Rounding::NearestAway).0 }
    /// The nearest integer, ties to even.
    roundeven roundevenf(x) { round_to_integral(x, Rounding::NearestEven).0 }
    /// The same as [`roundeven`], since Rust always runs in the default rounding mode.
    rint rintf(x) { round_to_integral(x, Rounding::NearestEven).0 }
    /// The greatest integer that is not above `x`.
    floor floorf(x) { round_to_integral(x, Rounding::Down).0 }
    /// The least integer that is not below `x`.
    ceil ceilf(x) { round_to_integral(x, Rounding::Up).0 }
    /// The integer part.
    trunc truncf(x) { round_to_integral(x, Rounding::TowardZero).0 }

    /// The lesser number. A NaN is skipped, and -0 is less than +0.
    fmin fminf(x, y) { pick(x, y, Pick::Lesser, Nan::Skip) }
    /// The greater number. A NaN is skipped, and +0 is greater than -0.
    fmax fmaxf(x, y) { pick(x, y, Pick::Greater, Nan::Skip) }
    /// The same as [`fmin`].
    fminimum_num fminimum_numf(x, y) { pick(x, y, Pick::Lesser, Nan::Skip) }
    /// The same as [`fmax`].
    fmaximum_num fmaximum_numf(x, y) { pick(x, y, Pick::Greater, Nan::Skip) }
    /// `x - y`, or +0 if `x` is not the greater.
    fdim fdimf(x, y) { if x <= y { 0.0 } else { canonical(x - y) } }
    /// The lesser number, or NaN if either is one. -0 is less than +0.
    fminimum fminimumf(x, y) { pick(x, y, Pick::Lesser, Nan::Propagate) }
    /// The greater number, or NaN if either is one. +0 is greater than -0.
    fmaximum fmaximumf(x, y) { pick(x, y, Pick::Greater, Nan::Propagate) }
}

#[inline(always)]
fn pick<T: Float>(x: T, y: T, pick: Pick, nan: Nan) -> T {
    Sealed::from_lane(Plain(order::pick(T::FORMAT, x.lane().0, y.lane().0, pick, nan)))
}

/// The square root, rounded once.
#[inline]
pub fn sqrt(x: f64) -> f64 {
    canonical(arch::sqrt_f64(x))
}

/// [`sqrt`] for `f32`.
#[inline]
pub fn sqrtf(x: f32) -> f32 {
    canonical(arch::sqrt_f32(x))
}
