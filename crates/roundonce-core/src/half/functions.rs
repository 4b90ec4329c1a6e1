//! The math functions of the 16-bit types, as methods with the names that `f32` has for them.

use super::{Bf16, F16};
use crate::float::Sealed;
use crate::lanes::{Plain, Scalar};
use crate::math::function::in_f32;
use crate::math::plain::in_16_bits;

macro_rules! methods {
    ($($method:ident($($other:ident)?) = $function:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[inline]
        #[must_use]
        pub fn $method(self $(, $other: Self)?) -> Self {
            in_16_bits::$function(self $(, $other)?)
        }
    )*};
}

macro_rules! math_methods {
    ($name:ty) => {
        /// Each of these is rounded once, to nearest even.
        impl $name {
            methods! {
                sin() = sin, "The sine.";
                cos() = cos, "The cosine.";
                tan() = tan, "The tangent.";
                asin() = asin, "The inverse sine.";
                acos() = acos, "The inverse cosine.";
                atan() = atan, "The inverse tangent.";
                atan2(x) = atan2, "The angle of the point (`x`, `self`), from -π to π.";
                sinh() = sinh, "The hyperbolic sine.";
                cosh() = cosh, "The hyperbolic cosine.";
                tanh() = tanh, "The hyperbolic tangent.";
                asinh() = asinh, "The inverse hyperbolic sine.";
                acosh() = acosh, "The inverse hyperbolic cosine.";
                atanh() = atanh, "The inverse hyperbolic tangent.";
                exp() = exp, "e to this power.";
                exp2() = exp2, "2 to this power.";
                exp10() = exp10, "10 to this power.";
                exp_m1() = expm1, "e to this power, less 1.";
                ln() = log, "The natural logarithm.";
                log2() = log2, "The logarithm to base 2.";
                log10() = log10, "The logarithm to base 10.";
                ln_1p() = log1p, "The natural logarithm of `1 + self`.";
                powf(exponent) = pow, "`self` to a power.";
                cbrt() = cbrt, "The cube root.";
                hypot(other) = hypot, "The length of the vector (`self`, `other`).";
                rsqrt() = rsqrt, "The reciprocal of the square root.";
                erf() = erf, "The error function.";
                erfc() = erfc, "1 less the error function.";
                gamma() = tgamma, "The gamma function.";
                lgamma() = lgamma, "The logarithm of the magnitude of the gamma function.";
                sigmoid() = sigmoid, "1/(1 + exp(-x)).";
                silu() = silu, "x/(1 + exp(-x)).";
                gelu() = gelu, "x(1 + erf(x/√2))/2.";
                softplus() = softplus, "log(1 + exp(x)).";
            }

            /// The sine and the cosine.
            #[inline]
            pub fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            /// `self` to a whole power.
            #[inline]
            #[must_use]
            pub fn powi(self, exponent: i32) -> Self {
                // Far beyond this every base but ±1 has left the range, so only the parity matters.
                const FAR: i32 = 1 << 23;
                let exponent = (exponent & !1).clamp(-FAR, FAR) | exponent & 1;
                let (base, exponent) = (Plain(self.wide()), Plain(exponent as f32));
                Self::from_f32(in_f32::pow(Scalar, Self::FORMAT, base, exponent).0)
            }

            /// Radians as degrees.
            #[inline]
            #[must_use]
            pub const fn to_degrees(self) -> Self {
                Self::from_f64(self.to_f64().to_degrees())
            }

            /// Degrees as radians.
            #[inline]
            #[must_use]
            pub const fn to_radians(self) -> Self {
                Self::from_f64(self.to_f64().to_radians())
            }
        }
    };
}
math_methods!(Bf16);
math_methods!(F16);
