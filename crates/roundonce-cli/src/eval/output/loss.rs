//! Refuses an output that would destroy a model, or a part of an input.

use crate::common::report::{first_few, refuse};
use crate::eval::binding::{Binding, Value};
use crate::eval::plan::{Kind, Plan};
use anyhow::{Result, bail, ensure};
use roundonce_files::{Checkpoint, Contents, InputFile};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

const HELP: &str = "name another output, or give --force to replace it";

/// What is written, and from what.
pub struct Replacement<'a> {
    pub path: &'a Path,
    pub plan: &'a Plan<'a>,
    /// The inputs whose values go into the output.
    pub sources: Vec<&'a Binding>,
}

impl Replacement<'_> {
    /// Each file of weights in the folder must belong to an input that is rewritten.
    pub fn check_folder(&self) -> Result<()> {
        let entries = fs::read_dir(self.path).into_iter().flatten().flatten();
        let mut lost =
            Vec::from_iter(entries.map(|entry| entry.path()).filter(|it| is_named_as_model(it)));
        let mut is_rewritten = false;
        for model in self.sources.iter().filter_map(|it| it.checkpoint()) {
            let own: HashSet<_> = model.files().iter().map(|it| resolved(it.path())).collect();
            let before = lost.len();
            lost.retain(|file| !own.contains(&resolved(file)));
            if lost.len() < before {
                self.check_kept(model)?;
                is_rewritten = true;
            }
        }
        lost.sort();
        let names = first_few(
            lost.iter().map(|it| it.file_name().unwrap_or_default().to_string_lossy()),
            3,
        );
        let what = if is_rewritten { "other weights than the input's" } else { "another model" };
        ensure!(
            lost.is_empty(),
            "{} holds {what} ({names}), which would be lost\n  help: {HELP}",
            self.path.display()
        );
        Ok(())
    }

    pub fn check_file(&self) -> Result<()> {
        let old = match fs::metadata(self.path) {
            Ok(old) if old.is_file() && old.len() > 0 => Some(self.path.to_owned()),
            Ok(_) => None,
            Err(_) => roundonce_files::hidden_by(self.path),
        };
        let Some(old) = old else { return Ok(()) };
        let is_old = |file: &InputFile| resolved(file.path()) == resolved(&old);
        let mut models = self.sources.iter().filter_map(|it| it.checkpoint());
        if let Some(model) = models.find(|model| is_old(&model.files()[0])) {
            return self.check_kept(model);
        }
        let mut values = self.sources.iter().map(|it| &it.value);
        let is_read = values.any(|it| matches!(it, Value::Array(array) if is_old(&array.file())));
        let path = self.path.display();
        match roundonce_files::open(&old) {
            Ok(Contents::Checkpoint(old)) if is_read => self.check_kept(&old),
            Ok(Contents::Checkpoint(old)) if old.tensors().all(|it| is_a_result(it.0)) => Ok(()),
            Ok(Contents::Checkpoint(_)) if old != self.path => bail!(
                "{path} would be loaded in place of the model in {}\n  help: {HELP}",
                old.display()
            ),
            Ok(Contents::Checkpoint(_)) => {
                bail!("{path} holds another model, which would be lost\n  help: {HELP}")
            }
            Ok(Contents::Array(array)) if is_read && array.elements() > 0 => {
                let (old, new) = (array.shape(), &self.plan.jobs[0].shape);
                ensure!(
                    old == new,
                    "{path} is an input of the shape {old:?}, and the result has the shape {new:?}\n  help: {HELP}"
                );
                Ok(())
            }
            Err(_) if old == self.path && is_named_as_model(&old) => {
                bail!("{path} cannot be read, and may hold a model\n  help: {HELP}")
            }
            _ => Ok(()),
        }
    }

    /// The output must have each tensor of the input that it replaces, in the same shape.
    fn check_kept(&self, input: &Checkpoint) -> Result<()> {
        let path = self.path.display();
        ensure!(
            self.plan.kind != Kind::Summary,
            "{path} is an input, and a summary of its tensors would take their place\n  help: {HELP}"
        );
        let jobs = self.plan.jobs.iter();
        let shapes: HashMap<_, _> = jobs
            .map(|job| (&*job.name, job.copied().map_or(&job.shape[..], |it| it.shape())))
            .collect();
        let faults = input.tensors().filter_map(|(name, old)| match shapes.get(name) {
            None => Some((name, "not in the result".into())),
            Some(&new) if new != old.shape() => {
                Some((name, format!("{:?} would become {new:?}", old.shape())))
            }
            Some(_) => None,
        });
        refuse(&format!("{path} is an input, and would lose tensors"), faults.collect(), HELP)
    }
}

/// The same for every path to one file.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn is_named_as_model(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("safetensors"))
}

/// Whether `eval` gives this name to the result of an expression over arrays.
fn is_a_result(name: &str) -> bool {
    name == "result" || name.strip_prefix("result.").is_some_and(|it| it.parse::<u32>().is_ok())
}
