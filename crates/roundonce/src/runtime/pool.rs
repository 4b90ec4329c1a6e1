//! Sharing a range of elements among threads.

use super::interrupt::Failure;
use super::per_process::PerProcess;
use super::team::Team;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub(crate) const MAX_THREADS: usize = 1024;

/// The least work for one thread, in units of [`Compiled::cost`](super::Compiled::cost): some tens
/// of microseconds, which is what waking it takes.
const WORK_PER_THREAD: usize = 1 << 21;

/// The threads of a team are spinning already, so much less work is worth one.
#[inline]
fn work_per_thread() -> usize {
    if Team::current().is_some() { WORK_PER_THREAD / 8 } else { WORK_PER_THREAD }
}

/// The most work between two chances to stop: some milliseconds.
const WORK_PER_PART: usize = WORK_PER_THREAD << 8;

/// Several parts a thread even out a late start or a busy core.
const PARTS_PER_THREAD: usize = 4;

#[derive(Default)]
struct Workers {
    available: OnceLock<usize>,
    pool: Mutex<Option<Arc<ThreadPool>>>,
}

/// Our own pool, since rayon's global one never runs again after a `fork`.
static WORKERS: PerProcess<Workers> = PerProcess::new();

pub(crate) fn available_threads() -> usize {
    let count = || std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    *WORKERS.get().available.get_or_init(count)
}

/// A pool of at least `size` threads, unless the system refuses them.
fn pool(size: usize) -> Option<Arc<ThreadPool>> {
    let mut pool = WORKERS.get().pool.lock().unwrap_or_else(PoisonError::into_inner);
    if pool.as_ref().is_none_or(|pool| pool.current_num_threads() < size) {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("roundonce-{index}"));
        if let Ok(larger) = builder.num_threads(size).build() {
            *pool = Some(Arc::new(larger));
        }
    }
    pool.clone()
}

/// How many threads a kernel's calls may use.
#[derive(Clone, Copy)]
pub(crate) struct Threads {
    /// 0 for as many as are available.
    pub(crate) limit: usize,
    pub(crate) grain: Option<usize>,
}

impl Threads {
    pub(crate) const ALL: Self = Self { limit: 0, grain: None };
    pub(crate) const ONE: Self = Self { limit: 1, grain: None };

    /// How many threads so much work is worth, in units of [`Compiled::cost`](super::Compiled::cost).
    pub(super) fn count_for(self, work: usize) -> usize {
        let most = if self.limit == 0 { available_threads() } else { self.limit };
        (work / work_per_thread()).clamp(1, most)
    }

    /// The fewest elements that are worth a thread, at this cost each.
    #[inline]
    pub(super) fn grain(self, cost: usize) -> usize {
        self.grain.unwrap_or_else(|| (work_per_thread() >> cost.ilog2()).max(64))
    }

    /// Calls `work` on disjoint ranges that cover `all`. The calling thread takes its share.
    /// The first error stops the rest.
    pub(super) fn split<E: Failure>(
        self,
        all: Range<usize>,
        cost: usize,
        work: impl Fn(Range<usize>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        self.split_into(PARTS_PER_THREAD, all, cost, work)
    }

    /// The same for items so costly that one alone may be worth a thread.
    pub(crate) fn split_items<E: Failure>(
        self,
        count: usize,
        cost: usize,
        work: impl Fn(Range<usize>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let grain = if self.grain.is_some() { 1 } else { work_per_thread().div_ceil(cost.max(1)) };
        Self { grain: Some(grain), ..self }.split(0..count, cost, work)
    }

    /// As [`split`](Self::split), with this many parts for each thread.
    #[inline]
    pub(crate) fn split_into<E: Failure>(
        self,
        parts: usize,
        all: Range<usize>,
        cost: usize,
        work: impl Fn(Range<usize>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let grain = self.grain(cost);
        if all.len() < grain {
            return work(all);
        }
        let threads = match all.len() / grain {
            0 | 1 => 1,
            useful if self.limit == 0 => useful.min(available_threads()),
            useful => useful.min(self.limit),
        };
        let team = Team::current().filter(|_| threads > 1);
        let pool = (threads > 1 && team.is_none()).then(|| pool(threads - 1)).flatten();
        let share = if pool.is_some() || team.is_some() {
            all.len().div_ceil(threads * parts)
        } else {
            all.len()
        };
        // Parts of whole cache lines keep threads from writing to the same one.
        let part = share.min(WORK_PER_PART.div_ceil(cost.max(1))).next_multiple_of(grain.min(64));
        let next = AtomicUsize::new(all.start);
        let failure = OnceLock::new();
        let take_parts = || {
            while let start = next.fetch_add(part, Ordering::Relaxed)
                && start < all.end
                && failure.get().is_none()
            {
                if let Err(error) = E::poll().and_then(|()| work(start..all.end.min(start + part)))
                {
                    failure.get_or_init(|| error);
                }
            }
        };
        match (team, pool) {
            (Some(team), _) => team.run(threads, &take_parts),
            (_, Some(pool)) => pool.in_place_scope(|scope| {
                (1..threads).for_each(|_| scope.spawn(|_| take_parts()));
                take_parts();
            }),
            _ => take_parts(),
        }
        failure.into_inner().map_or(Ok(()), Err)
    }
}
