//! Where `eval` puts its results.

use crate::binding::Binding;
use anyhow::{Result, bail, ensure};
use roundonce_files::{Entry, Metadata, Writer};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The .npy or .safetensors file to write; without it the result is printed
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The checkpoint whose config and tokenizer go into a model folder [default: the first]
    #[arg(long, value_name = "NAME", requires = "output")]
    like: Option<String>,
}

/// What made the results.
pub struct Recipe<'a> {
    pub expression: &'a str,
    /// The options that bear on them, as words of a command line.
    pub options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Safetensors,
}

pub struct Output<'a> {
    path: &'a Path,
    format: Format,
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
        let Some(path) = self.output.as_deref() else { return Ok(None) };
        let format = format_of(path)?;
        if format == Format::Npy {
            let advice =
                format!("{} can hold one array; write a .safetensors file", path.display());
            ensure!(
                bindings.iter().all(|it| it.checkpoint().is_none()),
                "the result is a checkpoint, and {advice}, or read one tensor as PATH:NAME"
            );
            ensure!(results == 1, "there are several results, and {advice}");
        }
        Ok(Some(Output { path, format, bindings }))
    }
}

impl Output<'_> {
    /// The variable whose side files go with the output, if any do.
    pub fn like(&self) -> Option<&str> {
        None
    }

    /// Lines that say what [`create`](Self::create) would write. Nothing is changed.
    pub fn describe(&self, _entries: &[Entry]) -> Result<String> {
        Ok(format!("would write {}\n", self.path.display()))
    }

    pub fn create(&self, entries: &[Entry], _recipe: &Recipe<'_>) -> Result<Writer> {
        Ok(match self.format {
            Format::Npy => Writer::npy(self.path, &entries[0])?,
            Format::Safetensors => Writer::safetensors(self.path, entries, &self.metadata())?,
        })
    }

    /// That of all the checkpoints; on a key that they disagree on, the first wins.
    fn metadata(&self) -> Metadata {
        let checkpoints = self.bindings.iter().rev().filter_map(Binding::checkpoint);
        checkpoints.flat_map(|it| it.metadata().clone()).collect()
    }
}

fn format_of(path: &Path) -> Result<Format> {
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("npy") => Ok(Format::Npy),
        Some(extension) if extension.eq_ignore_ascii_case("safetensors") => Ok(Format::Safetensors),
        _ => bail!("the output {} must end in .npy or .safetensors", path.display()),
    }
}
