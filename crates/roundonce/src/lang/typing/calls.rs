//! What each [`Rule`] of the table of functions does with its operands.

use super::{Operand, Planner, Value, common};
use crate::error::Span;
use crate::lang::functions::{self, OnBools, OnIntegers, Rule};
use crate::lang::prologue::{self, Step, Weak};
use crate::lang::{Call, promote, weak};
use crate::{ArgType, DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding;
use roundonce_ir::{Math, Op};
use smallvec::SmallVec;

impl Planner<'_> {
    pub(super) fn call(&mut self, call: &Call, operands: &[Operand], span: Span) -> Result<Value> {
        let rule = call.function.rule;
        if let Rule::Elementwise(_, OnIntegers::Only(help), _) = rule
            && common(operands).is_float()
        {
            return Err(self.refusal(call, operands).with_help(help));
        }
        let weak = operands.iter().map(|operand| match operand.0 {
            Value::Weak(weak) if weak::stays_weak(rule) => Some(weak),
            _ => None,
        });
        if let Some(operands) = weak.collect() {
            return self.weak_call(rule, call.rounding, operands, span);
        }
        match rule {
            Rule::Elementwise(op, on_integers, on_bools) => {
                self.elementwise(call, op, on_integers, on_bools, operands)
            }
            Rule::Compare(op) => self.compare(op, operands),
            Rule::Logical(op) => {
                let truths = operands.iter().map(|&operand| self.truth(operand));
                let truths = truths.collect::<Result<SmallVec<[_; 2]>>>()?;
                Ok(Value::Typed(self.map.op(op, &truths), DType::Bool))
            }
            Rule::Identity => Ok(operands[0].0),
            Rule::Square => self.square(operands[0], bool_as_i8(common(operands))),
            Rule::Power => self.power(operands),
            Rule::Where => {
                let (condition, dtype) = (self.truth(operands[0])?, common(&operands[1..]));
                let (then, otherwise) =
                    (self.convert(operands[1], dtype)?, self.convert(operands[2], dtype)?);
                Ok(Value::Typed(self.map.op(Op::Select, &[condition, then, otherwise]), dtype))
            }
            Rule::Cast(dtype) => {
                let usual =
                    if dtype.is_float() { Rounding::NearestEven } else { Rounding::TowardZero };
                let node = self.cast(operands[0], dtype, call.rounding.unwrap_or(usual))?;
                Ok(Value::Typed(node, dtype))
            }
            Rule::Reduce(reducer) => self.reduction(reducer, call, operands, span),
            Rule::Bitcast => self.bitcast(operands[0], call.dtype.expect("the parser checked")),
        }
    }

    fn refusal(&self, call: &Call, operands: &[Operand]) -> Error {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty().to_string()).collect();
        let message = format!("`{}` does not take {}", self.source(call.name), types.join(" and "));
        Error::new(ErrorKind::Type, message).at(call.name)
    }

    fn weak_call(
        &mut self,
        rule: Rule,
        rounding: Option<Rounding>,
        operands: Box<[Weak]>,
        span: Span,
    ) -> Result<Value> {
        let examples: SmallVec<[_; 3]> = operands.iter().map(|weak| weak.example()).collect();
        let rule = match rule {
            Rule::Elementwise(Op::MulAdd, integers, bools) if self.context.fused => {
                Rule::Elementwise(Op::FMA, integers, bools)
            }
            _ => rule,
        };
        let result = weak::apply(rule, rounding, &examples)?;
        if operands.iter().all(|weak| matches!(weak, Weak::Constant(_))) {
            return Ok(Value::Weak(Weak::Constant(result)));
        }
        let is_float = matches!(result, Number::Float(_));
        // A stand-in of 1 keeps a chain of steps from overflowing on made-up values.
        let example = match result {
            Number::Bool(_) => Number::Bool(true),
            Number::Int(_) => Number::Int(1),
            Number::Float(_) => Number::Float(1.0),
        };
        Ok(self.step(Step::Apply { rule, rounding, operands, is_float, span }, example))
    }

    fn elementwise(
        &mut self,
        call: &Call,
        op: Op,
        on_integers: OnIntegers,
        on_bools: OnBools,
        operands: &[Operand],
    ) -> Result<Value> {
        let dtype = match (common(operands), on_bools) {
            (DType::Bool, OnBools::AsI8) => DType::I8,
            (DType::Bool, OnBools::AsF16) => DType::F16,
            (DType::Bool, OnBools::Instead(op)) => return self.op(op, DType::Bool, operands),
            (DType::Bool, OnBools::Kept) => return Ok(operands[0].0),
            (DType::Bool, OnBools::Refused(help)) => {
                return Err(self.refusal(call, operands).with_help(help));
            }
            (dtype, _) => dtype,
        };
        let float_op = functions::rounded(op, call.rounding);
        let as_float = || promote::smallest_float(operands.iter().map(Operand::ty));
        match on_integers {
            _ if dtype.is_float() => self.op(float_op, dtype, operands),
            OnIntegers::Same | OnIntegers::Only(_) => self.op(op, dtype, operands),
            OnIntegers::AsF64 => self.op(float_op, DType::F64, operands),
            OnIntegers::AsSmallestFloat => self.op(float_op, as_float(), operands),
            OnIntegers::Unchanged => Ok(operands[0].0),
            // Comparing it with itself keeps the operand, and so its shape.
            OnIntegers::Always(value) => {
                let op = if value { Op::Eq } else { Op::Ne };
                self.op(op, dtype, &[operands[0]; 2])
            }
            OnIntegers::BelowZero => self.against_zero(Op::Lt, operands[0]),
            OnIntegers::ProductThenSum => {
                let product = self.op(Op::MUL, dtype, &operands[..2])?;
                self.op(Op::ADD, dtype, &[Operand(product, call.name), operands[2]])
            }
        }
    }

    fn against_zero(&mut self, op: Op, operand: Operand) -> Result<Value> {
        let zero = Operand(Value::Weak(Weak::Constant(Number::Int(0))), operand.1);
        self.op(op, common(&[operand]), &[operand, zero])
    }

    fn compare(&mut self, op: Op, operands: &[Operand]) -> Result<Value> {
        let (dtype, types) = (common(operands), [0, 1].map(|side| common(&operands[side..=side])));
        let Some(side) = types
            .iter()
            .position(|ty| ty.is_signed())
            .filter(|side| dtype == DType::F64 && types[1 - side] == DType::U64)
        else {
            return self.op(op, dtype, operands);
        };
        // A negative operand is below every u64, and any other is a u64 itself.
        let negative = Operand(self.against_zero(Op::Lt, operands[side])?, operands[side].1);
        let negative = self.truth(negative)?;
        let if_negative = roundonce_ir::evaluate(op, DType::U64, &[side as u64, 1 - side as u64]);
        let if_negative = self.map.constant(DType::Bool, if_negative);
        let otherwise = Operand(self.op(op, DType::U64, operands)?, operands[side].1);
        let otherwise = self.truth(otherwise)?;
        Ok(Value::Typed(self.map.op(Op::Select, &[negative, if_negative, otherwise]), DType::Bool))
    }

    fn square(&mut self, base: Operand, dtype: DType) -> Result<Value> {
        let base = self.convert(base, dtype)?;
        Ok(Value::Typed(self.map.op(Op::MUL, &[base, base]), dtype))
    }

    fn power(&mut self, operands: &[Operand]) -> Result<Value> {
        let dtype = bool_as_i8(common(operands));
        match operands[1].0 {
            Value::Weak(Weak::Constant(two)) if weak::is_two(two) => {
                self.square(operands[0], dtype)
            }
            Value::Weak(Weak::Constant(Number::Int(..0))) if dtype.is_integer() => {
                Err(prologue::negative_power())
            }
            _ if dtype.is_integer() => self.op(Op::Pow, dtype, operands),
            _ => self.op(Op::Math(Math::Pow), dtype, operands),
        }
    }

    fn bitcast(&mut self, operand: Operand, to: DType) -> Result<Value> {
        let from = if operand.ty() == ArgType::Int { to.unsigned() } else { common(&[operand]) };
        if from.bits() != to.bits() {
            let (has, needs) = (from.bits(), to.bits());
            let message =
                format!("`bitcast` cannot make {to} ({needs} bits) from {from} ({has} bits)");
            let error = Error::new(ErrorKind::Type, message);
            return Err(error.with_help(match self.compute {
                Some(_) => "`compute` has widened the inputs; cast the value back first".into(),
                None => format!("to convert the value, write `{to}(...)`"),
            }));
        }
        self.op(Op::Bitcast(to), from, &[operand])
    }
}

fn bool_as_i8(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I8 } else { dtype }
}
