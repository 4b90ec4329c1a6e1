//! Errors and warnings, with their place in the expression.

use std::fmt;
use std::ops::Range;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A range of bytes in an expression's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The limit on an expression's length keeps offsets within `u32`.
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub(crate) fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not an expression.
    Syntax,
    /// A variable or function is unknown, or a variable is given twice.
    Name,
    /// An operation or a kernel does not take these types, or this many of them.
    Type,
    /// A number does not fit its type.
    Range,
    /// Shapes do not broadcast, or a layout does not describe its memory.
    Shape,
    /// An option or a keyword has a value that it does not take.
    Value,
    /// A stated limit on size or nesting is exceeded.
    Limit,
    /// The back end, target or operation cannot be used here.
    Unsupported,
    /// There is not enough memory.
    Memory,
    /// A device or its driver failed.
    Device,
    /// An index lies outside its array.
    Bounds,
    /// The caller stopped the call.
    Interrupted,
    /// An array could not be read from where it is stored.
    Read,
}

/// Why an expression could not be parsed, compiled or run.
///
/// It displays as the [message](Self::message) followed by the [help](Self::help).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    span: Option<Span>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), help: None, span: None }))
    }

    /// Gives the error a place, unless it has one already.
    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Ends the message with the text that it is about.
    pub(crate) fn within(mut self, text: &str) -> Self {
        self.0.message += &format!(", in `{}`", shortened(text));
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds the candidate that `name` most likely misspells, if any is near.
    pub(crate) fn suggesting<'a>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        const LONGEST_COMPARED: usize = 64;
        if name.len() > LONGEST_COMPARED {
            return self;
        }
        let name = name.to_lowercase();
        let allowed = (name.chars().count() + 1) / 3;
        let nearest = candidates
            .into_iter()
            .filter(|candidate| candidate.len() <= LONGEST_COMPARED)
            .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
            .filter(|&(distance, _)| distance <= allowed)
            .min_by_key(|&(distance, _)| distance);
        match nearest {
            Some((_, candidate)) => self.with_help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// The error for a `name` that is none of the `choices` for `what`.
    pub(crate) fn unknown_choice(what: &str, name: &str, choices: &[&str]) -> Self {
        Self::new(ErrorKind::Value, format!("unknown {what} `{}`", shortened(name)))
            .with_help(format!("choose one of {}", choices.join(", ")))
            .suggesting(name, choices.iter().copied())
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to write instead, where that is known.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The bytes of the expression's text that are at fault. The range is empty at the end of the text.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.map(Span::range)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Error {}

/// The error for something that this machine, or this build, cannot do.
#[cold]
pub(crate) fn unsupported(reason: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, reason.to_string())
}

/// The error for a kernel that stopped.
#[cold]
pub(crate) fn stopped(fault: roundonce_ir::Fault) -> Error {
    Error::new(ErrorKind::Device, fault.to_string())
}

/// Something legal that is probably not what the author meant.
///
/// It displays as the [message](Self::message) followed by the [help](Self::help).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    message: String,
    help: String,
    span: Span,
}

impl Warning {
    pub(crate) fn new(message: String, help: String, span: Span) -> Self {
        Self { message, help, span }
    }

    /// What happened, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to avoid it.
    pub fn help(&self) -> Option<&str> {
        Some(&self.help)
    }

    /// The bytes of the expression's text that it is about.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.span.range())
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message, self.help)
    }
}

/// The user's `text`, cut to a length that suits a one-line message.
pub(crate) fn shortened(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut short: String = chars.by_ref().take(60).collect();
    if chars.next().is_some() {
        short.push_str("...");
    }
    short
}
