//! Works through arrays tile by tile, on several threads and in bounded memory.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use roundonce::DType;
use roundonce_files::{Array, Tile, Tiling};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

/// The bytes of one array in a tile: enough to hide a system call, few enough to stay in cache.
const TILE_BYTES: usize = 256 << 10;
/// The tiles of all threads together.
const MEMORY: usize = 24 << 20;
/// No disk keeps more threads than this busy.
const MAX_WORKERS: usize = 64;
/// Shorter work shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(500);

/// One shape to work through.
pub struct Pass {
    tiling: Tiling,
    elements: u64,
}

/// The threads that share the tiles.
#[derive(Clone, Copy)]
pub struct Workers(usize);

impl Workers {
    /// At most `threads`, by default one for each processor.
    pub fn new(threads: Option<usize>) -> Self {
        Self(threads.unwrap_or_else(roundonce::default_threads).clamp(1, MAX_WORKERS))
    }

    pub fn count(self) -> usize {
        self.0
    }

    /// Plans tiles of `shape`, each with room for its part of the inputs and the outputs.
    pub fn pass(self, shape: &[usize], inputs: &[&Array], outputs: &[DType]) -> Pass {
        let sizes =
            || inputs.iter().map(|it| it.storage().0).chain(outputs.to_vec()).map(DType::size);
        let widest = sizes().max().unwrap_or(1);
        let limit = (TILE_BYTES / widest).min(MEMORY / self.0 / sizes().sum::<usize>().max(1));
        let transposed = inputs.iter().any(|it| it.is_fortran() && it.elements() > limit as u64);
        let tiling = if transposed {
            Tiling::square(shape, limit)
        } else {
            Tiling::contiguous(shape, limit)
        };
        Pass { tiling, elements: shape.iter().fold(1, |all, &len| all.saturating_mul(len as u64)) }
    }

    /// Calls `work` with the number of a pass and a tile of it, for each tile of each pass.
    ///
    /// Tiles are handed out in order, so reading and writing stay close to sequential. The first
    /// error stops the rest.
    pub fn run(
        self,
        passes: &[Pass],
        work: impl Fn(usize, &Tile, &mut Buffer) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut starts = Vec::with_capacity(passes.len());
        let mut tiles = 0;
        for pass in passes {
            starts.push(tiles);
            tiles += pass.tiling.count();
        }
        let progress = progress_bar(passes.iter().map(|pass| pass.elements).sum());
        let next = AtomicU64::new(0);
        let worker = |shows_progress: bool| {
            let (mut buffer, mut waiting) = (Buffer::default(), shows_progress);
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                if number >= tiles {
                    return Ok(());
                }
                let pass = starts.partition_point(|&start| start <= number) - 1;
                let tile = passes[pass].tiling.tile(number - starts[pass]);
                work(pass, &tile, &mut buffer)
                    .inspect_err(|_| next.store(tiles, Ordering::Relaxed))?;
                progress.inc(tile.elements() as u64);
                if waiting && progress.elapsed() > LONG_WORK {
                    // This draws nothing unless standard error is a terminal.
                    progress.set_draw_target(ProgressDrawTarget::stderr());
                    waiting = false;
                }
            }
        };
        let outcome = thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, || worker(false)).ok();
            let others: Vec<_> = (1..tiles.min(self.0 as u64)).map_while(spawn).collect();
            others.into_iter().fold(worker(true), |outcome, other| {
                outcome.and(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        });
        progress.finish_and_clear();
        outcome
    }
}

fn progress_bar(elements: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    ProgressBar::with_draw_target(Some(elements), ProgressDrawTarget::hidden())
        .with_style(style.expect("the template is well formed"))
}

/// A thread's memory, which it uses again for each tile.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

const LINE: usize = 64;

impl Buffer {
    /// Makes room for parts of these lengths, or gives nothing if the system refuses the memory.
    pub fn reserve(&mut self, lengths: &[usize]) -> Option<()> {
        let add = |all: usize, &len: &usize| all.checked_add(len)?.checked_add(2 * LINE);
        let needed = lengths.iter().try_fold(LINE, add)?;
        if self.0.capacity() < needed {
            // Growing would copy what is no longer wanted.
            self.0 = Vec::new();
            self.0.try_reserve_exact(needed).ok()?;
        }
        Some(())
    }

    /// Parts of these lengths, each on a cache line of its own.
    pub fn parts(&mut self, lengths: &[usize]) -> Vec<&mut [u8]> {
        // An odd number of lines, or many parts of one length would compete for one set of the cache.
        let room = |len: usize| (len.div_ceil(LINE) | 1) * LINE;
        let needed = LINE + lengths.iter().copied().map(room).sum::<usize>();
        if self.0.len() < needed {
            self.0.resize(needed, 0);
        }
        let padding = self.0.as_ptr().addr().wrapping_neg() % LINE;
        let mut rest = &mut self.0[padding..];
        let part = |&len: &usize| {
            let lines;
            (lines, rest) = std::mem::take(&mut rest).split_at_mut(room(len));
            &mut lines[..len]
        };
        lengths.iter().map(part).collect()
    }
}
