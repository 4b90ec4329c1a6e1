//! What a model's `config.json` says about its weights.

mod edit;
mod scan;

pub use edit::Quantisation;
pub(crate) use edit::{Edits, FLOATS};

use crate::locate::Library;
use crate::source::Source;
use crate::{MAX_JSON_HEADER, Result};
use scan::{IN_ARRAY, scan};
use std::path::Path;

pub(crate) const CONFIG: &str = "config.json";
/// The keys under which `transformers` and `diffusers`, MLX and compressed-tensors describe a
/// quantisation.
const QUANTISER_KEYS: [&[u8]; 3] = [b"quantization_config", b"quantization", b"compression_config"];
/// The files in which AutoGPTQ, AutoAWQ, ModelOpt and Quanto do so instead.
pub(crate) const QUANTISER_FILES: [&str; 4] =
    ["quantize_config.json", "quant_config.json", "hf_quant_config.json", "quanto_qmap.json"];

/// The facts in a model's config that bear on how its tensors are read.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(crate) library: Option<Library>,
    /// The file that `transformers_weights` names.
    pub(crate) weights: Option<String>,
    architecture: Option<String>,
    tie_word_embeddings: Option<bool>,
    is_quantised: bool,
}

impl Config {
    /// The config in `folder`, if there is one.
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(CONFIG);
        if !path.is_file() {
            return Ok(None);
        }
        let is_quantised = QUANTISER_FILES.iter().any(|name| folder.join(name).exists());
        let mut config = Self { is_quantised, ..Self::default() };
        scan(&text(&*Source::open(&path)?)?, |value| match value.keys {
            _ if value.text == b"null" => {}
            [b"_class_name" | b"_diffusers_version"] => config.library = Some(Library::Diffusers),
            [b"model_type"] => config.library = config.library.or(Some(Library::Transformers)),
            [b"transformers_weights"] => config.weights = value.string(),
            [b"architectures", IN_ARRAY] => config.architecture = value.string(),
            // A model that holds a language model ties if either config says so.
            [b"tie_word_embeddings"] | [b"text_config", b"tie_word_embeddings"] => {
                *config.tie_word_embeddings.get_or_insert(false) |= value.text == b"true"
            }
            keys => config.is_quantised |= keys.iter().any(|key| QUANTISER_KEYS.contains(key)),
        });
        Ok(Some(config))
    }

    /// Whether `transformers_weights` gives the name of this file.
    pub(crate) fn names(&self, file: &Path) -> bool {
        self.weights.as_ref().is_some_and(|name| Path::new(name).file_name() == file.file_name())
    }

    /// The class that the model was saved from, such as `LlamaForCausalLM`.
    pub fn architecture(&self) -> Option<&str> {
        self.architecture.as_deref()
    }

    /// Whether the model's head is its token embedding. Before version 5, `transformers` left the
    /// key out where it was true.
    pub fn ties_embeddings(&self) -> bool {
        self.tie_word_embeddings.unwrap_or(self.library == Some(Library::Transformers))
    }

    /// Whether it is a config of `transformers`.
    pub fn is_of_transformers(&self) -> bool {
        self.library == Some(Library::Transformers)
    }

    /// Whether it describes a quantisation.
    pub fn is_quantised(&self) -> bool {
        self.is_quantised
    }
}

pub(crate) fn text(config: &Source) -> Result<Vec<u8>> {
    if config.len() > MAX_JSON_HEADER {
        return Err(config.invalid(format!("passes the limit of {MAX_JSON_HEADER} bytes")));
    }
    config.read_up_to(0, config.len())
}
