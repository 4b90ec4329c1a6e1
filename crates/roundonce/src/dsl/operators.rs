//! Rust's operators on values, with a constant or a scalar on either side, and on variables.

use super::data::{Bitwise, Data, Integer, Numeric, Signed};
use super::{Operand, Value, Var};
use crate::{Bf16, Element, F16};
use roundonce_ir::Op;
use std::ops::*;

/// The operator with `$left` on the left of a `Value<$data>`.
macro_rules! reversed {
    ($trait:ident $method:ident, $left:ty, $data:ty $(, $width:ident)?) => {
        impl<'k $(, const $width: usize)?> $trait<Value<'k, $data>> for $left {
            type Output = Value<'k, $data>;
            fn $method(self, other: Value<'k, $data>) -> Value<'k, $data> {
                $trait::$method(Operand::<'k, $data>::operand(self, other.k), other)
            }
        }
    };
}

macro_rules! operators {
    ($class:ident $types:tt $narrow:tt: $($trait:ident $method:ident $assign:ident $assign_method:ident $op:expr;)*) => {$(
        impl<'k, D: Data<Scalar: $class>, R: Operand<'k, D>> $trait<R> for Value<'k, D> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.apply($op, &[other.operand(self.k)])
            }
        }

        /// Points this Rust variable at the result. For one that changes as the kernel runs, see
        /// [`Var`].
        impl<'k, D: Data<Scalar: $class>, R: Operand<'k, D>> $assign<R> for Value<'k, D> {
            fn $assign_method(&mut self, other: R) {
                *self = $trait::$method(*self, other);
            }
        }

        impl<'k, D: Data<Scalar: $class>, R: Operand<'k, D>> $assign<R> for Var<'k, D> {
            fn $assign_method(&mut self, other: R) {
                self.update(|value| $trait::$method(value, other));
            }
        }

        operators!(@left $trait $method $types $narrow);
    )*};
    (@left $trait:ident $method:ident [$($ty:ty),*] [$($narrow:ty),*]) => {
        $(
            reversed!($trait $method, $ty, $ty);
            reversed!($trait $method, $ty, [$ty; N], N);
            reversed!($trait $method, Value<'k, $ty>, [$ty; N], N);
        )*
        $(
            reversed!($trait $method, f64, $narrow);
            reversed!($trait $method, f64, [$narrow; N], N);
        )*
    };
}

operators! {
    Numeric [F16, Bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64] [F16, Bf16]:
    Add add AddAssign add_assign Op::ADD;
    Sub sub SubAssign sub_assign Op::SUB;
    Mul mul MulAssign mul_assign Op::MUL;
    Div div DivAssign div_assign if D::Scalar::DTYPE.is_float() { Op::DIV } else { Op::Quot };
    Rem rem RemAssign rem_assign Op::Rem;
}

operators! {
    Bitwise [bool, i8, i16, i32, i64, u8, u16, u32, u64] []:
    BitAnd bitand BitAndAssign bitand_assign Op::And;
    BitOr bitor BitOrAssign bitor_assign Op::Or;
    BitXor bitxor BitXorAssign bitxor_assign Op::Xor;
}

operators! {
    Integer [i8, i16, i32, i64, u8, u16, u32, u64] []:
    Shl shl ShlAssign shl_assign Op::Shl;
    Shr shr ShrAssign shr_assign Op::Shr;
}

impl<D: Data<Scalar: Signed>> Neg for Value<'_, D> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply(Op::Neg, &[])
    }
}

impl<D: Data<Scalar: Bitwise>> Not for Value<'_, D> {
    type Output = Self;
    fn not(self) -> Self {
        self.apply(Op::Not, &[])
    }
}
