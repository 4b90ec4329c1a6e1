//! A LoRA adapter as PEFT saves it: what it does to each tensor of its base.

use crate::adapter::CONFIG;
use crate::source::Source;
use crate::{Array, Checkpoint, Error, Result, config};
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// The keys of a config that say only how the adapter was made, or what its tensors show anyway. Any other
/// that is set may change what the adapter means, so it is refused.
const HARMLESS: &str = "peft_type auto_mapping base_model_name_or_path revision task_type inference_mode peft_version \
    r rank_pattern lora_dropout target_modules exclude_modules bias modules_to_save layers_to_transform \
    layers_pattern megatron_core qalora_group_size eva_config runtime_config";
/// The other ways to start an adapter also change its base.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];
/// How the names of a layer's two factors end, first for an embedding.
const FACTORS: [[&str; 2]; 2] =
    [[".lora_embedding_A", ".lora_embedding_B"], [".lora_A.weight", ".lora_B.weight"]];

#[derive(Deserialize)]
struct Settings {
    lora_alpha: f64,
    #[serde(default)]
    alpha_pattern: Option<BTreeMap<String, f64>>,
    #[serde(default)]
    use_rslora: bool,
    #[serde(default)]
    fan_in_fan_out: bool,
    #[serde(default)]
    ensure_weight_tying: bool,
    #[serde(default)]
    init_lora_weights: Value,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// What an adapter changes.
pub struct Lora<'a> {
    /// By the name that a tensor has in the model that was tuned.
    pub changes: BTreeMap<String, Change<'a>>,
    /// Whether its config says that weights are stored with their inputs along the first axis.
    pub is_transposed: bool,
    /// Whether it changes a head that is tied to the embedding just as it changes that.
    pub keeps_ties: bool,
    /// Whether it was tuned for a task that has a head of its own, such as classification.
    pub adds_a_head: bool,
}

/// What becomes of one tensor.
#[derive(Default)]
pub struct Change<'a> {
    /// What takes its place, before any factors are added.
    pub replacement: Option<&'a Array>,
    /// What is added to it.
    pub factors: Option<Factors<'a>>,
}

/// The update `scale · up @ down`.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    /// Its first axis is the rank.
    pub down: &'a Array,
    /// Its second axis is the rank, and any later ones have a length of 1.
    pub up: &'a Array,
    /// As PEFT computes it, in f64.
    pub scale: f64,
    /// Whether the layer is an embedding, whose weight is the update's transpose.
    pub is_embedding: bool,
}

impl Settings {
    fn read(source: &Source) -> Result<Self> {
        let text = config::text(source)?;
        let value: Value =
            serde_json::from_slice(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text))
                .map_err(|error| source.invalid(format!("is not JSON: {error}")))?;
        let refuse = |what: String| {
            Err(source.invalid(format!(
                "{what}, and only plain LoRA is folded; use PEFT's `merge_and_unload()`"
            )))
        };
        if value["peft_type"] != "LORA" {
            return refuse(format!("has the `peft_type` {}", value["peft_type"]));
        }
        let settings = Self::deserialize(value)
            .map_err(|error| source.invalid(format!("is not a config of LoRA: {error}")))?;
        let is_set = |value: &Value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            other => !other.is_null() && other != false,
        };
        let is_harmless = |key: &str| HARMLESS.split_whitespace().any(|it| it == key);
        if let Some((key, _)) =
            settings.others.iter().find(|(key, value)| is_set(value) && !is_harmless(key))
        {
            return refuse(format!("sets {key:?}"));
        }
        match settings.init_lora_weights.as_str() {
            Some(start) if !PLAIN_STARTS.contains(&start) => {
                refuse(format!("was started by {start:?}, which changes the base too"))
            }
            _ => Ok(settings),
        }
    }
}

impl<'a> Lora<'a> {
    /// Reads the config beside an adapter's tensors. It fails for any kind that is not a sum of products.
    pub fn read(adapter: &'a Checkpoint) -> Result<Self> {
        let (path, config) =
            (adapter.files()[0].path(), adapter.files()[0].path().with_file_name(CONFIG));
        if !config.is_file() {
            return Err(Error::invalid(
                path,
                format!(
                    "has no {CONFIG} beside it, so it is not an adapter that PEFT saved; the base comes first, and then the adapter"
                ),
            ));
        }
        let source = Source::open(&config)?;
        let settings = Settings::read(&source)?;
        let pattern = |(key, &alpha): (&String, _)| match Regex::new(&format!(r"^(.*\.)?({key})$"))
        {
            Ok(pattern) => Ok((pattern, alpha)),
            Err(error) => Err(source.invalid(format!("has the pattern {key:?}: {error}"))),
        };
        let alphas = settings
            .alpha_pattern
            .iter()
            .flatten()
            .map(pattern)
            .collect::<Result<Vec<(_, f64)>>>()?;

        let mut changes = BTreeMap::<_, Change<'_>>::new();
        for (stored, array) in adapter.tensors() {
            let invalid =
                |fault: &str| Error::invalid(path, format!("has the tensor {stored:?}, {fault}"));
            let own =
                |name: &str| name.strip_prefix("base_model.model.").unwrap_or(name).to_owned();
            let split = FACTORS.iter().find_map(|ends| {
                Some((ends.iter().find_map(|end| stored.strip_suffix(end))?, ends))
            });
            let Some((layer, ends)) = split else {
                if stored.contains(".lora_") {
                    return Err(invalid("which plain LoRA does not"));
                }
                changes.entry(own(&stored.replace(".base_layer.", "."))).or_default().replacement =
                    Some(array);
                continue;
            };
            let [Some(down), Some(up)] = ends.map(|end| adapter.get(&format!("{layer}{end}")))
            else {
                return Err(invalid("but not the other factor of that layer"));
            };
            let rank = match (down.shape(), up.shape()) {
                (&[rank @ (1..), _, ..], &[_, same, ref rest @ ..])
                    if rank == same && rest.iter().all(|&it| it == 1) =>
                {
                    rank as f64
                }
                (down, up) => {
                    return Err(invalid(&format!(
                        "but factors of the shapes {down:?} and {up:?} have no product"
                    )));
                }
            };
            let alpha = alphas
                .iter()
                .find(|it| it.0.is_match(&own(layer)))
                .map_or(settings.lora_alpha, |it| it.1);
            let scale = alpha / if settings.use_rslora { rank.sqrt() } else { rank };
            changes.entry(own(layer) + ".weight").or_default().factors =
                Some(Factors { down, up, scale, is_embedding: *ends == FACTORS[0] });
        }
        let task = settings.others.get("task_type").and_then(Value::as_str);
        let adds_a_head = matches!(task, Some("SEQ_CLS" | "TOKEN_CLS" | "QUESTION_ANS"));
        Ok(Self {
            changes,
            is_transposed: settings.fan_in_fan_out,
            keeps_ties: settings.ensure_weight_tying,
            adds_a_head,
        })
    }
}
