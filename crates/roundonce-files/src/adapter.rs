//! LoRA and other adapters, which look like checkpoints and are not.
//!
//! An adapter is known by what was saved with it, or by what most of its tensors are. A whole
//! model may have some factors of its own, but an adapter has little else.

use crate::{Array, Checkpoint, Error, Result};
use std::collections::{HashMap, HashSet};

pub(crate) const CONFIG: &str = "adapter_config.json";

pub(crate) const REASON: &str = "is a LoRA or other PEFT adapter, not a model: it holds factors \
    whose product changes a base model's weights, so arithmetic on its tensors is not arithmetic \
    on the weights; merge it into its base first, as with `roundonce fold BASE ADAPTER -o DIR/` or \
    PEFT's `merge_and_unload()`";

const APPLIED_ON_LOADING: &str = "holds a LoRA or other PEFT adapter, which `from_pretrained` \
    applies to the weights beside it; merge the two first, as with PEFT's `merge_and_unload()`, or \
    name the file of the weights to take them without the adapter";

/// What kohya's scripts and `diffusers` put into an adapter's metadata.
const METADATA_KEYS: [&str; 2] = ["ss_network_module", "lora_adapter_metadata"];
/// The methods that circulate without a config and without PEFT's prefix.
const METHODS: [&str; 9] =
    ["lora", "dora", "lokr", "hada", "lycoris", "ia3", "oft", "boft", "vera"];
/// A pair of matrices is of low rank if its outer sides are this many times its inner one. The
/// two halves of a feed-forward layer differ by less.
const LOW_RANK_RATIO: usize = 6;

impl Checkpoint {
    /// Fails, with the reason, if this is a LoRA or other adapter, or is loaded with one.
    pub fn refuse_adapter(&self) -> Result<()> {
        if self.is_saved_as_adapter() || 2 * self.adapter_tensors() > self.tensors().len() {
            return Err(Error::invalid(self.files()[0].path(), REASON));
        }
        let Some(folder) = self.folder() else { return Ok(()) };
        let has = |name| folder.join(name).exists();
        if has(CONFIG) && (has("adapter_model.safetensors") || has("adapter_model.bin")) {
            return Err(Error::invalid(folder, APPLIED_ON_LOADING));
        }
        Ok(())
    }

    fn is_saved_as_adapter(&self) -> bool {
        let path = self.files()[0].path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_described = self.config().is_none() && path.with_file_name(CONFIG).exists();
        // PEFT may save whole embeddings beside a few factors.
        let is_pefts = |name: &str| name.starts_with("base_model.") && names_a_method(name);
        name.starts_with("adapter_model.")
            || self.tensors().any(|(name, _)| is_pefts(name))
            || is_described && (self.folder().is_some() || name.contains("adapter"))
            || METADATA_KEYS.iter().any(|key| self.metadata().contains_key(*key))
    }

    fn adapter_tensors(&self) -> usize {
        // Shapes are weak evidence, and a library's config outweighs them.
        let is_model = self.config().is_some_and(|config| config.library.is_some());
        let layers = if is_model { HashSet::new() } else { self.factored_layers() };
        let belongs = |name: &str| {
            names_a_method(name) || is_pefts_own(name) || layers.contains(split(name).0)
        };
        self.tensors().filter(|(name, _)| belongs(name)).count()
    }

    fn factored_layers(&self) -> HashSet<&str> {
        let mut layers = HashMap::<_, Vec<_>>::new();
        for (name, array) in self.tensors() {
            let (layer, own) = split(name);
            layers.entry(layer).or_default().push((own, array));
        }
        layers.retain(|layer, members| !layer.is_empty() && is_factored(members));
        // One alone may be a small network with a bottleneck.
        if layers.len() < 2 { HashSet::new() } else { layers.into_keys().collect() }
    }
}

/// A tensor's layer and its name there. A factor may be a module with a `weight` of its own.
fn split(name: &str) -> (&str, &str) {
    let name = name.strip_suffix(".weight").unwrap_or(name);
    name.rsplit_once('.').unwrap_or(("", name))
}

/// As in `q.lokr_w1`, `lora_unet_q.diff` and `q_lora1.up.weight`.
fn names_a_method(name: &str) -> bool {
    let is_method = |word: &str| {
        let unnumbered = word.trim_end_matches(|c: char| c.is_ascii_digit());
        METHODS
            .iter()
            .any(|it| it.eq_ignore_ascii_case(word) || it.eq_ignore_ascii_case(unnumbered))
    };
    let ends = name.split(['.', '/']).flat_map(|it| [it.split('_').next(), it.rsplit('_').next()]);
    ends.flatten().any(is_method)
}

/// PEFT saves every method under `base_model`. So does many a wrapper of a whole model, but its
/// tensors are the weights and biases of ordinary layers, not `road_theta` or `peanut_A.weight`.
fn is_pefts_own(name: &str) -> bool {
    let is_ordinary = match name.rsplit_once('.') {
        Some((module, "weight" | "bias")) => {
            !matches!(module.as_bytes(), [.., b'_', letter] if letter.is_ascii_uppercase())
        }
        Some((_, last)) => last.starts_with("running_") || last == "num_batches_tracked",
        None => true,
    };
    name.starts_with("base_model.") && !is_ordinary || name == "prompt_embeddings"
}

/// Whether a layer has no vectors, as norms and biases are, but only a pair of matrices of low
/// rank, or only matrices and the scalar `alpha` that scales their product.
fn is_factored(members: &[(&str, &Array)]) -> bool {
    let has_alpha = members.iter().any(|(own, array)| *own == "alpha" && array.shape().is_empty());
    let others = members.iter().filter(|(_, array)| !array.shape().is_empty());
    let shapes = Vec::from_iter(others.map(|(_, array)| array.shape()));
    let is_low_rank = |down: &[usize], up: &[usize]| {
        down[0] == up[1] && down[0].saturating_mul(LOW_RANK_RATIO) <= down[1].min(up[0])
    };
    match shapes[..] {
        _ if shapes.iter().any(|shape| shape.len() < 2) => false,
        [first, second] => has_alpha || is_low_rank(first, second) || is_low_rank(second, first),
        [_, _, ..] => has_alpha,
        _ => false,
    }
}
