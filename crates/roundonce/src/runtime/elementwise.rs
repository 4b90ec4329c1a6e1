//! Running a map once for each element of its outputs.

use super::cache::Compiled;
use super::device::{self, OnDevice};
use super::nest::{Nest, Outputs};
use super::pass::Pass;
use super::pool::Threads;
use crate::array::layout::{Few, Shape};
use crate::array::{Allocation, RawView};
use crate::device::Place;
use crate::error::stopped;
use crate::plan::{Map, Node};
use crate::{Backend, DType, Result};
use smallvec::SmallVec;
use std::sync::Arc;

/// Outputs of this many bytes would push their inputs out of the cache before anyone read them,
/// so they are stored past it.
const STREAMING_BYTES: usize = 8 << 20;

/// Only a device fails after it has written.
///
/// # Safety
///
/// The arrays have the number and types that `code` takes. The inputs are readable, and each
/// broadcasts to every output that depends on it. The outputs are writable and disjoint.
#[inline]
pub(crate) unsafe fn execute(
    code: &Compiled,
    threads: Threads,
    inputs: &[&RawView],
    outputs: &[&RawView],
    scalars: &[u64],
) -> Result<()> {
    let layout = &outputs[0].layout;
    let packed = |view: &&RawView| {
        view.layout.contiguous
            && view.place == Place::Host
            && view.layout.shape.iter().eq(&layout.shape)
    };
    let is_simple = layout.len < threads.grain(code.cost())
        && outputs.iter().all(packed)
        && inputs.iter().all(|input| packed(input) && !is_clobbered(input, outputs));
    if let Some(executable) = code.executable().filter(|_| is_simple) {
        return threads.split(0..layout.len, code.cost(), |part| {
            let first = |view: &&RawView| view.first.wrapping_add(part.start * view.dtype().size());
            let mut args = SmallVec::<[_; 16]>::new();
            args.extend(inputs.iter().chain(outputs).map(first).chain(addresses(scalars)));
            // SAFETY: every array is `len` packed elements, of which the parts are disjoint, and an
            // output overlaps an input only exactly.
            unsafe { executable.run(&args, part.len(), false) }.map_err(stopped)
        });
    }
    // SAFETY: the caller's promises are passed on.
    unsafe { execute_strided(code, threads, inputs, outputs, scalars) }
}

fn addresses(words: &[u64]) -> impl Iterator<Item = *mut u8> {
    words.iter().map(|word| std::ptr::from_ref(word).cast::<u8>().cast_mut())
}

/// # Safety
///
/// As for [`execute`].
unsafe fn execute_strided(
    code: &Compiled,
    threads: Threads,
    inputs: &[&RawView],
    outputs: &[&RawView],
    scalars: &[u64],
) -> Result<()> {
    let place = code.place_for(inputs.iter().chain(outputs).map(|view| view.place))?;
    let shapes = distinct_shapes(outputs);
    let overlaps_output = |input: &RawView| outputs.iter().any(|output| input.overlaps(output));
    let mut copies = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        // With several passes, even an input updated exactly in place would be read too late.
        if is_clobbered(input, outputs) || (shapes.len() > 1 && overlaps_output(input)) {
            // SAFETY: the input is readable.
            copies.push((index, unsafe { packed_copy(input, input.place, threads)? }));
        }
    }
    let mut inputs = Few::from_slice(inputs);
    for (index, copy) in &copies {
        inputs[*index] = copy.raw();
    }

    let bytes = |output: &&RawView| output.layout.len * output.layout.dtype.size();
    let known = Outputs {
        are_streamed: outputs.iter().map(bytes).fold(0, usize::saturating_add) >= STREAMING_BYTES,
        are_apart: !inputs.iter().any(|input| overlaps_output(input)),
    };
    for shape in shapes {
        let pass = Pass::new(shape, &inputs, outputs);
        // SAFETY: the scalars are the map's, the ranges of the threads are disjoint, and no input
        // that is still to be read gets overwritten.
        unsafe {
            if place != Place::Host {
                OnDevice { code, scalars, place, threads }.map(&pass)?;
                continue;
            }
            let (all, scalars) = (0..pass.len(), Few::from_iter(addresses(scalars)));
            let table = code.table(&scalars, all.len());
            let nest = Nest::new(code, table.as_deref(), pass, &scalars, known);
            threads.split(all, code.cost(), |part| nest.run(part))?;
        }
    }
    Ok(())
}

/// The shapes of the outputs that are not empty, each once.
pub(super) fn distinct_shapes<'a>(outputs: &[&'a RawView]) -> Few<&'a [usize]> {
    let mut shapes = Few::new();
    for output in outputs.iter().filter(|output| output.layout.len > 0) {
        if !shapes.contains(&output.shape()) {
            shapes.push(output.shape());
        }
    }
    shapes
}

/// Whether storing one position of an output could change another position of `input`.
#[inline]
pub(super) fn is_clobbered(input: &RawView, outputs: &[&RawView]) -> bool {
    outputs.iter().any(|output| input.overlaps(output) && !same_elements(input, output))
}

fn same_elements(input: &RawView, output: &RawView) -> bool {
    let (ours, theirs) = (&input.layout, &output.layout);
    let rank = theirs.shape.len();
    input.first == output.first
        && (ours.dtype.size(), ours.len) == (theirs.dtype.size(), theirs.len)
        && (0..rank)
            .all(|axis| ours.broadcast_stride(rank, axis) == theirs.broadcast_stride(rank, axis))
}

/// A copy that broadcasts to the same values: each axis that only repeats has one element.
///
/// # Safety
///
/// `view` is readable.
pub(super) unsafe fn packed_copy(
    view: &RawView,
    place: Place,
    threads: Threads,
) -> Result<Allocation> {
    let distinct =
        |(&extent, &stride): (&usize, _)| if stride == 0 { extent.min(1) } else { extent };
    let shape: Shape = view.shape().iter().zip(view.strides()).map(distinct).collect();
    let packed = Allocation::temporary(place, view.dtype(), &shape)?;
    // SAFETY: the view is readable, and its copy is new.
    unsafe { copy(&view.with_layout(0, &shape, view.strides()), packed.raw(), threads)? };
    Ok(packed)
}

/// Copies bits between any layouts and places.
///
/// # Safety
///
/// `from` is readable, and broadcasts to `to`, which is writable and lies apart from it.
pub(crate) unsafe fn copy(from: &RawView, to: &RawView, threads: Threads) -> Result<()> {
    // SAFETY: the caller's promises are passed on.
    unsafe {
        if to.layout.len == 0 || device::transfer_packed(from, to, threads)? {
            return Ok(());
        }
        // No native type is as wide as the widest element.
        let word = if to.dtype().size() > 8 { to.dtype().part() } else { to.dtype() };
        (0..to.dtype().size() / word.size()).try_for_each(|at| {
            execute(&*identity(word)?, threads, &[&from.part(at, word)], &[&to.part(at, word)], &[])
        })
    }
}

/// The code that moves the bits of elements of this size.
pub(crate) fn identity(dtype: DType) -> Result<Arc<Compiled>> {
    let word = vec![if dtype.size() == 1 { DType::U8 } else { dtype.unsigned() }];
    let (nodes, results) = (vec![Node::Input(0)], vec![0]);
    let map =
        Map { input_types: word.clone(), result_types: word, nodes, results, ..Map::default() };
    super::cache::compiled(&map.into(), Backend::Auto, true)
}
