use crate::support::{HOPPER, launch, module};

#[test]
fn vectors_and_packing_put_the_first_element_lowest() {
    let body = "mov.b64 {%h0, %h1, _, %h3}, 0x8004000300020001;
        mov.b32 %r0, {%h3, %h0};
        st.global.v4.b16 [%out], {%h1, %h1, %h0, %h3};
        ld.global.s16 %d0, [%out+6];
        cvt.u64.u32 %d1, %r0;
        st.v2.b64 [%out+16], {%d0, %d1};";
    let expected = [0x8004_0001_0002_0002, 0, 0xffff_ffff_ffff_8004, 0x1_8004];
    assert_eq!(launch(&module(HOPPER, "", body), 1, 1), Ok(expected));
}

#[test]
fn scopes_have_their_own_registers_and_labels() {
    let count_to = |limit| {
        format!(
            "{{ .reg .b32 %r<1>; mov.b32 %r0, 0;
            again: add.u32 %r0, %r0, 1; add.u32 %r1, %r1, 1;
            setp.ge.u32 %p0, %r0, {limit}; @!%p0 bra again; }}"
        )
    };
    let (first, second) = (count_to(3), count_to(4));
    let body =
        format!("mov.b32 %r0, 9; mov.b32 %r1, 0; {first} {second} st.v2.b32 [%out], {{%r0, %r1}};");
    assert_eq!(launch(&module(HOPPER, "", &body), 1, 1), Ok([7 << 32 | 9, 0, 0, 0]));
}

#[test]
fn a_function_reads_a_table_and_its_callers_local_array() {
    let items = ".global .align 4 .b8 table[8] = {1, 0, 0, 0, 40};
        .func (.param .b32 sum) add_entry(.param .align 8 .b8 args[8]) {
            .reg .b64 address; .reg .b32 a, b;
            ld.param.b64 address, [args]; ld.u32 a, [address+4]; ld.global.nc.u32 b, [table+4];
            add.u32 a, a, b; st.param.b32 [sum], a; ret;
        }";
    let body = ".local .align 4 .b8 array[8];
        mov.u64 %d0, array; st.local.u32 [%d0+4], 2; cvta.local.u64 %d1, %d0;
        { .param .align 8 .b8 passed[8]; .param .b32 returned;
          st.param.b64 [passed], %d1; call.uni (returned), add_entry, (passed);
          ld.param.b32 %r0, [returned]; }
        st.global.u32 [%out], %r0;";
    assert_eq!(launch(&module(HOPPER, items, body), 1, 1), Ok([42, 0, 0, 0]));
}

#[test]
fn atomics_gather_every_thread() {
    let body = "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
        mad.lo.u32 %r0, %r0, %r1, %r2; cvt.u64.u32 %d0, %r0; neg.s32 %r1, %r0;
        red.global.add.u64 [%out], %d0;
        red.global.min.s32 [%out+8], %r1; red.global.max.u32 [%out+12], %r0;
        red.global.or.b32 [%out+16], %r0; red.global.xor.b32 [%out+20], %r0;
        atom.global.add.u32 %r3, [%out+24], 1; red.global.max.u32 [%out+28], %r3;";
    let expected = [105, 14 << 32 | u64::from(-14i32 as u32), 15 << 32 | 15, 14 << 32 | 15];
    assert_eq!(launch(&module(HOPPER, "", body), 3, 5), Ok(expected));
}
