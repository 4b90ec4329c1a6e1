//! Sharing a range of elements among threads.

use super::helpers::{Helpers, available_threads};
use super::interrupt::{Failure, following};
use super::team::Team;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The least work for one thread, in units of [`Compiled::cost`](super::Compiled::cost): some tens
/// of microseconds, which is what waking it takes.
const WORK_PER_THREAD: usize = 1 << 21;

/// So many times less work is worth a thread that is awake already.
const AWAKE: usize = 8;

/// The threads of a team are awake.
#[inline]
fn work_per_thread() -> usize {
    if Team::current().is_some() { WORK_PER_THREAD / AWAKE } else { WORK_PER_THREAD }
}

/// The most work between two chances to stop: some milliseconds.
const WORK_PER_PART: usize = WORK_PER_THREAD << 8;

/// Several parts a thread even out a late start or a busy core.
const PARTS_PER_THREAD: usize = 4;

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
        self.grain.unwrap_or_else(|| (work_per_thread() / cost).max(64))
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
        let is_brief = all.len() < 2 * grain;
        let team = Team::current();
        let awake_grain =
            if team.is_some() || self.grain.is_some() { grain } else { grain / AWAKE };
        if is_brief && (self.limit == 1 || all.len() < 2 * awake_grain) {
            // Less than a grain is not worth asking whether to stop.
            return if all.len() < grain { work(all) } else { E::poll().and_then(|()| work(all)) };
        }
        let helpers = Helpers::get();
        let most = if self.limit == 0 { helpers.available() } else { self.limit };
        let [threads, worth] = [awake_grain, grain].map(|it| (all.len() / it).clamp(1, most));
        // In a loop of brief calls, one part each stays in the same processor's cache.
        let share =
            all.len().div_ceil(if is_brief || threads == 1 { threads } else { threads * parts });
        // Parts of whole cache lines keep threads from writing to the same one.
        let part = share.min(WORK_PER_PART.div_ceil(cost.max(1))).next_multiple_of(grain.min(64));
        let next = AtomicUsize::new(all.start);
        let (failure, stopped) = (OnceLock::new(), AtomicBool::new(false));
        let note = |outcome: Result<(), E>| {
            if let Err(error) = outcome {
                failure.get_or_init(|| error);
                stopped.store(true, Ordering::Release);
            }
        };
        let take_parts = || {
            while let start = next.fetch_add(part, Ordering::Relaxed)
                && start < all.end
                && failure.get().is_none()
            {
                note(E::poll().and_then(|()| work(start..all.end.min(start + part))));
            }
        };
        let join = crate::device::cuda::in_callers_queue(|| following(&stopped, take_parts));
        match team {
            _ if threads == 1 => take_parts(),
            Some(team) => team.run(threads, &join),
            None => helpers.run([threads - 1, worth - 1], &join, &|| note(E::poll())),
        }
        failure.into_inner().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::interruptible;
    use crate::{Error, ErrorKind};
    use std::sync::Barrier;

    #[test]
    fn an_interruption_reaches_a_helper_after_the_caller_has_done_its_part() {
        static IS_ASKED: AtomicBool = AtomicBool::new(false);
        let (caller, both) = (std::thread::current().id(), Barrier::new(2));
        let work = |_| {
            both.wait();
            while std::thread::current().id() != caller {
                IS_ASKED.store(true, Ordering::Relaxed);
                Error::poll()?;
            }
            Ok::<_, Error>(())
        };
        let threads = Threads { limit: 2, grain: Some(1) };
        let outcome =
            interruptible(|| IS_ASKED.load(Ordering::Relaxed), || threads.split(0..2, 1, work));
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
