//! The terms, the fold and the result type of each reduction.

use super::terms::TO_F64;
use super::{Mention, Planner, Value, common};
use crate::error::{Span, shortened};
use crate::graph::functions::{Reducer, Rule, Sets};
use crate::graph::{Argument, Call, Keyword, over_limit};
use crate::loops::identity;
use crate::plan::view::{Count, View};
use crate::plan::{Fold, Moments, Node, NodeId, Reduction, Statistic, Sweep};
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding::TowardZero;
use roundonce_ir::Op;

const MAX_REDUCTIONS: usize = 1000;

/// The numbers of a call's axes, unless it has none or `None`.
pub(super) fn axes(call: &Call) -> Result<Option<Box<[i64]>>> {
    let Some((_, axes, span)) = call.keywords.iter().find(|it| it.0 == Keyword::Axis) else {
        return Ok(None);
    };
    let number = |axis: &Argument| match axis {
        Argument::Number(Number::Int(axis)) => Ok(Some(i64::try_from(*axis).unwrap_or(i64::MAX))),
        Argument::Text(name) => {
            let message = format!("no axis is named `{}`", shortened(name));
            let help = "only the arrays of xarray and pandas name their axes; write its number";
            Err(Error::new(ErrorKind::Type, message).at(*span).with_help(help))
        }
        _ => Ok(None),
    };
    axes.items().iter().map(number).collect()
}

pub(super) fn keeps_axes(call: &Call) -> bool {
    call.get(Keyword::KeepDims) == Some(&Argument::Number(true.into()))
}

fn result_type(reducer: Reducer, call: &Call, given: DType) -> Result<DType> {
    use Reducer::*;
    let is_statistic = matches!(reducer, Mean | Variance | Deviation | Norm);
    let result = call.dtype().unwrap_or(match reducer {
        Sum | Dot | Prod if given.is_unsigned() => DType::U64,
        Sum | Dot | Prod if !given.is_float() => DType::I64,
        _ if is_statistic && !given.is_float() => DType::F64,
        Position(_) => DType::I64,
        Logical(_) => DType::Bool,
        _ => given,
    });
    match is_statistic && !result.is_float() {
        true => Err(Error::new(
            ErrorKind::Type,
            format!("`{}` gives a float, not {result}", call.written),
        )),
        false => Ok(result),
    }
}

impl Planner<'_> {
    pub(super) fn reduction(
        &mut self,
        reducer: Reducer,
        call: &Call,
        operands: &[Mention],
        span: Span,
    ) -> Result<Value> {
        let (operands, mask) = operands.split_at(call.function.operands().count());
        let (x, given) = (operands[0], common(operands));
        let result = result_type(reducer, call, given)?;
        let is_extreme = matches!(reducer, Reducer::Extreme(_));
        let skips_nan = call.function.skips_nan && given.is_float();
        let selected = self.selection(x, mask.first().copied(), skips_nan && !is_extreme)?;
        let or_for_bools = |op, instead| if result == DType::Bool { instead } else { op };
        let (mut dtype, mut factors) = (self.working(result), None);
        let (fold, terms) = match reducer {
            Reducer::Sum if result.is_float() => (Fold::Sum, self.addends(x, given)?),
            Reducer::Mean if selected.is_none() => (Fold::Mean, self.addends(x, given)?),
            Reducer::Mean | Reducer::Variance | Reducer::Deviation | Reducer::Norm => {
                self.moments(reducer, call, x, selected.is_some())?
            }
            Reducer::Dot => {
                let (fold, terms, both) = self.dot(operands, result, span)?;
                factors = Some(both).filter(|_| call.is_bare_dot());
                (fold, terms)
            }
            Reducer::Extreme(op) | Reducer::Position(op) => {
                // The 16-bit formats compare as f32.
                let comparable = match given {
                    DType::Bool => DType::U8,
                    DType::F16 | DType::Bf16 => DType::F32,
                    _ => given,
                };
                dtype = if is_extreme { comparable } else { result };
                let fold = match op {
                    _ if !is_extreme => Fold::Position(op),
                    Op::Min if skips_nan => Fold::Combine(Op::MinNumber),
                    Op::Max if skips_nan => Fold::Combine(Op::MaxNumber),
                    _ => Fold::Combine(op),
                };
                (fold, vec![self.convert(x, comparable)?])
            }
            _ => {
                let fold = match reducer {
                    Reducer::Logical(op) => Fold::Combine(op),
                    Reducer::Sum => Fold::Combine(or_for_bools(Op::ADD, Op::Or)),
                    _ if result.is_float() => Fold::Product,
                    _ => Fold::Combine(or_for_bools(Op::MUL, Op::And)),
                };
                (fold, vec![self.term(x, result)?])
            }
        };
        let ty = self.type_of(terms[0]);
        let skipped = match fold {
            Fold::Combine(op) | Fold::Position(op) => identity(op, ty),
            Fold::Product => identity(Op::MUL, ty),
            _ => 0,
        };
        let mut terms =
            Vec::from_iter(terms.into_iter().map(|term| self.or_else(term, selected, skipped)));
        if let (Fold::Moments(Moments { is_counted: true, .. }), Some(selected)) = (fold, selected)
        {
            terms.push(self.weight(selected, if ty == DType::F64 { ty } else { DType::F32 }));
        }
        terms.extend(factors.into_iter().flatten());
        let reduction = Reduction {
            fold,
            result: dtype,
            axes: axes(call)?,
            keepdims: keeps_axes(call),
            needs_equal_ranks: factors.is_some(),
            needs_a_term: matches!(
                call.rule(),
                Rule::Reduce(Reducer::Extreme(_) | Reducer::Position(_))
            ),
            sweep: None,
        };
        self.reduced(reduction, terms, result, span)
    }

    /// The fold of a statistic, and its terms without any weight.
    fn moments(
        &mut self,
        reducer: Reducer,
        call: &Call,
        x: Mention,
        is_selective: bool,
    ) -> Result<(Fold, Vec<NodeId>)> {
        let ddof = if let Some(&Argument::Number(Number::Int(ddof))) = call.get(Keyword::Ddof) {
            ddof as u32
        } else {
            0
        };
        let statistic = match reducer {
            Reducer::Mean => Statistic::Mean,
            Reducer::Norm => Statistic::Norm,
            _ => Statistic::Variance { ddof, is_rooted: reducer == Reducer::Deviation },
        };
        let given = common(&[x]);
        let mut addends = self.addends(x, given)?;
        let squares = match addends[..] {
            _ if statistic == Statistic::Mean => Vec::new(),
            [only] => vec![only; 2],
            _ => {
                let value = self.convert(x, given)?;
                self.integer_product([value; 2], given, x.1)?
            }
        };
        addends.retain(|_| statistic != Statistic::Norm);
        let is_counted = is_selective && statistic != Statistic::Norm;
        let moments = Moments {
            statistic,
            addends: addends.len() as u8,
            squares: squares.len() as u8,
            is_counted,
        };
        Ok((Fold::Moments(moments), [addends, squares].concat()))
    }

    /// Every term of a sweep is an f64, or for integers an `i64`.
    pub(super) fn sweep(
        &mut self,
        (reducer, sets): (Reducer, Sets),
        call: &Call,
        operands: &[Mention],
        span: Span,
    ) -> Result<Value> {
        let (operands, mask) = operands.split_at(call.function.operands().count());
        let (mut x, mut mask, given) = (operands[0], mask.first().copied(), common(&operands[..1]));
        let (result, axis) = (result_type(reducer, call, given)?, axes(call)?.map(|axes| axes[0]));
        if axis.is_none() && sets == Sets::Prefixes {
            let mut value = self.convert(x, given)?;
            let selected = mask.take().map(|mask| self.truth(mask)).transpose()?;
            value = self.or_else(value, selected, 0);
            x.0 = Value::Typed(
                self.view(View::Reshape(vec![Count::Fixed(-1)]), &[value], span)?,
                given,
            );
        }
        let axis = axis.unwrap_or(if sets == Sets::Windows { -1 } else { 0 });
        let selected = self.selection(x, mask, call.function.skips_nan)?;
        let mut terms = match result.is_float() {
            true => self.addends(x, given)?,
            false => vec![self.term(x, result)?],
        };
        let mut shaped = terms[0];
        let (wide, cast) = if result.is_float() {
            (DType::F64, TO_F64)
        } else {
            (DType::I64, Op::Cast(DType::I64, TowardZero))
        };
        for term in &mut terms {
            let value =
                if self.type_of(*term) == wide { *term } else { self.map.op(cast, &[*term]) };
            *term = self.or_else(value, selected, 0);
        }
        let fold = match (reducer, selected) {
            _ if !result.is_float() => Fold::Combine(Op::ADD),
            (Reducer::Sum, _) => Fold::Sum,
            (_, None) => Fold::Mean,
            (_, Some(selected)) => {
                let addends = terms.len() as u8;
                terms.push(self.weight(selected, DType::F64));
                Fold::Moments(Moments {
                    statistic: Statistic::Mean,
                    addends,
                    squares: 0,
                    is_counted: true,
                })
            }
        };
        let mut count = |keyword| self.count(call.get(keyword).expect("the builder checked"));
        let sweep = match sets {
            Sets::Prefixes => Sweep::Prefixes,
            Sets::Windows => Sweep::Windows(count(Keyword::Window)?),
            Sets::Groups => Sweep::Groups(count(Keyword::Count)?),
        };
        if let Some(&group) = operands.get(1) {
            let group = self.indices(group)?;
            shaped = selected.map_or(shaped, |_| terms[0]);
            let group = self.view(View::Align(axis), &[group, shaped], span)?;
            terms.push(if self.type_of(group) == DType::I64 {
                group
            } else {
                self.map.op(Op::Cast(DType::I64, TowardZero), &[group])
            });
        }
        let reduction = Reduction {
            fold,
            result: if result.is_float() { self.working(result) } else { wide },
            axes: Some([axis].into()),
            keepdims: true,
            needs_equal_ranks: false,
            needs_a_term: false,
            sweep: Some(sweep),
        };
        self.reduced(reduction, terms, result, span)
    }

    pub(super) fn reduced(
        &mut self,
        reduction: Reduction,
        terms: Vec<NodeId>,
        result: DType,
        span: Span,
    ) -> Result<Value> {
        self.written_reductions += 1;
        if self.written_reductions > MAX_REDUCTIONS {
            return Err(over_limit(MAX_REDUCTIONS, "reductions"));
        }
        let reduced = Value::Typed(
            self.map.push(Node::Reduce(self.reductions.len(), terms.into())),
            reduction.result,
        );
        self.reductions.push((reduction, span));
        Ok(Value::Typed(self.convert(Mention(reduced, span), result)?, result))
    }

    /// The fold and the terms of a `dot`, and its two factors.
    fn dot(
        &mut self,
        operands: &[Mention],
        result: DType,
        span: Span,
    ) -> Result<(Fold, Vec<NodeId>, [NodeId; 2])> {
        if !result.is_float() {
            let factors = [self.term(operands[0], result)?, self.term(operands[1], result)?];
            let (times, plus) =
                if result == DType::Bool { (Op::And, Op::Or) } else { (Op::MUL, Op::ADD) };
            return Ok((Fold::Combine(plus), vec![self.map.op(times, &factors)], factors));
        }
        let given = common(operands);
        let factors = [self.convert(operands[0], given)?, self.convert(operands[1], given)?];
        if !given.is_float() {
            return Ok((Fold::Sum, self.integer_product(factors, given, span)?, factors));
        }
        // Fewer bits multiply and add up more cheaply.
        let narrow = factors.map(|factor| self.unwidened(factor));
        let factors = if narrow[0].1 == narrow[1].1 { narrow.map(|it| it.0) } else { factors };
        Ok((Fold::Dot, factors.to_vec(), factors))
    }
}
