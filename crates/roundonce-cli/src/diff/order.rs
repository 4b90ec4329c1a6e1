//! The order of the tensors: as a model computed them, or as people count layers.

use anyhow::{Context, Result, ensure};
use roundonce_files::Checkpoint;
use std::cmp::Ordering;
use std::path::Path;

/// The key of the metadata that Python's `save_outputs` writes.
const KEY: &str = "roundonce.order";

/// The names in the order of execution, if the checkpoint has one.
pub fn of_execution(checkpoint: &Checkpoint, path: &Path) -> Result<Option<Vec<String>>> {
    let Some(text) = checkpoint.metadata().get(KEY) else { return Ok(None) };
    let context = || format!("cannot read {KEY:?} in the metadata of {}", path.display());
    let mut record: serde_json::Value = serde_json::from_str(text).with_context(context)?;
    ensure!(record["version"] == 1, "{}: its version is not 1", context());
    serde_json::from_value(record["names"].take()).map(Some).with_context(context)
}

/// Compares runs of digits as numbers, of any length, and the rest byte by byte.
pub fn natural(left: &str, right: &str) -> Ordering {
    pieces(left).cmp(pieces(right)).then_with(|| left.cmp(right))
}

/// Each piece as what decides its order. Without leading zeros, the longer number is the larger.
fn pieces(name: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
        let digits = &piece[piece.iter().take_while(|&&byte| byte == b'0').count()..];
        if piece[0].is_ascii_digit() { (b'0', digits.len(), digits) } else { (piece[0], 0, piece) }
    })
}
