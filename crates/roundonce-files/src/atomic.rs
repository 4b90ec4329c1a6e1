//! Output that appears whole or not at all.

use crate::source::close_idle_files;
use crate::{Error, Result, sys};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Writing goes to the disk in spans of this size, so the final sync has little left to wait for.
const FLUSH_SPAN: u64 = 8 << 20;

/// A file that takes its place only on [`commit`](Self::commit).
///
/// Until then whatever is at its path is untouched and may be read. On Linux the file has no name
/// meanwhile, so even a kill leaves nothing behind; elsewhere it is a hidden file beside its path.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    temporary_name: Option<TempPath>,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts a file of `len` bytes. A lack of space shows here, where the system can tell.
    pub fn create(path: &Path, len: u64) -> Result<Self> {
        Self::stage(path, len, sys::create_unnamed(folder_of(path)))
    }

    fn stage(path: &Path, len: u64, unnamed: Option<File>) -> Result<Self> {
        let failed = |cause| Error::write(path, cause);
        // `/dev/stdout` can lead to a regular file, and is still not ours to replace.
        if fs::metadata(path).is_ok_and(|old| !old.is_file())
            || folder_of(path) == Path::new("/dev")
        {
            return Err(Error::invalid(path, "is not a regular file, so it is not replaced"));
        }
        let (file, temporary_name) = match unnamed {
            Some(file) => (file, None),
            None => {
                let named = beside(path, |name| File::create_new(name)).map_err(failed)?;
                (named.0, Some(named.1))
            }
        };
        match fs::symlink_metadata(path) {
            // Some file systems have no permissions to keep.
            Ok(old) if cfg!(unix) && old.is_file() => drop(file.set_permissions(old.permissions())),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(failed(cause)),
            _ => {}
        }
        sys::reserve(&file, len).map_err(failed)?;
        Ok(Self { file, temporary_name, path: path.into() })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn has_a_name(&self) -> bool {
        self.temporary_name.is_some()
    }

    /// Writes `bytes` at `offset`. Threads may write different parts at once.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        write_and_flush(&self.file, offset, bytes).map_err(|cause| Error::write(&self.path, cause))
    }

    /// Syncs the file and puts it at its path. A symbolic link there is replaced, not followed.
    pub fn commit(self) -> Result<()> {
        let Self { file, temporary_name, path } = self;
        publish(file, temporary_name, &path).map_err(|cause| Error::write(&path, cause))
    }
}

/// Writes, and sends earlier spans on their way to the disk.
pub(crate) fn write_and_flush(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    sys::write_all_at(file, bytes, offset)?;
    // One span behind, since other threads may still be filling the last.
    let span = (offset + bytes.len() as u64) / FLUSH_SPAN;
    if span > offset / FLUSH_SPAN && span >= 2 && bytes.len() >= 1 << 16 {
        sys::start_flush(file, (span - 2) * FLUSH_SPAN, FLUSH_SPAN);
    }
    Ok(())
}

fn publish(file: File, temporary_name: Option<TempPath>, path: &Path) -> io::Result<()> {
    file.sync_all()?;
    let temporary_name = match temporary_name {
        Some(name) => name,
        None => match sys::link(&file, path) {
            // Only a rename can replace a file, and it needs a name to start from.
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                beside(path, |name| sys::link(&file, name))?.1
            }
            linked => return linked,
        },
    };
    drop(file);
    if cfg!(windows) {
        // The file that is replaced may be an input.
        close_idle_files();
    }
    Ok(temporary_name.persist(path)?)
}

/// Calls `make` with an unused hidden name beside `path`, which is removed when dropped.
fn beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    let mut names = tempfile::Builder::new();
    Ok(names.prefix(".roundonce-").suffix(".tmp").make_in(folder_of(path), make)?.into_parts())
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_unnamed_files_the_temporary_one_is_removed_or_renamed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        for (commit, expected) in [(false, "old"), (true, "new")] {
            let file = AtomicFile::stage(&path, 3, None).unwrap();
            file.write_at(0, b"new").unwrap();
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
            if commit {
                file.commit().unwrap()
            } else {
                drop(file)
            }
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
        }
    }
}
