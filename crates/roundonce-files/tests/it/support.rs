//! Builds files byte by byte, from the formats' specifications.

use roundonce_files::{Array, Block, Checkpoint, Contents, open};
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Asserts that a file of these bytes is refused with a message that holds `reason`.
    #[track_caller]
    pub fn refuses(&self, name: &str, bytes: impl AsRef<[u8]>, reason: &str) {
        refused(self.put(name, bytes), reason);
    }
}

#[track_caller]
pub fn refused(name: impl AsRef<OsStr>, reason: &str) {
    let message = open(name).unwrap_err().to_string();
    assert!(message.contains(reason), "{message:?} lacks {reason:?}");
}

pub fn npy_with_header(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() as u32).to_le_bytes();
    let len = if version == 1 { &len[..2] } else { &len };
    [b"\x93NUMPY", &[version, 0][..], len, header.as_bytes(), data].concat()
}

pub fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let fortran = if fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}  \n");
    npy_with_header(1, &header, data)
}

pub fn safetensors_with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// A file of `(name, dtype, shape, data)`, whose header is not padded.
pub fn safetensors(tensors: &[(&str, &str, &[usize], &[u8])]) -> Vec<u8> {
    let (mut header, mut all) = (r#"{"__metadata__":{"format":"pt"}"#.to_owned(), Vec::new());
    for (name, dtype, shape, data) in tensors {
        let offsets = [all.len(), all.len() + data.len()];
        header += &format!(
            r#","{name}":{{"dtype":"{dtype}","shape":{shape:?},"data_offsets":{offsets:?}}}"#
        );
        all.extend_from_slice(data);
    }
    safetensors_with_header(&(header + "}"), &all)
}

#[track_caller]
pub fn array(name: impl AsRef<OsStr>) -> Array {
    match open(name).unwrap() {
        Contents::Array(array) => array,
        other => panic!("not an array: {other:?}"),
    }
}

#[track_caller]
pub fn checkpoint(name: impl AsRef<OsStr>) -> Checkpoint {
    match open(name).unwrap() {
        Contents::Checkpoint(checkpoint) => checkpoint,
        other => panic!("not a checkpoint: {other:?}"),
    }
}

pub fn try_bytes(array: &Array) -> roundonce_files::Result<Vec<u8>> {
    let mut bytes = vec![0; array.bytes() as usize];
    array.read(&Block::whole(&array.storage().1), &mut bytes).map(|()| bytes)
}

pub fn bytes(array: &Array) -> Vec<u8> {
    try_bytes(array).unwrap()
}
