//! Lets tests steer and see what no result shows.

use crate::{Kernel, Options};
use std::sync::Arc;

/// Makes `elements` enough to be worth a thread, so that short arrays are split too.
pub fn with_grain(options: Options, elements: usize) -> Options {
    Options { grain: Some(elements.max(1)), ..options }
}

/// Whether a kernel has collapsed into a table.
pub fn has_table(kernel: &Kernel) -> bool {
    kernel.code().has_table()
}

/// Whether two kernels came from one compilation.
pub fn same_code(a: &Kernel, b: &Kernel) -> bool {
    Arc::ptr_eq(a.code(), b.code())
}
