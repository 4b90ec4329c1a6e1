//! `roundonce fold`.

use crate::support::*;
use safetensors::Dtype::F32;
use std::fs;

const LORA: &str = r#""peft_type": "LORA", "r": 1, "lora_alpha": 2"#;

type Floats<'a> = (&'a str, &'a [usize], &'a [f32]);

fn put(folder: &Folder, path: &str, tensors: &[Floats<'_>]) {
    let bytes = Vec::from_iter(tensors.iter().map(|it| f32s(it.2.iter().copied())));
    folder.put_tensors(
        path,
        &Vec::from_iter(
            tensors.iter().zip(&bytes).map(|(it, bytes)| (it.0, F32, it.1, &bytes[..])),
        ),
    );
}

fn assert_folded(folder: &Folder, tensors: &[Floats<'_>]) {
    let bytes = Vec::from_iter(tensors.iter().map(|it| f32s(it.2.iter().copied())));
    folder.assert_tensors(
        "out/model.safetensors",
        &Vec::from_iter(
            tensors.iter().zip(&bytes).map(|(it, bytes)| (it.0, F32, it.1, &bytes[..])),
        ),
    );
}

/// Each config is the inside of an object. The adapter's names get PEFT's prefix.
fn fold(configs: [&str; 2], base: &[Floats<'_>], adapter: &[Floats<'_>]) -> (Folder, Outcome) {
    let folder = Folder::new();
    ["base", "lora"].into_iter().for_each(|name| fs::create_dir(folder.path(name)).unwrap());
    folder.put("base/config.json", format!("{{{}}}", configs[0]));
    folder.put("lora/adapter_config.json", format!("{{{}}}", configs[1]));
    let names = Vec::from_iter(adapter.iter().map(|it| format!("base_model.model.{}", it.0)));
    put(&folder, "base/model.safetensors", base);
    put(
        &folder,
        "lora/adapter_model.safetensors",
        &Vec::from_iter(adapter.iter().zip(&names).map(|(it, name)| (&**name, it.1, it.2))),
    );
    let outcome = folder.run(&["fold", "base", "lora", "-o", "out/"]);
    (folder, outcome)
}

const FACTORS: [Floats<'_>; 2] =
    [("m.q.lora_A.weight", &[1, 2], &[1.0, 10.0]), ("m.q.lora_B.weight", &[2, 1], &[1.0, 100.0])];
const SQUARE: Floats<'_> = ("m.q.weight", &[2, 2], &[0.5; 4]);

#[test]
fn the_scale_and_the_layout_follow_the_config() {
    for (more, expected) in [
        ("", [2.5, 20.5, 200.5, 2000.5]),
        (
            r#", "fan_in_fan_out": true, "loftq_config": {}, "use_dora": false"#,
            [2.5, 200.5, 20.5, 2000.5],
        ),
        (r#", "alpha_pattern": {"k": 7, "^m\\.[q-r]": -1}"#, [-0.5, -9.5, -99.5, -999.5]),
    ] {
        let other = ("norm.weight", &[1][..], &[3.0][..]);
        let (folder, outcome) = fold(["", &format!("{LORA}{more}")], &[SQUARE, other], &FACTORS);
        outcome.ok();
        assert_folded(&folder, &[(SQUARE.0, SQUARE.1, &expected), other]);
    }
}

/// The factors cancel all but the last bits of the scale, which is the f64 nearest to 1/√2.
#[test]
fn each_weight_is_rounded_once() {
    let scale = (1.0 / 2_f64.sqrt() * 2_f64.powi(53)) as i128;
    let (factor, weight) = (16_777_213_i128, -11_863_281_i128);
    let exact = (scale * factor + (weight << 53)) as f32 * 2_f32.powi(-53);
    let adapter: [Floats<'_>; 2] = [
        ("q.lora_A.weight", &[2, 1], &[1.0, 0.0]),
        ("q.lora_B.weight", &[1, 2], &[factor as f32, 0.0]),
    ];
    let config = r#""peft_type": "LORA", "r": 2, "lora_alpha": 1, "use_rslora": true"#;
    let (folder, outcome) =
        fold(["", config], &[("q.weight", &[1, 1], &[weight as f32])], &adapter);
    outcome.ok();
    assert_folded(&folder, &[("q.weight", &[1, 1], &[exact])]);
}

#[test]
fn convolutions_embeddings_and_whole_tensors() {
    // The wide layer's bias shows that this model stores its matrices transposed.
    let wide: [Floats<'_>; 2] = [("c.weight", &[1, 2], &[0.0; 2]), ("c.bias", &[2], &[0.0; 2])];
    let base = [
        ("q.weight", SQUARE.1, SQUARE.2),
        wide[0],
        wide[1],
        ("v.weight", &[1, 1, 2], &[1.0; 2]),
        ("e.weight", &[2, 1], &[1.0; 2]),
    ];
    let others: [Floats<'_>; 6] = [
        ("m.c.bias", &[2], &[7.0, 8.0]),
        ("m.v.lora_A.weight", &[1, 1, 2], &[1.0, 2.0]),
        ("m.v.lora_B.weight", &[1, 1, 1], &[3.0]),
        ("m.e.lora_embedding_A", &[1, 2], &[1.0, 2.0]),
        ("m.e.lora_embedding_B", &[1, 1], &[5.0]),
        ("m.e.base_layer.weight", &[2, 1], &[-1.0; 2]),
    ];
    let (folder, outcome) = fold(["", LORA], &base, &[&FACTORS[..], &others].concat());
    outcome.ok();
    assert_folded(
        &folder,
        &[
            ("q.weight", &[2, 2], &[2.5, 200.5, 20.5, 2000.5]),
            wide[0],
            ("c.bias", &[2], &[7.0, 8.0]),
            ("v.weight", &[1, 1, 2], &[7.0, 13.0]),
            ("e.weight", &[2, 1], &[9.0, 19.0]),
        ],
    );
}

#[test]
fn a_tied_head_parts_from_its_embedding() {
    let config = r#""architectures": ["LlamaForCausalLM"], "tie_word_embeddings": true"#;
    let embedding = ("model.embed_tokens.weight", SQUARE.1, SQUARE.2);
    let renamed =
        |names: [&'static str; 2]| [0, 1].map(|at| (names[at], FACTORS[at].1, FACTORS[at].2));
    let (folder, outcome) = fold(
        [config, LORA],
        &[embedding],
        &renamed(["lm_head.lora_A.weight", "lm_head.lora_B.weight"]),
    );
    outcome.ok();
    assert_folded(&folder, &[embedding, ("lm_head.weight", &[2, 2], &[2.5, 20.5, 200.5, 2000.5])]);
    assert!(
        String::from_utf8(folder.read("out/config.json"))
            .unwrap()
            .contains(r#""tie_word_embeddings": false"#)
    );
    let adapter =
        renamed(["model.embed_tokens.lora_embedding_A", "model.embed_tokens.lora_embedding_B"]);
    fold([config, LORA], &[embedding], &adapter).1.refused(&["ties its head"]);
}

#[test]
fn what_is_not_a_plain_sum_is_refused() {
    let refused = |config: &str, base: &[Floats<'_>], adapter: &[Floats<'_>], cause: &str| {
        let (folder, outcome) = fold(["", config], base, adapter);
        outcome.refused(&[cause]);
        assert_eq!(folder.names(), ["base", "lora"]);
    };
    for (more, cause) in [
        (r#""use_dora": true"#, "use_dora"),
        (r#""init_lora_weights": "pissa""#, "pissa"),
        (r#""new_kind": 3"#, "new_kind"),
        ("", "not JSON"),
    ] {
        refused(&format!("{LORA}, {more}"), &[SQUARE], &FACTORS, cause);
    }
    refused(r#""peft_type": "IA3""#, &[SQUARE], &FACTORS, "IA3");
    refused(LORA, &[SQUARE], &FACTORS[..1], "not the other factor");
    refused(LORA, &[("m.k.weight", SQUARE.1, SQUARE.2)], &FACTORS, "m.q.weight: not in the base");
    refused(LORA, &[(SQUARE.0, &[1, 4], SQUARE.2)], &FACTORS, "its factors are [2, 1] and [1, 2]");
    refused(
        LORA,
        &[SQUARE],
        &[(SQUARE.0, &[4], SQUARE.2)],
        "[2, 2] in the base, [4] in the adapter",
    );

    let (folder, _) = fold(["", LORA], &[SQUARE], &FACTORS);
    folder.run(&["fold", "lora", "base", "-o", "other/"]).refused(&["the base comes first"]);
    folder.run(&["fold", "base", "lora", "-o", "lora/"]).refused(&["adapter's place"]);
    folder.run(&["fold", "base", "lora", "-o", "out/"]).refused(&["another model"]);
}
