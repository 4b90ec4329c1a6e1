//! The terms, the fold and the result type of each reduction.

use super::{Operand, Planner, Value, common};
use crate::error::Span;
use crate::lang::Call;
use crate::lang::functions::Reducer;
use crate::plan::{Fold, Node, NodeId, Reduction};
use crate::{DType, Error, ErrorKind, Result};
use roundonce_core::Rounding::{NearestEven, TowardZero};
use roundonce_ir::Op;

const MAX_REDUCTIONS: usize = 1000;
const TO_F64: Op = Op::Cast(DType::F64, NearestEven);

impl Planner<'_> {
    pub(super) fn reduction(
        &mut self,
        reducer: Reducer,
        call: &Call,
        operands: &[Operand],
        span: Span,
    ) -> Result<Value> {
        let given = common(operands);
        let result = call.dtype.unwrap_or(match reducer {
            Reducer::Sum | Reducer::Prod if given.is_unsigned() => DType::U64,
            Reducer::Sum | Reducer::Prod if !given.is_float() => DType::I64,
            Reducer::Mean if !given.is_float() => DType::F64,
            Reducer::Position(_) => DType::I64,
            Reducer::Logical(_) => DType::Bool,
            _ => given,
        });
        let or_for_bools = |op, instead| if result == DType::Bool { instead } else { op };
        // The 16-bit formats compare as f32.
        let comparable = if given.is_float() && given.size() == 2 { DType::F32 } else { given };
        let (fold, terms, dtype) = match reducer {
            Reducer::Sum | Reducer::Mean if result.is_float() => {
                let fold = if reducer == Reducer::Sum { Fold::Sum } else { Fold::Mean };
                (fold, self.addends(operands[0], given)?, result)
            }
            Reducer::Mean => {
                return Err(Error::new(
                    ErrorKind::Type,
                    format!("a mean is a float, not {result}"),
                ));
            }
            Reducer::Dot if result.is_float() && !given.is_float() => {
                (Fold::Sum, self.integer_product(operands, given, span)?, result)
            }
            Reducer::Dot if result.is_float() => {
                let factors =
                    [self.convert(operands[0], given)?, self.convert(operands[1], given)?];
                let narrow = factors.map(|factor| self.before_widening(factor, given));
                let factors =
                    if narrow[0].1 == narrow[1].1 { narrow.map(|it| it.0) } else { factors };
                (Fold::Dot, factors.to_vec(), result)
            }
            Reducer::Dot => {
                let factors = [self.term(operands[0], result)?, self.term(operands[1], result)?];
                let product = self.map.op(or_for_bools(Op::MUL, Op::And), &factors);
                (Fold::Combine(or_for_bools(Op::ADD, Op::Or)), vec![product], result)
            }
            Reducer::Sum | Reducer::Prod | Reducer::Logical(_) => {
                let fold = match reducer {
                    Reducer::Logical(op) => Fold::Combine(op),
                    Reducer::Sum => Fold::Combine(or_for_bools(Op::ADD, Op::Or)),
                    _ if result.is_float() => Fold::Product,
                    _ => Fold::Combine(or_for_bools(Op::MUL, Op::And)),
                };
                (fold, vec![self.term(operands[0], result)?], result)
            }
            Reducer::Extreme(op) | Reducer::Position(op) => {
                let dtype = if given == DType::Bool { DType::U8 } else { comparable };
                let terms = vec![self.convert(operands[0], dtype)?];
                match reducer {
                    Reducer::Extreme(_) => (Fold::Combine(op), terms, dtype),
                    _ => (Fold::Position(op), terms, result),
                }
            }
        };
        let (axes, keepdims) = (call.axes.clone().flatten(), call.keepdims.unwrap_or(false));
        let index = self.reductions.len();
        if index == MAX_REDUCTIONS {
            let message =
                format!("the expression is over the limit of {MAX_REDUCTIONS} reductions");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.reductions.push((Reduction { fold, result: dtype, axes, keepdims }, span));
        let reduced = Value::Typed(self.map.push(Node::Reduce(index, terms.into())), dtype);
        Ok(Value::Typed(self.convert(Operand(reduced, span), result)?, result))
    }

    /// The operand as a cast would give it.
    fn term(&mut self, operand: Operand, dtype: DType) -> Result<NodeId> {
        match operand.0 {
            Value::Typed(node, given) if given == dtype => Ok(node),
            _ => self.cast(operand, dtype, if dtype.is_float() { NearestEven } else { TowardZero }),
        }
    }

    /// Floats whose sum is exactly the operand.
    fn addends(&mut self, operand: Operand, dtype: DType) -> Result<Vec<NodeId>> {
        let value = self.convert(operand, dtype)?;
        if dtype.is_float() {
            return Ok(vec![self.before_widening(value, dtype).0]);
        }
        if dtype.size() < 8 {
            return Ok(vec![self.map.op(TO_F64, &[value])]);
        }
        Ok(self.fields(value, dtype, [u64::MAX << 32, u32::MAX.into()]).to_vec())
    }

    /// Floats whose sum is exactly the product of two integers, and never -0.
    fn integer_product(
        &mut self,
        operands: &[Operand],
        dtype: DType,
        span: Span,
    ) -> Result<Vec<NodeId>> {
        let factors = [self.convert(operands[0], dtype)?, self.convert(operands[1], dtype)?];
        if dtype.size() < 8 {
            let wide = if dtype.is_signed() { DType::I64 } else { DType::U64 };
            let factors = factors.map(|it| self.map.op(Op::Cast(wide, TowardZero), &[it]));
            let product = Value::Typed(self.map.op(Op::MUL, &factors), wide);
            return self.addends(Operand(product, span), wide);
        }
        // The product of two such fields fits an f64.
        const LOW: u64 = (1 << 22) - 1;
        let [a, b] = factors.map(|it| self.fields(it, dtype, [u64::MAX << 44, LOW << 22, LOW]));
        Ok(a.iter().flat_map(|&a| b.map(|b| self.map.op(Op::MUL, &[a, b]))).collect())
    }

    /// The bits of an integer under each mask, as f64.
    fn fields<const N: usize>(
        &mut self,
        value: NodeId,
        dtype: DType,
        masks: [u64; N],
    ) -> [NodeId; N] {
        masks.map(|mask| {
            let mask = self.map.constant(dtype, mask);
            let field = self.map.op(Op::And, &[value, mask]);
            self.map.op(TO_F64, &[field])
        })
    }

    /// The input that `compute` has widened to `node`, if so: fewer bits add up more cheaply.
    fn before_widening(&self, node: NodeId, dtype: DType) -> (NodeId, DType) {
        if let Node::Op(Op::Cast(..), operands) = &self.map.nodes[node as usize]
            && let Node::Input(input) = self.map.nodes[operands[0] as usize]
            && let narrow = self.map.input_types[input]
            && narrow.is_float()
            && narrow.size() < dtype.size()
        {
            return (operands[0], narrow);
        }
        (node, dtype)
    }
}
