//! Writing a model folder: shards, their index and the side files.

mod shard_files;
mod side_files;
mod target;
mod work_folder;

pub(crate) use shard_files::StagedFolder;
pub use side_files::SideFiles;

use crate::config::{self, Edits};
use crate::locate::INDEX_SUFFIX;
use crate::writer::{check_names, measure};
use crate::{Entry, Error, MAX_JSON_HEADER, Metadata, Quantisation, Result};
use roundonce_core::DType;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use target::Target;
use work_folder::WorkFolder;

/// The plan of a model folder, which [`Writer::folder`](crate::Writer::folder) carries out.
#[derive(Debug)]
pub struct ModelFolder<'a> {
    target: Target,
    shards: Vec<(String, &'a [Entry])>,
    side_files: &'a SideFiles,
    total_size: u64,
    dtype: Option<DType>,
    untie: bool,
    quantisation: Quantisation,
}

impl<'a> ModelFolder<'a> {
    /// Plans shards of at most `max_shard_size` bytes of tensors, or of one larger tensor.
    ///
    /// Nothing is changed. It fails if replacing what is at `path` would lose anything but an
    /// earlier model and files that are written anew.
    pub fn plan(
        path: &Path,
        entries: &'a [Entry],
        max_shard_size: u64,
        side_files: &'a SideFiles,
    ) -> Result<Self> {
        let total_size = measure(path, entries)?;
        check_names(path, entries)?;
        let (stem, parts) = (side_files.stem(), split(entries, max_shard_size));
        let name = |number: usize| match parts.len() {
            1 => format!("{stem}.safetensors"),
            count => format!("{stem}-{:05}-of-{count:05}.safetensors", number + 1),
        };
        let shards = parts.iter().enumerate().map(|(number, &part)| (name(number), part)).collect();
        let target = Target::new(path, stem, side_files.names().map(PathBuf::from).collect())?;
        target.replaced_files()?;
        let dtype = dominant_float(entries);
        Ok(Self {
            target,
            shards,
            side_files,
            total_size,
            dtype,
            untie: false,
            quantisation: Quantisation::Unchanged,
        })
    }

    /// Has the config say that the head is not the embedding, so that loaders read both.
    pub fn untie_embeddings(&mut self) {
        self.untie = true;
    }

    /// Has the config say this about codes among the weights.
    pub fn describe_quantisation(&mut self, quantisation: Quantisation) {
        self.quantisation = quantisation;
    }

    /// The folder, as it was named.
    pub fn path(&self) -> &Path {
        &self.target.named
    }

    /// Each shard's file name and entries.
    pub fn shards(&self) -> impl ExactSizeIterator<Item = (&str, &[Entry])> {
        self.shards.iter().map(|(name, entries)| (name.as_str(), *entries))
    }

    /// The index's file name, if there are several shards.
    pub fn index(&self) -> Option<String> {
        (self.shards.len() > 1).then(|| format!("{}{INDEX_SUFFIX}", self.side_files.stem()))
    }

    /// The float type of the most elements, which the config is to state.
    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// Starts the folder, with all but its shards.
    pub(crate) fn stage(&self) -> Result<StagedFolder> {
        let staged = StagedFolder::new(WorkFolder::new(self.target.clone())?);
        let weights = &self.index().unwrap_or_else(|| self.shards[0].0.clone());
        self.side_files.copy(
            &staged,
            &Edits {
                dtype: self.dtype,
                weights,
                untie: self.untie,
                quantisation: &self.quantisation,
            },
        )?;
        if let Some(name) = self.index() {
            staged.add_file(name.as_ref(), &self.index_text()?)?;
        }
        Ok(staged)
    }

    fn index_text(&self) -> Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Index<'a> {
            metadata: BTreeMap<&'a str, u64>,
            weight_map: BTreeMap<&'a str, &'a str>,
        }
        let weight_map = self
            .shards()
            .flat_map(|(shard, entries)| entries.iter().map(move |it| (&*it.name, shard)))
            .collect();
        let index = Index { metadata: [("total_size", self.total_size)].into(), weight_map };
        let mut text = serde_json::to_vec_pretty(&index)
            .map_err(|cause| Error::write(self.path(), cause.into()))?;
        text.push(b'\n');
        if text.len() as u64 > MAX_JSON_HEADER {
            let reason = format!("its index would pass the limit of {MAX_JSON_HEADER} bytes");
            return Err(Error::invalid(self.path(), reason));
        }
        Ok(text)
    }
}

/// In order, so that shards are finished one after another.
fn split(entries: &[Entry], limit: u64) -> Vec<&[Entry]> {
    let (mut shards, mut start, mut filled) = (Vec::new(), 0, 0);
    for (position, entry) in entries.iter().enumerate() {
        if filled > 0 && entry.bytes > 0 && filled + entry.bytes > limit {
            shards.push(&entries[start..position]);
            (start, filled) = (position, 0);
        }
        filled += entry.bytes;
    }
    shards.push(&entries[start..]);
    shards
}

/// Of two with as many elements, the wider.
fn dominant_float(entries: &[Entry]) -> Option<DType> {
    let elements = |dtype: DType| {
        let typed = entries.iter().filter(|entry| entry.element.dtype() == Some(dtype));
        typed.map(|entry| entry.bytes).sum::<u64>() / dtype.size() as u64
    };
    let counts = config::FLOATS.iter().map(|&dtype| (elements(dtype), dtype));
    counts.filter(|&(count, _)| count > 0).max_by_key(|&(count, _)| count).map(|(_, dtype)| dtype)
}

/// `transformers` refuses a shard that does not state one of these formats.
pub(crate) fn loadable(metadata: &Metadata) -> Metadata {
    let mut metadata = metadata.clone();
    let format = metadata.entry("format".into()).or_default();
    if !["pt", "tf", "flax", "mlx"].contains(&format.as_str()) {
        *format = "pt".into();
    }
    metadata
}
