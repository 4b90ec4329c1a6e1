//! Measures how far stored arrays are from each other.

use crate::stream::Workers;
use anyhow::Result;
use roundonce::DType;
use roundonce_files::Array;
use std::sync::{Mutex, PoisonError};

/// How two arrays of one type and shape differ. Opaque arrays are compared byte by byte.
#[derive(Clone, Copy, Default)]
pub struct Difference {
    /// The elements whose bits differ.
    pub count: u64,
    /// Those of them where either is NaN, which have no distance.
    pub nans: u64,
    /// The largest distance: in ulps for floats, with none between the zeros.
    pub distance: u64,
}

/// Whether [`differences`] can take the two.
pub fn comparable(a: &Array, b: &Array) -> bool {
    (a.element(), a.shape(), a.bytes()) == (b.element(), b.shape(), b.bytes())
}

/// The difference within each [`comparable`] pair.
pub fn differences(pairs: &[[&Array; 2]], workers: Workers) -> Result<Vec<Difference>> {
    let passes: Vec<_> =
        pairs.iter().map(|pair| workers.pass(&pair[0].storage().1, pair, &[])).collect();
    let totals = Mutex::new(vec![Difference::default(); pairs.len()]);
    workers.run(&passes, |pair, tile, buffer| {
        let dtype = pairs[pair][0].storage().0;
        let mut parts = buffer.parts(&[tile.elements() * dtype.size(); 2]);
        for (array, part) in pairs[pair].iter().zip(&mut parts) {
            array.read(tile, part)?;
        }
        if parts[0] != parts[1] {
            let found = measure(dtype, parts[0], parts[1]);
            let total = &mut totals.lock().unwrap_or_else(PoisonError::into_inner)[pair];
            total.count += found.count;
            total.nans += found.nans;
            total.distance = total.distance.max(found.distance);
        }
        Ok(())
    })?;
    Ok(totals.into_inner().unwrap_or_else(PoisonError::into_inner))
}

fn measure(dtype: DType, a: &[u8], b: &[u8]) -> Difference {
    // In words of the element's own width and without branches, so that the loop vectorises.
    macro_rules! in_words {
        ($word:ty) => {{
            const SIGN: $word = 1 << (<$word>::BITS - 1);
            let infinity = dtype.format().map_or(<$word>::MAX, |it| it.infinity() as $word);
            let (is_float, bias) = (dtype.is_float(), if dtype.is_signed() { SIGN } else { 0 });
            // Neighbouring values get neighbouring ranks.
            let rank = |bits: $word| match is_float {
                true if bits >= SIGN => bits.wrapping_neg(),
                true => bits | SIGN,
                false => bits ^ bias,
            };
            let (mut count, mut nans, mut distance) = (0_u32, 0_u32, 0);
            for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
                let (a, b) = (<$word>::from_ne_bytes(*a), <$word>::from_ne_bytes(*b));
                let is_nan = (a & !SIGN).max(b & !SIGN) > infinity;
                count += u32::from(a != b);
                nans += u32::from((a != b) & is_nan);
                distance = distance.max(if is_nan { 0 } else { rank(a).abs_diff(rank(b)) });
            }
            Difference { count: count.into(), nans: nans.into(), distance: distance.into() }
        }};
    }
    match dtype.size() {
        1 => in_words!(u8),
        2 => in_words!(u16),
        4 => in_words!(u32),
        _ => in_words!(u64),
    }
}
