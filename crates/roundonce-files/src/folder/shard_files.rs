//! The files of a folder in the making, of which a bounded number are open at once.

use super::work_folder::WorkFolder;
use crate::atomic::{folder_of, write_and_flush};
use crate::safetensors::Layout;
use crate::source::{Source, lock};
use crate::{Result, sys};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

const MAX_OPEN_SHARDS: usize = 8;
/// Syncs that overlap share the file system's commits, and the work goes on meanwhile.
const MAX_SYNCS: usize = 16;

#[derive(Debug)]
pub(crate) struct StagedFolder {
    shards: Vec<Shard>,
    /// Unfinished shards by number, in the order that they were opened.
    open: Mutex<VecDeque<(usize, Arc<File>)>>,
    syncs: Mutex<Syncs>,
    /// Last, so that the files are closed before it removes them.
    stage: WorkFolder,
}

#[derive(Debug)]
struct Shard {
    name: PathBuf,
    unwritten: AtomicU64,
}

#[derive(Debug, Default)]
struct Syncs {
    running: VecDeque<(PathBuf, JoinHandle<io::Result<()>>)>,
    /// Every file that is finished.
    names: Vec<PathBuf>,
}

impl StagedFolder {
    pub(super) fn new(stage: WorkFolder) -> Self {
        Self { shards: Vec::new(), open: Mutex::default(), syncs: Mutex::default(), stage }
    }

    pub(super) fn add_file(&self, name: &Path, bytes: &[u8]) -> Result<()> {
        self.finish(name, self.create(name, bytes, 0)?.into())
    }

    pub(super) fn add_copy(&self, name: &Path, source: &Source) -> Result<()> {
        let file = self.create(name, &[], source.len())?;
        source.read_in_parts(|offset, part| {
            write_and_flush(&file, offset, part).map_err(|cause| self.stage.error(name, cause))
        })?;
        self.finish(name, file.into())
    }

    /// Claims the space for the next shard, so that a lack of it shows before any work is done.
    pub(crate) fn add_shard(
        &mut self,
        name: &str,
        layout: &Layout<'_>,
        data_bytes: u64,
    ) -> Result<()> {
        let file = self.create(name.as_ref(), &[], layout.header_len() + data_bytes)?;
        layout.write_header(&file).map_err(|cause| self.stage.error(name.as_ref(), cause))?;
        self.shards.push(Shard { name: name.into(), unwritten: data_bytes.into() });
        if data_bytes == 0 { self.finish(name.as_ref(), file.into()) } else { Ok(()) }
    }

    fn create(&self, name: &Path, start: &[u8], more: u64) -> Result<File> {
        let path = self.stage.path(name);
        let create = || {
            if name.iter().count() > 1 {
                fs::create_dir_all(folder_of(&path))?;
            }
            let file = File::create_new(&path)?;
            sys::reserve(&file, start.len() as u64 + more)?;
            sys::write_all_at(&file, start, 0).map(|()| file)
        };
        create().map_err(|cause| self.stage.error(name, cause))
    }

    pub(crate) fn write_at(&self, shard: usize, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let (Shard { name, unwritten }, len) = (&self.shards[shard], bytes.len() as u64);
        let failed = |cause| self.stage.error(name, cause);
        let file = self.open(shard).map_err(failed)?;
        write_and_flush(&file, offset, bytes).map_err(failed)?;
        if unwritten.fetch_sub(len, Ordering::AcqRel) == len {
            lock(&self.open).retain(|(number, _)| *number != shard);
            self.finish(name, file)?;
        }
        Ok(())
    }

    fn open(&self, shard: usize) -> io::Result<Arc<File>> {
        let mut open = lock(&self.open);
        if let Some((_, file)) = open.iter().find(|(number, _)| *number == shard) {
            return Ok(file.clone());
        }
        if open.len() == MAX_OPEN_SHARDS {
            // Once a file is closed, nobody may hear that writing it back failed. This is rare,
            // since shards are finished roughly in order.
            open.pop_front().map_or(Ok(()), |(_, file)| file.sync_data())?;
        }
        let file =
            Arc::new(File::options().write(true).open(self.stage.path(&self.shards[shard].name))?);
        open.push_back((shard, file.clone()));
        Ok(file)
    }

    /// Starts to sync a complete file.
    fn finish(&self, name: &Path, file: Arc<File>) -> Result<()> {
        let mut syncs = lock(&self.syncs);
        self.await_syncs(&mut syncs, MAX_SYNCS - 1)?;
        syncs.names.push(name.into());
        let shared = file.clone();
        match thread::Builder::new().stack_size(64 << 10).spawn(move || shared.sync_all()) {
            Ok(thread) => syncs.running.push_back((name.into(), thread)),
            Err(_) => file.sync_all().map_err(|cause| self.stage.error(name, cause))?,
        }
        Ok(())
    }

    fn await_syncs(&self, syncs: &mut Syncs, keep: usize) -> Result<()> {
        let excess = syncs.running.len().saturating_sub(keep);
        syncs.running.drain(..excess).try_for_each(|(name, thread)| {
            let synced = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            synced.map_err(|cause| self.stage.error(&name, cause))
        })
    }

    /// Waits until every complete file is on the disk.
    pub(crate) fn sync(&self) -> Result<()> {
        self.await_syncs(&mut lock(&self.syncs), 0)
    }

    /// Every shard must be complete.
    pub(crate) fn commit(self) -> Result<()> {
        self.sync()?;
        let names = std::mem::take(&mut lock(&self.syncs).names);
        self.stage.commit(&names)
    }
}

impl Drop for Syncs {
    fn drop(&mut self) {
        self.running.drain(..).for_each(|(_, thread)| drop(thread.join()));
    }
}
