//! Everything that is said on the standard streams. Unlike `println!`, none of it can panic.

use anyhow::{Context, Result, bail};
use roundonce_files::Checkpoint;
use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Reports an error, with its place in `expression` if it has one.
pub fn error(error: &anyhow::Error, expression: &str) {
    let Some(cause) = error.downcast_ref::<roundonce::Error>() else {
        return say("error", &format!("{error:#}"));
    };
    let contexts = error.chain().take_while(|link| !link.is::<roundonce::Error>());
    let message =
        contexts.map(|context| format!("{context}: ")).collect::<String>() + cause.message();
    say("error", &annotated(&message, expression, cause.span(), cause.help()));
}

pub fn warning_in(expression: &str, warning: &roundonce::Warning) {
    say("warning", &annotated(warning.message(), expression, warning.span(), warning.help()));
}

pub fn warning(message: &str) {
    say("warning", message);
}

pub fn note(message: &str) {
    say("note", message);
}

/// Says which weights were read, if their folder has others.
pub fn passed_over(model: &Checkpoint) {
    if let Some(other) = model.passed_over() {
        let [read, other] = [model.files()[0].path(), other].map(Path::display);
        note(&format!("reading {read}, as `from_pretrained` does; name {other} to read that"));
    }
}

pub fn done(message: &str) {
    say("done", message);
}

fn annotated(message: &str, text: &str, span: Option<Range<usize>>, help: Option<&str>) -> String {
    let place = span.and_then(|span| excerpt(text, span)).unwrap_or_default();
    let help = help.map(|help| format!("\n  help: {help}")).unwrap_or_default();
    format!("{message}{place}{help}")
}

/// The numbered line on which `span` starts, cut to fit a terminal, with carets under the span.
fn excerpt(text: &str, span: Range<usize>) -> Option<String> {
    const CONTEXT: usize = 30;
    let (earlier, later) = text.split_at_checked(span.start)?;
    let (before, rest) = (earlier.rsplit('\n').next()?, later.lines().next().unwrap_or(""));
    let (marked, after) = rest.split_at_checked(span.len().min(rest.len()))?;
    let blank = |c: char| if c.is_control() { ' ' } else { c };
    let cut = |part: &str| if part.chars().nth(CONTEXT).is_some() { "..." } else { "" };
    let head = |part: &str| String::from_iter(part.chars().take(CONTEXT).map(blank)) + cut(part);
    let hidden = before.chars().count().saturating_sub(CONTEXT);
    let tail = String::from_iter(before.chars().skip(hidden).map(blank));
    let (before, marked, after) = (cut(before).to_owned() + &tail, head(marked), head(after));
    let line = (earlier.matches('\n').count() + 1).to_string();
    let (gutter, indent) = (" ".repeat(line.len()), " ".repeat(before.chars().count()));
    let carets = "^".repeat(marked.chars().count().max(1));
    Some(format!("\n  {line} | {before}{marked}{after}\n  {gutter} | {indent}{carets}"))
}

fn say(level: &str, message: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "{level}: {message}");
}

/// A percentage on standard error, if that is a terminal. Dropping it clears the line.
pub struct Progress {
    label: String,
    shown: Cell<Option<u32>>,
}

impl Progress {
    pub fn new(label: String) -> Self {
        Self { label, shown: Cell::new(None) }
    }

    pub fn show(&self, percent: u32) {
        if self.shown.replace(Some(percent)) != Some(percent) {
            self.draw(&format!("{}, {percent}%", self.label));
        }
    }

    fn draw(&self, text: &str) {
        if io::stderr().is_terminal() {
            let _ = write!(io::stderr(), "{text:0$}\r", self.label.len() + ", 100%".len());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.draw("");
    }
}

/// A name from a file, with anything that could drive a terminal escaped.
pub fn printable(name: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    name.chars().map(escape).collect()
}

/// `count` with the noun that suits it.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few `names`, and a count of the rest.
pub fn first_few(names: impl ExactSizeIterator<Item = impl AsRef<str>>, shown: usize) -> String {
    let more = names.len().saturating_sub(shown);
    let listed = Vec::from_iter(names.take(shown).map(|it| printable(it.as_ref()))).join(", ");
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}

/// If any tensors are at fault, an error that lists a few, with each kind of fault in turn.
pub fn refuse(headline: &str, faults: Vec<(&str, String)>, help: &str) -> Result<()> {
    const SHOWN: usize = 5;
    let mut alike = HashMap::new();
    let turn = |(index, (_, fault)): (usize, &(_, String))| {
        (*alike.entry(fault.clone()).and_modify(|count| *count += 1).or_insert(0_usize), index)
    };
    let mut shown = Vec::from_iter(faults.iter().enumerate().map(turn));
    shown.sort_unstable();
    shown.truncate(SHOWN);
    shown.sort_unstable_by_key(|&(_, index)| index);
    let line = |(name, fault): &(&str, String)| format!("\n  {}: {fault}", printable(name));
    let lines: String = shown.iter().map(|&(_, index)| line(&faults[index])).collect();
    match faults.len() {
        0 => Ok(()),
        1..=SHOWN => bail!("{headline}:{lines}\n  help: {help}"),
        all => bail!("{headline}:{lines}\n  and {} more\n  help: {help}", all - SHOWN),
    }
}
