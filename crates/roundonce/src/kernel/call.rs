//! A call whose results are computed block by block, as its caller asks for them.

use super::Kernel;
use crate::array::layout::{self, Few, Shape};
use crate::array::{Block, Grid, Order, RawView};
use crate::device::Place;
use crate::plan::{self, Stage};
use crate::runtime::{self, Schedule, Scratch, Terms, Threads, Value, Worker};
use crate::{Arg, Error, ErrorKind, Result, View};

/// A call of a kernel, with all that its blocks share computed already.
pub struct Call<'a> {
    schedule: Schedule<'a>,
    shapes: Few<Shape>,
}

/// One block of some results, in the scratch memory.
pub struct Computed<'a> {
    worker: Worker<'a>,
    block: &'a Block,
    results: Few<Option<RawView>>,
}

impl Kernel {
    /// Starts a call, to be computed in blocks of about `elements`. It reads the arguments as far as
    /// a reduction needs them first, on the kernel's threads. The memory that it takes does not grow
    /// with the size of a [source](crate::blocks::Source), unless that saves very many readings.
    pub fn prepare<'a>(&'a self, args: &[Arg<'a>], elements: usize) -> Result<Call<'a>> {
        self.check_wholes(args, &[])?;
        let args = &self.split(args)?;
        let mut schedule = Schedule { limit: elements.max(1), ..self.schedule(args, &[])? };
        let given = Few::from_iter(args.iter().map(Arg::shape));
        let shape = |result| self.result_shape(result, &given, &schedule.extents);
        let shapes = (0..self.result_types().len()).map(shape).collect::<Result<Few<_>>>()?;
        // SAFETY: the views vouch for their memory.
        unsafe { schedule.prepare(&Few::from_iter(shapes.iter().map(|shape| &shape[..])))? };
        // Any thread may compute a block, and each may have a queue of its own.
        schedule.place.wait()?;
        Ok(Call { schedule, shapes })
    }

    /// The axes of a new result of this shape, from the outermost in memory to the innermost.
    #[doc(hidden)]
    pub fn result_axes(
        &self,
        order: Order,
        shape: &[usize],
        args: &[Arg<'_>],
    ) -> Result<Vec<usize>> {
        fn layout(view: &RawView) -> (&[usize], &[isize], usize) {
            (view.shape(), view.strides(), view.dtype().size())
        }
        if order == Order::C
            || !self.0.plan.stages.iter().flat_map(Stage::view).any(plan::View::transposes)
        {
            let views = args
                .iter()
                .filter_map(|it| if let Arg::Array(view) = it { Some(&view.raw) } else { None });
            return Ok(order.axes(shape, views.map(layout)));
        }
        let mut schedule = self.schedule(&self.split(args)?, &[])?;
        (0..schedule.extents.len()).for_each(|stage| schedule.find_view(stage));
        let inputs =
            self.0.plan.last.inputs.iter().filter_map(|input| schedule.resident(input.source));
        Ok(order.axes(shape, inputs.map(layout)))
    }

    /// Runs a call that is one reduction of arrays on the host, straight into its output, which takes
    /// no schedule. For any other it gives false.
    ///
    /// # Safety
    ///
    /// The outputs are writable, and have been checked against the results' types.
    pub(super) unsafe fn reduce_at_once(
        &self,
        args: &[Arg<'_>],
        outputs: &[&RawView],
    ) -> Result<bool> {
        let (plan, code) = (&self.0.plan, &self.0.code[0]);
        let (stage, [output], [only]) = (&plan.stages[0], outputs, &plan.last.inputs[..]) else {
            return Ok(false);
        };
        let Some(reduction) =
            stage.reduction().filter(|it| it.sweep.is_none() && !it.fold.is_quantile())
        else {
            return Ok(false);
        };
        let is_plain = |input: &plan::Input| matches!(&args[input.source], Arg::Array(it) if it.raw.place == Place::Host && !it.raw.overlaps(output));
        let is_result = only.source == args.len() && plan.result_map().repeated_input(0).is_some();
        if !(is_result && stage.inputs.iter().all(is_plain) && output.layout.contiguous)
            || code.place_for([output.place].into_iter())? != Place::Host
        {
            return Ok(false);
        }
        let inputs = stage
            .inputs
            .iter()
            .map(|input| self.array(input.source, args, outputs))
            .collect::<Result<Few<_>>>()?;
        let is_total = reduction.axes.is_none() && !reduction.keepdims && output.shape().is_empty();
        if is_total && args.len() == inputs.len() && self.0.threads.grain.is_none() {
            // SAFETY: the views vouch for their memory, the types have been checked, and the output
            // is one element on the host.
            unsafe {
                if let Some(bits) = runtime::total(code, reduction.fold, &inputs, output.dtype())? {
                    runtime::store(output, 0, bits);
                    return Ok(true);
                }
            }
        }
        let (all, scalars) = (
            self.extents(&Few::from_iter(args.iter().map(Arg::shape)), &[])?,
            self.scalars(args, None)?,
        );
        let (extents, place, threads) = (&all[0], Place::Host, self.0.threads);
        if output.shape() != &extents.result[..] {
            return Ok(false);
        }
        let terms = Terms {
            bias: None,
            code,
            fold: reduction.fold,
            inputs: &inputs,
            scalars: &scalars,
            extents,
            first: 0,
            place,
            threads,
        };
        // SAFETY: the views vouch for their memory, and types and shapes have been checked.
        unsafe { runtime::reduce(terms, output) }.map(|()| true)
    }

    /// Checks the arguments against each other and against any outputs.
    pub(super) fn schedule<'a>(
        &'a self,
        args: &[Arg<'a>],
        outputs: &[&RawView],
    ) -> Result<Schedule<'a>> {
        let plan = &self.0.plan;
        let mut values = Vec::from_iter((0..args.len() + plan.stages.len()).map(|_| Value::Absent));
        let mut shapes = Few::from_elem(&[][..], args.len());
        let (mut places, mut is_crosswise) =
            (Few::from_iter(outputs.iter().map(|it| it.place)), false);
        let sources = plan.all().flat_map(|stage| &stage.inputs).map(|input| input.source);
        for index in sources.filter(|&source| source < args.len()) {
            (shapes[index], values[index]) = if let Arg::Source(source) = args[index] {
                self.check_type(index, source.dtype().part())?;
                is_crosswise |= source.is_fortran();
                (source.shape(), Value::Source(source, usize::from(index >= self.0.declared.len())))
            } else {
                let view = self.array(index, args, outputs)?;
                places.push(view.place);
                (view.shape(), Value::Resident(view.clone(), None))
            };
        }
        let steps = self.steps(args)?;
        let extents = self.extents(&shapes, &steps)?;
        for input in &plan.last.inputs {
            self.check_fits(input, super::shapes::of(input, &shapes, &extents), outputs)?;
        }
        let (place, scalars) =
            (self.code().place_for(places.into_iter())?, plan.prologue.scalars(&steps, None)?);
        let (code, threads) = (&self.0.code, self.0.threads);
        let is_narrow = plan.all().all(|stage| stage.dtype.size() < 8);
        let limit = threads.grain.unwrap_or(Schedule::BLOCK << usize::from(is_narrow));
        Ok(Schedule {
            graph: &self.0.graph,
            plan,
            code,
            scalars,
            extents,
            values,
            place,
            threads,
            limit,
            is_crosswise,
        })
    }
}

impl Call<'_> {
    /// The blocks in which a result is best computed. Any others give the same bits.
    pub fn grid(&self, result: usize) -> Grid {
        self.schedule.grid_for(self.schedule.extents.len(), &self.shapes[result])
    }

    /// Computes a block of a result on this thread, and that of each other result of the same shape.
    pub fn compute<'a>(
        &'a self,
        result: usize,
        block: &'a Block,
        scratch: &'a mut Scratch,
    ) -> Result<Computed<'a>> {
        let shape = &self.shapes[result];
        let ends =
            block.start.iter().zip(&block.shape).map(|(start, len)| start.saturating_add(*len));
        if block.shape.len() != shape.len() || ends.zip(shape).any(|(end, &extent)| end > extent) {
            let message = format!("{block:?} lies outside the shape {}", layout::display(shape));
            return Err(Error::new(ErrorKind::Bounds, message));
        }
        let mut worker = Worker::new(&self.schedule, scratch, Threads::ONE);
        // SAFETY: the schedule was prepared, and the block has been checked.
        let results =
            unsafe { worker.results(shape, block, |other| self.shapes[other] == *shape)? };
        Ok(Computed { worker, block, results })
    }
}

impl Computed<'_> {
    /// The elements of a result in C order, if it has the shape that was asked for.
    pub fn result(&self, result: usize) -> Option<&[u8]> {
        let RawView { first, layout, .. } = self.results.get(result)?.as_ref()?;
        // SAFETY: these bytes were written, and the scratch memory is borrowed.
        Some(unsafe { std::slice::from_raw_parts(*first, layout.len * layout.dtype.size()) })
    }

    /// The part of a source that broadcasts to the block, if just that part was read.
    pub fn argument(&self, position: usize) -> Option<View<'_>> {
        self.worker.was_read(position, self.block).cloned().map(View::new)
    }
}
