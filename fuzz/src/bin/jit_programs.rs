//! Generated IR in this machine's code, against the interpreter. The other instruction sets only
//! compile it.
#![no_main]

use roundonce::{Backend, Fusion};
use roundonce_check::{BUFFER_LENGTH, Module, Suite, steered_program};
use roundonce_cpu::{Code, Processor};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [flags, a, b, c, rest @ ..] = bytes else { return };
    let seed = u32::from_le_bytes([*a, *b, *c, 0]).into();
    let choices: Vec<_> = rest.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    let (module, fused) = (steered_program(seed, flags & 1 != 0, &choices), flags & 2 != 0);
    let report = Suite::new(&native).program(&format!("seed {seed}"), &module, fused);
    assert!(report.passed(), "{report}");
    match flags >> 2 & 7 {
        6 => drop(Code::compile(&module, fused, Processor::Avx512)),
        7 => drop(Code::compile(&module, fused, Processor::NEON_BASELINE)),
        _ => {}
    }
});

fn native(module: &Module, fused: bool) -> Result<Box<dyn roundonce_check::Executable>, String> {
    let fusion = if fused { Fusion::Always } else { Fusion::Never };
    Backend::Auto.executable(module, fusion, BUFFER_LENGTH).map_err(|it| it.to_string())
}
