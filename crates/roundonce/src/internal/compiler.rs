//! Steps of the compiler, one at a time.

use crate::{ArgType, Backend, Expr, Fusion, Options, Result, Warning, lang};
use roundonce_ir::{Executable, Module};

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
