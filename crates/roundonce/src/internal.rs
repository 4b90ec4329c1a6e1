//! What the project's own tools and tests need. Nothing here is stable.

use crate::{Backend, Fusion, Kernel, Options, Result};
use roundonce_ir::{Executable, Module};
use std::sync::Arc;

/// Compiles `module` for `backend`, uncached.
pub fn compile(module: &Module, backend: Backend, fusion: Fusion) -> Result<Box<dyn Executable>> {
    Ok(backend.load(module, backend.fuses(fusion))?.executable)
}

/// Makes `elements` enough to be worth a thread, so that short arrays are split too.
pub fn with_grain(options: Options, elements: usize) -> Options {
    Options { grain: Some(elements.max(1)), ..options }
}

/// Whether two kernels came from one compilation.
pub fn same_code(a: &Kernel, b: &Kernel) -> bool {
    Arc::ptr_eq(a.code(), b.code())
}
