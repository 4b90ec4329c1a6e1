//! Fractions with IEEE 754's signed zeros, infinities and NaN.
//!
//! Beside each number is its *class*: an f64 that is ±1 for an ordinary number, and otherwise the number
//! itself. Hardware's own arithmetic on classes then follows the standard. The fraction of a zero is 0,
//! that of an infinity or a NaN is anything, and no denominator is zero.

use super::extent::Extent;
use super::fractions::{Fraction, Fractions};
use super::ring::{Ring, Sign};
use super::steps::{Field, Truth};
use crate::{Builder, Op, Val};

pub(super) struct Classified<'r, R>(pub Fractions<'r, R>);

#[derive(Clone)]
pub(super) struct WithClass<'b, N> {
    pub fraction: Fraction<'b, N>,
    pub class: Val<'b>,
}

pub(super) fn is_ordinary(class: Val<'_>) -> Val<'_> {
    class.abs().eq(1.0)
}

fn class_of(value: Val<'_>) -> Val<'_> {
    let is_ordinary = value.unary(Op::IsFinite) & value.ne(0.0);
    is_ordinary.select(value.constant(1.0).copysign(value), value)
}

/// The class of a sum, and whether that is sure. Its `sign` matters only if the terms have opposite ones.
fn class_of_sum<'b, N>([a, b]: [&WithClass<'b, N>; 2], sign: Sign<'b>) -> (Val<'b>, Val<'b>) {
    let are_opposite = (a.class * b.class).eq(-1.0);
    let class = class_of(are_opposite.select(sign.value + 0.0, a.class + b.class));
    (class, a.fraction.is_sure & b.fraction.is_sure & (sign.is_sure | !are_opposite))
}

impl<'b, R: Ring<'b>> Field<'b> for Classified<'_, R> {
    type Number = WithClass<'b, R::Number>;

    fn builder(&self) -> &'b Builder {
        self.0.builder()
    }

    fn leaf(&self, value: Val<'b>, extent: Extent) -> Self::Number {
        let finite = value.unary(Op::IsFinite).select(value, 0.0);
        WithClass { fraction: self.0.leaf(finite, extent), class: class_of(value) }
    }

    fn sum(&self, a: &Self::Number, b: &Self::Number) -> Self::Number {
        let sum = self.0.sum(&a.fraction, &b.fraction);
        let sign = self.0.over(self.0.0.sign(&sum.numerator), [&sum]);
        let (class, is_sure) = class_of_sum([a, b], sign);
        WithClass { fraction: Fraction { is_sure, ..sum }, class }
    }

    fn product(&self, a: &Self::Number, b: &Self::Number) -> Self::Number {
        WithClass { fraction: self.0.product(&a.fraction, &b.fraction), class: a.class * b.class }
    }

    fn quotient(&self, a: &Self::Number, b: &Self::Number) -> Self::Number {
        let (class, quotient) = (a.class / b.class, self.0.quotient(&a.fraction, &b.fraction));
        let zero = self.0.leaf(class.constant(0.0), Extent::of_constant(0));
        let condition = Truth { holds: is_ordinary(class), is_sure: quotient.is_sure };
        WithClass { fraction: self.0.select(condition, &quotient, &zero), class }
    }

    fn negative(&self, a: &Self::Number) -> Self::Number {
        WithClass { fraction: self.0.negative(&a.fraction), class: -a.class }
    }

    fn magnitude(&self, a: &Self::Number) -> Self::Number {
        WithClass { fraction: self.0.magnitude(&a.fraction), class: a.class.abs() }
    }

    fn select(&self, condition: Truth<'b>, yes: &Self::Number, no: &Self::Number) -> Self::Number {
        WithClass {
            fraction: self.0.select(condition, &yes.fraction, &no.fraction),
            class: condition.holds.select(yes.class, no.class),
        }
    }

    fn compare(&self, op: Op, a: &Self::Number, b: &Self::Number) -> Truth<'b> {
        let minus_b = self.negative(b);
        let sign = self.0.sign_of_sum(&a.fraction, &minus_b.fraction);
        let (difference, is_sure) = class_of_sum([a, &minus_b], sign);
        let are_equal_infinities = a.class.eq(b.class) & a.class.unary(Op::IsInf);
        let order = are_equal_infinities.select(difference.constant(0.0), difference);
        let holds = match op {
            Op::Min | Op::Max => {
                let [own, order] = [a.class, order].map(|it| if op == Op::Min { it } else { -it });
                order.lt(0.0) | order.eq(0.0) & own.unary(Op::SignBit) | own.ne(own)
            }
            _ => order.binary(op, 0.0),
        };
        Truth { holds, is_sure }
    }
}
