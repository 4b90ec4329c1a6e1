//! Tests that this machine cannot run.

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
    let thread = std::thread::current();
    let line = format!("skipped {}, on {what}: {reason}\n", thread.name().unwrap_or("a test"));
    // The test harness would swallow `eprintln!`, and show only a pass.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
