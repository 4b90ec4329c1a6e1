//! Makes a `config.json` describe new weights. Every other byte of it stays as it is.

use super::QUANTISER_KEYS;
use super::scan::{member, scan};
use roundonce_core::DType;

/// The types that a config can state, narrowest first.
pub(crate) const FLOATS: [DType; 4] = [DType::F16, DType::Bf16, DType::F32, DType::F64];

/// What a config is to say about codes among the weights.
#[derive(Clone, Debug, Default)]
pub enum Quantisation {
    /// Whatever it says now.
    #[default]
    Unchanged,
    /// That there are none.
    None,
    /// This, as its `quantization_config`.
    Described(serde_json::Value),
}

/// What a config is to say of the weights beside it.
pub(crate) struct Edits<'a> {
    /// For each `torch_dtype` and `dtype` that names a float type, except a quantiser's own.
    pub(crate) dtype: Option<DType>,
    /// The name of the one shard or of the index, for `transformers_weights` if that is set.
    pub(crate) weights: &'a str,
    /// Whether `tie_word_embeddings` must be false.
    pub(crate) untie: bool,
    pub(crate) quantisation: &'a Quantisation,
}

impl Edits<'_> {
    /// A config of `transformers` that lacks a key at its top level gets it before `model_type`.
    pub(crate) fn apply(&self, config: &[u8]) -> Vec<u8> {
        let mut config = config.to_vec();
        if !matches!(self.quantisation, Quantisation::Unchanged) {
            for key in QUANTISER_KEYS {
                config.drain(member(&config, key).unwrap_or_default());
            }
        }
        let (config, dtype) = (&*config, self.dtype.map(|it| it.elsewhere().numpy));
        let mut lacking_dtype = dtype.map(|name| format!(r#""torch_dtype": "{name}","#));
        let mut lacking_tie = self.untie.then(|| r#""tie_word_embeddings": false,"#.to_owned());
        let (mut changes, mut model_type_start) = (Vec::new(), None);
        scan(config, |value| {
            match value.keys {
                [b"model_type"] => model_type_start = Some(value.key_start),
                [b"torch_dtype" | b"dtype"] => lacking_dtype = None,
                [b"tie_word_embeddings"] => lacking_tie = None,
                _ => {}
            }
            let new = match value.keys {
                [b"transformers_weights"] => {
                    value.string().map(|_| serde_json::Value::from(self.weights).to_string())
                }
                [b"tie_word_embeddings"] | [b"text_config", b"tie_word_embeddings"] => {
                    self.untie.then(|| "false".into())
                }
                [outer @ .., b"torch_dtype" | b"dtype"]
                    if !outer.contains(&b"quantization_config".as_slice()) =>
                {
                    value.string().zip(dtype).and_then(|(old, new)| respelt(&old, new))
                }
                _ => None,
            };
            changes.extend(new.map(|new| (value.place, new.into_bytes())));
        });
        if let Some(start) = model_type_start {
            let indent = &config[config[..start].trim_ascii_end().len()..start];
            let added = |member: String| (start..start, [member.as_bytes(), indent].concat());
            let quantisation = match self.quantisation {
                Quantisation::Described(it) => Some(format!(r#""quantization_config": {it},"#)),
                _ => None,
            };
            changes.extend(
                [quantisation, lacking_tie, lacking_dtype].into_iter().flatten().map(added),
            );
        }
        changes.sort_by_key(|(place, _)| place.start);
        let (mut edited, mut copied) = (Vec::with_capacity(config.len()), 0);
        for (place, new) in changes {
            edited.extend(config[copied..place.start].iter().chain(&new));
            copied = place.end;
        }
        edited.extend(&config[copied..]);
        edited
    }
}

/// The type `new` as a string in the style of `old`, if that is a float type.
fn respelt(old: &str, new: &str) -> Option<String> {
    let prefix = if old.starts_with("torch.") { "torch." } else { "" };
    FLOATS
        .iter()
        .any(|it| it.elsewhere().numpy == &old[prefix.len()..])
        .then(|| format!(r#""{prefix}{new}""#))
}
