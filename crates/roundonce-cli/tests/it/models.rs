//! Models as their libraries save them: adapters, quantised layers and tied weights.

use crate::folder::put;
use crate::support::*;
use safetensors::Dtype::{self, F32, I8, I32, I64, U8};

/// Writes tensors in which every byte is 1, and gives the plan's verb for each.
fn verbs(folder: &Folder, tensors: &[(&str, Dtype, &[usize])]) -> Outcome {
    let data = tensors
        .iter()
        .map(|(_, dtype, shape)| vec![1_u8; shape.iter().product::<usize>() * dtype.bitsize() / 8]);
    let data = Vec::from_iter(data);
    let tensors = tensors.iter().zip(&data).map(|(it, data)| (it.0, it.1, it.2, &data[..]));
    put(folder, "m/model.safetensors", "");
    folder.put_tensors("m/model.safetensors", &Vec::from_iter(tensors));
    folder.eval("(a + a)/2", "a=m --dry-run")
}

fn computed(plan: &str) -> String {
    let names = plan.lines().filter_map(|it| it.strip_prefix("compute")?.split_whitespace().next());
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn adapters_are_known_by_name_structure_or_config() {
    let pair = |folder: &Folder, [down, up]: [&str; 2]| {
        let names = ["q", "v"].map(|layer| [down, up].map(|it| format!("{layer}.{it}")));
        let shapes: [&[usize]; 2] = [&[2, 16], &[16, 2]];
        let tensors = names.iter().flat_map(|it| [0, 1].map(|at| (&*it[at], F32, shapes[at])));
        verbs(folder, &Vec::from_iter(tensors))
    };
    for names in [["lokr_w1", "lokr_w2"], ["hada_w1_b", "hada_w1_a"], ["down.weight", "up.weight"]]
    {
        pair(&Folder::new(), names).refused(&["adapter"]);
    }

    let with_embeddings = ["q.oft_R.weight", "embed_tokens.weight", "lm_head.weight"]
        .map(|name| format!("base_model.model.{name}"));
    let tensors = with_embeddings.each_ref().map(|name| (&**name, F32, &[4_usize, 4][..]));
    verbs(&Folder::new(), &tensors).refused(&["adapter"]);

    let square: [(_, _, &[usize]); 2] = [("q.gain", F32, &[4, 4]), ("v.gain", F32, &[4, 4])];
    let folder = Folder::new();
    assert_eq!(computed(&verbs(&folder, &square).ok()), "q.gain v.gain");
    put(&folder, "m/adapter_config.json", "{}");
    verbs(&folder, &square).refused(&["adapter"]);

    // A whole model may have bottlenecks of its own.
    let folder = Folder::new();
    put(&folder, "m/config.json", r#"{"model_type": "new"}"#);
    pair(&folder, ["down.weight", "up.weight"]).ok();
}

#[test]
fn a_layer_of_codes_is_quantised_whatever_its_parts_are_called() {
    let ordinary: [(_, _, &[usize]); 3] =
        [("norm.weight", F32, &[4]), ("q.bias", F32, &[4]), ("rope.position_ids", I64, &[2, 4])];
    let layers: [&[(_, _, &[usize])]; 5] = [
        &[("q.W_q", U8, &[4, 2]), ("q.step", F32, &[4]), ("q.offset", F32, &[4])],
        &[("q.codes", I8, &[4, 2, 1]), ("q.codebooks", F32, &[2, 4])],
        &[("q.weight", U8, &[8, 1]), ("q.weight.absmax", F32, &[1]), ("q.weight.map", F32, &[16])],
        &[("q.weight_packed", I32, &[4, 1]), ("q.weight_scale", F32, &[4, 1])],
        &[("q.trellis", I32, &[2, 2]), ("q.suh", F32, &[4]), ("q.svh", F32, &[4])],
    ];
    for layer in layers {
        let plan = verbs(&Folder::new(), &[&ordinary, layer].concat()).ok();
        assert_eq!(computed(&plan), "norm.weight q.bias", "{plan}");
    }

    // Only the config tells of codes that are stored as floats.
    let layer: [(_, _, &[usize]); 2] = [("q.weight", F32, &[4, 4]), ("q.weight_scale", F32, &[1])];
    let folder = Folder::new();
    put(&folder, "m/config.json", r#"{"quantization_config": {"quant_method": "new"}}"#);
    let plan = verbs(&folder, &[&ordinary[..], &layer].concat()).ok();
    assert_eq!(computed(&plan), "norm.weight q.bias");
}

#[test]
fn a_tied_embedding_stands_for_the_head() {
    const EMBEDDING: &str = "model.embed_tokens.weight";
    let config = |tied| format!(r#"{{"model_type": "llama", "tie_word_embeddings": {tied}}}"#);
    let folder = Folder::new();
    let tensor = |name, data| (name, F32, &[1_usize, 1][..], data);
    let [one, two, three, four, seven] = [1.0, 2.0, 3.0, 4.0, 7.0].map(|it| f32s([it]));
    put(&folder, "tied/config.json", config(true));
    folder.put_tensors("tied/model.safetensors", &[tensor(EMBEDDING, &one[..])]);
    put(&folder, "own/config.json", config(false));
    let own = [tensor(EMBEDDING, &three[..]), tensor("lm_head.weight", &seven[..])];
    folder.put_tensors("own/model.safetensors", &own);

    for (inputs, out) in [("a=tied b=own", "one"), ("a=own b=tied", "other")] {
        folder.eval("lerp(a, b, 0.5)", &format!("{inputs} -o {out}/")).ok();
        let merged = [tensor(EMBEDDING, &two[..]), tensor("lm_head.weight", &four[..])];
        folder.assert_tensors(&format!("{out}/model.safetensors"), &merged);
        let written = String::from_utf8(folder.read(&format!("{out}/config.json"))).unwrap();
        assert!(written.contains(r#""tie_word_embeddings": false"#), "{written}");
    }

    put(&folder, "tied/config.json", config(false));
    folder.eval("a + b", "a=tied b=own").refused(&["lm_head.weight: only in `b`"]);
}

#[test]
fn layers_are_chosen_by_number() {
    let names = Vec::from_iter((0..32).map(|layer| format!("model.layers.{layer}.w")));
    let folder = Folder::new();
    verbs(&folder, &Vec::from_iter(names.iter().map(|it| (&**it, F32, &[1_usize][..])))).ok();
    let only = |glob: &str| folder.eval("2*a", &format!("a=m --dry-run --only {glob}"));
    for (glob, layers) in [
        ("*.layers.{20..29}.*", Vec::from_iter(20..30)),
        ("*{2..3}.*", vec![2, 3]),
        ("*.{0,{30..31}}.w", vec![0, 30, 31]),
        ("*.[1-3].w", vec![1, 2, 3]),
        ("*.2[!1-8].w", vec![20, 29]),
    ] {
        let expected = Vec::from_iter(layers.iter().map(|&it: &usize| &*names[it])).join(" ");
        assert_eq!(computed(&only(glob).ok()), expected, "{glob}");
    }
    for (glob, hint) in [
        ("*.layers.[20-29].*", "{20..29}"),
        ("*.layers.[8-12].*", "{8..12}"),
        ("*.layers.[9,10].*", "{9,10}"),
        ("*.layers.[12].*", "{1,2}"),
        ("*.layers.{20-29}.*", "{20..29}"),
        ("*.layers.{3,40}.*", "'*.layers.40.*' matches no tensor"),
    ] {
        only(glob).refused(&[hint]);
    }
}
