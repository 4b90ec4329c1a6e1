//! The functions on plain numbers.

use crate::exact::canonical_f32;
use crate::single::Target;
use roundonce_core::lanes::Lanes;
use roundonce_core::{Bf16, F16, Float, Format, dispatch};

/// The sine and the cosine.
pub fn sincosf(x: f32) -> (f32, f32) {
    (sinf(x), cosf(x))
}

/// The sine and the cosine.
pub fn sincos(x: f64) -> (f64, f64) {
    (sin(x), cos(x))
}

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        $(
            $(#[$doc])*
            pub fn $c_name($($arg: f32),*) -> f32 {
                dispatch!(|cx| {
                    canonical_f32(crate::single::$module::$name(Target { cx, format: Format::F32 }, $(cx.f32($arg)),*).0)
                })
            }

            $(#[$doc])*
            pub fn $name($($arg: f64),*) -> f64 {
                dispatch!(|cx| crate::function::$name(cx, $(cx.f64($arg)),*).0)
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

        define!(@ F16 F16 $($module::$name($($arg),*))*);
        define!(@ Bf16 BF16 $($module::$name($($arg),*))*);
    };
    (@ $type:ident $format:ident $($module:ident::$name:ident($($arg:ident),*))*) => {
        impl Elementary for $type {$(
            fn $name($($arg: Self),*) -> Self {
                $(let $arg = $arg.to_f32();)*
                Self::from_f32(dispatch!(|cx| {
                    crate::single::$module::$name(Target { cx, format: Format::$format }, $(cx.f32($arg)),*).0
                }))
            }
        )*}
    };
}
crate::functions!(define);
