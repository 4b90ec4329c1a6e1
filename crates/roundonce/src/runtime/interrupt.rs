//! Lets the thread that made a long call stop it.

use crate::{Error, ErrorKind};
use std::cell::Cell;
use std::convert::Infallible;

thread_local! {
    static POLL: Cell<Option<fn() -> bool>> = const { Cell::new(None) };
}

/// Runs `work`. The kernels that it calls ask `should_stop` on this thread every few milliseconds,
/// and fail if so, with their outputs partly written.
pub fn interruptible<T>(should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<fn() -> bool>);
    impl Drop for Restore {
        fn drop(&mut self) {
            POLL.set(self.0);
        }
    }
    let _restore = Restore(POLL.replace(Some(should_stop)));
    work()
}

/// How work that is shared among threads can fail.
pub(crate) trait Failure: Send + Sync + Sized {
    /// Fails if this thread was asked to stop, and the work can be stopped.
    fn poll() -> Result<(), Self>;
}

impl Failure for Error {
    fn poll() -> Result<(), Self> {
        match POLL.get().is_some_and(|should_stop| should_stop()) {
            true => Err(Self::new(ErrorKind::Interrupted, "the call was interrupted")),
            false => Ok(()),
        }
    }
}

impl Failure for Infallible {
    fn poll() -> Result<(), Self> {
        Ok(())
    }
}
