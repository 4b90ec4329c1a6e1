//! What `eval` refuses to destroy or spoil without `--force`.

use crate::folder::{put, put_model, tree};
use crate::support::*;
use safetensors::Dtype::{F16, F32};

/// Asserts the refusal, and that no file changed.
#[track_caller]
fn assert_harmless(folder: &Folder, expr: &str, rest: &str, words: &[&str]) {
    let before = tree(folder, ".");
    folder.eval(expr, rest).refused(words);
    assert_eq!(tree(folder, "."), before);
}

#[test]
fn a_summary_never_takes_the_place_of_a_model() {
    let folder = Folder::new();
    put_model(&folder, "m", 3.0);
    for rest in ["a=m -o m/", "a=m -o m/ --force", "a=m -o new/"] {
        assert_harmless(&folder, "max(abs(a))", rest, &["summary", ".safetensors"]);
    }
    assert_harmless(&folder, "max(abs(a))", "a=m -o m/model.safetensors", &["--force"]);
    folder.eval("max(abs(a))", "a=m -o largest.safetensors --only w1").ok();
    folder.assert_tensors("largest.safetensors", &[("w1", F32, &[], &f32s([3.0]))]);
}

#[test]
fn an_input_keeps_its_tensors_and_shapes() {
    let folder = Folder::new();
    let (one, two) = (f32s([1.0; 2]), f32s([2.0; 2]));
    folder.put_tensors("m.safetensors", &[("w", F32, &[2], &one), ("v", F32, &[2], &one)]);
    folder.put_npy("x.npy", "<f4", "(2,)", &one);
    assert_harmless(&folder, "2*a", "a=m.safetensors:w -o m.safetensors", &["v: ", "--force"]);
    assert_harmless(&folder, "sum(x)", "x=x.npy -o x.npy", &["[2]", "--force"]);
    assert_harmless(&folder, "x", "x=x.npy -o m.safetensors", &["another model", "--force"]);

    folder.eval("2*a", "a=m.safetensors -o ./m.safetensors").ok();
    folder.assert_tensors("m.safetensors", &[("w", F32, &[2], &two), ("v", F32, &[2], &two)]);
    folder.eval("a/2", "a=m.safetensors:w -o m.safetensors --force").ok();
    folder.assert_tensors("m.safetensors", &[("result", F32, &[2], &one)]);
    // A file of earlier results is no model.
    folder.eval("2*x", "x=x.npy -o m.safetensors").ok();
    folder.assert_tensors("m.safetensors", &[("result", F32, &[2], &two)]);
}

#[test]
fn another_models_folder_is_replaced_only_by_force() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    put_model(&folder, "other", 5.0);
    for rest in ["a=a -o other/", "a=a -o other/ --dry-run", "a=a -o other/model.safetensors"] {
        assert_harmless(&folder, "a", rest, &["another model", "--force"]);
    }
    folder.eval("a", "a=a -o other/ --force").ok();
    assert_eq!(folder.read("other/config.json"), folder.read("a/config.json"));
}

#[test]
fn weights_that_the_loader_passes_over_survive_a_rewrite() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    folder.eval("7*a", "a=a -o m/ --max-shard-size 800").ok();
    // A single file would hide the shards from the loader.
    assert_harmless(&folder, "a", "a=a -o m/model.safetensors", &["in place of", "--force"]);

    put(&folder, "m/model.safetensors", folder.read("a/model.safetensors"));
    let outcome = folder.eval("max(a)", "a=m --only w0");
    assert!(outcome.stderr.contains("model.safetensors.index.json"), "{outcome:?}");
    assert_eq!(outcome.ok(), "w0  f32 []  1.0\n");
    assert_harmless(&folder, "2*a", "a=m -o m/", &["model-00001-of-00002", "--force"]);
}

#[test]
fn a_model_does_not_gain_nan_or_infinite_weights() {
    let folder = Folder::new();
    let model = |name, large: f32| {
        let (large, mask) = (f32s([large, 1.0]), f32s([f32::NEG_INFINITY]));
        folder.put_tensors(name, &[("large", F32, &[2], &large), ("mask", F32, &[1], &mask)]);
    };
    model("a.safetensors", 1e6);
    model("b.safetensors", f32::NAN);
    let both = "a=a.safetensors b=b.safetensors";
    for quiet in ["", "--quiet"] {
        for out in ["a.safetensors", "new.safetensors", "new/"] {
            let rest = format!("a=a.safetensors -o {out} {quiet}");
            assert_harmless(&folder, "f16(a)", &rest, &["large: 1 infinite", "--force"]);
        }
    }
    assert_harmless(&folder, "lerp(a, b, 0.5)", &format!("{both} -o new/"), &["large: 1 NaN"]);
    assert_harmless(&folder, "a - a", "a=a.safetensors -o new/", &["mask: 1 NaN"]);
    assert_eq!(folder.names(), ["a.safetensors", "b.safetensors"]);

    // The mask was infinite before.
    folder.eval("lerp(a, 2*a, 0.5)", "a=a.safetensors -o scaled.safetensors").ok();
    folder.eval("f16(a)", "a=a.safetensors -o new.safetensors --force").ok();
    folder.assert_tensors(
        "new.safetensors",
        &[("large", F16, &[2], &[0, 0x7c, 0, 0x3c]), ("mask", F16, &[1], &[0, 0xfc])],
    );
}
