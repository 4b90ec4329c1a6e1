use crate::support::*;

#[test]
fn an_expression_may_start_with_a_minus() {
    let folder = Folder::new();
    assert_eq!(folder.eval("-a*a", "a=3.0").ok(), "-9.0\n");
    assert_eq!(folder.eval("-7 // 2", "").ok(), "-4\n");
    assert_eq!(folder.eval("-o + 1", "o=-2").ok(), "3\n");
    assert_eq!(folder.eval("--a", "a=2").ok(), "2\n");
    assert_eq!(folder.run(&["eval", "--threads", "1", "-a", "a=2"]).ok(), "-2\n");
    assert_eq!(folder.run(&["eval", "--", "-h", "h=2"]).ok(), "-2\n");
}

#[test]
fn numbers_are_read_as_python_reads_them() {
    let folder = Folder::new();
    for (text, printed) in [
        ("1e-3", "0.001"),
        (".5", "0.5"),
        ("1_000", "1000"),
        ("0x1.8p1", "3.0"),
        ("-inf", "-inf"),
        ("nan", "nan"),
    ] {
        assert_eq!(folder.eval("pi", &format!("pi={text}")).ok(), format!("{printed}\n"));
    }
}

#[test]
fn mistakes_in_the_call_say_what_to_write() {
    let folder = Folder::new();
    folder.eval("t", "t=0,3").refused(&["`t`", "0.3"]);
    folder.eval("a", "+ b").refused(&["NAME=VALUE", "quotes"]);
    folder.eval("a", "1a=1").refused(&["`1a` is not a name"]);
    folder.eval("a", "a=1 a=2").refused(&["`a`"]);
    folder.eval("1", "--backend avx3").refused(&["avx2"]);
    folder.eval("1", "--compute f16").refused(&["f32 or f64, storage"]);
    folder.eval("1", "--threads 0").refused(&["--threads"]);
}

#[test]
fn errors_point_at_the_place_and_suggest_the_near_name() {
    let folder = Folder::new();
    let place = "  2 | x + sqtr(x)\n    |     ^^^^";
    folder
        .eval("x = 2.0 # é\r\nx + sqtr(x)\r\n", "")
        .refused(&[place, "help: did you mean `sqrt`?"]);
    folder.eval("2*alpah", "alpha=1").refused(&["  1 | 2*alpah\n    |   ^^^^^\n", "`alpha`?"]);
    folder.eval("1 +", "").refused(&["  1 | 1 +\n    |    ^"]);

    let long = folder.eval(&format!("{0}oops + {0}1", "1 + ".repeat(2000)), "");
    assert!(long.stderr.len() < 400, "{long:?}");
    long.refused(&["| ...", "oops", "^^^^"]);
}

#[test]
fn warnings_go_to_standard_error_once() {
    let folder = Folder::new();
    let one = |name| (name, safetensors::Dtype::BF16, &[][..], &[0x80, 0x3f][..]);
    folder.put_tensors("m", &[one("x"), one("y")]);
    let outcome = folder.eval("a*0.999", "a=m spare=1 --backend reference --compute storage");
    assert_eq!(outcome.stderr.matches("warning:").count(), 2, "{outcome:?}");
    assert!(
        outcome.stderr.contains("compute") && outcome.stderr.contains("`spare`"),
        "{outcome:?}"
    );
    assert_eq!(outcome.ok(), "x  bf16 []  1.0\ny  bf16 []  1.0\n");
}

#[test]
fn fuse_pins_mul_add() {
    let folder = Folder::new();
    // (1 + 2^-12)^2 - (1 + 2^-11) is 2^-24, which the product loses if it is rounded first.
    folder.put_npy("a.npy", "<f4", "()", &f32s([1.0 + 1.0 / 4096.0]));
    for (fuse, expected) in [("always", 1.0 / 16_777_216.0), ("never", 0.0)] {
        folder.eval("mul_add(a, a, -1 - 1/2048)", &format!("a=a.npy --fuse {fuse} -o y.npy")).ok();
        folder.assert_npy("y.npy", "<f4", "()", &f32s([expected]));
    }
}

#[test]
fn only_auto_falls_back_and_backends_says_which_are_usable() {
    let folder = Folder::new();
    let listing = folder.run(&["backends"]).ok();
    let rows: Vec<_> = listing.lines().map(|line| line.split_once(' ').unwrap()).collect();
    assert_eq!(
        Vec::from_iter(rows[..7].iter().map(|row| row.0)),
        ["reference", "avx2", "avx512", "neon", "llvm", "cuda", "opencl:0"]
    );
    let usable = |state: &str| state.trim_start().starts_with("usable; mul_add");
    for (name, state) in &rows {
        let outcome = folder.eval("f32(1)/4", &format!("--backend {name}"));
        if usable(state) { assert_eq!(outcome.ok(), "0.25\n") } else { outcome.refused(&[name]) }
    }
    let falls_back = !rows[1..5].iter().any(|(_, state)| usable(state));
    assert_eq!(folder.eval("f32(1)/4", "").stderr.contains("note:"), falls_back);
}

#[test]
fn compile_writes_each_form_and_names_mistakes() {
    let folder = Folder::new();
    let compile = |rest: &str| {
        let call = ["compile", "-fma(t, a, a)", "--target", "x86-64-v3"];
        folder.run(&Vec::from_iter(call.into_iter().chain(rest.split(' '))))
    };
    let text = compile("a:f32 t:float --emit ir").ok();
    assert!(text.contains("fma") && text.contains("f32"), "{text}");
    assert_eq!(compile("a:f32 t:float --emit ir -o kernel.ir").ok(), "");
    assert_eq!(folder.read("kernel.ir"), text.as_bytes());
    assert!(compile("a:f32 t:float --emit asm").ok().contains("vfmadd"));
    compile("a:f32 t:float --emit object -o kernel.o").ok();
    assert!(folder.read("kernel.o").starts_with(b"\x7fELF"));
    compile("a:f32 --emit ir").refused(&["`t`", "^"]);
    compile("a:f33 t:float --emit ir").refused(&["f33", "f32"]);
    compile("a=f32 --emit ir").refused(&["NAME:TYPE"]);
}

#[test]
fn compile_warns_of_a_number_that_collapses() {
    let call = "compile t*a*0.999 a:bf16 t:float --target x86-64-v3 --compute storage";
    let outcome = Folder::new().run(&Vec::from_iter(call.split(' ')));
    assert_eq!((outcome.status, outcome.stderr.matches("warning:").count()), (Some(0), 1));
    assert!(outcome.stderr.contains("0.999 became 1 in bf16"), "{outcome:?}");
}

#[test]
fn a_closed_standard_output_is_no_error() {
    for args in [&["eval", "1.5", "--backend", "reference"][..], &["backends"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = Outcome::of(Folder::new().command(BINARY).args(args).stdout(writer));
        assert_eq!((outcome.status, &outcome.stderr[..]), (Some(0), ""));
    }
}
