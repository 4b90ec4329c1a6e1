//! Input files, of which a bounded number are open at once.

use crate::{Error, Result, sys};
use sha2::{Digest, Sha256};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::SystemTime;

const MAX_OPEN_FILES: usize = 32;

/// Keeps the files that were opened last open. A reader's own `Arc` outlasts an eviction.
static OPEN_FILES: Mutex<VecDeque<Arc<File>>> = Mutex::new(VecDeque::new());

/// A file that arrays are read from.
#[derive(Clone, Debug)]
pub struct InputFile(pub(crate) Arc<Source>);

impl InputFile {
    /// Its path as it was named, with no link followed.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Reads it whole, and gives its SHA-256 in hexadecimal.
    pub fn sha256(&self) -> Result<String> {
        let source = match self.0.handle {
            Handle::Pooled(_) => self.0.clone(),
            Handle::Held(_) => Source::open(self.path())?,
        };
        let mut hash = Sha256::new();
        source.read_in_parts(|_, part| {
            hash.update(part);
            Ok(())
        })?;
        Ok(format!("{:x}", hash.finalize()))
    }
}

/// A file that is opened again whenever it is needed, and must then be unchanged.
#[derive(Debug)]
pub(crate) struct Source {
    path: PathBuf,
    version: Version,
    handle: Handle,
}

#[derive(Debug)]
enum Handle {
    Pooled(Mutex<Weak<File>>),
    /// A temporary file has no name to open it by.
    Held(Arc<File>),
}

#[derive(Debug, PartialEq)]
struct Version {
    len: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Version {
    fn of(file: &File) -> io::Result<Self> {
        let info = file.metadata()?;
        Ok(Self { len: info.len(), modified: info.modified().ok(), inode: sys::inode(&info) })
    }
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Arc<Self>> {
        let failed = |cause| Error::read(path, cause);
        // Asked first, because opening a pipe waits for its writer.
        if !fs::metadata(path).map_err(failed)?.is_file() {
            return Err(Error::invalid(path, "is not a regular file"));
        }
        let file = File::open(path).map_err(failed)?;
        let version = Version::of(&file).map_err(failed)?;
        let handle = Handle::Pooled(Mutex::new(Arc::downgrade(&pooled(file))));
        Ok(Arc::new(Self { path: path.into(), version, handle }))
    }

    /// A temporary `file` that holds what was unpacked from `path`.
    pub(crate) fn unpacked(path: &Path, file: File) -> Result<Arc<Self>> {
        let version = Version::of(&file).map_err(|cause| Error::read(path, cause))?;
        Ok(Arc::new(Self { path: path.into(), version, handle: Handle::Held(Arc::new(file)) }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn len(&self) -> u64 {
        self.version.len
    }

    pub(crate) fn invalid(&self, reason: impl Into<String>) -> Error {
        Error::invalid(&self.path, reason)
    }

    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        sys::read_exact_at(&*self.file()?, buffer, offset).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.invalid("shrank while it was being read"),
            _ => Error::read(&self.path, cause),
        })
    }

    /// Up to `len` bytes from `offset`: fewer at the end of the file.
    pub(crate) fn read_up_to(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len.min(self.len().saturating_sub(offset)) as usize];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Gives each part of the file in turn to `take`, with its offset.
    pub(crate) fn read_in_parts(
        &self,
        mut take: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        const PART: u64 = 256 << 10;
        let mut buffer = vec![0; self.len().min(PART) as usize];
        (0..self.len()).step_by(PART as usize).try_for_each(|offset| {
            let part = &mut buffer[..(self.len() - offset).min(PART) as usize];
            self.read_at(offset, part)?;
            take(offset, part)
        })
    }

    fn file(&self) -> Result<Arc<File>> {
        let mut last = match &self.handle {
            Handle::Held(file) => return Ok(file.clone()),
            Handle::Pooled(last) => lock(last),
        };
        if let Some(file) = last.upgrade() {
            return Ok(file);
        }
        let failed = |cause| Error::read(&self.path, cause);
        let file = File::open(&self.path).map_err(failed)?;
        if Version::of(&file).map_err(failed)? != self.version {
            return Err(self.invalid("changed while it was being read"));
        }
        let file = pooled(file);
        *last = Arc::downgrade(&file);
        Ok(file)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Handle::Pooled(last) = &self.handle {
            let own = lock(last).as_ptr();
            lock(&OPEN_FILES).retain(|file| Arc::as_ptr(file) != own);
        }
    }
}

/// Closes the files that no reader is using. Windows does not replace an open file, or move a
/// folder that has one in it.
pub(crate) fn close_idle_files() {
    lock(&OPEN_FILES).clear();
}

fn pooled(file: File) -> Arc<File> {
    let file = Arc::new(file);
    let mut open = lock(&OPEN_FILES);
    if open.len() == MAX_OPEN_FILES {
        open.pop_front();
    }
    open.push_back(file.clone());
    file
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
