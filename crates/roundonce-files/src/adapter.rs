//! LoRA and other PEFT adapters, which look like checkpoints and are not.

use crate::{Checkpoint, Error, Result};

pub(crate) const CONFIG: &str = "adapter_config.json";

pub(crate) const REASON: &str = "is a LoRA or other PEFT adapter, not a model: it holds factors \
    whose product changes a base model's weights, so arithmetic on its tensors is not arithmetic \
    on the weights; merge it into its base first, as with PEFT's `merge_and_unload()` and then \
    `save_pretrained()`";

impl Checkpoint {
    /// Fails, with the reason, if this is a LoRA or other PEFT adapter.
    pub fn refuse_adapter(&self) -> Result<()> {
        let path = self.files()[0].path();
        let named = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("adapter_model"));
        // A whole model may have some factors of its own. An adapter has little else.
        let factors = self.tensors().filter(|(name, _)| is_factor(name)).count();
        if named || 2 * factors > self.tensors().len() {
            return Err(Error::invalid(path, REASON));
        }
        Ok(())
    }
}

/// By the names of PEFT, MLX, diffusers and kohya's scripts.
fn is_factor(name: &str) -> bool {
    const PARTS: [&str; 5] = ["lora_a", "lora_b", "lora_down", "lora_up", "lora"];
    name.split('.').any(|part| PARTS.iter().any(|it| part.eq_ignore_ascii_case(it)))
}
