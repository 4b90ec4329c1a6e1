//! The steps of a formula, and the one walk through them.

use super::extent::Extent;
use crate::{Builder, DType, Op, Val};

/// The place of an earlier step.
pub type StepId = usize;

/// One number or truth value of a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// An operand of any type, as a number.
    Operand {
        /// Its place among the operands.
        index: usize,
        /// Whether it is the same for all elements. Such numbers often have few bits, and then give ties.
        is_uniform: bool,
    },
    /// The bits of an f64.
    Constant(u64),
    /// [`Op::Neg`] or [`Op::Abs`] of a number, or [`Op::Not`] of a truth value.
    Unary(Op, StepId),
    /// A sum, product, quotient, minimum, maximum or comparison of numbers, or logic on truth values.
    Binary(Op, [StepId; 2]),
    /// The second number where the truth value holds, and elsewhere the third.
    Select([StepId; 3]),
}

impl Step {
    /// Whether it gives a truth value.
    pub fn is_truth(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Self::Unary(Not, _) | Self::Binary(Eq | Ne | Lt | Le | Gt | Ge | And | Or | Xor, _)
        )
    }

    fn operands(&self) -> &[StepId] {
        match self {
            Self::Operand { .. } | Self::Constant(_) => &[],
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => operands,
            Self::Select(operands) => operands,
        }
    }
}

/// A truth value, which may be wrong unless it `is_sure`.
#[derive(Clone, Copy)]
pub(super) struct Truth<'b> {
    pub holds: Val<'b>,
    pub is_sure: Val<'b>,
}

/// Numbers that a formula can be evaluated in.
pub(super) trait Field<'b> {
    type Number: Clone;

    fn builder(&self) -> &'b Builder;
    /// An f64 that lies within the extent if it is finite.
    fn leaf(&self, value: Val<'b>, extent: Extent) -> Self::Number;
    fn sum(&self, a: &Self::Number, b: &Self::Number) -> Self::Number;
    fn product(&self, a: &Self::Number, b: &Self::Number) -> Self::Number;
    fn quotient(&self, a: &Self::Number, b: &Self::Number) -> Self::Number;
    fn negative(&self, a: &Self::Number) -> Self::Number;
    fn magnitude(&self, a: &Self::Number) -> Self::Number;
    fn select(&self, condition: Truth<'b>, yes: &Self::Number, no: &Self::Number) -> Self::Number;
    /// The outcome of a comparison. For [`Op::Min`] and [`Op::Max`], it is whether they give `a`.
    fn compare(&self, op: Op, a: &Self::Number, b: &Self::Number) -> Truth<'b>;
}

pub(super) enum Outcome<'b, N> {
    Number(N),
    Truth(Truth<'b>),
}

/// The value of the last step. Each other is dropped after its last use, which frees any room that it has.
pub(super) fn evaluate<'b, F: Field<'b>>(
    steps: &[Step],
    field: &F,
    args: &[Val<'b>],
) -> Outcome<'b, F::Number> {
    let mut last_uses = Vec::from_iter(0..steps.len());
    for (at, step) in steps.iter().enumerate() {
        step.operands().iter().for_each(|&operand| last_uses[operand] = at);
    }
    let mut values: Vec<Option<Outcome<'b, F::Number>>> = Vec::with_capacity(steps.len());
    for (at, step) in steps.iter().enumerate() {
        let number = |id: StepId| match &values[id] {
            Some(Outcome::Number(number)) => number,
            _ => unreachable!("the step takes a number"),
        };
        let truth = |id: StepId| match values[id] {
            Some(Outcome::Truth(truth)) => truth,
            _ => unreachable!("the step takes a truth value"),
        };
        let value = match *step {
            Step::Unary(Op::Not, a) => Outcome::Truth(Truth { holds: !truth(a).holds, ..truth(a) }),
            Step::Binary(op @ (Op::And | Op::Or | Op::Xor), operands) => {
                let [a, b] = operands.map(truth);
                let (holds, is_sure) = (a.holds.binary(op, b.holds), a.is_sure & b.is_sure);
                Outcome::Truth(Truth { holds, is_sure })
            }
            Step::Binary(op, [a, b]) if step.is_truth() => {
                Outcome::Truth(field.compare(op, number(a), number(b)))
            }
            _ => Outcome::Number(match *step {
                Step::Operand { index, is_uniform } => operand(field, args[index], is_uniform),
                Step::Constant(bits) => {
                    field.leaf(field.builder().bits(DType::F64, bits), Extent::of_constant(bits))
                }
                Step::Unary(Op::Neg, a) => field.negative(number(a)),
                Step::Unary(_, a) => field.magnitude(number(a)),
                Step::Binary(op, operands) => match (op, operands.map(number)) {
                    (Op::ADD, [a, b]) => field.sum(a, b),
                    (Op::SUB, [a, b]) => field.sum(a, &field.negative(b)),
                    (Op::MUL, [a, b]) => field.product(a, b),
                    (Op::DIV, [a, b]) => field.quotient(a, b),
                    (_, [a, b]) => field.select(field.compare(op, a, b), a, b),
                },
                Step::Select([condition, yes, no]) => {
                    field.select(truth(condition), number(yes), number(no))
                }
            }),
        };
        values.push(Some(value));
        step.operands().iter().filter(|&&it| last_uses[it] == at).for_each(|&it| values[it] = None);
    }
    values.pop().flatten().expect("a formula has a step")
}

fn operand<'b, F: Field<'b>>(field: &F, value: Val<'b>, is_uniform: bool) -> F::Number {
    let leaf = |part: Val<'b>| {
        let wide = if part.ty() == DType::F64 { part } else { part.cast(DType::F64) };
        field.leaf(wide, Extent::of_type(part.ty(), is_uniform))
    };
    if !(value.ty().is_integer() && value.ty().size() == 8) {
        return leaf(value);
    }
    let [high, low] = [u64::MAX << 32, u32::MAX.into()].map(|half| leaf(value & half));
    field.sum(&high, &low)
}
