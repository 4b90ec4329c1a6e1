//! Lets the thread that made a long call stop it.

use crate::{Error, ErrorKind};
use std::cell::Cell;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static POLL: Cell<Option<fn() -> bool>> = const { Cell::new(None) };
    /// Null, or a flag that lives until [`following`] takes it back.
    static STOPPED: Cell<*const AtomicBool> = const { Cell::new(std::ptr::null()) };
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

/// Runs a thread's share of some work, which fails when it next polls once `stopped` is set. Only the caller's
/// thread hears of an interruption, and this is how it tells the others. Within other such work, that one's flag counts.
pub(super) fn following(stopped: &AtomicBool, work: impl FnOnce()) {
    struct Restore;
    impl Drop for Restore {
        fn drop(&mut self) {
            STOPPED.set(std::ptr::null());
        }
    }
    if !STOPPED.get().is_null() {
        return work();
    }
    let _restore = Restore;
    STOPPED.set(stopped);
    work();
}

/// How work that is shared among threads can fail.
pub(crate) trait Failure: Send + Sync + Sized {
    /// Fails if this thread was asked to stop, and the work can be stopped.
    fn poll() -> Result<(), Self>;
}

impl Failure for Error {
    fn poll() -> Result<(), Self> {
        // SAFETY: a flag is there only while `following` borrows it.
        let is_stopped =
            unsafe { STOPPED.get().as_ref() }.is_some_and(|it| it.load(Ordering::Acquire));
        match is_stopped || POLL.get().is_some_and(|should_stop| should_stop()) {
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
