//! The functions of integers that take several steps.

use super::data::from_bits;
use super::{Data, Integer, Operand, Signed, Value};
use crate::Element;
use roundonce_ir::Op;

impl<'k, D: Data<Scalar: Signed>> Value<'k, D> {
    /// As in Rust: 1 with the sign of a float, or NaN for a NaN; and -1, 0 or 1 for an integer.
    pub fn signum(self) -> Self {
        let number = |n: i32| self.k.constant(n).cast::<D::Scalar>();
        self.map(|x, _| match D::Scalar::DTYPE.is_float() {
            true => x.ne(x).select(x + x, number(1).apply::<D::Scalar>(Op::CopySign, &[x])),
            false => x.clamp(number(-1), number(1)),
        })
    }
}

/// One lane of an integer type, with its bits read as unsigned where that matters.
#[derive(Clone, Copy)]
struct Word<'k, T: Integer>(Value<'k, T>);

impl<'k, T: Integer> Word<'k, T> {
    const BITS: u64 = T::DTYPE.bits() as u64;
    const MAX: u64 = u64::MAX >> (64 - Self::BITS + T::DTYPE.is_signed() as u64);

    fn unsigned(self, op: Op, other: Value<'k, T>) -> Value<'k, T> {
        let mut recorder = self.0.k.recorder();
        let operands =
            [self.0, other].map(|it| recorder.op(Op::Bitcast(T::DTYPE.unsigned()), it.nodes()));
        let result = recorder.op(op, &operands);
        Value::from_nodes(self.0.k, &[recorder.op(Op::Bitcast(T::DTYPE), &[result])])
    }

    /// The greatest number, or the least where `sign` is negative.
    fn limit(sign: Value<'k, T>) -> Value<'k, T> {
        (sign >> from_bits::<T>(Self::BITS - 1)) ^ from_bits::<T>(Self::MAX)
    }
}

impl<'k, D: Data<Scalar: Integer>> Value<'k, D> {
    const IS_SIGNED: bool = D::Scalar::DTYPE.is_signed();
    const BITS: u64 = Word::<D::Scalar>::BITS;

    /// Applies `function` to each lane of this and of `other`, and gives it a way to write constants.
    fn with(
        self,
        other: impl Operand<'k, D>,
        function: impl Fn(
            [Value<'k, D::Scalar>; 2],
            &dyn Fn(u64) -> Value<'k, D::Scalar>,
        ) -> Value<'k, D::Scalar>,
    ) -> Self {
        let other = other.operand(self.k);
        self.map(|x, lane| {
            function([x, other.lane(lane)], &|bits| self.k.constant(from_bits(bits)))
        })
    }

    /// The bits moved up by `count` modulo the width, with those that leave coming in at the bottom.
    pub fn rotate_left(self, count: impl Operand<'k, D>) -> Self {
        self.with(count, |[x, count], number| {
            let count = count & number(Self::BITS - 1);
            x << count | Word(x).unsigned(Op::Shr, number(Self::BITS) - count)
        })
    }

    /// The reverse of [`rotate_left`](Self::rotate_left).
    pub fn rotate_right(self, count: impl Operand<'k, D>) -> Self {
        self.rotate_left(self.with(count, |[_, count], number| number(0) - count))
    }

    /// The count of bits that are one.
    pub fn count_ones(self) -> Self {
        self.with(self, |[x, _], number| {
            // A shift that copies the sign does no harm, since a mask clears what it brings in.
            let [pairs, nibbles, bytes, ones] =
                [0x55, 0x33, 0x0f, 0x01].map(|byte| number(u64::MAX / 255 * byte));
            let x = x - (x >> number(1) & pairs);
            let x = (x & nibbles) + (x >> number(2) & nibbles);
            (((x + (x >> number(4))) & bytes) * ones) >> number(Self::BITS - 8)
        })
    }

    /// The count of bits that are zero.
    pub fn count_zeros(self) -> Self {
        (!self).count_ones()
    }

    /// The count of zeros below the lowest one; the width for 0.
    pub fn trailing_zeros(self) -> Self {
        self.with(self, |[x, _], number| {
            number(Self::BITS) - (!x & (x - number(1))).leading_zeros()
        })
    }

    /// The sum, or the limit of the type that it is beyond.
    pub fn saturating_add(self, other: impl Operand<'k, D>) -> Self {
        self.with(other, |[a, b], number| match Self::IS_SIGNED {
            true => ((a ^ (a + b)) & (b ^ (a + b))).lt(number(0)).select(Word::limit(a), a + b),
            false => a + b.min(!a),
        })
    }

    /// The difference, or the limit of the type that it is beyond.
    pub fn saturating_sub(self, other: impl Operand<'k, D>) -> Self {
        self.with(other, |[a, b], number| match Self::IS_SIGNED {
            true => ((a ^ b) & (a ^ (a - b))).lt(number(0)).select(Word::limit(a), a - b),
            false => a - b.min(a),
        })
    }

    /// The product, or the limit of the type that it is beyond.
    pub fn saturating_mul(self, other: impl Operand<'k, D>) -> Self {
        self.with(other, |[a, b], number| {
            let (high, low) = (Word(a).unsigned(Op::MulHigh, b), a * b);
            if !Self::IS_SIGNED {
                return high.eq(number(0)).select(low, number(u64::MAX));
            }
            let sign = |x: Value<'k, D::Scalar>| x >> number(Self::BITS - 1);
            let high = high - (sign(a) & b) - (sign(b) & a);
            high.eq(sign(low)).select(low, Word::limit(a ^ b))
        })
    }
}
