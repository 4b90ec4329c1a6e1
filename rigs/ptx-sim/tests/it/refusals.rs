use crate::support::{HOPPER, launch, module};

#[track_caller]
fn refused(header: &str, body: &str, cause: &str) {
    let text = module(header, ".global .align 4 .b32 table[2] = {1, 2};", body);
    let error = launch(&text, 1, 1).expect_err(body);
    assert!(error.message.contains(cause), "{body}: {error}");
}

#[test]
fn instructions_that_are_inexact_or_do_not_exist() {
    for (body, cause) in [
        ("mul.f32 %r0, %r1, %r2;", "needs a rounding mode"),
        ("add.f16x2 %r0, %r1, %r2;", "needs a rounding mode"),
        ("div.approx.f32 %r0, %r1, %r2;", "needs a rounding mode"),
        ("add.rn.ftz.f32 %r0, %r1, %r2;", "`.ftz` is refused"),
        ("fma.rz.f16 %h0, %h1, %h2, %h3;", "only `.rn`"),
        ("min.NaN.f64 %d0, %d1, %d2;", "`.NaN` is refused"),
        ("cvt.rn.f64.f32 %d0, %r0;", "`.rn` is refused"),
        ("cvt.rp.bf16x2.f32 %r0, %r1, %r2;", "`.rn` or `.rz`"),
        ("ex2.approx.f32 %r0, %r1;", "unknown instruction"),
        ("add.b32 %r0, %r1, %r2;", "unknown instruction"),
        ("ld.global.v4.b64 {%d0, %d1, %d2, %d3}, [%out];", "unknown instruction"),
        ("add.u32 %r0, %r1, %d2;", "32-bit register"),
        ("add.u32 %r0, %r1;", "takes 3 operands"),
        ("mov.b32 %r4, 0;", "`%r4` is not declared"),
        ("{ inner: } bra inner;", "`inner` is not declared"),
    ] {
        refused(HOPPER, body, cause);
    }
}

#[test]
fn instructions_that_the_header_lacks() {
    let (volta, ampere) = (".version 8.0 .target sm_70", ".version 7.0 .target sm_80");
    refused(volta, "fma.rn.bf16 %h0, %h1, %h2, %h3;", "sm_80");
    refused(volta, "min.f16x2 %r0, %r1, %r2;", "sm_80");
    refused(volta, "max.NaN.f32 %r0, %r1, %r2;", "sm_80");
    refused(volta, "cvt.rn.f16x2.f32 %r0, %r1, %r2;", "sm_80");
    refused(ampere, "add.rn.bf16x2 %r0, %r1, %r2;", "sm_90");
    refused(ampere, "cvt.rn.bf16.f64 %h0, %d0;", "sm_90");
    refused(ampere, "cvt.f32.bf16 %r0, %h0;", "PTX 7.1");
    refused(".version 7.0 .target sm_90", "", "PTX 7.8");
}

#[test]
fn undefined_values_and_stray_accesses() {
    for (body, cause) in [
        ("add.u32 %r0, %r1, 1;", "register that was never written"),
        ("@%p0 ret;", "register that was never written"),
        (".local .b32 a[2]; st.local.b32 [a], 1; ld.local.b32 %r0, [a+4];", "never written"),
        (".local .b32 a[2]; .local .b32 b[2]; st.local.b32 [a+8], 1;", "out-of-bounds"),
        (".local .b32 a[2]; st.local.b64 [a], 1;", "misaligned"),
        (".local .b32 a[2]; mov.u64 %d0, a; st.b32 [%d0], 1;", "out-of-bounds"),
        ("ld.global.u32 %r0, [%out+2];", "misaligned"),
        ("ld.global.v2.u64 {%d0, %d1}, [%out+8];", "misaligned"),
        ("st.global.u8 [%out+32], 1;", "out-of-bounds"),
        ("ld.global.u8 %r0, [%out+-1];", "out-of-bounds"),
        ("ld.global.u32 %r0, [table+8];", "out-of-bounds"),
        ("st.global.u32 [table], 0;", "read-only"),
        ("st.param.u64 [out], 0;", "read-only"),
    ] {
        refused(HOPPER, body, cause);
    }
}

#[test]
fn grids_that_no_gpu_runs() {
    for (grid, block) in [(0, 1), (1, 0), (1, 1025), (1 << 31, 1)] {
        assert!(launch(&module(HOPPER, "", ""), grid, block).is_err(), "{grid} x {block}");
    }
}

#[test]
fn an_error_names_its_line() {
    let text = module(HOPPER, "", "// a comment\n/* and\nanother */\ntrap;");
    let line = text.lines().position(|line| line == "trap;").unwrap() + 1;
    assert_eq!(launch(&text, 1, 1).unwrap_err().line as usize, line);
}
