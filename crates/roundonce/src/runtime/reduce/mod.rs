//! Reductions, over any axes of arrays of any layout.
//!
//! A kernel folds a tile: each of its lanes walks down one column of terms. The lanes are neighbouring
//! terms of one long row, or else neighbouring results. The host merges the lanes' states in integer
//! arithmetic, exactly, so that how the work was cut up cannot show.

mod fixed;
mod kernel;
mod launch;
mod partial;
mod row;
mod shard;
mod tile;
mod worker;

pub(super) use kernel::Loop;
pub(crate) use shard::Shards;

use super::{Compiled, Threads};
use crate::array::RawView;
use crate::array::layout::Layout;
use crate::plan::{Extents, Fold, Reduction};
use crate::{Accumulator, Array, DType, Error, Result};
use partial::Partial;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, PoisonError};
use tile::{Domain, Lanes};
use worker::Worker;

/// The results in a tile on a CPU.
const RESULTS: usize = 128;
/// Threads share the terms of a result, rather than the results, from this many terms up.
const MANY_TERMS: usize = 1 << 16;
/// They then take whole pieces of this many, which are whole runs of a product too.
const PIECE: usize = 32 * Fold::RUN;

/// What the latest exact sums of a map needed. It changes no result.
#[derive(Default)]
pub(super) struct Hints {
    /// How many words the general loop took.
    pressure: AtomicUsize,
    /// A [`row::Guess`].
    guess: AtomicU32,
}

struct Job<'a> {
    code: &'a Compiled,
    fold: Fold,
    scalars: &'a [u64],
    domain: Domain,
    lanes: Lanes,
    on_gpu: bool,
    threads: Threads,
}

/// The arguments of a stage in one call.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) code: &'a Compiled,
    pub(crate) inputs: &'a [&'a RawView],
    pub(crate) scalars: &'a [u64],
    pub(crate) extents: &'a Extents,
    pub(crate) on_gpu: bool,
    pub(crate) threads: Threads,
}

/// The reduced array, on the host.
///
/// # Safety
///
/// The inputs are readable, have the types that the code takes, and broadcast to the domain.
pub(crate) unsafe fn reduce(reduction: &Reduction, terms: Terms<'_>) -> Result<Array> {
    let Reduction { fold, result: dtype, .. } = *reduction;
    // SAFETY: every element is stored below, or the array is dropped unread.
    let array = unsafe { Array::uninitialized(dtype, &terms.extents.result)? };
    let output = RawView { layout: Layout::c_order(dtype, &terms.extents.kept)?, ..*array.raw() };
    if terms.extents.domain.contains(&0) {
        let nothing = Partial::new(fold).finish(fold, dtype, 0);
        for index in 0..output.layout.len {
            // SAFETY: this is an element of the new array.
            unsafe { store(output.first.add(index * dtype.size()), dtype, nothing) };
        }
        return Ok(array);
    }
    // SAFETY: the caller's promises are passed on.
    unsafe {
        with_job(fold, terms, &output, |job| {
            let (kept, count) = (&job.domain.kept, job.domain.reduced.len());
            let last = terms.inputs.len();
            job.run(|result, partial| {
                let element = kept.operands[last].at(&tile::index(kept, result));
                store(element, dtype, partial.finish(fold, dtype, count));
            })
        })?;
    }
    Ok(array)
}

/// An exact sum over all axes, not rounded.
///
/// # Safety
///
/// As for [`reduce`].
pub(crate) unsafe fn accumulate(fold: Fold, terms: Terms<'_>) -> Result<Accumulator> {
    let total = Mutex::new(Accumulator::new());
    let lock = || total.lock().unwrap_or_else(PoisonError::into_inner);
    let count = Layout::c_order(DType::U8, &terms.extents.domain)?.len;
    if count > 0 {
        let layout = Layout::c_order(DType::U8, &terms.extents.kept)?;
        let nowhere = RawView { first: std::ptr::null_mut(), layout, on_device: false };
        let take = |_, partial: &mut Partial| {
            if let Partial::Exact(sum) = partial {
                lock().merge(sum);
            }
        };
        // SAFETY: the caller's promises are passed on, and nothing is stored.
        unsafe { with_job(fold, terms, &nowhere, |job| job.run(take))? };
    }
    lock().count_elements(count as u64);
    Ok(lock().clone())
}

/// # Safety
///
/// As for [`reduce`], and the domain is not empty.
unsafe fn with_job(
    fold: Fold,
    terms: Terms<'_>,
    output: &RawView,
    run: impl FnOnce(&Job<'_>) -> Result<()>,
) -> Result<()> {
    let Terms { code, inputs, scalars, extents, on_gpu, threads } = terms;
    // The count of terms must fit, although no array need be as large.
    Layout::c_order(DType::U8, &extents.domain)?;
    #[cfg(feature = "cuda")]
    if let Some(at) = inputs.iter().position(|it| it.on_device && !it.layout.contiguous) {
        // A tile on the GPU is read where it lies, which takes long runs and rising addresses.
        // SAFETY: the input is readable, and its copy broadcasts to the same values.
        return unsafe {
            let (copy, mut inputs) = (crate::DeviceArray::packed(inputs[at])?, inputs.to_vec());
            inputs[at] = copy.raw();
            with_job(fold, Terms { inputs: &inputs, ..terms }, output, run)
        };
    }
    let domain = Domain::new(fold, extents, inputs, output, on_gpu);
    #[cfg(feature = "cuda")]
    if fold == Fold::Product
        && domain.reduced.shape.len() > 1
        && inputs.iter().any(|it| it.on_device)
    {
        // A run would cross from one dimension to the next, which takes packing on the host.
        let on_host = inputs.iter().filter(|input| input.on_device);
        // SAFETY: the inputs are readable.
        let copies = on_host
            .map(|input| unsafe { super::gpu::download(input) })
            .collect::<Result<Vec<_>>>()?;
        let mut copies = copies.iter().map(Array::raw);
        let inputs =
            inputs.iter().map(|&it| if it.on_device { copies.next().unwrap_or(it) } else { it });
        // SAFETY: the copies have the types and shapes of the inputs.
        return unsafe {
            with_job(fold, Terms { inputs: &Vec::from_iter(inputs), ..terms }, output, run)
        };
    }
    let (results, count) = (domain.kept.len(), domain.reduced.len());
    let across = match on_gpu {
        true => results > count.min(Fold::RUN),
        false => results >= 8 && (count < Fold::RUN || domain.results_are_closer()),
    };
    let lanes = if across { Lanes::Results } else { Lanes::Terms };
    let threads = if on_gpu { Threads::ONE } else { threads };
    run(&Job { code, fold, scalars, domain, lanes, on_gpu, threads })
}

impl Job<'_> {
    /// Hands each result's position in the kept pass, and its complete partial, to `finish`.
    ///
    /// # Safety
    ///
    /// The domain's inputs are readable.
    unsafe fn run(&self, finish: impl Fn(usize, &mut Partial) + Sync) -> Result<()> {
        let (results, count) = (self.domain.kept.len(), self.domain.reduced.len());
        let cost = self.code.cost().saturating_mul(count);
        let shares_terms = count >= self.threads.grain.map_or(MANY_TERMS, |grain| 8 * grain)
            && results < 16 * self.width();
        let in_batches = |results: Range<usize>| {
            let (mut worker, mut partials, mut left) = (Worker::new(self), Vec::new(), results);
            while !left.is_empty() {
                let batch = self.domain.reach(&self.domain.kept, &left).min(self.width());
                partials.resize_with(batch, || Partial::new(self.fold));
                // SAFETY: the batch is within the domain and one reach.
                unsafe {
                    match shares_terms {
                        true => self.share_terms(left.start, &mut partials)?,
                        false => worker.fold(left.start, &mut partials, 0..count)?,
                    }
                }
                (left.start..)
                    .zip(&mut partials)
                    .for_each(|(result, partial)| finish(result, partial));
                left.start += batch;
            }
            Ok(())
        };
        if shares_terms {
            return in_batches(0..results);
        }
        // Parts of whole tiles keep the lanes full.
        let width = self.width();
        self.threads.split_items(results.div_ceil(width), cost.saturating_mul(width), |tiles| {
            in_batches(tiles.start * width..results.min(tiles.end * width))
        })
    }

    /// The most results in a tile.
    fn width(&self) -> usize {
        match self.lanes {
            Lanes::Results if self.on_gpu => launch::GPU_LANES,
            Lanes::Results => RESULTS,
            _ => 1,
        }
    }

    /// # Safety
    ///
    /// As for [`Worker::fold`].
    unsafe fn share_terms(&self, result: usize, partials: &mut [Partial]) -> Result<()> {
        let (count, batch) = (self.domain.reduced.len(), partials.len());
        let piece = if self.threads.grain.is_some() { Fold::RUN } else { PIECE };
        let (ty, merged) = (self.code.map().result_types[0], Mutex::new(partials));
        self.threads.split_items(
            count.div_ceil(piece),
            self.code.cost() * piece * batch,
            |pieces| {
                let mut own = Vec::from_iter((0..batch).map(|_| Partial::new(self.fold)));
                let positions = pieces.start * piece..count.min(pieces.end * piece);
                // SAFETY: the caller's promises are passed on.
                unsafe { Worker::new(self).fold(result, &mut own, positions)? };
                let mut merged = merged.lock().unwrap_or_else(PoisonError::into_inner);
                merged.iter_mut().zip(own).for_each(|(partial, own)| partial.merge(ty, own));
                Ok::<_, Error>(())
            },
        )
    }
}

/// # Safety
///
/// `element` is writable, and of this type.
unsafe fn store(element: *mut u8, dtype: DType, bits: u64) {
    // SAFETY: the caller vouches for the element.
    unsafe {
        match dtype.size() {
            1 => element.write(bits as u8),
            2 => element.cast::<u16>().write_unaligned(bits as u16),
            4 => element.cast::<u32>().write_unaligned(bits as u32),
            _ => element.cast::<u64>().write_unaligned(bits),
        }
    }
}
