//! Choosing tensors, and what is said of a run.

use crate::support::{Folder, Tensor, f32s};
use safetensors::Dtype::{BF16, F8_E4M3, F16, F32, F64, I32, I64};

const A_AND_B: &str = "a=a.safetensors b=b.safetensors -o out.safetensors --force";

/// A base model and its fine-tune: each has a head of its own, and their counters and vocabularies
/// differ.
fn base_and_fine_tune() -> Folder {
    let folder = Folder::new();
    let model = |name, head, value: f32, steps: i64, words| {
        let (one, rows) = (f32s([value]), f32s(vec![value; words]));
        let tensors: [Tensor<'_>; 5] = [
            ("layer.1.w", F32, &[1], &one),
            ("layer.10.w", F32, &[1], &one),
            ("steps", I64, &[], &steps.to_le_bytes()),
            ("embed", F32, &[words], &rows),
            (head, F32, &[1], &one),
        ];
        folder.put_tensors(name, &tensors);
    };
    model("a.safetensors", "vocab", 1.0, 5, 2);
    model("b.safetensors", "classifier", 3.0, 9, 3);
    folder
}

#[test]
fn rest_supplies_what_is_unmatched_unselected_or_a_disagreeing_integer() {
    let folder = base_and_fine_tune();
    folder.eval("(a + b)/2", A_AND_B).refused(&[
        "vocab: only in `a`",
        "embed: [2] in `a`, [3] in `b`",
        "--rest a or --rest b",
        "--rename",
        "--skip",
    ]);
    let (mean, own) = (f32s([2.0]), f32s([3.0]));
    for (options, last) in
        [("", &mean), ("--only *.1.*", &own), ("--only layer.* --skip *.1[0-9].w", &own)]
    {
        let outcome = folder.eval("(a + b)/2", &format!("{A_AND_B} --rest b {options}"));
        assert!(outcome.stderr.contains("copied, 1 left out;"), "{outcome:?}");
        folder.assert_tensors(
            "out.safetensors",
            &[
                ("layer.1.w", F32, &[1], &mean),
                ("layer.10.w", F32, &[1], last),
                ("steps", I64, &[], &9_i64.to_le_bytes()),
                ("embed", F32, &[3], &f32s([3.0; 3])),
                ("classifier", F32, &[1], &own),
            ],
        );
    }
}

#[test]
fn without_rest_a_copy_must_not_be_a_choice() {
    let folder = base_and_fine_tune();
    folder.eval("a + b", &format!("{A_AND_B} --only layer.1.w")).refused(&[
        "layer.10.w: the f32 values differ in `a` and `b`",
        "steps: the i64 values differ",
        "--rest a",
    ]);
    let (one, two) = (f32s([1.0]), f32s([2.0]));
    folder.put_tensors("a.safetensors", &[("w", F32, &[1], &one), ("head", F32, &[1], &one)]);
    folder.put_tensors("b.safetensors", &[("w", F32, &[1], &one)]);
    folder.eval("a + b", &format!("{A_AND_B} --skip head")).ok();
    folder.assert_tensors("out.safetensors", &[("w", F32, &[1], &two), ("head", F32, &[1], &one)]);
}

#[test]
fn rest_may_be_a_checkpoint_that_the_expression_does_not_use() {
    let folder = base_and_fine_tune();
    let outcome =
        folder.eval("-a", "a=a.safetensors b=b.safetensors --rest b --only *.1.w --dry-run");
    assert_eq!(outcome.stderr, "");
    let plan = outcome.ok();
    let mut lines = Vec::from_iter(plan.lines());
    lines.sort_unstable();
    let expected = [
        "1 tensor computed, 4 copied, 1 left out",
        "compute  layer.1.w  f32 [1]",
        "copy     classifier  f32 [1]  from `b`: not selected",
        "copy     embed  f32 [3]  from `b`: not selected",
        "copy     layer.10.w  f32 [1]  from `b`: not selected",
        "copy     steps  i64 []  from `b`: not selected",
        "omit     vocab  not selected",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_dry_run_writes_nothing() {
    let folder = base_and_fine_tune();
    let plan = folder.eval("a + b", &format!("{A_AND_B} --rest a --dry-run")).ok();
    assert!(plan.contains("out.safetensors"), "{plan}");
    assert_eq!(folder.names(), ["a.safetensors", "b.safetensors"]);
}

#[test]
fn renaming_replaces_whole_parts_or_whole_names() {
    let (folder, one) = (Folder::new(), f32s([1.0]));
    let tensors =
        |names: [&'static str; 2]| names.map(|name| (name, F32, &[1_usize][..], &one[..]));
    folder.put_tensors("a.safetensors", &tensors(["h.1.gamma", "h.10.gamma"]));
    for (rules, names) in [
        ("h.1=h.2", ["h.2.gamma", "h.10.gamma"]),
        ("h.= --rename gamma=weight", ["1.weight", "10.weight"]),
        ("h.*=model.h.*", ["model.h.1.gamma", "model.h.10.gamma"]),
        ("*0.gamma=é.*", ["h.1.gamma", "é.h.1"]),
    ] {
        folder
            .eval("a", &format!("a=a.safetensors -o b.safetensors --force --rename {rules}"))
            .ok();
        folder.assert_tensors("b.safetensors", &tensors(names));
    }
    folder.put_tensors("b.safetensors", &tensors(["net.h.1.gamma", "net.h.10.gamma"]));
    folder.eval("a*b", &format!("{A_AND_B} --rename net.=")).ok();
    folder.assert_tensors("out.safetensors", &tensors(["h.1.gamma", "h.10.gamma"]));
}

#[test]
fn a_mistaken_selection_is_named() {
    let folder = base_and_fine_tune();
    for (expr, options, words) in [
        ("a + b", "--only layer", "'layer' matches no tensor"),
        ("a + b", "--skip lyer.*", "'lyer.*' matches no tensor"),
        ("a + b", "--only 10.*", "'*10.*' matches \"layer.10.w\""),
        ("a + b", "--skip class", "'class*' matches \"classifier\""),
        ("a + b", "--only .10.", "'*.10.*' matches \"layer.10.w\""),
        ("a + b", "--only layer.1.w,layer.10.w", "give --only once for each"),
        ("a + b", "--only [", "range"),
        ("a + b", "--rename lay=x", "'lay=x' matches no tensor"),
        ("a + b", "--rename 10=1", "two tensors named \"layer.1.w\""),
        ("a + b", "--rename x", "OLD=NEW"),
        ("a + b", "--rename x=*", "OLD may have one *"),
        ("a + b", "--rest c", "--rest c must name a checkpoint"),
        ("sum(a + b)", "--rest a", "summary"),
    ] {
        folder.eval(expr, &format!("{A_AND_B} {options}")).refused(&[words]);
    }
    folder.eval("t", "t=1 --only x").refused(&["--only", "no input is one"]);
    assert_eq!(folder.names(), ["a.safetensors", "b.safetensors"]);
}

#[test]
fn a_summary_has_only_what_is_selected() {
    let printed =
        base_and_fine_tune().eval("sum(a + b)", "a=a.safetensors b=b.safetensors --only *.1.*");
    assert_eq!(printed.ok(), "layer.1.w  f32 []  4.0\n");
}

#[test]
fn quantised_weights_and_their_scales_are_copied_or_refused() {
    let (folder, one, two) = (Folder::new(), f32s([1.0]), f32s([2.0]));
    let tensors = |computed| -> [Tensor<'_>; 7] {
        [
            ("fp8.weight", F8_E4M3, &[1, 2], &[1, 2]),
            ("fp8.weight_scale_inv", F32, &[1], &one),
            ("gptq.qweight", I32, &[1, 1], &[1, 2, 3, 4]),
            ("gptq.scales", F32, &[1], &one),
            ("gptq.bias", F32, &[1], computed),
            ("norm.scale", F32, &[1], computed),
            ("norm.count", I32, &[], &[1, 0, 0, 0]),
        ]
    };
    folder.put_tensors("a.safetensors", &tensors(&one));
    let arguments = "a=a.safetensors -o out.safetensors --force";
    folder.eval("2*a", arguments).refused(&["only be copied", "--rest"]);
    assert!(folder.eval("0.3*a + 0.7*a", arguments).stderr.contains("copying 4 tensors unchanged"));
    for options in ["--rest a", "--only norm.* --only *.bias"] {
        let outcome = folder.eval("2*a", &format!("{arguments} {options}"));
        assert_eq!(outcome.stderr.contains("copying 4 tensors unchanged"), options == "--rest a");
        folder.assert_tensors("out.safetensors", &tensors(&two));
    }
    folder
        .eval("2*a", &format!("{arguments} --only fp8.*"))
        .refused(&["fp8.weight: float8_e4m3fn"]);
    folder
        .eval("2*a", &format!("{arguments} --only gptq.*"))
        .refused(&["gptq.qweight: i32", "gptq.scales"]);
}

#[test]
fn the_summary_counts_values_that_newly_became_infinite_nan_or_zero() {
    let folder = Folder::new();
    // Each third of the tensor has two that overflow in f16, one NaN and three that underflow.
    let special = [1e6, -1e6, -2.5, 1e-30, -1e-30, 1e-9, f32::INFINITY, f32::NAN, 0.0];
    let long = f32s((0..300_000).map(|at| *special.get(at % 100_000).unwrap_or(&1.0)));
    folder.put_tensors("a.safetensors", &[("w", F32, &[300_000], &long), ("n", I64, &[], &[0; 8])]);
    for threads in [1, 2] {
        let arguments = format!("a=a.safetensors -o out.safetensors --force --threads {threads}");
        let said = folder.eval("f16(where(a == -2.5, sqrt(a), a))", &arguments).stderr;
        assert!(said.starts_with("done: 1 tensor computed, 1 copied; 600.01 kB in "), "{said}");
        assert!(said.ends_with("B/s; new values: 6 infinite, 3 NaN, 9 zero\n"), "{said}");
        assert_eq!(folder.eval("a", &format!("{arguments} --quiet")).stderr, "");
    }
}

#[test]
fn new_values_are_counted_in_each_type_and_through_broadcasts_and_reductions() {
    let folder = Folder::new();
    let ones: [Tensor<'_>; 4] = [
        ("f64", F64, &[1], &1_f64.to_le_bytes()),
        ("f32", F32, &[1], &f32s([1.0])),
        ("f16", F16, &[1], &[0, 0x3c]),
        ("bf16", BF16, &[1], &[0x80, 0x3f]),
    ];
    folder.put_tensors("a.safetensors", &ones);
    folder.put_npy("x.npy", "<f4", "(2, 1)", &f32s([0.0, 1.0]));
    folder.put_npy("y.npy", "<f4", "(3,)", &f32s([1.0, 1.0, 2.0]));
    for (expr, inputs, counts) in [
        ("-(a - a)", "a=a.safetensors", "0 infinite, 0 NaN, 4 zero"),
        ("-a/0", "a=a.safetensors", "4 infinite, 0 NaN, 0 zero"),
        ("sqrt(-a)", "a=a.safetensors", "0 infinite, 4 NaN, 0 zero"),
        ("x*(y - 1)", "x=x.npy y=y.npy", "0 infinite, 0 NaN, 2 zero"),
        ("y - min(y), max(y)/0", "y=y.npy", "1 infinite, 0 NaN, 2 zero"),
    ] {
        let said = folder.eval(expr, &format!("{inputs} -o out.safetensors --force")).stderr;
        assert!(said.trim_end().ends_with(counts), "{expr}: {said}");
    }
}
