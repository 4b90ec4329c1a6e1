//! The plan that adds the products of a LoRA adapter's factors to the weights of its base.

use super::matching::{Reason, is_float};
use super::quantised::Quantised;
use super::{Kind, Plan};
use crate::common::report::{self, refuse};
use crate::eval::job::Job;
use crate::eval::ties;
use anyhow::{Context, Result, bail, ensure};
use roundonce::{Arg, Options};
use roundonce_files::{Array, Change, Checkpoint, Factors, Lora};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// What a record says was computed.
pub const FORMULA: &str = "base + scale * lora_B @ lora_A";

pub fn folding<'a>(
    base: &'a Checkpoint,
    lora: &'a Lora<'a>,
    options: &Options,
) -> Result<Plan<'a>> {
    let embedding = ties::tied_embedding(base);
    // The base's tensors in their order, and then those that only the adapter has.
    let (mut tensors, mut changes, mut faults) =
        (Vec::from_iter(base.tensors()), BTreeMap::new(), Vec::new());
    for (name, change) in &lora.changes {
        let stand_in = match embedding.filter(|_| ties::is_head(name)) {
            Some(embedding) => base.get(embedding),
            None => change.replacement.filter(|_| lora.adds_a_head && change.factors.is_none()),
        };
        let own = match (name_in(base, name), stand_in) {
            (Some(own), _) => own,
            (None, Some(array)) => {
                tensors.push((name, array));
                name
            }
            (None, None) => {
                faults.push((&**name, "not in the base".into()));
                continue;
            }
        };
        faults.extend(changes.insert(own, change).map(|_| (own, "changed twice".into())));
    }
    let (quantised, layouts) = (Quantised::find([base].into_iter()), Layouts::of(base, lora));
    let mut plan = Plan { kind: Kind::Model, ..Plan::default() };
    for &(name, array) in &tensors {
        let Some(&&Change { replacement, factors }) = changes.get(name) else {
            plan.jobs.push(Job::copy(name, array, "base", Reason::Unadapted));
            continue;
        };
        let weight = replacement.unwrap_or(array);
        let subscripts = factors.map(|it| layouts.subscripts(name, weight.shape(), &it));
        if quantised.contains(name, array) {
            faults.push((name, "quantised, so it has no weights to add to".into()));
        } else if weight.shape() != array.shape() {
            faults.push((
                name,
                format!("{:?} in the base, {:?} in the adapter", array.shape(), weight.shape()),
            ));
        } else if let (Some(Factors { down, up, .. }), Some(None)) = (factors, subscripts) {
            faults.push((
                name,
                format!(
                    "{:?} in the base, but its factors are {:?} and {:?}",
                    array.shape(),
                    up.shape(),
                    down.shape()
                ),
            ));
        } else {
            let job = job(name, [array, weight], factors.zip(subscripts.flatten()), options);
            plan.jobs.push(job.with_context(|| format!("for the tensor {name:?}"))?);
        }
    }
    refuse(
        "the adapter does not fit this base",
        faults,
        "fold it into the model that it was tuned from, with the same vocabulary and not quantised",
    )?;
    ensure!(!changes.is_empty(), "the adapter has no tensors");

    let head = tensors.iter().map(|it| it.0).find(|it| ties::is_head(it));
    let is_changed = |name: &str| changes.contains_key(name);
    if let Some(embedding) = embedding
        .filter(|&it| !lora.adds_a_head && (is_changed(it) || head.is_some_and(is_changed)))
    {
        plan.unties = head.is_some_and(|head| ties::can_part(head, embedding))
            && (!lora.keeps_ties || head.is_some_and(is_changed));
        if !plan.unties && !lora.keeps_ties {
            bail!(
                "the base ties its head to {embedding:?}, and the adapter changes the two apart, which the output could not express\n  help: load the adapter with PEFT instead"
            );
        }
    }
    if tensors.len() > base.tensors().len() && lora.adds_a_head {
        report::note(
            "the output has the adapter's head, but its config is the base's; load it with the class and the count of labels of that task",
        );
    }
    Ok(plan)
}

/// A model may be saved with or without the one outer module that a task adds, such as `transformer`.
fn name_in<'a>(base: &'a Checkpoint, name: &'a str) -> Option<&'a str> {
    let inner = |name: &'a str| name.split_once('.').map(|it| it.1);
    let is_there = |name: &&str| base.get(name).is_some();
    Some(name).filter(is_there).or_else(|| inner(name).filter(is_there)).or_else(|| {
        let mut wrapped = base.tensors().map(|it| it.0).filter(|&it| inner(it) == Some(name));
        wrapped.next().filter(|_| wrapped.next().is_none())
    })
}

/// The result has the type of the base's `original`.
fn job<'a>(
    name: &'a str,
    [original, weight]: [&'a Array; 2],
    update: Option<(Factors<'a>, &str)>,
    options: &Options,
) -> Result<Job<'a>> {
    let mut args = vec![("w", Arg::Source(weight))];
    let Some(dtype) = original
        .element()
        .dtype()
        .filter(|_| update.is_some() || weight.element() != original.element())
    else {
        return Ok(Job::copy(name, weight, "adapter", Reason::Unadapted));
    };
    let factors = update.iter().flat_map(|it| [it.0.down, it.0.up]);
    ensure!(
        factors.chain([original, weight]).all(is_float),
        "it is not a float in both the base and the adapter"
    );
    let text =
        update.map_or(format!("{dtype}(w)"), |(Factors { down, up, scale, .. }, subscripts)| {
            args.extend([
                ("down", Arg::Source(down)),
                ("up", Arg::Source(up)),
                ("scale", scale.into()),
            ]);
            let start = format!(
                "b = f64(up{}); high = b * scale",
                if up.shape().len() > 2 {
                    format!("[:, :{}]", ", 0".repeat(up.shape().len() - 2))
                } else {
                    String::new()
                }
            );
            // An f64 holds a narrow factor times a scale of 29 bits. Otherwise its rounding error makes further terms.
            let is_exact = scale.to_bits().trailing_zeros() >= 24
                && up.element().dtype().is_some_and(|it| it.size() < 8);
            let factors = if is_exact {
                "high, down"
            } else {
                "concatenate((high, fma(b, scale, -high)), 1), concatenate((down, down))"
            };
            format!("{start}; einsum('{subscripts}', {factors}, add=w, dtype={dtype})")
        });
    Ok(Job::of_text(|_| Cow::Borrowed(name), &text, args, options)?.swap_remove(0))
}

/// Which way round the base stores its matrices. GPT-2 and its relatives have the inputs along the first axis.
struct Layouts<'a> {
    /// Each layer whose bias shows that, and whether it does.
    witnesses: Vec<(&'a str, bool)>,
    /// What the adapter's config says, which is only true of the last layer that PEFT met.
    otherwise: bool,
}

impl<'a> Layouts<'a> {
    fn of(base: &'a Checkpoint, lora: &Lora<'_>) -> Self {
        let witness = |(name, weight): (&'a str, &Array)| {
            let bias = base.get(&format!("{}.bias", name.strip_suffix(".weight")?))?;
            let (&[rows, columns], &[outputs]) = (weight.shape(), bias.shape()) else {
                return None;
            };
            (rows != columns).then_some((name, outputs == columns))
        };
        Self {
            witnesses: base.tensors().filter_map(witness).collect(),
            otherwise: lora.is_transposed,
        }
    }

    /// Those of the product of the factors that has this shape, if either way has.
    fn subscripts(
        &self,
        name: &str,
        shape: &[usize],
        factors: &Factors<'_>,
    ) -> Option<&'static str> {
        let product = [&factors.up.shape()[..1], &factors.down.shape()[1..]].concat();
        let (fits, fits_transposed) = (
            product == shape && !factors.is_embedding,
            matches!(*shape, [a, b] if product == [b, a]),
        );
        let is_transposed = || {
            let shared =
                |other: &str| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            self.witnesses.iter().max_by_key(|it| shared(it.0)).map_or(self.otherwise, |it| it.1)
        };
        match (fits, fits_transposed) {
            (true, true) if is_transposed() => Some("or,ri->io"),
            (true, _) => Some("or,r...->o..."),
            (false, true) => Some("or,ri->io"),
            (false, false) => None,
        }
    }
}
