//! Writing arrays, tile by tile and in any order.

use crate::array::{count_elements, storage, swap_bytes};
use crate::{
    Array, AtomicFile, Element, Error, MAX_JSON_HEADER, Metadata, Result, Tile, npy, safetensors,
};
use roundonce_core::DType;
use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// An array that is to be written.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) name: String,
    pub(crate) element: Element,
    pub(crate) shape: Vec<usize>,
    pub(crate) bytes: u64,
}

impl Entry {
    /// An array of this type and shape.
    pub fn new(name: &str, dtype: DType, shape: &[usize]) -> Self {
        let bytes =
            shape.iter().fold(dtype.size() as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        Self { name: name.into(), element: Element::Typed(dtype), shape: shape.to_vec(), bytes }
    }

    /// An array with the type, which may be opaque, and the shape of `array`.
    pub fn like(name: &str, array: &Array) -> Self {
        let (element, shape) = (array.element.clone(), array.shape.clone());
        Self { name: name.into(), element, shape, bytes: array.bytes }
    }
}

/// An array file in the making. Dropped without [`commit`](Self::commit), it leaves no trace.
#[derive(Debug)]
pub struct Writer {
    file: AtomicFile,
    path: PathBuf,
    places: Vec<Place>,
    data_bytes: u64,
    written: AtomicU64,
}

#[derive(Debug)]
struct Place {
    offset: u64,
    dtype: DType,
    shape: Vec<usize>,
}

impl Writer {
    /// Starts a `.npy` file, which does not record the entry's name.
    pub fn npy(path: &Path, entry: &Entry) -> Result<Self> {
        let entries = std::slice::from_ref(entry);
        let data_bytes = measure(path, entries)?;
        let Some(dtype) = entry.element.dtype() else {
            return Err(Error::invalid(path, format!("a .npy file cannot hold {}", entry.element)));
        };
        Self::start(path, &npy::header(dtype, &entry.shape), entries, &[0], data_bytes)
    }

    /// Starts a `.safetensors` file.
    pub fn safetensors(path: &Path, entries: &[Entry], metadata: &Metadata) -> Result<Self> {
        let data_bytes = measure(path, entries)?;
        let mut taken = HashSet::from([safetensors::METADATA_KEY]);
        if let Some(entry) = entries.iter().find(|entry| !taken.insert(&entry.name)) {
            return Err(Error::invalid(path, format!("the name {:?} is taken", entry.name)));
        }
        let (header, starts) = safetensors::header(entries, metadata)
            .map_err(|cause| Error::write(path, cause.into()))?;
        if header.len() as u64 - 8 > MAX_JSON_HEADER {
            return Err(Error::invalid(
                path,
                format!("its header would pass the limit of {MAX_JSON_HEADER} bytes"),
            ));
        }
        Self::start(path, &header, entries, &starts, data_bytes)
    }

    fn start(
        path: &Path,
        header: &[u8],
        entries: &[Entry],
        starts: &[u64],
        data_bytes: u64,
    ) -> Result<Self> {
        let file = AtomicFile::create(path, header.len() as u64 + data_bytes)?;
        file.write_at(0, header)?;
        let place = |(entry, start): (&Entry, &u64)| {
            let (dtype, shape) = storage(&entry.element, &entry.shape, entry.bytes);
            Place { offset: header.len() as u64 + start, dtype, shape }
        };
        let places = entries.iter().zip(starts).map(place).collect();
        Ok(Self { file, path: path.into(), places, data_bytes, written: AtomicU64::new(0) })
    }

    /// Writes a `tile` of the entry with this number, from `elements` in C order and native byte
    /// order. An opaque entry is a row of bytes, as in [`Array::storage`].
    ///
    /// # Panics
    /// If there is no such entry, the tile is outside it, or `elements` is not of the tile's size.
    pub fn write(&self, entry: usize, tile: &Tile, elements: &[u8]) -> Result<()> {
        let Place { offset, dtype, shape } = &self.places[entry];
        let size = dtype.size();
        assert_eq!(elements.len(), tile.elements() * size, "the elements fill exactly the tile");
        let mut elements = Cow::from(elements);
        if cfg!(target_endian = "big") {
            swap_bytes(elements.to_mut(), size);
        }
        let (run_len, runs) = tile.runs(shape);
        for (run, first) in runs.enumerate() {
            let part = &elements[run * run_len * size..][..run_len * size];
            self.file.write_at(offset + first * size as u64, part)?;
        }
        self.written.fetch_add(elements.len() as u64, Ordering::Relaxed);
        Ok(())
    }

    /// Puts the file in its place. Every element must have been written once.
    pub fn commit(self) -> Result<()> {
        let (written, expected) = (self.written.into_inner(), self.data_bytes);
        if written != expected {
            return Err(Error::invalid(
                &self.path,
                format!("{written} of {expected} bytes were written"),
            ));
        }
        self.file.commit()
    }
}

/// The size of all the entries, which leaves room in a file offset for a header.
fn measure(path: &Path, entries: &[Entry]) -> Result<u64> {
    entries.iter().try_fold(0_u64, |total, Entry { name, shape, bytes, .. }| {
        count_elements(shape)
            .map_err(|reason| Error::invalid(path, format!("{name:?} {reason}")))?;
        let total = total.checked_add(*bytes).filter(|&total| total < 1 << 62);
        total.ok_or_else(|| Error::invalid(path, "would be too large for any file"))
    })
}
