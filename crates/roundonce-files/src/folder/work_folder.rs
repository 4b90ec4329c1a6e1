//! A folder that appears whole or not at all.
//!
//! Beside `NAME` stands `.NAME.roundonce`, whose `lock` admits one writer. The folder is built in
//! its `new` and exchanged with `NAME`. Where the system cannot do that, `NAME` first moves to
//! `old`. So if `old` and `new` both exist and `NAME` does not, a run was killed between the moves.

use super::target::Target;
use crate::atomic::folder_of;
use crate::source::close_idle_files;
use crate::sys::{self, Lock};
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const LOCK: &str = "lock";
const NEW: &str = "new";
const OLD: &str = "old";

#[derive(Debug)]
pub(super) struct WorkFolder {
    target: Target,
    work: PathBuf,
    /// How many of the folders above `work` were made for it.
    new_parents: usize,
    lock: Option<File>,
    /// Once `new` has moved away, a folder of that name may be another writer's.
    moved: bool,
}

impl WorkFolder {
    /// Takes the lock, and clears what a killed run left.
    pub(super) fn new(target: Target) -> Result<Self> {
        let named = target.named.clone();
        let failed = |cause| Error::write(&named, cause);
        let name = target.real.file_name().unwrap_or_default();
        let name = OsString::from_iter([".".as_ref(), name, ".roundonce".as_ref()]);
        let work = target.real.with_file_name(name);
        let new_parents = work.ancestors().skip(1).take_while(|it| !it.exists()).count();
        let lock = match take_lock(&work).map_err(failed)? {
            Lock::Held(file) => Some(file),
            Lock::Busy => return Err(Error::invalid(&named, "is being written by another run")),
            // The making of `new` admits one writer, but cannot tell whether it still lives.
            #[cfg(unix)]
            Lock::Unsupported => match fs::create_dir(work.join(NEW)) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                    let work = work.display();
                    let reason = format!(
                        "is being written by another run; if that was killed, remove {work}"
                    );
                    return Err(Error::invalid(&named, reason));
                }
                made => made.map(|()| None).map_err(failed)?,
            },
        };
        let stage = Self { target, work, new_parents, lock, moved: false };
        if stage.lock.is_some() {
            stage.clear().and_then(|()| fs::create_dir(stage.work.join(NEW))).map_err(failed)?;
        }
        keep_permissions(&stage.target.real, &stage.work.join(NEW));
        Ok(stage)
    }

    /// Where the file of this name is until [`commit`](Self::commit).
    pub(super) fn path(&self, name: &Path) -> PathBuf {
        self.work.join(NEW).join(name)
    }

    pub(super) fn error(&self, name: &Path, cause: io::Error) -> Error {
        Error::write(&self.target.named.join(name), cause)
    }

    /// Puts the folder in its place. Its `files` must have been synced and closed.
    pub(super) fn commit(mut self, files: &[PathBuf]) -> Result<()> {
        // Again, for what was put there during the run.
        for name in self.target.replaced_files()? {
            keep_permissions(&self.target.real.join(&name), &self.path(&name));
        }
        let folders: BTreeSet<_> = files.iter().flat_map(|name| name.ancestors().skip(1)).collect();
        folders.iter().for_each(|folder| sys::sync_folder(&self.path(folder)));
        close_idle_files();
        self.swap().map_err(|cause| Error::write(&self.target.named, cause))?;
        // Before the old folder is removed.
        sys::sync_folder(folder_of(&self.target.real));
        Ok(())
    }

    fn swap(&mut self) -> io::Result<()> {
        let (new, target) = (self.work.join(NEW), &self.target.real);
        if target.exists() {
            if sys::exchange(&new, target) {
                return Ok(());
            }
            fs::rename(target, self.work.join(OLD))?;
        }
        fs::rename(new, target).inspect(|()| self.moved = true)
    }

    /// Undoes half a swap, and removes the rest.
    fn clear(&self) -> io::Result<()> {
        let (new, old) = (self.work.join(NEW), self.work.join(OLD));
        if new.exists() && old.exists() && !self.target.real.exists() {
            fs::rename(&old, &self.target.real)?;
        }
        // In this order, so that a partly removed `old` is never put back.
        [new, old].iter().try_for_each(|folder| match fs::remove_dir_all(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        })
    }
}

impl Drop for WorkFolder {
    /// What cannot be removed now is left to the next run.
    fn drop(&mut self) {
        let _ = if self.moved { fs::remove_dir_all(self.work.join(OLD)) } else { self.clear() };
        sys::unlock(self.lock.take(), &self.work.join(LOCK));
        // A parent that holds the new folder, or anything else, stays.
        let _ = self.work.ancestors().take(1 + self.new_parents).try_for_each(fs::remove_dir);
    }
}

fn take_lock(work: &Path) -> io::Result<Lock> {
    let attempt = || fs::create_dir_all(work).and_then(|()| sys::try_lock(&work.join(LOCK)));
    // A writer that is just finishing removes the folder and the file.
    for _ in 0..8 {
        match attempt() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            outcome => return outcome,
        }
    }
    attempt()
}

/// Some file systems have none to keep, and some files have no successor.
fn keep_permissions(old: &Path, new: &Path) {
    match fs::symlink_metadata(old) {
        Ok(old) if cfg!(unix) && !old.is_symlink() => {
            drop(fs::set_permissions(new, old.permissions()))
        }
        _ => {}
    }
}
