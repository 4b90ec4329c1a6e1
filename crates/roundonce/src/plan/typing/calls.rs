//! What each [`Rule`] of the table of functions does with its operands.

use super::{Mention, Planner, Value, common};
use crate::error::Span;
use crate::graph::functions::{OnBools, OnIntegers, Reducer, Rule};
use crate::graph::{Argument, Call, Keyword};
use crate::plan::prologue::{self, Step, Weak};
use crate::plan::promote;
use crate::plan::weak::{self, Conversion};
use crate::plan::{Node, NodeId};
use crate::{ArgType, Compute, DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding;
use roundonce_ir::{Formula, Math, Op};
use smallvec::SmallVec;

impl Planner<'_> {
    pub(super) fn call(&mut self, call: &Call, operands: &[Mention], span: Span) -> Result<Value> {
        let rule = super::composite::decimals(call)?
            .map_or(call.rule(), |it| Rule::Rounded(Formula::Decimals(it)));
        if let Rule::Elementwise(_, OnIntegers::Only(help), _) = rule
            && common(operands).is_float()
        {
            return Err(self.refusal(call, operands).with_help(help));
        }
        let weak = operands.iter().map(|operand| match operand.0 {
            Value::Weak(weak, _) if weak::stays_weak(rule) => Some(weak),
            _ => None,
        });
        if let Some(operands) = weak.collect() {
            let weak = self.weak_call(rule, call.rounding(), operands, span)?;
            let mode = call.rounding().filter(|_| matches!(weak.example(), Number::Float(_)));
            return Ok(Value::Weak(weak, mode.unwrap_or_default()));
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
            Rule::Square => {
                self.square(operands[0], bool_as_i8(common(operands)), Rounding::default())
            }
            Rule::Power => self.power(operands, call.rounding().unwrap_or_default()),
            Rule::Rounded(Formula::Decimals(decimals)) if !common(operands).is_float() => {
                self.round_integer(operands[0], decimals)
            }
            Rule::Rounded(formula) => self.rounded(formula, operands),
            Rule::Clip => self.clip(operands, span),
            Rule::Sign => self.sign(operands[0]),
            Rule::Random(distribution) => self.random(distribution, call, operands),
            Rule::Where => {
                let (condition, dtype) = (self.truth(operands[0])?, common(&operands[1..]));
                let (then, otherwise) =
                    (self.convert(operands[1], dtype)?, self.convert(operands[2], dtype)?);
                Ok(Value::Typed(self.map.op(Op::Select, &[condition, then, otherwise]), dtype))
            }
            Rule::Cast(dtype) if dtype.is_float8() => {
                let saturates = call.get(Keyword::Saturate) == Some(&Argument::Number(true.into()));
                let mode = call.rounding().unwrap_or_default();
                Ok(Value::Typed(self.encoded(operands[0], dtype, mode, saturates)?, dtype))
            }
            Rule::Cast(dtype) => {
                let usual =
                    if dtype.is_float() { Rounding::NearestEven } else { Rounding::TowardZero };
                let node = self.cast(operands[0], dtype, call.rounding().unwrap_or(usual))?;
                Ok(Value::Typed(node, dtype))
            }
            Rule::Reduce(Reducer::LogSumExp) => self.logsumexp(call, operands, span),
            Rule::Reduce(Reducer::Quantile | Reducer::Median) => {
                self.quantile(call, operands, span)
            }
            Rule::Reduce(reducer) => self.reduction(reducer, call, operands, span),
            Rule::Sweep(reducer, sets) => self.sweep((reducer, sets), call, operands, span),
            Rule::Rearrange(how) => self.rearranged(how, call, operands, span),
            Rule::Contract(how) => self.product(how, call, operands, span),
            Rule::Bitcast => self.bitcast(operands[0], call.dtype().expect("the builder checked")),
            Rule::Exact | Rule::Complex(_) => unreachable!("these take no plain operands"),
        }
    }

    pub(super) fn refusal(&self, call: &Call, operands: &[Mention]) -> Error {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty().to_string()).collect();
        let message = format!("`{}` does not take {}", self.source(call.name), types.join(" and "));
        Error::new(ErrorKind::Type, message).at(call.name)
    }

    pub(super) fn weak_call(
        &mut self,
        rule: Rule,
        rounding: Option<Rounding>,
        operands: Box<[Weak]>,
        span: Span,
    ) -> Result<Weak> {
        let examples: SmallVec<[_; 3]> = operands.iter().map(|weak| weak.example()).collect();
        let rule = match rule {
            Rule::Elementwise(Op::MulAdd, integers, bools) if self.context.rules.fused => {
                Rule::Elementwise(Op::FMA, integers, bools)
            }
            _ => rule,
        };
        let result = weak::apply(rule, rounding, &examples)?;
        if operands.iter().all(|weak| matches!(weak, Weak::Constant(_))) {
            return Ok(Weak::Constant(result));
        }
        let is_float = matches!(result, Number::Float(_));
        // A stand-in of 1 keeps a chain of steps from overflowing on made-up values.
        let example = match result {
            Number::Bool(_) => Number::Bool(true),
            Number::Int(_) => Number::Int(1),
            _ => Number::Float(1.0),
        };
        Ok(self.step(Step::Apply { rule, rounding, operands, is_float, span }, example))
    }

    fn elementwise(
        &mut self,
        call: &Call,
        op: Op,
        on_integers: OnIntegers,
        on_bools: OnBools,
        operands: &[Mention],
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
        let float_op = op.with_rounding(call.rounding().unwrap_or_default());
        let as_float = || promote::smallest_float(operands.iter().map(Mention::ty));
        match on_integers {
            OnIntegers::BelowZero if dtype.is_float() => self.on_bits(op, dtype, operands[0]),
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
                self.op(Op::ADD, dtype, &[Mention(product, call.name), operands[2]])
            }
        }
    }

    fn square(&mut self, base: Mention, dtype: DType, mode: Rounding) -> Result<Value> {
        let base = self.convert(base, dtype)?;
        let product = if dtype.is_float() { Op::Mul(mode) } else { Op::MUL };
        Ok(Value::Typed(self.map.op(product, &[base, base]), dtype))
    }

    fn power(&mut self, operands: &[Mention], mode: Rounding) -> Result<Value> {
        let dtype = bool_as_i8(common(operands));
        match operands[1].0 {
            Value::Weak(Weak::Constant(two), _) if weak::is_two(two) => {
                self.square(operands[0], dtype, mode)
            }
            Value::Weak(Weak::Constant(Number::Int(..0)), _) if dtype.is_integer() => {
                Err(prologue::negative_power())
            }
            _ if dtype.is_integer() => self.op(Op::Pow, dtype, operands),
            Value::Weak(Weak::Constant(Number::Int(n)), _)
                if weak::holds(self.working(dtype), n) =>
            {
                self.op(Op::Math(Math::Pow, mode), dtype, operands)
            }
            Value::Weak(weak, _) if operands[1].ty() == ArgType::Int => {
                let exponent = self.give_type(weak, Conversion::Exponent, operands[1].1)?;
                self.formula(Formula::WholePower(mode), dtype, &operands[..1], Some(exponent))
            }
            Value::Typed(exponent, DType::I64 | DType::U64) => {
                self.formula(Formula::WholePower(mode), dtype, &operands[..1], Some(exponent))
            }
            _ => self.op(Op::Math(Math::Pow, mode), dtype, operands),
        }
    }

    fn rounded(&mut self, formula: Formula, operands: &[Mention]) -> Result<Value> {
        let dtype = match (common(operands), formula) {
            (dtype, _) if dtype.is_float() => dtype,
            (_, Formula::LogAddExp) => promote::smallest_float(operands.iter().map(Mention::ty)),
            _ => DType::F64,
        };
        self.formula(formula, dtype, operands, None)
    }

    /// A formula of some `floats`, each converted to `dtype`, and perhaps an `integer`.
    fn formula(
        &mut self,
        formula: Formula,
        dtype: DType,
        floats: &[Mention],
        integer: Option<NodeId>,
    ) -> Result<Value> {
        let (working, mut operands) = (self.working(dtype), SmallVec::new());
        for &float in floats {
            let node = self.convert(float, dtype)?;
            operands.push(match working.size() {
                2 => self.map.op(Op::Cast(DType::F32, Rounding::NearestEven), &[node]),
                _ => node,
            });
        }
        operands.extend(integer);
        Ok(Value::Typed(self.map.push(Node::Formula(formula, working, operands)), dtype))
    }

    /// An operation that reads the bits which the operand has in `dtype` itself.
    fn on_bits(&mut self, op: Op, dtype: DType, operand: Mention) -> Result<Value> {
        let bits = self.result(operand, dtype, dtype)?;
        let result = op.result_type(dtype).expect("the caller checked the type");
        let node = self.map.op(op, &[bits]);
        Ok(Value::Typed(self.widened(node, result), result))
    }

    fn bitcast(&mut self, operand: Mention, to: DType) -> Result<Value> {
        let from = if operand.ty() == ArgType::Int { to.unsigned() } else { common(&[operand]) };
        if from.bits() != to.bits() {
            let (has, needs) = (from.bits(), to.bits());
            let message =
                format!("`bitcast` cannot make {to} ({needs} bits) from {from} ({has} bits)");
            let error = Error::new(ErrorKind::Type, message);
            return Err(error.with_help(match self.compute {
                Compute::Widened(_) => {
                    "`compute` has widened the inputs; cast the value back first".into()
                }
                _ => format!("to convert the value, write `{to}(...)`"),
            }));
        }
        if !(from.is_float8() || to.is_float8()) {
            return self.on_bits(Op::Bitcast(to), from, operand);
        }
        let bits = self.convert(operand, from)?;
        Ok(Value::Typed(self.map.op(Op::Bitcast(to.part()), &[bits]), to))
    }
}

fn bool_as_i8(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I8 } else { dtype }
}
