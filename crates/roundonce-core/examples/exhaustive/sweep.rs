//! Runs a comparison on all 2^32 inputs, as 2^16 rows that threads share.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

/// Every 16-bit pattern, in order.
pub static PATTERNS: [u16; 1 << 16] = {
    let (mut patterns, mut i) = ([0; 1 << 16], 0);
    while i < patterns.len() {
        patterns[i] = i as u16;
        i += 1;
    }
    patterns
};

/// Compares one row, and gives the number of inputs that it saw or the first difference.
type Row<'a> = dyn Fn(u16) -> Result<u64, String> + Sync + 'a;

pub struct Sweep<'a> {
    pub name: String,
    row: Box<Row<'a>>,
}

/// Compares `pair(second)`, which is ours and the expected, for each second operand.
#[inline(always)]
pub fn compare<T: PartialEq + Debug>(
    first: u16,
    pair: impl Fn(u16) -> [T; 2],
) -> Result<u64, String> {
    let mut seen = 0;
    for &second in &PATTERNS {
        let [ours, expected] = pair(second);
        if ours != expected {
            return Err(format!("{first:#06x}, {second:#06x} gives {ours:x?}, not {expected:x?}"));
        }
        seen += 1;
    }
    Ok(seen)
}

impl<'a> Sweep<'a> {
    pub fn by_rows(name: String, row: impl Fn(u16) -> Result<u64, String> + Sync + 'a) -> Self {
        Self { name, row: Box::new(row) }
    }

    /// A sweep of a function that gives our result and the expected one.
    pub fn by_pairs<T: PartialEq + Debug>(
        name: String,
        pair: impl Fn(u16, u16) -> [T; 2] + Sync + 'a,
    ) -> Self {
        Self::by_rows(name, move |first| compare(first, |second| pair(first, second)))
    }

    /// Prints the outcome, and tells whether it passed.
    pub fn run(&self) -> bool {
        let (start, next) = (Instant::now(), AtomicU32::new(0));
        let work = || -> Result<u64, String> {
            let rows = std::iter::from_fn(|| u16::try_from(next.fetch_add(1, Relaxed)).ok());
            rows.map(&self.row).sum::<Result<_, _>>().inspect_err(|_| next.store(1 << 16, Relaxed))
        };
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let seen: Result<u64, String> = thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().unwrap()).sum()
        });
        match &seen {
            Ok(seen) => {
                assert_eq!(*seen, 1 << 32, "{} missed inputs", self.name);
                println!("{}: {seen} inputs agree, in {} s", self.name, start.elapsed().as_secs());
            }
            Err(difference) => println!("{}: FAILED: {difference}", self.name),
        }
        seen.is_ok()
    }
}
