//! Splits text into tokens.

use super::{ParseError, is_name_char};

/// A word, a `%value`, a `@symbol`, a line end, any other single character, or empty at the end.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    offset: usize,
}

/// The tokens of a text, with one of look-ahead.
pub(super) struct Lexer<'a> {
    source: &'a str,
    pub next: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        let source = source.strip_prefix('\u{feff}').unwrap_or(source);
        let mut lexer = Self { source, next: Token { text: "", offset: 0 } };
        lexer.take();
        lexer
    }

    pub fn take(&mut self) -> Token<'a> {
        let mut rest = &self.source[self.next.offset + self.next.text.len()..];
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        if rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n');
        }
        let in_word = |c| is_name_char(c) || c == '-' || c == '+';
        let after = match rest.chars().next() {
            Some('%' | '@') => rest[1..].trim_start_matches(is_name_char),
            Some(c) if in_word(c) => rest.trim_start_matches(in_word),
            other => &rest[other.map_or(0, char::len_utf8)..],
        };
        let (text, offset) = (&rest[..rest.len() - after.len()], self.source.len() - rest.len());
        std::mem::replace(&mut self.next, Token { text, offset })
    }

    /// Takes the next token if it is `text`.
    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.next.text == text;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<(), ParseError> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(&describe(text))) }
    }

    /// Takes the next token if `read` makes something of it.
    pub fn read<T>(
        &mut self,
        expected: &str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, ParseError> {
        let value = read(self.next.text).ok_or_else(|| self.unexpected(expected))?;
        self.take();
        Ok(value)
    }

    /// Takes a name that starts with `sigil`.
    pub fn name(&mut self, sigil: char) -> Result<Token<'a>, ParseError> {
        if self.next.text.len() > 1 && self.next.text.starts_with(sigil) {
            return Ok(self.take());
        }
        Err(self.unexpected(&format!("a name like `{sigil}x`")))
    }

    pub fn skip_blank_lines(&mut self) {
        while self.accept("\n") {}
    }

    pub fn unexpected(&self, expected: &str) -> ParseError {
        self.error(self.next, format!("expected {expected}, found {}", describe(self.next.text)))
    }

    pub fn error(&self, at: Token, message: String) -> ParseError {
        let lines = self.source[..at.offset].split('\n');
        let (line, last) = lines.fold((0, ""), |(count, _), text| (count + 1, text));
        ParseError { line, column: last.chars().count() + 1, message }
    }
}

fn describe(text: &str) -> String {
    match text {
        "" => "the end of the text".into(),
        "\n" => "the end of the line".into(),
        _ => format!("`{:.40}`", text.escape_debug().to_string()),
    }
}
