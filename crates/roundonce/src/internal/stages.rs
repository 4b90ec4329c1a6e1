//! A kernel's stages, one block at a time.

pub use crate::kernel::staged::Stage;

use crate::{Accumulator, Options, Result, View};

/// The exact sum of the elements of `a`, each times that of any `b`, on at most so many threads.
pub fn accumulate(a: View<'_>, b: Option<View<'_>>, threads: usize) -> Result<Accumulator> {
    let mut sum = Accumulator::new();
    sum.add_factors(a, b, &Options::new().threads(threads))?;
    Ok(sum)
}
