//! Tokens to a graph, by operator precedence.
//!
//! Pending operators and open brackets live in vectors, so no input can overflow the thread's stack.

use super::lexer::{Lexer, Token};
use crate::error::{Span, shortened};
use crate::graph::functions::{self, Function};
use crate::graph::{Argument, Builder, Given, Graph, MAX_RESULTS, MAX_TERMS, TermId};
use crate::graph::{dtype_named, normalised, over_limit};
use crate::{Error, ErrorKind, Number, Result};
use std::borrow::Cow;
use std::collections::HashMap;

const MAX_BYTES: usize = 4 << 20;
const MAX_NESTING: usize = 10_000;

/// Python's order, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Prefix,
    Power,
}

fn infix(symbol: &str) -> Option<Precedence> {
    Some(match symbol {
        "<" | "<=" | ">" | ">=" | "==" | "!=" => Precedence::Comparison,
        "|" => Precedence::Or,
        "^" => Precedence::Xor,
        "&" => Precedence::And,
        "<<" | ">>" => Precedence::Shift,
        "+" | "-" => Precedence::Sum,
        "*" | "/" | "//" | "%" | "@" => Precedence::Product,
        "**" => Precedence::Power,
        _ => return None,
    })
}

/// An open parenthesis or bracket, or the statement itself.
struct Group<'a> {
    /// The parenthesis, with the function's name if it is a call.
    opening: Span,
    /// The function, its name as it is written, and where that is.
    call: Option<((&'static Function, &'static str), Span)>,
    first_operand: usize,
    first_operator: usize,
    comma: Option<Span>,
    /// The keyword of the argument that is being read.
    keyword: Option<(&'a str, Span)>,
    /// The colons so far in the item of a subscript that is being read.
    colons: usize,
}

impl Group<'_> {
    /// A subscript is a call whose first operand stands before the bracket.
    fn is_subscript(&self) -> bool {
        self.call.is_some_and(|call| call.0.1 == "[]")
    }
}

struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Span,
    builder: Builder,
    /// What the statements so far have named.
    names: HashMap<Cow<'a, str>, TermId>,
    bindings: Vec<Span>,
    /// Each with the text that stands for it here, parentheses included.
    operands: Vec<Given<'a>>,
    operators: Vec<(Precedence, &'static str, Span)>,
    groups: Vec<Group<'a>>,
}

pub(crate) fn parse(text: &str) -> Result<Graph> {
    if text.len() > MAX_BYTES {
        return Err(over_limit(MAX_BYTES, "bytes"));
    }
    let mut lexer = Lexer::new(text);
    let (token, span) = lexer.next()?;
    let (builder, names, bindings, operands, operators, groups) = Default::default();
    let mut parser =
        Parser { text, lexer, token, span, builder, names, bindings, operands, operators, groups };
    let results = parser.statements()?.into_iter().map(Argument::Term);
    Ok(Graph { text: text.into(), bindings: parser.bindings, ..parser.builder.finish(results)? })
}

fn syntax(message: impl Into<String>, span: Span) -> Error {
    Error::new(ErrorKind::Syntax, message).at(span)
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Span> {
        if self.operands.len() + self.operators.len() > MAX_TERMS {
            return Err(over_limit(MAX_TERMS, "operations, numbers and variables").at(self.span));
        }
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
            let whole = self.operands[0].span.to(self.operands[self.operands.len() - 1].span);
            let values = self.operands.drain(..).map(|it| self.builder.value(&it.value, it.span));
            let values = values.collect::<Result<Vec<_>>>()?;
            self.skip_separators()?;
            let Some((name, span)) = target else {
                if self.token != Token::End {
                    let help = "name it, as in `x = ...`, or put parentheses around a long line";
                    return Err(syntax("this value is never used", whole).with_help(help));
                }
                if values.len() > MAX_RESULTS {
                    return Err(over_limit(MAX_RESULTS, "results").at(whole));
                }
                return Ok(values);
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
            if matches!(name, "True" | "False" | "None") {
                return Err(syntax(format!("`{name}` cannot be assigned to"), span));
            }
            if self.token == Token::End {
                let help = format!("end with `; {}`, or write `==` to compare", shortened(name));
                return Err(syntax("the expression has no result", span).with_help(help));
            }
            self.names.insert(normalised(name), values[0]);
            self.bindings.push(span);
        }
    }

    /// Leaves the statement's values in `operands`, and gives the first comma of a tuple.
    fn statement(&mut self) -> Result<Option<Span>> {
        self.open(self.span, None)?;
        loop {
            self.operand()?;
            loop {
                match self.token {
                    Token::Symbol(")" | "]") => self.close()?,
                    Token::Symbol(".T") => {
                        let (name, last) = (self.advance()?, self.operands.len() - 1);
                        let span = self.operands[last].span.to(name);
                        self.apply(functions::lookup("transpose", 1)?, name, last, span)?;
                    }
                    _ => break,
                }
            }
            match self.token {
                Token::Symbol("[") => {
                    let opening = self.advance()?;
                    self.open(opening, Some((functions::lookup("[]", 1)?, opening)))?;
                    continue;
                }
                Token::Symbol(":")
                    if self.groups.last().is_some_and(|it| it.is_subscript() && it.colons < 2) =>
                {
                    self.reduce_while(|_| true)?;
                    self.group().colons += 1;
                    self.advance()?;
                    continue;
                }
                Token::Symbol(":") => return Err(self.expected("an operator")),
                Token::Symbol(",") => {
                    self.end_item()?;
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
                    false => Err(syntax(
                        format!("this `{}` is never closed", self.bracket(&group)),
                        group.opening,
                    )),
                };
            }
        }
    }

    fn group(&mut self) -> &mut Group<'a> {
        self.groups.last_mut().expect("the statement's group is open")
    }

    /// Whether the next argument of a call stands where `dtype` does.
    fn expects_type(&self) -> bool {
        let group = self.groups.last().expect("the statement's group is open");
        let given = self.operands.len() - group.first_operand;
        group.call.is_some_and(|((function, _), _)| {
            let place = given.checked_sub(function.operands().count());
            place
                .and_then(|it| function.positional_keywords().get(it))
                .is_some_and(|it| it.name() == "dtype")
        })
    }

    fn bracket(&self, group: &Group<'_>) -> &'a str {
        let end = group.opening.range().end;
        &self.text[end - 1..end]
    }

    fn open(
        &mut self,
        opening: Span,
        call: Option<((&'static Function, &'static str), Span)>,
    ) -> Result<()> {
        if self.groups.len() > MAX_NESTING {
            return Err(over_limit(MAX_NESTING, "nested parentheses").at(opening));
        }
        let (first_operand, first_operator) = (self.operands.len(), self.operators.len());
        let (comma, keyword) = (None, None);
        self.groups.push(Group {
            opening,
            call,
            first_operand,
            first_operator,
            comma,
            keyword,
            colons: 0,
        });
        Ok(())
    }

    /// Takes any keyword, prefix operators and opening parentheses, and then one value. After a
    /// trailing comma or in empty parentheses, it stops at the `)`.
    fn operand(&mut self) -> Result<()> {
        loop {
            let starts_item = self.operators.len() == self.group().first_operator;
            let is_subscript = starts_item && self.group().is_subscript();
            let has_colon = self.group().colons > 0;
            if starts_item && !is_subscript && self.group().call.is_some() {
                self.group().keyword = self.binding()?;
            }
            let keyword = self.group().keyword.filter(|_| starts_item).map(|it| it.0);
            let value = match self.token {
                Token::Number(number) => Argument::Number(number),
                Token::Text(text) => Argument::Text(text.into()),
                Token::Name("None") => Argument::None,
                Token::Symbol("...") if is_subscript => Argument::Ellipsis,
                // A part of a slice that is left out.
                Token::Symbol(next @ (":" | "," | "]"))
                    if is_subscript && (next == ":" || has_colon) =>
                {
                    self.push(Argument::None, self.span);
                    return Ok(());
                }
                Token::Name(truth @ ("True" | "False")) => {
                    Argument::Number((truth == "True").into())
                }
                Token::Name(name) if keyword == Some("dtype") => {
                    dtype_named(name).map_or_else(|| Argument::Text(name.into()), Argument::DType)
                }
                Token::Name(name)
                    if starts_item
                        && keyword.is_none()
                        && self.expects_type()
                        && dtype_named(name).is_some() =>
                {
                    Argument::DType(dtype_named(name).expect("it names one"))
                }
                Token::Name(name) => {
                    let span = self.advance()?;
                    if self.token != Token::Symbol("(") {
                        let term = match self.names.get(&normalised(name)) {
                            Some(&term) => term,
                            None => self.builder.variable_at(name, span)?,
                        };
                        self.push(Argument::Term(term), span);
                        return Ok(());
                    }
                    let function =
                        functions::lookup(&normalised(name), 0).map_err(|it| it.at(span))?;
                    let opening = span.to(self.advance()?);
                    self.open(opening, Some((function, span)))?;
                    continue;
                }
                Token::Symbol("(" | "[") => {
                    let opening = self.advance()?;
                    self.open(opening, None)?;
                    continue;
                }
                Token::Symbol(")" | "]")
                    if starts_item && keyword.is_none() && self.groups.len() > 1 =>
                {
                    return Ok(());
                }
                Token::Symbol(symbol @ ("-" | "+" | "~")) => {
                    let span = self.advance()?;
                    self.operators.push((Precedence::Prefix, symbol, span));
                    continue;
                }
                _ => return Err(self.expected("a value")),
            };
            let span = self.advance()?;
            self.push(value, span);
            return Ok(());
        }
    }

    fn push(&mut self, value: Argument, span: Span) {
        self.operands.push(Given { keyword: None, value, span });
    }

    fn infix_operator(&mut self, symbol: &'static str) -> Result<()> {
        let precedence = infix(symbol).expect("the caller checked");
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
        let span = self.advance()?;
        self.operators.push((precedence, symbol, span));
        Ok(())
    }

    fn reduce_while(&mut self, binds_tighter: impl Fn(Precedence) -> bool) -> Result<()> {
        while self.operators.len() > self.group().first_operator
            && let Some((precedence, symbol, name)) =
                self.operators.pop_if(|it| binds_tighter(it.0))
        {
            let count = if precedence == Precedence::Prefix { 1 } else { 2 };
            let first = self.operands.len() - count;
            let span = self.operands[first..].iter().fold(name, |span, it| span.to(it.span));
            self.apply(functions::lookup(symbol, count)?, name, first, span)?;
        }
        Ok(())
    }

    /// Replaces the operands from the `first` on with the function's result.
    fn apply(
        &mut self,
        function: (&'static Function, &'static str),
        name: Span,
        first: usize,
        span: Span,
    ) -> Result<()> {
        let term = self.builder.call_at(function, name, self.operands.drain(first..), span)?;
        self.push(Argument::Term(term), span);
        Ok(())
    }

    /// Completes the argument or the item of a tuple that is being read.
    fn end_item(&mut self) -> Result<()> {
        self.reduce_while(|_| true)?;
        if let colons @ 1.. = std::mem::take(&mut self.group().colons) {
            let (mut parts, mut span) = ([const { Argument::None }; 3], self.span);
            for (part, given) in
                parts.iter_mut().zip(self.operands.drain(self.operands.len() - colons - 1..))
            {
                (*part, span) = (given.value, span.to(given.span));
            }
            self.push(Argument::Slice(parts.into()), span);
        }
        if let Some(keyword) = self.group().keyword.take() {
            self.operands.last_mut().expect("a keyword has a value").keyword = Some(keyword);
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let closing = self.source(self.span);
        if self.groups.len() == 1 {
            return Err(syntax(format!("this `{closing}` closes nothing"), self.span));
        }
        self.end_item()?;
        let group = self.groups.pop().expect("the length was checked");
        let is_square = self.bracket(&group) == "[";
        if is_square != (closing == "]")
            || group.is_subscript() && group.first_operand == self.operands.len()
        {
            return Err(self.expected(if closing == "]" && is_square {
                "an index"
            } else if is_square {
                "`]`"
            } else {
                "`)`"
            }));
        }
        let (span, first) = (group.opening.to(self.advance()?), group.first_operand);
        let is_whole_statement = self.groups.len() == 1
            && (first, group.first_operator) == (0, 0)
            && self.at_end_of_statement();
        match (group.call, group.comma, &mut self.operands[first..]) {
            (Some((function, name)), _, items) if group.is_subscript() => {
                if !matches!(items, [Given { value: Argument::Tuple(_), .. }]) {
                    self.tuple(first, span)?;
                }
                self.apply(function, name, first - 1, self.operands[first - 1].span.to(span))?
            }
            (Some((function, name)), ..) => self.apply(function, name, first, span)?,
            (None, ..)
                if is_square
                    && self
                        .groups
                        .last()
                        .is_some_and(|it| it.call.is_none() || it.is_subscript()) =>
            {
                let help = "pass an array as a variable, and group with `( )`";
                return Err(syntax("a list is only an argument, such as a shape", group.opening)
                    .with_help(help));
            }
            (_, None, [only]) if !is_square => only.span = span,
            (_, Some(comma), _) if is_whole_statement => self.group().comma = Some(comma),
            (_, comma, _) => {
                let is_argument = self.group().call.is_some();
                self.tuple(first, comma.filter(|_| !is_argument).unwrap_or(span))?
            }
        }
        Ok(())
    }

    /// Replaces the operands from the `first` on with a tuple of them.
    fn tuple(&mut self, first: usize, span: Span) -> Result<()> {
        // Within one of those a tuple is no argument, and could nest too deeply to be dropped.
        let is_nested = |value: &Argument| match value {
            Argument::Slice(parts) => parts.iter().any(|part| matches!(part, Argument::Tuple(_))),
            _ => matches!(value, Argument::Tuple(_)),
        };
        let items = self.operands.drain(first..).map(|item| match is_nested(&item.value) {
            true => Err(syntax("a tuple cannot hold another", item.span)),
            false => Ok(item.value),
        });
        let tuple = Argument::Tuple(items.collect::<Result<_>>()?);
        self.push(tuple, span);
        Ok(())
    }
}
