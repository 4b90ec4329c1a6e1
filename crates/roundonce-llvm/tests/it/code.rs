//! The text and the instructions that come out.

use roundonce_check::random_memory_program;
use roundonce_ir::Module;
use roundonce_llvm::{Code, Error, Machine};

fn compile(machine: &Machine, ty: &str, body: &str, fused: bool) -> Code {
    let text = format!(
        "version 1\ninput @a: {ty}\ninput @b: {ty}\ninput @c: {ty}\noutput @y: {ty}\n\
         table @t: f32 = [1, 2, 3, 5]\nkernel {{\n\
         %a = load @a\n%b = load @b\n%c = load @c\n{body}\nstore @y, %y\n}}\n"
    );
    Code::compile(&text.parse::<Module>().unwrap(), fused, machine)
}

fn haswell() -> Machine {
    Machine::new("x86_64-unknown-linux-gnu", "haswell", "+sse4.1,+avx2,+fma,+f16c").unwrap()
}

fn neoverse() -> Machine {
    Machine::new("aarch64-unknown-linux-gnu", "neoverse-n1", "").unwrap()
}

#[test]
fn the_last_mention_of_a_feature_decides() {
    let has_fma = |features| Machine::new("x86_64-linux", "x86-64", features).unwrap().has_fma();
    assert_eq!(["", "+fma", "+fma4", "+fma,-fma"].map(has_fma), [false, true, false, false]);
    assert_eq!([Machine::nehalem(), Machine::riscv64()].map(|each| each.has_fma()), [false, true]);
    assert!(matches!(Machine::new("mips-linux", "", ""), Err(Error::Architecture(_))));
}

#[test]
fn the_text_grants_llvm_no_liberty() {
    let banned =
        ["fmuladd", " fast ", " contract ", " nnan ", " nsw ", " nuw ", "frem", "bfloat", "undef"];
    for machine in [haswell(), Machine::x86_64(), Machine::riscv64()] {
        for seed in 0..10 {
            let text = Code::compile(&random_memory_program(seed), true, &machine).text("k");
            assert_eq!(banned.iter().find(|&word| text.contains(word)), None, "{text}");
            assert!(machine.has_fma() || !text.contains("llvm.fma"), "{text}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn only_fma_and_a_fusing_mul_add_fuse() {
    for (machine, fma) in
        [(haswell(), "vfmadd"), (neoverse(), "fmla"), (Machine::riscv64(), "fmadd")]
    {
        let fuses = |body, fused| {
            compile(&machine, "f32", body, fused).assembly("k").unwrap().contains(fma)
        };
        assert!(fuses("%y = fma %a, %b, %c", false));
        assert!(fuses("%y = mul_add %a, %b, %c", true));
        assert!(!fuses("%y = mul_add %a, %b, %c", false));
        assert!(!fuses("%p = mul %a, %b\n%y = add %p, %c", true));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn cold_calls_lookups_branches_and_loops_stay_in_vectors() {
    let bodies = [
        "%y = math.exp %a",
        "%i = bitcast.u32 %a\n%t = lookup @t, %i\n%y = mul %t, %b",
        "%p = lt %a, %b\n%y = if %p {\n%q = div %a, %c\nyield %q\n} else {\nyield %b\n}",
        "%y = loop %a (%v) {\n%w = mul %v, %b\n%more = lt %w, %c\nyield %more, %w\n}",
    ];
    for body in bodies {
        let assembly = compile(&haswell(), "f32", body, true).assembly("k").unwrap();
        let names = ["vadd", "vmul", "vdiv", "vfm"];
        let arithmetic: Vec<_> = assembly
            .lines()
            .filter(|line| names.iter().any(|name| line.trim_start().starts_with(name)))
            .collect();
        // What all lanes share, such as the divisors of a series, is computed once.
        let wide = arithmetic.iter().filter(|line| line.contains("%ymm")).count();
        assert!(10 * wide > 9 * arithmetic.len(), "{assembly}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_name_stays_text() {
    let (code, name) = (compile(&neoverse(), "f16", "%y = fma %a, %b, %c", true), "a \"b\" \\ é {");
    let (object, wanted) = (code.object(name).unwrap(), format!("{name}_scratch_bytes\0"));
    assert!(object.windows(wanted.len()).any(|bytes| bytes == wanted.as_bytes()));
    let error = code.object("roundonce.groups").unwrap_err().to_string();
    assert!(error.starts_with("LLVM cannot read the kernel"), "{error}");
}

#[test]
#[ignore = "needs LLVM"]
fn code_for_another_cpu_is_not_loaded() {
    let other = if cfg!(target_arch = "riscv64") { haswell() } else { Machine::riscv64() };
    let outcome = compile(&other, "f32", "%y = add %a, %b", true).load();
    assert!(matches!(outcome, Err(Error::OtherMachine(_))), "{outcome:?}");
}
