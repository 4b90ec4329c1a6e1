//! Array files: `.npy`, `.npz`, `.safetensors` and sharded checkpoints.
//!
//! [`open`] reads headers only. Elements move one [`Block`] at a time, by positioned reads and
//! writes that any number of threads may make at once, so memory does not grow with the file.
//! A [`Writer`]'s output appears whole or not at all.
//!
//! ```
//! use roundonce_core::DType;
//! use roundonce_files::{Contents, Entry, Block, Writer, open};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("x.npy");
//! let writer = Writer::npy(&path, &Entry::new("x", DType::U8, &[2, 2]))?;
//! writer.write(0, &Block::whole(&[2, 2]), &[1, 2, 3, 4])?;
//! writer.commit()?;
//!
//! let Contents::Array(array) = open(&path)? else { panic!("a .npy file holds one array") };
//! let mut column = [0; 2];
//! array.read(&Block::new(vec![0, 1], vec![2, 1]), &mut column)?;
//! assert_eq!(column, [2, 4]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod adapter;
mod array;
mod atomic;
mod checkpoint;
mod config;
mod error;
mod folder;
mod locate;
mod lora;
mod npy;
mod npz;
mod open;
mod runs;
mod safetensors;
mod shards;
mod source;
mod sys;
mod writer;

pub use array::{Array, Element};
pub use atomic::AtomicFile;
pub use checkpoint::{Checkpoint, Metadata, Mismatch};
pub use config::{Config, Quantisation};
pub use error::{Error, Result};
pub use folder::{ModelFolder, SideFiles};
pub use locate::hidden_by;
pub use lora::{Change, Factors, Lora};
pub use npz::Archive;
pub use open::{Contents, open};
pub use roundonce::blocks::{Block, Grid};
pub use source::InputFile;
pub use writer::{Entry, Writer};

/// The most axes that an array may have, as in NumPy.
pub const MAX_AXES: usize = 64;
/// The longest `.npy` header, in bytes.
pub const MAX_NPY_HEADER: u64 = 1 << 20;
/// The longest `.safetensors` header or shard index, in bytes, as in the `safetensors` package.
pub const MAX_JSON_HEADER: u64 = 100_000_000;
