//! FP8, which is only stored: a value of it is a code, and any arithmetic decodes that first.

use super::{Mention, Planner, Value, common};
use crate::graph::Call;
use crate::graph::functions::{Rearranger, Rule};
use crate::plan::{Node, NodeId, promote};
use crate::{ArgType, Compute, DType, Error, ErrorKind, Result};
use roundonce_core::Rounding::{self, NearestEven};
use roundonce_ir::{Formula, Op};
use smallvec::{SmallVec, smallvec};

/// The type that FP8 is decoded to among these operands.
pub(super) fn decoded_type(operands: impl Iterator<Item = ArgType> + Clone) -> DType {
    promote::beside_float8(operands.filter_map(|ty| match ty {
        ArgType::Array(dtype) => Some(dtype),
        _ => None,
    }))
}

impl Planner<'_> {
    /// The operands of a call, with each of FP8 decoded unless the call only moves codes.
    pub(super) fn without_float8(
        &mut self,
        call: &Call,
        operands: &[Mention],
    ) -> Result<SmallVec<[Mention; 3]>> {
        if let Some(dtype) =
            call.dtype().filter(|it| it.is_float8() && !matches!(call.rule(), Rule::Bitcast))
        {
            let error =
                Error::new(ErrorKind::Type, format!("`{}` cannot give {dtype}", call.written));
            return Err(error.with_help(format!("cast its result, with `{dtype}(...)`")));
        }
        let moves_codes = match call.rule() {
            Rule::Rearrange(Rearranger::Concatenate) => {
                operands.iter().all(|it| it.ty() == operands[0].ty())
            }
            Rule::Rearrange(how) => how != Rearranger::Diff,
            Rule::Identity | Rule::Bitcast => true,
            _ => false,
        };
        let decode = |&operand: &Mention| match operand.0 {
            Value::Typed(codes, from) if from.is_float8() && !moves_codes => {
                let to = decoded_type(operands.iter().map(Mention::ty));
                Mention(self.decoded(codes, from, to), operand.1)
            }
            _ => operand,
        };
        Ok(operands.iter().map(decode).collect())
    }

    /// The numbers that codes stand for, which count as an input of the type `to`.
    pub(super) fn decoded(&mut self, codes: NodeId, from: DType, to: DType) -> Value {
        let to = match self.compute {
            Compute::Widened(wide) if to.size() < wide.size() => wide,
            _ => to,
        };
        let node =
            self.map.push(Node::Formula(Formula::FromFloat8(from), DType::F32, smallvec![codes]));
        let node = match self.working(to) {
            DType::F32 => node,
            working => self.map.op(Op::Cast(working, NearestEven), &[node]),
        };
        Value::Typed(self.settled(node, self.working(to)), to)
    }

    /// The codes of a real operand.
    pub(super) fn encoded(
        &mut self,
        x: Mention,
        to: DType,
        mode: Rounding,
        saturates: bool,
    ) -> Result<NodeId> {
        // An integer that f32 would round is far beyond FP8.
        let is_wide = common(&[x]) == DType::F64;
        let wide = self.convert(x, if is_wide { DType::F64 } else { DType::F32 })?;
        Ok(self.map.push(Node::Formula(
            Formula::ToFloat8(to, mode, saturates),
            DType::U8,
            smallvec![wide],
        )))
    }
}
