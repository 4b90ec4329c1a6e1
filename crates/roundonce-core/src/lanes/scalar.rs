//! The lane trait on plain numbers: one lane, computed on the spot.

use super::{Bundle, Lane, Lanes, Mask, Operand, Ordered, Real, RealOps, Word, WordOps};
use crate::{DType, Format, Rounding, soft};
use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// The context in which generic code runs as ordinary Rust.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalar;

/// A Rust number with the lane trait's operators, which never panic.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Plain<T>(pub T);

#[cold]
fn seldom() {}

impl Lanes for Scalar {
    type Raw = u64;
    type Mask = Plain<bool>;
    type U32 = Plain<u32>;
    type U64 = Plain<u64>;
    type F32 = Plain<f32>;
    type F64 = Plain<f64>;

    #[inline(always)]
    fn branch<T: Bundle<Self>>(
        self,
        condition: Plain<bool>,
        then: impl FnOnce() -> T,
        otherwise: impl FnOnce() -> T,
    ) -> T {
        if condition.0 { then() } else { otherwise() }
    }

    #[inline(always)]
    fn patch<T: Bundle<Self>>(
        self,
        usual: T,
        condition: Plain<bool>,
        rare: impl FnOnce() -> T,
    ) -> T {
        if condition.0 {
            seldom();
            return rare();
        }
        usual
    }

    #[inline(always)]
    fn repeat<T: Bundle<Self>>(self, mut state: T, step: impl Fn(T) -> (T, Plain<bool>)) -> T {
        loop {
            let (next, again) = step(state);
            if !again.0 {
                return next;
            }
            state = next;
        }
    }

    #[inline(never)]
    fn call<A: Bundle<Self>, R: Bundle<Self>>(self, _: &str, args: A, body: fn(Self, A) -> R) -> R {
        body(self, args)
    }

    #[inline(always)]
    fn lookup_u32<const N: usize>(self, table: &'static [u32; N], index: Plain<u32>) -> Plain<u32> {
        Plain(table[index.0 as usize % N])
    }

    #[inline(always)]
    fn lookup_u64<const N: usize>(self, table: &'static [u64; N], index: Plain<u64>) -> Plain<u64> {
        Plain(table[index.0 as usize % N])
    }

    #[inline(always)]
    fn extend(self, word: Plain<u32>) -> Plain<u64> {
        Plain(word.0.into())
    }

    #[inline(always)]
    fn truncate(self, word: Plain<u64>) -> Plain<u32> {
        Plain(word.0 as u32)
    }

    #[inline(always)]
    fn widen(self, value: Plain<f32>) -> Plain<f64> {
        Plain(value.0.into())
    }

    #[inline(always)]
    fn narrow(self, value: Plain<f64>) -> Plain<f32> {
        Plain(value.0 as f32)
    }
}

macro_rules! lane {
    ($scalar:ty, $dtype:ident, $into_raw:expr, $from_raw:expr) => {
        impl Lane for Plain<$scalar> {
            type Lanes = Scalar;
            type Scalar = $scalar;
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn splat(_: Scalar, value: $scalar) -> Self {
                Self(value)
            }
            #[inline(always)]
            fn lanes(self) -> Scalar {
                Scalar
            }
            #[inline(always)]
            fn choose(mask: Plain<bool>, yes: Self, no: Self) -> Self {
                if mask.0 { yes } else { no }
            }
            #[inline(always)]
            fn into_raw(self) -> u64 {
                $into_raw(self.0).into()
            }
            #[inline(always)]
            fn from_raw(_: Scalar, raw: u64) -> Self {
                Self($from_raw(raw))
            }
        }
    };
}
lane!(bool, Bool, u8::from, |raw| raw != 0);
lane!(u32, U32, u32::from, |raw| raw as u32);
lane!(u64, U64, u64::from, u64::from);
lane!(f32, F32, f32::to_bits, |raw| f32::from_bits(raw as u32));
lane!(f64, F64, f64::to_bits, f64::from_bits);

macro_rules! operators {
    ($scalar:ty: $($trait:ident $method:ident $body:expr;)*) => {$(
        impl<R: Operand<Self>> $trait<R> for Plain<$scalar> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: R) -> Self {
                let body: fn($scalar, $scalar) -> $scalar = $body;
                Self(body(self.0, other.into_lane(Scalar).0))
            }
        }
    )*};
}

impl<T: Not<Output = T>> Not for Plain<T> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl Mask for Plain<bool> {}
operators!(bool: BitAnd bitand |a, b| a & b; BitOr bitor |a, b| a | b; BitXor bitxor |a, b| a ^ b;);

impl<T: PartialOrd> Ordered for Plain<T>
where
    Self: Lane<Lanes = Scalar>,
{
    #[inline(always)]
    fn eq(self, other: impl Operand<Self>) -> Plain<bool> {
        Plain(self.0 == other.into_lane(Scalar).0)
    }
    #[inline(always)]
    fn lt(self, other: impl Operand<Self>) -> Plain<bool> {
        Plain(self.0 < other.into_lane(Scalar).0)
    }
    #[inline(always)]
    fn le(self, other: impl Operand<Self>) -> Plain<bool> {
        Plain(self.0 <= other.into_lane(Scalar).0)
    }
}

macro_rules! word {
    ($word:ty, $signed:ty, $double:ty) => {
        operators! { $word:
            Add add <$word>::wrapping_add;
            Sub sub <$word>::wrapping_sub;
            Mul mul <$word>::wrapping_mul;
            Div div |a, b| a.checked_div(b).unwrap_or(0);
            Rem rem |a, b| a.checked_rem(b).unwrap_or(0);
            BitAnd bitand |a, b| a & b;
            BitOr bitor |a, b| a | b;
            BitXor bitxor |a, b| a ^ b;
            Shl shl |a, b| if b < <$word>::BITS.into() { a << b } else { 0 };
            Shr shr |a, b| if b < <$word>::BITS.into() { a >> b } else { 0 };
        }
        impl<R: Operand<Self>> RealOps<R> for Plain<$word> {}
        impl<R: Operand<Self>> WordOps<R> for Plain<$word> {}

        impl Neg for Plain<$word> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0.wrapping_neg())
            }
        }

        impl Word for Plain<$word> {
            #[inline(always)]
            fn leading_zeros(self) -> Self {
                Self(self.0.leading_zeros().into())
            }
            #[inline(always)]
            fn widening_mul(self, other: impl Operand<Self>) -> (Self, Self) {
                let product = <$double>::from(self.0) * <$double>::from(other.into_lane(Scalar).0);
                (Self((product >> <$word>::BITS) as $word), Self(product as $word))
            }
            #[inline(always)]
            fn lt_signed(self, other: impl Operand<Self>) -> Plain<bool> {
                Plain((self.0 as $signed) < other.into_lane(Scalar).0 as $signed)
            }
            #[inline(always)]
            fn shr_signed(self, count: impl Operand<Self>) -> Self {
                let count = count.into_lane(Scalar).0.min((<$word>::BITS - 1).into());
                Self((self.0 as $signed >> count) as $word)
            }
            #[inline(always)]
            fn from_mask(mask: Plain<bool>) -> Self {
                Self(mask.0.into())
            }
        }
    };
}
word!(u32, i32, u64);
word!(u64, i64, u128);

macro_rules! real {
    ($real:ty, $bits:ty, $format:expr) => {
        operators! { $real:
            Add add |a, b| a + b;
            Sub sub |a, b| a - b;
            Mul mul |a, b| a * b;
            Div div |a, b| a / b;
        }
        impl<R: Operand<Self>> RealOps<R> for Plain<$real> {}

        impl Neg for Plain<$real> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self(-self.0)
            }
        }

        impl Real for Plain<$real> {
            type Bits = Plain<$bits>;

            #[inline(always)]
            fn fma(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
                let [a, b, c] = [self, factor.into_lane(Scalar), addend.into_lane(Scalar)]
                    .map(|value| Plain(value.into_raw()));
                let sum = soft::fma(Scalar, $format, Rounding::NearestEven, a, b, c);
                Self::from_raw(Scalar, sum.bits.0)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                let root =
                    soft::sqrt(Scalar, $format, Rounding::NearestEven, Plain(self.into_raw()));
                Self::from_raw(Scalar, root.bits.0)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                Self(self.0.abs())
            }
            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                Self(self.0.copysign(sign.0))
            }
            #[inline(always)]
            fn to_bits(self) -> Plain<$bits> {
                Plain(self.0.to_bits())
            }
            #[inline(always)]
            fn from_bits(bits: Plain<$bits>) -> Self {
                Self(<$real>::from_bits(bits.0))
            }
        }
    };
}
real!(f32, u32, Format::F32);
real!(f64, u64, Format::F64);
