//! The AVX2 back end: the conformance suite, and what is particular to machine code.

mod code;
mod host;
mod large;

use roundonce_check::math::{Extent, Subject};
use roundonce_check::{Report, Suite};
use roundonce_cpu::{Code, Processor, Routine};
use roundonce_ir::{Executable, Module};

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    Ok(Box::new(
        Code::compile(module, fused, Processor::Avx2).load().map_err(|error| error.to_string())?,
    ))
}

/// Loading must succeed on a CPU that has AVX2, and be refused on any other.
fn load(code: &Code) -> Option<Routine> {
    let routine = code.load();
    assert_eq!(routine.is_ok(), Processor::Avx2.usable().is_ok(), "{routine:?}");
    routine.ok()
}

roundonce_check::conformance_tests!(backend, Processor::Avx2.usable().is_ok());

/// The sample of a function of one 16-bit argument is all its inputs.
#[test]
fn math_functions_match_the_oracle() {
    if Processor::Avx2.usable().is_ok() {
        let suite = Suite::new(&backend);
        let report: Report = Subject::all().map(|each| suite.math(each, Extent::Sample)).sum();
        report.assert_passed();
        assert_eq!(report.results, 31 * 3 * 65_536);
    }
}
