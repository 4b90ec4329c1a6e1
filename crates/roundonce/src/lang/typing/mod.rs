//! Gives each term its type, and builds the plan that computes it.

mod calls;
mod reductions;
mod storage;

pub use storage::Storage;

use super::prologue::{Parameter, Prologue, Step, Weak};
use super::weak::Conversion;
use super::{Program, TermKind, functions, literal, promote};
use crate::error::{Span, shortened};
use crate::plan::{Map, NodeId, Plan, Reduction, Whole};
use crate::{ArgType, DType, Error, ErrorKind, Number, Options, Result, Warning};
use roundonce_core::Rounding;
use roundonce_ir::Op;
use smallvec::SmallVec;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
enum Value {
    Typed(NodeId, DType),
    Weak(Weak),
}

/// A value, and the text that stands for it where it is used.
#[derive(Clone, Copy)]
struct Operand(Value, Span);

impl Operand {
    fn ty(&self) -> ArgType {
        match self.0 {
            Value::Typed(_, dtype) => ArgType::Array(dtype),
            Value::Weak(weak) => weak.example().arg_type(),
        }
    }
}

fn common(operands: &[Operand]) -> DType {
    promote::common(operands.iter().map(Operand::ty))
}

/// Plans `program`. `fused` says whether `mul_add` rounds once.
pub(crate) fn plan(
    program: &Program,
    args: &[(&str, ArgType)],
    options: &Options,
    fused: bool,
) -> Result<Plan> {
    let mut positions = HashMap::with_capacity(args.len());
    for (position, (name, _)) in args.iter().enumerate() {
        if positions.insert(*name, position).is_some() {
            return Err(Error::new(
                ErrorKind::Name,
                format!("`{}` is given twice", shortened(name)),
            ));
        }
    }
    let mut context = Context { program, args, positions, fused, storage: &Storage::default() };
    let plain = Planner::new(&context, None).finish(None)?;
    if options.compute.is_none() && options.storage == *context.storage {
        return Ok(plain);
    }
    context.storage = &options.storage;
    Planner::new(&context, options.compute).finish(Some(&plain.last.map.result_types))
}

struct Context<'a> {
    program: &'a Program,
    args: &'a [(&'a str, ArgType)],
    positions: HashMap<&'a str, usize>,
    fused: bool,
    storage: &'a Storage,
}

struct Planner<'a> {
    context: &'a Context<'a>,
    compute: Option<DType>,
    map: Map,
    /// The argument and first use of each of the map's inputs.
    inputs: Vec<(usize, Span)>,
    reductions: Vec<(Reduction, Span)>,
    prologue: Prologue,
    scalars: HashMap<(usize, Conversion), NodeId>,
    warnings: Vec<Warning>,
    warned: HashSet<String>,
}

impl<'a> Planner<'a> {
    fn new(context: &'a Context<'a>, compute: Option<DType>) -> Self {
        Self {
            context,
            compute,
            map: Map::default(),
            inputs: Vec::new(),
            reductions: Vec::new(),
            prologue: Prologue::default(),
            scalars: HashMap::new(),
            warnings: Vec::new(),
            warned: HashSet::new(),
        }
    }

    /// Plans every term, and casts the results to `result_types` if those are given.
    fn finish(mut self, result_types: Option<&[DType]>) -> Result<Plan> {
        let program = self.context.program;
        let mut values = Vec::with_capacity(program.terms.len());
        for term in &program.terms {
            let value = match &term.kind {
                TermKind::Number(number) => Ok(Value::Weak(Weak::Constant(*number))),
                TermKind::Variable => self.variable(term.span),
                TermKind::Call(call) => {
                    let operand = |&(term, span): &(usize, Span)| Operand(values[term], span);
                    let operands: SmallVec<[_; 3]> = call.operands.iter().map(operand).collect();
                    self.call(call, &operands, term.span)
                }
            };
            values.push(value.map_err(|error| error.at(term.span))?);
        }
        for (index, &term) in program.results.iter().enumerate() {
            let result = Operand(values[term], program.terms[term].span);
            let dtype = result_types.map_or_else(|| common(&[result]), |types| types[index]);
            let typed = Operand(Value::Typed(self.convert(result, dtype)?, dtype), result.1);
            let (stored, swapped) =
                *self.context.storage.results.get(index).unwrap_or(&(dtype, false));
            let node = match stored.is_float() {
                true => self.convert(typed, stored)?,
                false => self.cast(typed, stored, Rounding::TowardZero)?,
            };
            self.store(node, stored, swapped);
        }
        let (inputs, reductions, arguments) =
            (&self.inputs, &self.reductions, self.context.args.len());
        let (stages, last) = Whole { map: self.map, inputs, reductions, arguments }.cut();
        Ok(Plan { prologue: self.prologue, stages, last, warnings: self.warnings })
    }

    fn source(&self, span: Span) -> String {
        shortened(self.context.program.source(span))
    }

    fn variable(&mut self, span: Span) -> Result<Value> {
        let Context { program, args, positions, .. } = self.context;
        let name = program.source(span);
        let Some(&position) = positions.get(name) else {
            let constant = literal::constant(name).ok_or_else(|| self.unknown_variable(span))?;
            return Ok(Value::Weak(Weak::Constant(constant)));
        };
        let example = match args[position].1 {
            ArgType::Bool => Number::Bool(true),
            ArgType::Int => Number::Int(1),
            ArgType::Float => Number::Float(1.0),
            ArgType::Array(dtype) => {
                self.inputs.push((position, span));
                let input = Value::Typed(self.load(position, dtype), dtype);
                return match self.compute {
                    Some(wide) if dtype.is_float() && dtype.size() < wide.size() => {
                        Ok(Value::Typed(self.convert(Operand(input, span), wide)?, wide))
                    }
                    _ => Ok(input),
                };
            }
        };
        Ok(self.step(Step::Argument(position), example))
    }

    fn unknown_variable(&self, span: Span) -> Error {
        let Context { program, args, .. } = self.context;
        let (name, shown) = (program.source(span), self.source(span));
        let error = Error::new(ErrorKind::Name, format!("`{shown}` has no value"));
        if functions::find(name).is_some() {
            return error.with_help(format!("to call the function, write `{shown}(...)`"));
        }
        // An argument that the expression never mentions is the likeliest to be meant.
        let used: HashSet<_> = program.variables.iter().map(|&span| program.source(span)).collect();
        let (idle, busy): (Vec<_>, Vec<_>) =
            args.iter().map(|arg| arg.0).partition(|arg| !used.contains(arg));
        let error = match idle[..] {
            [only] => error.with_help(format!("`{}` is given but not used", shortened(only))),
            _ => error,
        };
        let earlier =
            program.bindings.iter().filter(|binding| binding.range().end <= span.range().start);
        let defined = earlier.map(|&binding| program.source(binding));
        let built_in =
            literal::CONSTANTS.map(|constant| constant.0).into_iter().chain(["True", "False"]);
        error.suggesting(name, idle.into_iter().chain(defined).chain(busy).chain(built_in))
    }

    fn step(&mut self, step: Step, example: Number) -> Value {
        self.prologue.steps.push(step);
        Value::Weak(Weak::Step(self.prologue.steps.len() - 1, example))
    }

    /// `op` on the operands, each converted to `dtype`.
    fn op(&mut self, op: Op, dtype: DType, operands: &[Operand]) -> Result<Value> {
        let nodes = operands.iter().map(|&operand| self.convert(operand, dtype));
        let nodes = nodes.collect::<Result<SmallVec<[_; 3]>>>()?;
        let result = op.result_type(dtype).expect("the table of functions matches the operations");
        Ok(Value::Typed(self.map.op(op, &nodes), result))
    }

    fn truth(&mut self, operand: Operand) -> Result<NodeId> {
        self.cast(operand, DType::Bool, Rounding::NearestEven)
    }

    /// A cast that is written out. Between equal float types it still makes a NaN canonical.
    fn cast(&mut self, operand: Operand, to: DType, mode: Rounding) -> Result<NodeId> {
        match operand.0 {
            Value::Typed(node, from) if from == to && !to.is_float() => Ok(node),
            Value::Typed(node, _) => Ok(self.map.op(Op::Cast(to, mode), &[node])),
            Value::Weak(weak) => self.give_type(weak, Conversion::Cast(to, mode), operand.1),
        }
    }

    /// The conversion that promotion implies.
    fn convert(&mut self, operand: Operand, to: DType) -> Result<NodeId> {
        match operand.0 {
            Value::Typed(node, from) if from == to => Ok(node),
            Value::Typed(..) => self.cast(operand, to, Rounding::NearestEven),
            Value::Weak(weak) => self.give_type(weak, Conversion::Meeting(to), operand.1),
        }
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
