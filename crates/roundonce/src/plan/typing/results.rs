//! From a value to the type that it is stored in.

use super::{Mention, Planner, Value};
use crate::plan::NodeId;
use crate::{Compute, DType, Result};
use roundonce_core::Rounding::{NearestEven, TowardZero};
use roundonce_ir::Op;

impl Planner<'_> {
    /// The [parts](crate::plan::parts) of a result of type `dtype` that is stored as another. A real type has one, twice.
    pub(super) fn stored_parts(
        &mut self,
        result: Mention,
        dtype: DType,
        stored: DType,
    ) -> Result<[NodeId; 2]> {
        let (result, dtype) = match result.0 {
            Value::Typed(codes, own) if own.is_float8() && own == stored => return Ok([codes; 2]),
            Value::Typed(codes, own) if own.is_float8() => {
                (Mention(self.decoded(codes, own, DType::F32), result.1), DType::F32)
            }
            _ => (result, dtype),
        };
        if dtype.is_complex() && !stored.is_complex() {
            return Err(self.not_real(result));
        } else if stored.is_float8() {
            return Ok([self.encoded(result, stored, NearestEven, false)?; 2]);
        } else if !stored.is_complex() {
            return Ok([self.result(result, dtype, stored)?; 2]);
        }
        let ([real, imaginary], dtype) = (self.both_parts(result)?, dtype.part());
        Ok([
            self.result(real, dtype, stored.part())?,
            self.result(imaginary, dtype, stored.part())?,
        ])
    }

    /// A result of type `dtype`, as a node that really has the type `stored`.
    pub(super) fn result(
        &mut self,
        result: Mention,
        dtype: DType,
        stored: DType,
    ) -> Result<NodeId> {
        match result.0 {
            Value::Typed(node, _) if dtype.is_float() && stored.is_float() => {
                // The other settings promise a last cast to the result's own type.
                let may_round_once = match self.compute {
                    Compute::Auto => true,
                    Compute::Widened(_) => stored != dtype,
                    Compute::Storage => false,
                };
                let node = if stored == dtype { node } else { self.before_16_bits(node) };
                let once =
                    may_round_once.then(|| self.single_in(node, stored, NearestEven)).flatten();
                Ok(once.unwrap_or_else(|| self.narrowed(node, stored)))
            }
            Value::Weak(weak, mode) if mode != NearestEven && stored.is_float() => {
                self.meet(weak, mode, stored, result.1)
            }
            _ if stored == dtype => self.convert(result, dtype),
            _ => {
                let (node, mode) = (
                    self.result(result, dtype, dtype)?,
                    if stored.is_float() { NearestEven } else { TowardZero },
                );
                Ok(self.map.op(Op::Cast(stored, mode), &[node]))
            }
        }
    }
}
