//! What `diff` says, on cases small enough to work out by hand.

use crate::support::*;
use safetensors::Dtype;
use serde_json::{Value, json};

/// The exit status and the report, with `options` split at spaces.
pub fn report(folder: &Folder, options: &str) -> (i32, Value) {
    let words: Vec<_> = ["diff", "--json"].into_iter().chain(options.split_whitespace()).collect();
    let outcome = folder.run(&words);
    assert_eq!(outcome.stderr, "");
    (outcome.status.unwrap(), serde_json::from_str(&outcome.stdout).unwrap())
}

fn arrays(count: usize, sides: [(&str, &[u8]); 2]) -> Folder {
    let folder = Folder::new();
    for (name, (descr, data)) in ["a.npy", "b.npy"].into_iter().zip(sides) {
        folder.put_npy(name, descr, &format!("({count},)"), data);
    }
    folder
}

fn figures(count: usize, sides: [(&str, &[u8]); 2]) -> Value {
    report(&arrays(count, sides), "a.npy b.npy").1["tensors"][0]["compared"].take()
}

#[test]
fn distances_are_in_ulps() {
    let tiny = f32::from_bits(1);
    for (a, b, ulps) in [
        (1.0, 1.0_f32.next_up(), 1),
        (-1.0, -2.0, 1 << 23),
        (-tiny, tiny, 2),
        (f32::MAX, f32::INFINITY, 1),
        (0.0, -0.0, 0),
        (f32::NAN, 1.0, 0),
        (f32::NAN, -f32::NAN, 0),
    ] {
        let found = figures(2, [("<f4", &f32s([f32::NAN, a])), ("<f4", &f32s([f32::NAN, b]))]);
        assert_eq!([&found["differ"], &found["max_ulp"]], [1, ulps], "{a} {b}");
    }
    let [low, high] = [f64::NEG_INFINITY, f64::INFINITY].map(f64::to_le_bytes);
    let found = figures(1, [("<f8", &low), ("<f8", &high)]);
    assert_eq!(found["max_ulp"], 0x7ff_u64 << 53);
    assert_eq!(found["first"]["values"], json!(["-Infinity", "Infinity"]));
    assert_eq!(figures(1, [("<V2", &[1, 0x7c]), ("<V2", &[4, 0x7c])])["max_ulp"], 3);
    assert_eq!(figures(1, [("<f2", &[1, 0x7c]), ("<f2", &[4, 0x7c])])["nans"], json!([1, 1]));
}

#[test]
fn integers_are_compared_exactly() {
    let error = |sides| figures(1, sides)["max_ulp"].as_u64().unwrap();
    assert_eq!(error([("|i1", &[255]), ("|i1", &[1])]), 2);
    assert_eq!(error([("|u1", &[255]), ("|u1", &[1])]), 254);
    assert_eq!(error([("|u1", &[255]), ("|i1", &[255])]), 256);
    let [min, max, near] = [i64::MIN, i64::MAX, i64::MAX - 1].map(i64::to_le_bytes);
    assert_eq!(error([("<i8", &min), ("<i8", &max)]), u64::MAX);
    assert_eq!(figures(1, [("<i8", &near), ("<i8", &max)])["max_abs"], 1.0);
    let found = figures(1, [("<i8", &max), ("<f4", &f32s([(1_u64 << 63) as f32]))]);
    assert_eq!([&found["max_abs"], &found["first"]["values"][0]], [&json!(1.0), &json!(i64::MAX)]);
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    // (6, 8) and (-3, -4) lie three times as far from each other as the second from zero.
    for unit in [f64::from_bits(1), 1e-300, 1e-160, 1e-136, 1.0, 6e134, 1e155, f64::MAX / 8.0] {
        let [a, b] = [[6.0, 8.0], [-3.0, -4.0]].map(|it| it.map(|x| (x * unit).to_le_bytes()));
        let found = figures(2, [("<f8", a.as_flattened()), ("<f8", b.as_flattened())]);
        assert_eq!(found["rel_l2"].as_f64().unwrap() as f32, 3.0, "{unit}");
    }
    let found = figures(1, [("<f4", &f32s([1.0])), ("<f4", &f32s([0.0]))]);
    assert_eq!(found["rel_l2"], "Infinity");
}

#[test]
fn tolerances_decide_the_status() {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    for (a, b, options, status) in [
        (0.0, -0.0, "", 1),
        (0.0, -0.0, "--atol 0", 0),
        (3.0, 4.0, "--rtol 0.25", 0),
        (4.0, 3.0, "--rtol 0.25", 1),
        (4.0, 3.0, "--rtol 0.25 --atol 0.25", 0),
        (1.0, 1.0_f32.next_up(), "--max-ulp 1", 0),
        (1.0, 1.0_f32.next_up(), "--max-ulp 0", 1),
        (1.0, 2.0, "--max-ulp 0 --atol 1", 0),
        (nan, nan, "", 0),
        (nan, nan, "--atol 1", 1),
        (nan, -nan, "--equal-nan", 0),
        (nan, 1.0, "--equal-nan --max-ulp 9", 1),
        (inf, inf, "--rtol 0", 0),
        (f32::MAX, inf, "--rtol 1 --max-ulp 1", 1),
    ] {
        let folder = arrays(1, [("<f4", &f32s([a])), ("<f4", &f32s([b]))]);
        assert_eq!(
            report(&folder, &format!("a.npy b.npy {options}")).0,
            status,
            "{a} {b} {options}"
        );
    }
    for value in ["-1", "nan", "inf", "x"] {
        Folder::new().run(&["diff", "a", "b", "--rtol", value]).refused(&["finite number"]);
    }
}

#[test]
fn the_first_difference_is_first_in_c_order() {
    // Square blocks meet [5, 0] before [2, 599].
    let (folder, zeros) = (Folder::new(), vec![0; 600 * 600]);
    let mut by_column = zeros.clone();
    (by_column[5], by_column[599 * 600 + 2], by_column[599]) = (9, 7, 1);
    folder.put("a.npy", npy("|u1", "True", "(600, 600)", &by_column));
    folder.put_npy("b.npy", "|u1", "(600, 600)", &zeros);
    let (_, all) = report(&folder, "a.npy b.npy");
    let found = &all["tensors"][0]["compared"];
    assert_eq!(
        found["first"],
        json!({"index": [2, 599], "values": [7, 0], "bits": ["0x07", "0x00"]})
    );
    assert_eq!([&found["differ"], &found["max_ulp"], &all["histogram"]["unscaled"]], [3, 9, 3]);
}

fn checkpoints() -> Folder {
    let (folder, ones) = (Folder::new(), f32s([1.0; 4]));
    let same: Tensor = ("same", Dtype::U8, &[1], &[1]);
    let fp8 = |data| ("q", Dtype::F8_E5M2, &[2][..], data);
    let matrix = |name, data| (name, Dtype::F32, &[2, 2][..], data);
    let [near, far] = [[1.0, 1.0, 1.0_f32.next_up(), 1.0], [1.0, 1.5, 1.0, 1.0]].map(f32s);
    let a = [matrix("h.10", &far[..]), matrix("h.2", &near), matrix("cast", &ones)];
    let rest = [same, fp8(&[1, 2][..]), ("w", Dtype::U8, &[1], &[1]), ("x", Dtype::U8, &[], &[1])];
    folder.put_tensors("a", &[&a[..], &rest].concat());
    let halves = [0x80, 0x3f].repeat(4);
    let b = [matrix("h.10", &ones), matrix("h.2", &ones), ("cast", Dtype::BF16, &[2, 2], &halves)];
    let rest = [same, fp8(&[1, 3][..]), ("w", Dtype::I8, &[], &[1]), ("y", Dtype::U8, &[], &[1])];
    folder.put_tensors("b", &[&b[..], &rest].concat());
    folder
}

#[test]
fn checkpoints_are_compared_by_name() {
    let folder = checkpoints();
    assert_eq!(folder.run(&["diff", "a", "a"]).ok(), "equal bits in 7 tensors\n");
    assert_eq!(folder.run(&["diff", "a:same", "b:same"]).ok(), "equal bits in 1 tensor\n");
    let outcome = folder.run(&["diff", "a", "b"]);
    let expected = "\
tensor  differ  of  max abs  max ulp   rel L2  NaN A/B  first
cast         0   4        0        0        0      0/0  (f32 against bf16)
h.2          1   4  1.19e-7        1  5.96e-8      0/0  [1, 0] 1.0000001 against 1.0
h.10         1   4  5.00e-1  4194304  2.50e-1      0/0  [0, 1] 1.5 against 1.0
q            1   2        -        -        -        -  [1] 2 against 3  (bytes of float8_e5m2)
w       u8 [1] against i8 [], not compared
x       only in a
y       only in b

|A - B| over the typical size of B's values:
    6e-8 to 1e-6  1  ########################################  <- f32 rounding
    1e-6 to 2e-5  0
    2e-5 to 2e-4  0
    2e-4 to 4e-3  0
    4e-3 to 6e-2  0
       6e-2 to 1  1  ########################################

differences in 7 of 8 tensors
first: h.2 [1, 0] 1.0000001 against 1.0
worst: h.10, relative L2 error 2.50e-1
";
    assert_eq!((outcome.status, &outcome.stdout[..]), (Some(1), expected));
    folder.run(&["diff", "a", "b:same"]).refused(&["a:NAME"]);
    folder.run(&["diff", "a", "absent"]).refused(&["cannot read absent"]);
}

#[test]
fn tensors_are_selected_and_renamed() {
    let folder = checkpoints();
    let (status, all) = report(&folder, "a b --skip [qw] --rename x=y --atol 0.001");
    let summary = json!({"equal": 2, "close": 2, "different": 1, "first": "h.10", "worst": "h.10"});
    assert_eq!((status, &all["version"], &all["summary"]), (1, &json!(1), &summary));
    assert_eq!(report(&folder, "a b --only cast").0, 1);
    assert_eq!(report(&folder, "a b:cast --only cast --max-ulp 0").0, 0);
    folder.run(&["diff", "a", "b", "--only", "absent"]).refused(&["matches no tensor"]);
    folder.run(&["diff", "a", "b", "--skip", "*"]).refused(&["leaves no tensor"]);
}

#[test]
fn a_new_nan_is_worst_and_a_shared_one_is_shown() {
    let folder = Folder::new();
    let [one, far, nan] = [1.0, 1e9, f32::from_bits(0x7fc0_0001)].map(f32::to_le_bytes);
    let scalar = |name, data| (name, Dtype::F32, &[][..], data);
    let empty: Tensor = ("e", Dtype::F32, &[0, 2], &[]);
    folder.put_tensors("a", &[scalar("p", &far[..]), scalar("q\n", &nan), empty]);
    folder.put_tensors("b", &[scalar("p", &one), scalar("q\n", &one), empty]);
    let text = folder.run(&["diff", "a", "b"]).stdout;
    assert!(text.contains("1/0  [] nan(0x7fc00001) against 1.0\n"), "{text}");
    assert!(text.ends_with("worst: q\\n, 1 element with an unmatched NaN or infinity\n"), "{text}");
    assert_eq!(report(&folder, "a b").1["summary"]["worst"], "q\n");
    assert!(folder.run(&["diff", "a", "a"]).ok().ends_with("1/1\nequal bits in 3 tensors\n"));
}

#[test]
fn the_outputs_of_a_run_are_in_the_order_of_execution() {
    let folder = Folder::new();
    let names = ["embed", "layer.1", "layer.0", "norm", "a", "head"];
    let put = |file: &str, version: u32, first_wrong: usize| {
        let data = Vec::from_iter((0..6).map(|at| f32s([f32::from(u8::from(at >= first_wrong))])));
        let view = |data| safetensors::tensor::TensorView::new(Dtype::F32, vec![1], data).unwrap();
        let order = json!({"version": version, "names": names}).to_string();
        let tensors = names.into_iter().zip(data.iter().map(|it| view(it)));
        let metadata = Some([("roundonce.order".into(), order)].into());
        folder.put(file, safetensors::serialize(tensors, metadata).unwrap());
    };
    put("a.safetensors", 1, 1);
    put("b.safetensors", 1, 6);
    put("later.safetensors", 2, 6);
    let text = folder.run(&["diff", "a.safetensors", "b.safetensors"]).stdout;
    let starts = Vec::from_iter(text.lines().take(5).map(|it| it.split("  ").next().unwrap()));
    assert_eq!(
        starts[1..],
        ["layer.1", "layer.0", "norm", "and 2 later outputs, which --json lists"]
    );
    let renamed = report(&folder, "a.safetensors b.safetensors --rename layer=z").1;
    assert_eq!(renamed["summary"]["first"], "z.1");
    folder.run(&["diff", "a.safetensors", "later.safetensors"]).refused(&["later", "version"]);
}
