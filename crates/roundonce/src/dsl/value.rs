//! Values, and the operations that work lane by lane.

use super::data::{Data, Integer, Numeric, Real, Signed, Unsigned, to_bits};
use super::recorder::Recorder;
use super::tape::{Node, Nodes};
use super::{Builder, Rounding};
use crate::{Bf16, DType, Element, F16};
use roundonce_ir::Op;
use std::fmt;

/// A scalar or a small vector that a kernel computes, of the Rust type `D`.
///
/// Operators and methods record an operation and return its result. They work lane by lane, and
/// take any [`Operand`]. Each float operation rounds once, and no two are ever fused. Integers
/// wrap; `x / 0` and `x % 0` are 0; a shift by the width or more moves every bit out.
///
/// A value never changes: see [`Var`](super::Var). It can be used until the end of the branch, loop
/// or function that computed it.
///
/// Types never convert by themselves:
///
/// ```compile_fail,E0277
/// # use roundonce::dsl::*;
/// fn sum<'k>(a: Float<'k>, b: Double<'k>) -> Float<'k> { a + b }
/// ```
/// ```compile_fail,E0277
/// # use roundonce::dsl::*;
/// fn sum<'k>(a: Float4<'k>, b: Float3<'k>) -> Float4<'k> { a + b }
/// ```
/// ```compile_fail,E0277
/// # use roundonce::dsl::*;
/// fn half(a: Int<'_>) -> Int<'_> { a * 0.5 }
/// ```
/// ```compile_fail,E0599
/// # use roundonce::dsl::*;
/// fn root(a: Int<'_>) -> Int<'_> { a.sqrt() }
/// ```
///
/// The lifetime `'k` stands for the kernel, so values of two kernels never mix:
///
/// ```compile_fail,E0521
/// # use roundonce::dsl::*;
/// Program::<(In<f32>,)>::new(["a"], |_, (a,)| {
///     Program::<(Out<f32>,)>::new(["b"], |_, (b,)| b.set(a));
/// });
/// ```
#[derive(Clone, Copy)]
#[must_use = "an operation gives a new value and leaves its operands as they are"]
pub struct Value<'k, D: Data> {
    pub(super) k: Builder<'k>,
    nodes: D::Nodes,
}

/// What can stand for a `Value<D>`: such a value, or a constant `D`. For a vector, one lane also
/// stands for all. For the 16-bit floats an `f64` does too, rounded once to nearest.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand for a kernel's `{D}`",
    note = "convert a value with `.cast::<T>()`, and read a variable with `.get()`"
)]
pub trait Operand<'k, D: Data>: sealed::Sealed {
    /// The value that it stands for.
    fn operand(self, k: Builder<'k>) -> Value<'k, D>;
}

/// A value, or a constant that keeps its own type. It appears where nothing else gives the type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a kernel's value nor a constant",
    note = "read a variable with `.get()`"
)]
pub trait IntoValue<'k>: sealed::Sealed {
    /// The type of the value.
    type Data: Data;
    /// The value that it stands for.
    fn into_value(self, k: Builder<'k>) -> Value<'k, Self::Data>;
}

pub(super) mod sealed {
    /// Only this crate and its derive make operands.
    pub trait Sealed {}
    impl<D: super::Data> Sealed for D {}
    impl<D: super::Data> Sealed for super::Value<'_, D> {}
}

impl<'k, D: Data> IntoValue<'k> for Value<'k, D> {
    type Data = D;
    fn into_value(self, _: Builder<'k>) -> Self {
        self
    }
}

impl<'k, D: Data> IntoValue<'k> for D {
    type Data = D;
    fn into_value(self, k: Builder<'k>) -> Value<'k, D> {
        let bits = |lane: usize| to_bits(self.scalars()[lane]);
        Value::from_lanes(k, |lane| k.recorder().constant(D::Scalar::DTYPE, bits(lane)))
    }
}

impl<'k, D: Data> Operand<'k, D> for Value<'k, D> {
    fn operand(self, _: Builder<'k>) -> Self {
        self
    }
}

impl<'k, D: Data> Operand<'k, D> for D {
    fn operand(self, k: Builder<'k>) -> Value<'k, D> {
        k.constant(self)
    }
}

impl<'k, T: Element, const N: usize> Operand<'k, [T; N]> for Value<'k, T> {
    fn operand(self, _: Builder<'k>) -> Value<'k, [T; N]> {
        Value::splat(self)
    }
}

impl<'k, T: Element, const N: usize> Operand<'k, [T; N]> for T {
    fn operand(self, k: Builder<'k>) -> Value<'k, [T; N]> {
        Value::splat(k.constant(self))
    }
}

macro_rules! narrow_literals {
    ($($ty:ident),*) => {$(
        impl<'k> Operand<'k, $ty> for f64 {
            fn operand(self, k: Builder<'k>) -> Value<'k, $ty> {
                k.constant($ty::from_f64(self))
            }
        }

        impl<'k, const N: usize> Operand<'k, [$ty; N]> for f64 {
            fn operand(self, k: Builder<'k>) -> Value<'k, [$ty; N]> {
                k.constant([$ty::from_f64(self); N])
            }
        }
    )*};
}
narrow_literals!(F16, Bf16);

/// Defines methods of one operation each, as `name(operands; other arguments) -> lanes = op;`.
macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),* $(; $mode:ident)?) -> $result:ty = $op:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $operand: impl Operand<'k, D>)* $(, $mode: Rounding)?) -> Value<'k, $result> {
            self.apply($op, &[$($operand.operand(self.k)),*])
        }
    )*};
}

impl<'k, D: Data> Value<'k, D> {
    pub(super) fn from_lanes(k: Builder<'k>, lane: impl FnMut(usize) -> Node) -> Self {
        Self { k, nodes: D::nodes(lane) }
    }

    pub(super) fn from_nodes(k: Builder<'k>, nodes: &[Node]) -> Self {
        Self::from_lanes(k, |lane| nodes[lane])
    }

    pub(super) fn nodes(&self) -> &[Node] {
        self.nodes.as_ref()
    }

    pub(super) fn lane(self, lane: usize) -> Value<'k, D::Scalar> {
        Value::from_nodes(self.k, &[self.nodes()[lane]])
    }

    /// Applies a function to each lane and its number.
    pub(super) fn map<R: Data>(
        self,
        function: impl Fn(Value<'k, D::Scalar>, usize) -> Value<'k, R::Scalar>,
    ) -> Value<'k, R> {
        Value::from_lanes(self.k, |lane| function(self.lane(lane), lane).nodes()[0])
    }

    /// Applies an operation in each lane, to this and up to two others.
    pub(super) fn apply<R: Data>(self, op: Op, others: &[Self]) -> Value<'k, R> {
        const { assert!(D::HAS_LANES, "a struct or a matrix cannot be compared or cast whole") };
        let mut recorder = self.k.recorder();
        Value::from_lanes(self.k, |lane| {
            let operands = std::iter::once(&self).chain(others);
            recorder.op(op, &operands.map(|value| value.nodes()[lane]).collect::<Nodes>())
        })
    }

    /// The builder of its kernel, for a Rust function that needs control flow or variables.
    pub fn builder(self) -> Builder<'k> {
        self.k
    }

    methods! {
        /// `self == other`
        eq(other) -> D::With<bool> = Op::Eq;
        /// `self != other`
        ne(other) -> D::With<bool> = Op::Ne;
        /// `self < other`
        lt(other) -> D::With<bool> = Op::Lt;
        /// `self <= other`
        le(other) -> D::With<bool> = Op::Le;
        /// `self > other`
        gt(other) -> D::With<bool> = Op::Gt;
        /// `self >= other`
        ge(other) -> D::With<bool> = Op::Ge;
    }

    /// Converts as Rust's `as` does. To an integer, a float truncates and saturates, with NaN
    /// giving 0, and an integer wraps. To a float, it rounds once to nearest even. To `bool`,
    /// anything but zero is true.
    pub fn cast<T: Element>(self) -> Value<'k, D::With<T>> {
        let truncates = D::Scalar::DTYPE.is_float() && T::DTYPE.is_integer();
        self.cast_rounded(if truncates { Rounding::TowardZero } else { Rounding::NearestEven })
    }

    /// As [`cast`](Self::cast), with this rounding wherever the result is inexact.
    pub fn cast_rounded<T: Element>(self, rounding: Rounding) -> Value<'k, D::With<T>> {
        self.apply(Op::Cast(T::DTYPE, rounding), &[])
    }
}

impl<'k, D: Data<Scalar: Numeric>> Value<'k, D> {
    methods! {
        /// The lesser. A NaN is skipped, and -0 is below +0.
        min(other) -> D = Op::MinNumber;
        /// The greater. A NaN is skipped, and +0 is above -0.
        max(other) -> D = Op::MaxNumber;
    }

    /// `self.max(low).min(high)`, so a NaN becomes `low`.
    pub fn clamp(self, low: impl Operand<'k, D>, high: impl Operand<'k, D>) -> Self {
        self.max(low).min(high)
    }

    /// The same bits as another type of the same size. Lane 0 is in the lowest bits, so a `u32`
    /// gives a packed [`Bf16x2`](super::Bf16x2).
    ///
    /// ```compile_fail,E0080
    /// # use roundonce::dsl::*;
    /// Program::<(In<f32>, Out<u64>)>::new(["x", "y"], |_, (x, y)| y.set(x.bitcast::<u64>()));
    /// ```
    pub fn bitcast<R: Data<Scalar: Numeric>>(self) -> Value<'k, R> {
        const { assert!(size_of::<D>() == size_of::<R>(), "a bit cast keeps the size") };
        let nodes = self.k.recorder().repack(self.nodes(), R::Scalar::DTYPE);
        Value::from_nodes(self.k, &nodes)
    }
}

impl<'k, D: Data<Scalar: Signed>> Value<'k, D> {
    methods! {
        /// The magnitude. On a float it only clears the sign bit, and the least integer stays itself.
        abs() -> D = Op::Abs;
    }
}

impl<'k, D: Data<Scalar: Real>> Value<'k, D> {
    methods! {
        /// `self * factor + addend`, rounded once on every machine.
        fma(factor, addend) -> D = Op::FMA;
        /// `self * factor + addend`, rounded once or twice as the kernel's [`Fusion`](crate::Fusion)
        /// decides. It is the only operation whose result may depend on the machine.
        mul_add(factor, addend) -> D = Op::MulAdd;
        /// The square root.
        sqrt() -> D = Op::SQRT;
        /// The lesser, or NaN if either is NaN.
        minimum(other) -> D = Op::Min;
        /// The greater, or NaN if either is NaN.
        maximum(other) -> D = Op::Max;
        /// This magnitude with the sign bit of `sign`.
        copysign(sign) -> D = Op::CopySign;
        /// The nearest integer toward -∞.
        floor() -> D = Op::Round(Rounding::Down);
        /// The nearest integer toward +∞.
        ceil() -> D = Op::Round(Rounding::Up);
        /// The nearest integer toward zero.
        trunc() -> D = Op::Round(Rounding::TowardZero);
        /// The nearest integer, with ties away from zero.
        round() -> D = Op::Round(Rounding::NearestAway);
        /// The nearest integer, with ties to even.
        round_ties_even() -> D = Op::Round(Rounding::NearestEven);
        /// Whether it is NaN.
        is_nan() -> D::With<bool> = Op::IsNan;
        /// Whether it is infinite.
        is_infinite() -> D::With<bool> = Op::IsInf;
        /// Whether it is neither infinite nor NaN.
        is_finite() -> D::With<bool> = Op::IsFinite;
        /// The sign bit.
        is_sign_negative() -> D::With<bool> = Op::SignBit;
        /// `self + other`, with this rounding.
        add_rounded(other; rounding) -> D = Op::Add(rounding);
        /// `self - other`, with this rounding.
        sub_rounded(other; rounding) -> D = Op::Sub(rounding);
        /// `self * other`, with this rounding.
        mul_rounded(other; rounding) -> D = Op::Mul(rounding);
        /// `self / other`, with this rounding.
        div_rounded(other; rounding) -> D = Op::Div(rounding);
        /// The square root, with this rounding.
        sqrt_rounded(; rounding) -> D = Op::Sqrt(rounding);
        /// [`fma`](Self::fma), with this rounding.
        fma_rounded(factor, addend; rounding) -> D = Op::Fma(rounding);
    }
}

impl<'k, D: Data<Scalar: Integer>> Value<'k, D> {
    methods! {
        /// The count of zeros above the highest one; the width for 0.
        leading_zeros() -> D = Op::LeadingZeros;
    }
}

impl<'k, D: Data<Scalar: Unsigned>> Value<'k, D> {
    methods! {
        /// The upper half of the full product.
        mul_high(other) -> D = Op::MulHigh;
    }
}

impl<'k> Value<'k, bool> {
    /// `yes` if this is true, else `no`. Both are computed, unlike the arms of
    /// [`Builder::if_else`].
    pub fn select<D: Data>(
        self,
        yes: impl IntoValue<'k, Data = D>,
        no: impl Operand<'k, D>,
    ) -> Value<'k, D> {
        yes.into_value(self.k).where_else(no.operand(self.k), |_| self.nodes[0])
    }
}

impl<'k, D: Data> Value<'k, D> {
    /// In each lane, this if that lane's condition holds, else `no`.
    pub(super) fn where_else(self, no: Self, condition: impl Fn(usize) -> Node) -> Self {
        let mut recorder = self.k.recorder();
        Self::from_lanes(self.k, |lane| {
            recorder.op(Op::Select, &[condition(lane), self.nodes()[lane], no.nodes()[lane]])
        })
    }
}

impl Recorder {
    /// The same bits in lanes of another number type, with the first lane lowest.
    pub(super) fn repack(&mut self, nodes: &[Node], to: DType) -> Nodes {
        let from = self.tape.node(nodes[0]).ty;
        let (from_bits, to_bits) = (from.bits() as usize, to.bits() as usize);
        if from_bits == to_bits {
            return nodes.iter().map(|&node| self.op(Op::Bitcast(to), &[node])).collect();
        }
        let resize = Op::Cast(to.unsigned(), Rounding::NearestEven);
        let words = self.repack(nodes, from.unsigned());
        let mut lanes = Nodes::new();
        for bit in (0..nodes.len() * from_bits).step_by(from_bits.min(to_bits)) {
            let piece = self.op_with(Op::Shr, words[bit / from_bits], bit % from_bits);
            let piece = self.op(resize, &[piece]);
            let piece = self.op_with(Op::Shl, piece, bit % to_bits);
            match lanes.get_mut(bit / to_bits) {
                Some(lane) => *lane = self.op(Op::Or, &[*lane, piece]),
                None => lanes.push(piece),
            }
        }
        self.repack(&lanes, to)
    }
}

impl<D: Data> fmt::Debug for Value<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value<{}>", std::any::type_name::<D>())
    }
}
