//! Says what a test ran, or that this machine cannot run it.

use std::fmt::Display;
use std::io::Write;

/// Says that the running test is skipped, because `what` cannot run here.
///
/// # Panics
///
/// If `CHECK_MAY_SKIP` is set, and `what` is none of its words.
pub fn skip(what: &str, reason: impl Display) {
    let allowed = std::env::var("CHECK_MAY_SKIP").ok();
    let allowed = allowed.is_none_or(|words| words.split_whitespace().any(|word| word == what));
    assert!(allowed, "CHECK_MAY_SKIP lacks {what}: {reason}");
    announce(format_args!("skipped on {what}: {reason}"));
}

/// Prints a line about the running test, where the test harness would swallow `eprintln!` and show only a pass.
pub fn announce(news: impl Display) {
    let line = format!("{}: {news}\n", std::thread::current().name().unwrap_or("a test"));
    let _ = std::io::stderr().write_all(line.as_bytes());
}
