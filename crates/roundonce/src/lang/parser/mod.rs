//! Tokens to a flat list of terms, by operator precedence.
//!
//! Pending operators live in a vector, so no input can overflow the thread's stack.

mod arguments;
mod operators;
mod reductions;

use super::functions;
use super::lexer::{Lexer, Token};
use super::{Call, Program, Term, TermId, TermKind};
use crate::error::{Span, shortened};
use crate::plan::ResultSet;
use crate::{Error, ErrorKind, Number, Result};
use operators::{Precedence, infix, prefix};
use std::collections::HashMap;

const MAX_BYTES: usize = 4 << 20;
const MAX_TERMS: usize = 100_000;
const MAX_NESTING: usize = 10_000;
const MAX_VARIABLES: usize = 10_000;

/// An open parenthesis, or the statement itself.
struct Group {
    /// The parenthesis, with the function's name if it is a call.
    opening: Span,
    call: Option<Call>,
    first_operand: usize,
    first_operator: usize,
    comma: Option<Span>,
}

struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Span,
    terms: Vec<Term>,
    variables: Vec<Span>,
    bindings: Vec<Span>,
    names: HashMap<&'a str, TermId>,
    /// Each with the text that stands for it here, parentheses included.
    operands: Vec<(TermId, Span)>,
    operators: Vec<(Precedence, Call)>,
    groups: Vec<Group>,
}

pub(crate) fn parse(text: &str) -> Result<Program> {
    if text.len() > MAX_BYTES {
        return Err(over_limit(MAX_BYTES, "bytes"));
    }
    let mut lexer = Lexer::new(text);
    let (token, span) = lexer.next()?;
    let mut parser = Parser {
        text,
        lexer,
        token,
        span,
        terms: Vec::new(),
        variables: Vec::new(),
        bindings: Vec::new(),
        names: HashMap::new(),
        operands: Vec::new(),
        operators: Vec::new(),
        groups: Vec::new(),
    };
    let results = parser.statements()?;
    let Parser { variables, bindings, terms, .. } = parser;
    Ok(Program { text: text.into(), variables, bindings, terms, results })
}

fn over_limit(limit: usize, what: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("the expression is over the limit of {limit} {what}"))
}

fn syntax(message: impl Into<String>, span: Span) -> Error {
    Error::new(ErrorKind::Syntax, message).at(span)
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Span> {
        let passed = self.span;
        (self.token, self.span) = self.lexer.next()?;
        Ok(passed)
    }

    fn source(&self, span: Span) -> String {
        shortened(&self.text[span.range()])
    }

    fn expected(&self, what: &str) -> Error {
        let found = match self.token {
            Token::End => "the end of the expression".into(),
            Token::Separator if self.source(self.span) != ";" => "the end of the line".into(),
            _ => format!("`{}`", self.source(self.span)),
        };
        syntax(format!("expected {what}, found {found}"), self.span)
    }

    fn at_end_of_statement(&self) -> bool {
        matches!(self.token, Token::Separator | Token::End)
    }

    fn skip_separators(&mut self) -> Result<()> {
        while self.token == Token::Separator {
            self.advance()?;
        }
        Ok(())
    }

    /// Takes `name =`, if that comes next.
    fn binding(&mut self) -> Result<Option<(&'a str, Span)>> {
        let Token::Name(name) = self.token else { return Ok(None) };
        if self.lexer.clone().next()?.0 != Token::Symbol("=") {
            return Ok(None);
        }
        let span = self.advance()?;
        self.advance()?;
        Ok(Some((name, span)))
    }

    fn statements(&mut self) -> Result<Vec<TermId>> {
        self.skip_separators()?;
        if self.token == Token::End {
            return Err(syntax("the expression is empty", self.span));
        }
        loop {
            let target = self.binding()?;
            let comma = self.statement()?;
            let values = std::mem::take(&mut self.operands);
            let whole = values[0].1.to(values[values.len() - 1].1);
            self.skip_separators()?;
            let Some((name, span)) = target else {
                if self.token != Token::End {
                    let help = "name it, as in `x = ...`, or put parentheses around a long line";
                    return Err(syntax("this value is never used", whole).with_help(help));
                }
                if values.len() > ResultSet::CAPACITY {
                    return Err(over_limit(ResultSet::CAPACITY, "results").at(whole));
                }
                return Ok(values.into_iter().map(|(term, _)| term).collect());
            };
            if let Some(comma) = comma {
                let error = syntax("a name holds one value, not a tuple", comma);
                return Err(match self.source(whole).replacen(',', ".", 1) {
                    fixed if fixed.parse::<Number>().is_ok() => {
                        error.with_help(format!("write `{fixed}`"))
                    }
                    _ => error.with_help("give each value a statement of its own"),
                });
            }
            if matches!(name, "True" | "False") {
                return Err(syntax(format!("`{name}` cannot be assigned to"), span));
            }
            if self.token == Token::End {
                let help = format!("end with `; {}`, or write `==` to compare", shortened(name));
                return Err(syntax("the expression has no result", span).with_help(help));
            }
            self.names.insert(name, values[0].0);
            self.bindings.push(span);
        }
    }

    /// Leaves the statement's values in `operands`, and gives the first comma of a tuple.
    fn statement(&mut self) -> Result<Option<Span>> {
        self.open(self.span, None)?;
        loop {
            self.operand()?;
            while self.token == Token::Symbol(")") {
                self.close()?;
            }
            match self.token {
                Token::Symbol(",") => {
                    self.reduce_while(|_| true)?;
                    let comma = self.advance()?;
                    self.group().comma.get_or_insert(comma);
                }
                Token::Symbol(symbol) if infix(symbol).is_some() => {
                    self.infix_operator(symbol)?;
                    continue;
                }
                Token::Symbol("=") => {
                    return Err(self.expected("an operator").with_help("write `==` to compare"));
                }
                Token::Separator | Token::End => {}
                _ => return Err(self.expected("an operator").with_help("a product needs its `*`")),
            }
            if self.at_end_of_statement() {
                self.reduce_while(|_| true)?;
                let group = self.groups.pop().expect("the statement's group is open");
                return match self.groups.is_empty() {
                    true => Ok(group.comma),
                    false => Err(syntax("this `(` is never closed", group.opening)),
                };
            }
        }
    }

    fn group(&mut self) -> &mut Group {
        self.groups.last_mut().expect("the statement's group is open")
    }

    fn open(&mut self, opening: Span, call: Option<Call>) -> Result<()> {
        if self.groups.len() > MAX_NESTING {
            return Err(over_limit(MAX_NESTING, "nested parentheses").at(opening));
        }
        let (first_operand, first_operator) = (self.operands.len(), self.operators.len());
        self.groups.push(Group { opening, call, first_operand, first_operator, comma: None });
        Ok(())
    }

    /// Takes prefix operators and opening parentheses, then one value or keyword argument. After a
    /// trailing comma or in an empty call, it stops at the `)`.
    fn operand(&mut self) -> Result<()> {
        loop {
            let pending = self.operators.len();
            let group = self.group();
            let (starts_item, in_call) = (pending == group.first_operator, group.call.is_some());
            let may_close = starts_item && (in_call || group.comma.is_some());
            if starts_item && in_call && self.special_argument()? {
                return match self.token {
                    Token::Symbol("," | ")") | Token::End => Ok(()),
                    _ => Err(self.expected("`,` or `)`")),
                };
            }
            match self.token {
                Token::Number(number) => {
                    let span = self.advance()?;
                    return self.push(TermKind::Number(number), span);
                }
                Token::Name(name) => {
                    let span = self.advance()?;
                    if self.token != Token::Symbol("(") {
                        return self.name(name, span);
                    }
                    let function = functions::lookup(name).map_err(|error| error.at(span))?;
                    let opening = span.to(self.advance()?);
                    self.open(opening, Some(Call::new(function, span)))?;
                }
                Token::Symbol("(") => {
                    let opening = self.advance()?;
                    self.open(opening, None)?;
                }
                Token::Symbol(")") if may_close => return Ok(()),
                Token::Symbol(symbol) => {
                    let name = prefix(symbol).ok_or_else(|| self.expected("a value"))?;
                    self.operator(Precedence::Prefix, name)?;
                }
                _ => return Err(self.expected("a value")),
            }
        }
    }

    fn name(&mut self, name: &'a str, span: Span) -> Result<()> {
        if let "True" | "False" = name {
            return self.push(TermKind::Number(Number::Bool(name == "True")), span);
        }
        if let Some(&term) = self.names.get(name) {
            self.operands.push((term, span));
            return Ok(());
        }
        if self.variables.len() == MAX_VARIABLES {
            return Err(over_limit(MAX_VARIABLES, "variables").at(span));
        }
        self.names.insert(name, self.terms.len());
        self.variables.push(span);
        self.push(TermKind::Variable, span)
    }

    fn check_size(&self) -> Result<()> {
        match self.terms.len() + self.operators.len() < MAX_TERMS {
            true => Ok(()),
            false => Err(over_limit(MAX_TERMS, "operations, numbers and variables").at(self.span)),
        }
    }

    fn push(&mut self, kind: TermKind, span: Span) -> Result<()> {
        self.check_size()?;
        self.operands.push((self.terms.len(), span));
        self.terms.push(Term { kind, span });
        Ok(())
    }

    fn operator(&mut self, precedence: Precedence, name: &str) -> Result<()> {
        self.check_size()?;
        let call = Call::new(functions::lookup(name)?, self.advance()?);
        self.operators.push((precedence, call));
        Ok(())
    }

    fn infix_operator(&mut self, symbol: &str) -> Result<()> {
        let (precedence, name) = infix(symbol).expect("the caller checked");
        let left_to_right = !matches!(precedence, Precedence::Comparison | Precedence::Power);
        self.reduce_while(|pending| {
            pending > precedence || (pending == precedence && left_to_right)
        })?;
        if precedence == Precedence::Comparison
            && self.operators.len() > self.group().first_operator
        {
            let help = "put each in parentheses and join them: `(a < b) & (b < c)`";
            return Err(syntax("comparisons cannot be chained", self.span).with_help(help));
        }
        self.operator(precedence, name)
    }

    fn reduce_while(&mut self, binds_tighter: impl Fn(Precedence) -> bool) -> Result<()> {
        while self.operators.len() > self.group().first_operator
            && let Some((_, call)) = self.operators.pop_if(|(pending, _)| binds_tighter(*pending))
        {
            let span = call.name;
            self.apply(call, span)?;
        }
        Ok(())
    }

    /// Replaces the call's operands with its result.
    fn apply(&mut self, mut call: Call, mut span: Span) -> Result<()> {
        for (term, text) in self.operands.drain(self.operands.len() - call.function.rule.arity()..)
        {
            call.operands.push((term, text));
            span = span.to(text);
        }
        self.push(TermKind::Call(call), span)
    }

    fn close(&mut self) -> Result<()> {
        if self.groups.len() == 1 {
            return Err(syntax("this `)` closes nothing", self.span));
        }
        self.reduce_while(|_| true)?;
        let group = self.groups.pop().expect("the length was checked");
        let span = group.opening.to(self.advance()?);
        if let Some(call) = group.call {
            self.check_arity(&call, self.operands.len() - group.first_operand, span)?;
            return self.apply(call, span);
        }
        let is_whole_statement = self.groups.len() == 1
            && (group.first_operand, group.first_operator) == (0, 0)
            && self.at_end_of_statement();
        match group.comma {
            None => self.operands[group.first_operand].1 = span,
            Some(comma) if is_whole_statement => self.group().comma = Some(comma),
            Some(comma) => {
                let error = syntax("a tuple can only be the whole result", comma);
                return Err(error.with_help("a decimal point is written `.`"));
            }
        }
        Ok(())
    }
}
