//! Text for a graph that had none, for people to read, for messages to quote and for pickles.

use crate::Number;
use crate::error::Span;
use crate::graph::{Argument, Call, Graph, Term, TermId};

/// Gives the graph a text with a statement for each call, which parses to the same values.
pub(crate) fn describe(graph: &mut Graph) {
    let mut prefix = "t".to_owned();
    while graph.variables().any(|name| name.starts_with(&prefix)) {
        prefix.push('_');
    }
    let mut writer = Writer { text: String::new(), names: Vec::new(), spans: Vec::new() };
    let mut statements = 0..;
    for term in &mut graph.terms {
        let name = match term {
            Term::Number(number) => literal(*number),
            Term::Variable(name) => name.to_string(),
            Term::Call(_) => format!("{prefix}{}", statements.next().unwrap_or_default()),
        };
        let span =
            if let Term::Call(call) = term { Some(writer.statement(&name, call)) } else { None };
        writer.names.push(name);
        writer.spans.push(span);
    }
    writer.list(&graph.results, |writer, &result| _ = writer.term(result));
    graph.spans = writer.spans.into_iter().map(Option::unwrap_or_default).collect();
    graph.text = writer.text.into();
}

struct Writer {
    text: String,
    /// What stands for each term.
    names: Vec<String>,
    /// Where each term is defined, or else first used.
    spans: Vec<Option<Span>>,
}

impl Writer {
    fn spanned(&mut self, write: impl FnOnce(&mut Self)) -> Span {
        let start = self.text.len();
        write(self);
        Span::new(start, self.text.len())
    }

    fn term(&mut self, term: TermId) -> Span {
        let span = self.spanned(|writer| writer.text += &writer.names[term]);
        self.spans[term].get_or_insert(span);
        span
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.text += if index == 0 { "" } else { ", " };
            write(self, item);
        }
    }

    fn statement(&mut self, name: &str, call: &mut Call) -> Span {
        self.text.extend([name, " = "]);
        let span = self.spanned(|writer| writer.call(call));
        self.text.push('\n');
        span
    }

    fn call(&mut self, Call { function, written, name, operands, keywords }: &mut Call) {
        if let ("[]", [(_, index, at)], [(term, span)]) =
            (*written, &mut keywords[..], &mut operands[..])
        {
            *span = self.term(*term);
            *at = self.spanned(|writer| {
                writer.text.push('[');
                writer.list(index.items(), Self::argument);
                writer.text += if index.items().is_empty() { "()]" } else { "]" };
            });
            return *name = *at;
        }
        let is_operator = !written.starts_with(char::is_alphabetic);
        let gap = if is_operator && operands.len() == 2 { " " } else { "" };
        let has_named = keywords.iter().any(|it| it.0.is_operand());
        let unnamed = operands.len() - usize::from(has_named);
        let (operands, named) = operands.split_at_mut(unnamed);
        let (before, after) = operands.split_at_mut(gap.len());
        before.iter_mut().for_each(|(term, span)| *span = self.term(*term));
        self.text += gap;
        *name = self.spanned(|writer| writer.text += written);
        self.text += if is_operator { gap } else { "(" };
        self.text += if function.takes_tuple() { "[" } else { "" };
        self.list(after, |writer, (term, span)| *span = writer.term(*term));
        self.text += if function.takes_tuple() { "]" } else { "" };
        for (keyword, value, span) in keywords {
            self.text.extend([", ", keyword.name(), "="]);
            if let (true, [(term, at)]) = (keyword.is_operand(), &mut *named) {
                *at = self.term(*term);
                *span = *at;
                continue;
            }
            *span = self.spanned(|writer| writer.argument(value));
        }
        self.text += if is_operator { "" } else { ")" };
    }

    fn argument(&mut self, argument: &Argument) {
        match argument {
            Argument::Term(term) => _ = self.term(*term),
            Argument::Number(number) => self.text += &number.to_string(),
            Argument::DType(dtype) => self.text += dtype.name(),
            Argument::Text(text) => {
                let quote = if text.contains('"') { "'" } else { "\"" };
                self.text.extend([quote, text, quote]);
            }
            Argument::None => self.text += "None",
            Argument::Ellipsis => self.text += "...",
            Argument::Slice(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    self.text +=
                        if index == 1 || index == 2 && *part != Argument::None { ":" } else { "" };
                    if *part != Argument::None {
                        self.argument(part);
                    }
                }
            }
            Argument::Tuple(items) => {
                self.text.push('(');
                self.list(items, Self::argument);
                self.text += if items.len() == 1 { ",)" } else { ")" };
            }
        }
    }
}

/// A number as an operand. A variable may be named `inf` or `nan`, so those are quotients.
fn literal(number: Number) -> String {
    if let Number::Complex(real, imaginary) = number {
        return format!("complex({}, {})", literal(real.into()), literal(imaginary.into()));
    }
    match number.to_string().as_str() {
        "nan" => "(0.0/0.0)".into(),
        text @ ("inf" | "-inf") => format!("({}/0.0)", text.replace("inf", "1.0")),
        text if text.starts_with('-') => format!("({text})"),
        text => text.into(),
    }
}
