//! `exact(formula)`: the terms of the formula become steps that are not rounded.

use super::{Mention, Planner, Value, float8};
use crate::error::Span;
use crate::graph::functions::{Parts, Rearranger, Rule};
use crate::graph::{Call, Graph, Term, TermId};
use crate::plan::prologue::{self, Weak};
use crate::plan::weak::{self, Conversion};
use crate::plan::{Node, NodeId, promote};
use crate::{ArgType, DType, Error, ErrorKind, Number, Result};
use roundonce_core::Format;
use roundonce_ir::exact::{Exact, Excess, OnNumbers, Step, StepId};
use roundonce_ir::{Op, evaluate};
use smallvec::SmallVec;
use std::collections::{BTreeSet, HashMap};

const MAX_STEPS: usize = 2000;
const TAKEN: &str = "it takes `+ - * /`, `fma`, constant whole powers, `abs`, `minimum`, `maximum`, `where` \
    and comparisons, with one `sqrt` outermost";

/// The operands of a call that would be steps of a formula that it is in, or `None` if it can be none itself.
fn inner_operands(call: &Call) -> Option<impl Iterator<Item = TermId>> {
    use Op::*;
    let count = match call.rule() {
        _ if call.rounding().is_some() => return None,
        Rule::Power => 1,
        Rule::Elementwise(
            Add(_) | Sub(_) | Mul(_) | Div(_) | Sqrt(_) | Fma(_) | MulAdd | Neg | Abs | Min | Max
            | And | Or | Xor | Not,
            ..,
        )
        | Rule::Compare(_)
        | Rule::Logical(_)
        | Rule::Identity
        | Rule::Square
        | Rule::Where
        | Rule::Clip => usize::MAX,
        _ => return None,
    };
    Some(call.operands().take(count))
}

/// For each term, whether it is a call that only formulas use. Such a term has no rounded value.
pub(super) fn unrounded(graph: &Graph) -> Vec<bool> {
    let count = graph.terms.len();
    let (mut in_formula, mut is_rounded) = (vec![false; count], vec![false; count]);
    graph.results.iter().for_each(|&result| is_rounded[result] = true);
    for (id, term) in graph.terms.iter().enumerate().rev() {
        let Term::Call(call) = term else {
            is_rounded[id] = true;
            continue;
        };
        let inner = inner_operands(call).filter(|_| in_formula[id]).map(Iterator::count);
        is_rounded[id] |= inner.is_none();
        let is_exact = matches!(call.rule(), Rule::Exact);
        for (place, operand) in call.operands().enumerate() {
            let is_inner = is_exact || inner.is_some_and(|count| place < count);
            in_formula[operand] |= is_inner;
            is_rounded[operand] |= !is_exact && (is_rounded[id] || !is_inner);
        }
        call.keyword_terms().for_each(|term| is_rounded[term] = true);
    }
    is_rounded.into_iter().map(|it| !it).collect()
}

/// The first call that keeps a term from being a variable or a number, or a view, part or cast of one.
fn first_computation(graph: &Graph, term: TermId) -> Option<&Call> {
    let (mut pending, mut seen) = (vec![term], BTreeSet::new());
    while let Some(term) = pending.pop() {
        let Term::Call(call) = &graph.terms[term] else { continue };
        let count = match call.rule() {
            Rule::Rearrange(Rearranger::Concatenate) => usize::MAX,
            Rule::Rearrange(how) if how != Rearranger::Diff => 1,
            Rule::Cast(_) | Rule::Complex(Parts::Real | Parts::Imaginary) => 1,
            // A negative number is written as a call.
            Rule::Elementwise(Op::Neg, ..)
                if matches!(graph.terms[call.operands[0].0], Term::Number(_)) =>
            {
                0
            }
            _ => return Some(call),
        };
        pending.extend(call.operands().take(count).filter(|&it| seen.insert(it)));
    }
    None
}

/// A term of a formula, and the types that its own is promoted from.
#[derive(Clone)]
struct Piece {
    step: StepId,
    types: SmallVec<[ArgType; 2]>,
}

#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    operands: Vec<Mention>,
}

impl Draft {
    fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn constant(&mut self, value: f64) -> StepId {
        self.push(Step::Constant(value.to_bits()))
    }

    fn binary(&mut self, op: Op, a: StepId, b: StepId) -> StepId {
        self.push(Step::Binary(op, [a, b]))
    }

    fn number(&mut self, step: StepId) -> StepId {
        if !self.steps[step].is_truth() {
            return step;
        }
        let [one, zero] = [1.0, 0.0].map(|value| self.constant(value));
        self.push(Step::Select([step, one, zero]))
    }

    fn truth(&mut self, step: StepId) -> StepId {
        if self.steps[step].is_truth() {
            return step;
        }
        let zero = self.constant(0.0);
        self.binary(Op::Ne, step, zero)
    }

    fn leaf(&mut self, leaf: Mention) -> StepId {
        let Value::Weak(Weak::Constant(number), _) = leaf.0 else {
            self.operands.push(leaf);
            let (index, is_uniform) = (self.operands.len() - 1, matches!(leaf.0, Value::Weak(..)));
            return self.push(Step::Operand { index, is_uniform });
        };
        match number {
            Number::Int(value) if !weak::holds(DType::F64, value) => {
                let fields = [-1 << 86, (1 << 86) - (1 << 43), (1 << 43) - 1];
                let [a, b, c] =
                    fields.map(|mask| self.constant(weak::to_f64(Number::Int(value & mask))));
                let upper = self.binary(Op::ADD, a, b);
                self.binary(Op::ADD, upper, c)
            }
            _ => self.constant(weak::to_f64(number)),
        }
    }

    fn quotient(&mut self, a: StepId, b: StepId) -> StepId {
        let format = Format::F64;
        match self.steps[b] {
            // The reciprocal of a normal power of two is exact.
            Step::Constant(bits)
                if bits & format.fraction_mask() == 0
                    && (1..format.infinity()).contains(&(bits & format.magnitude_mask())) =>
            {
                let inverse =
                    self.push(Step::Constant(evaluate(Op::DIV, DType::F64, &[format.one(), bits])));
                self.binary(Op::MUL, a, inverse)
            }
            _ => self.binary(Op::DIV, a, b),
        }
    }

    fn power(&mut self, base: StepId, exponent: i128) -> StepId {
        let Some(top) = exponent.unsigned_abs().checked_ilog2() else { return self.constant(1.0) };
        let power = (0..top).rev().fold(base, |power, bit| {
            let square = self.binary(Op::MUL, power, power);
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                self.binary(Op::MUL, square, base)
            } else {
                square
            }
        });
        if exponent > 0 {
            return power;
        }
        let one = self.constant(1.0);
        self.binary(Op::DIV, one, power)
    }

    /// A call that has [inner operands](inner_operands), and is no root.
    fn call(&mut self, rule: Rule, operands: &[StepId], exponent: i128) -> StepId {
        use Op::*;
        if let Rule::Logical(op) | Rule::Elementwise(op @ (And | Or | Xor | Not), ..) = rule {
            let truths = Vec::from_iter(operands.iter().map(|&it| self.truth(it)));
            return self.push(if op == Not {
                Step::Unary(op, truths[0])
            } else {
                Step::Binary(op, [truths[0], truths[1]])
            });
        }
        let is_where = matches!(rule, Rule::Where);
        let convert =
            |(at, &step)| if is_where && at == 0 { self.truth(step) } else { self.number(step) };
        match (rule, &Vec::from_iter(operands.iter().enumerate().map(convert))[..]) {
            (Rule::Where, &[condition, yes, no]) => self.push(Step::Select([condition, yes, no])),
            (Rule::Square, &[x]) => self.power(x, 2),
            (Rule::Power, &[x]) => self.power(x, exponent),
            (Rule::Clip, &[x, low, high]) => {
                let raised = self.binary(Max, x, low);
                self.binary(Min, raised, high)
            }
            (_, &[a, b, c]) => {
                let product = self.binary(Op::MUL, a, b);
                self.binary(Op::ADD, product, c)
            }
            (Rule::Elementwise(Div(_), ..), &[a, b]) => self.quotient(a, b),
            (Rule::Elementwise(op, ..) | Rule::Compare(op), &[a, b]) => self.binary(op, a, b),
            (Rule::Elementwise(op, ..), &[x]) => self.push(Step::Unary(op, x)),
            (_, operands) => operands[0],
        }
    }
}

fn refusal(call: &Call, why: &str) -> Error {
    Error::new(ErrorKind::Type, format!("`exact` does not take `{}`{why}", call.written))
        .at(call.name)
}

impl Planner<'_> {
    /// The value of a call of `exact`. In a graph of the language's own, which has a `caller`, any other term is a leaf.
    pub(super) fn exact(
        &mut self,
        graph: &Graph,
        call: &Call,
        caller: Option<Span>,
        span: Span,
    ) -> Result<Value> {
        let (mut root, mut is_rooted) = (call.operands[0].0, false);
        if let Term::Call(outer) = &graph.terms[root]
            && let (Rule::Elementwise(Op::Sqrt(_), ..), None) = (outer.rule(), outer.rounding())
        {
            (root, is_rooted) = (outer.operands[0].0, true);
        }
        let (mut pending, mut terms) = (vec![root], BTreeSet::new());
        while let Some(term) = pending.pop() {
            if let (true, Term::Call(call)) = (terms.insert(term), &graph.terms[term]) {
                pending.extend(inner_operands(call).into_iter().flatten());
            }
        }
        let (mut draft, mut pieces) = (Draft::default(), HashMap::new());
        for term in terms {
            let piece = match &graph.terms[term] {
                Term::Call(call) if inner_operands(call).is_some() => {
                    self.piece(&mut draft, call, &pieces)?
                }
                _ => {
                    if let Some(call) = first_computation(graph, term).filter(|_| caller.is_none())
                    {
                        return Err(match call.rounding() {
                            Some(_) => refusal(call, " with `rounding`"),
                            None if inner_operands(call).is_some() => {
                                refusal(call, " inside a view or a cast")
                                    .with_help("apply those to the variables")
                            }
                            None => refusal(call, "").with_help(TAKEN),
                        });
                    }
                    let leaf = Mention(self.values[term], caller.unwrap_or(graph.spans[term]));
                    if leaf.ty().is_complex() {
                        return Err(self.not_real(leaf));
                    }
                    Piece { step: draft.leaf(leaf), types: SmallVec::from_elem(leaf.ty(), 1) }
                }
            };
            pieces.insert(term, piece);
            if draft.steps.len() > MAX_STEPS {
                return Err(limit(format!("{MAX_STEPS} operations and operands")));
            }
        }
        let Piece { step, types } = &pieces[&root];
        let is_number = is_rooted || call.dtype().is_some();
        let last = if is_number { draft.number(*step) } else { *step };
        // A step such as `x**1` adds none, so the value may not be the last yet.
        if last + 1 < draft.steps.len() {
            draft.push(draft.steps[last]);
        }
        let formula = Exact { steps: draft.steps, is_rooted };
        let dtype = match (call.dtype(), promote::common(types.iter().copied())) {
            (Some(dtype), _) if !dtype.is_float() => {
                return Err(Error::new(
                    ErrorKind::Type,
                    format!("`exact` gives a float, not {dtype}"),
                ));
            }
            (Some(dtype), _) => dtype,
            _ if formula.gives_truth() => DType::Bool,
            (_, dtype) if dtype.is_float8() => float8::decoded_type(types.iter().copied()),
            (_, dtype) => Some(dtype).filter(|it| it.is_float()).unwrap_or(DType::F64),
        };
        // The code needs an operand.
        let mut operands = draft.operands;
        operands.extend(operands.is_empty().then_some(Mention(Value::constant(0.0.into()), span)));
        let weak = operands
            .iter()
            .map(|it| if let Value::Weak(weak, _) = it.0 { Some(weak) } else { None });
        if let Some(operands) =
            weak.collect::<Option<Box<[_]>>>().filter(|_| call.dtype().is_none())
        {
            return self.weak_formula(formula, operands, span);
        }
        let nodes = operands
            .iter()
            .map(|&it| self.exact_operand(it))
            .collect::<Result<SmallVec<[_; 3]>>>()?;
        check(&formula, &Vec::from_iter(nodes.iter().map(|&node| self.type_of(node))))?;
        Ok(Value::Typed(
            self.map.push(Node::Exact(formula.into(), self.working(dtype), nodes)),
            dtype,
        ))
    }

    fn piece(
        &mut self,
        draft: &mut Draft,
        call: &Call,
        pieces: &HashMap<TermId, Piece>,
    ) -> Result<Piece> {
        let operands =
            Vec::from_iter(inner_operands(call).into_iter().flatten().map(|it| &pieces[&it]));
        let is_truth = |it: &&Piece| promote::common(it.types.iter().copied()) == DType::Bool;
        let exponent = match call.rule() {
            Rule::Elementwise(Op::Sqrt(_), ..) => {
                return Err(refusal(call, " here")
                    .with_help("one `sqrt` may be outermost, as in `exact(sqrt(x*x + y*y))`"));
            }
            Rule::Elementwise(Op::And | Op::Or | Op::Xor | Op::Not, ..)
                if !operands.iter().all(is_truth) =>
            {
                return Err(refusal(call, " of numbers")
                    .with_help("it joins comparisons, and a power is written `**`"));
            }
            Rule::Power => whole_constant(self.values[call.operands[1].0]).ok_or_else(|| {
                refusal(call, " with an exponent that is not a constant whole number")
            })?,
            _ => 0,
        };
        let step =
            draft.call(call.rule(), &Vec::from_iter(operands.iter().map(|it| it.step)), exponent);
        let mut types = SmallVec::new();
        let values = operands.iter().skip(usize::from(matches!(call.rule(), Rule::Where)));
        for &ty in values.flat_map(|it| &it.types).filter(|_| !draft.steps[step].is_truth()) {
            types.extend((!types.contains(&ty)).then_some(ty));
        }
        if let Rule::Elementwise(
            Op::Add(_) | Op::Sub(_) | Op::Neg | Op::Div(_) | Op::Fma(_) | Op::MulAdd,
            ..,
        ) = call.rule()
        {
            // Arithmetic on truth values gives numbers.
            types.extend((!types.contains(&ArgType::Int)).then_some(ArgType::Int));
        }
        types.extend(types.is_empty().then_some(ArgType::Bool));
        Ok(Piece { step, types })
    }

    /// An operand in the narrowest type that is known to hold it.
    fn exact_operand(&mut self, operand: Mention) -> Result<NodeId> {
        Ok(match operand.0 {
            Value::Typed(codes, from) if from.is_float8() => {
                let decoded = self.decoded(codes, from, DType::F32);
                self.exact_operand(Mention(decoded, operand.1))?
            }
            Value::Typed(node, dtype) if dtype.is_float() => self.unwidened(node).0,
            Value::Weak(weak, _) => {
                self.give_type(weak, Conversion::Meeting(type_for(weak)), operand.1)?
            }
            _ => self.convert(operand, super::common(&[operand]))?,
        })
    }

    fn weak_formula(&mut self, formula: Exact, operands: Box<[Weak]>, span: Span) -> Result<Value> {
        let types = Vec::from_iter(operands.iter().map(|&it| type_for(it)));
        check(&formula, &types)?;
        let example = if formula.gives_truth() { Number::Bool(true) } else { Number::Float(1.0) };
        let formula = OnNumbers::new(formula, types);
        let weak = match operands.iter().all(|it| matches!(it, Weak::Constant(_))) {
            true => Weak::Constant(prologue::exactly(&formula, &operands, &[])?),
            false => self.step(prologue::Step::Exact(formula.into(), operands, span), example),
        };
        Ok(Value::Weak(weak, Default::default()))
    }
}

/// The whole number that a value is, if it is a constant one.
pub(super) fn whole_constant(value: Value) -> Option<i128> {
    let Value::Weak(Weak::Constant(number), _) = value else { return None };
    let Number::Float(float) = number else {
        return if let Number::Int(whole) = number { Some(whole) } else { None };
    };
    let whole =
        evaluate(Op::Cast(DType::I32, Default::default()), DType::F64, &[float.to_bits()]) as i32;
    let back = weak::to_f64(whole.into()).to_bits();
    (evaluate(Op::Eq, DType::F64, &[back, float.to_bits()]) == 1).then_some(whole.into())
}

fn type_for(weak: Weak) -> DType {
    promote::common([weak.example().arg_type()].into_iter())
}

fn limit(what: String) -> Error {
    Error::new(ErrorKind::Limit, format!("the formula is over the limit of {what}"))
}

fn check(formula: &Exact, types: &[DType]) -> Result<()> {
    formula.check(types).map_err(|excess| match excess {
        Excess::Degree => limit(format!("degree {}", Exact::MAX_DEGREE)).with_help(
            "that counts for its numerator and its denominator, once it is one fraction",
        ),
        Excess::Digits => limit(format!(
            "{} bits in the exact values that it needs at once",
            32 * Exact::MAX_DIGITS
        )),
    })
}
