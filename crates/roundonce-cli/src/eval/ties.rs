//! Tensors that a model uses under two names and stores under one, as its head and its embedding.

use super::binding::{Binding, Value};
use super::job::Job;
use crate::common::report;
use crate::common::selection::Selection;
use roundonce::DType;
use roundonce_files::{Array, Checkpoint, Config};
use std::collections::BTreeSet;

/// The embedding that an encoder and a decoder both use, whether or not the head does.
const SHARED: &str = "shared.weight";
/// How the names of token embeddings end in `transformers`, which keeps its ties in code.
const EMBEDDINGS: &str = "shared embed_tokens word_embeddings word_embedding wte tok_embeddings \
    tokens_embed embed_in backbone.embeddings backbone.embedding transformer.embeddings";
/// How the names of the heads that it ties to them end.
const HEADS: &str = "lm_head lm_head.decoder lm_head.out_proj predictions.decoder embed_out \
    proj_out output_projection vocab_projector generator_lm_head lm_loss";

/// Gives each operand the selected tensors that another has and that it ties to one of its own.
///
/// The `rest` gets those that a model folder needs, because the config of `like` does not tie them.
pub fn stand_in(
    bindings: &mut [Binding],
    selection: &Selection,
    rest: Option<&str>,
    like: Option<&str>,
) {
    let mut found = BTreeSet::new();
    for (number, binding) in bindings.iter().enumerate() {
        let Some(model) = binding.checkpoint() else { continue };
        for other in &*bindings {
            let Some(holder) = other.checkpoint().filter(|it| has_the_same_task(model, it)) else {
                continue;
            };
            let are_operands = binding.is_used && other.is_used;
            let must_supply =
                rest == Some(&binding.name) && like == Some(&other.name) && !ties_head(holder);
            for (name, array) in holder.tensors().filter(|it| model.get(it.0).is_none()) {
                if (must_supply || are_operands && selection.selects(name))
                    && let Some(stored) = stored_as(model, name, array)
                {
                    found.insert((number, name.to_owned(), stored.to_owned()));
                }
            }
        }
    }
    for (number, name, stored) in found {
        if let Binding { name: variable, value: Value::Checkpoint(model), .. } =
            &mut bindings[number]
        {
            model.tie(&name, &stored);
            report::note(&format!("`{variable}` ties {name:?} to {stored:?}, which stands for it"));
        }
    }
}

/// Whether the output has a head that may differ from its embedding, although the config of
/// `like` ties the two. Many loaders would then ignore that head.
pub fn part(jobs: &[Job<'_>], bindings: &[Binding], like: &Checkpoint) -> bool {
    let Some(head) = jobs.iter().find(|job| is_one_of(HEADS, &job.name)) else { return false };
    let is_embedding = |job: &&Job<'_>| is_one_of(EMBEDDINGS, &job.name) && job.shape == head.shape;
    let Some(embedding) = jobs.iter().find(is_embedding) else { return false };
    let mut models = bindings.iter().filter_map(Binding::checkpoint);
    let has_own_head = |model: &Checkpoint| model.get(&head.name).is_some() && !ties_head(model);
    // In other kinds of model the same key ties more tensors, which the output may lack.
    let is_only_tie = can_part(&head.name, &embedding.name);
    let is_treated_apart = head.copied().is_some() != embedding.copied().is_some();
    ties_head(like) && (models.any(has_own_head) || is_only_tie && is_treated_apart)
}

/// The tensor of `model` that serves it as `name`, which elsewhere is like `array`.
fn stored_as<'a>(model: &'a Checkpoint, name: &str, array: &Array) -> Option<&'a str> {
    let is_float = |it: &Array| it.element().dtype().is_some_and(DType::is_float);
    let only = |accepts: &dyn Fn(&str) -> bool| {
        let alike = model.tensors().filter(|(_, it)| is_float(it) && it.shape() == array.shape());
        let mut accepted = alike.map(|it| it.0).filter(|it| accepts(it));
        accepted.next().filter(|_| accepted.next().is_none())
    };
    let is_embedding = is_one_of(EMBEDDINGS, name);
    // `safetensors.torch.save_model` records each name that it leaves out.
    if let Some(recorded) = model.metadata().get(name) {
        only(&|it| it == recorded)
    } else if is_embedding && let Some(shared) = only(&|it| is_one_of("shared", it)) {
        Some(shared)
    } else if !ties_head(model) {
        None
    } else if is_embedding || is_one_of(HEADS, name) {
        only(&|it| is_one_of("shared", it))
            .or_else(|| only(&|it| is_one_of(EMBEDDINGS, it)))
            .or_else(|| only(&|it| is_one_of(EMBEDDINGS, it) && it.contains("decoder")))
            .or_else(|| only(&|it| is_one_of(HEADS, it)))
    } else {
        let head = name.strip_suffix(".decoder.bias")?;
        only(&|it| it.strip_suffix(".bias") == Some(head))
    }
}

/// The name of the embedding, if the model uses that as its head too.
pub fn tied_embedding(model: &Checkpoint) -> Option<&str> {
    let architecture = model.config()?.architecture().unwrap_or_default();
    let has_a_head = ["LM", "Generation"].iter().any(|it| architecture.contains(it))
        || model.tensors().any(|it| is_head(it.0));
    let embeddings = model.tensors().map(|it| it.0).filter(|it| is_one_of(EMBEDDINGS, it));
    embeddings.min_by_key(|it| !it.ends_with(SHARED)).filter(|_| has_a_head && ties_head(model))
}

pub fn is_head(name: &str) -> bool {
    is_one_of(HEADS, name)
}

/// Whether a config that does not tie these two changes nothing else about the model.
pub fn can_part(head: &str, embedding: &str) -> bool {
    head.ends_with("lm_head.weight") && !embedding.ends_with(SHARED)
}

fn ties_head(model: &Checkpoint) -> bool {
    model.config().is_some_and(Config::ties_embeddings)
}

/// A classifier has no head of tokens at all, though its config is that of the model it came from.
fn has_the_same_task(model: &Checkpoint, other: &Checkpoint) -> bool {
    let tasks = [model, other].map(|it| it.config()?.architecture()?.rsplit("For").next());
    tasks[0].zip(tasks[1]).is_none_or(|(one, another)| one == another)
}

/// Whether `name` is the weight of one of these modules.
fn is_one_of(modules: &str, name: &str) -> bool {
    let Some(module) = name.strip_suffix(".weight") else { return false };
    let mut starts = modules.split_whitespace().filter_map(|it| module.strip_suffix(it));
    starts.any(|start| start.is_empty() || start.ends_with('.'))
}
