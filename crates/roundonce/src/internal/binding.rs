//! What the Python package needs to follow NumPy's rules, and to run a kernel block by block.

pub use crate::kernel::staged::Stage;
pub use crate::lang::{Storage, promote};
pub use crate::runtime::interruptible;

use crate::{Accumulator, Expr, Options, Result, View, ViewMut, lang};

/// Makes the kernel convert its arrays from and to how they are stored.
pub fn with_storage(options: Options, storage: Storage) -> Options {
    Options { storage, ..options }
}

/// Whether a variable of this name may be left without a value.
pub fn is_constant(name: &str) -> bool {
    lang::literal::constant(name).is_some()
}

/// Whether it calls a reduction.
pub fn has_reduction(expr: &Expr) -> bool {
    expr.0.has_reduction()
}

/// Whether the address ranges of two outputs meet.
pub fn may_overlap(a: &ViewMut<'_>, b: &ViewMut<'_>) -> bool {
    crate::runtime::overlap(&a.raw, &b.raw)
}

/// The exact sum of the elements of `a`, each times that of any `b`, on at most so many threads.
pub fn accumulate(a: View<'_>, b: Option<View<'_>>, threads: usize) -> Result<Accumulator> {
    let mut sum = Accumulator::new();
    sum.add_factors(a, b, &Options::new().threads(threads))?;
    Ok(sum)
}
