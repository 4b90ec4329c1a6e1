//! From a name that a user typed to what the file holds.

use crate::atomic::folder_of;
use crate::checkpoint::Setting;
use crate::error::first_few;
use crate::locate::{Library, find_model};
use crate::npy::OtherTypes;
use crate::source::Source;
use crate::{Archive, Array, Checkpoint, Config, Error, Result, npy, safetensors, shards};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) const PICKLE: &str =
    "is a pickle, as PyTorch saves, and is never unpickled; convert it to .safetensors";

/// What a name stands for.
#[derive(Debug)]
pub enum Contents {
    /// A `.npy` file, an `.npz` file of one array, or anything chosen by `:key`.
    Array(Array),
    /// A `.safetensors` file, an index of shards, or a model folder.
    Checkpoint(Checkpoint),
    /// An `.npz` file of several arrays.
    Archive(Archive),
}

/// Opens a file or a model folder, or with `PATH:KEY` one array in it.
///
/// The format is told from the contents. The path is the longest one that exists, so both it and
/// the key may contain colons.
pub fn open(name: impl AsRef<OsStr>) -> Result<Contents> {
    let (path, key) = split_key(name.as_ref());
    let (file, setting) = match path.is_dir() {
        true => in_folder(path).map(|(file, setting)| (file, Some(setting)))?,
        false => (path.into(), None),
    };
    let source = Source::open(&file)?;
    let chosen =
        |array| Contents::Array(Array { key: key.map(|key| Arc::new(key.into())), ..array });
    let mut checkpoint = match identify(&source)? {
        Format::Npy if key.is_some() => return Err(source.invalid("is one array, and has no keys")),
        Format::Npy => {
            return npy::read(&source, 0..source.len(), "", OtherTypes::Refuse)
                .map(Contents::Array);
        }
        Format::Zip => {
            let archive = Archive::read(source)?;
            if key.is_none() && archive.keys().len() > 1 {
                return Ok(Contents::Archive(archive));
            }
            return archive.array(key).map(chosen);
        }
        Format::Safetensors => safetensors::read(&source)?,
        Format::Index => shards::read_index(&source)?,
    };
    checkpoint.setting = setting.unwrap_or_else(|| beside(path));
    let Some(key) = key else { return Ok(Contents::Checkpoint(checkpoint)) };
    checkpoint.get(key).cloned().map(chosen).ok_or_else(|| {
        let names = || checkpoint.tensors().map(|(name, _)| name);
        let advice = match nearest(key, names()) {
            Some(name) => format!("did you mean {name:?}?"),
            None => format!("it holds {}", first_few(names())),
        };
        Error::invalid(path, format!("has no tensor {key:?}; {advice}"))
    })
}

fn in_folder(folder: &Path) -> Result<(PathBuf, Setting)> {
    let config = Config::read(folder)?;
    let mut found = find_model(folder, config.as_ref())?;
    let file = found.remove(0);
    // `save_pretrained` leaves an index behind when it removes the shards.
    let passed_over = found.into_iter().find(|other| open(other).is_ok());
    Ok((file, Setting { folder: Some(folder.into()), config, passed_over }))
}

/// The config beside a file may be anyone's, so a fault in it does not stop the file from opening.
fn beside(file: &Path) -> Setting {
    let describes = |config: &Config| Library::of(file).is_some() || config.names(file);
    let config = Config::read(folder_of(file)).ok().flatten().filter(describes);
    Setting { config, ..Setting::default() }
}

/// The name of which `key` is a misspelling, or all but the leading parts.
fn nearest<'a>(key: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    /// Longer keys are not typed by hand, and the distance takes quadratic time.
    const LONGEST: usize = 256;
    let allowed = if key.len() <= LONGEST { (key.len() / 4).min(3) } else { 0 };
    let distance = |name: &str| match name.strip_suffix(key) {
        Some(start) if start.ends_with('.') => Some(0),
        _ if allowed == 0 || name.len().abs_diff(key.len()) > allowed => None,
        _ => Some(strsim::osa_distance(key, name)).filter(|&distance| distance <= allowed),
    };
    names.filter_map(|name| Some((distance(name)?, name))).min().map(|(_, name)| name)
}

fn split_key(name: &OsStr) -> (&Path, Option<&str>) {
    let whole = Path::new(name);
    if whole.symlink_metadata().is_ok() {
        return (whole, None);
    }
    let bytes = name.as_encoded_bytes();
    let split_at = |colon: usize| {
        // SAFETY: the bytes are those of an `OsStr`, cut just before an ASCII character.
        let path = Path::new(unsafe { OsStr::from_encoded_bytes_unchecked(&bytes[..colon]) });
        let key = std::str::from_utf8(&bytes[colon + 1..]).ok()?;
        path.exists().then_some((path, Some(key)))
    };
    (0..bytes.len())
        .rev()
        .filter(|&at| bytes[at] == b':')
        .find_map(split_at)
        .unwrap_or((whole, None))
}

pub(crate) enum Format {
    Npy,
    Zip,
    Safetensors,
    Index,
}

/// The format, or an error that says what the file is instead.
pub(crate) fn identify(source: &Source) -> Result<Format> {
    let start = source.read_up_to(0, 64)?;
    let text = start.strip_prefix(shards::BYTE_ORDER_MARK).unwrap_or(&start).trim_ascii_start();
    let named =
        |wanted| source.path().extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    let reason = match start.as_slice() {
        [] => "is empty",
        // First, because a header's length can look like any short signature.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => return Ok(Format::Safetensors),
        _ if start.starts_with(npy::MAGIC) => return Ok(Format::Npy),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Format::Zip),
        [0x80, 2..=5, opcode, ..] if *opcode >= b'(' => PICKLE,
        _ if text.starts_with(b"version https://git-lfs") => {
            "is a Git LFS pointer, not the data; fetch that with `git lfs pull`"
        }
        _ if start.starts_with(b"GGUF") => "is a GGUF file; convert it to .safetensors",
        _ if start.starts_with(b"\x89HDF") => "is an HDF5 file; convert it to .safetensors or .npy",
        _ if text.starts_with(b"<!") || text.starts_with(b"<html") => "is a web page, not the data",
        _ if named("safetensors") => return Ok(Format::Safetensors),
        _ if text.starts_with(b"{") || named("json") => return Ok(Format::Index),
        _ => "is not a .npy, .npz or .safetensors file, or an index of shards",
    };
    Err(source.invalid(reason))
}
