//! The shapes of a kernel's stages and results.

use super::Kernel;
use crate::array::RawView;
use crate::array::layout::{self, Few, Shape};
use crate::error::shortened;
use crate::plan::{Extents, Input, Stage};
use crate::{Error, ErrorKind, Number, Result};

/// The shape of an input, given those of the arguments and of the earlier stages.
pub(super) fn of<'a>(input: &Input, shapes: &[&'a [usize]], extents: &'a [Extents]) -> &'a [usize] {
    shapes
        .get(input.source)
        .copied()
        .unwrap_or_else(|| &extents[input.source - shapes.len()].result)
}

/// Whoever writes `dot(matrix, vector)` expects NumPy's product, and not one sum of everything.
fn check_ranks(stage: &Stage, shapes: &[&[usize]], extents: &[Extents]) -> Result<()> {
    let Some(factors) = stage.factors() else { return Ok(()) };
    let [a, b] = factors
        .map(|inputs| inputs.map(|input| of(input, shapes, extents).len()).max().unwrap_or(0));
    if a == b {
        return Ok(());
    }
    let message =
        format!("the operands of `dot` have {a} and {b} dimensions, so it needs an `axis`");
    let help = "`a @ b` is the matrix product, and a tuple of every axis gives one sum";
    Err(Error::new(ErrorKind::Shape, message).with_help(help).at(stage.span))
}

impl Kernel {
    pub(super) fn extents(&self, shapes: &[&[usize]], steps: &[Number]) -> Result<Vec<Extents>> {
        let mut extents = Vec::with_capacity(self.0.plan.stages.len());
        for stage in &self.0.plan.stages {
            if let Some(view) = stage.view() {
                let inputs =
                    Few::from_iter(stage.inputs.iter().map(|input| of(input, shapes, &extents)));
                let (shape, arrangement) =
                    view.arrange(&inputs, steps).map_err(|it| self.in_stage(stage, it))?;
                drop(inputs);
                extents.push(Extents::whole(shape, Some(arrangement)));
                continue;
            }
            if let Some(product) = stage.product() {
                let inputs =
                    Few::from_iter(stage.inputs.iter().map(|input| of(input, shapes, &extents)));
                let contraction =
                    product.contraction(&inputs, steps).map_err(|it| self.in_stage(stage, it))?;
                drop(inputs);
                extents.push(Extents::of_product(contraction));
                continue;
            }
            check_ranks(stage, shapes, &extents)?;
            let domain = self.broadcast(stage.inputs.iter(), shapes, &extents)?;
            extents.push(match stage.reduction() {
                Some(reduction) => {
                    reduction.extents(domain, steps).map_err(|it| it.at(stage.span))?
                }
                None => Extents::whole(domain, None),
            });
        }
        Ok(extents)
    }

    pub(super) fn result_shape(
        &self,
        result: usize,
        shapes: &[&[usize]],
        extents: &[Extents],
    ) -> Result<Shape> {
        let inputs = self.0.plan.last.inputs.iter().filter(|input| input.results.contains(result));
        self.broadcast(inputs, shapes, extents)
    }

    /// Checks that an input broadcasts to each output that depends on it.
    #[inline]
    pub(super) fn check_fits(
        &self,
        input: &Input,
        shape: &[usize],
        outputs: &[&RawView],
    ) -> Result<()> {
        for (index, output) in outputs.iter().enumerate() {
            if input.results.contains(index) && !layout::broadcasts_to(shape, &output.layout.shape)
            {
                let (input_text, target) =
                    (self.describe(input, shape), layout::display(&output.layout.shape));
                let message =
                    format!("{input_text} does not broadcast to the output's shape {target}");
                return Err(Error::new(ErrorKind::Shape, message).at(input.span));
            }
        }
        Ok(())
    }

    fn broadcast<'a>(
        &self,
        inputs: impl Iterator<Item = &'a Input> + Clone,
        shapes: &[&[usize]],
        extents: &[Extents],
    ) -> Result<Shape> {
        let (shape_of, mut shape) = (|input| of(input, shapes, extents), Shape::new());
        for input in inputs.clone() {
            if !layout::broadcast(&mut shape, shape_of(input)) {
                let clashes =
                    |other: &&'a Input| !layout::compatible(shape_of(other), shape_of(input));
                let pair = [inputs.clone().find(clashes).unwrap_or(input), input];
                let [first, second] = pair.map(|input| self.describe(input, shape_of(input)));
                let message = format!("{first} and {second} do not broadcast together");
                let error = Error::new(ErrorKind::Shape, message).at(input.span);
                let is_reduced = |input: &Input| {
                    input
                        .source
                        .checked_sub(shapes.len())
                        .is_some_and(|it| self.0.plan.stages[it].reduction().is_some())
                };
                return Err(match pair.into_iter().any(is_reduced) {
                    true => error.with_help("`keepdims=True` keeps a reduced axis in its place"),
                    false => error,
                });
            }
        }
        Ok(shape)
    }

    /// Says which view or product an error is about, since not every caller shows its place.
    #[cold]
    pub(super) fn in_stage(&self, stage: &Stage, error: Error) -> Error {
        error.within(self.0.graph.source(stage.span)).at(stage.span)
    }

    #[cold]
    fn describe(&self, input: &Input, shape: &[usize]) -> String {
        let shape = layout::display(shape);
        match self.0.args.get(input.source) {
            Some((name, _)) => format!("`{name}` of shape {shape}"),
            None => format!("`{}` of shape {shape}", shortened(self.0.graph.source(input.span))),
        }
    }
}
