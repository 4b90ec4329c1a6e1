//! PTX text as words and punctuation.

use crate::Fallible;

/// A position in the text, with the token that starts there.
#[derive(Clone)]
pub struct Lexer<'a> {
    /// Empty at the end.
    token: &'a str,
    rest: &'a str,
    pub line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { token: "", rest: text, line: 1 };
        lexer.next();
        lexer
    }

    pub fn peek(&self) -> &'a str {
        self.token
    }

    pub fn next(&mut self) -> &'a str {
        self.skip_blanks();
        let bytes = self.rest.as_bytes();
        let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%');
        let run = |dots: bool| {
            1 + bytes[1..].iter().take_while(|&&byte| in_word(byte) || dots && byte == b'.').count()
        };
        let length = match bytes.first() {
            // Directives need no space between them, but an opcode includes its modifiers.
            Some(b'.') => run(false),
            Some(&byte) if in_word(byte) => run(true),
            Some(b'"') => self.rest[1..].find('"').map_or(1, |end| end + 2),
            _ => self.rest.chars().next().map_or(0, char::len_utf8),
        };
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest;
        std::mem::replace(&mut self.token, token)
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest.find("*/").map_or(self.rest.len(), |end| end + 2),
                _ => return,
            };
            let (blank, rest) = self.rest.split_at(length);
            self.line += blank.bytes().filter(|&byte| byte == b'\n').count() as u32;
            self.rest = rest;
        }
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.token == token;
        if found {
            self.next();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Fallible<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> String {
        format!("expected {wanted}, found `{}`", self.token)
    }

    pub fn at_name(&self) -> bool {
        self.token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c))
    }

    pub fn name(&mut self) -> Fallible<&'a str> {
        if self.at_name() { Ok(self.next()) } else { Err(self.unexpected("a name")) }
    }

    /// An integer literal, in two's complement.
    pub fn integer(&mut self) -> Fallible<u64> {
        let negative = self.accept("-");
        let digits = self.token.strip_suffix('U').unwrap_or(self.token);
        let (digits, radix) = match digits.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (digits, 16),
            Some(("0b" | "0B", digits)) => (digits, 2),
            _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
        let number =
            u64::from_str_radix(digits, radix).map_err(|_| self.unexpected("an integer"))?;
        self.next();
        Ok(if negative { number.wrapping_neg() } else { number })
    }

    /// The width and the bits of a float literal, if one is next.
    pub fn float(&mut self) -> Option<(u32, u64)> {
        let (width, digits) = match self.token.split_at_checked(2)? {
            ("0f" | "0F", digits) if digits.len() == 8 => (32, digits),
            ("0d" | "0D", digits) if digits.len() == 16 => (64, digits),
            _ => return None,
        };
        let bits = u64::from_str_radix(digits, 16).ok()?;
        self.next();
        Some((width, bits))
    }

    /// Items with commas between them, and then `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Fallible<T>,
    ) -> Fallible<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
