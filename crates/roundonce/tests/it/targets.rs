//! Compiling for machines other than this one.

use roundonce::{Backend, DType, Emit, ErrorKind, Expr, Fusion, Options, Result, Target};

/// Each target's name, its fused instruction, and the number of its architecture in ELF.
const DIRECT: [(&str, &str, u16); 3] =
    [("x86-64-v3", "vfmadd", 62), ("x86-64-v4", "vfmadd", 62), ("aarch64", "fmla", 183)];
const THROUGH_LLVM: [(&str, &str, u16); 4] = [
    ("riscv64", "fmadd.s", 243),
    ("gfx90a", "v_fma", 224),
    ("gfx942", "v_fma", 224),
    ("gfx1100", "v_fma", 224),
];

fn emit(text: &str, fusion: Fusion, target: Target, form: Emit) -> Result<Vec<u8>> {
    let (types, options) = ([("a", DType::F32.into())], Options::new().fusion(fusion));
    Expr::parse(text).unwrap().emit(&types, &options, target, form)
}

fn check((name, fused, architecture): (&str, &str, u16)) {
    let target: Target = name.parse().unwrap();
    assert_eq!(target.to_string(), name);
    let has = |text, fusion, form, word| {
        String::from_utf8(emit(text, fusion, target, form).unwrap()).unwrap().contains(word)
    };
    let fuses = |text, fusion| has(text, fusion, Emit::Asm, fused);
    assert!(fuses("mul_add(a, a, a)", Fusion::Auto) && fuses("fma(a, a, a)", Fusion::Never));
    assert!(!fuses("mul_add(a, a, a)", Fusion::Never) && !fuses("a*a + a", Fusion::Always));
    assert!(has("sqrt(a)", Fusion::Auto, Emit::Ir, "sqrt"));
    let object = emit("a", Fusion::Auto, target, Emit::Object).unwrap();
    assert!(object.starts_with(b"\x7fELF") && object[18..20] == architecture.to_le_bytes());
}

#[test]
fn the_direct_emitters_need_nothing_installed() {
    DIRECT.into_iter().for_each(check);
}

#[test]
#[ignore = "needs LLVM"]
fn the_other_targets_go_through_llvm() {
    THROUGH_LLVM.into_iter().for_each(check);
}

#[test]
fn without_llvm_the_error_says_to_install_it() {
    let emitted = emit("a", Fusion::Auto, Target::Riscv64, Emit::Object);
    assert!(emitted.is_ok() || Backend::Llvm.usable().is_err());
    assert!(emitted.err().is_none_or(|error| error.to_string().contains("install")));
}

#[test]
fn an_unknown_chip_is_named() {
    assert_eq!("gfx90a".parse(), Ok(Target::Gfx(0x90a)));
    let old = emit("a", Fusion::Auto, Target::Gfx(0x803), Emit::Asm).unwrap_err();
    for error in [old, "gfx803".parse::<Target>().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.message().contains("gfx803") && error.message().contains("gfx942"));
    }
}

#[test]
fn ptx_is_emitted_without_a_gpu() {
    let emit = |target, form: &str| {
        let expr = Expr::parse("mul_add(a, a, a)").unwrap();
        expr.emit(&[("a", DType::F32.into())], &Options::new(), target, form.parse().unwrap())
    };
    let target: Target = "sm_90".parse().unwrap();
    assert_eq!((target, target.to_string()), (Target::Sm(90), "sm_90".into()));
    let ptx = String::from_utf8(emit(target, "asm").unwrap()).unwrap();
    assert!(ptx.contains(".target sm_90") && ptx.contains("fma.rn.f32"), "{ptx}");
    assert!(emit(target, "object").unwrap_err().to_string().contains("ptxas -arch sm_90"));
    for old in ["sm_61".parse::<Target>().unwrap_err(), emit(Target::Sm(61), "asm").unwrap_err()] {
        assert_eq!(old.to_string(), "`sm_61` is not sm_70 or a later chip");
    }
}
