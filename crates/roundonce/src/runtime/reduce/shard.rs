//! A reduction of one block of its terms, unrounded, as bytes that merge with its neighbours'.
//!
//! Version 1 is, with numbers little-endian, `ROSH`, the version, the rank, and 8 bytes for each extent
//! of the block. Unless the block is empty, a [record](Partial::write) of each result follows, in C order.
//! Only a block of a product need know where it lies. For the others, merging tells.

use super::partial::Partial;
use super::results::{Terms, each_partial, store};
use crate::array::layout::{self, Layout, Shape};
use crate::plan::{Extents, Reduction};
use crate::{Array, DType, Error, ErrorKind, Result};
use std::sync::{Mutex, PoisonError};

const MAGIC: &[u8] = b"ROSH";
const VERSION: u8 = 1;

/// The shards of one reduction.
pub(crate) struct Shards {
    pub(crate) reduction: Reduction,
    /// The type of its terms.
    pub(crate) ty: DType,
}

struct Shard<'a> {
    domain: Shape,
    records: &'a [u8],
}

impl Shards {
    /// Those of a block, which may be empty where the whole may not.
    pub(crate) fn extents(&self, domain: Shape) -> Result<Extents> {
        Reduction { needs_a_term: false, ..self.reduction.clone() }.over_axes(domain)
    }

    /// # Safety
    ///
    /// As for [`reduce`](super::reduce).
    pub(crate) unsafe fn fold(&self, terms: Terms<'_>) -> Result<Vec<u8>> {
        // SAFETY: the caller's promises are passed on.
        self.collect(terms.extents, |write| unsafe { each_partial(terms, write) })
    }

    /// The shard of a block, whose partials `each` hands over with their indices, in any order.
    pub(in crate::runtime) fn collect(
        &self,
        extents: &Extents,
        each: impl FnOnce(&(dyn Fn(usize, &mut Partial) + Sync)) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut bytes = header(&extents.domain);
        if extents.domain.contains(&0) {
            return Ok(bytes);
        }
        let written = Mutex::new((Vec::new(), vec![0..0; layout::size(&extents.kept)]));
        each(&|index, partial| {
            let (records, places) = &mut *written.lock().unwrap_or_else(PoisonError::into_inner);
            let start = records.len();
            partial.write(self.ty, records);
            places[index] = start..records.len();
        })?;
        let (records, places) = written.into_inner().unwrap_or_else(PoisonError::into_inner);
        bytes.reserve_exact(records.len());
        places.into_iter().for_each(|place| bytes.extend_from_slice(&records[place]));
        Ok(bytes)
    }

    /// The shard of the blocks joined, in this order, along a reduced axis or else the last.
    pub(crate) fn merge(&self, shards: &[&[u8]], axis: Option<usize>) -> Result<Vec<u8>> {
        let mut shards = shards.iter().map(|it| Shard::read(it)).collect::<Result<Vec<_>>>()?;
        let axis = axis.or_else(|| shards.first()?.domain.len().checked_sub(1)).unwrap_or(0);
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

    /// What reads the partials of a shard, one after another. An empty block leaves each as it is.
    pub(in crate::runtime) fn reader(
        &self,
        shard: &[u8],
    ) -> Result<impl FnMut(&mut Partial) -> Result<()>> {
        let Shard { domain, mut records } = Shard::read(shard)?;
        Ok(move |partial: &mut Partial| match domain.contains(&0) {
            true => Ok(()),
            false => partial.read(self.ty, &mut records, Some).ok_or_else(damaged),
        })
    }

    /// The results, with an extent of 1 for each reduced axis unless it `drops_axes`.
    pub(crate) fn round(&self, shard: &[u8], drops_axes: bool) -> Result<Array> {
        let Reduction { fold, result: dtype, .. } = self.reduction;
        let Shard { domain, mut records } = Shard::read(shard)?;
        let terms = Layout::c_order(DType::U8, &domain)?.len;
        let Extents { result, .. } =
            Reduction { keepdims: !drops_axes, ..self.reduction.clone() }.over_axes(domain)?;
        // SAFETY: every element is stored below, or the array is dropped unread.
        let array = unsafe { Array::uninitialized(dtype, &result)? };
        let (mut partial, results) = (Partial::new(fold), array.raw().layout.len);
        for index in 0..results {
            if terms > 0 {
                partial.read(self.ty, &mut records, Some).ok_or_else(damaged)?;
            }
            let bits = partial.finish(fold, dtype, terms / results);
            // SAFETY: this is an element of the new array.
            unsafe { store(array.raw(), index, bits) };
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
