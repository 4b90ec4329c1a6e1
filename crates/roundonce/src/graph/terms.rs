//! The terms of a graph.

use super::functions::{Function, Rule, dtype_named};
use super::keywords::Keyword;
use crate::error::Span;
use crate::{DType, Number};
use roundonce_core::Rounding;
use smallvec::SmallVec;

/// An index into [`Graph::terms`].
pub type TermId = usize;

/// An expression without types or statements: a name is the term that it was given.
#[derive(Clone, Default)]
pub struct Graph {
    pub(crate) terms: Vec<Term>,
    pub(crate) results: Vec<TermId>,
    /// What messages quote: the source, or a description of a graph that had none.
    pub(crate) text: Box<str>,
    /// Where each term is in the text.
    pub(crate) spans: Vec<Span>,
    /// The name that each statement of the text defines.
    pub(crate) bindings: Vec<Span>,
}

/// One value of an expression.
#[derive(Clone)]
pub enum Term {
    /// A weak number.
    Number(Number),
    /// A name as it was first spelt.
    Variable(Box<str>),
    /// A function or an operator, applied.
    Call(Call),
}

/// A function with its operands and keywords.
#[derive(Clone)]
pub struct Call {
    /// What is called.
    pub function: &'static Function,
    /// The function's name or the operator's symbol, as it was written.
    pub written: &'static str,
    pub(crate) name: Span,
    /// Each with the text that stands for it here.
    pub(crate) operands: SmallVec<[(TermId, Span); 3]>,
    pub(crate) keywords: Vec<(Keyword, Argument, Span)>,
}

/// What a call is given for an operand or a keyword.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A value of the graph.
    Term(TermId),
    /// A literal.
    Number(Number),
    /// An element type.
    DType(DType),
    /// The name of an axis, a rounding mode or a type.
    Text(Box<str>),
    /// Python's `None`.
    None,
    /// The `...` of a subscript.
    Ellipsis,
    /// The start, the stop and the step of a slice.
    Slice(Box<[Self; 3]>),
    /// Several of the others.
    Tuple(Vec<Self>),
}

impl Graph {
    /// Each comes after its operands.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The terms that are its results.
    pub fn results(&self) -> &[TermId] {
        &self.results
    }

    /// The terms that are calls.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.terms.iter().filter_map(|it| if let Term::Call(call) = it { Some(call) } else { None })
    }

    /// The same graph, in which `change` may have [set](Call::set) the keywords of each call.
    pub fn with_keywords(&self, mut change: impl FnMut(&mut Call)) -> Self {
        let mut terms = self.terms.clone();
        for term in &mut terms {
            if let Term::Call(call) = term {
                change(call);
            }
        }
        Self { terms, results: self.results.clone(), ..Self::default() }
    }

    /// The variables that only say how to rearrange or how many results there are, as `n` does in `x[:n - 1]`.
    pub fn counts(&self) -> impl Iterator<Item = &str> {
        const AS_VALUE: u8 = 1;
        const AS_COUNT: u8 = 2;
        let mut uses = vec![0; self.terms.len()];
        self.results.iter().for_each(|&result| uses[result] = AS_VALUE);
        for (id, term) in self.terms.iter().enumerate().rev() {
            let (Term::Call(call), own) = (term, uses[id]) else { continue };
            call.operands().for_each(|operand| uses[operand] |= own);
            call.keyword_terms().for_each(|term| uses[term] |= AS_COUNT);
        }
        self.terms.iter().zip(uses).filter_map(|(term, uses)| match term {
            Term::Variable(name) if uses == AS_COUNT => Some(&**name),
            _ => None,
        })
    }

    /// Whether the variable `name`, in the shape that it is given, is broadcast against something that depends on
    /// one of the `others`. That holds in `x*f32(s)`, but not in `x*s[:, None]`.
    pub fn broadcasts(&self, name: &str, others: &[&str]) -> bool {
        let (mut has_its_shape, mut has_others) = (Vec::new(), Vec::new());
        self.terms.iter().any(|term| {
            let (shape, other) = match term {
                Term::Number(_) => (false, false),
                Term::Variable(it) => (**it == *name, others.contains(&&**it)),
                Term::Call(call) => {
                    let any = |marks: &[bool]| call.operands().any(|operand| marks[operand]);
                    let reshapes = call.function.rearranges() || call.function.combines_terms();
                    (!reshapes && any(&has_its_shape), any(&has_others))
                }
            };
            has_its_shape.push(shape);
            has_others.push(other);
            shape && other
        })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.terms
            .iter()
            .filter_map(|it| if let Term::Variable(name) = it { Some(&**name) } else { None })
    }

    pub(crate) fn source(&self, span: Span) -> &str {
        &self.text[span.range()]
    }
}

impl Call {
    /// The terms that it computes from. That of a keyword which [is one](Keyword::is_operand) is the last.
    pub fn operands(&self) -> impl Iterator<Item = TermId> {
        self.operands.iter().map(|operand| operand.0)
    }

    /// The keywords that it was given, with a literal in the place of each constant.
    pub fn keywords(&self) -> impl Iterator<Item = (Keyword, &Argument)> {
        self.keywords.iter().map(|(keyword, value, _)| (*keyword, value))
    }

    /// The terms among the values of its keywords.
    pub(crate) fn keyword_terms(&self) -> impl Iterator<Item = TermId> {
        let items = self.keywords().flat_map(|it| it.1.items());
        let parts = items
            .flat_map(|it| if let Argument::Slice(parts) = it { &parts[..] } else { it.items() });
        parts.filter_map(|it| if let Argument::Term(term) = it { Some(*term) } else { None })
    }

    /// The value of a keyword, if it was given.
    pub fn get(&self, keyword: Keyword) -> Option<&Argument> {
        self.keywords().find(|it| it.0 == keyword).map(|it| it.1)
    }

    /// Gives a keyword another value, of a form that it takes.
    pub fn set(&mut self, keyword: Keyword, value: Argument) {
        self.keywords.retain(|it| it.0 != keyword);
        self.keywords.push((keyword, value, self.name));
    }

    /// Whether it is a `dot` without an axis, whose operands must then have one rank.
    pub fn is_bare_dot(&self) -> bool {
        self.function.name() == "dot" && self.get(Keyword::Axis).is_none()
    }

    pub(crate) fn rule(&self) -> Rule {
        self.function.rule
    }

    pub(crate) fn rounding(&self) -> Option<Rounding> {
        let Argument::Text(mode) = self.get(Keyword::Rounding)? else { return None };
        Rounding::from_name(mode)
    }

    pub(crate) fn dtype(&self) -> Option<DType> {
        match self.get(Keyword::DType)? {
            Argument::DType(dtype) => Some(*dtype),
            Argument::Text(name) => dtype_named(name),
            _ => None,
        }
    }
}

impl Argument {
    /// The items of a tuple, or else itself alone.
    pub fn items(&self) -> &[Self] {
        if let Self::Tuple(items) = self { items } else { std::slice::from_ref(self) }
    }
}
