//! Gives each term its type, and builds the plan that computes it.

mod calls;
mod comparisons;
mod composite;
mod narrowing;
mod products;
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
use super::promote;
use super::reduction::Reduction;
use super::stage::Plan;
use super::view::View;
use super::weak::Conversion;
use crate::error::{Span, shortened};
use crate::graph::{CONSTANTS, Graph, Term, constant, functions, normalised};
use crate::{ArgType, Compute, DType, Error, ErrorKind, Number, Result, Warning};
use narrowing::Narrowing;
use roundonce_core::Rounding;
use roundonce_ir::Op;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
enum Value {
    /// A node, and the type that the language gives it. The node has the [working](Planner::working) type.
    Typed(NodeId, DType),
    /// A number, and the mode of the operation that gave it, which its rounding to a type keeps.
    Weak(Weak, Rounding),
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
        for (term, &span) in graph.terms.iter().zip(&graph.spans) {
            let value = match term {
                Term::Number(number) => Ok(Value::constant(*number)),
                Term::Variable(name) => self.variable(name, span),
                Term::Call(call) => {
                    let operand = |&(term, span): &(usize, Span)| Mention(self.values[term], span);
                    let operands: SmallVec<[_; 3]> = call.operands.iter().map(operand).collect();
                    let value = self.call(call, &operands, span);
                    value.map(|value| self.conclude(call, &operands, value))
                }
            };
            self.values.push(value.map_err(|error| error.at(span))?);
        }
        Ok(graph
            .results
            .iter()
            .map(|&term| Mention(self.values[term], graph.spans[term]))
            .collect())
    }

    fn result_types(mut self) -> Result<Vec<DType>> {
        Ok(self.results()?.into_iter().map(|result| common(&[result])).collect())
    }

    /// The plan, whose results have the types that they come out with unless `result_types` are given.
    fn finish(mut self, result_types: Option<Vec<DType>>) -> Result<Plan> {
        for (index, result) in self.results()?.into_iter().enumerate() {
            let dtype =
                result_types.as_ref().map_or_else(|| common(&[result]), |types| types[index]);
            let (stored, swapped) =
                *self.context.rules.storage.results.get(index).unwrap_or(&(dtype, false));
            let node = self.result(result, dtype, stored)?;
            self.store(node, stored, swapped);
        }
        let (inputs, reductions, arguments) =
            (&self.inputs, &self.reductions, self.context.args.len());
        let (stages, last) = Whole {
            map: self.map,
            inputs,
            reductions,
            views: &self.views,
            products: &self.products,
            arguments,
        }
        .cut();
        Ok(Plan { prologue: self.prologue, stages, last, warnings: self.warnings })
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
        let example = match args[position].1 {
            ArgType::Bool => Number::Bool(true),
            ArgType::Int => Number::Int(1),
            ArgType::Float => Number::Float(1.0),
            ArgType::Array(dtype) => {
                self.inputs.push((position, span));
                let input = self.load(position, dtype);
                let (input, dtype) = match self.compute {
                    Compute::Widened(wide) if dtype.is_float() && dtype.size() < wide.size() => {
                        (self.map.op(Op::Cast(wide, Rounding::NearestEven), &[input]), wide)
                    }
                    _ => (input, dtype),
                };
                return Ok(Value::Typed(self.settled(input, dtype), dtype));
            }
        };
        Ok(Value::Weak(self.step(Step::Argument(position), example), Rounding::NearestEven))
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
