//! Matches the tensors of checkpoints by name, and decides what becomes of each.

use super::quantised::Quantised;
use crate::common::compare::{comparable, differ};
use crate::common::report::refuse;
use crate::common::selection::Selection;
use crate::common::stream::Workers;
use crate::eval::side::Side;
use anyhow::Result;
use roundonce::DType;
use roundonce_files::{Array, Checkpoint};
use std::collections::HashSet;
use std::fmt;

/// A checkpoint, and the variable that stands for its tensors.
pub type Model<'a> = (&'a str, &'a Checkpoint);

/// Why the expression is not applied to a tensor.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Unselected,
    Unmatched,
    Quantised,
    NotFloat,
    /// No adapter has factors for it.
    Unadapted,
    /// No side has a tensor for it.
    Unserved,
    /// It is the side of another.
    Serves,
    NotLinear,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unselected => "not selected",
            Self::Unmatched => "missing from a checkpoint, or of another shape there",
            Self::Quantised => "quantised, or of a type without arithmetic",
            Self::NotFloat => "not a float",
            Self::Unadapted => "the adapter has no factors for it",
            Self::Unserved => "it has no side tensor",
            Self::Serves => "it served to compute another",
            Self::NotLinear => "not the weight of a linear layer",
        })
    }
}

pub struct Matching<'a> {
    /// Those that the expression reads. There is at least one.
    models: Vec<Model<'a>>,
    pub rest: Option<Model<'a>>,
    /// Every name, and the reason if it is not computed.
    pub tensors: Vec<(&'a str, Option<Reason>)>,
}

impl<'a> Matching<'a> {
    pub fn new(
        models: Vec<Model<'a>>,
        rest: Option<Model<'a>>,
        sides: &[&Side],
        selection: &Selection,
    ) -> Result<Self> {
        let mut matching = Self { models, rest, tensors: Vec::new() };
        let all = || matching.models.iter().chain(&rest).map(|model| model.1);
        let (quantised, mut seen) = (Quantised::find(all()), HashSet::new());
        let names = || all().flat_map(Checkpoint::tensors).map(|tensor| tensor.0);
        let is_served =
            |name: &str| selection.selects(name) && sides.iter().all(|it| it.of(name).is_some());
        let served = names().filter(|name| is_served(name));
        let inside = |name| sides.iter().filter(|it| it.is_inside).map(move |it| it.name_for(name));
        let serving: HashSet<String> = served.flat_map(inside).collect();
        let reason = |name| match matching.holders(name) {
            _ if serving.contains(name) => Some(Reason::Serves),
            _ if !selection.selects(name) => Some(Reason::Unselected),
            _ if matching.mismatch(name).is_some() => Some(Reason::Unmatched),
            _ if !sides.is_empty() => (!is_served(name)).then_some(Reason::Unserved),
            holders if holders.clone().any(|(_, it)| quantised.contains(name, it)) => {
                Some(Reason::Quantised)
            }
            mut holders => holders
                .any(|(_, it)| !is_float(it) && !it.storage().0.is_float8())
                .then_some(Reason::NotFloat),
        };
        matching.tensors =
            names().filter(|name| seen.insert(*name)).map(|name| (name, reason(name))).collect();

        if rest.is_none() {
            let unmatched = matching.those(Reason::Unmatched);
            refuse(
                "the checkpoints do not have the same tensors",
                unmatched.filter_map(|name| Some((name, matching.mismatch(name)?))).collect(),
                &format!(
                    "{}, --rename OLD=NEW matches other names, and --only GLOB or --skip GLOB \
                     chooses what to compute",
                    matching.advice()
                ),
            )?;
        }
        if selection.is_explicit() {
            let describe =
                |name| Some((name, matching.holders(name).next()?.1.element().to_string()));
            refuse(
                "--only selects tensors that are quantised, or of a type without arithmetic",
                matching.those(Reason::Quantised).filter_map(describe).collect(),
                "--skip GLOB copies them unchanged; to compute with them, run `roundonce dequantize` first, or give their scales with --side",
            )?;
        }
        Ok(matching)
    }

    /// The names that are not computed for this reason.
    pub fn those(&self, reason: Reason) -> impl Iterator<Item = &'a str> {
        self.tensors.iter().filter(move |it| it.1 == Some(reason)).map(|it| it.0)
    }

    /// The tensor of this name in each model that has one, with the model's variable.
    pub fn holders(&self, name: &str) -> impl Iterator<Item = (&'a str, &'a Array)> + Clone {
        self.models.iter().filter_map(move |&(variable, model)| Some((variable, model.get(name)?)))
    }

    /// What a tensor that is not computed is copied from, unless it is left out.
    pub fn source(&self, name: &str) -> Option<(&'a str, &'a Array)> {
        match self.rest {
            Some((variable, model)) => Some((variable, model.get(name)?)),
            None => self.holders(name).next(),
        }
    }

    fn mismatch(&self, name: &str) -> Option<String> {
        let Some((a, first)) = self.holders(name).next() else {
            return Some("in no operand".into());
        };
        self.models.iter().find_map(|&(b, model)| match model.get(name) {
            None if self.holders(name).count() == 1 => Some(format!("only in `{a}`")),
            None => Some(format!("not in `{b}`")),
            Some(other) => (other.shape() != first.shape())
                .then(|| format!("{:?} in `{a}`, {:?} in `{b}`", first.shape(), other.shape())),
        })
    }

    fn advice(&self) -> String {
        match self.models[..] {
            [(a, _), (b, _)] => {
                format!("--rest {a} or --rest {b} takes such tensors from that one")
            }
            _ => format!("--rest {0} takes such tensors from `{0}`", self.models[0].0),
        }
    }

    /// Without `--rest`, checks that it makes no difference which model a tensor is copied from.
    pub fn check_agreement(&self, workers: Workers) -> Result<()> {
        let (mut compared, mut pairs, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for &(name, _) in self.tensors.iter().filter(|it| it.1.is_some() && self.rest.is_none()) {
            let mut holders = self.holders(name);
            let Some((a, first)) = holders.next() else { continue };
            for (b, other) in holders {
                if comparable(first, other) {
                    compared.push((name, a, b));
                    pairs.push([first, other]);
                } else {
                    let [in_a, in_b] =
                        [first, other].map(|it| match first.shape() == other.shape() {
                            true => it.element().to_string(),
                            false => format!("{:?}", it.shape()),
                        });
                    faults.push((name, format!("{in_a} in `{a}`, {in_b} in `{b}`")));
                }
            }
        }
        let found = differ(&pairs, workers)?;
        for (((name, a, b), [array, _]), found) in compared.into_iter().zip(pairs).zip(found) {
            if found {
                faults.push((
                    name,
                    format!("the {} values differ in `{a}` and `{b}`", array.element()),
                ));
            }
        }
        faults.dedup_by_key(|fault| fault.0);
        refuse(
            "the checkpoints disagree on tensors that are copied, not computed",
            faults,
            &self.advice(),
        )
    }
}

pub fn is_float(array: &Array) -> bool {
    array.element().dtype().is_some_and(DType::is_float)
}
