//! The instructions that come out, and the memory that they run in.

use roundonce_cpu::{Code, Processor};
use roundonce_ir::Module;

pub fn module(ty: &str, body: &str) -> Module {
    let text = format!(
        "version 1\ninput @a: {ty}\ninput @b: {ty}\ninput @c: {ty}\noutput @y: {ty}\nkernel {{\n\
         %a = load @a\n%b = load @b\n%c = load @c\n{body}\nstore @y, %y\n}}\n"
    );
    text.parse().unwrap()
}

fn compile(ty: &str, body: &str, fused: bool) -> Code {
    Code::compile(&module(ty, body), fused, Processor::Avx2)
}

#[test]
fn only_fma_and_a_fusing_mul_add_fuse() {
    for ty in ["f32", "f64"] {
        let fuses = |body, fused| compile(ty, body, fused).assembly("k").contains("vfmadd");
        assert!(fuses("%y = fma %a, %b, %c", false));
        assert!(fuses("%y = mul_add %a, %b, %c", true));
        assert!(!fuses("%y = mul_add %a, %b, %c", false));
        assert!(!fuses("%p = mul %a, %b\n%y = add %p, %c", true));
    }
}

#[test]
fn sixteen_bit_fma_stays_in_straight_vector_code() {
    for ty in ["f16", "bf16"] {
        let code = compile(ty, "%y = fma %a, %b, %c", true);
        let kernel = &code.lowered().kernel.body;
        assert!(code.lowered().functions.is_empty(), "{}", code.lowered());
        assert!(kernel.insts.iter().all(|inst| inst.blocks.is_empty()), "{}", code.lowered());
    }
}

#[test]
fn a_chain_makes_its_nan_canonical_once() {
    let code = compile("f32", "%p = mul %a, %b\n%q = sqrt %p\n%r = neg %q\n%y = add %r, %c", true);
    assert_eq!(code.lowered().to_string().matches("canonicalize").count(), 1);
}

#[test]
fn large_outputs_can_bypass_the_cache() {
    let assembly = compile("f32", "%y = add %a, %b", true).assembly("k");
    assert!(assembly.contains("vmovntps") && assembly.contains("sfence"));
}

#[cfg(target_os = "linux")]
#[test]
fn no_memory_is_writable_and_executable() {
    let code = Code::compile(&module("f32", "%y = add %a, %b"), true, crate::host());
    let Some(_routine) = crate::load(&code) else { return };
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(maps.contains("r-xp 00000000 00:00 0"), "{maps}");
    assert!(!maps.contains(" rwx"), "{maps}");
}
