//! Gives each term its type, and builds the plan that computes it.

mod calls;
mod comparisons;
mod complex;
mod composite;
mod exact;
mod float8;
mod narrowing;
mod products;
mod quantiles;
mod random;
mod reductions;
mod results;
mod storage;
mod terms;
mod views;

pub use storage::Storage;

use super::cut::Whole;
use super::map::{Map, NodeId};
use super::product::Product;
use super::prologue::{Parameter, Prologue, Step, Weak};
use super::reduction::Reduction;
use super::stage::Plan;
use super::view::View;
use super::weak::Conversion;
use super::{parts, promote};
use crate::error::{Span, shortened};
use crate::graph::functions::{self, Rule};
use crate::graph::{CONSTANTS, Call, Graph, MAX_RESULTS, Term, constant, normalised, over_limit};
use crate::{ArgType, Compute, DType, Error, ErrorKind, Number, Result, Warning};
use narrowing::Narrowing;
use roundonce_core::Rounding;
use roundonce_ir::Op;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
enum Value {
    /// A node, and the type that the language gives it. The node has the [working](Planner::working) type,
    /// or for FP8 is the code.
    Typed(NodeId, DType),
    /// A number, and the mode of the operation that gave it, which its rounding to a type keeps.
    Weak(Weak, Rounding),
    /// One of the planner's pairs of parts, and its type. Both parts are weak, or both have one type and one shape.
    Complex(usize, ArgType),
}

/// A value, and the text that stands for it where it is used.
#[derive(Clone, Copy)]
struct Mention(Value, Span);

impl Value {
    fn constant(number: Number) -> Self {
        Self::Weak(Weak::Constant(number), Rounding::NearestEven)
    }
}

impl Mention {
    fn ty(&self) -> ArgType {
        match self.0 {
            Value::Typed(_, dtype) => ArgType::Array(dtype),
            Value::Weak(weak, _) => weak.example().arg_type(),
            Value::Complex(_, ty) => ty,
        }
    }
}

fn common(operands: &[Mention]) -> DType {
    promote::common(operands.iter().map(Mention::ty))
}

/// The options that decide a plan.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) compute: Compute,
    /// Whether `mul_add` rounds once.
    pub(crate) fused: bool,
    pub(crate) storage: &'a Storage,
}

pub(crate) fn plan(graph: &Graph, args: &[(&str, ArgType)], rules: Rules<'_>) -> Result<Plan> {
    let mut positions = HashMap::with_capacity(args.len());
    for (position, (name, _)) in args.iter().enumerate() {
        if positions.insert(normalised(name), position).is_some() {
            return Err(Error::new(
                ErrorKind::Name,
                format!("`{}` is given twice", shortened(name)),
            ));
        }
    }
    let context = Context { graph, args, positions, rules };
    // Widened inputs change the types of the results, so a first plan finds what those would be.
    let unwidened = match rules.compute {
        Compute::Widened(_) => Some(Planner::new(&context, Compute::Storage).result_types()?),
        _ => None,
    };
    Planner::new(&context, rules.compute).finish(unwidened)
}

struct Context<'a> {
    graph: &'a Graph,
    args: &'a [(&'a str, ArgType)],
    positions: HashMap<Cow<'a, str>, usize>,
    rules: Rules<'a>,
}

impl Context<'_> {
    fn types(&self) -> impl Iterator<Item = ArgType> + Clone {
        self.args.iter().map(|arg| arg.1)
    }
}

struct Planner<'a> {
    context: &'a Context<'a>,
    compute: Compute,
    map: Map,
    /// The argument and first use of each of the map's inputs.
    inputs: Vec<(usize, Span)>,
    reductions: Vec<(Reduction, Span)>,
    /// How many of those the text has. The others round one of them to another type.
    written_reductions: usize,
    views: Vec<(View, Span)>,
    products: Vec<(Product, Span)>,
    /// The value of each term so far.
    values: Vec<Value>,
    pairs: Vec<[Value; 2]>,
    narrowing: Narrowing,
    prologue: Prologue,
    scalars: HashMap<(usize, Conversion), NodeId>,
    warnings: Vec<Warning>,
    warned: HashSet<String>,
}

impl<'a> Planner<'a> {
    fn new(context: &'a Context<'a>, compute: Compute) -> Self {
        Self {
            context,
            compute,
            map: Map::default(),
            inputs: Vec::new(),
            reductions: Vec::new(),
            written_reductions: 0,
            views: Vec::new(),
            products: Vec::new(),
            values: Vec::new(),
            pairs: Vec::new(),
            narrowing: Narrowing::default(),
            prologue: Prologue::default(),
            scalars: HashMap::new(),
            warnings: Vec::new(),
            warned: HashSet::new(),
        }
    }

    /// Plans every term, and gives the results.
    fn results(&mut self) -> Result<Vec<Mention>> {
        let graph = self.context.graph;
        self.evaluate(graph, None, Self::variable)
    }

    /// Plans a graph. One that the language itself defines stands at the place of its `caller`.
    fn evaluate(
        &mut self,
        graph: &Graph,
        caller: Option<Span>,
        variable: impl Fn(&mut Self, &str, Span) -> Result<Value>,
    ) -> Result<Vec<Mention>> {
        let (outer, is_unrounded) = (std::mem::take(&mut self.values), exact::unrounded(graph));
        let at = |span: Span| caller.unwrap_or(span);
        for ((term, &span), is_unrounded) in graph.terms.iter().zip(&graph.spans).zip(is_unrounded)
        {
            let span = at(span);
            let value = match term {
                _ if is_unrounded => Ok(Value::constant(Number::Int(0))),
                Term::Number(Number::Complex(real, imaginary)) => {
                    Ok(self.pair([real, imaginary].map(|&it| Value::constant(it.into()))))
                }
                Term::Number(number) => Ok(Value::constant(*number)),
                Term::Variable(name) => variable(self, name, span),
                Term::Call(call) if matches!(call.rule(), Rule::Exact) => self
                    .exact(graph, call, caller, span)
                    .map(|value| self.conclude(call, &[], value)),
                Term::Call(call) => {
                    let operand =
                        |&(term, span): &(usize, Span)| Mention(self.values[term], at(span));
                    let operands: SmallVec<[_; 3]> = call.operands.iter().map(operand).collect();
                    self.concluded_call(call, &operands, span)
                }
            };
            self.values.push(value.map_err(|error| error.at(span))?);
        }
        let values = std::mem::replace(&mut self.values, outer);
        Ok(graph.results.iter().map(|&term| Mention(values[term], at(graph.spans[term]))).collect())
    }

    /// A call on operands of any types.
    fn concluded_call(&mut self, call: &Call, operands: &[Mention], span: Span) -> Result<Value> {
        let operands = self.without_float8(call, operands)?;
        if complex::is_involved(call, &operands) {
            return self.complex_call(call, &operands, span);
        }
        let value = self.call(call, &operands, span)?;
        Ok(self.conclude(call, &operands, value))
    }

    fn result_types(mut self) -> Result<Vec<DType>> {
        Ok(self.results()?.into_iter().map(|result| common(&[result])).collect())
    }

    /// The plan, whose results have the types that they come out with unless `given` are others.
    fn finish(mut self, given: Option<Vec<DType>>) -> Result<Plan> {
        let (mut result_types, mut nodes) = (Vec::new(), Vec::new());
        for (index, result) in self.results()?.into_iter().enumerate() {
            let dtype = given.as_ref().map_or_else(|| common(&[result]), |types| types[index]);
            let (stored, swapped) =
                *self.context.rules.storage.results.get(index).unwrap_or(&(dtype, false));
            nodes.push((self.stored_parts(result, dtype, stored)?, stored.part(), swapped));
            result_types.push(if swapped { Storage::swapped_type(stored) } else { stored });
        }
        let (types, args) = (result_types.iter().map(|&it| it.into()), self.context.types());
        let places: Vec<_> = parts::listed(types, |place| place);
        if places.len() > MAX_RESULTS {
            return Err(over_limit(MAX_RESULTS, "results, where a complex one counts as two"));
        }
        for (result, part) in places {
            let (nodes, dtype, swapped) = nodes[result];
            self.store(nodes[part], dtype, swapped);
        }
        let (stages, last) = Whole {
            map: self.map,
            inputs: &self.inputs,
            reductions: &self.reductions,
            views: &self.views,
            products: &self.products,
            arguments: parts::imaginary(args, self.context.args.len()),
        }
        .cut();
        Ok(Plan { prologue: self.prologue, stages, last, result_types, warnings: self.warnings })
    }

    fn source(&self, span: Span) -> String {
        shortened(self.context.graph.source(span))
    }

    fn variable(&mut self, name: &str, span: Span) -> Result<Value> {
        let Context { args, positions, .. } = self.context;
        let Some(&position) = positions.get(&normalised(name)) else {
            let constant = constant(name).ok_or_else(|| self.unknown_variable(name, span))?;
            return Ok(Value::constant(constant));
        };
        let (ty, is_swapped) = (args[position].1, self.context.rules.storage.is_swapped(position));
        let first = self.argument(position, ty, is_swapped, span);
        if !ty.is_complex() {
            return Ok(first);
        }
        let second =
            self.argument(parts::imaginary(self.context.types(), position), ty, is_swapped, span);
        Ok(self.pair([first, second]))
    }

    /// The [part](parts) at this position, of an argument of this type.
    fn argument(&mut self, position: usize, ty: ArgType, is_swapped: bool, span: Span) -> Value {
        let example = match ty {
            ArgType::Bool => Number::Bool(true),
            ArgType::Int => Number::Int(1),
            ArgType::Float | ArgType::Complex => Number::Float(1.0),
            ArgType::Array(whole) => {
                self.inputs.push((position, span));
                let input = self.load(whole.part(), is_swapped);
                let dtype = if whole.is_complex() { whole.part() } else { whole };
                let (input, dtype) = match self.compute {
                    Compute::Widened(wide) if dtype.is_float() && dtype.size() < wide.size() => {
                        (self.map.op(Op::Cast(wide, Rounding::NearestEven), &[input]), wide)
                    }
                    _ => (input, dtype),
                };
                return Value::Typed(self.settled(input, dtype), dtype);
            }
        };
        Value::Weak(self.step(Step::Argument(position), example), Rounding::NearestEven)
    }

    fn unknown_variable(&self, name: &str, span: Span) -> Error {
        let (Context { graph, args, .. }, shown) = (self.context, shortened(name));
        let error = Error::new(ErrorKind::Name, format!("`{shown}` has no value"));
        if functions::find(name).is_some() {
            return error.with_help(format!("to call the function, write `{shown}(...)`"));
        }
        if name == "e" {
            return error.with_help("give it one, or write `exp(1)` for Euler's number");
        }
        // An argument that the expression never mentions is the likeliest to be meant.
        let used: HashSet<_> = graph.variables().collect();
        let (idle, busy): (Vec<_>, Vec<_>) =
            args.iter().map(|arg| arg.0).partition(|arg| !used.contains(arg));
        let error = match idle[..] {
            [only] => error.with_help(format!("`{}` is given but not used", shortened(only))),
            _ => error,
        };
        let earlier =
            graph.bindings.iter().filter(|binding| binding.range().end <= span.range().start);
        let defined = earlier.map(|&binding| graph.source(binding));
        let built_in = CONSTANTS.map(|constant| constant.0).into_iter().chain(["True", "False"]);
        error.suggesting(name, idle.into_iter().chain(defined).chain(busy).chain(built_in))
    }

    fn step(&mut self, step: Step, example: Number) -> Weak {
        self.prologue.steps.push(step);
        Weak::Step(self.prologue.steps.len() - 1, example)
    }

    /// The type that values of `dtype` are computed in.
    fn working(&self, dtype: DType) -> DType {
        match (self.compute, dtype) {
            (Compute::Auto, DType::F16 | DType::Bf16) => DType::F32,
            _ => dtype,
        }
    }

    /// `op` on the operands, each converted to `dtype`.
    fn op(&mut self, op: Op, dtype: DType, operands: &[Mention]) -> Result<Value> {
        let nodes = operands.iter().map(|&operand| self.convert(operand, dtype));
        let nodes = nodes.collect::<Result<SmallVec<[_; 3]>>>()?;
        let result = op.result_type(dtype).expect("the table of functions matches the operations");
        Ok(Value::Typed(self.map.op(op, &nodes), result))
    }

    fn truth(&mut self, operand: Mention) -> Result<NodeId> {
        self.cast(operand, DType::Bool, Rounding::NearestEven)
    }

    /// A cast that is written out. Between equal float types it still makes a NaN canonical.
    fn cast(&mut self, operand: Mention, to: DType, mode: Rounding) -> Result<NodeId> {
        let node = match operand.0 {
            Value::Typed(node, from) if from == to && !to.is_float() => node,
            Value::Typed(node, from) if self.working(from) != from && self.working(to) != to => {
                self.cast_to_16_bits(node, to, mode)
            }
            Value::Typed(node, _) => self.map.op(Op::Cast(to, mode), &[node]),
            Value::Weak(weak, _) => self.give_type(weak, Conversion::Cast(to, mode), operand.1)?,
            Value::Complex(..) => return Err(self.not_real(operand)),
        };
        Ok(self.widened(node, to))
    }

    /// The conversion that promotion implies.
    fn convert(&mut self, operand: Mention, to: DType) -> Result<NodeId> {
        let to = self.working(to);
        match operand.0 {
            Value::Typed(node, from) if self.working(from) == to => Ok(node),
            Value::Typed(node, _) => Ok(self.map.op(Op::Cast(to, Rounding::NearestEven), &[node])),
            Value::Weak(weak, mode) => self.meet(weak, mode, to, operand.1),
            Value::Complex(..) => Err(self.not_real(operand)),
        }
    }

    /// Rounds a weak number to the type of an operand that it meets.
    fn meet(&mut self, weak: Weak, mode: Rounding, dtype: DType, span: Span) -> Result<NodeId> {
        let conversion = match mode {
            Rounding::NearestEven => Conversion::Meeting(dtype),
            _ => Conversion::Cast(dtype, mode),
        };
        self.give_type(weak, conversion, span)
    }

    fn give_type(&mut self, weak: Weak, conversion: Conversion, span: Span) -> Result<NodeId> {
        let text = self.source(span);
        match weak {
            Weak::Constant(number) => {
                let bits = conversion.apply(number).map_err(|error| error.at(span))?;
                let warning = conversion.warning(number, &text, span);
                self.warnings
                    .extend(warning.filter(|new| self.warned.insert(new.message().into())));
                Ok(self.map.constant(conversion.dtype(), bits))
            }
            Weak::Step(step, _) => {
                Ok(*self.scalars.entry((step, conversion)).or_insert_with(|| {
                    self.prologue.parameters.push(Parameter { step, conversion, text, span });
                    self.map.scalar(conversion.dtype())
                }))
            }
        }
    }
}
