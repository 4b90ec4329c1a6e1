//! The state of the devices, which share their memory's limit and their failures.

use crate::memory::{Heap, pointer};
use roundonce_ptx_sim::{Launch, Program};
use std::collections::{HashMap, HashSet};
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

/// The handle of the legacy default stream.
pub(crate) const LEGACY: u64 = 1;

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
    pub(crate) streams: HashMap<u64, Vec<Work>>,
    /// The streams that do not wait for the legacy default stream.
    pub(crate) non_blocking: HashSet<u64>,
    /// The context of each stream, module and allocation.
    pub(crate) owners: HashMap<u64, u64>,
    pub(crate) modules: HashMap<u64, Arc<Program>>,
    pub(crate) functions: HashMap<u64, Function>,
    pub(crate) counters: HashMap<String, u64>,
    /// For a function, the value of its counter at which it fails, and how.
    pub(crate) failures: HashMap<String, (u64, u32)>,
    handles: u64,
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
        if stream == LEGACY {
            self.streams.entry(LEGACY).or_default();
        }
        self.streams.get_mut(&stream).expect("a stream is one that was created").push(work);
        let busy = self.streams.values().filter(|queue| !queue.is_empty()).count() as u64;
        let most = self.counter("most busy streams");
        *most = busy.max(*most);
    }

    /// Whether queued work names an address in this range.
    pub(crate) fn awaits(&self, range: Range<u64>) -> bool {
        self.streams.values().flatten().any(|work| match work {
            Work::Copy { to, from, .. } => range.contains(to) || range.contains(from),
            Work::Launch { words, .. } => words.iter().any(|word| range.contains(word)),
        })
    }

    pub(crate) fn awaits_module(&self, module: u64) -> bool {
        let launches = |work: &Work| matches!(work, Work::Launch { function, .. } if function.module == module);
        self.streams.values().flatten().any(launches)
    }

    /// Stops all work for good, as a fault on the device does.
    pub(crate) fn spoil(&mut self, code: u32) -> Outcome {
        self.spoilt = Some(code);
        self.streams.values_mut().for_each(Vec::clear);
        Err(code)
    }

    pub(crate) fn finish(&mut self, stream: u64) -> Outcome {
        let waits = !self.non_blocking.contains(&stream);
        let mut queue = waits.then(|| self.streams.remove(&LEGACY)).flatten().unwrap_or_default();
        if stream != LEGACY {
            queue.append(self.streams.get_mut(&stream).expect("a stream is one that was created"));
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
