//! Shares a reduction among threads, and rounds or hands on its results.

use super::estimating::Estimating;
use super::folding::{DEVICE_LANES, Folding};
use super::partial::Partial;
use super::tile::{Domain, Lanes};
use super::worker::Worker;
use crate::array::RawView;
use crate::array::layout::{Few, Layout};
use crate::device::Place;
use crate::plan::{Extents, Fold};
use crate::runtime::cache::Compiled;
use crate::runtime::elementwise::packed_copy;
use crate::runtime::pool::Threads;
use crate::{Accumulator, DType, Error, Result};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// The results in a tile on a CPU.
const RESULTS: usize = 128;
/// Threads share the terms of a result, rather than the results, from this many terms up.
pub(super) const MANY_TERMS: usize = 1 << 16;
/// They then take whole pieces of this many, which are whole runs of a product too.
const PIECE: usize = 32 * Fold::RUN;

/// The terms of a reduction, or those of one block of it.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) code: &'a Compiled,
    pub(crate) fold: Fold,
    pub(crate) inputs: &'a [&'a RawView],
    pub(crate) scalars: &'a [u64],
    /// One more term of each exact sum, in C order, as the bits of an f64. Only [`reduce`] adds them.
    pub(crate) bias: Option<&'a [u64]>,
    pub(crate) extents: &'a Extents,
    /// How many terms of each result come before these, if their order matters.
    pub(crate) first: usize,
    pub(crate) place: Place,
    pub(crate) threads: Threads,
}

/// Rounds each result into `output`.
///
/// # Safety
///
/// The inputs are readable, have the types that the code takes, and broadcast to the domain. The
/// output is packed on the host, writable, and has an element for each result.
pub(crate) unsafe fn reduce(terms: Terms<'_>, output: &RawView) -> Result<()> {
    let (fold, dtype, results) = (terms.fold, output.dtype(), output.layout.len);
    let count = Layout::c_order(DType::U8, &terms.extents.domain)?.len / results.max(1);
    let finish = |index: usize, partial: &mut Partial| {
        terms.bias.inspect(|bias| partial.add_bias(bias[index]));
        // SAFETY: each index is that of a result, and comes once.
        unsafe { store(output, index, partial.finish(fold, dtype, count)) }
    };
    if count == 0 {
        let mut nothing = Partial::new(fold);
        (0..results).for_each(|index| finish(index, &mut nothing));
    }
    // SAFETY: the caller's promises are passed on.
    unsafe { fold_all(terms, Some(output), finish) }
}

/// An exact sum over all axes, not rounded.
///
/// # Safety
///
/// As for [`each_partial`].
pub(crate) unsafe fn accumulate(terms: Terms<'_>) -> Result<Accumulator> {
    let total = Mutex::new(Accumulator::new());
    let lock = || total.lock().unwrap_or_else(PoisonError::into_inner);
    let take = |_, partial: &mut Partial| {
        if let Partial::Exact(sum) = partial {
            lock().merge(sum);
        }
    };
    // SAFETY: the caller's promises are passed on.
    unsafe { each_partial(terms, take)? };
    lock().count_elements(terms.extents.domain.iter().product::<usize>() as u64);
    Ok(lock().clone())
}

/// Hands each result's index in C order, and its partial, to `take`, which must leave that empty.
/// Without any terms there are no calls.
///
/// # Safety
///
/// The inputs are as for [`reduce`].
pub(in crate::runtime) unsafe fn each_partial(
    terms: Terms<'_>,
    take: impl Fn(usize, &mut Partial) + Sync,
) -> Result<()> {
    // SAFETY: the caller's promises are passed on.
    unsafe { fold_all(terms, None, take) }
}

/// The same, but what an estimate settles goes straight to any `output`.
///
/// # Safety
///
/// As for [`reduce`].
unsafe fn fold_all(
    terms: Terms<'_>,
    output: Option<&RawView>,
    take: impl Fn(usize, &mut Partial) + Sync,
) -> Result<()> {
    let Terms { code, fold, inputs, scalars, bias, extents, first, place, threads } = terms;
    // The count of terms must fit, although no array need be as large.
    if Layout::c_order(DType::U8, &extents.domain)?.len == 0 {
        return Ok(());
    }
    // The address of each of these bytes is a result's index.
    let indices =
        RawView::on_host(std::ptr::null_mut(), Layout::c_order(DType::U8, &extents.kept)?);
    let domain = Domain::new(fold, extents, inputs, &indices, place);
    // A device reads a tile where it lies, which takes long runs and rising addresses. A run of a
    // product that crosses from one dimension to the next is packed on the host.
    let crosses = fold == Fold::Product && domain.reduced.shape.len() > 1;
    let is_unfit =
        |input: &&RawView| input.place != Place::Host && (crosses || !input.layout.contiguous);
    if let Some(at) = inputs.iter().position(is_unfit) {
        // SAFETY: the input is readable, and its copy broadcasts to the same values.
        return unsafe {
            let copy = packed_copy(inputs[at], if crosses { Place::Host } else { place }, threads)?;
            let mut inputs = Few::from_slice(inputs);
            inputs[at] = copy.raw();
            fold_all(Terms { inputs: &inputs, ..terms }, output, take)
        };
    }
    let (results, count) = (domain.kept.len(), domain.reduced.len());
    let across = match place {
        Place::Host => results >= 8 && (count < Fold::RUN || domain.results_are_closer()),
        Place::Device(..) => results > count.min(Fold::RUN),
    };
    let lanes = if across { Lanes::Results } else { Lanes::Terms };
    let threads = if place == Place::Host { threads } else { Threads::ONE };
    let folding =
        Folding { code, fold, scalars, bias, domain: &domain, first, lanes, place, threads };
    let finish = |result, partial: &mut Partial| take(domain.output_index(result), partial);
    // SAFETY: the inputs are readable, and the output has each result.
    unsafe {
        if let Some(output) = output.filter(|_| place == Place::Host) {
            if let Some(estimating) =
                Estimating::new(&folding, output).filter(|_| !folding.shares_terms())
            {
                return estimating.run(&finish);
            } else if folding.settle_wide_rows(output)? {
                return Ok(());
            }
        }
        folding.run(finish)
    }
}

impl Folding<'_> {
    /// Hands each result's position in the kept pass, and its complete partial, to `finish`.
    ///
    /// # Safety
    ///
    /// The domain's inputs are readable.
    unsafe fn run(&self, finish: impl Fn(usize, &mut Partial) + Sync) -> Result<()> {
        let (results, count) = (self.domain.kept.len(), self.domain.reduced.len());
        let cost = self.code.cost().saturating_mul(count);
        let shares_terms = self.shares_terms();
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

    fn shares_terms(&self) -> bool {
        self.domain.reduced.len() >= self.threads.grain.map_or(MANY_TERMS, |grain| 8 * grain)
            && self.domain.kept.len() < 16 * self.width()
    }

    /// The most results in a tile.
    fn width(&self) -> usize {
        match self.lanes {
            Lanes::Results if self.place != Place::Host => DEVICE_LANES,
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
                merged.iter_mut().zip(&mut own).for_each(|(partial, own)| partial.merge(ty, own));
                Ok::<_, Error>(())
            },
        )
    }
}

/// # Safety
///
/// The array is packed on the host, and its element of this index is writable.
pub(crate) unsafe fn store(array: &RawView, index: usize, bits: u64) {
    let (dtype, element) = (array.dtype(), array.first.wrapping_add(index * array.dtype().size()));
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
