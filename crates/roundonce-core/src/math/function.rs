//! The one list of the functions.

use crate::lanes::Lanes;
use crate::math::single::Target;
use crate::math::stand_in::StandIn;
use crate::math::{accurate, double, modes, quick, rough, single};
use crate::{Format, Rounding};

/// Invokes the macro `$consumer` on every function. A row is its documentation, then
///
/// ```text
/// Variant module::name c_name(parameter, ...);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! functions {
    ($consumer:ident) => {
        $consumer! {
            /// The sine.
            Sin trig::sin sinf(x);
            /// The cosine.
            Cos trig::cos cosf(x);
            /// The tangent.
            Tan trig::tan tanf(x);
            /// The inverse sine.
            Asin inverse_trig::asin asinf(x);
            /// The inverse cosine.
            Acos inverse_trig::acos acosf(x);
            /// The inverse tangent.
            Atan inverse_trig::atan atanf(x);
            /// The angle of the point (x, y), from -pi to pi.
            Atan2 inverse_trig::atan2 atan2f(y, x);
            /// The hyperbolic sine.
            Sinh hyperbolic::sinh sinhf(x);
            /// The hyperbolic cosine.
            Cosh hyperbolic::cosh coshf(x);
            /// The hyperbolic tangent.
            Tanh hyperbolic::tanh tanhf(x);
            /// The inverse hyperbolic sine.
            Asinh hyperbolic::asinh asinhf(x);
            /// The inverse hyperbolic cosine.
            Acosh hyperbolic::acosh acoshf(x);
            /// The inverse hyperbolic tangent.
            Atanh hyperbolic::atanh atanhf(x);
            /// e to the power x.
            Exp exp::exp expf(x);
            /// 2 to the power x.
            Exp2 exp::exp2 exp2f(x);
            /// 10 to the power x.
            Exp10 exp::exp10 exp10f(x);
            /// exp(x) - 1.
            Expm1 exp::expm1 expm1f(x);
            /// The natural logarithm.
            Log log::log logf(x);
            /// The logarithm to base 2.
            Log2 log::log2 log2f(x);
            /// The logarithm to base 10.
            Log10 log::log10 log10f(x);
            /// log(1 + x).
            Log1p log::log1p log1pf(x);
            /// x to the power y.
            Pow pow::pow powf(x, y);
            /// The cube root.
            Cbrt roots::cbrt cbrtf(x);
            /// The length of the vector (x, y).
            Hypot roots::hypot hypotf(x, y);
            /// 1/sqrt(x).
            Rsqrt roots::rsqrt rsqrtf(x);
            /// The error function.
            Erf erf::erf erff(x);
            /// 1 - erf(x).
            Erfc erf::erfc erfcf(x);
            /// The gamma function.
            Tgamma gamma::tgamma tgammaf(x);
            /// The logarithm of the magnitude of the gamma function.
            Lgamma gamma::lgamma lgammaf(x);
            /// 1/(1 + exp(-x)).
            Sigmoid activation::sigmoid sigmoidf(x);
            /// x/(1 + exp(-x)).
            Silu activation::silu siluf(x);
            /// x(1 + erf(x/sqrt(2)))/2.
            Gelu activation::gelu geluf(x);
            /// log(1 + exp(x)).
            Softplus activation::softplus softplusf(x);
        }
    };
}

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        /// A function of floats, which is rounded once.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($(#[$doc])* $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The name in expressions.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($name),)*
                }
            }

            /// The number of arguments.
            pub const fn arity(self) -> usize {
                match self {
                    $(Self::$variant => [$(stringify!($arg)),*].len(),)*
                }
            }

            /// The function of values of `format`, which is f32, f16 or bf16.
            ///
            /// Rounding the result in `mode` gives the right value of that format, or some NaN.
            ///
            /// # Panics
            /// With a wrong number of arguments.
            pub fn apply<L: Lanes>(self, cx: L, format: Format, mode: Rounding, args: &[L::F32]) -> L::F32 {
                match (self, args) {
                    $((Self::$variant, &[$($arg),*]) => {
                        if mode == Rounding::NearestEven {
                            return in_f32::$name(cx, format, $($arg),*);
                        }
                        let truncated = || single::$module::$name(Target::truncating(cx), $($arg),*);
                        modes::single(cx, (format, mode), args, truncated, || {
                            let name = concat!("math.stand_in.", stringify!($name));
                            cx.call(name, [$(cx.widen($arg)),*], |cx, [$($arg),*]| stand_in::$name(cx, $($arg),*))
                        })
                    })*
                    _ => panic!("a wrong number of arguments"),
                }
            }

            /// A cheaper estimate than that of [`apply`](Self::apply), if the function has one in this
            /// format and these lanes: the same result, and where it is in doubt.
            pub fn first_try<L: Lanes>(self, cx: L, format: Format, x: L::F32) -> Option<(L::F32, L::Mask)> {
                match (format, self) {
                    (Format::F32, Self::Sin) => Some(single::trig::ordinary_sine(cx, x, 0.0)),
                    (Format::F32, Self::Cos) => Some(single::trig::ordinary_sine(cx, x, 0.5)),
                    (Format::F32, _) => quick::estimate(self, cx, x),
                    _ => rough::estimate(self, cx, format, x),
                }
            }

            /// The function in f64.
            ///
            /// # Panics
            /// With a wrong number of arguments.
            pub fn apply_f64<L: Lanes>(self, cx: L, mode: Rounding, args: &[L::F64]) -> L::F64 {
                match (self, args) {
                    $((Self::$variant, &[$($arg),*]) => match mode {
                        Rounding::NearestEven => in_f64::$name(cx, $($arg),*),
                        _ => modes::double(cx, mode, double::$module::$name(cx, $($arg),*), || cold::$name(cx, $($arg),*)),
                    },)*
                    _ => panic!("a wrong number of arguments"),
                }
            }

            /// A stand-in for the exact value, by the slow way alone.
            ///
            /// # Panics
            /// With a wrong number of arguments.
            pub fn cold_stand_in<L: Lanes>(self, cx: L, args: &[L::F64]) -> StandIn<L> {
                match (self, args) {
                    $((Self::$variant, &[$($arg),*]) => cold::$name(cx, $($arg),*),)*
                    _ => panic!("a wrong number of arguments"),
                }
            }
        }

        /// Each function for a result in `format`, as [`Function::apply`] gives it to nearest even.
        pub mod in_f32 {
            use super::*;
            $(
                $(#[$doc])*
                #[inline(always)]
                pub fn $name<L: Lanes>(cx: L, format: Format, $($arg: L::F32),*) -> L::F32 {
                    single::$module::$name(Target::nearest(cx, format), $($arg),*)
                }
            )*
        }

        /// Each function in f64, to nearest even.
        pub mod in_f64 {
            use super::*;
            $(
                $(#[$doc])*
                #[inline(always)]
                pub fn $name<L: Lanes>(cx: L, $($arg: L::F64),*) -> L::F64 {
                    let (result, doubtful) = double::$module::$name(cx, $($arg),*).round();
                    cx.patch(result, doubtful, move || {
                        cx.call(concat!("math.f64.", stringify!($name)), [$($arg),*], |cx, [$($arg),*]| {
                            double::settle::settle(
                                cx,
                                double::edges::$name(cx, $($arg),*),
                                || accurate::$module::$name(cx, $($arg),*),
                                || accurate::$module::$name(cx, $($arg),*),
                            )
                        })
                    })
                }
            )*
        }

        /// A stand-in for each function's exact value.
        pub mod stand_in {
            use super::*;
            $(
                $(#[$doc])*
                #[inline(always)]
                pub fn $name<L: Lanes>(cx: L, $($arg: L::F64),*) -> StandIn<L> {
                    modes::stand_in(cx, double::$module::$name(cx, $($arg),*), move || cold::$name(cx, $($arg),*))
                }
            )*
        }

        mod cold {
            use super::*;
            $(
                pub fn $name<L: Lanes>(cx: L, $($arg: L::F64),*) -> StandIn<L> {
                    cx.call(concat!("math.cold.", stringify!($name)), [$($arg),*], |cx, [$($arg),*]| {
                        StandIn::settle(
                            cx,
                            double::edges::$name(cx, $($arg),*),
                            || accurate::$module::$name(cx, $($arg),*),
                            || accurate::$module::$name(cx, $($arg),*),
                        )
                    })
                }
            )*
        }
    };
}
functions!(define);

impl Function {
    /// An argument below which the result is +0 in f32 and the narrower formats, if there is one.
    pub fn vanishes_below(self) -> Option<f32> {
        match self {
            Self::Exp | Self::Sigmoid => Some(-104.0),
            Self::Exp2 => Some(-150.0),
            Self::Exp10 => Some(-46.0),
            _ => None,
        }
    }

    /// Whether a result can be exactly halfway between two numbers of the arguments' format. If not, the
    /// two modes that round to nearest agree.
    pub fn has_ties(self) -> bool {
        matches!(self, Self::Exp2 | Self::Exp10 | Self::Pow | Self::Hypot | Self::Tgamma)
    }

    /// The function with this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|function| function.name() == name)
    }
}
