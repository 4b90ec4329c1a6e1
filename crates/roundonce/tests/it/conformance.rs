//! The conformance suite on a GPU, for `.ci/gpu`.
//!
//! The driver compiles each kernel on one processor, so that script divides each test among
//! processes, with `CHECK_SHARE` and `CHECK_TURN`.

use roundonce::{Backend, Fusion};
use roundonce_check::{BUFFER_LENGTH, Executable, Module, Part, Report, Suite};

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    let fusion = if fused { Fusion::Always } else { Fusion::Never };
    Backend::Cuda.executable(module, fusion, BUFFER_LENGTH).map_err(|error| error.to_string())
}

fn run(parts: &[Part]) -> Report {
    parts.iter().map(|&part| Suite::from_env(&backend).run(part)).sum()
}

#[test]
#[ignore = "needs a GPU"]
fn operations() {
    run(&[Part::Files, Part::Operations, Part::Layouts]).assert_passed();
}

#[test]
#[ignore = "needs a GPU"]
fn programs() {
    run(&[Part::Programs, Part::Memory]).assert_passed();
}

#[test]
#[ignore = "needs a GPU"]
fn scalars() {
    run(&[Part::Scalars]).assert_passed();
}

#[test]
#[ignore = "needs a GPU"]
fn constants() {
    run(&[Part::Constants]).assert_passed();
}

#[test]
#[ignore = "needs a GPU"]
fn math() {
    Suite::from_env(&backend).math_samples().assert_passed();
}

#[test]
#[ignore = "needs a GPU, and a folder of vector files in VECTORS"]
fn vectors() {
    Suite::from_env(&backend).vector_files().assert_passed();
}
