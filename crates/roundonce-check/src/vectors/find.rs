//! Finds the vector files under some paths.

use super::parse::BAD_NAME;
use super::{Error, Subject};
use roundonce_ir::Rounding;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// A file that cannot be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    /// The file.
    pub path: PathBuf,
    /// Why not.
    pub reason: String,
}

/// The outcome of a search, with each file once.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The files whose operation kernels have.
    pub runnable: Vec<PathBuf>,
    /// Every other `.txt` file.
    pub skipped: Vec<Skip>,
}

/// Lists the files given, and the `.txt` files in and below the folders given, by name.
///
/// Hidden entries of a folder are passed over. A path that holds no vector file is an error.
pub fn find(paths: &[PathBuf]) -> Result<Found, Error> {
    let (mut found, mut seen) = (Found::default(), HashSet::new());
    for path in paths {
        let mut files = Vec::new();
        walk(path, &mut HashSet::new(), &mut files)?;
        if !files.iter().any(|file| Subject::of(file).is_some()) {
            let empty = "the folder has no files named <operation>.<format>.txt";
            let problem = if path.is_dir() { empty } else { BAD_NAME };
            return Err(Error::File { path: path.clone(), problem: problem.into() });
        }
        for file in files {
            if seen.insert((real_path(&file)?, Subject::of(&file).map(|s| s.operation))) {
                found.add(file);
            }
        }
    }
    Ok(found)
}

impl Found {
    fn add(&mut self, path: PathBuf) {
        let reason = match Subject::of(&path) {
            Some(subject) if subject.op(Rounding::default()).is_some() => {
                return self.runnable.push(path);
            }
            Some(subject) => format!("no operation {} on {}", subject.operation, subject.operand),
            None => BAD_NAME.into(),
        };
        self.skipped.push(Skip { path, reason });
    }
}

fn real_path(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(|cause| Error::Io { path: path.into(), cause })
}

/// `entered` keeps a link from leading in a circle.
fn walk(
    path: &Path,
    entered: &mut HashSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let real = real_path(path)?;
    if !real.is_dir() {
        files.push(path.into());
    } else if entered.insert(real) {
        let entries = path.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> =
            entries.map_err(|cause| Error::Io { path: path.into(), cause })?;
        entries.sort();
        for entry in entries {
            let hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
            let is_text = entry.extension().is_some_and(|end| end.eq_ignore_ascii_case("txt"));
            if !hidden && (is_text || entry.is_dir()) {
                walk(&entry, entered, files)?;
            }
        }
    }
    Ok(())
}
