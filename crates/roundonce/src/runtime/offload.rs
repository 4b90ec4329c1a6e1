//! Whether `auto` moves a pass over host arrays to the GPU: by timing slices of the work itself.

use crate::Result;
use roundonce_cuda::Interrupted;
use std::ops::Range;
use std::time::Instant;

/// Less work than this, in units of [`Compiled::cost`](super::Compiled::cost), is not even timed.
const LEAST_WORK: usize = 1 << 31;
/// A slice is this fraction of the pass.
const SLICES: usize = 64;
/// Starting the driver and compiling for it can take a second.
const LEAST_SECONDS: f64 = 2.0;
/// A CPU that moves more bytes a second is too near the speed of packing them for the bus.
const MOST_BYTES_PER_SECOND: f64 = 1e9;

pub(super) struct Job {
    len: usize,
    bytes_per_element: usize,
}

impl Job {
    pub(super) fn new(len: usize, bytes_per_element: usize, cost: usize) -> Option<Self> {
        (len >= SLICES && len.saturating_mul(cost) >= LEAST_WORK)
            .then_some(Self { len, bytes_per_element })
    }

    /// Has each position computed once. Whatever the GPU fails to do, the CPU does.
    pub(super) fn share(
        &self,
        on_cpu: impl Fn(Range<usize>) -> Result<()>,
        on_gpu: impl Fn(Range<usize>) -> Result<(), Interrupted>,
    ) -> Result<()> {
        let start = Instant::now();
        self.share_by(|| start.elapsed().as_secs_f64(), on_cpu, on_gpu)
    }

    fn share_by(
        &self,
        seconds: impl Fn() -> f64,
        on_cpu: impl Fn(Range<usize>) -> Result<()>,
        on_gpu: impl Fn(Range<usize>) -> Result<(), Interrupted>,
    ) -> Result<()> {
        let slice = self.len / SLICES;
        let nth = |index| index * slice..(index + 1) * slice;
        // On each side, a first slice pays for starting up and a second is timed.
        on_cpu(nth(0))?;
        let start = seconds();
        on_cpu(nth(1))?;
        let cpu = seconds() - start;
        let is_long = cpu * SLICES as f64 >= LEAST_SECONDS;
        let is_slow = cpu * MOST_BYTES_PER_SECOND >= slice as f64 * self.bytes_per_element as f64;
        let try_gpu = || -> Result<usize, Interrupted> {
            on_gpu(nth(2))?;
            let start = seconds();
            on_gpu(nth(3))?;
            if seconds() - start >= cpu {
                return Ok(nth(3).end);
            }
            on_gpu(nth(3).end..self.len)?;
            Ok(self.len)
        };
        let done =
            if is_long && is_slow { try_gpu().unwrap_or_else(|stop| stop.at) } else { nth(1).end };
        on_cpu(done..self.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::{Cell, RefCell};

    /// Who computes each of 6,400 positions, at these seconds for one, if the GPU stops at `limit`.
    fn schedule(
        bytes_per_element: usize,
        cpu: f64,
        gpu: f64,
        limit: usize,
    ) -> Vec<(char, Range<usize>)> {
        let (clock, log) = (Cell::new(0.0), RefCell::new(Vec::<(char, Range<usize>)>::new()));
        let work = |who, seconds: f64, range: Range<usize>| {
            clock.set(clock.get() + seconds * range.len() as f64);
            let mut log = log.borrow_mut();
            match log.last_mut() {
                Some((last, so_far)) if *last == who && so_far.end == range.start => {
                    so_far.end = range.end
                }
                _ if range.is_empty() => {}
                _ => log.push((who, range)),
            }
        };
        let on_cpu = |range| {
            work('c', cpu, range);
            Ok(())
        };
        let on_gpu = |range: Range<usize>| {
            let at = limit.clamp(range.start, range.end);
            work('g', gpu, range.start..at);
            if at == range.end {
                Ok(())
            } else {
                Err(Interrupted { at, error: roundonce_cuda::Error::NoDriver })
            }
        };
        Job { len: 6400, bytes_per_element }.share_by(|| clock.get(), on_cpu, on_gpu).unwrap();
        log.into_inner()
    }

    #[test]
    fn short_or_memory_bound_work_never_tries_the_gpu() {
        assert_eq!(schedule(8, 1e-4, 0.0, usize::MAX), [('c', 0..6400)]);
        assert_eq!(schedule(10_000_000, 1e-3, 0.0, usize::MAX), [('c', 0..6400)]);
    }

    #[test]
    fn the_faster_side_gets_the_rest() {
        assert_eq!(schedule(8, 1e-3, 1e-4, usize::MAX), [('c', 0..200), ('g', 200..6400)]);
        assert_eq!(
            schedule(8, 1e-3, 2e-3, usize::MAX),
            [('c', 0..200), ('g', 200..400), ('c', 400..6400)]
        );
    }

    #[test]
    fn the_cpu_goes_on_from_where_the_gpu_stopped() {
        assert_eq!(schedule(8, 1e-3, 1e-4, 0), [('c', 0..6400)]);
        assert_eq!(
            schedule(8, 1e-3, 1e-4, 999),
            [('c', 0..200), ('g', 200..999), ('c', 999..6400)]
        );
    }
}
