//! `-o DIR/`: what a model folder holds, and what it may replace.

use crate::support::*;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;

pub const INDEX: &str = "model.safetensors.index.json";

/// Makes the folders that it needs.
pub fn put(folder: &Folder, name: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    folder.put(name, bytes);
}

/// Four tensors of 400 bytes, filled with `value`, and a config.
pub fn put_model(folder: &Folder, name: &str, value: f32) {
    put(folder, &format!("{name}/config.json"), format!(r#"{{"from": "{name}"}}"#));
    let data = f32s([value; 100]);
    let tensors = ["w0", "w1", "w2", "w3"].map(|name| (name, Dtype::F32, &[100][..], &data[..]));
    folder.put_tensors(&format!("{name}/model.safetensors"), &tensors);
}

/// Every file in and below `name`.
pub fn tree(folder: &Folder, name: &str) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder.path(name)).unwrap() {
        let own = entry.unwrap().file_name().into_string().unwrap();
        let path = format!("{name}/{own}");
        if folder.path(&path).is_dir() {
            files.extend(
                tree(folder, &path).into_iter().map(|it| (format!("{own}/{}", it.0), it.1)),
            );
        } else {
            files.insert(own, folder.read(&path));
        }
    }
    files
}

fn listing(folder: &Folder, name: &str) -> String {
    Vec::from_iter(tree(folder, name).into_keys()).join(" ")
}

fn metadata(folder: &Folder, name: &str) -> BTreeMap<String, String> {
    let (_, header) = SafeTensors::read_metadata(&folder.read(name)).unwrap();
    header.metadata().iter().flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

#[test]
fn shards_fill_in_order_and_the_index_names_them() {
    let folder = Folder::new();
    let sizes = [("a", 100), ("b", 150), ("c", 1), ("d", 400), ("e", 0), ("f", 2)];
    let (shapes, ones, twos) = (sizes.map(|it| [it.1]), f32s([1.0; 400]), f32s([2.0; 400]));
    let [inputs, outputs] = [&ones, &twos].map(|data| {
        [0, 1, 2, 3, 4, 5]
            .map(|at| (sizes[at].0, Dtype::F32, &shapes[at][..], &data[..4 * sizes[at].1]))
    });
    folder.put_tensors("x.safetensors", &inputs);
    folder.eval("x+x", "x=x.safetensors -o new/out/ --max-shard-size 1kB").ok();

    let shard = |number| format!("model-0000{number}-of-00004.safetensors");
    for (number, part) in [(1, 0..2), (2, 2..3), (3, 3..5), (4, 5..6)] {
        let path = format!("new/out/{}", shard(number));
        folder.assert_tensors(&path, &outputs[part]);
        assert_eq!(metadata(&folder, &path)["format"], "pt");
    }
    let index: Value = serde_json::from_slice(&tree(&folder, "new/out")[INDEX]).unwrap();
    let places = json!({"a": shard(1), "b": shard(1), "c": shard(2), "d": shard(3), "e": shard(3), "f": shard(4)});
    assert_eq!(index, json!({"metadata": {"total_size": 2612}, "weight_map": places}));

    // An existing folder needs no separator, and its earlier shards go.
    folder.eval("x/2", "x=new/out -o new/out").ok();
    assert_eq!(listing(&folder, "new"), "out/model.safetensors");
    folder.assert_tensors("new/out/model.safetensors", &inputs);
}

#[test]
fn sizes_are_read_as_people_write_them() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    let sizes = [
        ("799", 4),
        ("800B", 2),
        ("1.59KB", 2),
        ("1.59KiB", 1),
        ("0.0008mb", 2),
        ("5GB", 1),
        ("2GiB", 1),
    ];
    for (size, shards) in sizes {
        let plan = folder.eval("a", &format!("a=a -o out/ --dry-run --max-shard-size {size}")).ok();
        assert_eq!(plan.matches(".safetensors  ").count(), shards, "{size}: {plan}");
    }
    assert_eq!(folder.names(), ["a"]);
    for size in ["0", "-1GB", "GB", "5 parsecs", "nan", "1,5GB"] {
        let flag = format!("--max-shard-size={size}");
        folder.run(&["eval", "a", "a=a", "-o", "out/", &flag]).refused(&["500MB"]);
    }
}

#[test]
fn side_files_are_copied_and_other_weights_are_not() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    put_model(&folder, "b", 2.0);
    let copied = "1_Pooling/config.json 2_Dense/model.safetensors LICENSE README.md \
        additional_chat_templates/tools.jinja modeling_own.py modules.json spiece.model tokenizer.json";
    let left = ".gitattributes .git/HEAD pytorch_model.bin pytorch_model.bin.index.json tf_model.h5 \
        Model.GGUF model.onnx onnx/config.json optimizer.pt trainer_state.json checkpoint-5/config.json \
        flax_model.msgpack consolidated.safetensors adapter_config.json model.ckpt.data-00000-of-00001";
    for name in copied.split(' ').chain(left.split(' ')) {
        put(&folder, &format!("b/{name}"), name);
    }
    // The second run replaces the first's files.
    for _ in 0..2 {
        folder.eval("a+b", "a=a b=b --like b -o out/ --force").ok();
        let mut files = tree(&folder, "out");
        files.remove("model.safetensors").unwrap();
        assert_eq!(files.remove("config.json").unwrap(), br#"{"from": "b"}"#);
        assert_eq!(files, copied.split(' ').map(|name| (name.into(), name.into())).collect());
    }
    folder.eval("a+b", "t=1 a=a b=b -o first/").ok();
    assert_eq!(listing(&folder, "first"), "config.json model.safetensors");
    assert_eq!(folder.read("first/config.json"), br#"{"from": "a"}"#);
}

#[test]
fn a_files_neighbours_are_not_taken_for_its_own() {
    let folder = Folder::new();
    put_model(&folder, "Downloads", 1.0);
    fs::copy(folder.path("Downloads/model.safetensors"), folder.path("Downloads/x.safetensors"))
        .unwrap();
    for name in
        ["taxes.pdf", "README.md", "2024_trip/photo.jpg", "1_scans/id.png", "tokenizer.json"]
    {
        put(&folder, &format!("Downloads/{name}"), name);
    }
    let lone = folder.eval("a", "a=Downloads/x.safetensors -o lone/");
    assert!(lone.stderr.contains("no config.json"), "{lone:?}");
    assert_eq!(listing(&folder, "lone"), "model.safetensors");
    folder.eval("a", "a=Downloads/model.safetensors -o named/").ok();
    assert_eq!(listing(&folder, "named"), "config.json model.safetensors tokenizer.json");
    fs::remove_file(folder.path("Downloads/config.json")).unwrap();
    folder.eval("a", "a=Downloads -o whole/").ok();
    assert_eq!(listing(&folder, "whole"), "model.safetensors tokenizer.json");
}

#[test]
fn diffusers_names_are_kept() {
    let folder = Folder::new();
    put_model(&folder, "unet", 1.0);
    let name = "unet/diffusion_pytorch_model.fp16.safetensors";
    fs::rename(folder.path("unet/model.safetensors"), folder.path(name)).unwrap();
    folder.eval("a", "a=unet -o out/ --max-shard-size 800").ok();
    let expected = "config.json *-00001-of-00002.safetensors *-00002-of-00002.safetensors *.safetensors.index.json";
    assert_eq!(listing(&folder, "out"), expected.replace('*', "diffusion_pytorch_model"));
}

#[test]
fn only_the_configs_dtypes_change() {
    let config = r#"{"z": NaN, "torch_dtype" : "@", "limit": [0.0, Infinity], "eps": 1e-05,
        "note": "é \" \"dtype\": \"float32\" \\", "kinds": ["dtype", "float32"], "ssm_dtype": "float32",
        "quantization_config": {"inner": {"dtype": "float16"}, "dtype": "float16"},
        "text_config": {"dtype":"torch.@", "vision": {"dtype": null, "name": "float32"}},
        "cache": {"dtype": "int8"}, "dtype": "@"}"#;
    let config = format!("\u{feff}{}\r\n", config.replace('\n', "\r\n"));
    let folder = Folder::new();
    put(&folder, "a/config.json", config.replace('@', "float32"));
    let data = f32s([1.0; 5]);
    let tensors =
        [("large", Dtype::F32, &[5][..], &data[..]), ("small", Dtype::F32, &[4], &data[..16])];
    folder.put_tensors("a/model.safetensors", &tensors);
    let cases = [
        ("bf16(a)", "", "bfloat16"),
        ("f64(a)", "", "float64"),
        ("f16(a)", "--only large --rest a", "float16"),
        ("f64(a)", "--only small --rest a", "float32"),
    ];
    for (expr, selection, dtype) in cases {
        folder.eval(expr, &format!("a=a -o out/ --force {selection}")).ok();
        assert_eq!(
            String::from_utf8(folder.read("out/config.json")).unwrap(),
            config.replace('@', dtype)
        );
    }
}

#[test]
fn a_config_without_a_dtype_gets_one() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    put(
        &folder,
        "a/config.json",
        "{\n  \"sub\": {\"model_type\": 1},\n  \"model_type\": \"gpt2\"\n}",
    );
    let expected = "{\n  \"sub\": {\"model_type\": 1},\n  \"torch_dtype\": \"bfloat16\",\n  \"model_type\": \"gpt2\"\n}";
    for input in ["a", "out"] {
        folder.eval("bf16(a)", &format!("a={input} -o out/")).ok();
        assert_eq!(folder.read("out/config.json"), expected.as_bytes());
    }
}

#[test]
fn nothing_else_is_ever_replaced() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    for (number, own) in
        ["notes.txt", ".git/HEAD", "pytorch_model.bin", "mine.safetensors"].iter().enumerate()
    {
        let out = format!("out{number}");
        put_model(&folder, &out, 5.0);
        put(&folder, &format!("{out}/{own}"), "mine");
    }
    put(&folder, "no_model/config.json", "mine");
    put(&folder, "file", "mine");
    let before = tree(&folder, ".");
    let cases = [
        ("out0", "\"notes.txt\""),
        ("out1/", "\".git\""),
        ("out2", "pytorch_model.bin"),
        ("out3", "mine.safetensors"),
        ("no_model", "config.json"),
        ("file/", "not a folder"),
        ("./", "current folder"),
        ("a/..", "current folder"),
    ];
    for (out, reason) in cases {
        folder.eval("a", &format!("a=a -o {out}")).refused(&[reason]);
        folder.eval("a", &format!("a=a -o {out} --dry-run")).refused(&[reason]);
    }
    #[cfg(unix)]
    Outcome::of(folder.command(BINARY).env("HOME", folder.path("out0")).args([
        "eval",
        "a",
        "a=a",
        "--output=~/",
    ]))
    .refused(&["notes.txt"]);
    assert_eq!(tree(&folder, "."), before);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    let folder = Folder::new();
    put_model(&folder, "hub/blobs", 1.0);
    fs::create_dir_all(folder.path("hub/snapshots/1")).unwrap();
    for name in ["config.json", "model.safetensors"] {
        symlink(Path::new("../../blobs").join(name), folder.path("hub/snapshots/1").join(name))
            .unwrap();
    }
    put_model(&folder, "disk/out", 5.0);
    symlink("disk/out", folder.path("link")).unwrap();
    let modes = [("disk/out", 0o710), ("disk/out/model.safetensors", 0o600)];
    for (name, mode) in modes {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    folder.eval("a", "a=hub/snapshots/1 -o link/ --force").ok();
    assert!(folder.path("link").is_symlink() && !folder.path("link/config.json").is_symlink());
    assert_eq!(folder.read("disk/out/config.json"), br#"{"from": "hub/blobs"}"#);
    for (name, mode) in modes {
        assert_eq!(fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777, mode);
    }
    folder.eval("a", "a=link -o hub/snapshots/1").refused(&["hub's cache"]);
    symlink("absent", folder.path("hub/snapshots/1/tokenizer.json")).unwrap();
    folder.eval("a", "a=hub/snapshots/1 -o link/").refused(&["cannot read", "tokenizer.json"]);
    symlink("absent", folder.path("dangling")).unwrap();
    folder.eval("a", "a=link -o dangling/").refused(&["does not exist"]);
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let folder = Folder::new();
    put_model(&folder, "a", 1.0);
    folder.eval("a*t", "a=a t=2 --like t -o out/").refused(&["--like", "`t`"]);
    folder.eval("a", "a=a --like a -o x.safetensors").refused(&["--like", "model folder"]);
    folder.eval("a", "a=a --max-shard-size 1GB -o x.safetensors").refused(&["model folder"]);
    folder.eval("1.0", "--record -o x.npy").refused(&["--record"]);
    folder.eval("1.0", "-o out/").refused(&["no input is a checkpoint"]);
    assert_eq!(folder.names(), ["a"]);
}

#[test]
fn the_record_is_of_this_output_alone() {
    let folder = Folder::new();
    let header = br#"{"w":{"dtype":"F32","shape":[],"data_offsets":[0,4]}}"#;
    let file = [&(header.len() as u64).to_le_bytes(), &header[..], &f32s([1.0])].concat();
    put(&folder, "a/w.safetensors", file);
    put(&folder, &format!("a/{INDEX}"), r#"{"weight_map":{"w":"w.safetensors"}}"#);
    let absolute = format!("a={}", folder.path("a").display());
    folder
        .run(&[
            "eval",
            "a * t + s",
            &absolute,
            "t=0.3",
            "s=a:w",
            "unused=a",
            "--compute",
            "f64",
            "--record",
            "-o",
            "out/",
        ])
        .ok();

    // From `sha256sum`.
    let index = json!({"name": INDEX, "sha256": "73f73fe8268d0f8fad21e28587ea380715bd25499ec804e35fe5f7c45d27b533"});
    let shard = json!({"name": "w.safetensors", "sha256": "c1138f0dd047a6d0fc9d1edb8dc92269efa2831c70c149ff09b01a341b7e9398"});
    let text = &metadata(&folder, "out/model.safetensors")["roundonce.record"];
    let record: Value = serde_json::from_str(text).unwrap();
    let inputs = json!([
        {"name": "a", "files": [index, shard]},
        {"name": "t", "number": "0.3"},
        {"name": "s", "files": [shard], "key": "w"},
    ]);
    assert_eq!((&record["version"], &record["expression"]), (&json!(1), &json!("a * t + s")));
    assert_eq!(record["inputs"], inputs);
    assert!(record["options"].to_string().contains(r#""--compute","f64""#), "{record}");

    folder.eval("a+a", "a=out -o next.safetensors").ok();
    assert_eq!(metadata(&folder, "next.safetensors"), [("format".into(), "pt".into())].into());
}

#[test]
fn a_format_that_loaders_refuse_is_replaced() {
    let folder = Folder::new();
    for (given, written) in [("np", "pt"), ("mlx", "mlx")] {
        let tensor = [("w", TensorView::new(Dtype::F32, vec![], &[0; 4]).unwrap())];
        let own = [("format".into(), given.into()), ("author".into(), "x".into())].into();
        folder.put("a.safetensors", safetensors::serialize(tensor, Some(own)).unwrap());
        folder.eval("a", "a=a.safetensors -o out/ --force").ok();
        let expected = [("format".into(), written.into()), ("author".into(), "x".into())];
        assert_eq!(metadata(&folder, "out/model.safetensors"), expected.into());
    }
}

#[test]
fn adapters_are_refused_with_the_reason() {
    let folder = Folder::new();
    put_model(&folder, "base", 1.0);
    let one = f32s([1.0]);
    let put_named = |file: &str, names: &[&str]| {
        folder.put_tensors(
            file,
            &Vec::from_iter(names.iter().map(|&it| (it, Dtype::F32, &[1][..], &one[..]))),
        );
    };
    for name in ["peft/adapter_config.json", "old/adapter_config.json", "old/adapter_model.bin"] {
        put(&folder, name, "{}");
    }
    put_named("peft/adapter_model.safetensors", &["prompt_embeddings"]);
    put_named("renamed.safetensors", &["q.lora_A.weight", "q.lora_B.weight"]);
    put_named(
        "kohya.safetensors",
        &["lora_q.lora_down.weight", "lora_q.lora_up.weight", "lora_q.alpha"],
    );
    for adapter in [
        "peft",
        "peft/adapter_model.safetensors",
        "old",
        "renamed.safetensors",
        "kohya.safetensors",
    ] {
        folder.eval("a+b", &format!("a=base b={adapter} -o out/")).refused(&[
            "`b`",
            "LoRA",
            "merge_and_unload",
        ]);
    }
    put_named(
        "whole.safetensors",
        &["q.lora_A.weight", "q.lora_B.weight", "q.weight", "kv_lora_rank", "norm"],
    );
    folder.eval("a+a", "a=whole.safetensors").ok();
    folder.run(&["diff", "peft", "peft"]).ok();
}
