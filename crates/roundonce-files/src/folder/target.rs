//! Where a model folder goes, and whether what is there may be replaced.

use crate::error::first_few;
use crate::locate::INDEX_SUFFIX;
use crate::{Error, Result, sys};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// What file managers leave in each folder that they show.
const LITTER: [&str; 2] = [".DS_Store", "Thumbs.db"];

#[derive(Clone, Debug)]
pub(super) struct Target {
    /// For messages.
    pub(super) named: PathBuf,
    /// Absolute, and where a link leads. It has a parent and a name.
    pub(super) real: PathBuf,
    stem: String,
    side_files: BTreeSet<PathBuf>,
}

impl Target {
    pub(super) fn new(path: &Path, stem: &str, side_files: BTreeSet<PathBuf>) -> Result<Self> {
        let failed = |cause| Error::write(path, cause);
        // Without a separator at the end, which would follow a link.
        let absolute: PathBuf = std::path::absolute(path).map_err(failed)?.components().collect();
        let real = match absolute.canonicalize() {
            Ok(real) => real,
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(failed(cause)),
            Err(cause) if absolute.file_name().is_none() => return Err(failed(cause)),
            Err(_) if absolute.is_symlink() => {
                return Err(Error::invalid(path, "is a link to a folder that does not exist"));
            }
            Err(_) => absolute,
        };
        let target = Self { named: path.into(), real, stem: stem.into(), side_files };
        target.obstacle().map_or(Ok(target), |reason| Err(Error::invalid(path, reason)))
    }

    fn obstacle(&self) -> Option<&'static str> {
        let info = fs::metadata(&self.real).ok()?;
        let current = Path::new(".").canonicalize();
        let in_cache = |parent: &Path| {
            parent.ends_with("snapshots") && parent.with_file_name("blobs").is_dir()
        };
        if !info.is_dir() {
            Some("is not a folder, so it is not replaced by one")
        } else if current.is_ok_and(|current| current.starts_with(&self.real)) {
            Some(
                "is or holds the current folder, and a model folder is replaced whole; name a new folder in it",
            )
        } else if sys::is_mount_point(&self.real) {
            Some("is a mount point, and a model folder is replaced whole; name a new folder in it")
        } else if self.real.parent().is_some_and(in_cache) {
            Some("is a snapshot in the hub's cache, so it is not replaced")
        } else if cfg!(unix) && info.permissions().readonly() {
            Some("is read-only, so it is not replaced")
        } else {
            None
        }
    }

    /// The files there now, provided that each is part of an earlier model or is written anew.
    pub(super) fn replaced_files(&self) -> Result<Vec<PathBuf>> {
        let (mut replaced, mut foreign) = (Vec::new(), Vec::new());
        match self.survey(Path::new(""), &mut replaced, &mut foreign) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            outcome => outcome.map_err(|cause| Error::read(&self.named, cause))?,
        }
        // With no model there, a `README.md` is somebody's own.
        if !replaced.iter().any(|name| self.is_weights(name)) {
            foreign.append(&mut replaced);
        }
        if foreign.is_empty() {
            return Ok(replaced);
        }
        foreign.sort();
        let names: Vec<_> = foreign.iter().map(|name| name.to_string_lossy()).collect();
        let names = first_few(names.iter().map(|name| &**name));
        let reason = format!(
            "holds {names}, which would be lost, since a model folder is replaced whole; name a new folder"
        );
        Err(Error::invalid(&self.named, reason))
    }

    fn survey(
        &self,
        below: &Path,
        replaced: &mut Vec<PathBuf>,
        foreign: &mut Vec<PathBuf>,
    ) -> io::Result<()> {
        for entry in fs::read_dir(self.real.join(below))? {
            let entry = entry?;
            let name = below.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                if self.side_files.iter().any(|file| file.starts_with(&name)) {
                    self.survey(&name, replaced, foreign)?;
                } else {
                    foreign.push(name);
                }
            } else if self.side_files.contains(&name) || self.is_weights(&name) {
                replaced.push(name);
            } else if !LITTER.iter().any(|litter| name.ends_with(litter)) {
                foreign.push(name);
            }
        }
        Ok(())
    }

    /// Whether a run with some size of shard would write a file of this name.
    fn is_weights(&self, name: &Path) -> bool {
        let Some(rest) = name.to_str().and_then(|name| name.strip_prefix(&self.stem)) else {
            return false;
        };
        let numbers = || rest.strip_prefix('-')?.strip_suffix(".safetensors")?.split_once("-of-");
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        [".safetensors", INDEX_SUFFIX].contains(&rest)
            || numbers().is_some_and(|(number, count)| is_number(number) && is_number(count))
    }
}
