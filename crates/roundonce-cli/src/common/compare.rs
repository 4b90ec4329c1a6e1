//! Finds whether stored arrays have the same bits.

use crate::common::stream::Workers;
use anyhow::Result;
use roundonce_files::Array;
use std::sync::atomic::{AtomicU64, Ordering};

/// How two arrays of one type and shape differ.
pub struct Difference {
    /// The bytes that are not the same.
    pub count: u64,
}

/// Whether [`differences`] can take the two.
pub fn comparable(a: &Array, b: &Array) -> bool {
    (a.element(), a.shape(), a.bytes()) == (b.element(), b.shape(), b.bytes())
}

/// The difference within each [`comparable`] pair.
pub fn differences(pairs: &[[&Array; 2]], workers: Workers) -> Result<Vec<Difference>> {
    let passes: Vec<_> =
        pairs.iter().map(|pair| workers.pass(&pair[0].storage().1, pair, &[])).collect();
    let counts: Vec<_> = pairs.iter().map(|_| AtomicU64::new(0)).collect();
    workers.run(&passes, |pair, tile, buffer| {
        let dtype = pairs[pair][0].storage().0;
        let mut parts = buffer.parts(&[tile.elements() * dtype.size(); 2]);
        for (array, part) in pairs[pair].iter().zip(&mut parts) {
            array.read(tile, part)?;
        }
        if parts[0] != parts[1] {
            let count = parts[0].iter().zip(&*parts[1]).filter(|(a, b)| a != b).count();
            counts[pair].fetch_add(count as u64, Ordering::Relaxed);
        }
        Ok(())
    })?;
    Ok(counts.into_iter().map(|count| Difference { count: count.into_inner() }).collect())
}
