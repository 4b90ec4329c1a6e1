//! One stage of a kernel on one block of its inputs, for a scheduler that holds arrays in pieces.

use super::Kernel;
use crate::array::RawView;
use crate::array::layout::{self, Shape};
use crate::plan::{self, Extents, Fold};
use crate::runtime::{self, Arrays, Few, Shards, Terms, Threads};
use crate::{Arg, Array, DType, Error, ErrorKind, Result, View, ViewMut};

/// A map or a reduction, of the kernel's arguments and of the results of earlier stages.
pub struct Stage {
    kernel: Kernel,
    index: usize,
    scalars: Few<u64>,
    threads: Threads,
}

impl Stage {
    /// How many the kernel has. The last is a map that gives the kernel's results, and each other
    /// has one result.
    pub fn count(kernel: &Kernel) -> usize {
        kernel.0.code.len()
    }

    /// A stage of a call with these arguments, of which only the numbers are read. `threads` takes
    /// the place of the kernel's own limit.
    pub fn new(kernel: &Kernel, index: usize, args: &[Arg<'_>], threads: usize) -> Result<Self> {
        if index >= Self::count(kernel) {
            return Err(Error::new(ErrorKind::Value, format!("the kernel has no stage {index}")));
        }
        kernel.check_count(args.len())?;
        let threads = Threads { limit: threads.min(runtime::MAX_THREADS), ..kernel.0.threads };
        Ok(Self { kernel: kernel.clone(), index, scalars: kernel.scalars(args, None)?, threads })
    }

    /// Where each input comes from. The results of stages count on after the arguments.
    pub fn sources(&self) -> Vec<usize> {
        self.plan().inputs.iter().map(|input| input.arg).collect()
    }

    /// For each result of its map, the inputs that it depends on.
    pub fn dependencies(&self) -> Vec<Vec<usize>> {
        let plan::Stage { inputs, map, .. } = self.plan();
        let of = |result| (0..inputs.len()).filter(move |&it| inputs[it].results.contains(result));
        (0..map.results.len()).map(|result| of(result).collect()).collect()
    }

    /// The type of each result of its map, which for a reduction are its terms.
    pub fn map_types(&self) -> &[DType] {
        &self.plan().map.result_types
    }

    /// The shape that the inputs broadcast to.
    pub fn shape(&self, inputs: &[View<'_>]) -> Result<Vec<usize>> {
        self.domain(inputs).map(Shape::into_vec)
    }

    /// Whether it is a reduction, and not a map.
    pub fn reduces(&self) -> bool {
        self.plan().reduction.is_some()
    }

    /// The axes that it reduces, in order, if its terms have this rank.
    pub fn reduced_axes(&self, rank: usize) -> Result<Vec<usize>> {
        let kept = self.reduction()?.extents(Shape::from_elem(2, rank))?.kept;
        Ok((0..rank).filter(|&axis| kept[axis] == 1).collect())
    }

    /// Whether later stages see its reduced axes. Its results here always have them.
    pub fn keeps_axes(&self) -> bool {
        self.plan().reduction.as_ref().is_none_or(|(reduction, _)| reduction.keepdims)
    }

    /// Whether it is a product of floats, whose fixed order does not let blocks merge.
    pub fn is_product(&self) -> bool {
        self.plan().reduction.as_ref().is_some_and(|(it, _)| it.fold == Fold::Product)
    }

    /// Computes the results of its map that have an output. Each has the [shape](Self::shape) of all
    /// the inputs, so a single value should stand in for an input that none of them depends on.
    pub fn map(&self, inputs: &[View<'_>], outputs: &mut [Option<ViewMut<'_>>]) -> Result<()> {
        let (domain, types) = (self.domain(inputs)?, self.map_types());
        let fits = |(output, &dtype): (&Option<ViewMut<'_>>, _)| {
            output.as_ref().is_none_or(|it| it.dtype() == dtype && *it.shape() == *domain)
        };
        if outputs.len() != types.len() || !outputs.iter().zip(types).all(fits) {
            return Err(Error::new(ErrorKind::Type, "the outputs are not the stage's results"));
        }
        let or_empty = |(output, &dtype): (&Option<ViewMut<'_>>, _)| match output {
            Some(output) => Ok(output.raw.clone()),
            None => ViewMut::from_bytes(&mut [], dtype, &[0]).map(|empty| empty.raw),
        };
        let outputs = outputs.iter().zip(types).map(or_empty).collect::<Result<Few<_>>>()?;
        let (code, outputs) = (&self.kernel.0.code[self.index], Few::from_iter(&outputs));
        // SAFETY: the operands were checked, and each output is borrowed exclusively or is empty.
        unsafe { runtime::execute(code, self.threads, &raw(inputs), &outputs, &self.scalars) }
    }

    /// Reduces a block that spans the reduced axes.
    pub fn reduce(&self, inputs: &[View<'_>]) -> Result<Array> {
        let reduction = self.reduction()?;
        let Extents { domain, kept, .. } = reduction.extents(self.domain(inputs)?)?;
        let extents = Extents { domain, result: kept.clone(), kept };
        // SAFETY: the inputs were checked, and the extents are theirs.
        unsafe { runtime::reduce(reduction, self.terms(&raw(inputs), &extents)?) }
    }

    /// Reduces any block to a shard: its results unrounded, as versioned bytes.
    pub fn fold(&self, inputs: &[View<'_>]) -> Result<Vec<u8>> {
        let shards = self.shards()?;
        let extents = shards.extents(self.domain(inputs)?)?;
        // SAFETY: the inputs were checked, and the extents are theirs.
        unsafe { shards.fold(self.terms(&raw(inputs), &extents)?) }
    }

    /// The shard that the blocks of these would give if joined, in this order, along a reduced axis.
    pub fn merge(&self, shards: &[&[u8]], axis: usize) -> Result<Vec<u8>> {
        self.shards()?.merge(shards, axis)
    }

    /// What [`reduce`](Self::reduce) would give for the block of this shard.
    pub fn round(&self, shard: &[u8]) -> Result<Array> {
        self.shards()?.round(shard)
    }

    fn plan(&self) -> &plan::Stage {
        let plan = &self.kernel.0.plan;
        plan.stages.get(self.index).unwrap_or(&plan.last)
    }

    fn reduction(&self) -> Result<&plan::Reduction> {
        let reduction = self.plan().reduction.as_ref().map(|(reduction, _)| reduction);
        reduction.ok_or_else(|| Error::new(ErrorKind::Value, "the stage is not a reduction"))
    }

    fn shards(&self) -> Result<Shards<'_>> {
        if self.is_product() {
            return Err(Error::new(ErrorKind::Value, "products of blocks cannot be merged"));
        }
        Ok(Shards { reduction: self.reduction()?, ty: self.map_types()[0] })
    }

    fn terms<'a>(&'a self, inputs: &'a [&'a RawView], extents: &'a Extents) -> Result<Terms<'a>> {
        let args = inputs.iter().map(|&input| Some(input.clone())).collect();
        let arrays = Arrays { args, extents: Vec::new(), outputs: Few::new() };
        Ok(Terms {
            code: &self.kernel.0.code[self.index],
            inputs,
            scalars: &self.scalars,
            extents,
            on_gpu: self.kernel.staged(&[]).is_on_gpu(&arrays)?,
            threads: self.threads,
        })
    }

    /// Checks the inputs, and gives the shape that they broadcast to.
    fn domain(&self, inputs: &[View<'_>]) -> Result<Shape> {
        let (types, mut domain) = (&self.plan().map.input_types, Shape::new());
        if inputs.len() != types.len() {
            let message = format!("the stage takes {} input(s), not {}", types.len(), inputs.len());
            return Err(Error::new(ErrorKind::Type, message));
        }
        for (input, &dtype) in inputs.iter().zip(types) {
            if input.dtype() != dtype {
                let message = format!("a block of an array of {dtype} is {}", input.dtype());
                return Err(Error::new(ErrorKind::Type, message));
            }
            if !layout::broadcast(&mut domain, input.shape()) {
                let [a, b] = [&domain, input.shape()].map(layout::display);
                let message = format!("blocks of shapes {a} and {b} do not broadcast together");
                return Err(Error::new(ErrorKind::Shape, message));
            }
        }
        Ok(domain)
    }
}

fn raw<'a>(views: &'a [View<'_>]) -> Few<&'a RawView> {
    views.iter().map(|view| &view.raw).collect()
}
