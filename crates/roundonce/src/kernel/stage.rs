//! One stage of a kernel on one block of its inputs, for a scheduler that holds arrays in pieces.

use super::{Inner, Kernel};
use crate::array::layout::{self, Few, Shape};
use crate::array::{Block, RawView};
use crate::plan::{self, Arrangement, Extents, Fold, Map, Sweep};
use crate::runtime::{self, Schedule, Scratch, Shards, Sweeping, Terms, Threads, Value, Worker};
use crate::{Arg, Array, DType, Error, ErrorKind, Number, Result, View, ViewMut};

/// A map, a reduction, a product or a view, of the kernel's arguments and of the results of earlier stages.
pub struct Stage {
    pub(super) kernel: Kernel,
    pub(super) index: usize,
    pub(super) steps: Few<Number>,
    scalars: Few<u64>,
    pub(super) threads: Threads,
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
        if kernel.0.has_parts {
            let message = "complex numbers and FP8 are not computed chunk by chunk";
            return Err(
                Error::new(ErrorKind::Type, message).with_help("give arrays that are in memory")
            );
        }
        let threads = Threads { limit: threads.min(runtime::MAX_THREADS), ..kernel.0.threads };
        Ok(Self {
            kernel: kernel.clone(),
            index,
            steps: kernel.steps(args)?,
            scalars: kernel.scalars(args, None)?,
            threads,
        })
    }

    /// Where each input comes from. The results of stages count on after the arguments.
    pub fn sources(&self) -> Vec<usize> {
        self.plan().inputs.iter().map(|input| input.source).collect()
    }

    /// For each result of its map, the inputs that it depends on.
    pub fn dependencies(&self) -> Vec<Vec<usize>> {
        let (inputs, map) = (&self.plan().inputs, self.own_map());
        let of = |result| (0..inputs.len()).filter(move |&it| inputs[it].results.contains(result));
        (0..map.results.len()).map(|result| of(result).collect()).collect()
    }

    /// The type of each result of its map, which for a reduction are its terms.
    pub fn map_types(&self) -> &[DType] {
        &self.own_map().result_types
    }

    /// The shape that the inputs broadcast to.
    pub fn shape(&self, inputs: &[View<'_>]) -> Result<Vec<usize>> {
        self.domain(inputs).map(Shape::into_vec)
    }

    /// If it is a view, its shape and how to find its elements in inputs of these shapes. The caller
    /// then moves its blocks itself.
    pub fn arrangement(&self, shapes: &[&[usize]]) -> Result<Option<(Vec<usize>, Arrangement)>> {
        let Some(view) = self.plan().view().filter(|_| shapes.len() == self.plan().inputs.len())
        else {
            return Ok(None);
        };
        let arranged =
            view.arrange(shapes, &self.steps).map_err(|it| self.kernel.in_stage(self.plan(), it));
        arranged.map(|(shape, arrangement)| Some((shape.into_vec(), arrangement)))
    }

    /// Whether it is a view.
    pub fn rearranges(&self) -> bool {
        self.plan().view().is_some()
    }

    /// Whether it is a reduction.
    pub fn reduces(&self) -> bool {
        self.plan().reduction().is_some()
    }

    /// The axes that it reduces, in order, if its terms have this rank.
    pub fn reduced_axes(&self, rank: usize) -> Result<Vec<usize>> {
        let kept = self.reduction()?.over_axes(Shape::from_elem(2, rank))?.kept;
        Ok((0..rank).filter(|&axis| kept[axis] == 1).collect())
    }

    /// Whether later stages see its reduced axes. Its results here always have them.
    pub fn keeps_axes(&self) -> bool {
        self.plan().reduction().is_none_or(|reduction| reduction.keepdims)
    }

    /// Whether a block must span the reduced axes, since it has no shard.
    pub fn needs_all_terms(&self) -> bool {
        self.plan().reduction().is_some_and(|it| it.fold.is_quantile())
    }

    /// Whether the terms of a block must follow one another in C order, as those of a product must.
    pub fn needs_consecutive_terms(&self) -> bool {
        self.plan().reduction().is_some_and(|it| it.fold == Fold::Product)
    }

    /// Computes the results of its map that have an output. Each has the [shape](Self::shape) of all
    /// the inputs, so a single value should stand in for an input that none of them depends on.
    pub fn map(&self, inputs: &[View<'_>], outputs: &mut [Option<ViewMut<'_>>]) -> Result<()> {
        let (domain, types) = (self.domain(inputs)?, self.map_types());
        let fits = |(output, &dtype): (&Option<ViewMut<'_>>, _)| {
            output.as_ref().is_none_or(|it| it.dtype() == dtype && *it.shape() == domain[..])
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

    /// The type of its result, unless it is the last.
    pub fn dtype(&self) -> DType {
        self.plan().dtype
    }

    /// If it sums many sets of terms along its one reduced axis, which sets.
    pub fn sweep(&self) -> Result<Option<Sweep<usize>>> {
        let Some(reduction) = self.plan().reduction().filter(|it| it.sweep.is_some()) else {
            return Ok(None);
        };
        let lone = plan::Reduction { axes: Some([0].into()), ..reduction.clone() };
        Ok(lone.extents(Shape::from_elem(1, 1), &self.steps)?.sweep.map(|it| it.1))
    }

    /// Reduces a block that spans the reduced axes. The sums of prefixes go on from any shard of
    /// the `earlier` blocks.
    pub fn reduce(&self, inputs: &[View<'_>], earlier: Option<&[u8]>) -> Result<Array> {
        let reduction = self.reduction()?;
        let (extents, inputs) =
            (reduction.extents(self.domain(inputs)?, &self.steps)?, raw(inputs));
        if self.needs_all_terms() {
            return self.alone(&inputs, &extents);
        }
        let (terms, shards) = (self.terms(&inputs, &extents, 0)?, self.shards()?);
        // SAFETY: the inputs were checked, and the new array is written whole or dropped unread.
        unsafe {
            let array = Array::uninitialized(reduction.result, &extents.kept)?;
            let earlier = earlier
                .filter(|_| reduction.sweep == Some(Sweep::Prefixes))
                .map(|shard| (&shards, shard));
            match extents.sweep {
                Some(_) => sweeping(terms, |sweeping| sweeping.run_all(array.raw(), earlier))?,
                None => runtime::reduce(terms, array.raw())?,
            }
            Ok(array)
        }
    }

    /// Has the scheduler compute it from inputs that were checked, as if no other stage existed.
    fn alone(&self, inputs: &[&RawView], extents: &Extents) -> Result<Array> {
        let Inner { graph, plan, code, args, .. } = &*self.kernel.0;
        let mut values = Vec::from_iter((0..args.len() + plan.stages.len()).map(|_| Value::Absent));
        let mut all = vec![extents.of_block(&Block::whole(&extents.domain)); plan.stages.len()];
        for (input, &view) in self.plan().inputs.iter().zip(inputs) {
            values[input.source] = Value::Resident(view.clone(), None);
            if let Some(earlier) = input.source.checked_sub(args.len()) {
                all[earlier] = Extents::whole(view.shape().into(), None);
            }
        }
        let place = code[self.index].place_for(inputs.iter().map(|input| input.place))?;
        let (scalars, threads, limit) = (self.scalars.clone(), self.threads, Schedule::BLOCK);
        let schedule = Schedule {
            graph,
            plan,
            code,
            scalars,
            extents: all,
            values,
            place,
            threads,
            limit,
            is_crosswise: false,
        };
        // SAFETY: the inputs are readable, and the new array is written whole or dropped unread.
        unsafe {
            let (array, mut scratch) =
                (Array::uninitialized(self.dtype(), &extents.kept)?, Scratch::default());
            Worker::new(&schedule, &mut scratch, threads).reduce(
                self.index,
                &Block::whole(&extents.kept),
                array.raw(),
            )?;
            Ok(array)
        }
    }

    /// Reduces any block to a shard: its results unrounded, as versioned bytes. If it
    /// [needs consecutive terms](Self::needs_consecutive_terms), so many come before the `first`.
    /// The shard of prefixes has the sum of each whole line.
    pub fn fold(&self, inputs: &[View<'_>], first: usize) -> Result<Vec<u8>> {
        let (shards, domain, inputs) = (self.shards()?, self.domain(inputs)?, raw(inputs));
        let first = if self.needs_consecutive_terms() { first } else { 0 };
        // SAFETY: the inputs were checked, and the extents are theirs.
        unsafe {
            if self.has_groups() {
                let extents = self.reduction()?.extents(domain, &self.steps)?;
                return sweeping(self.terms(&inputs, &extents, 0)?, |sweeping| {
                    sweeping.fold_groups(&shards)
                });
            }
            shards.fold(self.terms(&inputs, &shards.extents(domain)?, first)?)
        }
    }

    /// The shard that the blocks of these would give if joined, in this order, along a reduced axis.
    pub fn merge(&self, shards: &[&[u8]], axis: usize) -> Result<Vec<u8>> {
        self.shards()?.merge(shards, Some(axis).filter(|_| !self.has_flat_shards()))
    }

    /// What [`reduce`](Self::reduce) would give for the block of this shard.
    pub fn round(&self, shard: &[u8]) -> Result<Array> {
        self.shards()?.round(shard, self.has_flat_shards())
    }

    /// Whether its shards have the axes of its results, and then one that they are merged along.
    fn has_flat_shards(&self) -> bool {
        self.has_groups() || self.multiplies()
    }

    fn has_groups(&self) -> bool {
        self.plan().reduction().is_some_and(|it| matches!(it.sweep, Some(Sweep::Groups(_))))
    }

    pub(super) fn plan(&self) -> &plan::Stage {
        self.kernel.0.plan.stage(self.index)
    }

    fn own_map(&self) -> &Map {
        self.kernel.0.code[self.index].map()
    }

    fn reduction(&self) -> Result<&plan::Reduction> {
        self.plan()
            .reduction()
            .ok_or_else(|| Error::new(ErrorKind::Value, "the stage is not a reduction"))
    }

    pub(super) fn shards(&self) -> Result<Shards> {
        if self.multiplies() {
            let ty = self.map_types()[0];
            return Ok(Shards {
                reduction: plan::Reduction::of_last_axis(Fold::of_product(ty), self.dtype()),
                ty,
            });
        }
        if self.needs_all_terms() {
            return Err(Error::new(ErrorKind::Value, "a quantile has no partial results"));
        }
        let reduction = self.reduction()?;
        Ok(if self.has_groups() {
            Shards::of_groups(reduction)
        } else {
            Shards { reduction: reduction.clone(), ty: self.map_types()[0] }
        })
    }

    fn terms<'a>(
        &'a self,
        inputs: &'a [&'a RawView],
        extents: &'a Extents,
        first: usize,
    ) -> Result<Terms<'a>> {
        let (code, scalars, threads) =
            (&self.kernel.0.code[self.index], &self.scalars, self.threads);
        let place = code.place_for(inputs.iter().map(|input| input.place))?;
        Ok(Terms {
            bias: None,
            code,
            fold: self.reduction()?.fold,
            inputs,
            scalars,
            extents,
            first,
            place,
            threads,
        })
    }

    /// Checks the inputs, and gives the shape that they broadcast to.
    fn domain(&self, inputs: &[View<'_>]) -> Result<Shape> {
        let (types, mut domain) = (&self.own_map().input_types, Shape::new());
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

/// Calls `work` on a sweep of terms that are all in memory.
fn sweeping<T>(terms: Terms<'_>, work: impl FnOnce(&mut Sweeping<'_>) -> Result<T>) -> Result<T> {
    let inputs = &mut |block: &Block, take: &mut dyn FnMut(&[&RawView]) -> Result<()>| {
        let pieces = Few::from_iter(
            terms.inputs.iter().map(|input| input.block(&block.project(input.shape()))),
        );
        take(&Few::from_iter(&pieces))
    };
    work(&mut Sweeping::new(
        (terms.code, terms.scalars, terms.place),
        terms.fold,
        terms.extents,
        terms.threads.grain,
        inputs,
    ))
}
