//! Functions whose results are exact, or only scaled, under the names of C and the `libm` crate.

use core::num::FpCategory;
use roundonce_core::lanes::{Plain, Scalar};
use roundonce_core::{Format, soft};

/// 2^exponent, for a normal result.
#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[inline(always)]
fn split(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let boost = if x.is_normal() { 0 } else { 64 };
    let bits = (x * power_of_two(boost)).to_bits();
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1022;
    (f64::from_bits(bits & !Format::F64.infinity() | 0.5_f64.to_bits()), exponent - boost)
}

#[inline(always)]
fn scale(x: f64, exponent: i32) -> f64 {
    let (fraction, own) = split(x);
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    // The first product is exact, so only the second rounds.
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

macro_rules! define {
    ($float:ident $format:ident $trunc:ident:
        $fabs:ident $copysign:ident $fmod:ident $remainder:ident $modf:ident $frexp:ident $ldexp:ident
        $scalbn:ident $nextafter:ident $ilogb:ident $remquo:ident $canonical:ident) => {
        #[inline(always)]
        pub(crate) fn $canonical(x: $float) -> $float {
            // Out of line, so that the optimiser cannot take one NaN for another.
            #[cold]
            #[inline(never)]
            fn nan() -> $float {
                core::hint::black_box($float::from_bits(Format::$format.nan() as _))
            }
            if x.is_nan() { nan() } else { x }
        }

        /// Clears the sign bit, even of a NaN.
        #[inline]
        pub fn $fabs(x: $float) -> $float {
            x.abs()
        }

        /// The magnitude of `x` with the sign bit of `y`.
        #[inline]
        pub fn $copysign(x: $float, y: $float) -> $float {
            x.copysign(y)
        }

        /// The remainder of `x / y` rounded toward zero, which has the sign of `x`.
        pub fn $fmod(x: $float, y: $float) -> $float {
            let [x, y] = [x, y].map(|value| Plain(value.to_bits().into()));
            $float::from_bits(soft::fmod(Scalar, Format::$format, x, y).bits.0 as _)
        }

        /// The remainder of `x / y` rounded to nearest, ties to even.
        pub fn $remainder(x: $float, y: $float) -> $float {
            // Taking off pairs keeps the parity of the quotient. Each later step is exact.
            let y = y.abs();
            let mut rest = $fmod(x.abs(), y + y);
            if rest > y - rest {
                rest -= y;
                if rest >= y - rest {
                    rest -= y;
                }
            }
            $canonical(if x.is_sign_negative() { -rest } else { rest })
        }

        #[doc = concat!("[`", stringify!($remainder), "`], and the lowest 31 bits of that rounded quotient, with its sign.")]
        pub fn $remquo(x: $float, y: $float) -> ($float, i32) {
            let (dividend, divisor) = (f64::from(x).abs(), f64::from(y).abs());
            let low = fmod(dividend, divisor * power_of_two(31));
            // Each quotient is within 2^-22, and their difference is whole. A NaN gives 0.
            let count = (low / divisor - remainder(low, divisor) / divisor + 0.5) as u32 as i32 & i32::MAX;
            ($remainder(x, y), if x.is_sign_negative() == y.is_sign_negative() { count } else { -count })
        }

        /// ⌊log₂ |x|⌋. It is `i32::MIN` for a zero or a NaN, and `i32::MAX` for an infinity.
        pub fn $ilogb(x: $float) -> i32 {
            match x.classify() {
                FpCategory::Zero | FpCategory::Nan => i32::MIN,
                FpCategory::Infinite => i32::MAX,
                _ => split(x.into()).1 - 1,
            }
        }

        /// The fractional and the integer part, both with the sign of `x`.
        pub fn $modf(x: $float) -> ($float, $float) {
            let whole = roundonce_core::$trunc(x);
            ($canonical(if x.is_infinite() { 0.0 } else { x - whole }.copysign(x)), whole)
        }

        /// `(m, e)` with `x = m·2^e` and ½ ≤ |m| < 1; `(x, 0)` for zero, infinity or NaN.
        pub fn $frexp(x: $float) -> ($float, i32) {
            let (fraction, exponent) = split(x.into());
            ($canonical(fraction as $float), exponent)
        }

        /// `x·2^exponent`, rounded once.
        pub fn $ldexp(x: $float, exponent: i32) -> $float {
            $canonical(scale(x.into(), exponent) as $float)
        }

        #[doc = concat!("The same as [`", stringify!($ldexp), "`].")]
        #[inline]
        pub fn $scalbn(x: $float, exponent: i32) -> $float {
            $ldexp(x, exponent)
        }

        /// The neighbour of `x` in the direction of `y`, or `y` if they are equal.
        pub fn $nextafter(x: $float, y: $float) -> $float {
            match x.partial_cmp(&y) {
                Some(core::cmp::Ordering::Less) => x.next_up(),
                Some(core::cmp::Ordering::Greater) => x.next_down(),
                Some(core::cmp::Ordering::Equal) => y,
                None => $canonical($float::NAN),
            }
        }
    };
}
define!(f64 F64 trunc: fabs copysign fmod remainder modf frexp ldexp scalbn nextafter ilogb remquo canonical_f64);
define!(f32 F32 truncf: fabsf copysignf fmodf remainderf modff frexpf ldexpf scalbnf nextafterf ilogbf remquof canonical_f32);
