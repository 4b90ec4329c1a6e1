//! The PTX back end with no GPU: its text runs on an executor, and `ptxas` assembles it.
//!
//! The conformance suite runs for sm_80, or for the chip in `PTX_CHIP`. CI runs the ignored tests.

mod assembly;
mod extrema;
mod groups;
mod launches;
mod simulated;
mod tools;

use roundonce_check::{Part, Suite};
use roundonce_ir::{Executable, Module};
use roundonce_ptx::{Chip, Code};
use simulated::Simulated;

fn chip() -> Chip {
    std::env::var("PTX_CHIP").as_deref().unwrap_or("sm_80").parse().unwrap()
}

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    Ok(Box::new(Simulated::compile(module, fused, chip())?))
}

roundonce_check::conformance_tests!(backend);

#[test]
fn memory_with_local_arrays_in_scratch() {
    let backend = |module: &Module, fused| -> Result<Box<dyn Executable>, String> {
        Ok(Box::new(Simulated::new(Code::compile_with_scratch(module, fused, chip(), 0))?))
    };
    Suite::from_env(&backend).run(Part::Memory).assert_passed();
}

#[test]
#[ignore = "needs a folder of vector files in VECTORS"]
fn vector_files() {
    Suite::from_env(&backend).vector_files().assert_passed();
}
