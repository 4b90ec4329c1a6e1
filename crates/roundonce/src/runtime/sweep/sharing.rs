//! A sweep whose axis is cut into blocks, which may lie on different machines.

use super::reading::Sweeping;
use super::running::{Estimate, MINUS_ZERO};
use crate::array::layout::{Shape, locate, position};
use crate::array::{Block, RawView};
use crate::plan::{Fold, Moments, Reduction, Statistic};
use crate::runtime::reduce::{Partial, Shards};
use crate::{Accumulator, DType, Result};
use roundonce_core::Format;

impl Shards {
    /// The shards of a sweep over groups. Each has the shape of the results and then one more axis,
    /// along which they merge. A sum of floats keeps its count beside it.
    pub(crate) fn of_groups(reduction: &Reduction) -> Self {
        let counted = |statistic: Statistic| {
            Fold::Moments(Moments { statistic, addends: 1, squares: 0, is_counted: true })
        };
        let fold = reduction.fold.statistic().map_or(reduction.fold, counted);
        Self {
            reduction: Reduction {
                fold,
                axes: Some([-1].into()),
                sweep: None,
                ..reduction.clone()
            },
            ty: DType::I64,
        }
    }
}

impl Sweeping<'_> {
    /// Computes all the results into `output`. Prefixes go on from the sums in any `earlier` shard.
    ///
    /// # Safety
    ///
    /// The inputs are readable, and the output is writable on the host and has the results' shape.
    pub(crate) unsafe fn run_all(
        &mut self,
        output: &RawView,
        earlier: Option<(&Shards, &[u8])>,
    ) -> Result<()> {
        let mut read = earlier.map(|(shards, shard)| shards.reader(shard)).transpose()?;
        let bundles = Self::bundles(self.extents, output.shape());
        for bundle in (0..bundles.count()).map(|number| bundles.block(number)) {
            let output = output.block(&bundle);
            let Some(read) = &mut read else {
                // SAFETY: the caller's promises are passed on.
                unsafe { self.run(&bundle, &output)? };
                continue;
            };
            let mut sums = Vec::from_iter(
                (0..self.lines(&bundle).iter().product()).map(|_: usize| Partial::new(self.fold)),
            );
            sums.iter_mut().try_for_each(read)?;
            // SAFETY: as above. The bundles' lines come in C order, as the shard's do.
            unsafe { self.scan(&bundle, &output, sums)? };
        }
        Ok(())
    }

    /// The unrounded sum of each group, as one of [these shards](Shards::of_groups).
    ///
    /// # Safety
    ///
    /// The inputs are readable.
    pub(crate) unsafe fn fold_groups(&mut self, shards: &Shards) -> Result<Vec<u8>> {
        let shape = &self.extents.result;
        let (bundles, mut partial) =
            (Self::bundles(self.extents, shape), Partial::new(shards.reduction.fold));
        shards.collect(&shards.extents([&shape[..], &[1]].concat().into())?, |write| {
            for bundle in (0..bundles.count()).map(|number| bundles.block(number)) {
                let index = |at: usize| {
                    let mut within = Block::whole(&Shape::from_elem(1, shape.len()));
                    locate(&bundle.shape, at, &mut within.start);
                    position(shape, &bundle.inner(within).start)
                };
                if self.is_of_integers() {
                    // SAFETY: the bundle lies within the results.
                    for (at, sum) in unsafe { self.add_up::<u64>(&bundle)? }.into_iter().enumerate()
                    {
                        partial.absorb(DType::I64, &[sum], 0, 0);
                        write(index(at), &mut partial);
                    }
                    continue;
                }
                // SAFETY: as above.
                let sums = unsafe { self.add_up::<Estimate>(&bundle)? };
                let mut finish = |at: usize, exact: Option<&mut Accumulator>| {
                    let Partial::Moments(parts) = &mut partial else {
                        unreachable!("the fold made it")
                    };
                    let Estimate { sum, count } = sums[at];
                    match exact {
                        Some(exact) => parts[0].sum().merge(exact),
                        None => parts[0].add_words(&[sum.hi.0.to_bits()], &[sum.lo.0.to_bits()]),
                    }
                    parts[1].sum().add_terms(Format::F64, [count.to_bits()].into_iter());
                    write(index(at), &mut partial);
                };
                let (exact, doubts): (Vec<_>, Vec<_>) = (0..sums.len())
                    .partition(|&at| sums[at].sum.lost.0.to_bits() & !MINUS_ZERO == 0);
                exact.into_iter().for_each(|at| finish(at, None));
                // SAFETY: as above.
                unsafe { self.add_exactly(&bundle, &doubts, |at, sum| finish(at, Some(sum)))? };
            }
            Ok(())
        })
    }
}
