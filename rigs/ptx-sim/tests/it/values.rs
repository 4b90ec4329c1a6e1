use crate::support::{HOPPER, launch, module};

/// Each line is an opcode, its operands and its result. A letter gives each register's width.
const CASES: &str = "
    fma.rn.bf16 h40e0 h4214 h8080 h4381
    fma.rn.f16 h4200 h6156 h0001 h6801
    fma.rn.bf16x2 r3f8040e0 r40004214 r3f808080 r40404381
    fma.rn.f32 r97000800 r1cfff001 r00010002 r00010001
    add.rp.f32 r3f800000 r00000001 r3f800001
    add.rm.f32 r3f800000 rbf800000 r80000000
    mul.rz.f32 r7f7fffff r40000000 r7f7fffff
    mul.rn.f32 r00000003 r3f000000 r00000002
    div.rm.f32 r3f800000 r40400000 r3eaaaaaa
    sqrt.rn.f32 r40000000 r3fb504f3
    sqrt.rp.f32 r40000000 r3fb504f4
    sqrt.rp.f32 r40800000 r40000000
    sqrt.rn.f32 r80000000 r80000000
    sqrt.rz.f64 d4000000000000000 d3ff6a09e667f3bcc
    sqrt.rn.f64 d0000000000000001 d1e60000000000000
    sqrt.rn.f64 dbff0000000000000 dfff8000000000000
    add.rn.f32 r7fc00000 r3f800000 r7fffffff
    add.rn.f64 d0 dfff0000000000005 dfff8000000000005
    neg.f32 r7fc00000 r7fffffff
    abs.bf16x2 rffc1bf80 r7fff3f80
    abs.f64 dfff0000000000005 dfff0000000000005
    min.f32 r0 r80000000 r80000000
    max.f32 r0 r80000000 r0
    min.f16x2 r7e013c00 r4000fe00 r40003c00
    min.NaN.f32 r7fc00000 r0 r7fffffff
    cvt.rn.bf16x2.f32 r3f800000 r40008000 r3f804000
    cvt.rn.bf16.f64 d3ff0100000400000 h3f81
    cvt.f32.f16 h0001 r33800000
    cvt.rni.f32.f32 r40200000 r40000000
    cvt.rpi.f32.f32 rbf000000 r80000000
    cvt.rzi.s32.f32 r7fc00000 r0
    cvt.rzi.u32.f64 d7ff8000000000000 r80000000
    cvt.rzi.s64.f32 r7fc00000 d8000000000000000
    cvt.rzi.s32.f32 r7f800000 r7fffffff
    cvt.rmi.u32.f32 rbf000000 r0
    cvt.rzi.s8.f32 rc3800000 rffffff80
    cvt.rm.f32.s32 rfeffffff rcb800001
    cvt.s64.s32 r80000000 dffffffff80000000
    cvt.u64.u16 rffff8000 d8000
    mul.hi.s32 rffffffff r2 rffffffff
    mul.hi.u64 dffffffffffffffff dffffffffffffffff dfffffffffffffffe
    mad.wide.s32 rffffffff r2 d1 dffffffffffffffff
    div.s32 rfffffff9 r2 rfffffffd
    div.u32 r7 r0 rdeadbeef
    shl.b32 r1 r20 r0
    shr.s32 r80000000 r100 rffffffff
    shr.u64 d8000000000000000 r40 d0
    clz.b64 d0 r40
    clz.b32 r1 r1f
    bfe.s32 r0000f000 rc r4 rffffffff
    bfe.s32 r80000000 r1c r8 rfffffff8
    bfe.u32 r80000000 r11c r108 r8
    bfe.s32 rffffffff r0 r0 r0
    bfi.b32 rabc r11111111 r18 r10 rbc111111
    prmt.b32 r33228100 r77665544 r7991 r77ffff81
    setp.ne.f32 r7fc00000 r0 p0
    setp.neu.f32 r7fc00000 r0 p1
    setp.eq.f32 r80000000 r0 p1
    setp.lt.f32 rc0000000 rbf800000 p1
    setp.lt.s16 h8000 h0 p1
    setp.lt.u16 h8000 h0 p0";

#[test]
fn instructions_give_what_the_manual_says() {
    let width = |class| match class {
        "h" => 16,
        "r" => 32,
        _ => 64,
    };
    for case in CASES.lines().skip(1) {
        let words: Vec<&str> = case.split_whitespace().collect();
        let [opcode, operands @ .., result] = &words[..] else { unreachable!() };
        let (class, expected) = result.split_at(1);
        let (mut body, mut instruction) = (String::new(), format!("{opcode} %{class}0"));
        for (i, (class, bits)) in operands.iter().map(|word| word.split_at(1)).enumerate() {
            body += &format!("mov.b{} %{class}{i}, 0x{bits};", width(class));
            instruction += &format!(", %{class}{i}");
        }
        let store = match class {
            "p" => "@%p0 st.global.u8 [%out], 1".into(),
            _ => format!("st.global.b{} [%out], %{class}0", width(class)),
        };
        let memory = launch(&module(HOPPER, "", &format!("{body} {instruction}; {store};")), 1, 1);
        assert_eq!(memory, Ok([u64::from_str_radix(expected, 16).unwrap(), 0, 0, 0]), "{case}");
    }
}
