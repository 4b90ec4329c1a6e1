use crate::support::*;
use roundonce_files::{Element, Mismatch};

const INDEX: &str = "model.safetensors.index.json";

#[test]
fn an_unpadded_header_and_scalar_empty_integer_and_opaque_tensors() {
    let folder = Folder::new();
    for padding in 0..8 {
        let scalar = "s".repeat(1 + padding);
        let tensors: [(&str, &str, &[usize], &[u8]); 5] = [
            (&scalar, "F32", &[], &[1, 2, 3, 4]),
            ("empty", "BF16", &[3, 0], &[]),
            ("count", "I64", &[1], &[9, 0, 0, 0, 0, 0, 0, 0]),
            ("packed", "F4", &[2, 2], &[5, 6]),
            ("future", "Q3", &[8], &[7, 8, 9]),
        ];
        let model = checkpoint(folder.put("m.safetensors", safetensors(&tensors)));
        assert_eq!(model.tensors().len(), 5);
        for ((name, array), (expected, _, shape, data)) in model.tensors().zip(tensors) {
            assert_eq!((name, array.shape(), &bytes(array)[..]), (expected, shape, data));
        }
        assert_eq!(model.get("packed").unwrap().element(), &Element::Opaque("F4".into()));
        assert_eq!(model.metadata()["format"], "pt");
    }
}

#[test]
fn a_header_length_that_looks_like_another_format() {
    for len in [0x0280, 0x7b, 0x213c] {
        let header = format!("{:len$}", r#"{"w":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}"#);
        let folder = Folder::new();
        let model = checkpoint(folder.put("blob", safetensors_with_header(&header, &[4])));
        assert_eq!(bytes(model.get("w").unwrap()), [4]);
    }
}

#[test]
fn lying_headers_are_refused() {
    let folder = Folder::new();
    let tensor = |name, shape, offsets| {
        format!(r#""{name}":{{"dtype":"U16","shape":{shape},"data_offsets":{offsets}}}"#)
    };
    let first = tensor("a", "[1]", "[0,2]");
    for (second, reason) in [
        (tensor("b", "[2]", "[2,4]"), "does not match its 2 bytes"),
        (tensor("b", "[1]", "[1,3]"), "overlaps"),
        (tensor("b", "[1]", "[3,5]"), "gap"),
        (tensor("b", "[1]", "[4,2]"), "ends before it starts"),
        (tensor("b", "[9]", "[2,20]"), "truncated"),
        (tensor("b", "[0]", "[2,2]"), "2 bytes after its last tensor"),
        (tensor("b", "[1]", "[2,18446744073709551615]"), "does not match"),
        (tensor("b", "[4294967296,4294967296]", "[2,2]"), "too large"),
        (tensor("b", "[-1]", "[2,4]"), "malformed"),
        (tensor("a", "[1]", "[2,4]"), "two tensors named \"a\""),
        (format!(r#""b":{}"#, "[".repeat(100_000)), "malformed"),
    ] {
        let file = safetensors_with_header(&format!("{{{first},{second}}}"), &[0; 4]);
        folder.refuses("m.safetensors", file, reason);
    }
    folder.refuses("m.safetensors", [0xff; 16], "the limit is 100000000");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let (folder, whole) = (Folder::new(), safetensors(&[("w", "U8", &[3], &[1, 2, 3])]));
    for len in 1..whole.len() {
        folder.refuses("m.safetensors", &whole[..len], "truncated");
    }
}

#[test]
fn other_files_are_called_what_they_are() {
    let folder = Folder::new();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 269060552\n";
    folder.refuses("lfs/model.safetensors", pointer, "Git LFS pointer");
    refused(folder.path("lfs"), "Git LFS pointer");
    folder.refuses(
        "old/pytorch_model.bin",
        b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.",
        "pickle",
    );
    refused(folder.path("old"), "pickle");
    folder.refuses("m.safetensors", "", "is empty");
    folder.refuses("bare/config.json", r#"{"hidden_size": 8}"#, "not an index of shards");
    refused(folder.path("bare"), "no .safetensors file");
    std::fs::create_dir(folder.path("bare/snapshots")).unwrap();
    refused(folder.path("bare"), "folders in its `snapshots`");
    refused(folder.path("absent"), "cannot read");
}

fn sharded() -> Folder {
    let folder = Folder::new();
    folder.put(
        "model-1-of-2.safetensors",
        safetensors(&[("b", "U8", &[1], &[2]), ("a", "U8", &[1], &[99])]),
    );
    folder.put("model-2-of-2.safetensors", safetensors(&[("a", "U8", &[1], &[1])]));
    let map = r#"{"a": "model-2-of-2.safetensors", "b": "model-1-of-2.safetensors"}"#;
    folder.put(
        INDEX,
        format!("\u{feff}{{\"metadata\": {{\"total_size\": 2}},\r\n\"weight_map\": {map}}}"),
    );
    folder
}

#[test]
fn shards_match_by_name_and_the_later_of_two_tensors_counts() {
    let folder = sharded();
    let single = checkpoint(
        folder
            .put("z.safetensors", safetensors(&[("a", "U8", &[1], &[1]), ("b", "U8", &[1], &[2])])),
    );
    for name in ["", INDEX] {
        let model = checkpoint(folder.path(name));
        assert_eq!(model.mismatches(&single), []);
        assert_eq!(["a", "b"].map(|name| bytes(model.get(name).unwrap())), [[1], [2]]);
        assert_eq!(model.metadata()["format"], "pt");
    }
}

#[test]
fn a_tensor_that_the_index_omits_is_kept() {
    let folder = sharded();
    folder.put(INDEX, r#"{"weight_map": {"b": "model-1-of-2.safetensors"}}"#);
    assert_eq!(bytes(checkpoint(folder.path("")).get("a").unwrap()), [99]);
}

#[test]
fn a_folder_stands_for_the_weights_that_from_pretrained_loads() {
    const DIFFUSERS: &str = "diffusion_pytorch_model.safetensors";
    const DIFFUSERS_INDEX: &str = "diffusion_pytorch_model.safetensors.index.json";
    let chosen = |config: &str, names: &[&str]| {
        let folder = Folder::new();
        folder.put("config.json", config);
        folder.put("part", safetensors(&[("w", "U8", &[], &[1])]));
        for name in names {
            match name.ends_with(".json") {
                true => folder.put(name, r#"{"weight_map": {"w": "part"}}"#),
                false => folder.put(name, safetensors(&[("w", "U8", &[], &[2])])),
            };
        }
        let name = |model: roundonce_files::Contents| match model {
            roundonce_files::Contents::Checkpoint(model) => {
                model.files()[0].path().file_name().unwrap().to_str().unwrap().to_owned()
            }
            _ => panic!("a folder is a checkpoint"),
        };
        roundonce_files::open(folder.path("")).map_or_else(|error| error.to_string(), name)
    };
    let (single, variant) = ("model.safetensors", "model.fp16.safetensors");
    let (transformers, diffusers) = (r#"{"model_type": "gpt2"}"#, r#"{"_class_name": "UNet"}"#);
    let named = r#"{"model_type": "gpt2", "transformers_weights": "ema.safetensors"}"#;
    for (config, names, expected) in [
        (transformers, &[INDEX, single][..], single),
        (transformers, &[INDEX, variant, "consolidated.safetensors"], INDEX),
        (transformers, &[variant], variant),
        (transformers, &[single, DIFFUSERS], single),
        (diffusers, &[single, DIFFUSERS], DIFFUSERS),
        (diffusers, &[DIFFUSERS, DIFFUSERS_INDEX], DIFFUSERS_INDEX),
        (named, &[single, "ema.safetensors"], "ema.safetensors"),
    ] {
        assert_eq!(chosen(config, names), expected);
    }
    for (config, names, reason) in [
        (transformers, &[variant, "model.bf16.safetensors"][..], "several checkpoints"),
        (transformers, &["pytorch_model.bin", "head.safetensors"], "pickle"),
        (named, &[single], "is missing"),
    ] {
        assert!(chosen(config, names).contains(reason), "{}", chosen(config, names));
    }
}

#[test]
fn a_broken_set_of_shards_is_refused() {
    let folder = sharded();
    let index = |shard| format!(r#"{{"weight_map": {{"c": "{shard}"}}}}"#);
    folder.refuses(
        INDEX,
        index("model-3.safetensors"),
        "\"model-3.safetensors\", which is missing",
    );
    folder.refuses(INDEX, index("model-2-of-2.safetensors"), "no such tensor");
    folder.refuses(INDEX, index("../other.safetensors"), "outside its folder");
    folder.refuses(INDEX, index(INDEX), "not a .safetensors file");
    for name in [INDEX, "model-2-of-2.safetensors"] {
        std::fs::remove_file(folder.path(name)).unwrap();
        refused(folder.path(""), "no index");
    }
}

#[test]
fn names_and_shapes_that_differ_are_listed() {
    let folder = Folder::new();
    let a = safetensors(&[("w", "U8", &[1, 2], &[0, 0]), ("x", "U8", &[], &[0])]);
    let b = safetensors(&[("y", "U8", &[], &[0]), ("w", "U8", &[2], &[0, 0])]);
    let [a, b] = [("a", a), ("b", b)].map(|(name, file)| checkpoint(folder.put(name, file)));
    let expected = [
        Mismatch { name: "w", shapes: [Some(&[1, 2]), Some(&[2])] },
        Mismatch { name: "x", shapes: [Some(&[]), None] },
        Mismatch { name: "y", shapes: [None, Some(&[])] },
    ];
    assert_eq!(a.mismatches(&b), expected);
}

#[cfg(unix)]
#[test]
fn a_folder_of_links_as_in_the_hub_cache() {
    let (blobs, snapshot) = (sharded(), Folder::new());
    for (number, name) in blobs.names().iter().enumerate() {
        let blob = blobs.path(&number.to_string());
        std::fs::rename(blobs.path(name), &blob).unwrap();
        std::os::unix::fs::symlink(blob, snapshot.path(name)).unwrap();
    }
    assert_eq!(bytes(checkpoint(snapshot.path("")).get("b").unwrap()), [2]);
}

#[test]
fn a_shard_that_is_opened_again_must_be_unchanged() {
    let folder = Folder::new();
    let place = |shard: u8| {
        folder.put(
            &format!("{shard:03}"),
            safetensors(&[(&format!("t{shard}"), "U8", &[], &[shard])]),
        );
        format!(r#""t{shard}": "{shard:03}""#)
    };
    let map: Vec<_> = (0..200).map(place).collect();
    let model =
        checkpoint(folder.put(INDEX, format!(r#"{{"weight_map": {{{}}}}}"#, map.join(","))));
    let values: Vec<_> = model.tensors().flat_map(|(_, array)| bytes(array)).collect();
    assert_eq!(values, Vec::from_iter(0..200));

    folder.put("000", safetensors(&[("t0", "U8", &[2], &[7, 7])]));
    let message = try_bytes(model.get("t0").unwrap()).unwrap_err().to_string();
    assert!(message.contains("000: changed"), "{message}");
}
