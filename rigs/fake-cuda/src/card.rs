//! The state of the devices, which share their memory's limit and their failures.

use crate::memory::{Heap, pointer};
use crate::streams::Streams;
use roundonce_ptx_sim::{Launch, Program};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

/// The codes of `CUresult`.
pub(crate) type Outcome = Result<(), u32>;
pub(crate) const INVALID_VALUE: u32 = 1;
pub(crate) const OUT_OF_MEMORY: u32 = 2;
pub(crate) const NOT_INITIALIZED: u32 = 3;
pub(crate) const NO_DEVICE: u32 = 100;
pub(crate) const INVALID_DEVICE: u32 = 101;
pub(crate) const INVALID_CONTEXT: u32 = 201;
pub(crate) const INVALID_PTX: u32 = 218;
pub(crate) const UNSUPPORTED_PTX_VERSION: u32 = 222;
pub(crate) const NOT_FOUND: u32 = 500;
pub(crate) const ILLEGAL_ADDRESS: u32 = 700;

pub(crate) const PROCESSORS: usize = 132;
pub(crate) const THREADS_PER_PROCESSOR: usize = 2048;
/// The stack that a context has for each thread from the start.
const FIRST_STACK_BYTES: usize = 1024;

pub(crate) fn total_memory() -> usize {
    setting("MEMORY", 1 << 34) as usize
}

pub(crate) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(format!("FAKE_CUDA_{name}")).map_or(default, |text| text.parse().expect(name))
}

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) module: u64,
    pub(crate) program: Arc<Program>,
    pub(crate) entry: String,
}

impl Function {
    pub(crate) fn stack_bytes(&self) -> usize {
        let declared = self.program.local_bytes(&self.entry).expect("it was found before");
        declared + setting("SPILLS", 0) as usize
    }
}

pub(crate) enum Work {
    Copy { to: u64, from: u64, len: usize },
    Launch { function: Function, grid: u32, block: u32, words: Vec<u64> },
}

#[derive(Default)]
pub(crate) struct Card {
    pub(crate) started: bool,
    /// The failure that every later call repeats.
    pub(crate) spoilt: Option<u32>,
    pub(crate) memory: Heap,
    /// The bytes that are set aside for stacks, beyond those that a context starts with.
    pub(crate) stacks: usize,
    pub(crate) pinned: Heap,
    pub(crate) streams: Streams,
    /// The task that each event was last recorded as.
    pub(crate) events: HashMap<u64, Option<u64>>,
    /// The context of each module and allocation.
    pub(crate) owners: HashMap<u64, u64>,
    pub(crate) modules: HashMap<u64, Arc<Program>>,
    pub(crate) functions: HashMap<u64, Function>,
    pub(crate) counters: HashMap<String, u64>,
    /// For a function, the value of its counter at which it fails, and how.
    pub(crate) failures: HashMap<String, (u64, u32)>,
    handles: u64,
}

thread_local! {
    /// This thread's share of the card's counters.
    pub(crate) static THREAD_COUNTERS: RefCell<HashMap<String, u64>> = RefCell::default();
}

pub(crate) fn card() -> MutexGuard<'static, Card> {
    static CARD: LazyLock<Mutex<Card>> = LazyLock::new(Mutex::default);
    CARD.lock().unwrap()
}

impl Card {
    pub(crate) fn handle(&mut self) -> u64 {
        self.handles += 1;
        0x1000 * self.handles
    }

    pub(crate) fn counter(&mut self, name: &str) -> &mut u64 {
        self.counters.entry(name.into()).or_default()
    }

    pub(crate) fn count(&mut self, name: &str, more: usize) {
        *self.counter(name) += more as u64;
        // A thread that is ending may have no counters left.
        let _ = THREAD_COUNTERS
            .try_with(|all| *all.borrow_mut().entry(name.into()).or_default() += more as u64);
    }

    pub(crate) fn free_bytes(&self) -> usize {
        total_memory() - self.memory.bytes() - self.stacks
    }

    pub(crate) fn reserve_stacks(&mut self, bytes_each: usize) -> Outcome {
        let all = bytes_each.saturating_sub(FIRST_STACK_BYTES) * PROCESSORS * THREADS_PER_PROCESSOR;
        if all > self.stacks + self.free_bytes() {
            return Err(OUT_OF_MEMORY);
        }
        self.stacks = self.stacks.max(all);
        Ok(())
    }

    pub(crate) fn queue(&mut self, stream: u64, work: Work) {
        self.streams.push(stream, Some(work), None);
        let busy = self.streams.busy_count() as u64;
        let most = self.counter("most busy streams");
        *most = busy.max(*most);
    }

    /// Whether queued work names an address in this range.
    pub(crate) fn awaits(&self, range: Range<u64>) -> bool {
        self.streams.work().any(|work| match work {
            Work::Copy { to, from, .. } => range.contains(to) || range.contains(from),
            Work::Launch { words, .. } => words.iter().any(|word| range.contains(word)),
        })
    }

    pub(crate) fn awaits_module(&self, module: u64) -> bool {
        let launches = |work: &Work| matches!(work, Work::Launch { function, .. } if function.module == module);
        self.streams.work().any(launches)
    }

    /// Stops all work for good, as a fault on the device does.
    pub(crate) fn spoil(&mut self, code: u32) -> Outcome {
        self.spoilt = Some(code);
        self.streams.abandon();
        Err(code)
    }

    /// Runs the work that the host waits for.
    pub(crate) fn finish(&mut self, queue: Vec<Work>) -> Outcome {
        self.count("waits", 1);
        if queue.is_empty() {
            return Ok(());
        }
        self.memory.set_accessible(true);
        let outcome = queue.iter().try_for_each(|work| self.perform(work));
        self.memory.set_accessible(false);
        outcome.or_else(|error| {
            eprintln!("fake CUDA driver: {error}");
            self.spoil(ILLEGAL_ADDRESS)
        })
    }

    fn perform(&self, work: &Work) -> Result<(), roundonce_ptx_sim::Error> {
        // SAFETY: addresses were checked when queued, and cannot have been freed since. A kernel
        // is kept to the device's memory, which the lock on the card guards.
        unsafe {
            match *work {
                Work::Copy { to, from, len } => pointer::<u8>(to).copy_from(pointer(from), len),
                Work::Launch { ref function, grid, block, ref words } => {
                    let words: Vec<_> = words.iter().map(|word| word.to_le_bytes()).collect();
                    let parameters: Vec<_> = words.iter().map(|word| &word[..]).collect();
                    let (entry, memory) = (&function.entry, &self.memory.ranges());
                    function.program.launch(&Launch {
                        entry,
                        grid,
                        block,
                        parameters: &parameters,
                        memory,
                    })?;
                }
            }
        }
        Ok(())
    }
}
