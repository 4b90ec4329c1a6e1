//! Model folders, and the index of a checkpoint in several files.

use crate::atomic::folder_of;
use crate::error::first_few;
use crate::open::{Format, PICKLE, identify};
use crate::source::Source;
use crate::{
    Checkpoint, Error, InputFile, MAX_JSON_HEADER, Metadata, Result, adapter, safetensors,
};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

/// The tensors that an index names, and no others.
pub(crate) fn read_index(index: &Arc<Source>) -> Result<Checkpoint> {
    if index.len() > MAX_JSON_HEADER {
        let len = index.len();
        return Err(
            index.invalid(format!("is an index of {len} bytes; the limit is {MAX_JSON_HEADER}"))
        );
    }
    let text = index.read_up_to(0, index.len())?;
    let Index { weight_map } =
        serde_json::from_slice(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text))
            .map_err(|cause| index.invalid(format!("is not an index of shards: {cause}")))?;
    let mut shards = BTreeMap::<_, BTreeSet<_>>::new();
    for (tensor, shard) in weight_map {
        shards.entry(shard).or_default().insert(tensor);
    }
    let (mut tensors, mut metadata) = (Vec::new(), Metadata::new());
    let mut files = vec![InputFile(index.clone())];
    for (shard, mut wanted) in shards {
        let (stored, own_metadata, file) = read_shard(index, &shard)?.into_parts();
        files.extend(file);
        tensors.extend(stored.into_iter().filter(|(name, _)| wanted.remove(&**name)));
        if !wanted.is_empty() {
            let missing = first_few(wanted.iter().map(String::as_str));
            return Err(
                index.invalid(format!("places {missing} in {shard:?}, which has no such tensor"))
            );
        }
        for (key, value) in own_metadata {
            metadata.entry(key).or_insert(value);
        }
    }
    Checkpoint::new(tensors, metadata, files).map_err(|reason| index.invalid(reason))
}

fn read_shard(index: &Source, name: &str) -> Result<Checkpoint> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(name).components().all(stays_inside) {
        return Err(index.invalid(format!("names the shard {name:?}, which is outside its folder")));
    }
    // Beside the index as it was named: in the hub's cache it is a link to another folder.
    let shard = Source::open(&folder_of(index.path()).join(name)).map_err(|error| match error {
        Error::Read { cause, .. } if cause.kind() == io::ErrorKind::NotFound => {
            index.invalid(format!("names the shard {name:?}, which is missing"))
        }
        error => error,
    })?;
    match identify(&shard)? {
        Format::Safetensors => safetensors::read(&shard),
        _ => Err(shard.invalid("is named as a shard, but is not a .safetensors file")),
    }
}

/// The file that stands for the model in `folder`: its index, or else its `.safetensors` file.
pub(crate) fn find_model(folder: &Path) -> Result<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(|cause| Error::read(folder, cause))? {
        let name = entry.map_err(|cause| Error::read(folder, cause))?.file_name();
        let lower_case = name.to_string_lossy().to_lowercase();
        // Such as the `._model.safetensors` that macOS leaves on other systems' disks.
        if !lower_case.starts_with('.') {
            names.push((lower_case, name));
        }
    }
    names.sort();
    for suffix in [".safetensors.index.json", ".safetensors"] {
        let found: Vec<_> = names.iter().filter(|(name, _)| name.ends_with(suffix)).collect();
        let usual = found.iter().find(|(name, _)| name.strip_suffix(suffix) == Some("model"));
        let listed = || first_few(found.iter().filter_map(|(_, name)| name.to_str()));
        let reason = match (usual, found.as_slice()) {
            (_, []) => continue,
            (None, _) if found.iter().any(|(name, _)| is_shard(name)) => {
                format!("has shards ({}) but no index of them", listed())
            }
            (Some((_, name)), _) | (None, [(_, name)]) => return Ok(folder.join(name)),
            (None, _) => format!("has several checkpoints ({}); name one", listed()),
        };
        return Err(Error::invalid(folder, reason));
    }
    let is_pickle = |name: &str| name.starts_with("pytorch_model") && name.ends_with(".bin");
    Err(match names.iter().find(|(name, _)| is_pickle(name)) {
        Some((_, name)) => Error::invalid(&folder.join(name), PICKLE),
        None if folder.join(adapter::CONFIG).exists() => Error::invalid(folder, adapter::REASON),
        None if folder.join("snapshots").is_dir() => Error::invalid(
            folder,
            "is a model's place in the hub's cache; name one of the folders in its `snapshots`",
        ),
        None => Error::invalid(folder, "is a folder with no .safetensors file or index in it"),
    })
}

/// Whether `name` is like `model-00001-of-00003.safetensors`.
fn is_shard(name: &str) -> bool {
    let count = name.strip_suffix(".safetensors").and_then(|stem| stem.rsplit_once("-of-"));
    count.is_some_and(|(_, count)| count.parse::<u32>().is_ok_and(|count| count > 1))
}
