use crate::support::*;
use safetensors::Dtype;

#[test]
fn orders_byte_orders_and_broadcasting_mix_across_many_tiles() {
    const ROWS: usize = 301;
    const COLUMNS: usize = 307;
    let folder = Folder::new();
    let cells = || (0..ROWS * COLUMNS).map(|cell| (cell / COLUMNS, cell % COLUMNS));
    let value = |(row, column): (usize, usize)| (row * 1000 + column) as f32 / 7.0;
    let by_column =
        (0..ROWS * COLUMNS).flat_map(|cell| value((cell % ROWS, cell / ROWS)).to_be_bytes());
    folder.put("f.npy", npy(">f4", "True", "(301, 307)", &Vec::from_iter(by_column)));
    folder.put_npy("c.npy", "<f4", "(301, 307)", &f32s(cells().map(value)));
    folder.put_npy("row.npy", "<f4", "(307,)", &f32s((0..COLUMNS).map(|it| it as f32)));
    folder.put_npy("column.npy", "<f4", "(301, 1)", &f32s((0..ROWS).map(|it| it as f32)));
    let expected =
        f32s(cells().map(|cell| value(cell) * cell.1 as f32 + value(cell) - cell.0 as f32));
    for first in ["a=f.npy --threads 3", "a=c.npy --threads 1"] {
        folder
            .eval("a*r + b - c", &format!("{first} b=c.npy r=row.npy c=column.npy -o out.npy"))
            .ok();
        folder.assert_npy("out.npy", "<f4", "(301, 307)", &expected);
    }
    assert_eq!(folder.run(&["diff", "f.npy", "c.npy"]).ok(), "equal bits in 1 tensor\n");
}

#[test]
fn scalar_and_empty_arrays_keep_their_shape() {
    let folder = Folder::new();
    for (shape, count, printed) in
        [("()", 1, "3.0\n"), ("(0,)", 0, "f32 [0]\n[]\n"), ("(3, 0)", 0, "f32 [3, 0]\n[]\n")]
    {
        folder.put_npy("x.npy", "<f4", shape, &f32s(vec![1.5; count]));
        folder.eval("a*2.0", "a=x.npy -o y.npy").ok();
        folder.assert_npy("y.npy", "<f4", shape, &f32s(vec![3.0; count]));
        assert_eq!(folder.eval("a*2.0", "a=x.npy").ok(), printed);
    }
}

#[test]
fn bf16_goes_in_and_out_as_two_untyped_bytes() {
    let folder = Folder::new();
    folder.put_npy("x.npy", "|V2", "(2,)", &[0x80, 0x3f, 0xcd, 0x3d]);
    folder.eval("a + a", "a=x.npy -o y.npy").ok();
    folder.assert_npy("y.npy", "<V2", "(2,)", &[0x00, 0x40, 0x4d, 0x3e]);
    assert_eq!(folder.eval("a", "a=x.npy").ok(), "bf16 [2]\n[1.0, 0.1]\n");
}

#[test]
fn results_are_printed_and_shortened() {
    let folder = Folder::new();
    folder.put_npy("small.npy", "|i1", "(2, 2)", &[1, 2, 3, 255]);
    assert_eq!(folder.eval("a", "a=small.npy").ok(), "i8 [2, 2]\n[[1, 2],\n [3, -1]]\n");
    assert_eq!(
        folder.eval("a > 2", "a=small.npy").ok(),
        "bool [2, 2]\n[[False, False],\n [True, False]]\n"
    );
    folder.put_npy("long.npy", "<f4", "(2000,)", &f32s((0..2000).map(|it| it as f32)));
    let printed = folder.eval("a", "a=long.npy").ok();
    assert_eq!(printed, "f32 [2000]\n[0.0, 1.0, 2.0, ..., 1997.0, 1998.0, 1999.0]\n");
}

#[test]
fn results_are_named_in_a_safetensors_file() {
    let folder = Folder::new();
    folder.put_npy("two.npy", "|u1", "(2,)", &[1, 2]);
    folder.put_npy("three.npy", "|u1", "(3,)", &[3, 4, 5]);
    folder.eval("a + 1", "a=two.npy -o one.safetensors").ok();
    folder.assert_tensors("one.safetensors", &[("result", Dtype::U8, &[2], &[2, 3])]);

    let inputs = "a=one.safetensors:result b=three.npy";
    folder.eval("a*2, b > 3", &format!("{inputs} -o both.safetensors")).ok();
    let both: [Tensor; 2] =
        [("result.0", Dtype::U8, &[2], &[4, 6]), ("result.1", Dtype::BOOL, &[3], &[0, 1, 1])];
    folder.assert_tensors("both.safetensors", &both);
    folder.eval("a, b", &format!("{inputs} -o both.npy")).refused(&["several results"]);
    folder.eval("a + b", inputs).refused(&["`a`", "`b`", "broadcast"]);
}

#[test]
fn results_of_one_shape_share_a_pass_over_many_tiles() {
    const LEN: usize = 150_000;
    let folder = Folder::new();
    let ramp = |scale: f32| f32s((0..LEN).map(|index| index as f32 * scale));
    folder.put_npy("a.npy", "<f4", &format!("({LEN},)"), &ramp(1.0));
    folder.put_npy("b.npy", "|u1", "(2,)", &[3, 4]);
    folder.eval("a*2, b + 1, a < 1, b*b, -a", "a=a.npy b=b.npy -o all.safetensors").ok();
    let is_first = Vec::from_iter((0..LEN).map(|index| u8::from(index == 0)));
    let expected: [Tensor<'_>; 5] = [
        ("result.0", Dtype::F32, &[LEN], &ramp(2.0)),
        ("result.1", Dtype::U8, &[2], &[4, 5]),
        ("result.2", Dtype::BOOL, &[LEN], &is_first),
        ("result.3", Dtype::U8, &[2], &[9, 16]),
        ("result.4", Dtype::F32, &[LEN], &ramp(-1.0)),
    ];
    folder.assert_tensors("all.safetensors", &expected);
}

#[test]
fn an_input_can_be_written_over_and_a_path_can_be_odd() {
    let folder = Folder::new();
    let name = "lr=0.1 é.NPY";
    folder.put_npy(name, "|u1", "(2,)", &[1, 2]);
    folder.run(&["eval", "a + a", &format!("a={name}"), "-o", name]).ok();
    folder.assert_npy(name, "|u1", "(2,)", &[2, 4]);
    assert_eq!(folder.names(), [name]);
}

#[test]
fn bad_input_leaves_the_old_output() {
    let folder = Folder::new();
    folder.put("out.npy", "old");
    folder.put_npy("short.npy", "<f4", "(3,)", &[0; 8]);
    folder.put_npy("objects.npy", "|O", "(1,)", &[0; 8]);
    folder.put("lying.safetensors", b"\xff\xff\0\0\0\0\0\0{}");
    for (value, reason) in [
        ("short.npy", "truncated"),
        ("objects.npy", "objects"),
        ("lying.safetensors:w", "truncated"),
        ("absent.npy", "no such file"),
    ] {
        folder.eval("a", &format!("a={value} -o out.npy")).refused(&["`a`", reason]);
    }
    folder.eval("1.0", "-o out.txt").refused(&["must end in .npy or .safetensors"]);
    folder.eval("1.0", "-o absent/out.npy").refused(&["cannot write"]);
    assert_eq!(folder.read("out.npy"), b"old");
    assert_eq!(folder.names().len(), 4);
}

#[test]
fn complex_numbers_are_read_computed_written_and_compared() {
    let folder = Folder::new();
    let by_column = [1.0_f32, 2.0, 5.0, 6.0, 3.0, -4.0, 7.0, 0.0].map(f32::to_be_bytes).concat();
    folder.put("z.npy", npy(">c8", "True", "(2, 2)", &by_column));
    folder.eval("z*k", "z=z.npy k=2j -o w.npy").ok();
    let expected = f32s([-4.0, 2.0, 8.0, 6.0, -12.0, 10.0, 0.0, 14.0]);
    folder.assert_npy("w.npy", "<c8", "(2, 2)", &expected);
    assert_eq!(folder.eval("sum(z), z[0, 1]", "z=z.npy").ok(), "16.0+4.0j\n3.0-4.0j\n");

    folder.eval("w/2j", "w=w.npy -o z.safetensors").ok();
    folder.eval("conj(z)", "z=z.safetensors -o conj.safetensors").ok();
    folder.eval("conj(z)", "z=z.npy -o conj.npy").ok();
    folder.run(&["diff", "conj.safetensors", "conj.npy"]).ok();
    assert_eq!(folder.run(&["diff", "w.npy", "z.npy"]).status, Some(1));
    folder.eval("complex128(z)", "z=z.npy -o wide.safetensors").refused(&["complex128", ".npy"]);
}

#[test]
fn fp8_without_scales_is_a_narrow_float() {
    let folder = Folder::new();
    folder.put_tensors("wide", &[("w", Dtype::F32, &[3], &f32s([1.0, -0.3, 1e6]))]);
    folder.eval("float8_e4m3fn(a)", "a=wide -o q.safetensors").refused(&["1 NaN"]);
    folder.eval("float8_e4m3fn(a, saturate=True)", "a=wide -o q.safetensors").ok();
    folder.assert_tensors("q.safetensors", &[("w", Dtype::F8_E4M3, &[3], &[0x38, 0xaa, 0x7e])]);
    assert_eq!(folder.eval("q*s", "q=q.safetensors s=2").ok(), "w  f32 [3]  2.0, -0.625, 896.0\n");
    folder.eval("q", "q=q.safetensors:w -o q.npy").refused(&["float8_e4m3fn", ".safetensors"]);
}
