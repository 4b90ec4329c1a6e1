//! The instructions that come out for AArch64, and its baseline on a host that has more.

use crate::code::module;
use roundonce_cpu::{Code, Processor};
use roundonce_ir::{Executable, Module};

const BASELINE: Processor = Processor::NEON_BASELINE;
const EXTENDED: Processor = Processor::Neon { fp16: true, bf16: true };

fn baseline(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    Ok(Box::new(Code::compile(module, fused, BASELINE).load().map_err(|error| error.to_string())?))
}

fn is_beside_the_host() -> Result<(), String> {
    BASELINE.usable().map_err(|error| error.to_string())?;
    if crate::host() == BASELINE { Err("the host's own tests cover it".into()) } else { Ok(()) }
}

roundonce_check::conformance_tests!(baseline, "neon" if is_beside_the_host());

fn assembly(ty: &str, body: &str, fused: bool, processor: Processor) -> String {
    Code::compile(&module(ty, body), fused, processor).assembly("k")
}

#[test]
fn only_fma_and_a_fusing_mul_add_fuse() {
    for ty in ["f16", "f32", "f64"] {
        let fuses = |body, fused| assembly(ty, body, fused, EXTENDED).contains("\tfml");
        assert!(fuses("%y = fma %a, %b, %c", false));
        assert!(fuses("%y = mul_add %a, %b, %c", true));
        assert!(!fuses("%y = mul_add %a, %b, %c", false));
        assert!(!fuses("%p = mul %a, %b\n%y = add %p, %c", true));
    }
}

#[test]
fn extensions_are_used_only_on_request() {
    for (processor, expected) in [(BASELINE, false), (EXTENDED, true)] {
        let sum = |ty| assembly(ty, "%y = add %a, %b", true, processor);
        let on_halves = |line: &str| line.starts_with("\tfadd") && line.ends_with(".4h");
        assert_eq!(sum("f16").lines().any(on_halves), expected);
        assert_eq!(sum("bf16").contains("bfcvtn"), expected);
    }
}

/// Apple and Windows keep it for themselves.
#[test]
fn x18_is_never_used() {
    for seed in 0..20 {
        let module = roundonce_check::random_memory_program(seed);
        let assembly = Code::compile(&module, true, EXTENDED).assembly("k");
        assert!(
            !assembly.contains(" x18") && !assembly.contains("[x18") && !assembly.contains("w18")
        );
    }
}
