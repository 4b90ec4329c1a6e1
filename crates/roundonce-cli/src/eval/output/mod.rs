//! Where `eval` puts its results.

mod loss;
mod record;
mod size;

pub use record::KEY as RECORD_KEY;

use crate::common::report::{self, counted, first_few, printable};
use crate::common::stream::Workers;
use crate::eval::binding::{Binding, in_home};
use crate::eval::job::Job;
use crate::eval::plan::{Kind, Plan};
use crate::eval::ties;
use anyhow::{Context, Result, bail, ensure};
use loss::{Replacement, resolved};
use roundonce_files::{Checkpoint, Entry, Metadata, ModelFolder, SideFiles, Writer};
use size::Size;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The .npy or .safetensors file to write, or with a / at the end a model folder; without it
    /// the result is printed
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The checkpoint whose config and tokenizer go into a model folder [default: the one that
    /// is rewritten, or else the first]
    #[arg(long, value_name = "NAME", requires = "output")]
    like: Option<String>,
    /// The most in one shard of a model folder, as in 500MB or 2GiB [default: 5GB]
    #[arg(long, value_name = "SIZE", requires = "output")]
    max_shard_size: Option<Size>,
    /// Put the expression, its options and the SHA-256 of each input file into the metadata
    #[arg(long, requires = "output")]
    record: bool,
    /// Write even if that destroys a model or part of an input, or a model gains NaN or infinite
    /// weights
    #[arg(long, requires = "output")]
    force: bool,
}

/// Adapts `--output` to a subcommand that always makes a model.
pub fn for_a_model(output: clap::Arg) -> clap::Arg {
    output
        .required(true)
        .help("The model folder to write, with a / at the end, or a .safetensors file")
}

/// What made the results.
pub struct Recipe<'a> {
    pub expression: &'a str,
    /// The options that bear on them, as words of a command line.
    pub options: Vec<String>,
}

enum Format<'a> {
    Npy,
    Safetensors,
    Folder { like: &'a str, model: &'a Checkpoint, side_files: SideFiles },
}

pub struct Output<'a> {
    args: &'a Args,
    path: PathBuf,
    format: Format<'a>,
    bindings: &'a [Binding],
    rest: Option<&'a str>,
}

impl Args {
    /// The variable that `--like` names.
    pub fn like(&self) -> Option<&str> {
        self.like.as_deref()
    }

    /// Where the output goes, if that is a model folder.
    fn folder(&self) -> Option<PathBuf> {
        let typed = self.output.as_deref()?;
        let is_folder = |path: &PathBuf| {
            typed.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir()
        };
        Some(in_home(typed)).filter(is_folder)
    }

    /// If the output is a model folder, the checkpoint whose side files it gets, and its variable.
    /// A model that is rewritten keeps its own, which would otherwise be lost.
    pub fn template<'a>(
        &self,
        bindings: &'a [Binding],
    ) -> Result<Option<(&'a str, &'a Checkpoint)>> {
        let Some(folder) = self.folder() else { return Ok(None) };
        let mut models =
            bindings.iter().filter_map(|it| Some((it.name.as_str(), it.checkpoint()?)));
        let is_rewritten = |(_, model): &(&str, &Checkpoint)| {
            resolved(&model.files()[0].path().with_file_name(".")) == resolved(&folder)
        };
        let found = match self.like() {
            Some(like) => models.find(|it| it.0 == like).with_context(|| {
                format!("--like takes the NAME of a checkpoint among the inputs, and `{}` is not one", printable(like))
            }),
            None => models.clone().find(is_rewritten).or(models.next()).context(
                "the output is a model folder, and no input is a checkpoint; write a .npy or .safetensors file",
            ),
        };
        found.map(Some)
    }

    /// The output for so many results of these inputs, or `None` if they are to be printed.
    pub fn resolve<'a>(
        &'a self,
        bindings: &'a [Binding],
        rest: Option<&'a str>,
        results: usize,
    ) -> Result<Option<Output<'a>>> {
        let Some(path) = self.output.as_deref().map(in_home) else { return Ok(None) };
        let format = match self.template(bindings)? {
            Some((like, model)) => {
                Format::Folder { like, model, side_files: SideFiles::of(model)? }
            }
            None => self.file(&path, bindings, results)?,
        };
        Ok(Some(Output { args: self, path, format, bindings, rest }))
    }

    fn file(&self, path: &Path, bindings: &[Binding], results: usize) -> Result<Format<'static>> {
        let is = |wanted| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        let path = path.display();
        ensure!(
            is("npy") || is("safetensors"),
            "the output {path} must end in .npy or .safetensors, or in / for a model folder"
        );
        for (flag, given) in
            [("--like", self.like.is_some()), ("--max-shard-size", self.max_shard_size.is_some())]
        {
            ensure!(
                !given,
                "{flag} applies to a model folder, as in -o merged/, and {path} is one file"
            );
        }
        if is("safetensors") {
            return Ok(Format::Safetensors);
        }
        let advice = format!("{path} can hold one array; write a .safetensors file");
        if bindings.iter().any(|it| it.checkpoint().is_some()) {
            bail!("the result is a checkpoint, and {advice}, or read one tensor as PATH:NAME");
        }
        ensure!(results == 1, "there are several results, and {advice}");
        ensure!(
            !self.record,
            "--record needs metadata, and {path} has none; write a .safetensors file"
        );
        Ok(Format::Npy)
    }
}

impl Output<'_> {
    /// The variable whose side files go with the output, if any do.
    pub fn like(&self) -> Option<&str> {
        match self.format {
            Format::Folder { like, .. } => Some(like),
            _ => None,
        }
    }

    /// Whether the user accepts losses and weights that are not finite.
    pub fn is_forced(&self) -> bool {
        self.args.force
    }

    /// Fails if the output would destroy a model, or a part of an input, and is not forced.
    pub fn refuse_loss(&self, plan: &Plan<'_>) -> Result<()> {
        let is_source = |it: &&Binding| it.is_used || self.rest == Some(&it.name);
        let sources = self.bindings.iter().filter(is_source).collect();
        let replacement = Replacement { path: &self.path, plan, sources };
        match self.format {
            _ if self.args.force => Ok(()),
            Format::Folder { .. } => replacement.check_folder(),
            _ => replacement.check_file(),
        }
    }

    /// Lines that say what [`create`](Self::create) would write. Nothing is changed.
    pub fn describe(&self, plan: &Plan<'_>) -> Result<String> {
        let verb = if self.path.exists() { "replace" } else { "write" };
        let mut text = format!("would {verb} {}\n", self.path.display());
        let entries = entries(plan);
        let (Some(folder), Format::Folder { like, side_files, .. }) =
            (self.prepare(plan, &entries)?, &self.format)
        else {
            return Ok(text);
        };
        for (name, entries) in folder.shards() {
            let size = Size(entries.iter().map(Entry::bytes).sum());
            text += &format!("  {name}  {}, {size}\n", counted(entries.len() as u64, "tensor"));
        }
        text.extend(folder.index().map(|name| format!("  {name}\n")));
        if side_files.names().len() > 0 {
            text += &format!("  from `{like}`: {}\n", listed(side_files.names()));
        }
        if let Some(dtype) = folder.dtype().filter(|_| side_files.has_config()) {
            text += &format!("  the config's dtype: {dtype}\n");
        }
        if side_files.left_out().len() > 0 {
            text += &format!("  left out: {}\n", listed(side_files.left_out()));
        }
        Ok(text)
    }

    pub fn create(&self, plan: &Plan<'_>, metadata: &Metadata) -> Result<Writer> {
        let entries = entries(plan);
        Ok(match (self.prepare(plan, &entries)?, &self.format) {
            (Some(folder), _) => Writer::folder(&folder, metadata)?,
            (None, Format::Npy) => Writer::npy(&self.path, &entries[0])?,
            (None, _) => Writer::safetensors(&self.path, &entries, metadata)?,
        })
    }

    /// Checks that the output may be written, and if it is a model folder, lays that out.
    fn prepare<'a>(
        &'a self,
        plan: &Plan<'_>,
        entries: &'a [Entry],
    ) -> Result<Option<ModelFolder<'a>>> {
        let Format::Folder { like, model, side_files } = &self.format else {
            return self.refuse_loss(plan).map(|()| None);
        };
        ensure!(
            plan.kind != Kind::Summary,
            "the result is a summary of the tensors, not a model, so it is not written as the model \
             folder {}; write a .safetensors file",
            self.path.display()
        );
        let Size(limit) = self.args.max_shard_size.unwrap_or(Size(5_000_000_000));
        let mut folder = ModelFolder::plan(&self.path, entries, limit, side_files)?;
        self.refuse_loss(plan)?;
        folder.describe_quantisation(plan.quantisation.clone());
        if !side_files.has_config() {
            report::note(&format!(
                "no config.json goes with `{like}`, so the output has none; --like can name a model folder"
            ));
        } else if plan.unties || ties::part(&plan.jobs, self.bindings, model) {
            folder.untie_embeddings();
            report::note(
                "the output has a head of its own, so its config sets tie_word_embeddings to false",
            );
        }
        Ok(Some(folder))
    }

    /// That of all the checkpoints; on a key that they disagree on, the first wins.
    pub fn metadata(&self, recipe: &Recipe<'_>, workers: Workers) -> Result<Metadata> {
        let checkpoints = self.bindings.iter().rev().filter_map(Binding::checkpoint);
        let mut metadata: Metadata = checkpoints.flat_map(|it| it.metadata().clone()).collect();
        // An input's record tells how that was made, not this.
        metadata.remove(record::KEY);
        if self.args.record {
            metadata.insert(record::KEY.into(), record::of(recipe, self.bindings, workers)?);
        }
        Ok(metadata)
    }
}

fn entries(plan: &Plan<'_>) -> Vec<Entry> {
    plan.jobs.iter().map(Job::entry).collect()
}

fn listed<'a>(names: impl ExactSizeIterator<Item = &'a Path>) -> String {
    first_few(names.map(Path::to_string_lossy), 20)
}
