//! The terms that a reduction's loop takes: floats whose sum is exact, and what stands for a skipped one.

use super::{Mention, Planner, Value};
use crate::error::Span;
use crate::plan::NodeId;
use crate::{DType, Result};
use roundonce_core::Rounding::{NearestEven, TowardZero};
use roundonce_ir::Op;

pub(super) const TO_F64: Op = Op::Cast(DType::F64, NearestEven);

impl Planner<'_> {
    /// Which elements of `x` count, unless all do.
    pub(super) fn selection(
        &mut self,
        x: Mention,
        mask: Option<Mention>,
        skips_nan: bool,
    ) -> Result<Option<NodeId>> {
        let mask = mask.map(|mask| self.truth(mask)).transpose()?;
        let dtype = super::common(&[x]);
        if !(skips_nan && dtype.is_float()) {
            return Ok(mask);
        }
        let value = self.convert(x, dtype)?;
        let is_number = self.map.op(Op::Eq, &[value, value]);
        Ok(Some(mask.map_or(is_number, |mask| self.map.op(Op::And, &[mask, is_number]))))
    }

    /// The term where it is selected, and elsewhere these bits.
    pub(super) fn or_else(&mut self, term: NodeId, selected: Option<NodeId>, bits: u64) -> NodeId {
        let Some(selected) = selected else { return term };
        let dtype = self.type_of(term);
        let instead = self.map.constant(dtype, bits);
        self.map.op(Op::Select, &[selected, term, instead])
    }

    /// 1 for an element that is selected and 0 for another.
    pub(super) fn weight(&mut self, selected: NodeId, dtype: DType) -> NodeId {
        let one = self.map.constant(dtype, dtype.format().expect("a float").one());
        self.or_else(one, Some(selected), 0)
    }

    /// The operand as a cast would give it.
    pub(super) fn term(&mut self, operand: Mention, dtype: DType) -> Result<NodeId> {
        match operand.0 {
            Value::Typed(node, given) if given == dtype => Ok(node),
            _ => self.cast(operand, dtype, if dtype.is_float() { NearestEven } else { TowardZero }),
        }
    }

    /// Floats whose sum is exactly the operand.
    pub(super) fn addends(&mut self, operand: Mention, dtype: DType) -> Result<Vec<NodeId>> {
        let value = self.convert(operand, dtype)?;
        if dtype.is_float() {
            return Ok(vec![self.unwidened(value).0]);
        }
        if dtype.size() < 8 {
            return Ok(vec![self.map.op(TO_F64, &[value])]);
        }
        Ok(self.fields(value, dtype, [u64::MAX << 32, u32::MAX.into()]).to_vec())
    }

    /// Floats whose sum is exactly the product of two integers, and never -0.
    pub(super) fn integer_product(
        &mut self,
        factors: [NodeId; 2],
        dtype: DType,
        span: Span,
    ) -> Result<Vec<NodeId>> {
        if dtype.size() < 8 {
            let wide = if dtype.is_signed() { DType::I64 } else { DType::U64 };
            let factors = factors.map(|it| self.map.op(Op::Cast(wide, TowardZero), &[it]));
            let product = Value::Typed(self.map.op(Op::MUL, &factors), wide);
            return self.addends(Mention(product, span), wide);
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
}
