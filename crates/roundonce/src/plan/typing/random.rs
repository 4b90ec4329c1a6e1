//! The types of [random numbers](crate::random).

use super::{Mention, Planner, Value, common};
use crate::graph::Call;
use crate::graph::functions::Distribution;
use crate::plan::{Map, NodeId};
use crate::random::Generator;
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding::TowardZero;
use roundonce_ir::Op;

impl Generator for Map {
    type Node = NodeId;

    fn op(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.op(op, operands)
    }

    fn constant(&mut self, dtype: DType, bits: u64) -> NodeId {
        self.constant(dtype, bits)
    }
}

impl Planner<'_> {
    pub(super) fn random(
        &mut self,
        distribution: Distribution,
        call: &Call,
        operands: &[Mention],
    ) -> Result<Value> {
        let dtype = call.dtype().unwrap_or(DType::F64);
        if !dtype.is_float() {
            let message = format!("`{}` gives floats, not {dtype}", call.written);
            return Err(Error::new(ErrorKind::Type, message).with_help("write `random_bits`"));
        }
        let wholes = [self.whole(operands[0], call)?, self.whole(operands[1], call)?];
        let node = self.map.random(distribution, dtype, wholes);
        Ok(match distribution {
            Distribution::Bits => Value::Typed(node, DType::U64),
            _ => Value::Typed(self.widened(node, dtype), dtype),
        })
    }

    /// An integer modulo 2^64.
    fn whole(&mut self, operand: Mention, call: &Call) -> Result<NodeId> {
        if common(&[operand]).is_float() {
            let message = format!("`{}` takes whole numbers, not {}", call.written, operand.ty());
            return Err(Error::new(ErrorKind::Type, message).at(operand.1));
        }
        let operand = match operand.0 {
            Value::Weak(..) => {
                let mask = Mention(Value::constant(Number::Int(u64::MAX.into())), operand.1);
                self.apply("&", &[operand, mask])?
            }
            _ => operand,
        };
        self.cast(operand, DType::U64, TowardZero)
    }
}
