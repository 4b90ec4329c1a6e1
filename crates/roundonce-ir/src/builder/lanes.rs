//! The lane trait on the builder: generic code records itself as IR.

use crate::{Builder, DType, Likelihood, Op, Table, Val, Value, Values};
use roundonce_core::lanes::{
    Bundle, Lane, Lanes, Mask, Operand, Ordered, Plain, Real, RealOps, Scalar, Word, WordOps,
};
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// A [`Val`] whose type is that of the Rust number `T`, as a lane value.
#[derive(Clone, Copy)]
pub struct Typed<'b, T>(Val<'b>, PhantomData<T>);

impl<'b, T> Typed<'b, T> {
    /// The value without its Rust type.
    pub fn val(self) -> Val<'b> {
        self.0
    }
}

impl<'b> Val<'b> {
    /// The value as a lane value; `T` is its type.
    pub fn typed<T>(self) -> Typed<'b, T> {
        Typed(self, PhantomData)
    }
}

fn scatter<'b>(bundle: impl Bundle<&'b Builder>) -> Values {
    let mut values = Values::new();
    bundle.scatter(&mut |value| values.push(value));
    values
}

fn gather<'b, T: Bundle<&'b Builder>>(builder: &'b Builder, values: &[Value]) -> T {
    let mut values = values.iter().copied();
    T::gather(builder, &mut |_| values.next().expect("one value for each field"))
}

fn lookup<'b, T>(ty: DType, entries: Vec<u64>, index: Typed<'b, T>) -> Typed<'b, T> {
    let builder = index.0.builder;
    builder.val(builder.lookup(builder.table(Table { ty, entries }), index.0.value)).typed()
}

impl<'b> Lanes for &'b Builder {
    type Raw = Value;
    type Mask = Typed<'b, bool>;
    type U32 = Typed<'b, u32>;
    type U64 = Typed<'b, u64>;
    type F32 = Typed<'b, f32>;
    type F64 = Typed<'b, f64>;

    fn branch<T: Bundle<Self>>(
        self,
        condition: Self::Mask,
        then: impl FnOnce() -> T,
        otherwise: impl FnOnce() -> T,
    ) -> T {
        let (then, otherwise) = (|| scatter(then()), || scatter(otherwise()));
        gather(self, &Builder::branch(self, Likelihood::Usual, condition.0.value, then, otherwise))
    }

    fn patch<T: Bundle<Self>>(
        self,
        usual: T,
        condition: Self::Mask,
        rare: impl FnOnce() -> T,
    ) -> T {
        let (rare, usual) = (|| scatter(rare()), || scatter(usual));
        gather(self, &Builder::branch(self, Likelihood::Cold, condition.0.value, rare, usual))
    }

    fn repeat<T: Bundle<Self>>(self, start: T, step: impl Fn(T) -> (T, Self::Mask)) -> T {
        let results = Builder::repeat(self, &scatter(start), |state| {
            let (next, again) = step(gather(self, state));
            scatter((again, next))
        });
        gather(self, &results)
    }

    fn call<A: Bundle<Self>, R: Bundle<Self>>(
        self,
        name: &str,
        args: A,
        body: fn(Self, A) -> R,
    ) -> R {
        let args = scatter(args);
        let build = |params: &[Value]| scatter(body(self, gather(self, params)));
        gather(self, &Builder::call(self, self.function(name, &self.types(&args), build), &args))
    }

    fn lookup_u32<const N: usize>(self, table: &'static [u32; N], index: Self::U32) -> Self::U32 {
        lookup(DType::U32, table.iter().map(|&entry| entry.into()).collect(), index)
    }

    fn lookup_u64<const N: usize>(self, table: &'static [u64; N], index: Self::U64) -> Self::U64 {
        lookup(DType::U64, table.to_vec(), index)
    }

    fn small_table(self) -> usize {
        self.small_table
    }

    fn extend(self, word: Self::U32) -> Self::U64 {
        word.0.cast(DType::U64).typed()
    }

    fn truncate(self, word: Self::U64) -> Self::U32 {
        word.0.cast(DType::U32).typed()
    }

    fn widen(self, value: Self::F32) -> Self::F64 {
        value.0.cast(DType::F64).typed()
    }

    fn narrow(self, value: Self::F64) -> Self::F32 {
        value.0.cast(DType::F32).typed()
    }
}

impl<'b, T: Copy> Lane for Typed<'b, T>
where
    Plain<T>: Lane<Lanes = Scalar>,
{
    type Lanes = &'b Builder;
    type Scalar = T;
    const DTYPE: DType = Plain::<T>::DTYPE;

    fn splat(builder: &'b Builder, value: T) -> Self {
        builder.bits(Self::DTYPE, Plain(value).into_raw()).typed()
    }

    fn lanes(self) -> &'b Builder {
        self.0.builder
    }

    fn choose(mask: Typed<'b, bool>, yes: Self, no: Self) -> Self {
        mask.0.select(yes.0, no.0).typed()
    }

    fn into_raw(self) -> Value {
        self.0.value
    }

    fn from_raw(builder: &'b Builder, raw: Value) -> Self {
        builder.val(raw).typed()
    }
}

impl<'b, T> Typed<'b, T>
where
    Self: Lane<Lanes = &'b Builder>,
{
    fn operand(self, other: impl Operand<Self>) -> Val<'b> {
        other.into_lane(self.0.builder).0
    }

    fn binary<R>(self, op: Op, other: impl Operand<Self>) -> Typed<'b, R> {
        self.0.binary(op, self.operand(other)).typed()
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:expr,)*) => {$(
        impl<'b, T, R: Operand<Self>> $trait<R> for Typed<'b, T>
        where
            Self: Lane<Lanes = &'b Builder>,
        {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.binary($op(Self::DTYPE), other)
            }
        }
    )*};
}
operators! {
    Add add |_| Op::ADD, Sub sub |_| Op::SUB, Mul mul |_| Op::MUL, Rem rem |_| Op::Rem,
    Div div |ty: DType| if ty.is_float() { Op::DIV } else { Op::Quot },
    BitAnd bitand |_| Op::And, BitOr bitor |_| Op::Or, BitXor bitxor |_| Op::Xor,
    Shl shl |_| Op::Shl, Shr shr |_| Op::Shr,
}

impl<T> Neg for Typed<'_, T> {
    type Output = Self;
    fn neg(self) -> Self {
        (-self.0).typed()
    }
}

impl<T> Not for Typed<'_, T> {
    type Output = Self;
    fn not(self) -> Self {
        (!self.0).typed()
    }
}

impl Mask for Typed<'_, bool> {}

impl<'b, T, R: Operand<Self>> RealOps<R> for Typed<'b, T> where Self: Lane<Lanes = &'b Builder> {}
impl<'b, T, R: Operand<Self>> WordOps<R> for Typed<'b, T> where Self: Lane<Lanes = &'b Builder> {}

impl<'b, T> Ordered for Typed<'b, T>
where
    Self: Lane<Lanes = &'b Builder>,
{
    fn eq(self, other: impl Operand<Self>) -> Typed<'b, bool> {
        self.binary(Op::Eq, other)
    }

    fn lt(self, other: impl Operand<Self>) -> Typed<'b, bool> {
        self.binary(Op::Lt, other)
    }

    fn le(self, other: impl Operand<Self>) -> Typed<'b, bool> {
        self.binary(Op::Le, other)
    }
}

impl<'b, T> Word for Typed<'b, T>
where
    Self: Lane<Lanes = &'b Builder>,
    Plain<T>: Word,
{
    fn leading_zeros(self) -> Self {
        self.0.unary(Op::LeadingZeros).typed()
    }

    fn widening_mul(self, other: impl Operand<Self>) -> (Self, Self) {
        (self.binary(Op::MulHigh, other), self.binary(Op::MUL, other))
    }

    fn lt_signed(self, other: impl Operand<Self>) -> Typed<'b, bool> {
        self.0.signed().lt(self.operand(other).signed()).typed()
    }

    fn shr_signed(self, count: impl Operand<Self>) -> Self {
        (self.0.signed() >> self.operand(count).signed()).unsigned().typed()
    }

    fn from_mask(mask: Typed<'b, bool>) -> Self {
        mask.0.cast(Self::DTYPE).typed()
    }
}

macro_rules! real {
    ($real:ty, $bits:ty) => {
        impl<'b> Real for Typed<'b, $real> {
            type Bits = Typed<'b, $bits>;

            fn fma(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
                self.0.fma(self.operand(factor), self.operand(addend)).typed()
            }

            fn sqrt(self) -> Self {
                self.0.unary(Op::SQRT).typed()
            }

            fn abs(self) -> Self {
                self.0.abs().typed()
            }

            fn copysign(self, sign: Self) -> Self {
                self.binary(Op::CopySign, sign)
            }

            fn to_bits(self) -> Self::Bits {
                self.0.peek().typed()
            }

            fn from_bits(bits: Self::Bits) -> Self {
                bits.0.bitcast(Self::DTYPE).typed()
            }
        }
    };
}
real!(f32, u32);
real!(f64, u64);
