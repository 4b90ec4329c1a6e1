//! Object files, C headers and PTX.

use roundonce::dsl::*;
use roundonce::{Emit, ErrorKind, Options, Target};
use std::path::Path;
use std::process::Command;

type Blend = (
    Uniform<f32>,
    Uniform<[f32; 3]>,
    In<u32>,
    Buffer<[f32; 3]>,
    Out<[f32; 3]>,
    InOut<f64>,
    Chunks<u8>,
    Atomic<u64, atomic::Add>,
);

/// `launch.c` has the same in C. The names are C's keywords, and the header's own locals.
fn blend(slots: usize) -> Program<'static, Blend> {
    let names = ["float", "count", "at", "palette", "color", "result", "rows", "bins"];
    Program::<Blend>::new(names, move |k, (gain, bias, at, palette, color, total, row, bins)| {
        color.set(palette.get(at).fma(gain, bias));
        let notes = k.array::<u32>("*/ \"notes\"\n??/\u{e9}", slots);
        notes.set(k.position().y(), at);
        total.update(|total| total + notes.get(1).cast::<f64>());
        k.for_range(0, row.len(), |i| row.set(i, (i + k.position().x()).cast::<u8>()));
        bins.add(at % bins.len(), 1);
    })
}

fn text(artifact: &Artifact, emit: Emit) -> String {
    String::from_utf8(artifact.emit(emit).unwrap()).unwrap()
}

#[test]
fn each_form_has_the_kernels_name() {
    let cpu = blend(4).compile_for("blend", Target::X86_64V3, &Options::new()).unwrap();
    assert!(text(&cpu, Emit::Ir).contains("atomic.add"));
    assert!(text(&cpu, Emit::Asm).contains("\"blend_kernel\":"));
    let gpu = blend(4).compile_for("blend", Target::Sm(80), &Options::new()).unwrap();
    let ptx = text(&gpu, Emit::Asm);
    assert!(
        ptx.contains(".entry blend_kernel") && ptx.contains(": the address of \"palette\"\n"),
        "{ptx}"
    );
    assert_eq!(gpu.c_header().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(gpu.emit(Emit::Object).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_name_that_is_not_one_for_c_is_refused() {
    for name in ["", "1x", "_x", "a b", "x);", "\u{e9}", "a\nb"] {
        let program = Program::<(Out<u8>,)>::new([name], |_, _| {});
        let compile = |name, target| program.compile_for(name, target, &Options::new());
        assert_eq!(compile(name, Target::X86_64V3).unwrap_err().kind(), ErrorKind::Name);
        let header = compile("fine", Target::X86_64V3).unwrap().c_header();
        assert_eq!(header.unwrap_err().kind(), ErrorKind::Name);
        let ptx = text(&compile("fine", Target::Sm(80)).unwrap(), Emit::Asm);
        assert!(
            ptx.lines()
                .take_while(|line| !line.starts_with(".version"))
                .all(|line| line.starts_with("//"))
        );
    }
}

#[test]
fn a_kernel_that_calls_the_host_has_no_header() {
    let program = Program::<(In<u8>,)>::new(["x"], |k, (x,)| k.print("x", x));
    let artifact = program.compile_for("f", Target::X86_64V3, &Options::new()).unwrap();
    assert_eq!(artifact.c_header().unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
#[ignore = "needs C and C++ compilers on x86-64 Linux with AVX2"]
fn c_and_cpp_launch_an_object_file() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dsl-object");
    std::fs::create_dir_all(&folder).unwrap();
    // The second one's state outgrows the stack.
    for (name, slots) in [("small", 4), ("large", 4000)] {
        let artifact = blend(slots).compile_for(name, Target::X86_64V3, &Options::new()).unwrap();
        std::fs::write(folder.join(format!("{name}.h")), artifact.c_header().unwrap()).unwrap();
        std::fs::write(folder.join(format!("{name}.o")), artifact.emit(Emit::Object).unwrap())
            .unwrap();
    }
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dsl/launch.c");
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        let built = Command::new(compiler)
            .current_dir(&folder)
            .args([
                standard,
                "-O1",
                "-Wall",
                "-Wextra",
                "-Wpedantic",
                "-Wconversion",
                "-Wcast-qual",
            ])
            .args(["-Werror", "-I.", "-x", language, source, "-x", "none", "small.o", "large.o"])
            .args(["-lm", "-o", "launch"])
            .status();
        assert!(built.unwrap().success());
        let output = Command::new(folder.join("launch")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.stdout, b"both kernels are right\n");
    }
}
