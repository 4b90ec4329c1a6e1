//! The threads that help with a call.
//!
//! Waking a thread takes tens of microseconds, and handing work to one that is awake under one. So a helper
//! stays awake for a moment after each job, which lets a loop of short calls use several processors. No
//! caller ever waits for a helper that has not started.

use super::per_process::PerProcess;
use roundonce_ir::float_state::with_default;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

pub(crate) const MAX_THREADS: usize = 1024;

/// How long a thread looks for something to do before it sleeps.
const WATCH: Duration = Duration::from_micros(100);

/// How long a caller then sleeps at a time.
const NAP: Duration = Duration::from_millis(10);

type Work<'a> = &'a (dyn Fn() + Sync);

struct Job {
    /// It is valid while the job is posted, and then while `running` is above zero.
    work: Work<'static>,
    running: AtomicUsize,
    caller: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Default)]
struct Board {
    /// Each job, and how many more helpers it wants, which is at least one.
    jobs: Vec<(Arc<Job>, usize)>,
    threads: usize,
    asleep: usize,
    /// When a brief job last found no helper awake.
    unhelped: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Helpers {
    board: Mutex<Board>,
    /// The count of its jobs, for watching without the lock.
    posted: AtomicUsize,
    /// The helpers that all the calls in progress want.
    claimed: AtomicUsize,
    bell: Condvar,
    available: OnceLock<usize>,
}

/// A forked child starts its own.
static HELPERS: PerProcess<Helpers> = PerProcess::new();

pub(crate) fn available_threads() -> usize {
    Helpers::get().available()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether `condition` comes to hold within [`WATCH`] of `start`.
fn watch(start: Instant, condition: impl Fn() -> bool) -> bool {
    const LOOKS: usize = 1024;
    while start.elapsed() < WATCH {
        for _ in 0..LOOKS {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        // On a crowded machine, whoever has work goes first.
        thread::yield_now();
    }
    false
}

impl Helpers {
    pub(super) fn get() -> &'static Self {
        HELPERS.get()
    }

    pub(super) fn available(&self) -> usize {
        let count = || thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        *self.available.get_or_init(count)
    }

    /// Calls `work` on this thread, and on as many of `wanted` others as come before it returns here.
    /// It wakes as many as it is `worth`, and the rest only if it follows closely on a job like it.
    /// While they take long to finish, it calls `meanwhile` now and then.
    pub(super) fn run(
        &'static self,
        [wanted, worth]: [usize; 2],
        work: Work<'_>,
        meanwhile: &dyn Fn(),
    ) {
        let job = Arc::new(Job {
            // SAFETY: this function withdraws the job and waits for its helpers, also after a panic.
            work: unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) },
            running: AtomicUsize::new(0),
            caller: thread::current(),
            panic: Mutex::new(None),
        });
        self.post(&job, wanted, worth);
        let mut outcome = catch_unwind(AssertUnwindSafe(work));
        if self.posted.load(Ordering::Acquire) > 0 {
            let mut board = lock(&self.board);
            board.jobs.retain(|posted| !Arc::ptr_eq(&posted.0, &job));
            self.posted.store(board.jobs.len(), Ordering::Release);
        }
        let is_done = || job.running.load(Ordering::Acquire) == 0;
        if !is_done() && !watch(Instant::now(), is_done) {
            while !is_done() {
                thread::park_timeout(NAP);
                outcome = outcome.and_then(|()| catch_unwind(AssertUnwindSafe(meanwhile)));
            }
        }
        self.claimed.fetch_sub(wanted, Ordering::Relaxed);
        if let Some(panic) = outcome.err().or_else(|| lock(&job.panic).take()) {
            resume_unwind(panic);
        }
    }

    fn post(&'static self, job: &Arc<Job>, wanted: usize, mut worth: usize) {
        let mut board = lock(&self.board);
        let others = self.claimed.fetch_add(wanted, Ordering::Relaxed);
        let idle = (board.threads - board.asleep).saturating_sub(others);
        if idle < wanted && worth < wanted {
            let now = Instant::now();
            if board.unhelped.replace(now).is_some_and(|last| now - last < WATCH) {
                worth = wanted;
            }
        }
        // A thread that the system refuses leaves its share to the others. One that starts would inherit this
        // caller's floating-point state, and bring it to the work of every later one.
        while board.threads < worth {
            let builder = thread::Builder::new().name(format!("roundonce-{}", board.threads));
            if builder.spawn(|| with_default(|| self.help())).is_err() {
                break;
            }
            board.threads += 1;
        }
        board.jobs.push((Arc::clone(job), wanted));
        let woken = board.asleep.min(worth.saturating_sub(idle));
        self.posted.store(board.jobs.len(), Ordering::Release);
        drop(board);
        (0..woken).for_each(|_| self.bell.notify_one());
    }

    fn help(&self) {
        let mut needed = Instant::now();
        loop {
            let is_timely = watch(needed, || self.posted.load(Ordering::Relaxed) > 0);
            let mut board = lock(&self.board);
            if !is_timely && board.jobs.is_empty() {
                board.asleep += 1;
                board = self.bell.wait(board).unwrap_or_else(PoisonError::into_inner);
                (board.asleep, needed) = (board.asleep - 1, Instant::now());
            }
            let Some((job, wanted)) = board.jobs.first_mut() else { continue };
            let job = Arc::clone(job);
            job.running.fetch_add(1, Ordering::Relaxed);
            *wanted -= 1;
            if *wanted == 0 {
                board.jobs.remove(0);
                self.posted.store(board.jobs.len(), Ordering::Release);
            }
            drop(board);
            if let Err(panic) = catch_unwind(AssertUnwindSafe(job.work)) {
                *lock(&job.panic) = Some(panic);
            }
            if job.running.fetch_sub(1, Ordering::Release) == 1 {
                job.caller.unpark();
            }
            needed = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    fn fresh() -> &'static Helpers {
        Box::leak(Box::default())
    }

    #[test]
    fn every_helper_that_is_worth_waking_comes_also_from_sleep() {
        let helpers = fresh();
        for _ in 0..3 {
            let (all, came) = (Barrier::new(4), AtomicUsize::new(0));
            let work = || {
                all.wait();
                came.fetch_add(1, Ordering::Relaxed);
            };
            helpers.run([3, 3], &work, &|| {});
            assert_eq!(came.into_inner(), 4);
            thread::sleep(20 * WATCH);
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn a_helper_does_not_inherit_the_state_of_the_caller_that_starts_it() {
        const TOWARD_ZERO_WITH_FLUSHING: u32 = 0xff80;
        let (both, caller, found) = (Barrier::new(2), thread::current().id(), OnceLock::new());
        let work = || {
            if thread::current().id() != caller {
                let mut state = 0_u32;
                // SAFETY: this writes only `state`.
                unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut state) };
                found.set(state & !0x3f).unwrap();
            }
            both.wait();
        };
        with_default(|| {
            // SAFETY: the call computes with no floats, and `with_default` restores the state.
            unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &TOWARD_ZERO_WITH_FLUSHING) };
            fresh().run([1, 1], &work, &|| {});
        });
        assert_eq!(found.get(), Some(&0x1f80));
    }

    #[test]
    fn a_lone_brief_job_starts_no_thread() {
        let helpers = fresh();
        helpers.run([3, 0], &|| {}, &|| {});
        assert_eq!(lock(&helpers.board).threads, 0);
    }

    #[test]
    fn a_helper_s_panic_reaches_the_caller_and_spares_the_helper() {
        let (helpers, caller, both) = (fresh(), thread::current().id(), Barrier::new(2));
        let work = || {
            both.wait();
            assert_eq!(thread::current().id(), caller);
        };
        for _ in 0..2 {
            assert!(catch_unwind(AssertUnwindSafe(|| helpers.run([1, 1], &work, &|| {}))).is_err());
        }
    }

    #[test]
    fn no_work_goes_on_after_its_call_among_many_callers() {
        let helpers = fresh();
        let call = |round: usize| {
            let (started, ended) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let work = || {
                started.fetch_add(1, Ordering::Relaxed);
                thread::yield_now();
                ended.fetch_add(1, Ordering::Relaxed);
            };
            helpers.run([2, round % 3], &work, &|| {});
            let started = started.into_inner();
            assert!((1..=3).contains(&started) && ended.into_inner() == started);
        };
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| (0..300).for_each(call)))));
        assert!(lock(&helpers.board).jobs.is_empty());
    }
}
