//! The keys that a quantile is chosen among.

use super::reductions::{axes, keeps_axes};
use super::{Mention, Planner, Value, common};
use crate::error::Span;
use crate::graph::functions::Rule;
use crate::graph::{Argument, Call, Keyword, Method};
use crate::plan::prologue::{Step, Weak};
use crate::plan::weak::Conversion;
use crate::plan::{Fold, Node, Quantile, Reduction};
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_ir::Op;

impl Planner<'_> {
    pub(super) fn quantile(
        &mut self,
        call: &Call,
        operands: &[Mention],
        span: Span,
    ) -> Result<Value> {
        let result = Some(common(&operands[..1])).filter(|it| it.is_float()).unwrap_or(DType::F64);
        let float = if result == DType::F64 { result } else { DType::F32 };
        let (x, word) = (self.convert(operands[0], float)?, float.unsigned());
        let (half, unused) = (1_u64 << (word.bits() - 1), 64 - word.bits());
        let [middle, low_bits, zero] =
            [half, half - 1, 0].map(|bits| self.map.constant(word, bits));
        let bits = self.map.op(Op::Peek, &[x]);
        let (sign, size) =
            (self.map.op(Op::And, &[bits, middle]), self.map.op(Op::And, &[bits, low_bits]));
        let is_positive = self.map.op(Op::Eq, &[sign, zero]);
        let [above, below] = [Op::ADD, Op::SUB].map(|op| self.map.op(op, &[middle, size]));
        let (key, is_number) =
            (self.map.op(Op::Select, &[is_positive, above, below]), self.map.op(Op::Eq, &[x, x]));
        let key = self.or_else(key, Some(is_number), Quantile::NAN >> unused);
        let selected =
            self.selection(operands[0], operands.get(1).copied(), call.function.skips_nan)?;
        let key = self.or_else(key, selected, Quantile::SKIPPED >> unused);

        let method = match call.get(Keyword::Method) {
            Some(Argument::Text(name)) => Method::named(name)?,
            _ => Method::Linear,
        };
        let reduction = Reduction {
            fold: Fold::Quantile(Quantile { share: self.share(call, span)?, method }),
            result: self.working(result),
            axes: axes(call)?,
            keepdims: keeps_axes(call),
            needs_equal_ranks: false,
            needs_a_term: false,
            sweep: None,
        };
        self.reduced(reduction, vec![key], result, span)
    }

    /// The scalar that holds a call's `q`. Even a constant has one, so that the code is the same for all.
    fn share(&mut self, call: &Call, span: Span) -> Result<usize> {
        let value = match call.get(Keyword::Share) {
            Some(&Argument::Term(term)) => self.values[term],
            Some(&Argument::Number(number)) => Value::constant(number),
            _ => Value::constant(Number::Float(0.5)),
        };
        let share = match value {
            Value::Weak(weak, _) if !weak.example().arg_type().is_complex() => weak,
            _ => {
                let message = format!(
                    "`q` must be a plain real number, but is {}",
                    Mention(value, span).ty()
                );
                return Err(Error::new(ErrorKind::Type, message));
            }
        };
        if let Weak::Constant(number) = share {
            Conversion::Share.apply(number)?;
        }
        let step = Step::Apply {
            rule: Rule::Identity,
            rounding: None,
            operands: [share].into(),
            is_float: true,
            span,
        };
        let share = self.step(step, Number::Float(1.0));
        let node = self.give_type(share, Conversion::Share, span)?;
        let Node::Scalar(scalar) = self.map.nodes[node as usize] else {
            unreachable!("a step has a scalar")
        };
        Ok(scalar)
    }
}
