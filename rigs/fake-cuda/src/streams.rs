//! Queued work, and the order that the driver's manual promises for it.

use crate::card::Work;
use std::collections::{BTreeMap, HashMap, HashSet};

const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Legacy,
    /// It is ordered with the legacy stream of its context.
    Blocking,
    NonBlocking,
}

struct Stream {
    context: u64,
    kind: Kind,
    last_task: Option<u64>,
    is_capturing: bool,
}

struct Task {
    stream: u64,
    /// `None` where an event is recorded or waited for.
    work: Option<Work>,
    /// The tasks that must run first, oldest first. Some may have run already.
    after: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Streams {
    streams: HashMap<u64, Stream>,
    /// The default streams that have been used, by their context and, unless it is the legacy one, thread.
    defaults: HashMap<(u64, Option<libc::pid_t>), u64>,
    /// The tasks that have not run, by their number.
    tasks: BTreeMap<u64, Task>,
    task_count: u64,
}

impl Streams {
    pub(crate) fn create(&mut self, stream: u64, context: u64, is_blocking: bool) {
        self.insert(stream, context, if is_blocking { Kind::Blocking } else { Kind::NonBlocking });
    }

    fn insert(&mut self, stream: u64, context: u64, kind: Kind) {
        self.streams.insert(stream, Stream { context, kind, last_task: None, is_capturing: false });
    }

    pub(crate) fn destroy(&mut self, stream: u64) {
        self.streams.remove(&stream).expect("a stream is one that was created");
        let is_busy = self.tasks.values().any(|task| task.stream == stream && task.work.is_some());
        assert!(!is_busy, "a stream was destroyed before its work was waited for");
    }

    /// The stream that a handle names on the calling thread, in its current context.
    pub(crate) fn named(&mut self, handle: u64, context: u64) -> u64 {
        let (thread, kind) = match handle {
            0 | LEGACY => (None, Kind::Legacy),
            // SAFETY: it only returns a number.
            PER_THREAD => (Some(unsafe { libc::gettid() }), Kind::Blocking),
            _ => {
                let stream = self.streams.get(&handle).expect("a stream is one that was created");
                assert_eq!(stream.context, context, "a call mixes devices");
                return handle;
            }
        };
        // No handle of a created stream is odd.
        let unused = 2 * self.defaults.len() as u64 + 1;
        let stream = *self.defaults.entry((context, thread)).or_insert(unused);
        if stream == unused {
            self.insert(stream, context, kind);
        }
        stream
    }

    pub(crate) fn is_capturing(&mut self, stream: u64) -> &mut bool {
        &mut self.streams.get_mut(&stream).expect("it was named").is_capturing
    }

    /// Adds a task that also waits for any `event`, and gives its number.
    pub(crate) fn push(&mut self, stream: u64, work: Option<Work>, event: Option<u64>) -> u64 {
        let Stream { context, kind, last_task, is_capturing } = self.streams[&stream];
        assert!(!is_capturing, "graphs are not modelled");
        let is_ordered = |other: &&Stream| {
            let kinds = (kind, other.kind);
            matches!(kinds, (Kind::Legacy, Kind::Blocking) | (Kind::Blocking, Kind::Legacy))
                && other.context == context
        };
        let others = self.streams.values().filter(is_ordered).filter_map(|other| other.last_task);
        let mut after: Vec<_> = others.chain(last_task).chain(event).collect();
        after.sort_unstable();
        self.task_count += 1;
        self.tasks.insert(self.task_count, Task { stream, work, after });
        self.streams.get_mut(&stream).expect("it was named").last_task = Some(self.task_count);
        self.task_count
    }

    /// Takes out a stream's work and all that it waits for, in an order to run it in.
    pub(crate) fn take_through(&mut self, stream: u64) -> Vec<Work> {
        self.take(Vec::from_iter(self.streams[&stream].last_task))
    }

    /// The same for all the streams of a context.
    pub(crate) fn take_all(&mut self, context: u64) -> Vec<Work> {
        let own = self.streams.values().filter(|stream| stream.context == context);
        let mut last_tasks = Vec::from_iter(own.filter_map(|stream| stream.last_task));
        last_tasks.sort_unstable();
        self.take(last_tasks)
    }

    /// Starts from the last of `wanted`.
    fn take(&mut self, mut wanted: Vec<u64>) -> Vec<Work> {
        let mut ordered = Vec::new();
        while let Some(number) = wanted.pop() {
            let Some(task) = self.tasks.get_mut(&number) else { continue };
            match task.after.pop() {
                Some(earlier) => wanted.extend([number, earlier]),
                None => ordered.extend(self.tasks.remove(&number).and_then(|task| task.work)),
            }
        }
        ordered
    }

    pub(crate) fn abandon(&mut self) {
        self.tasks.clear();
    }

    pub(crate) fn work(&self) -> impl Iterator<Item = &Work> {
        self.tasks.values().filter_map(|task| task.work.as_ref())
    }

    pub(crate) fn busy_count(&self) -> usize {
        let busy = self.tasks.values().filter(|task| task.work.is_some());
        busy.map(|task| task.stream).collect::<HashSet<_>>().len()
    }

    pub(crate) fn created_count(&self) -> usize {
        self.streams.len() - self.defaults.len()
    }
}
