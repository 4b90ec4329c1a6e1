//! Running compiled code over arrays of any layout, on any number of threads.

mod bands;
mod cache;
#[cfg(feature = "cuda")]
pub(crate) mod gpu;
mod interrupt;
mod nest;
#[cfg(feature = "cuda")]
mod offload;
mod pass;
mod per_process;
mod pool;
mod reduce;
mod stages;
mod table;
mod transfer;

pub(crate) use cache::{Compiled, INTERPRETER_SLOWDOWN, compiled};
pub use interrupt::interruptible;
pub(crate) use pool::{MAX_THREADS, Threads, available_threads};
pub(crate) use reduce::{Shards, Terms, accumulate, reduce};
pub(crate) use stages::{Arrays, Staged};

use crate::array::RawView;
use crate::array::layout::Shape;
use crate::error::stopped;
use crate::{Array, Result};
use nest::Nest;
use pass::Pass;
use smallvec::SmallVec;

/// One item for each operand, which in most calls needs no allocation.
pub(crate) type Few<T> = SmallVec<[T; 8]>;

/// Outputs of this many bytes would push their inputs out of the cache before anyone read them,
/// so they are stored past it.
const STREAMING_BYTES: usize = 8 << 20;

/// Runs `code` once for each element of the outputs. Only a GPU fails after it has written.
///
/// # Safety
///
/// The operands have the number and types that `code` takes. The inputs are readable, and each
/// broadcasts to every output that depends on it. The outputs are writable and disjoint.
#[inline]
pub(crate) unsafe fn execute(
    code: &Compiled,
    threads: Threads,
    inputs: &[&RawView],
    outputs: &[&RawView],
    scalars: &[u64],
) -> Result<()> {
    let scalars = scalars.iter().map(|bits| std::ptr::from_ref(bits).cast::<u8>().cast_mut());
    let layout = &outputs[0].layout;
    let packed = |view: &&RawView| {
        view.layout.contiguous && !view.on_device && view.layout.shape.iter().eq(&layout.shape)
    };
    let is_simple = layout.len < threads.grain(code.cost())
        && outputs.iter().all(packed)
        && inputs.iter().all(|input| packed(input) && !is_clobbered(input, outputs));
    if is_simple {
        let mut args = SmallVec::<[_; 16]>::new();
        args.extend(inputs.iter().chain(outputs).map(|view| view.first).chain(scalars));
        // SAFETY: every array is `len` packed elements, and an output overlaps an input only exactly.
        return unsafe { code.executable().run(&args, layout.len, false) }.map_err(stopped);
    }
    // SAFETY: the caller's promises are passed on.
    unsafe { execute_strided(code, threads, inputs, outputs, &scalars.collect::<Few<_>>()) }
}

/// # Safety
///
/// As for [`execute`].
unsafe fn execute_strided(
    code: &Compiled,
    threads: Threads,
    inputs: &[&RawView],
    outputs: &[&RawView],
    scalars: &[*mut u8],
) -> Result<()> {
    #[cfg(feature = "cuda")]
    let on_gpu = code.routines.must_run(inputs, outputs)?;
    let mut shapes = Few::<&Shape>::new();
    for output in outputs.iter().filter(|output| output.layout.len > 0) {
        if !shapes.contains(&&output.layout.shape) {
            shapes.push(&output.layout.shape);
        }
    }
    let overlaps_output = |input: &RawView| outputs.iter().any(|output| overlap(input, output));
    let mut copies = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        // With several passes, even an input updated exactly in place would be read too late.
        if is_clobbered(input, outputs) || (shapes.len() > 1 && overlaps_output(input)) {
            // SAFETY: the input is readable.
            copies.push((index, unsafe { packed_copy(input)? }));
        }
    }
    let mut inputs = Few::from_slice(inputs);
    for (index, copy) in &copies {
        inputs[*index] = copy.raw();
    }

    let bytes = |output: &&RawView| output.layout.len * output.layout.dtype.size();
    let streaming = outputs.iter().map(bytes).fold(0, usize::saturating_add) >= STREAMING_BYTES
        && !inputs.iter().any(|input| overlaps_output(input));
    for shape in shapes {
        let pass = Pass::new(shape, &inputs, outputs);
        let all = 0..pass.len();
        #[cfg(feature = "cuda")]
        if on_gpu {
            // SAFETY: no input that is still to be read gets overwritten.
            unsafe { code.routines.run(&pass, scalars, threads, all) }
                .map_err(|stop| gpu::error(stop.error))?;
            continue;
        }
        // SAFETY: `scalars` point to the words that `execute` was given.
        let table =
            code.table.as_ref().and_then(|table| unsafe { table.get(code, scalars, all.len()) });
        let nest = Nest::new(code, table.as_deref(), pass, scalars, streaming);
        // SAFETY: the ranges are disjoint, and no input that is still to be read gets overwritten.
        let on_cpu = |range| threads.split(range, code.cost(), |part| unsafe { nest.run(part) });
        #[cfg(feature = "cuda")]
        if let Some(job) = code.routines.candidate(all.len(), code.cost()) {
            // SAFETY: as above.
            let on_gpu = |range| unsafe { code.routines.run(&nest.pass, scalars, threads, range) };
            job.share(on_cpu, on_gpu)?;
            continue;
        }
        on_cpu(all)?;
    }
    Ok(())
}

/// Whether the address ranges meet. Interleaved arrays count, at the cost of a needless copy.
#[inline]
pub(crate) fn overlap(a: &RawView, b: &RawView) -> bool {
    let same_memory = a.on_device == b.on_device;
    let [a, b] = [a, b].map(|view| {
        let (first, reach) = (view.first.addr(), view.layout.reach());
        first.wrapping_add_signed(reach.start)..first.wrapping_add_signed(reach.end)
    });
    same_memory && a.start.max(b.start) < a.end.min(b.end)
}

/// Whether storing one position of an output could change another position of `input`.
#[inline]
fn is_clobbered(input: &RawView, outputs: &[&RawView]) -> bool {
    outputs.iter().any(|output| overlap(input, output) && !same_elements(input, output))
}

fn same_elements(input: &RawView, output: &RawView) -> bool {
    let (ours, theirs) = (&input.layout, &output.layout);
    let rank = theirs.shape.len();
    input.first == output.first
        && (ours.dtype.size(), ours.len) == (theirs.dtype.size(), theirs.len)
        && (0..rank)
            .all(|axis| ours.broadcast_stride(rank, axis) == theirs.broadcast_stride(rank, axis))
}

/// # Safety
///
/// `view` is readable and not empty.
unsafe fn packed_copy(view: &RawView) -> Result<Array> {
    #[cfg(feature = "cuda")]
    if view.on_device {
        // SAFETY: the view is readable.
        return unsafe { gpu::download(view) };
    }
    let RawView { first, layout, .. } = view;
    let distinct = |(&extent, &stride)| if stride == 0 { 1 } else { extent };
    let shape: Shape = layout.shape.iter().zip(&layout.strides).map(distinct).collect();
    let origin = Shape::from_elem(0, shape.len());
    let walk = transfer::Walk { shape: &shape, start: &origin, count: shape.iter().product() };
    // SAFETY: the walk covers the whole of the copy, and stays within the view.
    unsafe {
        let copy = Array::uninitialized(layout.dtype, &shape)?;
        walk.gather(*first, &layout.strides, layout.dtype.size(), copy.raw().first);
        Ok(copy)
    }
}
