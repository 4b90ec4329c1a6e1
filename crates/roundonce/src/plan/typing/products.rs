//! The operands and the result type of `matmul`, `einsum` and `conv`.

use super::{Mention, Planner, Value, common};
use crate::error::Span;
use crate::graph::functions::Contractor;
use crate::graph::{Argument, Call, Keyword, over_limit};
use crate::plan::product::{Convolution, Product};
use crate::plan::view::{Count, View};
use crate::plan::{Node, NodeId};
use crate::{DType, Error, ErrorKind, Result};
use roundonce_ir::Op;
use smallvec::SmallVec;

const MAX_PRODUCTS: usize = 1000;

impl Planner<'_> {
    pub(super) fn product(
        &mut self,
        how: Contractor,
        call: &Call,
        operands: &[Mention],
        span: Span,
    ) -> Result<Value> {
        self.products_of(how, call, operands, None, span)
    }

    /// With the `weights` of one of them, it is the sum of [two products](Product::Twice).
    pub(super) fn products_of(
        &mut self,
        how: Contractor,
        call: &Call,
        operands: &[Mention],
        weights: Option<NodeId>,
        span: Span,
    ) -> Result<Value> {
        if self.products.len() == MAX_PRODUCTS {
            return Err(over_limit(MAX_PRODUCTS, "matrix products"));
        }
        let product = match (how, call.get(Keyword::Subscripts)) {
            (Contractor::Conv, _) => Product::Conv(self.convolution(call)?.into()),
            (_, Some(Argument::Text(subscripts))) => Product::einsum(subscripts)?,
            _ => Product::Matmul,
        };
        let is_grouped = matches!(&product, Product::Conv(it) if it.groups.is_some());
        let product = if weights.is_some() { Product::Twice(product.into()) } else { product };
        let given = common(operands);
        let result = call.dtype().unwrap_or(given);
        let inputs = match result.is_float() {
            true => self.exact_floats(operands, given)?,
            false => {
                operands[..2].iter().map(|&it| self.term(it, result)).collect::<Result<_>>()?
            }
        };
        let (weights, working) = (weights.unwrap_or(inputs[1]), self.working(result));
        let mut node = self.map.push(Node::Product(self.products.len(), working, inputs));
        self.products.push((product, span));
        if is_grouped {
            if call.dtype().is_none() || working != result {
                self.mark_single(node);
            }
            node = self.view(View::Ungroup, &[node, weights], span)?;
        }
        // Integers wrap, so their bias need not join the sum.
        if let Some(&bias) = operands.get(2).filter(|_| !result.is_float()) {
            let mut bias = self.term(bias, result)?;
            if how == Contractor::Conv {
                bias = self.view(View::PerChannel, &[bias, weights], span)?;
            }
            node = self.map.op(if result == DType::Bool { Op::Or } else { Op::ADD }, &[node, bias]);
        }
        Ok(Value::Typed(node, result))
    }

    /// The operands of a sum that is rounded, each in the narrowest float type that is known to hold it.
    fn exact_floats(
        &mut self,
        operands: &[Mention],
        given: DType,
    ) -> Result<SmallVec<[NodeId; 3]>> {
        let dtype = match given.size() {
            _ if given.is_float() => given,
            1 | 2 => DType::F32,
            4 => DType::F64,
            _ => {
                let message = format!(
                    "a product of {given} cannot be rounded to a float, since no float holds each {given}"
                );
                return Err(Error::new(ErrorKind::Type, message)
                    .with_help("cast the operands, as in `f64(a)` or `i32(a)`"));
            }
        };
        let mut floats = SmallVec::<[_; 3]>::new();
        for &operand in operands {
            let node = self.convert(operand, dtype)?;
            floats.push(self.unwidened(node).0);
        }
        // A product of integers is never -0.
        if !given.is_float() && floats.len() == 2 {
            floats.push(self.map.constant(dtype, 0));
        }
        Ok(floats)
    }

    fn convolution(&mut self, call: &Call) -> Result<Convolution> {
        let padding = match call.get(Keyword::Padding) {
            Some(Argument::Text(name)) => (&**name == "valid").then(|| vec![Count::Fixed(0)]),
            _ => Some(self.counts(call, Keyword::Padding)?.unwrap_or(vec![Count::Fixed(0)])),
        };
        let mut or_one = |keyword| Ok(self.counts(call, keyword)?.unwrap_or(vec![Count::Fixed(1)]));
        let [stride, dilation, groups]: [Result<_>; 3] =
            [Keyword::Stride, Keyword::Dilation, Keyword::Groups].map(&mut or_one);
        let groups = Some(groups?[0]).filter(|&it| it != Count::Fixed(1));
        Ok(Convolution { stride: stride?, padding, dilation: dilation?, groups })
    }
}
