//! The expression language: text to a [`Program`], and a program with argument types to a plan.

mod functions;
mod lexer;
pub(crate) mod literal;
mod parser;
mod prologue;
mod promote;
mod typing;
pub(crate) mod weak;

pub(crate) use parser::parse;
pub(crate) use prologue::Prologue;
pub use promote::promote;
pub use typing::Storage;
pub(crate) use typing::plan;

use crate::error::Span;
use crate::{DType, Number};
use functions::{Function, Rule};
use roundonce_core::Rounding;
use smallvec::SmallVec;

/// An index into [`Program::terms`].
type TermId = usize;

/// An expression without types. Statements are gone: a name is the term that it was given.
pub(crate) struct Program {
    pub(crate) text: Box<str>,
    /// The first use of each name that no statement defines.
    pub(crate) variables: Vec<Span>,
    /// The name that each statement defines.
    bindings: Vec<Span>,
    /// Each term comes after its operands.
    terms: Vec<Term>,
    pub(crate) results: Vec<TermId>,
}

impl Program {
    pub(crate) fn source(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub(crate) fn has_reduction(&self) -> bool {
        let reduces = |call: &Call| matches!(call.function.rule, Rule::Reduce(_));
        self.terms.iter().any(|term| matches!(&term.kind, TermKind::Call(call) if reduces(call)))
    }
}

struct Term {
    kind: TermKind,
    span: Span,
}

enum TermKind {
    Number(Number),
    /// Its name is its text.
    Variable,
    Call(Call),
}

/// A function or an operator, applied.
struct Call {
    function: &'static Function,
    /// The function's name or the operator's symbol.
    name: Span,
    operands: SmallVec<[(TermId, Span); 3]>,
    rounding: Option<Rounding>,
    /// The type that `bitcast` or a reduction names.
    dtype: Option<DType>,
    /// If they are given, a reduction's axes, or `None` for all.
    axes: Option<Option<Box<[i64]>>>,
    keepdims: Option<bool>,
}

impl Call {
    fn new(function: &'static Function, name: Span) -> Self {
        Self {
            function,
            name,
            operands: SmallVec::new(),
            rounding: None,
            dtype: None,
            axes: None,
            keepdims: None,
        }
    }
}

/// The type of this name, ours or NumPy's.
pub(crate) fn dtype_named(name: &str) -> Option<DType> {
    match functions::find(name)?.rule {
        Rule::Cast(dtype) => Some(dtype),
        _ => None,
    }
}
