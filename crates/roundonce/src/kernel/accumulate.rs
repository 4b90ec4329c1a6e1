//! Adding whole arrays to an accumulator, by the kernels of `sum` and `dot`.

use super::Kernel;
use crate::array::layout::Few;
use crate::graph::{Argument, Builder};
use crate::runtime::{self, Terms};
use crate::{Accumulator, Arg, DType, Options, Result, View};

impl Accumulator {
    /// Adds each element of an array of any type, in vector code and on all processors.
    pub fn add_array<'a>(&mut self, array: impl Into<View<'a>>) -> Result<()> {
        self.add_factors(&[array.into()], &Options::new())
    }

    /// Adds the products of the elements of two arrays that broadcast together, as `dot` does.
    ///
    /// Arrays of different types are promoted first, which can round a 64-bit integer.
    pub fn add_products<'a>(
        &mut self,
        a: impl Into<View<'a>>,
        b: impl Into<View<'a>>,
    ) -> Result<()> {
        self.add_factors(&[a.into(), b.into()], &Options::new())
    }

    /// Adds the elements of one array, or the products of two.
    #[doc(hidden)]
    pub fn add_factors(&mut self, arrays: &[View<'_>], options: &Options) -> Result<()> {
        let types = Few::from_iter(
            ["a", "b"].into_iter().zip(arrays).map(|(name, it)| (name, it.dtype().into())),
        );
        let mut builder = Builder::new();
        let factors =
            types.iter().map(|(name, _)| builder.variable(name)).collect::<Result<Vec<_>>>()?;
        let keywords = [("axis", Argument::None), ("dtype", Argument::DType(DType::F64))];
        let total =
            builder.call(if arrays.len() == 1 { "sum" } else { "dot" }, factors, keywords)?;
        let kernel = Kernel::new(&builder.finish([total])?.into(), &types, options)?;

        let schedule =
            kernel.schedule(&Few::from_iter(arrays.iter().cloned().map(Arg::from)), &[])?;
        let stage = &schedule.plan.stages[0];
        let terms = Terms {
            bias: None,
            code: &schedule.code[0],
            fold: stage.reduction().expect("the stage is a sum").fold,
            inputs: &Few::from_iter(stage.inputs.iter().map(|input| &arrays[input.source].raw)),
            scalars: &[],
            extents: &schedule.extents[0],
            first: 0,
            place: schedule.place,
            threads: schedule.threads,
        };
        // SAFETY: the views vouch for their memory, and the schedule has checked their shapes.
        self.merge(&unsafe { runtime::accumulate(terms)? });
        Ok(())
    }
}
