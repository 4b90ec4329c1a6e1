//! The one way to make a graph.

use super::functions::{self, Function, Rule};
use super::keywords::Keyword;
use super::names::normalised;
use super::terms::{Argument, Call, Graph, Term, TermId};
use crate::error::{Span, shortened};
use crate::{Error, ErrorKind, Number, Result};
use roundonce_core::Rounding;
use smallvec::SmallVec;
use std::collections::HashMap;

pub(crate) const MAX_TERMS: usize = 100_000;
const MAX_VARIABLES: usize = 10_000;
pub(crate) const MAX_RESULTS: usize = 128;

/// Adds terms to a graph, and checks the form of each call.
#[derive(Default)]
pub struct Builder {
    graph: Graph,
    /// By their normalised names.
    variables: HashMap<Box<str>, TermId>,
}

/// One argument of a call, and where it is written.
pub(crate) struct Given<'a> {
    pub(crate) keyword: Option<(&'a str, Span)>,
    pub(crate) value: Argument,
    pub(crate) span: Span,
}

pub(crate) fn over_limit(limit: usize, what: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("the expression is over the limit of {limit} {what}"))
}

impl Builder {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// The variable of this name, which is the same term each time.
    pub fn variable(&mut self, name: &str) -> Result<Argument> {
        self.variable_at(name, Span::default()).map(Argument::Term)
    }

    /// Calls the function or the operator of this name, with arguments as Python would pass them.
    pub fn call<'a>(
        &mut self,
        name: &str,
        positional: impl IntoIterator<Item = Argument>,
        keywords: impl IntoIterator<Item = (&'a str, Argument)>,
    ) -> Result<Argument> {
        let span = Span::default();
        let positional = positional.into_iter().map(|value| Given { keyword: None, value, span });
        let mut given = Vec::from_iter(positional);
        let function = functions::lookup(name, given.len())?;
        let named = |(name, value)| Given { keyword: Some((name, span)), value, span };
        given.extend(keywords.into_iter().map(named));
        self.call_at(function, span, given, span).map(Argument::Term)
    }

    /// The graph of these results.
    pub fn finish(mut self, results: impl IntoIterator<Item = Argument>) -> Result<Graph> {
        for result in results {
            let term = self.value(&result, Span::default())?;
            self.graph.results.push(term);
        }
        match self.graph.results.len() {
            0 => Err(Error::new(ErrorKind::Type, "the expression has no result")),
            1..=MAX_RESULTS => Ok(self.graph),
            _ => Err(over_limit(MAX_RESULTS, "results")),
        }
    }

    pub(crate) fn variable_at(&mut self, name: &str, span: Span) -> Result<TermId> {
        let normal = normalised(name);
        if let Some(&term) = self.variables.get(&*normal) {
            return Ok(term);
        }
        if self.variables.len() == MAX_VARIABLES {
            return Err(over_limit(MAX_VARIABLES, "variables").at(span));
        }
        let term = self.push(Term::Variable(name.into()), span)?;
        self.variables.insert(normal.into(), term);
        Ok(term)
    }

    /// Binds the arguments to the function's operands and keywords.
    pub(crate) fn call_at<'a>(
        &mut self,
        (function, written): (&'static Function, &'static str),
        name: Span,
        given: impl IntoIterator<Item = Given<'a>>,
        span: Span,
    ) -> Result<TermId> {
        let mut call =
            Call { function, written, name, operands: SmallVec::new(), keywords: Vec::new() };
        let (arity, mut positional) = (function.operands().count(), 0_usize);
        for Given { keyword, value, span } in given {
            let (keyword, at) = match keyword {
                Some((keyword, at)) => {
                    (function.keyword(keyword, written).map_err(|it| it.at(at))?, at)
                }
                // As in NumPy, the subscripts come before the operands.
                None if positional == 0
                    && matches!(value, Argument::Text(_))
                    && function.keywords().contains(&Keyword::Subscripts) =>
                {
                    (Keyword::Subscripts, span)
                }
                None => {
                    positional += 1;
                    if positional <= arity {
                        // No lower limit is the same as the value itself.
                        if let (Rule::Clip, Argument::None, Some(&own)) =
                            (function.rule, &value, call.operands.first())
                        {
                            match positional {
                                2 => call.operands.push(own),
                                _ => {
                                    (call.function, call.written) = functions::lookup("maximum", 2)?
                                }
                            }
                            continue;
                        }
                        let is_tuple =
                            matches!(&value, Argument::Tuple(items) if !items.is_empty());
                        if function.takes_tuple() && !is_tuple {
                            let message =
                                format!("`{written}` takes a tuple, as in `{written}((a, b))`");
                            return Err(Error::new(ErrorKind::Type, message).at(span));
                        }
                        let items = if function.takes_tuple() {
                            value.items()
                        } else {
                            std::slice::from_ref(&value)
                        };
                        for item in items {
                            call.operands.push((self.value(item, span)?, span));
                        }
                        continue;
                    }
                    match function.positional_keywords().get(positional - arity - 1) {
                        Some(&keyword) => (keyword, span),
                        // Text here is a forgotten keyword, and anything else an operand too many.
                        None => {
                            self.value(&value, span)?;
                            continue;
                        }
                    }
                }
            };
            if call.get(keyword).is_some() {
                let message = format!("`{}` is given twice", keyword.name());
                return Err(Error::new(ErrorKind::Syntax, message).at(at));
            }
            if function.contracts()
                && value == Argument::None
                && matches!(keyword, Keyword::Add | Keyword::DType)
            {
                continue;
            }
            let value = self.with_literals(value)?;
            keyword.check(&value, &call, at == span).map_err(|error| error.at(span))?;
            call.keywords.push((keyword, value, span));
        }
        if let Some((_, last, span)) = call.keywords.iter_mut().find(|it| it.0.is_operand()) {
            call.operands
                .push((self.value(&std::mem::replace(last, Argument::None), *span)?, *span));
        }
        let is_missing = |keyword: &&Keyword| call.get(**keyword).is_none();
        let message = if let Some(missing) = function.required_keywords().iter().find(is_missing) {
            let arguments = match missing {
                Keyword::Subscripts => format!("{}, a, b", missing.example()),
                _ => format!("x, {}", missing.example()),
            };
            format!("`{written}` needs `{}`, as in `{written}({arguments})`", missing.name())
        } else if !(arity..=arity + function.positional_keywords().len()).contains(&positional) {
            let plural = if arity == 1 { "" } else { "s" };
            let noun = if call.get(Keyword::Subscripts).is_some() { "operand" } else { "argument" };
            format!("`{written}` takes {arity} {noun}{plural}, not {positional}")
        } else {
            return self.push(Term::Call(call), span);
        };
        Err(Error::new(ErrorKind::Type, message).at(span))
    }

    /// The term of an argument that must be a value.
    pub(crate) fn value(&mut self, argument: &Argument, span: Span) -> Result<TermId> {
        let refuse = |message: String| Error::new(ErrorKind::Syntax, message).at(span);
        Err(match argument {
            &Argument::Term(term) if term < self.graph.terms.len() => return Ok(term),
            &Argument::Number(number) => return self.push(Term::Number(number), span),
            Argument::Text(mode) if Rounding::from_name(mode).is_some() => {
                refuse(format!("expected a value, found `\"{mode}\"`"))
                    .with_help(format!("write `rounding=\"{mode}\"`"))
            }
            Argument::Text(text) => {
                refuse(format!("expected a value, found `\"{}\"`", shortened(text)))
            }
            Argument::None => refuse("expected a value, found `None`".into()),
            Argument::Tuple(items) if items.is_empty() => {
                refuse("expected a value, found `()`".into())
            }
            Argument::Tuple(_) => refuse("a tuple can only be the whole result".into())
                .with_help("a decimal point is written `.`"),
            _ => {
                refuse("expected a value: an array, a number or what is computed from them".into())
            }
        })
    }

    /// The argument, with each number and each negated number as a literal.
    fn with_literals(&self, argument: Argument) -> Result<Argument> {
        let literal = |term: TermId| match self.graph.terms.get(term)? {
            Term::Number(number) => Some(*number),
            Term::Call(call) if call.function.name() == "negative" => {
                let Term::Number(Number::Int(value)) = self.graph.terms[call.operands[0].0] else {
                    return None;
                };
                value.checked_neg().map(Number::Int)
            }
            _ => None,
        };
        Ok(match argument {
            Argument::Term(term) if term >= self.graph.terms.len() => {
                return Err(Error::new(ErrorKind::Value, "a term belongs to another graph"));
            }
            Argument::Term(term) => literal(term).map_or(argument, Argument::Number),
            Argument::Tuple(items) => Argument::Tuple(
                items.into_iter().map(|it| self.with_literals(it)).collect::<Result<_>>()?,
            ),
            Argument::Slice(parts) => {
                let [start, stop, step] = parts.map(|part| self.with_literals(part));
                Argument::Slice([start?, stop?, step?].into())
            }
            other => other,
        })
    }

    fn push(&mut self, term: Term, span: Span) -> Result<TermId> {
        if self.graph.terms.len() == MAX_TERMS {
            return Err(over_limit(MAX_TERMS, "operations, numbers and variables").at(span));
        }
        self.graph.terms.push(term);
        self.graph.spans.push(span);
        Ok(self.graph.terms.len() - 1)
    }
}

/// Goes on from a graph, whose terms keep their numbers.
impl From<&Graph> for Builder {
    fn from(graph: &Graph) -> Self {
        let variables = graph.terms.iter().zip(0..).filter_map(|(term, id)| match term {
            Term::Variable(name) => Some((normalised(name).into(), id)),
            _ => None,
        });
        let (terms, spans) = (graph.terms.clone(), graph.spans.clone());
        Self { variables: variables.collect(), graph: Graph { terms, spans, ..Graph::default() } }
    }
}
