//! Running the stages of an expression with reductions, whole or in [bands](super::bands).

use super::bands::{Band, Bands};
use super::reduce::{Terms, reduce};
use super::{Compiled, Few, Threads, execute};
use crate::array::RawView;
use crate::plan::{Extents, Input, Plan, Stage};
use crate::{Array, Result};
use std::sync::Arc;

/// One call of a plan that has stages.
pub(crate) struct Staged<'a> {
    pub(crate) plan: &'a Plan,
    /// The code of each stage, and last that of the results.
    pub(crate) code: &'a [Arc<Compiled>],
    pub(crate) scalars: &'a [u64],
    pub(crate) threads: Threads,
}

/// The arrays of a call.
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
        let Some(bands) = Bands::new(self.plan, arrays, self.threads).filter(|_| !on_gpu) else {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.run_part(arrays, None, on_gpu) };
        };
        let cost =
            self.code.iter().map(|code| code.cost()).sum::<usize>().saturating_mul(bands.elements);
        self.threads.split_items(bands.count(), cost, |mut part| {
            // SAFETY: a band of the outputs depends only on that band of what overlaps them.
            part.try_for_each(|band| unsafe {
                self.run_part(arrays, Some(&bands.band(band)), false)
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
    unsafe fn run_part(&self, arrays: &Arrays, band: Option<&Band>, on_gpu: bool) -> Result<()> {
        let (scalars, threads) = (self.scalars, band.map_or(self.threads, |_| Threads::ONE));
        let part =
            |view: &RawView, rank| band.map_or_else(|| Ok(view.clone()), |it| it.view(view, rank));
        let inputs = |stage: &Stage, rank, stored: &[Option<Stored>]| -> Result<Few<RawView>> {
            let view = |input: &Input| match input.arg.checked_sub(arrays.args.len()) {
                None => part(arrays.args[input.arg].as_ref().expect("a stage reads it"), rank),
                Some(index) => Ok(stored[index].as_ref().expect("a stage reads it").raw().clone()),
            };
            stage.inputs.iter().map(view).collect()
        };

        let mut stored = Vec::with_capacity(arrays.extents.len());
        for ((stage, code), whole) in self.plan.stages.iter().zip(self.code).zip(&arrays.extents) {
            let extents = &band.map_or_else(|| whole.clone(), |band| band.extents(whole));
            let views = inputs(stage, whole.domain.len(), &stored)?;
            let terms =
                Terms { code, inputs: &Few::from_iter(&views), scalars, extents, on_gpu, threads };
            // SAFETY: the inputs are the stage's, and what is stored is new.
            let result = unsafe { run_stage(stage, terms)? };
            stage.frees.iter().for_each(|&index| stored[index] = None);
            stored.push(Some(result));
        }
        let rank = arrays.outputs[0].layout.shape.len();
        let views = inputs(&self.plan.last, rank, &stored)?;
        let outputs = arrays.outputs.iter().map(|it| part(it, rank)).collect::<Result<Few<_>>>()?;
        let (inputs, outputs) = (Few::from_iter(&views), Few::from_iter(&outputs));
        // SAFETY: the caller vouches for the outputs.
        unsafe { execute(&self.code[stored.len()], threads, &inputs, &outputs, scalars) }
    }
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
