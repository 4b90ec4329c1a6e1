use crate::support::Folder;

const ADD: &str = "# 1 + 2^-24\nrne 3c00 0001 3c00 x\nrup 3c00 0001 3c01\nrne 7c00 fc00 nan i\n";

#[test]
fn the_self_test_passes() {
    let printed = Folder::new().run(&["check", "--backend", "reference"]).ok();
    assert!(printed.starts_with("reference: written kernels, "), "{printed}");
}

#[test]
fn a_folder_runs_on_each_back_end_and_skips_are_named() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("v/deep")).unwrap();
    folder.put("v/deep/add.f16.txt", ADD);
    folder.put("v/frobnicate.f32.txt", "rne 00000000 00000000");
    folder.put("v/notes.txt", "");
    folder.put("v/NOTICE", "");
    folder.put("v/._add.f16.txt", [0, 5, 22, 7]);
    let printed = folder.run(&["check", "v", "v/deep/add.f16.txt"]).ok();
    assert_eq!(printed.matches("skipped file").count(), 2, "{printed}");
    assert!(printed.contains("frobnicate.f32.txt: no operation frobnicate on f32"), "{printed}");
    assert!(printed.contains("notes.txt: the name is not"), "{printed}");
    for backend in roundonce::Backend::ALL {
        let line = match backend.usable() {
            _ if backend.name() == "opencl" => "skipped back end opencl:0: a driver is slow".into(),
            Ok(()) => format!("{backend}: 1 file, 3 cases, all right\n"),
            Err(reason) => format!("skipped back end {backend}: {reason}\n"),
        };
        assert!(printed.contains(&line), "{printed}");
    }
}

#[test]
fn a_wrong_result_is_named_and_exits_1() {
    let folder = Folder::new();
    folder.put("add.f16.txt", ADD.replace("3c01", "3c00"));
    let outcome = folder.run(&["check", "add.f16.txt", "--backend", "reference"]);
    let expected = "add.f16.txt:3: add rup 3c00 0001 gives 3c01, not 3c00\n\
                    reference: 1 file, 3 cases, 1 WRONG\n";
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), expected));
}

#[test]
fn a_sample_is_the_same_each_time_and_leaves_other_files_whole() {
    let folder = Folder::new();
    folder.put("add.f16.txt", ADD);
    // Every case is wrong, so that the report names those that ran.
    folder.put("exp.f64.txt", "rne 0000000000000000 0000000000000000\n".repeat(100));
    let run = |most| folder.run(&["check", ".", "--backend", "reference", "--sample", most]);
    let printed = run("2").stdout;
    assert!(printed.ends_with("reference: 2 files, 5 cases, 2 WRONG\n"), "{printed}");
    assert!(!printed.contains("exp.f64.txt:1:"), "{printed}");
    assert_eq!(run("2").stdout, printed);
    assert!(run("101").stdout.ends_with("103 cases, 100 WRONG\n"));
    run("0").refused(&["--sample"]);
    folder.run(&["check", "--sample", "2"]).refused(&["PATH"]);
}

#[test]
fn bad_input_exits_2() {
    let folder = Folder::new();
    folder.run(&["check", "."]).refused(&["has no files named"]);
    folder.run(&["check", "absent"]).refused(&["cannot read absent"]);
    folder.put("cases.txt", ADD);
    folder.run(&["check", "cases.txt"]).refused(&["<operation>.<format>.txt"]);
    folder.put("add.f32.txt", ADD);
    folder.run(&["check", "add.f32.txt"]).refused(&["add.f32.txt:2:", "`3c00`", "8 hex"]);
    folder.put("frobnicate.f16.txt", ADD);
    assert_eq!(folder.run(&["check", "frobnicate.f16.txt"]).status, Some(2));
    for backend in roundonce::Backend::ALL.iter().filter(|backend| backend.usable().is_err()) {
        folder.run(&["check", "--backend", backend.name()]).refused(&["unusable"]);
    }
}

#[test]
fn exhaustive_counts_every_input_on_each_compiled_back_end() {
    use roundonce::Backend;
    let outcome = Folder::new().run(&["check", "--exhaustive", "sin.f16", "gelu.bf16", "pow.f32"]);
    let is_quick = |backend| !matches!(backend, Backend::Reference | Backend::OpenCl(_));
    let compiled = |backend: &&Backend| is_quick(**backend) && backend.usable().is_ok();
    let backends: Vec<_> = Backend::ALL.iter().filter(compiled).collect();
    assert_eq!(outcome.status, Some(if backends.is_empty() { 2 } else { 0 }));
    let printed = outcome.stdout;
    assert!(printed.contains("skipped function pow.f32: it has 2^64 inputs\n"), "{printed}");
    assert!(printed.contains("skipped back end reference: "), "{printed}");
    for (backend, name) in backends.iter().flat_map(|b| [(b, "sin.f16"), (b, "gelu.bf16")]) {
        assert!(
            printed.contains(&format!("{backend}: {name}, 65536 inputs, all right\n")),
            "{printed}"
        );
    }
}

#[test]
fn exhaustive_runs_the_interpreter_if_named() {
    let args = ["check", "--exhaustive", "rsqrt.bf16", "--backend", "reference"];
    assert_eq!(Folder::new().run(&args).ok(), "reference: rsqrt.bf16, 65536 inputs, all right\n");
}

#[test]
fn exhaustive_refuses_what_it_cannot_check() {
    let folder = Folder::new();
    for name in ["sine", "sin.i32", "sqrt", ""] {
        folder.run(&["check", "--exhaustive", name]).refused(&["is not a math function"]);
    }
    for (name, bits) in [("pow.f32", 64), ("sin.f64", 64), ("pow.f64", 128)] {
        let outcome = folder.run(&["check", "--exhaustive", name]);
        assert_eq!(outcome.status, Some(2));
        assert_eq!(outcome.stdout, format!("skipped function {name}: it has 2^{bits} inputs\n"));
    }
    assert_eq!(folder.run(&["check", ".", "--exhaustive"]).status, Some(2));
}
