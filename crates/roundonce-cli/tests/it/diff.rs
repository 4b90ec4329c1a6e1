use crate::support::*;
use safetensors::Dtype;

/// What `diff` says of two arrays that differ.
fn finding(descr: &str, count: usize, a: &[u8], b: &[u8]) -> String {
    let folder = Folder::new();
    folder.put_npy("a.npy", descr, &format!("({count},)"), a);
    folder.put_npy("b.npy", descr, &format!("({count},)"), b);
    let outcome = folder.run(&["diff", "a.npy", "b.npy"]);
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    outcome.stdout.lines().next().unwrap().strip_prefix("array  ").unwrap().into()
}

#[test]
fn distances_are_in_ulps() {
    let tiny = f32::from_bits(1);
    for (a, b, expected) in [
        (1.0, 1.0_f32.next_up(), "by up to 1 ulp"),
        (-1.0, -2.0, "by up to 8388608 ulps"),
        (-tiny, tiny, "by up to 2 ulps"),
        (f32::MAX, f32::INFINITY, "by up to 1 ulp"),
        (0.0, -0.0, "in the sign of zero"),
        (f32::NAN, 1.0, "1 with a NaN"),
        (f32::NAN, -f32::NAN, "1 with a NaN"),
    ] {
        let found = finding("<f4", 2, &f32s([f32::NAN, a]), &f32s([f32::NAN, b]));
        assert_eq!(found, format!("1 of 2 differ, {expected}"));
    }
    let [low, high] = [f64::NEG_INFINITY, f64::INFINITY].map(f64::to_le_bytes);
    assert_eq!(
        finding("<f8", 1, &low, &high),
        format!("1 of 1 differ, by up to {} ulps", 0x7ff_u64 << 53)
    );
    assert_eq!(finding("<V2", 1, &[0x01, 0x7c], &[0x04, 0x7c]), "1 of 1 differ, by up to 3 ulps");
    assert_eq!(finding("<f2", 1, &[0x01, 0x7c], &[0x04, 0x7c]), "1 of 1 differ, 1 with a NaN");
    assert_eq!(finding("|i1", 1, &[255], &[1]), "1 of 1 differ, by up to 2");
    assert_eq!(finding("|u1", 1, &[255], &[1]), "1 of 1 differ, by up to 254");
}

#[test]
fn counts_add_up_across_tiles() {
    let (a, mut b) = (vec![0; 600_000], vec![0; 600_000]);
    (b[0], b[300_000], b[599_999]) = (1, 9, 2);
    assert_eq!(finding("|u1", a.len(), &a, &b), "3 of 600000 differ, by up to 9");
}

#[test]
fn checkpoints_are_compared_by_name() {
    let folder = Folder::new();
    let same: Tensor = ("same", Dtype::U8, &[1], &[1]);
    let fp8 = |data| ("q", Dtype::F8_E5M2, &[2][..], data);
    folder.put_tensors(
        "a",
        &[same, fp8(&[1, 2][..]), ("w", Dtype::U8, &[1], &[1]), ("x", Dtype::U8, &[], &[1])],
    );
    folder.put_tensors(
        "b",
        &[same, fp8(&[1, 3][..]), ("w", Dtype::I8, &[], &[1]), ("y", Dtype::U8, &[], &[1])],
    );
    assert_eq!(folder.run(&["diff", "a", "a"]).ok(), "equal bits in 4 tensors\n");
    assert_eq!(folder.run(&["diff", "a:same", "b:same"]).ok(), "equal bits in 1 tensor\n");

    let outcome = folder.run(&["diff", "a", "b"]);
    let expected = "q  1 of 2 bytes differ\nw  u8 [1] against i8 []\nx  only in a\ny  only in b\n\
                    differences in 4 of 5 tensors\n";
    assert_eq!((outcome.status, &outcome.stdout[..]), (Some(1), expected));
    folder.run(&["diff", "a", "b:same"]).refused(&["a:NAME"]);
    folder.run(&["diff", "a", "absent"]).refused(&["cannot read absent"]);
}
