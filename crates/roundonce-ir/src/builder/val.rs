//! Values that carry their builder, so that formulas read as formulas.

use crate::{Builder, DType, Format, Likelihood, Op, Rounding, Value, Values, evaluate};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

/// A value of any type, with operators that build instructions.
///
/// On the right of an operator, a `u64` is a bit pattern and an `f64` a number, both of the left
/// operand's type.
#[derive(Clone, Copy)]
pub struct Val<'b> {
    /// Where the operators build.
    pub builder: &'b Builder,
    /// The value itself.
    pub value: Value,
}

/// A right operand of a [`Val`].
pub trait IntoVal<'b> {
    /// The operand, as a value of the type of `other`.
    fn like(self, other: Val<'b>) -> Val<'b>;
}

impl<'b> IntoVal<'b> for Val<'b> {
    fn like(self, _: Val<'b>) -> Val<'b> {
        self
    }
}

impl<'b> IntoVal<'b> for u64 {
    fn like(self, other: Val<'b>) -> Val<'b> {
        other.builder.bits(other.ty(), self)
    }
}

impl<'b> IntoVal<'b> for f64 {
    fn like(self, other: Val<'b>) -> Val<'b> {
        let cast = Op::Cast(other.ty(), Rounding::NearestEven);
        evaluate(cast, DType::F64, &[self.to_bits()]).like(other)
    }
}

impl Builder {
    /// A value with operators.
    pub fn val(&self, value: Value) -> Val<'_> {
        Val { builder: self, value }
    }

    /// A constant with operators.
    pub fn bits(&self, ty: DType, bits: u64) -> Val<'_> {
        self.val(self.constant(ty, bits))
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident,)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`].")]
        pub fn $method(self, other: impl IntoVal<'b>) -> Self {
            self.binary(Op::$op, other)
        }
    )*};
}

impl<'b> Val<'b> {
    /// The type.
    pub fn ty(self) -> DType {
        self.builder.ty(self.value)
    }

    /// The layout of a float.
    pub fn format(self) -> Format {
        self.ty().format().expect("a float")
    }

    /// The bit pattern, if this is a constant.
    pub fn as_constant(self) -> Option<u64> {
        self.builder.as_constant(self.value)
    }

    /// A constant of the same type.
    pub fn constant(self, constant: impl IntoVal<'b>) -> Self {
        constant.like(self)
    }

    /// Applies an operation of one operand.
    pub fn unary(self, op: Op) -> Self {
        self.builder.val(self.builder.op(op, &[self.value]))
    }

    /// Applies an operation of two operands.
    pub fn binary(self, op: Op, other: impl IntoVal<'b>) -> Self {
        self.builder.val(self.builder.op(op, &[self.value, other.like(self).value]))
    }

    binary_methods!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge, min Min, max Max, copysign CopySign,);

    /// `self * factor + addend`, rounded once to nearest even.
    pub fn fma(self, factor: impl IntoVal<'b>, addend: impl IntoVal<'b>) -> Self {
        let args = [self.value, factor.like(self).value, addend.like(self).value];
        self.builder.val(self.builder.op(Op::FMA, &args))
    }

    /// `yes` where this `bool` is true, else `no`.
    pub fn select(self, yes: Self, no: impl IntoVal<'b>) -> Self {
        self.builder.val(self.builder.op(Op::Select, &[self.value, yes.value, no.like(yes).value]))
    }

    /// This value, but the result of `rare` where `condition` holds, which is seldom.
    pub fn patch(self, condition: Self, rare: impl FnOnce() -> Self) -> Self {
        let one = |val: Self| Values::from_slice(&[val.value]);
        let (rare, usual) = (|| one(rare()), || one(self));
        self.builder.val(self.builder.branch(Likelihood::Cold, condition.value, rare, usual)[0])
    }

    /// [`Op::Abs`].
    pub fn abs(self) -> Self {
        self.unary(Op::Abs)
    }

    /// A cast to nearest even.
    pub fn cast(self, to: DType) -> Self {
        self.unary(Op::Cast(to, Rounding::NearestEven))
    }

    /// [`Op::Bitcast`].
    pub fn bitcast(self, to: DType) -> Self {
        if self.ty() == to { self } else { self.unary(Op::Bitcast(to)) }
    }

    /// The same bits as an unsigned integer.
    pub fn unsigned(self) -> Self {
        self.bitcast(self.ty().unsigned())
    }

    /// The same bits as a signed integer.
    pub fn signed(self) -> Self {
        self.bitcast(self.ty().signed())
    }

    /// [`Op::Peek`].
    pub fn peek(self) -> Self {
        self.unary(Op::Peek)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'b, R: IntoVal<'b>> $trait<R> for Val<'b> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}
operators!(Add add ADD, Sub sub SUB, Mul mul MUL, Div div DIV, Shl shl Shl, Shr shr Shr,);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,);

impl Neg for Val<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Op::Neg)
    }
}

impl Not for Val<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}
