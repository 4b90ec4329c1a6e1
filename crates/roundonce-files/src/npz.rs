//! NumPy's `.npz` format: a zip archive of `.npy` files.

use crate::error::first_few;
use crate::npy::OtherTypes;
use crate::source::Source;
use crate::{Array, Checkpoint, Error, InputFile, Metadata, Result, npy};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;
use zip::{CompressionMethod, ZipArchive};

/// An `.npz` file whose arrays have not been checked or unpacked yet.
#[derive(Debug)]
pub struct Archive {
    source: Arc<Source>,
    /// Each array's key and its number in the zip directory.
    members: Vec<(String, usize)>,
}

impl Archive {
    pub(crate) fn read(source: Arc<Source>) -> Result<Self> {
        let zip = directory(&source)?;
        if zip.file_names().any(|name| name.ends_with("data.pkl")) {
            return Err(source.invalid(crate::open::PICKLE));
        }
        let member = |number| {
            let name = zip.name_for_index(number).filter(|name| !name.starts_with("__MACOSX/"))?;
            Some((name.strip_suffix(".npy")?.to_owned(), number))
        };
        let members: Vec<_> = (0..zip.len()).filter_map(member).collect();
        if members.is_empty() {
            return Err(source.invalid("is a zip archive with no .npy arrays in it"));
        }
        Ok(Self { source, members })
    }

    /// The key of each array.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|(key, _)| key.as_str())
    }

    /// The array with this `key`, or without one, the only array.
    pub fn array(&self, key: Option<&str>) -> Result<Array> {
        let (path, keys) = (self.source.path(), first_few(self.keys()));
        let position = match key {
            None if self.members.len() == 1 => Ok(0),
            None => Err(format!("holds {keys}; name one, as in {}:KEY", path.display())),
            Some(key) => self
                .keys()
                .position(|found| found == key)
                .ok_or_else(|| format!("has no array {key:?}; it holds {keys}")),
        };
        let position = position.map_err(|reason| self.source.invalid(reason))?;
        Ok(self.load(&self.members[position..=position], OtherTypes::Refuse)?.remove(0).1)
    }

    /// Every array, under its key. One of strings or of another such type is opaque.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        Checkpoint::new(
            self.load(&self.members, OtherTypes::CarryAsBytes)?,
            Metadata::new(),
            vec![InputFile(self.source.clone())],
        )
        .map_err(|reason| self.source.invalid(reason))
    }

    /// Verifies checksums, and unpacks compressed members into one temporary file: blocks are read
    /// in any order, which a deflate stream cannot serve.
    fn load(
        &self,
        members: &[(String, usize)],
        other_types: OtherTypes,
    ) -> Result<Vec<(Box<str>, Array)>> {
        let no_room = |cause| Error::write(&tempfile::env::temp_dir(), cause);
        let mut zip = directory(&self.source)?;
        let mut unpacked: Option<File> = None;
        let mut places = Vec::new();
        for (key, number) in members {
            let mut member = zip.by_index(*number).map_err(|cause| self.unreadable(key, &cause))?;
            let (len, compressed) =
                (member.size(), member.compression() != CompressionMethod::Stored);
            let start = if compressed {
                let file = match &mut unpacked {
                    Some(file) => file,
                    None => unpacked.insert(tempfile::tempfile().map_err(no_room)?),
                };
                let start = file.stream_position().map_err(no_room)?;
                self.drain(key, &mut member, len, |bytes| file.write_all(bytes).map_err(no_room))?;
                start
            } else {
                self.drain(key, &mut member, len, |_| Ok(()))?;
                member.data_start()
            };
            places.push((key, compressed, start..start + len));
        }
        let unpacked =
            unpacked.map(|file| Source::unpacked(self.source.path(), file)).transpose()?;
        let arrays = places.into_iter().map(|(key, compressed, place)| {
            let source = unpacked.as_ref().filter(|_| compressed).unwrap_or(&self.source);
            let array = npy::read(source, place, &format!("the array {key:?} "), other_types)?;
            Ok((key.as_str().into(), array))
        });
        arrays.collect()
    }

    /// Reads a member to its end, where the checksum is tested, but never far past `len`.
    fn drain(
        &self,
        key: &str,
        member: &mut impl Read,
        len: u64,
        mut keep: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = vec![0; len.clamp(1, 1 << 18) as usize];
        let mut seen = 0;
        loop {
            let count = member.read(&mut buffer).map_err(|cause| self.unreadable(key, &cause))?;
            seen += count as u64;
            match count {
                0 if seen == len => return Ok(()),
                1.. if seen <= len => keep(&buffer[..count])?,
                _ => return Err(self.unreadable(key, &"its size is not the one stated")),
            }
        }
    }

    fn unreadable(&self, key: &str, cause: &dyn std::fmt::Display) -> Error {
        self.source.invalid(format!("the array {key:?} cannot be unpacked: {cause}"))
    }
}

fn directory(source: &Source) -> Result<ZipArchive<io::BufReader<Cursor<'_>>>> {
    ZipArchive::new(io::BufReader::new(Cursor { source, position: 0 }))
        .map_err(|cause| source.invalid(format!("is a truncated or damaged zip archive: {cause}")))
}

/// Sequential reading with a position of its own, since the file is shared.
struct Cursor<'a> {
    source: &'a Source,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.len().saturating_sub(self.position).min(buffer.len() as u64);
        self.source
            .read_at(self.position, &mut buffer[..count as usize])
            .map_err(io::Error::other)?;
        self.position += count;
        Ok(count as usize)
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let position = match to {
            io::SeekFrom::Start(position) => Some(position),
            io::SeekFrom::Current(step) => self.position.checked_add_signed(step),
            io::SeekFrom::End(step) => self.source.len().checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
