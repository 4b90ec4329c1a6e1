//! Errors and panics, as a status and a message for the calling thread.

use crate::{BAD_POINTER, OK};
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The call failed for a reason that has no status of its own.
pub const FAILED: c_int = 3;

thread_local! {
    static MESSAGE: RefCell<Option<CString>> = const { RefCell::new(None) };
}

pub struct Failure {
    pub status: c_int,
    pub message: String,
}

impl Failure {
    pub fn new(message: String) -> Self {
        Self { status: FAILED, message }
    }

    pub fn null(what: &str) -> Self {
        Self { status: BAD_POINTER, message: format!("{what} is null") }
    }

    /// An error about the expression `text`, after its place.
    pub fn in_text(text: &str, error: &roundonce::Error) -> Self {
        Self::new(placed(text, error.span().map(|span| span.start), error))
    }
}

impl From<roundonce::Error> for Failure {
    fn from(error: roundonce::Error) -> Self {
        Self::new(error.to_string())
    }
}

/// `message`, after the line and the column of the byte `offset` of `text`.
pub fn placed(text: &str, offset: Option<usize>, message: impl std::fmt::Display) -> String {
    let Some(before) = offset.and_then(|offset| text.get(..offset)) else {
        return message.to_string();
    };
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    format!("line {line}, column {column}: {message}")
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Runs the body of a C function, keeps its message, and gives its status.
pub fn guarded(body: impl FnOnce() -> Result<(), Failure>) -> c_int {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let reason = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Failure::new(format!("a bug in roundonce: {reason}")))
    });
    let failure = outcome.err();
    let message = failure.as_ref().map(|failure| c_string(&failure.message));
    // A thread that is exiting has nowhere to keep it.
    let _ = MESSAGE.try_with(|kept| kept.replace(message));
    failure.map_or(OK, |failure| failure.status)
}

/// Why this thread's last call to compile or run failed, or an empty string.
#[unsafe(no_mangle)]
pub extern "C" fn roundonce_expr_error() -> *const c_char {
    let kept = MESSAGE.try_with(|kept| kept.borrow().as_ref().map(|message| message.as_ptr()));
    kept.ok().flatten().unwrap_or(c"".as_ptr())
}
