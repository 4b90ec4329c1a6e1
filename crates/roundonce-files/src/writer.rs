//! Writing arrays, block by block and in any order.

use crate::array::{count_elements, storage, swap_bytes};
use crate::folder::{StagedFolder, loadable};
use crate::safetensors::Layout;
use crate::{
    Array, AtomicFile, Block, Element, Error, MAX_JSON_HEADER, Metadata, ModelFolder, Result, npy,
    safetensors,
};
use roundonce_core::DType;
use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// An array that is to be written.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) name: Box<str>,
    pub(crate) element: Element,
    pub(crate) shape: Arc<[usize]>,
    pub(crate) bytes: u64,
}

impl Entry {
    /// An array of this type and shape.
    pub fn new(name: &str, dtype: DType, shape: &[usize]) -> Self {
        let bytes =
            shape.iter().fold(dtype.size() as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        Self { name: name.into(), element: Element::Typed(dtype), shape: shape.into(), bytes }
    }

    /// The size of its data.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// An array with the type, which may be opaque, and the shape of `array`.
    pub fn like(name: &str, array: &Array) -> Self {
        let (element, shape) = (array.element.clone(), array.shape.clone());
        Self { name: name.into(), element, shape, bytes: array.bytes }
    }
}

/// A file or a model folder in the making. Dropped without [`commit`](Self::commit), it leaves
/// no trace.
#[derive(Debug)]
pub struct Writer {
    sink: Sink,
    path: PathBuf,
    places: Vec<Place>,
    data_bytes: u64,
    written: AtomicU64,
}

#[derive(Debug)]
enum Sink {
    File(AtomicFile),
    Folder(Box<StagedFolder>),
}

#[derive(Debug)]
struct Place {
    shard: usize,
    offset: u64,
    dtype: DType,
    shape: Arc<[usize]>,
}

impl Writer {
    /// Starts a `.npy` file, which does not record the entry's name.
    pub fn npy(path: &Path, entry: &Entry) -> Result<Self> {
        let entries = std::slice::from_ref(entry);
        let data_bytes = measure(path, entries)?;
        let Some(dtype) = entry.element.dtype().filter(|it| !it.elsewhere().npy.is_empty()) else {
            let reason =
                format!("a .npy file cannot hold {}; write a .safetensors file", entry.element);
            return Err(Error::invalid(path, reason));
        };
        let header = npy::header(dtype, &entry.shape);
        let file = AtomicFile::create(path, header.len() as u64 + data_bytes)?;
        file.write_at(0, &header)?;
        let places = place(0, header.len() as u64, entries, &[0]).collect();
        Ok(Self::new(Sink::File(file), path, places, data_bytes))
    }

    /// Starts a `.safetensors` file.
    pub fn safetensors(path: &Path, entries: &[Entry], metadata: &Metadata) -> Result<Self> {
        let data_bytes = measure(path, entries)?;
        check_names(path, entries)?;
        let layout = lay_out(path, entries, metadata)?;
        let file = AtomicFile::create(path, layout.header_len() + data_bytes)?;
        layout.write_header(file.file()).map_err(|cause| Error::write(path, cause))?;
        let places = place(0, layout.header_len(), entries, &layout.starts).collect();
        Ok(Self::new(Sink::File(file), path, places, data_bytes))
    }

    /// Starts a model folder, with this metadata in each shard.
    pub fn folder(folder: &ModelFolder<'_>, metadata: &Metadata) -> Result<Self> {
        let (path, metadata) = (folder.path(), &loadable(metadata));
        let mut staged = folder.stage()?;
        let count = folder.shards().map(|(_, entries)| entries.len()).sum();
        let (mut places, mut data_bytes) = (Vec::with_capacity(count), 0);
        for (shard, (name, entries)) in folder.shards().enumerate() {
            let layout = lay_out(path, entries, metadata)?;
            let bytes = measure(path, entries)?;
            staged.add_shard(name, &layout, bytes)?;
            places.extend(place(shard, layout.header_len(), entries, &layout.starts));
            data_bytes += bytes;
        }
        Ok(Self::new(Sink::Folder(staged.into()), path, places, data_bytes))
    }

    fn new(sink: Sink, path: &Path, places: Vec<Place>, data_bytes: u64) -> Self {
        Self { sink, path: path.into(), places, data_bytes, written: AtomicU64::new(0) }
    }

    /// Writes a `block` of the entry with this number, from `elements` in C order and native byte
    /// order. An opaque entry is a row of bytes, as in [`Array::storage`].
    ///
    /// # Panics
    /// If there is no such entry, the block is outside it, or `elements` is not of the block's size.
    pub fn write(&self, entry: usize, block: &Block, elements: &[u8]) -> Result<()> {
        let Place { shard, offset, dtype, shape } = &self.places[entry];
        let size = dtype.size();
        assert_eq!(elements.len(), block.elements() * size, "the elements fill exactly the block");
        let mut elements = Cow::from(elements);
        if cfg!(target_endian = "big") {
            swap_bytes(elements.to_mut(), *dtype);
        }
        let (run_len, runs) = crate::runs::runs(block, shape);
        for (run, first) in runs.enumerate() {
            let part = &elements[run * run_len * size..][..run_len * size];
            let offset = offset + first * size as u64;
            match &self.sink {
                Sink::File(file) => file.write_at(offset, part)?,
                Sink::Folder(folder) => folder.write_at(*shard, offset, part)?,
            }
        }
        self.written.fetch_add(elements.len() as u64, Ordering::Relaxed);
        Ok(())
    }

    /// Whether the end of the process, before the writer is dropped, would leave anything behind.
    pub fn needs_dropping(&self) -> bool {
        match &self.sink {
            Sink::File(file) => file.has_a_name(),
            Sink::Folder(_) => true,
        }
    }

    /// Waits for the disk, which is the slow part of [`commit`](Self::commit).
    pub fn sync(&self) -> Result<()> {
        match &self.sink {
            Sink::File(it) => it.file().sync_all().map_err(|cause| Error::write(&self.path, cause)),
            Sink::Folder(folder) => folder.sync(),
        }
    }

    /// Puts the output in its place. Every element must have been written once.
    pub fn commit(self) -> Result<()> {
        let (written, expected) = (self.written.into_inner(), self.data_bytes);
        if written != expected {
            return Err(Error::invalid(
                &self.path,
                format!("{written} of {expected} bytes were written"),
            ));
        }
        match self.sink {
            Sink::File(file) => file.commit(),
            Sink::Folder(folder) => folder.commit(),
        }
    }
}

fn place(
    shard: usize,
    header_len: u64,
    entries: &[Entry],
    starts: &[u64],
) -> impl Iterator<Item = Place> {
    entries.iter().zip(starts).map(move |(entry, start)| {
        let (dtype, shape) = storage(&entry.element, &entry.shape, entry.bytes);
        let shape = if *shape == *entry.shape { entry.shape.clone() } else { shape.into() };
        Place { shard, offset: header_len + start, dtype, shape }
    })
}

pub(crate) fn check_names(path: &Path, entries: &[Entry]) -> Result<()> {
    let mut taken = HashSet::from([safetensors::METADATA_KEY]);
    match entries.iter().find(|entry| !taken.insert(&entry.name)) {
        Some(entry) => Err(Error::invalid(path, format!("the name {:?} is taken", entry.name))),
        None => Ok(()),
    }
}

fn lay_out<'a>(path: &Path, entries: &'a [Entry], metadata: &'a Metadata) -> Result<Layout<'a>> {
    let mut types = entries.iter().filter_map(|entry| entry.element.dtype());
    if let Some(dtype) = types.find(|it| it.elsewhere().safetensors.is_empty()) {
        return Err(Error::invalid(
            path,
            format!("a .safetensors file cannot hold {dtype}; write a .npy file"),
        ));
    }
    let layout = Layout::new(entries, metadata).map_err(|cause| Error::write(path, cause))?;
    if layout.header_len() - 8 > MAX_JSON_HEADER {
        return Err(Error::invalid(
            path,
            format!("its header would pass the limit of {MAX_JSON_HEADER} bytes"),
        ));
    }
    Ok(layout)
}

/// The size of all the entries, which leaves room in a file offset for a header.
pub(crate) fn measure(path: &Path, entries: &[Entry]) -> Result<u64> {
    entries.iter().try_fold(0_u64, |total, Entry { name, shape, bytes, .. }| {
        count_elements(shape)
            .map_err(|reason| Error::invalid(path, format!("{name:?} {reason}")))?;
        let total = total.checked_add(*bytes).filter(|&total| total < 1 << 62);
        total.ok_or_else(|| Error::invalid(path, "would be too large for any file"))
    })
}
