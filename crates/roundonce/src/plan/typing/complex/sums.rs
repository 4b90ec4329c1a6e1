//! Reductions and products of complex numbers. Each part of a result is one exact sum.

use super::super::composite::number;
use super::super::reductions::keeps_axes;
use super::super::{Mention, Planner, Value, common};
use super::{Operands, for_parts, part_type};
use crate::error::Span;
use crate::graph::functions::{Contractor, Reducer, Rule};
use crate::graph::{Argument, Call, Keyword};
use crate::plan::view::{Count, Subscript, View};
use crate::{DType, Error, ErrorKind, Number, Result};

/// Where two arrays get the axis that tells them apart.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    First,
    Last,
}

impl Planner<'_> {
    pub(super) fn complex_sum(
        &mut self,
        call: &Call,
        given: &[Mention],
        span: Span,
    ) -> Result<Value> {
        let count = match call.rule() {
            Rule::Contract(_) => given.len(),
            Rule::Reduce(Reducer::Dot) => 2,
            _ => 1,
        };
        if !given[..count].iter().any(|it| it.ty().is_complex()) && call.dtype().is_none() {
            return Err(self.not_real(given[given.len() - 1]));
        }
        let is_norm = matches!(call.rule(), Rule::Reduce(Reducer::Norm));
        if let Some(dtype) = call.dtype().filter(|it| it.is_complex() == is_norm) {
            let message = format!("`{}` of complex numbers cannot give {dtype}", call.written);
            return Err(Error::new(ErrorKind::Type, message));
        }
        let dtype = part_type(&given[..count]).unwrap_or(DType::F64);
        let promote =
            |(at, &it)| if at < count { self.with_parts_in(it, Some(dtype)) } else { Ok(it) };
        let mut operands = given.iter().enumerate().map(promote).collect::<Result<Operands>>()?;
        let own = for_parts(call);
        match call.rule() {
            Rule::Reduce(Reducer::Sum | Reducer::Mean) | Rule::Sweep(..) => {
                if call.function.skips_nan {
                    let is_nan = self.of("isnan", &operands[..1])?;
                    let nan = self.pair([number(f64::NAN, span).0; 2]);
                    operands[0] = self.of("where", &[is_nan, Mention(nan, span), operands[0]])?;
                }
                self.part_by_part(&own, &operands, |at| at == 0, span)
            }
            Rule::Reduce(Reducer::Norm) => {
                let parts = self.both_parts(operands[0])?;
                operands[0] = self.stacked(parts, Place::Last, span)?;
                self.over_parts_too(&own, operands, span)
            }
            Rule::Reduce(Reducer::Dot) | Rule::Contract(_) => {
                self.complex_products(&own, operands, span)
            }
            _ => Err(self
                .refusal(call, given)
                .with_help("take the `real`, `imag` or `abs` of a complex number")),
        }
    }

    /// The real part is a sum over the factors (a, -b) and (c, d), and the imaginary one over (b, a) and (c, d).
    fn complex_products(
        &mut self,
        call: &Call,
        mut operands: Operands,
        span: Span,
    ) -> Result<Value> {
        let how = if let Rule::Contract(how) = call.rule() { Some(how) } else { None };
        let (Some([a, b]), Some(second)) = (self.parts(operands[0]), self.parts(operands[1]))
        else {
            let is_real = [0, 1].map(|at| !operands[at].ty().is_complex());
            // If only the bias is complex, the first factor counts as complex.
            let whole = if is_real[1] { 1 } else { 0 };
            let is_split = |at| at != whole && (at < 2 || how.is_some());
            return self.part_by_part(call, &operands, is_split, span);
        };
        let place = if how.is_some() { Place::First } else { Place::Last };
        let (minus_b, bias) =
            (self.apply("-", &[b])?, operands.get(2).copied().filter(|_| how.is_some()));
        let bias = bias.map(|it| self.both_parts(it)).transpose()?;
        operands[1] = self.stacked(second, place, span)?;
        let mut parts = [a.0; 2];
        for (at, first) in [[a, minus_b], [b, a]].into_iter().enumerate() {
            operands[0] = self.stacked(first, place, span)?;
            parts[at] = match how {
                Some(how) => {
                    bias.inspect(|bias| operands[2] = bias[at]);
                    self.two_products(how, call, &operands, second[0], span)?
                }
                None => self.over_parts_too(call, operands.clone(), span)?,
            };
        }
        Ok(self.pair(parts))
    }

    fn two_products(
        &mut self,
        how: Contractor,
        call: &Call,
        operands: &[Mention],
        weights: Mention,
        span: Span,
    ) -> Result<Value> {
        let weights = self.convert(weights, common(&[weights]))?;
        let value = self.products_of(how, call, operands, Some(weights), span)?;
        Ok(self.conclude(call, operands, value))
    }

    /// Two arrays of one shape as one, with a further axis.
    fn stacked(&mut self, parts: [Mention; 2], place: Place, span: Span) -> Result<Mention> {
        let [first, second] =
            [self.with_axis(parts[0], place, span)?, self.with_axis(parts[1], place, span)?];
        let dtype = common(&parts);
        let nodes = [self.convert(first, dtype)?, self.convert(second, dtype)?];
        let joined =
            self.view(View::Concatenate(if place == Place::First { 0 } else { -1 }), &nodes, span)?;
        Ok(Mention(Value::Typed(joined, dtype), span))
    }

    fn with_axis(&mut self, x: Mention, place: Place, span: Span) -> Result<Mention> {
        let mut subscripts = vec![Subscript::NewAxis, Subscript::Ellipsis];
        subscripts.rotate_left(usize::from(place == Place::Last));
        self.subscripted(x, subscripts, span)
    }

    fn subscripted(
        &mut self,
        x: Mention,
        subscripts: Vec<Subscript>,
        span: Span,
    ) -> Result<Mention> {
        let dtype = common(&[x]);
        let node = self.convert(x, dtype)?;
        Ok(Mention(
            Value::Typed(self.view(View::Subscript(subscripts), &[node], span)?, dtype),
            span,
        ))
    }

    /// A reduction of operands that were [stacked](Self::stacked) last, which takes that axis as well as its own.
    fn over_parts_too(&mut self, call: &Call, mut operands: Operands, span: Span) -> Result<Value> {
        let mut own = call.clone();
        if let Some(axes) = call.get(Keyword::Axis).filter(|it| **it != Argument::None) {
            let shifted = axes.items().iter().map(|axis| match *axis {
                Argument::Number(Number::Int(axis @ ..0)) => {
                    Argument::Number(axis.saturating_sub(1).into())
                }
                ref other => other.clone(),
            });
            own.set(
                Keyword::Axis,
                Argument::Tuple(shifted.chain([Argument::Number((-1).into())]).collect()),
            );
        }
        if let Some(mask) = operands.get_mut(call.function.operands().count()) {
            *mask = self.with_axis(*mask, Place::Last, span)?;
        }
        let value = Mention(self.concluded_call(&own, &operands, span)?, span);
        if !keeps_axes(call) {
            return Ok(value.0);
        }
        Ok(self
            .subscripted(value, vec![Subscript::Ellipsis, Subscript::At(Count::Fixed(0))], span)?
            .0)
    }
}
