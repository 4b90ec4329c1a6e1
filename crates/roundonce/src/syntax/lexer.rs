//! Text to tokens.

use super::literal;
use crate::error::{Span, shortened};
use crate::{Error, ErrorKind, Number, Result};
use unicode_ident::{is_xid_continue, is_xid_start};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(Number),
    Name(&'a str),
    /// A string, without its quotes.
    Text(&'a str),
    Symbol(&'static str),
    /// `;`, or a line break outside parentheses.
    Separator,
    End,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "(", ")", ",", "+", "-", "*", "/", "%", "@",
    "&", "|", "^", "~", "<", ">", "=", "[", "]", ":", "...",
];

/// What people bring from Python, C and typeset formulas, and what to write instead.
const FOREIGN: &[(&[&str], &str)] = &[
    (&["and", "&&"], "write `&`, with each comparison in parentheses: `(a < b) & (c < d)`"),
    (&["or", "||"], "write `|`, with each comparison in parentheses: `(a < b) | (c < d)`"),
    (&["not", "!"], "write `~`, with a comparison in parentheses: `~(a < b)`"),
    (&["if", "else", "?"], "write `where(condition, x, y)`"),
    (&["+=", "-=", "*=", "/="], "write the statement out, as in `x = x + y`"),
    (&["=>", "≥"], "write `>=`"),
    (&["=<", "≤"], "write `<=`"),
    (&["<>", "≠"], "write `!=`"),
    (&["."], "the only attribute is `.T`: write `sum(x)`, not `np.sum(x)` or `x.sum()`"),
    (&["−", "–"], "write `-`"),
    (&["×", "·"], "write `*`"),
    (&["÷"], "write `/`"),
    (&["²"], "write `**2`"),
    (&["“", "”", "‘", "’"], "write straight quotes"),
];

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    position: usize,
    open_parentheses: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, position: 0, open_parentheses: 0 }
    }

    pub(super) fn next(&mut self) -> Result<(Token<'a>, Span)> {
        self.skip_blanks();
        let start = self.position;
        let (token, len) = token(&self.text[start..]);
        self.position += len;
        let span = Span::new(start, self.position);
        let token = token.map_err(|error| error.at(span))?;
        match token {
            Token::Symbol("(" | "[") => self.open_parentheses += 1,
            Token::Symbol(")" | "]") => {
                self.open_parentheses = self.open_parentheses.saturating_sub(1)
            }
            _ => {}
        }
        Ok((token, span))
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text[self.position..];
            self.position += match rest.chars().next() {
                Some('\n' | '\r') if self.open_parentheses == 0 => return,
                Some('#') => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                Some('\\') if rest[1..].starts_with("\r\n") => 3,
                Some('\\') if rest[1..].starts_with(['\n', '\r']) => 2,
                Some(c) if c.is_whitespace() || c == '\u{feff}' => c.len_utf8(),
                _ => return,
            };
        }
    }
}

/// The token that `rest` starts with, or what is wrong with it, and its length.
fn token(rest: &str) -> (Result<Token<'_>>, usize) {
    let Some(first) = rest.chars().next() else {
        return (Ok(Token::End), 0);
    };
    if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
        let len = number_len(rest);
        return (number(&rest[..len]), len);
    }
    if first.is_alphabetic() || is_xid_start(first) || first == '_' {
        // Unicode lets a name hold a middle dot, but in a formula that is meant as a product.
        let continues = |c: char| c.is_alphabetic() || is_xid_continue(c) && c != '·';
        let name = &rest[..rest.find(|c| !continues(c)).unwrap_or(rest.len())];
        return foreign(|word| word == name).unwrap_or((Ok(Token::Name(name)), name.len()));
    }
    if let '"' | '\'' = first {
        let len = rest[1..].find([first, '\n', '\r']).map_or(rest.len(), |inner| inner + 1);
        return match rest[len..].starts_with(first) {
            true => (Ok(Token::Text(&rest[1..len])), len + 1),
            false => (Err(Error::new(ErrorKind::Syntax, "this string is never closed")), len),
        };
    }
    if let ';' | '\n' | '\r' = first {
        return (Ok(Token::Separator), 1);
    }
    if rest.strip_prefix(".T").is_some_and(|after| !after.starts_with(is_xid_continue)) {
        return (Ok(Token::Symbol(".T")), 2);
    }
    let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
    let known = symbol.map_or(0, |symbol| symbol.len());
    match (foreign(|word| word.len() > known && rest.starts_with(word)), symbol) {
        (Some(refusal), _) => refusal,
        (None, Some(symbol)) => (Ok(Token::Symbol(symbol)), known),
        (None, None) => {
            let message = format!("unexpected character `{}`", first.escape_debug());
            (Err(Error::new(ErrorKind::Syntax, message)), first.len_utf8())
        }
    }
}

fn foreign<'a>(matches: impl Fn(&str) -> bool) -> Option<(Result<Token<'a>>, usize)> {
    FOREIGN.iter().find_map(|(words, help)| {
        let word = words.iter().find(|word| matches(word))?;
        let error = Error::new(ErrorKind::Syntax, format!("`{word}` is not part of the language"));
        Some((Err(error.with_help(*help)), word.len()))
    })
}

/// Takes in trailing letters too, so that `2x` is one mistake.
fn number_len(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let exponent_mark = if matches!(bytes, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
    let continues = |index: usize| match bytes[index] {
        b'+' | b'-' => bytes[index - 1].to_ascii_lowercase() == exponent_mark,
        byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
    };
    (1..bytes.len()).find(|&index| !continues(index)).unwrap_or(bytes.len())
}

fn number(text: &str) -> Result<Token<'_>> {
    literal::parse(text).map(Token::Number).map_err(|error| {
        let value = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        if value == text || literal::parse(value).is_err() {
            return error;
        }
        let (value, suffix) = (shortened(value), shortened(&text[value.len()..]));
        error.with_help(match suffix.as_str() {
            "i" => format!("for an imaginary number, write `{value}j`; for a product, `{value}*i`"),
            "f" | "F" => format!("write `{value}`, or `f32({value})` to fix its type"),
            _ => format!("for a product, write `{value}*{suffix}`"),
        })
    })
}
