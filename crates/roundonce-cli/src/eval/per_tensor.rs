//! Variables that have a value of their own for each tensor of a checkpoint.

use super::binding::{Binding, Value};
use super::ties;
use anyhow::{Context, Result};
use roundonce::blocks::Source;
use roundonce::{Arg, DType, Expr};
use roundonce_files::{Block, Checkpoint};
use sha2::{Digest, Sha256};
use std::collections::HashMap;

pub enum PerTensor {
    Layer(Stacks),
    Layers(Stacks),
    ElementCount,
    /// By shape.
    ElementIndex(HashMap<Vec<usize>, Indices>),
    NameHash,
}

/// Those that the expression uses and that the user did not bind, if it is mapped over checkpoints.
pub fn bindings(expr: &Expr, given: &[Binding]) -> Vec<Binding> {
    let models = || given.iter().filter(|it| it.is_used).filter_map(Binding::checkpoint);
    let binding = |name: &str| {
        let shapes = models().flat_map(Checkpoint::tensors).map(|tensor| tensor.1.shape());
        let value = match name {
            "layer" => PerTensor::Layer(Stacks::of(models())),
            "layers" => PerTensor::Layers(Stacks::of(models())),
            "element_count" => PerTensor::ElementCount,
            "element_index" => {
                PerTensor::ElementIndex(shapes.map(|it| (it.into(), Indices(it.into()))).collect())
            }
            "name_hash" => PerTensor::NameHash,
            _ => return None,
        };
        Some(Binding { name: name.into(), value: Value::PerTensor(value), is_used: true })
    };
    let is_free =
        |name: &&str| models().next().is_some() && given.iter().all(|it| it.name != *name);
    expr.variables().filter(is_free).filter_map(binding).collect()
}

impl PerTensor {
    pub fn value(&self, name: &str, shape: &[usize]) -> Result<Arg<'_>> {
        Ok(match self {
            Self::Layer(stacks) => stacks.layer(name)?.into(),
            Self::Layers(stacks) => stacks.layers(name)?.into(),
            Self::ElementCount => (shape.iter().product::<usize>() as u64).into(),
            Self::ElementIndex(by_shape) => Arg::Source(&by_shape[shape]),
            Self::NameHash => u64::from_be_bytes(Sha256::digest(name).as_chunks().0[0]).into(),
        })
    }
}

/// How many layers there are, by the part of their names before the number.
pub struct Stacks(HashMap<String, u64>);

impl Stacks {
    fn of<'a>(models: impl Iterator<Item = &'a Checkpoint>) -> Self {
        let mut counts = HashMap::new();
        for (stack, layer) in models.flat_map(Checkpoint::tensors).filter_map(|it| numbered(it.0)) {
            let count = counts.entry(stack.into()).or_insert(0);
            *count = (layer + 1).max(*count);
        }
        Self(counts)
    }

    /// A tensor outside the layers goes by the tallest stack.
    fn layers(&self, name: &str) -> Result<u64> {
        let own = numbered(name).map(|(stack, _)| self.0[stack]);
        own.or(self.0.values().copied().max())
            .context("no tensor has a layer's number in its name, as in `model.layers.7.mlp`")
    }

    /// As in mergekit, what comes before the layers counts as the first, and what comes after them as the last.
    fn layer(&self, name: &str) -> Result<u64> {
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let last = self.layers(name)? - 1;
        let outside = if ties::is_head(name) {
            Some(last)
        } else if has(&["embed", "wte", "wpe", "shared"]) {
            Some(0)
        } else {
            has(&["norm", "ln_f", "head", "pooler", "classifier", "score", "cls."]).then_some(last)
        };
        numbered(name).map(|it| it.1).or(outside).context(
            "its name does not say which layer it belongs to\n  help: --skip GLOB leaves it out of the computation",
        )
    }
}

/// What comes before the first part of a name that is a number, and that number.
pub fn numbered(name: &str) -> Option<(&str, u64)> {
    let mut start = 0;
    name.split(['.', '/']).find_map(|part| {
        let stack = &name[..start];
        start += part.len() + 1;
        Some((stack, part.parse::<u32>().ok()?.into()))
    })
}

/// The positions in C order of the elements of an array of this shape.
#[derive(Debug)]
pub struct Indices(Vec<usize>);

impl Source for Indices {
    fn dtype(&self) -> DType {
        DType::I64
    }

    fn shape(&self) -> &[usize] {
        &self.0
    }

    fn is_fortran(&self) -> bool {
        false
    }

    fn read(&self, block: &Block, elements: &mut [u8]) -> Result<(), String> {
        let width = block.shape().last().copied().unwrap_or(1);
        for (number, row) in elements.as_chunks_mut().0.chunks_mut(width).enumerate() {
            let first = crate::common::stream::position(&self.0, block, number * width);
            row.iter_mut().zip(first..).for_each(|(element, index)| *element = index.to_ne_bytes());
        }
        Ok(())
    }
}
