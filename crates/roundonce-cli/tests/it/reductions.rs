use crate::support::*;
use safetensors::Dtype;

#[test]
fn a_reduction_sees_more_than_a_tile() {
    let folder = Folder::new();
    folder.put_npy("x.npy", "<f4", "(1000, 1000)", &f32s([0.1]).repeat(1_000_000));
    for threads in [1, 3] {
        assert_eq!(
            folder.eval("sum(x)", &format!("x=x.npy --threads {threads}")).ok(),
            "100000.0\n"
        );
    }
    folder.eval("sum(x, axis=0)", "x=x.npy -o columns.npy").ok();
    folder.assert_npy("columns.npy", "<f4", "(1000,)", &f32s([100.0; 1000]));
    folder.eval("x / sum(x)", "x=x.npy -o x.npy").ok();
    folder.assert_npy("x.npy", "<f4", "(1000, 1000)", &f32s([0.1 / 1e5]).repeat(1_000_000));
}

#[test]
fn tuples_fortran_order_and_empty_arrays() {
    let folder = Folder::new();
    folder.put("x.npy", npy("<f4", "True", "(2, 3)", &f32s([3.0, 1.0, 1.0, 5.0, 4.0, 9.0])));
    assert_eq!(
        folder.eval("sum(x, 1), argmax(x), x - t*min(x, 0)", "x=x.npy t=1").ok(),
        "f32 [2]\n[8.0, 15.0]\n5\nf32 [2, 3]\n[[2.0, 0.0, 0.0],\n [0.0, 4.0, 5.0]]\n"
    );
    folder.eval("max(x, 0), sum(x)", "x=x.npy -o out.safetensors").ok();
    let (maxima, sum) = (f32s([3.0, 5.0, 9.0]), f32s([23.0]));
    let expected: [Tensor; 2] =
        [("result.0", Dtype::F32, &[3], &maxima), ("result.1", Dtype::F32, &[], &sum)];
    folder.assert_tensors("out.safetensors", &expected);

    folder.put_npy("empty.npy", "<f4", "(0, 10)", &[]);
    assert_eq!(folder.eval("sum(x, 1), sum(x)", "x=empty.npy").ok(), "f32 [0]\n[]\n0.0\n");
    folder.eval("sum(x, 1)", "x=empty.npy -o empty.npy").ok();
    folder.assert_npy("empty.npy", "<f4", "(0,)", &[]);
    folder.eval("max(x)", "x=empty.npy -o never.npy").refused(&["empty"]);
    folder.eval("sum(x, 2)", "x=x.npy -o never.npy").refused(&["axis", "^"]);
    assert!(!folder.path("never.npy").exists());
    folder.run(&["compile", "sum(x)", "x:f32", "--target", "aarch64"]).refused(&["reduc"]);
}

#[test]
fn views_and_statistics_read_files() {
    let folder = Folder::new();
    folder.put_npy("x.npy", "<f4", "(2, 3)", &f32s([1e30, 1.0, -1e30, 2.0, f32::NAN, 4.0]));
    folder.put_npy("g.npy", "|u1", "(3,)", &[1, 0, 1]);
    for (text, shape, expected) in [
        ("x.T[::2]", "(2, 2)", &[1e30, 2.0, -1e30, 4.0][..]),
        ("roll(x[0], 1)", "(3,)", &[-1e30, 1e30, 1.0]),
        ("cumsum(x[0])", "(3,)", &[1e30, 1e30, 1.0]),
        ("nanmean(x, 1)", "(2,)", &[1.0 / 3.0, 3.0]),
        ("nanstd(x[1:], 1)", "(1,)", &[1.0]),
        ("segment_sum(x[0], g, 2)", "(2,)", &[1.0, 0.0]),
        ("take(x[0], g)", "(3,)", &[1.0, 1e30, 1.0]),
    ] {
        let groups = if text.contains('g') { " g=g.npy" } else { "" };
        folder.eval(text, &format!("x=x.npy{groups} -o y.npy")).ok();
        folder.assert_npy("y.npy", "<f4", shape, &f32s(expected.iter().copied()));
    }
    folder.eval("x[2]", "x=x.npy -o never.npy").refused(&["index 2", "length 2"]);
    assert!(!folder.path("never.npy").exists());
}

#[test]
fn products_read_files_in_any_order() {
    let (folder, [m, k, n]) = (Folder::new(), [400, 300, 390]);
    let number = |row: usize, column: usize| (row * 7 + column * column) as i64 % 101 - 50;
    let floats = |rows, columns| {
        f32s((0..rows * columns).map(|at| number(at / columns, at % columns) as f32))
    };
    folder.put_npy("a.npy", "<f4", &format!("({m}, {k})"), &floats(m, k));
    folder.put("b.npy", npy("<f4", "True", &format!("({k}, {n})"), &floats(n, k)));
    let sum = |at: usize| {
        (0..k).map(|term| number(at / n, term).abs() * number(at % n, term)).sum::<i64>()
    };
    folder.eval("abs(a) @ b + 0.5", "a=a.npy b=b.npy -o c.npy").ok();
    folder.assert_npy(
        "c.npy",
        "<f4",
        &format!("({m}, {n})"),
        &f32s((0..m * n).map(|at| sum(at) as f32 + 0.5)),
    );
    folder.eval("abs(a) @ b[:, 0]", "a=a.npy b=b.npy -o v.npy").ok();
    folder.assert_npy(
        "v.npy",
        "<f4",
        &format!("({m},)"),
        &f32s((0..m).map(|row| sum(row * n) as f32)),
    );
}

#[test]
fn a_long_result_is_shortened() {
    let folder = Folder::new();
    folder.put_npy("x.npy", "<f4", "(1001, 2)", &f32s((0..2002).map(|n| n as f32)));
    let printed = folder.eval("sum(x, -1)", "x=x.npy").ok();
    assert_eq!(printed, "f32 [1001]\n[1.0, 5.0, 9.0, ..., 3993.0, 3997.0, 4001.0]\n");
}

#[test]
fn a_checkpoint_gives_a_row_a_tensor() {
    let folder = Folder::new();
    let weights = f32s([1.0, -2.0, 4.0, 1.0]);
    let steps: Tensor = ("steps", Dtype::I16, &[2], &[7, 0, 8, 0]);
    let fp8: Tensor = ("fp8", Dtype::F8_E8M0, &[2], &[1, 2]);
    let half: Tensor = ("half", Dtype::F16, &[2], &[0, 0x3c, 0, 0x40]);
    folder.put_tensors("m", &[("w", Dtype::F32, &[2, 2], &weights), half, steps, fp8]);

    let outcome = folder.eval("dot(a, b)", "a=m b=m");
    assert!(outcome.stderr.contains("leaving out 1 tensor"), "{outcome:?}");
    let mut rows: Vec<_> = outcome.ok().lines().map(String::from).collect();
    rows.sort();
    assert_eq!(rows, ["half  f16 []  5.0", "steps  i64 []  113", "w  f32 []  22.0"]);

    folder.eval("sum(a, -1, dtype=f32)", "a=m -o sums.safetensors").ok();
    let sums = [f32s([-1.0, 5.0]), f32s([3.0]), f32s([15.0])];
    let expected: [Tensor; 3] = [
        ("w", Dtype::F32, &[2], &sums[0]),
        ("half", Dtype::F32, &[], &sums[1]),
        ("steps", Dtype::F32, &[], &sums[2]),
    ];
    folder.assert_tensors("sums.safetensors", &expected);
    folder.eval("sum(a, 1)", "a=m").refused(&["\"half\"", "axis"]);

    // With the shapes kept it is a model again, so what is not a float is copied.
    folder.eval("a / max(a)", "a=m --rest a -o scaled.safetensors").ok();
    let scaled = f32s([0.25, -0.5, 1.0, 0.25]);
    let halved: Tensor = ("half", Dtype::F16, &[2], &[0, 0x38, 0, 0x3c]);
    let expected = [("w", Dtype::F32, &[2, 2][..], &scaled[..]), halved, steps, fp8];
    folder.assert_tensors("scaled.safetensors", &expected);

    folder.put_tensors("integers", &[steps]);
    assert_eq!(folder.eval("sum(a)", "a=integers").ok(), "steps  i64 []  15\n");
}

#[test]
fn masks_and_single_values_do_not_stop_a_summary() {
    let folder = Folder::new();
    let (weights, scale) = (f32s([1.0, -2.0]), f32s([4.0]));
    let mask: Tensor = ("mask", Dtype::BOOL, &[2], &[0, 1]);
    folder.put_tensors(
        "m",
        &[("w", Dtype::F32, &[2], &weights), ("s", Dtype::F32, &[], &scale), mask],
    );
    let outcome = folder.eval("max(abs(a - 2*b) + (a - b), -1)", "a=m b=m");
    assert!(outcome.stderr.contains("\"mask\" is bool"), "{outcome:?}");
    let mut rows: Vec<_> = outcome.ok().lines().map(String::from).collect();
    rows.sort();
    assert_eq!(rows, ["s  f32 []  4.0", "w  f32 []  2.0"]);

    folder.put_npy("x.npy", "<f4", "(3, 1)", &f32s([1.0, 2.0, 3.0]));
    folder.eval("a*x / max(x)", "a=m x=x.npy").refused(&["the result has the shape"]);
}
