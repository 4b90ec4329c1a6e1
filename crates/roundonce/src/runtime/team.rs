//! Borrowing the threads of a library that uses OpenMP.
//!
//! Its idle threads spin for a while after each of its own loops. Threads of ours would have to
//! fight them for the processors.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};

/// OpenMP's `GOMP_parallel`, which takes a function, its argument, a count of threads and flags.
pub type Parallel =
    unsafe extern "C" fn(unsafe extern "C" fn(*mut c_void), *mut c_void, c_uint, c_uint);

/// The threads of one OpenMP runtime.
#[derive(Clone, Copy)]
pub struct Team(Parallel);

thread_local! {
    static TEAM: Cell<Option<Team>> = const { Cell::new(None) };
}

struct Job<'a> {
    work: &'a (dyn Fn() + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Team {
    /// # Safety
    ///
    /// The function stays loaded. It calls what it is given on the caller's thread and on any
    /// others, and returns when all those calls have.
    pub unsafe fn new(parallel: Parallel) -> Self {
        Self(parallel)
    }

    /// Runs `work`. The kernels that it calls share their elements among these threads.
    pub fn lend<T>(self, work: impl FnOnce() -> T) -> T {
        with_team(Some(self), work)
    }

    /// The one that was lent to this thread.
    #[inline]
    pub(super) fn current() -> Option<Self> {
        TEAM.get()
    }

    /// Calls `work` on up to so many threads, of which the caller's is one.
    pub(super) fn run(self, threads: usize, work: &(dyn Fn() + Sync)) {
        unsafe extern "C" fn member(job: *mut c_void) {
            // SAFETY: the job outlives the call that shares it.
            let job = unsafe { &*job.cast::<Job<'_>>() };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(job.work)) {
                *job.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
        }
        let job = Job { work, panic: Mutex::new(None) };
        let address = std::ptr::from_ref(&job).cast_mut().cast();
        // OpenMP would give a loop inside this one a single thread.
        // SAFETY: `new` was promised that the function calls `member` only until it returns.
        with_team(None, || unsafe { self.0(member, address, threads as c_uint, 0) });
        if let Some(panic) = job.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
            resume_unwind(panic);
        }
    }
}

fn with_team<T>(team: Option<Team>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Team>);
    impl Drop for Restore {
        fn drop(&mut self) {
            TEAM.set(self.0);
        }
    }
    let _restore = Restore(TEAM.replace(team));
    work()
}
