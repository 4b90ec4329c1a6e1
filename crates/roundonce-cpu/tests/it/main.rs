//! The emitter for this host: the conformance suite, and what is particular to machine code.

mod avx512;
mod code;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod encoding;
mod host;
mod large;
mod neon;

use roundonce_check::Suite;
use roundonce_cpu::{Code, Processor, Routine};
use roundonce_ir::{Executable, Module};

fn host() -> Processor {
    if cfg!(target_arch = "aarch64") { Processor::host_neon() } else { Processor::Avx2 }
}

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    Ok(Box::new(Code::compile(module, fused, host()).load().map_err(|error| error.to_string())?))
}

/// Loading must succeed on a CPU that has the instructions, and be refused on any other.
fn load(code: &Code) -> Option<Routine> {
    let routine = code.load();
    assert_eq!(routine.is_ok(), host().usable().is_ok(), "{routine:?}");
    routine.ok()
}

roundonce_check::conformance_tests!(backend, "host" if host().usable());

/// The sample of a function of one 16-bit argument is all its inputs.
#[test]
fn math_functions_match_the_oracle() {
    if let Err(reason) = host().usable() {
        return roundonce_check::skip("host", reason);
    }
    let report = Suite::new(&backend).seeded().math_samples();
    report.assert_passed();
    assert_eq!(report.results, 33 * (3 * 65_536 + 16_384 + 4 * 4096));
}
