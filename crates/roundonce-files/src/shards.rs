//! The index of a checkpoint in several files.

use crate::atomic::folder_of;
use crate::error::first_few;
use crate::locate::stays_inside;
use crate::open::{Format, identify};
use crate::source::Source;
use crate::{Checkpoint, Error, InputFile, MAX_JSON_HEADER, Metadata, Result, safetensors};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::sync::Arc;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

/// Every tensor in the shards that an index names. As in `transformers`, the index does not
/// choose among them, and of two with one name, that of the later shard counts.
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
    let (mut tensors, mut metadata) = (Vec::with_capacity(weight_map.len()), Metadata::new());
    let mut files = vec![InputFile(index.clone())];
    for shard in weight_map.values().collect::<BTreeSet<_>>() {
        let (stored, own_metadata, file) = read_shard(index, shard)?.into_parts();
        files.extend(file);
        tensors.extend(stored);
        for (key, value) in own_metadata {
            metadata.entry(key).or_insert(value);
        }
    }
    let mut seen = HashSet::new();
    let mut is_last = Vec::from_iter(tensors.iter().rev().map(|(name, _)| seen.insert(&**name)));
    let mut missing =
        weight_map.iter().filter(|(name, _)| !seen.contains(name.as_str())).peekable();
    if let Some(&(_, shard)) = missing.peek() {
        let names = first_few(missing.filter(|it| it.1 == shard).map(|it| it.0.as_str()));
        return Err(index.invalid(format!("places {names} in {shard:?}, which has no such tensor")));
    }
    tensors.retain(|_| is_last.pop() == Some(true));
    Checkpoint::new(tensors, metadata, files).map_err(|reason| index.invalid(reason))
}

fn read_shard(index: &Source, name: &str) -> Result<Checkpoint> {
    if !stays_inside(name) {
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
