//! The functions that are defined by calls of others.

use super::{Mention, Planner, Value, common};
use crate::error::Span;
use crate::graph::functions::{self, Reducer};
use crate::graph::{Argument, Call, Keyword};
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding::TowardZero;
use roundonce_ir::Formula;

/// The decimal places that a call of `round` asks for, unless they are none.
pub(super) fn decimals(call: &Call) -> Result<Option<i8>> {
    let Some(&Argument::Number(Number::Int(decimals))) = call.get(Keyword::Decimals) else {
        return Ok(None);
    };
    if decimals.unsigned_abs() > Formula::MAX_DECIMALS.into() {
        let message =
            format!("{decimals} decimals are over the limit of ±{}", Formula::MAX_DECIMALS);
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok((decimals != 0).then_some(decimals as i8))
}

/// A call of the function of this name, without keywords.
pub(super) fn plain_call(name: &str, operands: &[Mention]) -> Result<Call> {
    let (function, written) = functions::lookup(name, operands.len())?;
    Ok(Call {
        function,
        written,
        name: operands[0].1,
        operands: Default::default(),
        keywords: Vec::new(),
    })
}

pub(super) fn number(value: impl Into<Number>, span: Span) -> Mention {
    Mention(Value::constant(value.into()), span)
}

impl Planner<'_> {
    /// The value of a [`plain_call`] on real operands.
    pub(super) fn apply(&mut self, name: &str, operands: &[Mention]) -> Result<Mention> {
        let span = operands[0].1;
        Ok(Mention(self.call(&plain_call(name, operands)?, operands, span)?, span))
    }

    pub(super) fn clip(&mut self, operands: &[Mention], span: Span) -> Result<Value> {
        let raised = self.apply("maximum", &operands[..2])?;
        Ok(self.apply("minimum", &[Mention(raised.0, span), operands[2]])?.0)
    }

    pub(super) fn sign(&mut self, x: Mention) -> Result<Value> {
        let [zero, one, minus_one] = [0, 1, -1].map(|value| number(value, x.1));
        let (is_above, is_below) = (self.apply(">", &[x, zero])?, self.apply("<", &[x, zero])?);
        let otherwise = match common(&[x]) {
            DType::Bool => return Ok(x.0),
            dtype if dtype.is_unsigned() => x,
            _ => {
                // Adding makes a zero positive and a NaN canonical.
                let rest = self.apply("+", &[x, zero])?;
                self.apply("where", &[is_below, minus_one, rest])?
            }
        };
        Ok(self.apply("where", &[is_above, one, otherwise])?.0)
    }

    /// It wraps if the nearest multiple does not fit.
    pub(super) fn round_integer(&mut self, x: Mention, decimals: i8) -> Result<Value> {
        let dtype = common(&[x]);
        if decimals > 0 || dtype == DType::Bool {
            return Ok(x.0);
        }
        let wide = if dtype == DType::U64 { dtype } else { DType::I64 };
        let x = Mention(Value::Typed(self.convert(x, wide)?, wide), x.1);
        let unit = 10_i128.pow(decimals.unsigned_abs().into());
        let [one, half, unit] = [1, unit / 2, unit].map(|value| number(value, x.1));
        let (units, rest) = (self.apply("//", &[x, unit])?, self.apply("%", &[x, unit])?);
        let is_odd = self.apply("&", &[units, one])?;
        let rest = self.apply("+", &[rest, is_odd])?;
        let goes_up = self.apply(">", &[rest, half])?;
        let units = self.apply("+", &[units, goes_up])?;
        let rounded = self.apply("*", &[units, unit])?;
        Ok(Value::Typed(self.cast(rounded, dtype, TowardZero)?, dtype))
    }

    pub(super) fn logsumexp(
        &mut self,
        call: &Call,
        operands: &[Mention],
        span: Span,
    ) -> Result<Value> {
        let dtype =
            Some(common(&operands[..1])).filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
        let mut x = Mention(Value::Typed(self.convert(operands[0], dtype)?, dtype), span);
        if let Some(&mask) = operands.get(1) {
            x = self.apply("where", &[mask, x, number(f64::NEG_INFINITY, span)])?;
        }
        let mut keeping = call.clone();
        keeping.set(Keyword::KeepDims, Argument::Number(true.into()));
        let reduce = |planner: &mut Self, reducer, call: &Call, x| {
            planner.reduction(reducer, call, &[x], span).map(|it| Mention(it, span))
        };
        let greatest = reduce(self, Reducer::Extreme(roundonce_ir::Op::Max), &keeping, x)?;
        let is_finite = self.apply("isfinite", &[greatest])?;
        let shift = self.apply("where", &[is_finite, greatest, number(0, span)])?;
        let shifted = self.apply("-", &[x, shift])?;
        let powers = self.apply("exp", &[shifted])?;
        let total = reduce(self, Reducer::Sum, call, powers)?;
        // This only drops the axes of length 1, unless the call keeps them.
        let (logarithm, shift) =
            (self.apply("log", &[total])?, reduce(self, Reducer::Sum, call, shift)?);
        Ok(self.apply("+", &[logarithm, shift])?.0)
    }
}
