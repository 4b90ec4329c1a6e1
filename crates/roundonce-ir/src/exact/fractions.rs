//! Fractions over a ring, so that a formula divides only once, at its end.
//!
//! Nothing here looks for a divisor of zero. The fraction x/0 behaves as an infinity without a sign,
//! and 0/0 as a NaN, so a value whose numerator and denominator are surely not zero is right.

use super::extent::Extent;
use super::ring::{Ring, Sign};
use super::steps::{Field, Truth};
use crate::control::always;
use crate::{Builder, DType, Format, Op, Val};

pub(super) struct Fractions<'r, R>(pub &'r R);

#[derive(Clone)]
pub(super) struct Fraction<'b, N> {
    pub numerator: N,
    /// `None` for 1.
    pub denominator: Option<N>,
    /// Whether each choice that led to it was sure.
    pub is_sure: Val<'b>,
}

impl<'b, R: Ring<'b>> Fractions<'_, R> {
    pub fn times(&self, number: &R::Number, factor: &Option<R::Number>) -> R::Number {
        factor.as_ref().map_or_else(|| number.clone(), |it| self.0.product(number, it))
    }

    fn both(&self, a: &Option<R::Number>, b: &Option<R::Number>) -> Option<R::Number> {
        a.as_ref().map(|a| self.times(a, b)).or_else(|| b.clone())
    }

    /// The sign of a number over any denominators, given its own.
    pub fn over<const N: usize>(
        &self,
        own: Sign<'b>,
        of: [&Fraction<'b, R::Number>; N],
    ) -> Sign<'b> {
        let own = Sign { is_sure: of.iter().fold(own.is_sure, |all, it| all & it.is_sure), ..own };
        of.iter().filter_map(|it| it.denominator.as_ref()).fold(own, |sign, denominator| {
            let Sign { value, is_sure } = self.0.sign(denominator);
            Sign {
                value: value.lt(0.0).select(-sign.value, sign.value),
                is_sure: sign.is_sure & is_sure & value.ne(0.0),
            }
        })
    }

    pub fn sign_of_sum(
        &self,
        a: &Fraction<'b, R::Number>,
        b: &Fraction<'b, R::Number>,
    ) -> Sign<'b> {
        let terms =
            [(a, b), (b, a)].map(|(own, other)| self.times(&own.numerator, &other.denominator));
        self.over(self.0.sign_of_sum(&terms[0], &terms[1]), [a, b])
    }
}

impl<'b, R: Ring<'b>> Field<'b> for Fractions<'_, R> {
    type Number = Fraction<'b, R::Number>;

    fn builder(&self) -> &'b Builder {
        self.0.builder()
    }

    fn leaf(&self, value: Val<'b>, extent: Extent) -> Self::Number {
        let is_sure = always(value.builder);
        Fraction { numerator: self.0.leaf(value, extent), denominator: None, is_sure }
    }

    fn sum(&self, a: &Self::Number, b: &Self::Number) -> Self::Number {
        let terms =
            [(a, b), (b, a)].map(|(own, other)| self.times(&own.numerator, &other.denominator));
        Fraction {
            numerator: self.0.sum(&terms[0], &terms[1]),
            denominator: self.both(&a.denominator, &b.denominator),
            is_sure: a.is_sure & b.is_sure,
        }
    }

    fn product(&self, a: &Self::Number, b: &Self::Number) -> Self::Number {
        Fraction {
            numerator: self.0.product(&a.numerator, &b.numerator),
            denominator: self.both(&a.denominator, &b.denominator),
            is_sure: a.is_sure & b.is_sure,
        }
    }

    fn quotient(&self, a: &Self::Number, b: &Self::Number) -> Self::Number {
        Fraction {
            numerator: self.times(&a.numerator, &b.denominator),
            denominator: Some(self.times(&b.numerator, &a.denominator)),
            is_sure: a.is_sure & b.is_sure,
        }
    }

    fn negative(&self, a: &Self::Number) -> Self::Number {
        Fraction { numerator: self.0.negative(&a.numerator), ..a.clone() }
    }

    fn magnitude(&self, a: &Self::Number) -> Self::Number {
        Fraction {
            numerator: self.0.magnitude(&a.numerator),
            denominator: a.denominator.as_ref().map(|it| self.0.magnitude(it)),
            is_sure: a.is_sure,
        }
    }

    fn select(&self, condition: Truth<'b>, yes: &Self::Number, no: &Self::Number) -> Self::Number {
        let (holds, one) = (condition.holds, Format::F64.one());
        let one = || self.0.leaf(self.builder().bits(DType::F64, one), Extent::of_constant(one));
        let denominator = (yes.denominator.is_some() || no.denominator.is_some()).then(|| {
            let [yes, no] = [yes, no].map(|it| it.denominator.clone().unwrap_or_else(one));
            self.0.select(holds, &yes, &no)
        });
        Fraction {
            numerator: self.0.select(holds, &yes.numerator, &no.numerator),
            denominator,
            is_sure: condition.is_sure & holds.select(yes.is_sure, no.is_sure),
        }
    }

    fn compare(&self, op: Op, a: &Self::Number, b: &Self::Number) -> Truth<'b> {
        let Sign { value, is_sure } = self.sign_of_sum(a, &self.negative(b));
        let op = match op {
            Op::Min => Op::Lt,
            Op::Max => Op::Gt,
            _ => op,
        };
        Truth { holds: value.binary(op, 0.0), is_sure }
    }
}
