//! A reduction of one block of its terms, unrounded, as bytes that merge with its neighbours'.
//!
//! Version 1 is, with numbers little-endian, `ROSH`, the version, the rank, and 8 bytes for each extent
//! of the block. Unless the block is empty, a [record](Partial::write) of each result follows, in C order.
//! A block need not know where it lies, as merging tells.

use super::partial::Partial;
use super::{Terms, store, tile, with_job};
use crate::array::RawView;
use crate::array::layout::{self, Layout, Shape};
use crate::plan::{Extents, Fold, Reduction};
use crate::{Array, DType, Error, ErrorKind, Result};
use std::sync::{Mutex, PoisonError};

const MAGIC: &[u8] = b"ROSH";
const VERSION: u8 = 1;

/// The shards of one reduction, which is not a product of floats.
pub(crate) struct Shards<'a> {
    pub(crate) reduction: &'a Reduction,
    /// The type of its terms.
    pub(crate) ty: DType,
}

struct Shard<'a> {
    domain: Shape,
    records: &'a [u8],
}

impl Shards<'_> {
    /// Those of a block, which may be empty where the whole may not.
    pub(crate) fn extents(&self, domain: Shape) -> Result<Extents> {
        Layout::c_order(DType::U8, &domain)?;
        Reduction { fold: Fold::Sum, ..self.reduction.clone() }.extents(domain)
    }

    /// # Safety
    ///
    /// As for [`reduce`](super::reduce).
    pub(crate) unsafe fn fold(&self, terms: Terms<'_>) -> Result<Vec<u8>> {
        let mut bytes = header(&terms.extents.domain);
        if terms.extents.domain.contains(&0) {
            return Ok(bytes);
        }
        // The address of each of these bytes is a result's index in C order.
        let layout = Layout::c_order(DType::U8, &terms.extents.kept)?;
        let written = Mutex::new((Vec::new(), vec![0..0; layout.len]));
        let indices = RawView { first: std::ptr::null_mut(), layout, on_device: false };
        let (ty, last) = (self.ty, terms.inputs.len());
        // SAFETY: the caller's promises are passed on, and nothing is stored.
        unsafe {
            with_job(self.reduction.fold, terms, &indices, |job| {
                let kept = &job.domain.kept;
                job.run(|result, partial| {
                    let index = kept.operands[last].at(&tile::index(kept, result)).addr();
                    let (records, places) =
                        &mut *written.lock().unwrap_or_else(PoisonError::into_inner);
                    let start = records.len();
                    partial.write(ty, records);
                    places[index] = start..records.len();
                })
            })?;
        }
        let (records, places) = written.into_inner().unwrap_or_else(PoisonError::into_inner);
        bytes.reserve_exact(records.len());
        places.into_iter().for_each(|place| bytes.extend_from_slice(&records[place]));
        Ok(bytes)
    }

    /// The shard of the blocks joined, in this order, along a reduced axis.
    pub(crate) fn merge(&self, shards: &[&[u8]], axis: usize) -> Result<Vec<u8>> {
        let mut shards = shards.iter().map(|it| Shard::read(it)).collect::<Result<Vec<_>>>()?;
        let Extents { domain, kept, .. } = self.extents(joined(&shards, axis)?)?;
        if kept[axis] != 1 {
            return Err(Error::new(ErrorKind::Shape, format!("axis {axis} is not reduced")));
        }
        let mut bytes = header(&domain);
        shards.retain(|shard| !shard.domain.contains(&0));
        let results: usize = if shards.is_empty() { 0 } else { kept.iter().product() };
        let later = domain.iter().zip(&kept).skip(axis + 1);
        let inner: usize = later.map(|(&all, &kept)| if all == kept { 1 } else { all }).product();
        let mut partial = Partial::new(self.reduction.fold);
        for _ in 0..results {
            let mut start = 0;
            for shard in &mut shards {
                let (own, all) = (shard.domain[axis] * inner, domain[axis] * inner);
                let moved = |at: usize| (at / own).checked_mul(all)?.checked_add(start + at % own);
                partial.read(self.ty, &mut shard.records, moved).ok_or_else(damaged)?;
                start += own;
            }
            partial.write(self.ty, &mut bytes);
        }
        shards.iter().all(|shard| shard.records.is_empty()).then_some(bytes).ok_or_else(damaged)
    }

    /// The results, with an extent of 1 for each reduced axis.
    pub(crate) fn round(&self, shard: &[u8]) -> Result<Array> {
        let Reduction { fold, result: dtype, .. } = *self.reduction;
        let Shard { domain, mut records } = Shard::read(shard)?;
        let terms = Layout::c_order(DType::U8, &domain)?.len;
        // SAFETY: every element is stored below, or the array is dropped unread.
        let array = unsafe { Array::uninitialized(dtype, &self.reduction.extents(domain)?.kept)? };
        let (mut partial, results) = (Partial::new(fold), array.raw().layout.len);
        for index in 0..results {
            if terms > 0 {
                partial.read(self.ty, &mut records, Some).ok_or_else(damaged)?;
            }
            let bits = partial.finish(fold, dtype, terms / results);
            // SAFETY: this is an element of the new array.
            unsafe { store(array.raw().first.add(index * dtype.size()), dtype, bits) };
        }
        records.is_empty().then_some(array).ok_or_else(damaged)
    }
}

impl<'a> Shard<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let Some([version, rank, rest @ ..]) = bytes.strip_prefix(MAGIC) else {
            return Err(damaged());
        };
        if *version != VERSION {
            let message = format!("a partial result has version {version}, not {VERSION}");
            let help = "install the same roundonce on every machine";
            return Err(Error::new(ErrorKind::Value, message).with_help(help));
        }
        let (extents, records) =
            rest.split_at_checked(8 * usize::from(*rank)).ok_or_else(damaged)?;
        let extent = |&bytes| usize::try_from(u64::from_le_bytes(bytes)).map_err(|_| damaged());
        let domain = extents.as_chunks().0.iter().map(extent).collect::<Result<_>>()?;
        Ok(Self { domain, records })
    }
}

fn header(domain: &[usize]) -> Vec<u8> {
    let mut bytes = [MAGIC, &[VERSION, domain.len() as u8]].concat();
    bytes.extend(domain.iter().flat_map(|&extent| (extent as u64).to_le_bytes()));
    bytes
}

fn joined(shards: &[Shard<'_>], axis: usize) -> Result<Shape> {
    let refuse = |message: String| Err(Error::new(ErrorKind::Shape, message));
    let Some(first) = shards.first().map(|it| &it.domain).filter(|it| axis < it.len()) else {
        return refuse(format!("there is no block with an axis {axis}"));
    };
    let mut whole = first.clone();
    for Shard { domain, .. } in &shards[1..] {
        let agrees = |other| other == axis || domain[other] == first[other];
        if domain.len() != first.len() || !(0..first.len()).all(agrees) {
            let [a, b] = [first, domain].map(|shape| layout::display(shape));
            return refuse(format!("blocks of shapes {a} and {b} do not join along axis {axis}"));
        }
        whole[axis] = whole[axis].saturating_add(domain[axis]);
    }
    Ok(whole)
}

fn damaged() -> Error {
    Error::new(ErrorKind::Value, "the bytes of a partial result are cut short or damaged")
}
