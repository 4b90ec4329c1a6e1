//! Tells quantised layers from ordinary ones that have a mask or a table of indices.
//!
//! A layer is quantised if it holds codes in place of a float matrix. Then everything in it but
//! its bias decodes those codes and fits no others, whatever its name and type.

use super::matching::is_float;
use roundonce::DType;
use roundonce_files::{Array, Checkpoint, Config};
use std::collections::HashSet;

/// Words in the names of what decodes a layer's codes from outside the layer.
const PARAMETERS: [&str; 7] = ["scale", "zero", "absmax", "quant", "g_idx", "SCB", "biases"];
/// Words in the names of integers that choose values and do not encode them.
const LOOKUPS: [&str; 6] = ["id", "ids", "idx", "index", "mask", "position"];

#[derive(Default)]
pub struct Quantised<'a> {
    /// The layers that are quantised in some checkpoint.
    layers: HashSet<&'a str>,
    /// Whether some checkpoint's config or metadata says that it is quantised.
    is_declared: bool,
}

impl<'a> Quantised<'a> {
    pub fn find(checkpoints: impl Iterator<Item = &'a Checkpoint>) -> Self {
        let mut found = Self::default();
        for checkpoint in checkpoints {
            let witness = Witness::new(checkpoint);
            let marks = checkpoint.tensors().filter(|(name, it)| witness.marks_layer(name, it));
            found.layers.extend(marks.map(|(name, _)| split(name).0));
            found.is_declared |= witness.is_declared;
        }
        found
    }

    /// Whether arithmetic on this tensor would mean nothing.
    pub fn contains(&self, name: &str, array: &Array) -> bool {
        let (layer, own) = split(name);
        let is_bias = own == "bias" || own.ends_with("_bias") && !own.starts_with("weight");
        if array.element().dtype().is_none() || is_packed_weight(own, array) {
            true
        } else if is_bias && is_float(array) {
            false
        } else if layer.is_empty() {
            // Tensors with flat names have nothing but the file in common.
            self.layers.contains("") && (has_word(own) || array.storage().0.is_float8())
        } else {
            let mut outer = layer.match_indices(SEPARATORS).map(|(at, _)| name.split_at(at));
            let parent = Some(split(layer).0).filter(|it| !it.is_empty());
            self.layers.contains(layer)
                || outer.any(|(outer, rest)| self.layers.contains(outer) && has_word(rest))
                || self.is_declared
                    && (own.ends_with("_scale")
                        || parent.is_some_and(|it| self.layers.contains(it)))
        }
    }
}

/// What one checkpoint shows about its layers.
struct Witness<'a> {
    is_declared: bool,
    /// The layers that have a float `weight`. A file of data has none.
    ordinary: HashSet<&'a str>,
    /// The layers that have something named like a scale. In any other, FP8 is a narrow float.
    scaled: HashSet<&'a str>,
}

impl<'a> Witness<'a> {
    fn new(checkpoint: &'a Checkpoint) -> Self {
        let is_declared = checkpoint.config().is_some_and(Config::is_quantised)
            || checkpoint.metadata().keys().any(|key| key.contains("quantization"));
        let floats = checkpoint.tensors().filter(|it| is_float(it.1)).map(|it| split(it.0));
        let parameters = checkpoint.tensors().map(|it| it.0).filter(|name| has_word(name));
        let outer = |name: &'a str| {
            name.match_indices(SEPARATORS).map(move |(at, _)| &name[..at]).chain([""])
        };
        Self {
            is_declared,
            scaled: parameters.flat_map(outer).collect(),
            ordinary: floats.filter(|it| it.1 == "weight").map(|it| it.0).collect(),
        }
    }

    /// Whether this tensor shows that its layer is quantised.
    fn marks_layer(&self, name: &str, array: &Array) -> bool {
        let (layer, own) = split(name);
        match array.element().dtype() {
            None => true,
            Some(dtype) if dtype.is_float8() => self.is_declared || self.scaled.contains(layer),
            Some(dtype) if dtype == DType::Bool || dtype.is_complex() => false,
            // Codes may be stored as floats, and then only the `weight_scale` beside them tells.
            Some(dtype) if dtype.is_float() => {
                self.is_declared && ["weight_s", "weight_z"].iter().any(|it| own.starts_with(it))
            }
            Some(_) if is_packed_weight(own, array) => true,
            Some(dtype) if dtype.size() == 8 || is_lookup(own, array) => false,
            Some(_) if self.is_declared => true,
            Some(_) => {
                let is_matrix = array.shape().iter().filter(|&&len| len > 1).count() > 1;
                is_matrix && !self.ordinary.is_empty() && !self.ordinary.contains(layer)
            }
        }
    }
}

fn has_word(part: &str) -> bool {
    PARAMETERS.iter().any(|word| part.contains(word))
}

/// Whether these are integers under the name of a weight, or of a part of one.
fn is_packed_weight(own: &str, array: &Array) -> bool {
    let integer = array.element().dtype().filter(|it| it.is_integer());
    integer.is_some_and(|dtype| {
        own.starts_with("weight.")
            || (own.contains("weight") || own.ends_with("blocks"))
                && (array.shape().len() >= 2 || dtype.size() == 1)
    })
}

fn is_lookup(own: &str, array: &Array) -> bool {
    let is_attention_mask = matches!(array.shape(), [1, 1, rows, columns] if rows == columns);
    is_attention_mask || own.split('_').any(|word| LOOKUPS.contains(&word))
}

const SEPARATORS: [char; 2] = ['.', '/'];

/// A tensor's layer, and its name there. Some formats store parts of a weight, as `weight.absmax`.
pub fn split(name: &str) -> (&str, &str) {
    match name.rfind(".weight.").or(name.rfind(SEPARATORS)) {
        Some(at) => (&name[..at], &name[at + 1..]),
        None => ("", name),
    }
}
