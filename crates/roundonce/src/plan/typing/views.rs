//! Subscripts and the other functions that rearrange.
//!
//! A view changes no bit, and does not show in how a value is rounded: one of an input counts as an
//! input, and one of a single operation as a single operation.

use super::reductions::axes;
use super::{Mention, Planner, Value, common};
use crate::error::Span;
use crate::graph::functions::Rearranger;
use crate::graph::{Argument, Call, Keyword, over_limit};
use crate::plan::prologue::Weak;
use crate::plan::view::{Count, Subscript, View};
use crate::plan::{Node, NodeId};
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding::{NearestEven, TowardZero};
use roundonce_ir::Op;

const MAX_VIEWS: usize = 1000;

impl Planner<'_> {
    pub(super) fn rearranged(
        &mut self,
        how: Rearranger,
        call: &Call,
        operands: &[Mention],
        span: Span,
    ) -> Result<Value> {
        let dtype = common(if how == Rearranger::Take { &operands[..1] } else { operands });
        let (axes, x) = (axes(call)?, self.convert(operands[0], dtype)?);
        let (axis, has_axis) =
            (axes.as_deref().and_then(<[_]>::first).copied(), call.get(Keyword::Axis).is_some());
        let flat = View::Reshape(vec![Count::Fixed(-1)]);
        let node = match how {
            Rearranger::Subscript => {
                self.subscript(x, call.get(Keyword::Index).map_or(&[], Argument::items), span)?
            }
            Rearranger::Transpose => {
                let order = self.counts(call, Keyword::Axes)?;
                self.view(View::Transpose(order), &[x], span)?
            }
            Rearranger::Reshape => {
                let shape = self.counts(call, Keyword::Shape)?.unwrap_or_default();
                self.view(View::Reshape(shape), &[x], span)?
            }
            Rearranger::Roll => {
                let shifts = self.counts(call, Keyword::Shift)?.unwrap_or_default();
                let Some(axes) = axes else {
                    let flat = self.view(flat, &[x], span)?;
                    let rolled = self.roll(flat, &shifts, &[0], span)?;
                    return Ok(Value::Typed(
                        self.view(View::ReshapeLike, &[rolled, x], span)?,
                        dtype,
                    ));
                };
                self.roll(x, &shifts, &axes, span)?
            }
            Rearranger::Concatenate => {
                let mut parts = Vec::new();
                for &operand in operands {
                    let part = self.convert(operand, dtype)?;
                    parts.push(if has_axis && axis.is_none() {
                        self.view(flat.clone(), &[part], span)?
                    } else {
                        part
                    });
                }
                self.view(View::Concatenate(axis.unwrap_or(0)), &parts, span)?
            }
            Rearranger::Take => {
                let x = if axis.is_some() { x } else { self.view(flat, &[x], span)? };
                self.take(x, operands[1], axis.unwrap_or(0), span)?
            }
            Rearranger::Diff if has_axis && axis.is_none() => {
                return Err(Error::new(ErrorKind::Type, "`diff` works along one axis, not `None`"));
            }
            Rearranger::Diff => {
                let times =
                    if let Some(&Argument::Number(Number::Int(n))) = call.get(Keyword::Times) {
                        n
                    } else {
                        1
                    };
                (0..times)
                    .try_fold(x, |x, _| self.difference(x, dtype, axis.unwrap_or(-1), span))?
            }
        };
        Ok(Value::Typed(node, dtype))
    }

    /// The view of some nodes in their working type. Inputs are viewed as they are stored.
    pub(super) fn view(&mut self, view: View, operands: &[NodeId], span: Span) -> Result<NodeId> {
        if self.views.len() == MAX_VIEWS {
            return Err(over_limit(MAX_VIEWS, "views"));
        }
        let (moved, others) = operands.split_at(view.moved(operands.len()));
        let dtype = self.type_of(moved[0]);
        let mut stored =
            |&node: &NodeId| if dtype.is_float() { self.unwidened(node) } else { (node, dtype) };
        let narrow = Vec::from_iter(moved.iter().map(&mut stored));
        let is_narrow = narrow.iter().all(|it| it.1 == narrow[0].1 && it.1 != dtype);
        let nodes =
            narrow.iter().zip(moved).map(|(narrow, &wide)| if is_narrow { narrow.0 } else { wide });
        self.views.push((view, span));
        let mut node = self
            .map
            .push(Node::View(self.views.len() - 1, nodes.chain(others.iter().copied()).collect()));
        if is_narrow {
            node = self.map.op(Op::Cast(dtype, NearestEven), &[node]);
        }
        self.inherit(node, moved, is_narrow);
        Ok(node)
    }

    fn subscript(&mut self, x: NodeId, items: &[Argument], span: Span) -> Result<NodeId> {
        let (mut subscripts, mut arrays) = (Vec::new(), Vec::new());
        for item in items {
            subscripts.push(match item {
                Argument::None => Subscript::NewAxis,
                Argument::Ellipsis if subscripts.contains(&Subscript::Ellipsis) => {
                    return Err(Error::new(ErrorKind::Syntax, "a subscript has at most one `...`"));
                }
                Argument::Ellipsis => Subscript::Ellipsis,
                Argument::Slice(parts) => {
                    let [start, stop, step] =
                        parts.each_ref().map(|it| (*it != Argument::None).then(|| self.count(it)));
                    Subscript::Slice([start.transpose()?, stop.transpose()?, step.transpose()?])
                }
                &Argument::Term(term) if matches!(self.values[term], Value::Typed(..)) => {
                    arrays.push((
                        subscripts.len(),
                        Mention(self.values[term], self.context.graph.spans[term]),
                    ));
                    Subscript::Slice([None; 3])
                }
                other => Subscript::At(self.count(other)?),
            });
        }
        let Some(&(at, index)) = arrays.first() else {
            return self.view(View::Subscript(subscripts), &[x], span);
        };
        // NumPy moves the axes of the indices to the front if a slice parts them from a whole number.
        let is_index =
            |&place: &usize| place == at || matches!(subscripts[place], Subscript::At(_));
        let indices = Vec::from_iter((0..subscripts.len()).filter(is_index));
        if arrays.len() > 1 || indices[indices.len() - 1] - indices[0] >= indices.len() {
            let message = "a subscript may have one array, with any whole numbers right beside it";
            return Err(Error::new(ErrorKind::Type, message).with_help("use `take` for each array"));
        }
        let kept = |items: &[Subscript]| {
            items.iter().filter(|it| !matches!(it, Subscript::At(_))).count() as i64
        };
        let (before, rest) = subscripts.split_at(at);
        let axis = if before.contains(&Subscript::Ellipsis) { -kept(rest) } else { kept(before) };
        let x = self.view(View::Subscript(subscripts), &[x], span)?;
        self.take(x, index, axis, span)
    }

    fn take(&mut self, x: NodeId, index: Mention, axis: i64, span: Span) -> Result<NodeId> {
        let index = self.indices(index)?;
        self.view(View::Take(axis), &[x, index], span)
    }

    /// Indices as `i32` or `i64`.
    pub(super) fn indices(&mut self, index: Mention) -> Result<NodeId> {
        Ok(match common(&[index]) {
            dtype @ (DType::I32 | DType::I64) => self.convert(index, dtype)?,
            DType::U64 => {
                // A huge index must not wrap around to one that counts from the end.
                let operands = [
                    self.convert(index, DType::U64)?,
                    self.map.constant(DType::U64, i64::MAX as u64),
                ];
                let limited = self.map.op(Op::Min, &operands);
                self.map.op(Op::Cast(DType::I64, TowardZero), &[limited])
            }
            dtype if dtype.is_integer() => self.convert(index, DType::I64)?,
            dtype => {
                let error =
                    Error::new(ErrorKind::Type, format!("indices are integers, not {dtype}"))
                        .at(index.1);
                let help = if dtype == DType::Bool {
                    "select with `where`"
                } else {
                    "cast them with `i64(...)`"
                };
                return Err(error.with_help(help));
            }
        })
    }

    /// As in NumPy, one shift serves any number of axes, and one axis any number of shifts.
    fn roll(&mut self, x: NodeId, shifts: &[Count], axes: &[i64], span: Span) -> Result<NodeId> {
        if shifts.len() != axes.len() && shifts.len() != 1 && axes.len() != 1 {
            let message = format!("`roll` has {} shifts for {} axes", shifts.len(), axes.len());
            return Err(Error::new(ErrorKind::Value, message));
        }
        let mut pairs =
            axes.iter().cycle().zip(shifts.iter().cycle()).take(shifts.len().max(axes.len()));
        pairs.try_fold(x, |x, (&axis, &shift)| self.view(View::Roll(axis, shift), &[x], span))
    }

    fn difference(&mut self, x: NodeId, dtype: DType, axis: i64, span: Span) -> Result<NodeId> {
        let later =
            self.view(View::Along(axis, [Some(Count::Fixed(1)), None, None]), &[x], span)?;
        let earlier =
            self.view(View::Along(axis, [None, Some(Count::Fixed(-1)), None]), &[x], span)?;
        let difference =
            self.map.op(if dtype == DType::Bool { Op::Xor } else { Op::SUB }, &[later, earlier]);
        if self.is_settled(x) {
            self.mark_single(difference);
        }
        Ok(difference)
    }

    pub(super) fn counts(&mut self, call: &Call, keyword: Keyword) -> Result<Option<Vec<Count>>> {
        let given = call.get(keyword).filter(|&value| *value != Argument::None);
        given.map(|value| value.items().iter().map(|item| self.count(item)).collect()).transpose()
    }

    pub(super) fn count(&mut self, argument: &Argument) -> Result<Count> {
        let (value, span) = match *argument {
            Argument::Number(Number::Int(value)) => return Ok(Count::Fixed(value)),
            Argument::Term(term) => (self.values[term], self.context.graph.spans[term]),
            _ => unreachable!("the builder checked the form"),
        };
        match value {
            Value::Weak(Weak::Constant(Number::Int(value)), _) => Ok(Count::Fixed(value)),
            Value::Weak(Weak::Step(step, Number::Int(_)), _) => {
                self.prologue.shapes_views = true;
                Ok(Count::Step(step))
            }
            _ => {
                let (text, given) = (self.source(span), Mention(value, span).ty());
                let message = format!("`{text}` must be a plain whole number here, but is {given}");
                Err(Error::new(ErrorKind::Type, message).at(span))
            }
        }
    }
}
