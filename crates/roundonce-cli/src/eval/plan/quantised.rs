//! Tells quantised weights from counters and masks, by their types and the names in common use.

use roundonce_files::{Array, Checkpoint};
use std::collections::HashSet;

/// Words in the names of what a quantised weight is decoded with.
const PARAMETERS: [&str; 7] = ["scale", "zero", "absmax", "quant", "g_idx", "SCB", "biases"];

/// The modules that have a quantised weight in some checkpoint.
pub struct Quantised<'a>(HashSet<&'a str>);

impl<'a> Quantised<'a> {
    pub fn find(checkpoints: impl Iterator<Item = &'a Checkpoint>) -> Self {
        let packed =
            checkpoints.flat_map(Checkpoint::tensors).filter(|(name, it)| is_packed(name, it));
        Self(packed.map(|(name, _)| split(name).0).collect())
    }

    /// Whether arithmetic on this tensor would mean nothing. A weight's scales are floats, but they
    /// fit only the codes that they came with.
    pub fn contains(&self, name: &str, array: &Array) -> bool {
        let mut modules =
            name.match_indices('.').map(|(dot, _)| name.split_at(dot)).chain([("", name)]);
        is_packed(name, array)
            || modules.any(|(module, rest)| {
                (!module.is_empty() || !rest.contains('.'))
                    && self.0.contains(module)
                    && PARAMETERS.iter().any(|word| rest.contains(word))
            })
    }
}

fn is_packed(name: &str, array: &Array) -> bool {
    let last = split(name).1;
    array.element().dtype().is_none_or(|dtype| {
        (dtype.is_signed() || dtype.is_unsigned())
            && !dtype.is_float()
            && array.shape().len() >= 2
            && (last.contains("weight") || last.ends_with("blocks"))
    })
}

/// A tensor's module, and its name within that.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}
