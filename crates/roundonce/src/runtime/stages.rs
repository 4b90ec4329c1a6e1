//! Running the stages of an expression with reductions.
//!
//! Where every stage keeps the leading axes, as in a softmax over rows, all of them run on one band
//! of rows before the next, which so stays in the cache. Threads then share the bands.

use super::pass::locate;
use super::reduce::{Terms, reduce};
use super::{Compiled, Few, Threads, execute, is_clobbered};
use crate::array::RawView;
use crate::array::layout::{Layout, Shape, Strides};
use crate::plan::{Extents, Plan, Stage};
use crate::{Array, Result};
use std::sync::Arc;

/// The elements of a band: a few arrays of this many fit the second-level cache.
const BAND: usize = 1 << 14;

/// One call of a plan that has stages.
pub(crate) struct Staged<'a> {
    pub(crate) plan: &'a Plan,
    /// The code of each stage, and last that of the results.
    pub(crate) code: &'a [Arc<Compiled>],
    pub(crate) scalars: &'a [u64],
    pub(crate) threads: Threads,
}

/// The arrays of a call, or of one band of it.
pub(crate) struct Arrays {
    /// For each argument, the array if a stage reads it.
    pub(crate) args: Vec<Option<RawView>>,
    pub(crate) extents: Vec<Extents>,
    pub(crate) outputs: Few<RawView>,
}

// SAFETY: it only holds addresses, and threads go through them for disjoint bands of the outputs.
unsafe impl Sync for Arrays {}

/// What a stage leaves for later ones.
enum Stored {
    Host(Array),
    #[cfg(feature = "cuda")]
    Device(crate::DeviceArray),
}

impl Stored {
    fn raw(&self) -> &RawView {
        match self {
            Self::Host(array) => array.raw(),
            #[cfg(feature = "cuda")]
            Self::Device(array) => array.raw(),
        }
    }
}

impl Staged<'_> {
    /// # Safety
    ///
    /// As for [`execute`], with the shapes that the extents were worked out from.
    pub(crate) unsafe fn run(&self, arrays: &Arrays) -> Result<()> {
        let on_gpu = self.is_on_gpu(arrays)?;
        let Some(bands) = Bands::new(arrays, self.threads).filter(|_| !on_gpu) else {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.run_whole(arrays, on_gpu, self.threads) };
        };
        let cost = self.code.iter().map(|code| code.cost()).sum::<usize>() * bands.elements;
        self.threads.split_items(bands.grid.iter().product(), cost, |mut part| {
            // SAFETY: a band of the outputs depends only on that band of what overlaps them.
            part.try_for_each(|band| unsafe {
                self.run_whole(&bands.cut(arrays, band)?, false, Threads::ONE)
            })
        })
    }

    pub(crate) fn is_on_gpu(&self, #[allow(unused_variables)] arrays: &Arrays) -> Result<bool> {
        #[cfg(feature = "cuda")]
        return self.code[0].routines.must_run(
            &Few::from_iter(arrays.args.iter().flatten()),
            &Few::from_iter(&arrays.outputs),
        );
        #[cfg(not(feature = "cuda"))]
        Ok(false)
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn run_whole(&self, arrays: &Arrays, on_gpu: bool, threads: Threads) -> Result<()> {
        let (mut stored, scalars) = (Vec::with_capacity(arrays.extents.len()), self.scalars);
        for ((stage, code), extents) in self.plan.stages.iter().zip(self.code).zip(&arrays.extents)
        {
            let inputs = inputs(stage, arrays, &stored);
            let terms = Terms { code, inputs: &inputs, scalars, extents, on_gpu, threads };
            // SAFETY: the inputs are the stage's, and what is stored is new.
            let result = unsafe { run_stage(stage, terms)? };
            drop(inputs);
            stored.push(result);
        }
        let (code, outputs) = (&self.code[stored.len()], Few::from_iter(&arrays.outputs));
        // SAFETY: the caller vouches for the outputs.
        unsafe {
            execute(code, threads, &inputs(&self.plan.last, arrays, &stored), &outputs, scalars)
        }
    }
}

fn inputs<'a>(stage: &Stage, arrays: &'a Arrays, stored: &'a [Stored]) -> Few<&'a RawView> {
    let source = |arg: usize| match arrays.args.get(arg) {
        Some(view) => view.as_ref().expect("the stage reads it"),
        None => stored[arg - arrays.args.len()].raw(),
    };
    stage.inputs.iter().map(|input| source(input.arg)).collect()
}

/// # Safety
///
/// As for [`reduce`].
unsafe fn run_stage(stage: &Stage, terms: Terms<'_>) -> Result<Stored> {
    let (dtype, shape) = (stage.dtype(), &terms.extents.result);
    // SAFETY: the caller's promises are passed on. A new array is written whole, or dropped unread.
    unsafe {
        let stored = match (&stage.reduction, terms.on_gpu) {
            #[cfg(feature = "cuda")]
            (Some((reduction, _)), true) => {
                return crate::DeviceArray::upload(reduce(reduction, terms)?.view())
                    .map(Stored::Device);
            }
            (Some((reduction, _)), _) => return reduce(reduction, terms).map(Stored::Host),
            #[cfg(feature = "cuda")]
            (None, true) => Stored::Device(crate::DeviceArray::uninitialized(dtype, shape)?),
            (None, _) => Stored::Host(Array::uninitialized(dtype, shape)?),
        };
        execute(terms.code, terms.threads, terms.inputs, &[stored.raw()], terms.scalars)?;
        Ok(stored)
    }
}

/// A band has one index of each outer axis, and some rows of the last axis of the grid.
struct Bands {
    grid: Shape,
    rows: usize,
    elements: usize,
}

impl Bands {
    fn new(Arrays { args, extents, outputs }: &Arrays, threads: Threads) -> Option<Self> {
        let (shape, all) = (&outputs[0].layout.shape, Few::from_iter(outputs));
        let alike = outputs.iter().all(|output| output.layout.shape == *shape)
            && extents
                .iter()
                .all(|it| [&it.domain, &it.result].iter().all(|it| it.len() == shape.len()));
        if !alike || shape.contains(&0) || args.iter().flatten().any(|arg| is_clobbered(arg, &all))
        {
            return None;
        }
        let is_kept = |&axis: &usize| {
            extents.iter().all(|it| it.domain[axis] == shape[axis] && it.kept[axis] == shape[axis])
        };
        let leading = (0..shape.len()).take_while(is_kept).count();
        let within = |axis: usize| {
            let size = |shape: &Shape| {
                shape[axis + 1..].iter().fold(1, |n: usize, &m| n.saturating_mul(m))
            };
            extents.iter().map(|it| size(&it.domain)).fold(size(shape), usize::max)
        };
        let band = threads.grain.unwrap_or(BAND);
        let axis = (0..leading).find(|&axis| within(axis) <= band).or(leading.checked_sub(1))?;
        let rows = (band / within(axis)).max(1);
        let mut grid = Shape::from_slice(&shape[..=axis]);
        grid[axis] = grid[axis].div_ceil(rows);
        // A row that outgrows the cache anyway is better shared among the threads.
        let pays = grid.iter().product::<usize>() > 1 && within(axis) <= 16 * BAND;
        pays.then(|| Self { grid, rows, elements: rows * within(axis) })
    }

    fn cut(&self, arrays: &Arrays, band: usize) -> Result<Arrays> {
        let (shape, axis) = (&arrays.outputs[0].layout.shape, self.grid.len() - 1);
        let mut start = Shape::from_elem(0, self.grid.len());
        locate(&self.grid, band, &mut start);
        start[axis] *= self.rows;
        let rows = self.rows.min(shape[axis] - start[axis]);

        let narrowed = |whole: &[usize]| -> Shape {
            // The axes that an array lacks are its leading ones.
            let missing = shape.len() - whole.len();
            let extent = |(own, &extent): (usize, &usize)| match (own + missing).cmp(&axis) {
                std::cmp::Ordering::Less => 1,
                std::cmp::Ordering::Equal => extent.min(rows),
                std::cmp::Ordering::Greater => extent,
            };
            whole.iter().enumerate().map(extent).collect()
        };
        let view = |RawView { first, layout, .. }: &RawView| {
            let strides = (0..=axis).map(|axis| layout.broadcast_stride(shape.len(), axis));
            let offsets: Strides =
                strides.zip(&start).map(|(stride, &i)| stride * i as isize).collect();
            let layout = Layout::strided(layout.dtype, &narrowed(&layout.shape), &layout.strides)?;
            Ok(RawView {
                first: first.wrapping_offset(offsets.iter().sum()),
                layout,
                on_device: false,
            })
        };
        let extents = |Extents { domain, kept, result }: &Extents| {
            let [domain, kept, result] = [domain, kept, result].map(|shape| narrowed(shape));
            Extents { domain, kept, result }
        };
        Ok(Arrays {
            args: arrays
                .args
                .iter()
                .map(|arg| arg.as_ref().map(view).transpose())
                .collect::<Result<_>>()?,
            extents: arrays.extents.iter().map(extents).collect(),
            outputs: arrays.outputs.iter().map(view).collect::<Result<_>>()?,
        })
    }
}
