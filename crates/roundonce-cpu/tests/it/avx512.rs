//! AVX-512: the suite where this processor has it, and the instructions that come out anywhere.

use roundonce_check::Suite;
use roundonce_cpu::{Code, Processor};
use roundonce_ir::{Executable, Module};

fn backend(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    let routine = Code::compile(module, fused, Processor::Avx512).load();
    Ok(Box::new(routine.map_err(|error| error.to_string())?))
}

roundonce_check::conformance_tests!(backend, "avx512" if Processor::Avx512.usable());

#[test]
fn math_functions_match_the_oracle() {
    if let Err(reason) = Processor::Avx512.usable() {
        return roundonce_check::skip("avx512", reason);
    }
    let report = Suite::new(&backend).seeded().math_samples();
    report.assert_passed();
}

fn assembly(from: &str, to: &str, body: &str) -> String {
    let text = format!(
        "version 1\ninput @a: {from}\ninput @b: {from}\noutput @y: {to}\nkernel {{\n\
         %a = load @a\n%b = load @b\n{body}\nstore @y, %y\n}}\n"
    );
    Code::compile(&text.parse().unwrap(), true, Processor::Avx512).assembly("k")
}

#[test]
fn a_rounding_mode_is_part_of_its_instruction() {
    let switches = |text: &str| text.matches("vldmxcsr").count();
    let usual = switches(&assembly("f32", "f32", "%y = add %a, %b"));
    for (from, to, body, field) in [
        ("f32", "f32", "%y = add.rup %a, %b", "{ru-sae}"),
        ("f64", "f64", "%y = fma.rdn %a, %b, %a", "{rd-sae}"),
        ("u64", "f32", "%y = cast.f32.rtz %a", "{rz-sae}"),
        ("f32", "i64", "%y = cast.i64.rup %a", "{ru-sae}"),
    ] {
        let text = assembly(from, to, body);
        assert!(text.contains(field) && switches(&text) == usual, "{text}");
    }
}

#[test]
fn conditions_are_in_mask_registers_and_constants_are_one_element() {
    let text = assembly("f32", "f32", "%c = lt %a, f32:3\n%y = select %c, %a, %b");
    assert!(text.contains("vblendmps") && text.contains("{%k"), "{text}");
    assert_eq!(text.matches("0x4040000040400000").count(), 1, "{text}");
}

#[test]
fn a_range_test_joins_no_masks_and_a_select_absorbs_a_negation() {
    let range = "%c = lt u32:3, %a\n%d = lt %a, %b\n%e = and %c, %d";
    let text = assembly("u32", "u32", &format!("{range}\n%f = not %e\n%y = select %f, %a, %b"));
    let joins = |text: &str| ["kand", "knot"].map(|name| text.matches(name).count());
    assert_eq!(joins(&text), joins(&assembly("u32", "u32", "%y = add %a, %b")), "{text}");
}

#[test]
fn no_instruction_flushes_a_subnormal_bf16() {
    for (from, body) in [("f32", "%y = cast.bf16 %a"), ("bf16", "%y = fma %a, %b, %a")] {
        assert!(!assembly(from, "bf16", body).contains("bf16"));
    }
}
