//! The AVX2 back end: the conformance suite, and what is particular to machine code.

mod code;
mod host;
mod large;

use roundonce_cpu::{Code, Routine, avx2_usable};
use roundonce_ir::{Executable, Module};

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    Ok(Box::new(Code::compile(module, fused).load().map_err(|error| error.to_string())?))
}

/// Loading must succeed on a CPU that has AVX2, and be refused on any other.
fn load(code: &Code) -> Option<Routine> {
    let routine = code.load();
    assert_eq!(routine.is_ok(), avx2_usable().is_ok(), "{routine:?}");
    routine.ok()
}

roundonce_check::conformance_tests!(backend, avx2_usable().is_ok());
