//! What the project's own tools and tests need. Nothing here is stable.

#[cfg(feature = "cuda")]
mod device;
mod stages;

pub use crate::lang::{Storage, promote};
pub use crate::runtime::interruptible;
#[cfg(feature = "cuda")]
pub use device::*;
pub use stages::*;

use crate::{ArgType, Backend, Expr, Fusion, Kernel, Options, Result, ViewMut, Warning, lang};
use roundonce_ir::{Executable, Module};
use std::sync::Arc;

/// Compiles `module` for `backend`, uncached. Each of its buffers has `buffer_length` elements.
pub fn compile(
    module: &Module,
    backend: Backend,
    fusion: Fusion,
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))] buffer_length: usize,
) -> Result<Box<dyn Executable>> {
    #[cfg(feature = "cuda")]
    if backend == Backend::Cuda {
        let routine = crate::runtime::gpu::load(module, backend.fuses(fusion))?;
        return Ok(Box::new(routine.on_host(buffer_length)));
    }
    Ok(backend.load(module, backend.fuses(fusion))?.executable)
}

/// The warnings that the expression draws whatever the values of its arguments.
pub fn warnings(expr: &Expr, args: &[(&str, ArgType)], options: &Options) -> Result<Vec<Warning>> {
    let fused = options.backend.fuses(options.fusion);
    Ok(lang::plan(&expr.0, args, options, fused)?.warnings)
}

/// The IR of an expression of arrays, and the position in `args` of each of its inputs.
pub fn module(expr: &Expr, args: &[(&str, ArgType)]) -> Result<(Module, Vec<usize>)> {
    let plan = lang::plan(&expr.0, args, &Options::new(), true)?.last;
    Ok((plan.map.module(&[]), plan.inputs.iter().map(|input| input.arg).collect()))
}

/// Makes `elements` enough to be worth a thread, so that short arrays are split too.
pub fn with_grain(options: Options, elements: usize) -> Options {
    Options { grain: Some(elements.max(1)), ..options }
}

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

/// Whether a kernel has collapsed into a table.
pub fn has_table(kernel: &Kernel) -> bool {
    kernel.code().has_table()
}

/// Whether two kernels came from one compilation.
pub fn same_code(a: &Kernel, b: &Kernel) -> bool {
    Arc::ptr_eq(a.code(), b.code())
}
