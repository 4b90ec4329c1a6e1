//! Gives each term its type, and builds the plan that computes it.

use super::functions::{self, OnBools, OnIntegers, Rule};
use super::prologue::{self, Parameter, Prologue, Step, Weak};
use super::weak::{self, Conversion};
use super::{Call, Program, TermKind, literal, promote};
use crate::error::{Span, shortened};
use crate::plan::{Input, Map, NodeId, Plan};
use crate::{ArgType, DType, Error, ErrorKind, Number, Result, Warning};
use roundonce_core::Rounding;
use roundonce_ir::Op;
use smallvec::SmallVec;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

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
    compute: Option<DType>,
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
    let context = Context { program, args, positions, fused };
    let plain = Planner::new(&context, None).finish(None)?;
    match compute {
        Some(_) => Planner::new(&context, compute).finish(Some(&plain.map.result_types)),
        None => Ok(plain),
    }
}

struct Context<'a> {
    program: &'a Program,
    args: &'a [(&'a str, ArgType)],
    positions: HashMap<&'a str, usize>,
    fused: bool,
}

struct Planner<'a> {
    context: &'a Context<'a>,
    compute: Option<DType>,
    map: Map,
    /// The argument and first use of each of the map's inputs.
    inputs: Vec<(usize, Span)>,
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
            let node = self.convert(result, dtype)?;
            self.map.results.push(node);
            self.map.result_types.push(dtype);
        }
        let inputs = self.inputs.into_iter().zip(self.map.dependents());
        Ok(Plan {
            inputs: inputs.map(|((arg, span), results)| Input { arg, span, results }).collect(),
            map: Arc::new(self.map),
            prologue: self.prologue,
            warnings: self.warnings,
        })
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
                let input = Value::Typed(self.map.input(dtype), dtype);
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

    fn call(&mut self, call: &Call, operands: &[Operand], span: Span) -> Result<Value> {
        let rule = call.function.rule;
        if let Rule::Elementwise(_, OnIntegers::Only(help), _) = rule
            && common(operands).is_float()
        {
            return Err(self.refusal(call, operands).with_help(help));
        }
        let weak = operands.iter().map(|operand| match operand.0 {
            Value::Weak(weak) if weak::stays_weak(rule) => Some(weak),
            _ => None,
        });
        if let Some(operands) = weak.collect() {
            return self.weak_call(rule, call.rounding, operands, span);
        }
        match rule {
            Rule::Elementwise(op, on_integers, on_bools) => {
                self.elementwise(call, op, on_integers, on_bools, operands)
            }
            Rule::Compare(op) => self.compare(op, operands),
            Rule::Logical(op) => {
                let truths = operands.iter().map(|&operand| self.truth(operand));
                let truths = truths.collect::<Result<SmallVec<[_; 2]>>>()?;
                Ok(Value::Typed(self.map.op(op, &truths), DType::Bool))
            }
            Rule::Identity => Ok(operands[0].0),
            Rule::Square => self.square(operands[0], bool_as_i8(common(operands))),
            Rule::Power => self.power(call, operands),
            Rule::Where => {
                let (condition, dtype) = (self.truth(operands[0])?, common(&operands[1..]));
                let (then, otherwise) =
                    (self.convert(operands[1], dtype)?, self.convert(operands[2], dtype)?);
                Ok(Value::Typed(self.map.op(Op::Select, &[condition, then, otherwise]), dtype))
            }
            Rule::Cast(dtype) => {
                let usual =
                    if dtype.is_float() { Rounding::NearestEven } else { Rounding::TowardZero };
                let node = self.cast(operands[0], dtype, call.rounding.unwrap_or(usual))?;
                Ok(Value::Typed(node, dtype))
            }
            Rule::Bitcast => self.bitcast(operands[0], call.dtype.expect("the parser checked")),
        }
    }

    fn refusal(&self, call: &Call, operands: &[Operand]) -> Error {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty().to_string()).collect();
        let message = format!("`{}` does not take {}", self.source(call.name), types.join(" and "));
        Error::new(ErrorKind::Type, message).at(call.name)
    }

    fn weak_call(
        &mut self,
        rule: Rule,
        rounding: Option<Rounding>,
        operands: Box<[Weak]>,
        span: Span,
    ) -> Result<Value> {
        let examples: SmallVec<[_; 3]> = operands.iter().map(|weak| weak.example()).collect();
        let rule = match rule {
            Rule::Elementwise(Op::MulAdd, integers, bools) if self.context.fused => {
                Rule::Elementwise(Op::FMA, integers, bools)
            }
            _ => rule,
        };
        let result = weak::apply(rule, rounding, &examples)?;
        if operands.iter().all(|weak| matches!(weak, Weak::Constant(_))) {
            return Ok(Value::Weak(Weak::Constant(result)));
        }
        let is_float = matches!(result, Number::Float(_));
        // A stand-in of 1 keeps a chain of steps from overflowing on made-up values.
        let example = match result {
            Number::Bool(_) => Number::Bool(true),
            Number::Int(_) => Number::Int(1),
            Number::Float(_) => Number::Float(1.0),
        };
        Ok(self.step(Step::Apply { rule, rounding, operands, is_float, span }, example))
    }

    fn elementwise(
        &mut self,
        call: &Call,
        op: Op,
        on_integers: OnIntegers,
        on_bools: OnBools,
        operands: &[Operand],
    ) -> Result<Value> {
        let dtype = match (common(operands), on_bools) {
            (DType::Bool, OnBools::AsI8) => DType::I8,
            (DType::Bool, OnBools::AsF16) => DType::F16,
            (DType::Bool, OnBools::Instead(op)) => return self.op(op, DType::Bool, operands),
            (DType::Bool, OnBools::Kept) => return Ok(operands[0].0),
            (DType::Bool, OnBools::Refused(help)) => {
                return Err(self.refusal(call, operands).with_help(help));
            }
            (dtype, _) => dtype,
        };
        let float_op = functions::rounded(op, call.rounding);
        match on_integers {
            _ if dtype.is_float() => self.op(float_op, dtype, operands),
            OnIntegers::Same | OnIntegers::Only(_) => self.op(op, dtype, operands),
            OnIntegers::AsF64 => self.op(float_op, DType::F64, operands),
            OnIntegers::AsSmallestFloat => self.op(
                float_op,
                promote::smallest_float(operands.iter().map(Operand::ty)),
                operands,
            ),
            OnIntegers::Unchanged => Ok(operands[0].0),
            // Comparing it with itself keeps the operand, and so its shape.
            OnIntegers::Always(value) => {
                let op = if value { Op::Eq } else { Op::Ne };
                self.op(op, dtype, &[operands[0]; 2])
            }
            OnIntegers::BelowZero => self.against_zero(Op::Lt, operands[0]),
            OnIntegers::ProductThenSum => {
                let product = self.op(Op::MUL, dtype, &operands[..2])?;
                self.op(Op::ADD, dtype, &[Operand(product, call.name), operands[2]])
            }
        }
    }

    fn against_zero(&mut self, op: Op, operand: Operand) -> Result<Value> {
        let zero = Operand(Value::Weak(Weak::Constant(Number::Int(0))), operand.1);
        self.op(op, common(&[operand]), &[operand, zero])
    }

    fn compare(&mut self, op: Op, operands: &[Operand]) -> Result<Value> {
        let (dtype, types) = (common(operands), [0, 1].map(|side| common(&operands[side..=side])));
        let Some(side) = types
            .iter()
            .position(|ty| ty.is_signed())
            .filter(|side| dtype == DType::F64 && types[1 - side] == DType::U64)
        else {
            return self.op(op, dtype, operands);
        };
        // A negative operand is below every u64, and any other is a u64 itself.
        let negative = Operand(self.against_zero(Op::Lt, operands[side])?, operands[side].1);
        let negative = self.truth(negative)?;
        let if_negative = roundonce_ir::evaluate(op, DType::U64, &[side as u64, 1 - side as u64]);
        let if_negative = self.map.constant(DType::Bool, if_negative);
        let otherwise = Operand(self.op(op, DType::U64, operands)?, operands[side].1);
        let otherwise = self.truth(otherwise)?;
        Ok(Value::Typed(self.map.op(Op::Select, &[negative, if_negative, otherwise]), DType::Bool))
    }

    fn square(&mut self, base: Operand, dtype: DType) -> Result<Value> {
        let base = self.convert(base, dtype)?;
        Ok(Value::Typed(self.map.op(Op::MUL, &[base, base]), dtype))
    }

    fn power(&mut self, call: &Call, operands: &[Operand]) -> Result<Value> {
        let dtype = bool_as_i8(common(operands));
        match operands[1].0 {
            Value::Weak(Weak::Constant(two)) if weak::is_two(two) => {
                self.square(operands[0], dtype)
            }
            Value::Weak(Weak::Constant(Number::Int(..0))) if dtype.is_integer() => {
                Err(prologue::negative_power())
            }
            _ if dtype.is_integer() => self.op(Op::Pow, dtype, operands),
            _ => {
                let message = format!("powers in {dtype} other than `x**2` are not built yet");
                let error = Error::new(ErrorKind::Unsupported, message).at(call.name);
                Err(error.with_help("write products, a quotient or `sqrt(x)`"))
            }
        }
    }

    fn bitcast(&mut self, operand: Operand, to: DType) -> Result<Value> {
        let from = if operand.ty() == ArgType::Int { to.unsigned() } else { common(&[operand]) };
        if from.bits() != to.bits() {
            let (has, needs) = (from.bits(), to.bits());
            let message =
                format!("`bitcast` cannot make {to} ({needs} bits) from {from} ({has} bits)");
            let error = Error::new(ErrorKind::Type, message);
            return Err(error.with_help(match self.compute {
                Some(_) => "`compute` has widened the inputs; cast the value back first".into(),
                None => format!("to convert the value, write `{to}(...)`"),
            }));
        }
        self.op(Op::Bitcast(to), from, &[operand])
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

fn bool_as_i8(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I8 } else { dtype }
}
