//! Works through arrays block by block, on several threads and in bounded memory.

use crate::common::{interrupt, memory};
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use roundonce::DType;
use roundonce::blocks::Scratch;
use roundonce_files::{Array, Block, Grid};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

/// The bytes of one array in a block: enough to hide a system call, few enough to stay in cache.
const BLOCK_BYTES: usize = 256 << 10;
/// The blocks of all threads together.
const MEMORY: usize = 24 << 20;
/// No disk keeps more threads than this busy.
const MAX_WORKERS: usize = 64;
/// A thread's stack and usual blocks, and as much again for all that is allocated beside them.
const ROOM_PER_WORKER: usize = 6 << 20;
/// Shorter work shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(500);

/// One shape to work through.
pub struct Pass {
    grid: Grid,
    elements: u64,
}

impl Pass {
    pub fn new(grid: Grid, shape: &[usize]) -> Self {
        Self { grid, elements: shape.iter().fold(1, |all, &len| all.saturating_mul(len as u64)) }
    }
}

/// The threads that share the blocks.
#[derive(Clone, Copy)]
pub struct Workers(usize);

impl Workers {
    /// The most that there can be on any machine.
    pub const MOST: Self = Self(MAX_WORKERS);

    /// At most `threads`, by default one for each processor, and fewer if memory is short.
    pub fn new(threads: Option<usize>) -> Self {
        let wanted = threads.unwrap_or_else(roundonce::default_threads).min(MAX_WORKERS);
        (2..=wanted).rev().map(Self).find(|workers| workers.have_room()).unwrap_or(Self(1))
    }

    /// Whether the system would now give them the memory that they need.
    pub fn have_room(self) -> bool {
        memory::has_room(self.0 * ROOM_PER_WORKER)
    }

    pub fn count(self) -> usize {
        self.0
    }

    /// The elements of a block that has room for its part of arrays of these types.
    pub fn block_elements(self, types: impl Iterator<Item = DType>) -> usize {
        let sizes = Vec::from_iter(types.map(DType::size));
        let widest = sizes.iter().max().unwrap_or(&1);
        (BLOCK_BYTES / widest).min(MEMORY / self.0 / sizes.iter().sum::<usize>().max(1))
    }

    /// Plans the blocks in which arrays of this shape are read side by side.
    pub fn pass(self, shape: &[usize], arrays: &[&Array]) -> Pass {
        let limit = self.block_elements(arrays.iter().map(|it| it.storage().0));
        let cut =
            if arrays.iter().any(|it| it.is_fortran()) { Grid::square } else { Grid::contiguous };
        Pass::new(cut(shape, limit), shape)
    }

    /// Calls `work` with the number of a pass and a block of it, for each block of each pass.
    ///
    /// Blocks are handed out in order, so reading and writing stay close to sequential. The first
    /// error or an interruption stops the rest.
    pub fn run(
        self,
        passes: &[Pass],
        work: impl Fn(usize, &Block, &mut Buffer) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut starts = Vec::with_capacity(passes.len());
        let mut blocks = 0;
        for pass in passes {
            starts.push(blocks);
            blocks += pass.grid.count();
        }
        let progress = progress_bar(passes.iter().map(|pass| pass.elements).sum());
        let next = AtomicU64::new(0);
        let worker = |shows_progress: bool| {
            let (mut buffer, mut waiting) = (Buffer::default(), shows_progress);
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                if number >= blocks {
                    return Ok(());
                }
                let pass = starts.partition_point(|&start| start <= number) - 1;
                let block = passes[pass].grid.block(number - starts[pass]);
                interrupt::check()
                    .and_then(|()| work(pass, &block, &mut buffer))
                    .inspect_err(|_| next.store(blocks, Ordering::Relaxed))?;
                progress.inc(block.elements() as u64);
                if waiting && progress.elapsed() > LONG_WORK {
                    // This draws nothing unless standard error is a terminal.
                    progress.set_draw_target(ProgressDrawTarget::stderr());
                    waiting = false;
                }
            }
        };
        // A thread that starts with too little memory aborts, and leaves its output half made.
        let workers = Self::new(Some(blocks.min(self.0 as u64) as usize));
        ensure!(workers.have_room(), "the limit on memory is too low; see `ulimit -a`");
        let outcome = thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, || worker(false)).ok();
            let others: Vec<_> = (1..workers.0).map_while(spawn).collect();
            others.into_iter().fold(worker(true), |outcome, other| {
                outcome.and(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        });
        progress.finish_and_clear();
        outcome
    }
}

/// Where a block's element number `within` lies in the array.
pub fn position(shape: &[usize], block: &Block, mut within: usize) -> u64 {
    let (mut position, mut stride) = (0, 1);
    for axis in (0..shape.len()).rev() {
        position += (block.start()[axis] + within % block.shape()[axis]) as u64 * stride;
        within /= block.shape()[axis];
        stride *= shape[axis] as u64;
    }
    position
}

fn progress_bar(elements: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    ProgressBar::with_draw_target(Some(elements), ProgressDrawTarget::hidden())
        .with_style(style.expect("the template is well formed"))
}

/// A thread's memory, which it uses again for each block.
#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    pub scratch: Scratch,
}

const LINE: usize = 64;

impl Buffer {
    /// Makes room for parts of these lengths, or gives nothing if the system refuses the memory.
    fn reserve(&mut self, lengths: &[usize]) -> Option<()> {
        let add = |all: usize, &len: &usize| all.checked_add(len)?.checked_add(2 * LINE);
        let needed = lengths.iter().try_fold(LINE, add)?;
        if self.bytes.capacity() < needed {
            // Growing would copy what is no longer wanted.
            self.bytes = Vec::new();
            self.bytes.try_reserve_exact(needed).ok()?;
        }
        Some(())
    }

    /// Parts of these lengths, each on a cache line of its own.
    pub fn parts(&mut self, lengths: &[usize]) -> Result<Vec<&mut [u8]>> {
        self.reserve(lengths).context("there is no memory for a block; see `ulimit -a`")?;
        // An odd number of lines, or many parts of one length would compete for one set of the cache.
        let room = |len: usize| (len.div_ceil(LINE) | 1) * LINE;
        let needed = LINE + lengths.iter().copied().map(room).sum::<usize>();
        if self.bytes.len() < needed {
            self.bytes.resize(needed, 0);
        }
        let padding = self.bytes.as_ptr().addr().wrapping_neg() % LINE;
        let mut rest = &mut self.bytes[padding..];
        let part = |&len: &usize| {
            let lines;
            (lines, rest) = std::mem::take(&mut rest).split_at_mut(room(len));
            &mut lines[..len]
        };
        Ok(lengths.iter().map(part).collect())
    }
}
