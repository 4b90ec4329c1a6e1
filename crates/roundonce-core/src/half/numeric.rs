//! The 16-bit types in `num-traits`.

use crate::Rounding::NearestEven;
use crate::float::Sealed;
use crate::lanes::{Plain, Scalar};
use crate::math::function::in_f64;
use crate::{Bf16, F16, odd, rounded};
use core::cmp::Ordering;
use core::num::FpCategory;
use num_traits::float::{FloatCore, TotalOrder};
use num_traits::{
    AsPrimitive, Bounded, ConstOne, ConstZero, Float, FloatConst, FloatErrorKind, FromBytes,
    FromPrimitive, Inv, MulAdd, MulAddAssign, Num, NumCast, One, ParseFloatError, Signed, ToBytes,
    ToPrimitive, Zero,
};

/// Trait methods that are the inherent ones of the same name.
macro_rules! inherent {
    ($($method:ident($($arg:ident),*) -> $result:ty;)*) => {$(
        #[inline]
        fn $method(self $(, $arg: Self)*) -> $result {
            Self::$method(self $(, $arg)*)
        }
    )*};
}

macro_rules! constants {
    ($($method:ident = $value:expr;)*) => {$(
        #[inline]
        fn $method() -> Self {
            $value
        }
    )*};
}

macro_rules! real_constants {
    ($($constant:ident)*) => {
        constants!($($constant = Self::$constant;)*);
    };
}

macro_rules! through_f32 {
    ($($method:ident $result:ty),*) => {$(
        #[inline]
        fn $method(&self) -> Option<$result> {
            self.wide().$method()
        }
    )*};
}

macro_rules! casts {
    ($($from:ty => $to:ty: $cast:expr;)*) => {$(
        impl AsPrimitive<$to> for $from {
            #[inline]
            fn as_(self) -> $to {
                let cast: fn($from) -> $to = $cast;
                cast(self)
            }
        }
    )*};
}

macro_rules! integer_casts {
    ($name:ty: $($integer:ty)*) => {$(
        casts! {
            $name => $integer: |value| value.wide() as $integer;
            $integer => $name: |value| rounded::from_integer(value, NearestEven).0;
        }
    )*};
}

macro_rules! of_one {
    ($($method:ident)*) => {
        inherent!($($method() -> Self;)*);
    };
}

/// What `FloatCore` and `Float` have in common.
macro_rules! float_core {
    () => {
        constants! {
            infinity = Self::INFINITY;
            neg_infinity = Self::NEG_INFINITY;
            nan = Self::NAN;
            neg_zero = -Self::ZERO;
            min_value = Self::MIN;
            min_positive_value = Self::MIN_POSITIVE;
            epsilon = Self::EPSILON;
            max_value = Self::MAX;
        }
        inherent! {
            classify() -> FpCategory;
            is_nan() -> bool;
            is_sign_positive() -> bool;
            is_sign_negative() -> bool;
            floor() -> Self;
            ceil() -> Self;
            round() -> Self;
            trunc() -> Self;
            fract() -> Self;
            abs() -> Self;
            signum() -> Self;
            recip() -> Self;
            to_degrees() -> Self;
            to_radians() -> Self;
            is_infinite() -> bool;
            is_finite() -> bool;
            is_normal() -> bool;
            min(other) -> Self;
            max(other) -> Self;
        }
        fn powi(self, exponent: i32) -> Self {
            Self::powi(self, exponent)
        }

        fn integer_decode(self) -> (u64, i16, i8) {
            let (format, magnitude) = (Self::FORMAT, self.abs().lane().0);
            let (field, fraction) =
                (magnitude >> format.fraction_bits(), magnitude & format.fraction_mask());
            let leading = if field == 0 { fraction } else { format.fraction_mask() + 1 };
            let exponent = field as i16 - format.bias() as i16 - format.fraction_bits() as i16;
            (leading + fraction, exponent, if self.is_sign_negative() { -1 } else { 1 })
        }
    };
}

macro_rules! numeric {
    ($name:ty) => {
        impl Zero for $name {
            constants!(zero = Self::ZERO;);
            #[inline]
            fn is_zero(&self) -> bool {
                *self == Self::ZERO
            }
        }

        impl One for $name {
            constants!(one = Self::ONE;);
        }

        impl ConstZero for $name {
            const ZERO: Self = Self::ZERO;
        }

        impl ConstOne for $name {
            const ONE: Self = Self::ONE;
        }

        impl Bounded for $name {
            constants!(min_value = Self::MIN; max_value = Self::MAX;);
        }

        /// Any radix but 10 is an error.
        impl Num for $name {
            type FromStrRadixErr = ParseFloatError;
            fn from_str_radix(text: &str, radix: u32) -> Result<Self, ParseFloatError> {
                let kind = if text.is_empty() { FloatErrorKind::Empty } else { FloatErrorKind::Invalid };
                text.parse().ok().filter(|_| radix == 10).ok_or(ParseFloatError { kind })
            }
        }

        impl Signed for $name {
            fn abs(&self) -> Self {
                Self::abs(*self)
            }
            fn abs_sub(&self, other: &Self) -> Self {
                if self <= other { Self::ZERO } else { self - other }
            }
            fn signum(&self) -> Self {
                Self::signum(*self)
            }
            fn is_positive(&self) -> bool {
                Self::is_sign_positive(*self)
            }
            fn is_negative(&self) -> bool {
                Self::is_sign_negative(*self)
            }
        }

        impl Inv for $name {
            type Output = Self;
            #[inline]
            fn inv(self) -> Self {
                self.recip()
            }
        }

        impl MulAdd for $name {
            type Output = Self;
            inherent!(mul_add(factor, addend) -> Self;);
        }

        impl MulAddAssign for $name {
            #[inline]
            fn mul_add_assign(&mut self, factor: Self, addend: Self) {
                *self = self.fma(factor, addend);
            }
        }

        impl TotalOrder for $name {
            #[inline]
            fn total_cmp(&self, other: &Self) -> Ordering {
                Self::total_cmp(self, other)
            }
        }

        impl ToPrimitive for $name {
            through_f32!(to_i64 i64, to_u64 u64, to_i128 i128, to_u128 u128);
            fn to_f32(&self) -> Option<f32> {
                Some(Self::to_f32(*self))
            }
            fn to_f64(&self) -> Option<f64> {
                Some(Self::to_f64(*self))
            }
        }

        impl FromPrimitive for $name {
            fn from_i64(value: i64) -> Option<Self> {
                Some(value.as_())
            }
            fn from_u64(value: u64) -> Option<Self> {
                Some(value.as_())
            }
            fn from_i128(value: i128) -> Option<Self> {
                Some(Self::from_f64(odd::from_u128(value.unsigned_abs()).copysign(value as f64)))
            }
            fn from_u128(value: u128) -> Option<Self> {
                Some(Self::from_f64(odd::from_u128(value)))
            }
            fn from_f64(value: f64) -> Option<Self> {
                Some(Self::from_f64(value))
            }
        }

        impl NumCast for $name {
            fn from<T: ToPrimitive>(value: T) -> Option<Self> {
                let near = value.to_f64()?;
                if near.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64 {
                    return Some(Self::from_f64(near));
                }
                // A long integer was rounded on its way to `near`.
                let whole = value.to_u128().or_else(|| value.to_i128().map(i128::unsigned_abs));
                Some(Self::from_f64(whole.map_or(near, odd::from_u128).copysign(near)))
            }
        }

        impl FloatConst for $name {
            real_constants! {
                E FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4
                FRAC_PI_6 FRAC_PI_8 LN_10 LN_2 LOG10_E LOG2_E PI SQRT_2 TAU LOG10_2 LOG2_10
            }
        }

        impl FloatCore for $name {
            float_core!();
        }

        /// Each function is rounded once, except that `log` to a base is a quotient of logarithms in `f64`.
        impl Float for $name {
            float_core!();
            inherent! {
                mul_add(factor, addend) -> Self;
                copysign(sign) -> Self;
                powf(exponent) -> Self;
                hypot(other) -> Self;
                atan2(other) -> Self;
                sin_cos() -> (Self, Self);
            }
            of_one!(sqrt cbrt exp exp2 exp_m1 ln log2 log10 ln_1p sin cos tan asin acos atan);
            of_one!(sinh cosh tanh asinh acosh atanh);

            fn log(self, base: Self) -> Self {
                let [above, below] = [self, base].map(|x| in_f64::log(Scalar, Plain(Self::to_f64(x))).0);
                Self::from_f64(above / below)
            }

            fn abs_sub(self, other: Self) -> Self {
                Signed::abs_sub(&self, &other)
            }
        }

        impl ToBytes for $name {
            type Bytes = [u8; 2];

            fn to_be_bytes(&self) -> [u8; 2] {
                Self::to_be_bytes(*self)
            }

            fn to_le_bytes(&self) -> [u8; 2] {
                Self::to_le_bytes(*self)
            }
        }

        impl FromBytes for $name {
            type Bytes = [u8; 2];

            fn from_be_bytes(bytes: &[u8; 2]) -> Self {
                Self::from_be_bytes(*bytes)
            }

            fn from_le_bytes(bytes: &[u8; 2]) -> Self {
                Self::from_le_bytes(*bytes)
            }
        }

        integer_casts!($name: i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
        casts! {
            $name => f32: <$name>::to_f32;
            $name => f64: <$name>::to_f64;
            $name => F16: |value| F16::from_f32(value.wide());
            $name => Bf16: |value| Bf16::from_f32(value.wide());
            f32 => $name: <$name>::from_f32;
            f64 => $name: <$name>::from_f64;
        }
    };
}
numeric!(Bf16);
numeric!(F16);
