//! Comparisons, which go by value wherever both operands are integers.

use super::{Mention, Planner, Value, common};
use crate::graph::functions::{self, Rule};
use crate::plan::prologue::Weak;
use crate::plan::weak;
use crate::{ArgType, DType, Number, Result};
use roundonce_core::Rounding::NearestEven;
use roundonce_ir::Op;

impl Planner<'_> {
    pub(super) fn compare(&mut self, op: Op, operands: &[Mention]) -> Result<Value> {
        let dtype = common(operands);
        for (side, &operand) in operands.iter().enumerate() {
            let other = operands[1 - side];
            match (operand.0, other.0) {
                (Value::Weak(number, _), _)
                    if operand.ty() == ArgType::Int && dtype.is_integer() =>
                {
                    return self.compare_with_integer(op, operands, side, number);
                }
                // So `x == 0.1` finds the elements that were stored from 0.1.
                (Value::Weak(number, mode), Value::Typed(node, _)) if self.is_settled(node) => {
                    let number = self.meet(number, mode, dtype, operand.1)?;
                    let number = Value::Typed(self.widened(number, dtype), dtype);
                    return self.op(op, dtype, &replaced(operands, side, number));
                }
                (Value::Typed(_, own), Value::Typed(_, DType::U64)) if own.is_signed() => {
                    return self.compare_with_u64(op, operands, side);
                }
                _ => {}
            }
        }
        self.op(op, dtype, operands)
    }

    pub(super) fn against_zero(&mut self, op: Op, operand: Mention) -> Result<Value> {
        let zero = Mention(Value::constant(Number::Int(0)), operand.1);
        self.op(op, common(&[operand]), &[operand, zero])
    }

    /// A number outside the type compares with every element as it does with the nearest limit.
    fn compare_with_integer(
        &mut self,
        op: Op,
        operands: &[Mention],
        side: usize,
        number: Weak,
    ) -> Result<Value> {
        let (dtype, span) = (common(operands), operands[side].1);
        let range = weak::range(dtype);
        if matches!(number, Weak::Constant(Number::Int(value)) if range.contains(&value)) {
            return self.op(op, dtype, operands);
        }
        let mut limited = number;
        for (function, limit) in [("maximum", range.start()), ("minimum", range.end())] {
            let operands = [limited, Weak::Constant(Number::Int(*limit))];
            limited = self.weak_call(
                functions::lookup(function, 2)?.0.rule,
                None,
                operands.into(),
                span,
            )?;
        }
        let pair = if side == 0 { [number, limited] } else { [limited, number] };
        let mut test = |op| {
            let truth = self.weak_call(Rule::Compare(op), None, pair.into(), span)?;
            self.truth(Mention(Value::Weak(truth, NearestEven), span))
        };
        let (is_outside, if_outside) = (test(Op::Ne)?, test(op)?);
        let inside =
            self.op(op, dtype, &replaced(operands, side, Value::Weak(limited, NearestEven)))?;
        let inside = self.truth(Mention(inside, span))?;
        Ok(Value::Typed(self.map.op(Op::Select, &[is_outside, if_outside, inside]), DType::Bool))
    }

    /// The signed operand at `side` is below every u64 if it is negative, and else a u64 itself.
    fn compare_with_u64(&mut self, op: Op, operands: &[Mention], side: usize) -> Result<Value> {
        let negative = Mention(self.against_zero(Op::Lt, operands[side])?, operands[side].1);
        let negative = self.truth(negative)?;
        let if_negative = roundonce_ir::evaluate(op, DType::U64, &[side as u64, 1 - side as u64]);
        let if_negative = self.map.constant(DType::Bool, if_negative);
        let otherwise = Mention(self.op(op, DType::U64, operands)?, operands[side].1);
        let otherwise = self.truth(otherwise)?;
        Ok(Value::Typed(self.map.op(Op::Select, &[negative, if_negative, otherwise]), DType::Bool))
    }
}

fn replaced(operands: &[Mention], side: usize, value: Value) -> [Mention; 2] {
    let mut pair = [operands[0], operands[1]];
    pair[side].0 = value;
    pair
}
