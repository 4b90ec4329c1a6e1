//! The functions on plain numbers.

use crate::exact::canonical_f32;
use roundonce_core::lanes::Lanes;
use roundonce_core::math::function::{in_f32, in_f64};
use roundonce_core::math::plain::in_16_bits;
use roundonce_core::{Bf16, F16, Float, Format, dispatch, floor};

/// The sine and the cosine.
pub fn sincosf(x: f32) -> (f32, f32) {
    (sinf(x), cosf(x))
}

/// The sine and the cosine.
pub fn sincos(x: f64) -> (f64, f64) {
    (sin(x), cos(x))
}

/// The sign of the gamma function as 1 or -1. It is 1 at a NaN and at the poles below zero.
#[doc(hidden)]
pub fn sign_of_gamma(x: f64) -> i32 {
    let half = floor(x) * 0.5;
    let is_in_a_trough = x < 0.0 && floor(x) != x && floor(half) != half;
    if is_in_a_trough || x == 0.0 && x.is_sign_negative() { -1 } else { 1 }
}

/// [`lgamma`], and the sign of the gamma function as 1 or -1.
pub fn lgamma_r(x: f64) -> (f64, i32) {
    (lgamma(x), sign_of_gamma(x))
}

/// [`lgammaf`], and the sign of the gamma function as 1 or -1.
pub fn lgammaf_r(x: f32) -> (f32, i32) {
    (lgammaf(x), sign_of_gamma(x.into()))
}

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        $(
            $(#[$doc])*
            pub fn $c_name($($arg: f32),*) -> f32 {
                dispatch!(|cx| {
                    canonical_f32(in_f32::$name(cx, Format::F32, $(cx.f32($arg)),*).0)
                })
            }

            $(#[$doc])*
            pub fn $name($($arg: f64),*) -> f64 {
                dispatch!(|cx| in_f64::$name(cx, $(cx.f64($arg)),*).0)
            }
        )*

        /// The functions for code that is generic over `f64`, `f32`, [`F16`] and [`Bf16`].
        ///
        /// They take no `self`, because `x.sin()` on an `f32` would call the platform's function.
        /// No other type can implement this trait, so functions may be added to it.
        pub trait Elementary: Float {
            $($(#[$doc])* fn $name($($arg: Self),*) -> Self;)*
        }

        impl Elementary for f64 {
            $(#[inline] fn $name($($arg: Self),*) -> Self { $name($($arg),*) })*
        }

        impl Elementary for f32 {
            $(#[inline] fn $name($($arg: Self),*) -> Self { $c_name($($arg),*) })*
        }

        impl Elementary for F16 {
            $(fn $name($($arg: Self),*) -> Self { in_16_bits::$name($($arg),*) })*
        }

        impl Elementary for Bf16 {
            $(fn $name($($arg: Self),*) -> Self { in_16_bits::$name($($arg),*) })*
        }
    };
}
roundonce_core::functions!(define);
