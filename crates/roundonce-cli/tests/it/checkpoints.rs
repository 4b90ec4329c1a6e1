use crate::support::*;
use safetensors::{Dtype, SafeTensors};
use std::fs;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples");

/// `fma(0.3, b - a, a)` in the machine's f32, then rounded to bf16 by integer arithmetic.
fn merged(a: &[u8], b: &[u8]) -> Vec<u8> {
    let widen = |bytes: &[u8]| f32::from_le_bytes([0, 0, bytes[0], bytes[1]]);
    let merge = |(a, b)| {
        let bits = 0.3_f32.mul_add(widen(b) - widen(a), widen(a)).to_bits();
        (((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16).to_le_bytes()
    };
    a.chunks(2).zip(b.chunks(2)).flat_map(merge).collect()
}

#[test]
fn the_samples_merge() {
    let files = ["base/model", "tuned/model-00001-of-00002", "tuned/model-00002-of-00002"]
        .map(|name| fs::read(format!("{SAMPLES}/{name}.safetensors")).unwrap());
    let [base, shards @ ..] = files.each_ref().map(|file| SafeTensors::deserialize(file).unwrap());
    let mut tensors = Vec::new();
    for (name, a) in base.tensors() {
        let b = shards.iter().find_map(|shard| shard.tensor(&name).ok()).unwrap();
        let data =
            if a.dtype() == Dtype::BF16 { merged(a.data(), b.data()) } else { a.data().into() };
        tensors.push((name, a, data));
    }
    let expected: Vec<Tensor> = tensors
        .iter()
        .map(|(name, a, data)| (&name[..], a.dtype(), a.shape(), &data[..]))
        .collect();
    assert_eq!(expected.len(), 8);

    let (a, b) = (format!("a={SAMPLES}/base"), format!("b={SAMPLES}/tuned"));
    for backend in ["auto", "reference"] {
        let folder = Folder::new();
        let options = ["--backend", backend, "-o", "merged.safetensors"];
        folder.run(&[&["eval", "fma(t, b - a, a)", &a, &b, "t=0.3"], &options[..]].concat()).ok();
        folder.assert_tensors("merged.safetensors", &expected);
        let (_, header) = SafeTensors::read_metadata(&folder.read("merged.safetensors")).unwrap();
        assert_eq!(header.metadata().as_ref().unwrap()["format"], "pt");
    }
}

#[test]
fn floats_of_each_type_are_computed_and_the_rest_is_kept() {
    let folder = Folder::new();
    let kept: [Tensor; 3] = [
        ("empty", Dtype::F32, &[0, 2], &[]),
        ("steps", Dtype::I16, &[1], &[7, 0]),
        ("fp8", Dtype::F8_E8M0, &[2], &[1, 2]),
    ];
    let (one, two) = (f32s([1.0]), f32s([2.0]));
    let before: [Tensor; 2] =
        [("scalar", Dtype::F32, &[], &one), ("half", Dtype::F16, &[1], &[0, 0x3c])];
    let after: [Tensor; 2] =
        [("scalar", Dtype::F32, &[], &two), ("half", Dtype::F16, &[1], &[0, 0x40])];
    folder.put_tensors("m.safetensors", &[&kept[..], &before].concat());

    let printed = folder.eval("a + b", "a=m.safetensors b=m.safetensors --rest a").ok();
    for line in ["half  f16 [1]  2.0", "steps  i16 [1]  7", "fp8  F8_E8M0 [2]", "empty  f32 [0, 2]"]
    {
        assert!(printed.lines().any(|it| it == line), "{printed}");
    }
    folder.eval("a + a", "a=m.safetensors:fp8").refused(&["F8_E8M0"]);
    folder.eval("a + a", "a=m.safetensors -o x.npy").refused(&["checkpoint", "PATH:NAME"]);

    let outcome = folder.eval("a + b", "a=m.safetensors b=m.safetensors --rest a -o m.safetensors");
    assert!(outcome.stderr.contains("copying 1 tensor unchanged"), "{outcome:?}");
    folder.assert_tensors("m.safetensors", &[&kept[..], &after].concat());
}

#[test]
fn checkpoints_that_do_not_match_are_refused_before_anything_is_written() {
    let folder = Folder::new();
    let zeros = [0; 2048];
    let weight: Tensor = ("w", Dtype::F32, &[512], &zeros);
    let steps: Tensor = ("steps", Dtype::U8, &[], &[1]);
    folder.put_tensors("a", &[weight, steps]);
    let extras = ["p", "q", "r", "s", "t", "u", "v"].map(|name| (name, steps.1, steps.2, steps.3));
    let cases: [(&[Tensor], _); 5] = [
        (&[("w", Dtype::F32, &[1, 512], &zeros), steps], "w: [512] in `a`, [1, 512] in `b`"),
        (&[weight], "steps: only in `a`"),
        (&[&[weight, steps], &extras[..]].concat(), "t: only in `b`\n  and 2 more"),
        (&[weight, ("steps", Dtype::U8, &[], &[2])], "steps: the u8 values differ"),
        (&[("w", Dtype::I32, &[512], &zeros), steps], "w: f32 in `a`, i32 in `b`"),
    ];
    for (tensors, reason) in cases {
        folder.put_tensors("b", tensors);
        folder.eval("a + b", "a=a b=b -o out.safetensors").refused(&[reason]);
    }
    folder.put_npy("wide.npy", "<f4", "(2, 1)", &[0; 8]);
    folder.eval("a + b", "a=a b=wide.npy -o out.safetensors").refused(&["\"w\"", "[2, 512]"]);
    assert_eq!(folder.names(), ["a", "b", "wide.npy"]);
}

#[test]
fn a_long_mismatch_shows_the_tensors_of_both_sides() {
    let folder = Folder::new();
    let tensor = |name| (name, Dtype::U8, &[1][..], &[0][..]);
    folder.put_tensors("a", &["p", "q", "r", "s", "t", "u"].map(tensor));
    folder.put_tensors("b", &["head"].map(tensor));
    let outcome = folder.eval("a + b", "a=a b=b");
    outcome.refused(&["s: only in `a`\n  head: only in `b`\n  and 2 more"]);
}

#[test]
fn a_misspelt_tensor_draws_the_near_name() {
    let folder = Folder::new();
    let names = ["model.embed.weight", "model.norm.weight", "model.norm.bias"];
    folder.put_tensors("m", &names.map(|name| (name, Dtype::U8, &[1][..], &[0][..])));
    for key in ["model.norm.weigth", "norm.weight"] {
        folder.eval("a", &format!("a=m:{key}")).refused(&[r#"mean "model.norm.weight"?"#]);
    }
    folder.eval("a", "a=m:head").refused(&["it holds", "model.norm.bias"]);
}
