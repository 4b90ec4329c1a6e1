//! Finds whether stored arrays have the same bits.

use crate::common::stream::Workers;
use anyhow::Result;
use roundonce_files::Array;
use std::sync::atomic::{AtomicBool, Ordering};

/// Whether [`differ`] can take the two.
pub fn comparable(a: &Array, b: &Array) -> bool {
    (a.element(), a.shape(), a.bytes()) == (b.element(), b.shape(), b.bytes())
}

/// Whether the two arrays of each [`comparable`] pair differ.
pub fn differ(pairs: &[[&Array; 2]], workers: Workers) -> Result<Vec<bool>> {
    let passes: Vec<_> =
        pairs.iter().map(|pair| workers.pass(&pair[0].storage().1, pair)).collect();
    let found: Vec<_> = pairs.iter().map(|_| AtomicBool::new(false)).collect();
    workers.run(&passes, |pair, block, buffer| {
        if found[pair].load(Ordering::Relaxed) {
            return Ok(());
        }
        let dtype = pairs[pair][0].storage().0;
        let mut parts = buffer.parts(&[block.elements() * dtype.size(); 2])?;
        for (array, part) in pairs[pair].iter().zip(&mut parts) {
            array.read(block, part)?;
        }
        found[pair].fetch_or(parts[0] != parts[1], Ordering::Relaxed);
        Ok(())
    })?;
    Ok(found.into_iter().map(AtomicBool::into_inner).collect())
}
