//! Everything that is said on the standard streams. Unlike `println!`, none of it can panic.

use anyhow::{Context, Result};
use std::io::{self, Write};

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

pub fn error(error: &anyhow::Error) {
    say("error", &format!("{error:#}"));
}

fn say(level: &str, message: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "{level}: {message}");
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
