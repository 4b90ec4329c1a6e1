//! Calls of a kernel that has reductions.

mod blocks;

pub use blocks::Stage;

use super::Kernel;
use crate::array::RawView;
use crate::runtime::{self, Arrays, Few, Staged, Terms};
use crate::{Accumulator, Arg, Result};

impl Kernel {
    /// # Safety
    ///
    /// As for [`call`](Self::call).
    pub(super) unsafe fn call_staged(&self, args: &[Arg<'_>], outputs: &[&RawView]) -> Result<()> {
        let arrays = self.arrays(args, outputs)?;
        let shapes = shapes(&arrays.args);
        for input in &self.0.plan.last.inputs {
            self.check_fits(input, super::shapes::of(input, &shapes, &arrays.extents), outputs)?;
        }
        // SAFETY: the views vouch for their memory, and types and shapes were checked above.
        unsafe { self.staged(&self.scalars(args, None)?).run(&arrays) }
    }

    /// The exact sum that is the kernel's first stage, before it is rounded.
    pub(crate) fn accumulate(&self, args: &[Arg<'_>]) -> Result<Accumulator> {
        let (arrays, stage) = (self.arrays(args, &[])?, &self.0.plan.stages[0]);
        let (reduction, _) = stage.reduction.as_ref().expect("the stage is a sum");
        let inputs: Few<_> =
            stage.inputs.iter().flat_map(|input| &arrays.args[input.arg]).collect();
        let terms = Terms {
            code: &self.0.code[0],
            inputs: &inputs,
            scalars: &[],
            extents: &arrays.extents[0],
            on_gpu: self.staged(&[]).is_on_gpu(&arrays)?,
            threads: self.0.threads,
        };
        // SAFETY: the views vouch for their memory, and types and shapes were checked above.
        unsafe { runtime::accumulate(reduction.fold, terms) }
    }

    fn staged<'a>(&'a self, scalars: &'a [u64]) -> Staged<'a> {
        Staged { plan: &self.0.plan, code: &self.0.code, scalars, threads: self.0.threads }
    }

    fn arrays(&self, args: &[Arg<'_>], outputs: &[&RawView]) -> Result<Arrays> {
        let (plan, mut views) = (&self.0.plan, vec![None; args.len()]);
        for input in plan.stages.iter().chain([&plan.last]).flat_map(|stage| &stage.inputs) {
            if let Some(view) = views.get_mut(input.arg) {
                *view = Some(self.array(input.arg, args, outputs)?.clone());
            }
        }
        let extents = self.extents(&shapes(&views))?;
        Ok(Arrays { args: views, extents, outputs: outputs.iter().copied().cloned().collect() })
    }
}

fn shapes(views: &[Option<RawView>]) -> Few<&[usize]> {
    views.iter().map(|view| view.as_ref().map_or(&[][..], |view| &view.layout.shape)).collect()
}
