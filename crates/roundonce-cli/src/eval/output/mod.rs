//! Where `eval` puts its results.

mod record;
mod size;

use crate::common::report::{self, counted, printable};
use crate::eval::binding::{Binding, in_home};
use anyhow::{Context, Result, bail, ensure};
use roundonce_files::{Entry, Metadata, ModelFolder, SideFiles, Writer};
use size::Size;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The .npy or .safetensors file to write, or with a / at the end a model folder; without it
    /// the result is printed
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The checkpoint whose config and tokenizer go into a model folder [default: the first]
    #[arg(long, value_name = "NAME", requires = "output")]
    like: Option<String>,
    /// The most in one shard of a model folder, as in 500MB or 2GiB [default: 5GB]
    #[arg(long, value_name = "SIZE", requires = "output")]
    max_shard_size: Option<Size>,
    /// Put the expression, its options and the SHA-256 of each input file into the metadata
    #[arg(long, requires = "output")]
    record: bool,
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
    Folder { like: &'a str, side_files: SideFiles },
}

pub struct Output<'a> {
    args: &'a Args,
    path: PathBuf,
    format: Format<'a>,
    bindings: &'a [Binding],
}

impl Args {
    /// The variable that `--like` names.
    pub fn like(&self) -> Option<&str> {
        self.like.as_deref()
    }

    /// The output for so many results of these inputs, or `None` if they are to be printed.
    pub fn resolve<'a>(
        &'a self,
        bindings: &'a [Binding],
        results: usize,
    ) -> Result<Option<Output<'a>>> {
        for binding in bindings {
            let checked = binding.checkpoint().map_or(Ok(()), |it| it.refuse_adapter());
            checked.with_context(|| format!("`{}`", binding.name))?;
        }
        let Some(typed) = self.output.as_deref() else { return Ok(None) };
        let path = in_home(typed);
        let format = if typed.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir()
        {
            self.folder(bindings)?
        } else {
            self.file(&path, bindings, results)?
        };
        Ok(Some(Output { args: self, path, format, bindings }))
    }

    fn folder<'a>(&self, bindings: &'a [Binding]) -> Result<Format<'a>> {
        let mut checkpoints =
            bindings.iter().filter_map(|it| Some((it.name.as_str(), it.checkpoint()?)));
        let (like, checkpoint) = match self.like() {
            Some(like) => checkpoints.find(|it| it.0 == like).with_context(|| {
                format!("--like takes the NAME of a checkpoint among the inputs, and `{}` is not one", printable(like))
            }),
            None => checkpoints.next().context(
                "the output is a model folder, and no input is a checkpoint; write a .npy or .safetensors file",
            ),
        }?;
        Ok(Format::Folder { like, side_files: SideFiles::of(checkpoint)? })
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

    /// Lines that say what [`create`](Self::create) would write. Nothing is changed.
    pub fn describe(&self, entries: &[Entry]) -> Result<String> {
        let verb = if self.path.exists() { "replace" } else { "write" };
        let mut text = format!("would {verb} {}\n", self.path.display());
        let Format::Folder { like, side_files } = &self.format else { return Ok(text) };
        let folder = self.plan(entries, like, side_files)?;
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

    pub fn create(&self, entries: &[Entry], recipe: &Recipe<'_>) -> Result<Writer> {
        Ok(match &self.format {
            Format::Npy => Writer::npy(&self.path, &entries[0])?,
            Format::Safetensors => {
                Writer::safetensors(&self.path, entries, &self.metadata(recipe)?)?
            }
            Format::Folder { like, side_files } => {
                Writer::folder(&self.plan(entries, like, side_files)?, &self.metadata(recipe)?)?
            }
        })
    }

    fn plan<'a>(
        &self,
        entries: &'a [Entry],
        like: &str,
        side_files: &'a SideFiles,
    ) -> Result<ModelFolder<'a>> {
        let Size(limit) = self.args.max_shard_size.unwrap_or(Size(5_000_000_000));
        let folder = ModelFolder::plan(&self.path, entries, limit, side_files)?;
        if !side_files.has_config() {
            report::note(&format!(
                "no config.json goes with `{like}`, so the output has none; --like can name a model folder"
            ));
        }
        Ok(folder)
    }

    /// That of all the checkpoints; on a key that they disagree on, the first wins.
    fn metadata(&self, recipe: &Recipe<'_>) -> Result<Metadata> {
        let checkpoints = self.bindings.iter().rev().filter_map(Binding::checkpoint);
        let mut metadata: Metadata = checkpoints.flat_map(|it| it.metadata().clone()).collect();
        // An input's record tells how that was made, not this.
        metadata.remove(record::KEY);
        if self.args.record {
            metadata.insert(record::KEY.into(), record::of(recipe, self.bindings)?);
        }
        Ok(metadata)
    }
}

fn listed<'a>(names: impl ExactSizeIterator<Item = &'a Path>) -> String {
    const SHOWN: usize = 20;
    let more = names.len().saturating_sub(SHOWN);
    let shown =
        Vec::from_iter(names.take(SHOWN).map(|it| printable(&it.to_string_lossy()))).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
