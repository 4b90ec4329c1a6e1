//! The shapes of a kernel's stages and results.

use super::Kernel;
use crate::array::RawView;
use crate::array::layout::{self, Shape};
use crate::error::shortened;
use crate::plan::{Extents, Input};
use crate::{Error, ErrorKind, Result};

/// The shape of an input, given those of the arguments and of the earlier stages.
pub(super) fn of<'a>(input: &Input, shapes: &[&'a [usize]], extents: &'a [Extents]) -> &'a [usize] {
    shapes.get(input.arg).copied().unwrap_or_else(|| &extents[input.arg - shapes.len()].result)
}

impl Kernel {
    pub(super) fn extents(&self, shapes: &[&[usize]]) -> Result<Vec<Extents>> {
        let mut extents = Vec::new();
        for stage in &self.0.plan.stages {
            let domain = self.broadcast(stage.inputs.iter(), shapes, &extents)?;
            extents.push(match &stage.reduction {
                Some((reduction, span)) => reduction.extents(domain).map_err(|it| it.at(*span))?,
                None => Extents { kept: domain.clone(), result: domain.clone(), domain },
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
                return Err(match pair.iter().any(|input| input.arg >= shapes.len()) {
                    true => error.with_help("`keepdims=True` keeps a reduced axis in its place"),
                    false => error,
                });
            }
        }
        Ok(shape)
    }

    #[cold]
    fn describe(&self, input: &Input, shape: &[usize]) -> String {
        let shape = layout::display(shape);
        match self.0.args.get(input.arg) {
            Some((name, _)) => format!("`{name}` of shape {shape}"),
            None => format!("`{}` of shape {shape}", shortened(self.0.expr.0.source(input.span))),
        }
    }
}
