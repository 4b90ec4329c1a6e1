//! The lane trait: how one generic source serves plain numbers and every back end.
//!
//! Code written over [`Lanes`] describes what happens to one element. With a [`Host`] it runs
//! as ordinary Rust; with the IR builder it records itself, and a back end runs it on as many
//! lanes as the machine has. Rust's own `if` and `for` specialise such code; [`Lanes::branch`]
//! and [`Lanes::repeat`] depend on the data.

mod bundle;
pub mod exact;
mod host;
pub mod polynomial;
mod scalar;

pub use crate::arch::Hardware;
pub use bundle::Bundle;
pub(crate) use bundle::bundle;
pub use host::{Host, Scalar, Software};
pub use scalar::{Number, Plain};

use crate::DType;
use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// A context that makes lane values and runs control flow over them.
pub trait Lanes: Copy {
    /// A value without its type, for moving [bundles](Bundle) through control flow.
    type Raw: Copy;
    /// The result of a comparison.
    type Mask: Mask<Lanes = Self>;
    /// A wrapping 32-bit integer.
    type U32: Word<Lanes = Self, Scalar = u32> + WordOps<u32>;
    /// A wrapping 64-bit integer.
    type U64: Word<Lanes = Self, Scalar = u64> + WordOps<u64>;
    /// An IEEE binary32.
    type F32: Real<Lanes = Self, Scalar = f32, Bits = Self::U32> + RealOps<f32>;
    /// An IEEE binary64.
    type F64: Real<Lanes = Self, Scalar = f64, Bits = Self::U64> + RealOps<f64>;

    /// Runs `then` where `condition` holds and `otherwise` elsewhere.
    fn branch<T: Bundle<Self>>(
        self,
        condition: Self::Mask,
        then: impl FnOnce() -> T,
        otherwise: impl FnOnce() -> T,
    ) -> T;

    /// Replaces `usual` with the result of `rare` where `condition` holds, which is seldom.
    fn patch<T: Bundle<Self>>(self, usual: T, condition: Self::Mask, rare: impl FnOnce() -> T)
    -> T;

    /// Applies `step` at least once, and again while the mask that it returns holds.
    fn repeat<T: Bundle<Self>>(self, start: T, step: impl Fn(T) -> (T, Self::Mask)) -> T;

    /// Calls `body` out of line. One `name` stands for one body in a kernel.
    fn call<A: Bundle<Self>, R: Bundle<Self>>(
        self,
        name: &str,
        args: A,
        body: fn(Self, A) -> R,
    ) -> R;

    /// `table[index % N]`; `N` is a power of two.
    fn lookup_u32<const N: usize>(self, table: &'static [u32; N], index: Self::U32) -> Self::U32;

    /// `table[index % N]`; `N` is a power of two.
    fn lookup_u64<const N: usize>(self, table: &'static [u64; N], index: Self::U64) -> Self::U64;

    /// The most 32-bit entries of a table that one quick instruction reads: a permutation of registers
    /// for vectors, and any load for one lane. Code may choose its tables by this, if no result depends on it.
    fn small_table(self) -> usize;

    /// The same number in 64 bits.
    fn extend(self, word: Self::U32) -> Self::U64;

    /// The low 32 bits.
    fn truncate(self, word: Self::U64) -> Self::U32;

    /// The same number as a binary64.
    fn widen(self, value: Self::F32) -> Self::F64;

    /// The nearest binary32, ties to even.
    fn narrow(self, value: Self::F64) -> Self::F32;

    /// A constant mask.
    #[inline(always)]
    fn mask(self, value: bool) -> Self::Mask {
        Lane::splat(self, value)
    }

    /// A constant 32-bit integer.
    #[inline(always)]
    fn u32(self, value: u32) -> Self::U32 {
        Lane::splat(self, value)
    }

    /// A constant 64-bit integer.
    #[inline(always)]
    fn u64(self, value: u64) -> Self::U64 {
        Lane::splat(self, value)
    }

    /// A constant binary32.
    #[inline(always)]
    fn f32(self, value: f32) -> Self::F32 {
        Lane::splat(self, value)
    }

    /// A constant binary64.
    #[inline(always)]
    fn f64(self, value: f64) -> Self::F64 {
        Lane::splat(self, value)
    }
}

/// The mask type that goes with the lane value `V`.
pub type MaskOf<V> = <<V as Lane>::Lanes as Lanes>::Mask;

/// One value of any lane type.
pub trait Lane: Copy {
    /// The context that the value belongs to.
    type Lanes: Lanes;
    /// The Rust type of a constant.
    type Scalar: Copy;
    /// The element type.
    const DTYPE: DType;

    /// The same constant in every lane.
    fn splat(cx: Self::Lanes, value: Self::Scalar) -> Self;
    /// The context that the value belongs to.
    fn lanes(self) -> Self::Lanes;
    /// `yes` where `mask` holds and `no` elsewhere, bit for bit.
    fn choose(mask: MaskOf<Self>, yes: Self, no: Self) -> Self;
    /// Forgets the type.
    fn into_raw(self) -> <Self::Lanes as Lanes>::Raw;
    /// Undoes [`into_raw`](Self::into_raw).
    fn from_raw(cx: Self::Lanes, raw: <Self::Lanes as Lanes>::Raw) -> Self;
}

/// A lane value, or a constant that stands for one.
pub trait Operand<V: Lane>: Copy {
    /// The operand as a lane value.
    fn into_lane(self, cx: V::Lanes) -> V;
}

impl<V: Lane> Operand<V> for V {
    #[inline(always)]
    fn into_lane(self, _: V::Lanes) -> V {
        self
    }
}

macro_rules! constant_operands {
    ($($scalar:ty),*) => {$(
        impl<V: Lane<Scalar = $scalar>> Operand<V> for $scalar {
            #[inline(always)]
            fn into_lane(self, cx: V::Lanes) -> V {
                V::splat(cx, self)
            }
        }
    )*};
}
constant_operands!(u32, u64, f32, f64);

/// A truth value in each lane.
pub trait Mask:
    Lane<Scalar = bool>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    /// `yes` where the mask holds and `no` elsewhere. Both are computed already.
    #[inline(always)]
    fn select<T: Bundle<Self::Lanes>>(self, yes: T, no: T) -> T
    where
        Self::Lanes: Lanes<Mask = Self>,
    {
        T::choose_all(self, yes, no)
    }
}

/// Comparisons. Integers compare as unsigned; a NaN is neither less, greater nor equal.
pub trait Ordered: Lane {
    /// `self == other`.
    fn eq(self, other: impl Operand<Self>) -> MaskOf<Self>;
    /// `self < other`.
    fn lt(self, other: impl Operand<Self>) -> MaskOf<Self>;
    /// `self <= other`.
    fn le(self, other: impl Operand<Self>) -> MaskOf<Self>;

    /// `self != other`.
    #[inline(always)]
    fn ne(self, other: impl Operand<Self>) -> MaskOf<Self> {
        !self.eq(other)
    }

    /// `self > other`.
    #[inline(always)]
    fn gt(self, other: impl Operand<Self>) -> MaskOf<Self> {
        other.into_lane(self.lanes()).lt(self)
    }

    /// `self >= other`.
    #[inline(always)]
    fn ge(self, other: impl Operand<Self>) -> MaskOf<Self> {
        other.into_lane(self.lanes()).le(self)
    }
}

/// The operators of a [`Real`], with `Rhs` on the right. Each rounds once, to nearest even.
pub trait RealOps<Rhs>:
    Add<Rhs, Output = Self>
    + Sub<Rhs, Output = Self>
    + Mul<Rhs, Output = Self>
    + Div<Rhs, Output = Self>
    + Sized
{
}

/// The operators of a [`Word`], with `Rhs` on the right.
///
/// They wrap; division by zero and a shift by the width or more give 0.
pub trait WordOps<Rhs>:
    RealOps<Rhs>
    + Rem<Rhs, Output = Self>
    + BitAnd<Rhs, Output = Self>
    + BitOr<Rhs, Output = Self>
    + BitXor<Rhs, Output = Self>
    + Shl<Rhs, Output = Self>
    + Shr<Rhs, Output = Self>
{
}

/// An unsigned integer in each lane. The `_signed` methods read it as two's complement.
pub trait Word: Ordered + WordOps<Self> + Not<Output = Self> + Neg<Output = Self> {
    /// The count of zeros above the highest one; the width for 0.
    fn leading_zeros(self) -> Self;
    /// The high and the low half of the whole product.
    fn widening_mul(self, other: impl Operand<Self>) -> (Self, Self);
    /// `self < other`, signed.
    fn lt_signed(self, other: impl Operand<Self>) -> MaskOf<Self>;
    /// A right shift that copies the sign.
    fn shr_signed(self, count: impl Operand<Self>) -> Self;
    /// 1 where `mask` holds and 0 elsewhere.
    fn from_mask(mask: MaskOf<Self>) -> Self;
}

/// A float in each lane.
///
/// The sign and payload of a computed NaN depend on the machine, so generic code must not let
/// them decide a result.
pub trait Real: Ordered + RealOps<Self> + Neg<Output = Self> {
    /// The integer of the same width.
    type Bits: Word<Lanes = Self::Lanes>;

    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self;
    /// The square root, rounded once.
    fn sqrt(self) -> Self;
    /// Clears the sign bit.
    fn abs(self) -> Self;
    /// The magnitude of `self` with the sign bit of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// The bit pattern.
    fn to_bits(self) -> Self::Bits;
    /// The float with this bit pattern.
    fn from_bits(bits: Self::Bits) -> Self;
}
