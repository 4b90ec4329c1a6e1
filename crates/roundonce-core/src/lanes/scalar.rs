//! The lane trait on plain numbers: one lane, computed on the spot.

use super::{
    Bundle, Host, Lane, Lanes, Mask, Operand, Ordered, Real, RealOps, Scalar, Word, WordOps,
};
use crate::{DType, arch};
use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// A Rust number in the context `H`, with the lane trait's operators, which never panic.
#[derive(Clone, Copy, Debug)]
pub struct Number<T, H>(pub T, H);

/// A number in the [`Scalar`] context.
pub type Plain<T> = Number<T, Scalar>;

/// The constructor that the alias lacks.
#[allow(non_snake_case)]
#[inline(always)]
pub const fn Plain<T>(value: T) -> Plain<T> {
    Number(value, Scalar)
}

#[cold]
fn seldom() {}

impl<H: Host> Lanes for H {
    type Raw = u64;
    type Mask = Number<bool, H>;
    type U32 = Number<u32, H>;
    type U64 = Number<u64, H>;
    type F32 = Number<f32, H>;
    type F64 = Number<f64, H>;

    #[inline(always)]
    fn branch<T: Bundle<Self>>(
        self,
        condition: Number<bool, H>,
        then: impl FnOnce() -> T,
        otherwise: impl FnOnce() -> T,
    ) -> T {
        if condition.0 { then() } else { otherwise() }
    }

    #[inline(always)]
    fn patch<T: Bundle<Self>>(
        self,
        usual: T,
        condition: Number<bool, H>,
        rare: impl FnOnce() -> T,
    ) -> T {
        if condition.0 {
            seldom();
            return rare();
        }
        usual
    }

    #[inline(always)]
    fn repeat<T: Bundle<Self>>(self, mut state: T, step: impl Fn(T) -> (T, Number<bool, H>)) -> T {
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
    fn lookup_u32<const N: usize>(
        self,
        table: &'static [u32; N],
        index: Number<u32, H>,
    ) -> Number<u32, H> {
        Number(table[index.0 as usize % N], self)
    }

    #[inline(always)]
    fn lookup_u64<const N: usize>(
        self,
        table: &'static [u64; N],
        index: Number<u64, H>,
    ) -> Number<u64, H> {
        Number(table[index.0 as usize % N], self)
    }

    #[inline(always)]
    fn small_table(self) -> usize {
        usize::MAX
    }

    #[inline(always)]
    fn extend(self, word: Number<u32, H>) -> Number<u64, H> {
        Number(word.0.into(), self)
    }

    #[inline(always)]
    fn truncate(self, word: Number<u64, H>) -> Number<u32, H> {
        Number(word.0 as u32, self)
    }

    #[inline(always)]
    fn widen(self, value: Number<f32, H>) -> Number<f64, H> {
        Number(value.0.into(), self)
    }

    #[inline(always)]
    fn narrow(self, value: Number<f64, H>) -> Number<f32, H> {
        Number(value.0 as f32, self)
    }
}

macro_rules! lane {
    ($scalar:ty, $dtype:ident, $into_raw:expr, $from_raw:expr) => {
        impl<H: Host> Lane for Number<$scalar, H> {
            type Lanes = H;
            type Scalar = $scalar;
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn splat(cx: H, value: $scalar) -> Self {
                Self(value, cx)
            }
            #[inline(always)]
            fn lanes(self) -> H {
                self.1
            }
            #[inline(always)]
            fn choose(mask: Number<bool, H>, yes: Self, no: Self) -> Self {
                // Data decides a choice between floats, and a branch on it would often be mispredicted.
                if Self::DTYPE.is_float() {
                    return core::hint::select_unpredictable(mask.0, yes, no);
                }
                if mask.0 { yes } else { no }
            }
            #[inline(always)]
            fn into_raw(self) -> u64 {
                $into_raw(self.0).into()
            }
            #[inline(always)]
            fn from_raw(cx: H, raw: u64) -> Self {
                Self($from_raw(raw), cx)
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
        impl<H: Host, R: Operand<Self>> $trait<R> for Number<$scalar, H> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: R) -> Self {
                let body: fn($scalar, $scalar) -> $scalar = $body;
                Self(body(self.0, other.into_lane(self.1).0), self.1)
            }
        }
    )*};
}

impl<H: Host, T: Not<Output = T>> Not for Number<T, H> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0, self.1)
    }
}

impl<H: Host> Mask for Number<bool, H> {}
operators!(bool: BitAnd bitand |a, b| a & b; BitOr bitor |a, b| a | b; BitXor bitxor |a, b| a ^ b;);

impl<H: Host, T: PartialOrd> Ordered for Number<T, H>
where
    Self: Lane<Lanes = H>,
{
    #[inline(always)]
    fn eq(self, other: impl Operand<Self>) -> Number<bool, H> {
        Number(self.0 == other.into_lane(self.1).0, self.1)
    }
    #[inline(always)]
    fn lt(self, other: impl Operand<Self>) -> Number<bool, H> {
        Number(self.0 < other.into_lane(self.1).0, self.1)
    }
    #[inline(always)]
    fn le(self, other: impl Operand<Self>) -> Number<bool, H> {
        Number(self.0 <= other.into_lane(self.1).0, self.1)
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
        impl<H: Host, R: Operand<Self>> RealOps<R> for Number<$word, H> {}
        impl<H: Host, R: Operand<Self>> WordOps<R> for Number<$word, H> {}

        impl<H: Host> Neg for Number<$word, H> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0.wrapping_neg(), self.1)
            }
        }

        impl<H: Host> Word for Number<$word, H> {
            #[inline(always)]
            fn leading_zeros(self) -> Self {
                Self(self.0.leading_zeros().into(), self.1)
            }
            #[inline(always)]
            fn widening_mul(self, other: impl Operand<Self>) -> (Self, Self) {
                let product = <$double>::from(self.0) * <$double>::from(other.into_lane(self.1).0);
                (Self((product >> <$word>::BITS) as $word, self.1), Self(product as $word, self.1))
            }
            #[inline(always)]
            fn lt_signed(self, other: impl Operand<Self>) -> Number<bool, H> {
                Number((self.0 as $signed) < other.into_lane(self.1).0 as $signed, self.1)
            }
            #[inline(always)]
            fn shr_signed(self, count: impl Operand<Self>) -> Self {
                let count = count.into_lane(self.1).0.min((<$word>::BITS - 1).into());
                Self((self.0 as $signed >> count) as $word, self.1)
            }
            #[inline(always)]
            fn from_mask(mask: Number<bool, H>) -> Self {
                Self(mask.0.into(), mask.1)
            }
        }
    };
}
word!(u32, i32, u64);
word!(u64, i64, u128);

macro_rules! real {
    ($real:ty, $bits:ty, $fma:ident, $sqrt:ident) => {
        operators! { $real:
            Add add |a, b| a + b;
            Sub sub |a, b| a - b;
            Mul mul |a, b| a * b;
            Div div |a, b| a / b;
        }
        impl<H: Host, R: Operand<Self>> RealOps<R> for Number<$real, H> {}

        impl<H: Host> Neg for Number<$real, H> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self(-self.0, self.1)
            }
        }

        impl<H: Host> Real for Number<$real, H> {
            type Bits = Number<$bits, H>;

            #[inline(always)]
            fn fma(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
                let (b, c) = (factor.into_lane(self.1), addend.into_lane(self.1));
                Self(self.1.$fma(self.0, b.0, c.0), self.1)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(arch::$sqrt(self.0), self.1)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                Self(self.0.abs(), self.1)
            }
            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                Self(self.0.copysign(sign.0), self.1)
            }
            #[inline(always)]
            fn to_bits(self) -> Number<$bits, H> {
                Number(self.0.to_bits(), self.1)
            }
            #[inline(always)]
            fn from_bits(bits: Number<$bits, H>) -> Self {
                Self(<$real>::from_bits(bits.0), bits.1)
            }
        }
    };
}
real!(f32, u32, fma_f32, sqrt_f32);
real!(f64, u64, fma_f64, sqrt_f64);
