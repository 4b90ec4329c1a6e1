//! Which of a checkpoint's tensors are meant, and under which names.

use crate::common::glob::Glob;
use crate::common::report::printable;
use anyhow::{Result, anyhow, bail, ensure};
use roundonce_files::Checkpoint;
use std::str::FromStr;

#[derive(clap::Args)]
pub struct Selection {
    /// Select only the tensors whose names match, as in '*.layers.{20..29}.*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<Glob>,
    /// Do not select the tensors whose names match; may be repeated
    #[arg(long, value_name = "GLOB")]
    skip: Vec<Glob>,
    /// First replace these parts of the names in every checkpoint, as in gamma=weight or
    /// 'transformer.='; or with a *, whole names, as in 'h.*=transformer.h.*'; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<Rename>,
}

impl Selection {
    /// Renames the checkpoints' tensors. An option that then matches none is an error.
    pub fn apply(&self, checkpoints: &mut [&mut Checkpoint]) -> Result<()> {
        if let Some([flag, _]) = self.words().first().filter(|_| checkpoints.is_empty()) {
            bail!("{flag} applies to the tensors of a checkpoint, and no input is one");
        }
        for rule in &self.rename {
            let mut renamed = 0;
            for checkpoint in &mut *checkpoints {
                let outcome = checkpoint.rename(|name| rule.apply(name));
                renamed += outcome
                    .map_err(|reason| anyhow!("after --rename {rule}, a checkpoint {reason}"))?;
            }
            ensure!(renamed > 0, "--rename {rule} matches no tensor{}", example(checkpoints));
        }
        for (flag, globs) in [("--only", &self.only), ("--skip", &self.skip)] {
            globs.iter().try_for_each(|glob| check(checkpoints, flag, glob))?;
        }
        Ok(())
    }

    /// What `apply` makes of a name.
    pub fn renamed(&self, name: String) -> String {
        self.rename.iter().fold(name, |name, rule| rule.apply(&name).unwrap_or(name))
    }

    pub fn selects(&self, name: &str) -> bool {
        let matches = |patterns: &[Glob]| patterns.iter().any(|it| it.matches(name));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.skip)
    }

    /// Whether the selected tensors were asked for, rather than merely not skipped.
    pub fn is_explicit(&self) -> bool {
        !self.only.is_empty()
    }

    /// Each option that was given, with its value.
    pub fn words(&self) -> Vec<[String; 2]> {
        let renames = self.rename.iter().map(|it| ("--rename", format!("{}={}", it.old, it.new)));
        let only = self.only.iter().map(|it| ("--only", it.to_string()));
        let skip = self.skip.iter().map(|it| ("--skip", it.to_string()));
        renames.chain(only).chain(skip).map(|(flag, value)| [flag.into(), value]).collect()
    }
}

/// Refuses a glob of which any part matches nothing, or that can be read in two ways.
fn check(checkpoints: &[&mut Checkpoint], flag: &str, glob: &Glob) -> Result<()> {
    let text = glob.to_string();
    let option = format!("{flag} '{}'", printable(&text));
    for (digits, as_number) in glob.as_numbers() {
        let each = Vec::from_iter(digits.chars().map(String::from)).join(",");
        ensure!(
            first_match(checkpoints, &as_number).is_none(),
            "{option}: [{digits}] matches one character; write {digits} for that number, or {{{each}}}"
        );
    }
    ensure!(
        first_match(checkpoints, glob).is_some(),
        "{option} matches no tensor's whole name{}",
        advice(checkpoints, flag, &text)
    );
    match glob.narrowed().iter().find(|it| first_match(checkpoints, it).is_none()) {
        Some(idle) => bail!("of {option}, '{}' matches no tensor", printable(&idle.to_string())),
        None => Ok(()),
    }
}

fn first_match<'a>(checkpoints: &'a [&mut Checkpoint], glob: &Glob) -> Option<&'a str> {
    let mut names = checkpoints.iter().flat_map(|it| it.tensors()).map(|tensor| tensor.0);
    names.find(|name| glob.matches(name))
}

/// What to write in place of a glob that matches nothing.
fn advice(checkpoints: &[&mut Checkpoint], flag: &str, glob: &str) -> String {
    if glob.contains([',', '|']) && !glob.contains('{') {
        return format!("; write alternatives as {{this,that}}, or give {flag} once for each");
    }
    let wider = [format!("*{glob}"), format!("{glob}*"), format!("*{glob}*")];
    let suggest = |wider: &String| {
        let name = first_match(checkpoints, &wider.parse().ok()?)?;
        Some(format!("; '{}' matches {name:?}", printable(wider)))
    };
    wider.iter().find_map(suggest).unwrap_or_else(|| example(checkpoints))
}

fn example(checkpoints: &[&mut Checkpoint]) -> String {
    let first = checkpoints.iter().find_map(|it| it.tensors().next());
    first.map(|(name, _)| format!("; one is named {name:?}")).unwrap_or_default()
}

#[derive(Clone)]
struct Rename {
    old: String,
    new: String,
}

impl Rename {
    fn apply(&self, name: &str) -> Option<String> {
        let Self { old, new } = self;
        if let Some((before, after)) = old.split_once('*') {
            return Some(new.replace('*', name.strip_prefix(before)?.strip_suffix(after)?));
        }
        // Only whole parts match, so that `layers.1` leaves `layers.10` alone.
        let is_edge = |at: usize| {
            let (before, after) = name.split_at(at);
            before.is_empty()
                || after.is_empty()
                || before.ends_with(['.', '/'])
                || after.starts_with(['.', '/'])
        };
        let fits =
            |&at: &usize| name[at..].starts_with(old) && is_edge(at) && is_edge(at + old.len());
        let start = name.char_indices().map(|(at, _)| at).find(fits)?;
        Some([&name[..start], new, &name[start + old.len()..]].concat())
    }
}

impl FromStr for Rename {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (old, new) = text.split_once('=').ok_or("write OLD=NEW, as in gamma=weight")?;
        match (old.matches('*').count(), new.matches('*').count()) {
            _ if old.is_empty() => Err("OLD is empty; to add a prefix, write '*=prefix.*'"),
            (0, 0) | (1, 0 | 1) => Ok(Self { old: old.into(), new: new.into() }),
            _ => Err("OLD may have one *, and then NEW may have one to stand for what it matched"),
        }
    }
}

impl std::fmt::Display for Rename {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "'{}={}'", printable(&self.old), printable(&self.new))
    }
}
