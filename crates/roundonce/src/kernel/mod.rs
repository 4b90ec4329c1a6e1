//! A compiled expression, and the checks that make calling it safe.

mod accumulate;
mod call;
mod parts;
mod product;
mod shapes;
mod stage;

pub use call::{Call, Computed};
pub use product::ProductBlock;
pub use stage::Stage;

use crate::array::RawView;
use crate::array::layout::{Few, Shape};
use crate::device::Place;
use crate::graph::Graph;
use crate::plan::{self, Plan, Storage};
use crate::runtime::{self, Compiled, Threads};
use crate::{Arg, ArgType, Array, Backend, DType, DeviceArray, Error, ErrorKind, Number, Options};
use crate::{Result, ViewMut, Warning};
use roundonce_ir::float_state::with_default;
use std::fmt;
use std::sync::Arc;

/// An expression compiled for certain argument types, to be called with any shapes and values.
///
/// It is cheap to clone, and any number of threads may call it at once.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    graph: Arc<Graph>,
    /// The type of each argument.
    declared: Vec<ArgType>,
    /// The name and the type of each of their parts, which is what the plan and the private methods take.
    args: Vec<(String, ArgType)>,
    /// Whether some argument or result is not its own only part.
    has_parts: bool,
    plan: Plan,
    /// The code of each stage, and then that of the last. That of a view copies.
    code: Vec<Arc<Compiled>>,
    threads: Threads,
}

impl Kernel {
    pub(crate) fn new(
        graph: &Arc<Graph>,
        args: &[(&str, ArgType)],
        options: &Options,
    ) -> Result<Self> {
        options.validate()?;
        let rules = options.rules(options.backend.mul_add_fuses());
        let plan = with_default(|| plan::plan(graph, args, rules))?;
        let compile = |stage: &plan::Stage| match stage.map() {
            Some(map) if stage.product().is_some() => {
                runtime::compiled(map, options.backend.on_host(), rules.fused)
            }
            Some(map) => runtime::compiled(map, options.backend, rules.fused),
            None => runtime::identity(stage.dtype),
        };
        let code = plan.all().map(compile).collect::<Result<_>>()?;
        let as_stored = |at: usize, ty: ArgType| match ty {
            ArgType::Array(dtype) if options.storage.is_swapped(at) => {
                Storage::swapped_type(dtype).into()
            }
            _ => ty,
        };
        let types = args.iter().map(|arg| arg.1);
        let declared = Vec::from_iter(types.clone().enumerate().map(|(at, ty)| as_stored(at, ty)));
        let has_parts = types.clone().any(|ty| plan::parts::type_of(ty) != ty)
            || plan.result_types.iter().any(|it| !it.is_native());
        let args = plan::parts::listed(types, |(at, _)| {
            (args[at].0.to_owned(), as_stored(at, plan::parts::type_of(args[at].1)))
        });
        let (graph, threads) = (Arc::clone(graph), options.thread_limit());
        Ok(Self(Arc::new(Inner { graph, declared, args, has_parts, plan, code, threads })))
    }

    #[inline]
    fn code(&self) -> &Arc<Compiled> {
        &self.0.code[self.0.plan.stages.len()]
    }

    /// Whether it has collapsed into a table, which no result shows.
    #[doc(hidden)]
    pub fn has_table(&self) -> bool {
        self.code().has_table()
    }

    /// Whether it came from the same compilation as another, which no result shows.
    #[doc(hidden)]
    pub fn shares_code_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.code(), other.code())
    }

    /// The back end that runs it, which is never [`Backend::Auto`]. That choice gives the CPU's back
    /// end here, though a call with an array on the GPU runs there.
    pub fn backend(&self) -> Backend {
        self.code().backend()
    }

    /// Why [`Backend::Auto`] fell back to the slow reference interpreter, if it did.
    pub fn notice(&self) -> Option<&str> {
        self.code().notice()
    }

    /// Whether `mul_add` rounds once in this kernel.
    pub fn mul_add_fuses(&self) -> bool {
        self.code().mul_add_fuses()
    }

    /// Whether it has a reduction or a product, so that a part of a result may depend on all of an argument.
    pub fn reduces(&self) -> bool {
        self.0.plan.stages.iter().any(plan::Stage::combines_terms)
    }

    /// Whether each element of a result depends only on the elements that broadcast to its place,
    /// because the expression has neither a reduction nor a view.
    #[inline]
    pub fn is_elementwise(&self) -> bool {
        self.0.plan.stages.is_empty()
    }

    /// Whether it is elementwise, and its first result depends on every array among its arguments.
    #[doc(hidden)]
    pub fn is_dense_map(&self) -> bool {
        let arrays = self.0.args.iter().filter(|arg| matches!(arg.1, ArgType::Array(_))).count();
        self.is_elementwise()
            && !self.0.has_parts
            && self.0.plan.last.inputs.iter().filter(|it| it.results.contains(0)).count() == arrays
    }

    /// The type of each result.
    pub fn result_types(&self) -> &[DType] {
        &self.0.plan.result_types
    }

    /// The shape of each result, given the shape of each argument. A number's shape is `&[]`.
    ///
    /// It fails if a shape depends on the value of a number, as that of `x[:n]` does.
    pub fn result_shapes(&self, shapes: &[&[usize]]) -> Result<Vec<Vec<usize>>> {
        self.shapes(&self.for_each_part(shapes)?, &[])
    }

    /// The shape of each result for these arguments, whose elements are not read.
    pub fn shapes_for(&self, args: &[Arg<'_>]) -> Result<Vec<Vec<usize>>> {
        let args = &self.split(args)?;
        if args.iter().any(|arg| matches!(arg, Arg::Output(_))) {
            return Err(in_place_needs_run());
        }
        let steps = if self.0.plan.prologue.shapes_views { self.steps(args)? } else { Few::new() };
        self.shapes(&Few::from_iter(args.iter().map(Arg::shape)), &steps)
    }

    fn shapes(&self, shapes: &[&[usize]], steps: &[Number]) -> Result<Vec<Vec<usize>>> {
        let extents = self.extents(shapes, steps)?;
        let shape = |result| self.result_shape(result, shapes, &extents).map(Shape::into_vec);
        (0..self.result_types().len()).map(shape).collect()
    }

    /// The warnings that a call with these arguments draws, or its error about a number.
    ///
    /// Only the numbers are read, so anything may stand in for an array.
    pub fn warnings(&self, args: &[Arg<'_>]) -> Result<Vec<Warning>> {
        let mut warnings = self.0.plan.warnings.clone();
        self.scalars(&self.split(args)?, Some(&mut warnings))?;
        Ok(warnings)
    }

    /// Allocates and computes each result, in the host's memory.
    pub fn eval(&self, args: &[Arg<'_>]) -> Result<Vec<Array>> {
        let warnings = self.warnings(args)?;
        let allocate = |dtype, shape: &[usize]| {
            // SAFETY: `eval_into` writes every element, or drops the array unread.
            let mut result = unsafe { Array::uninitialized(dtype, shape)? };
            result.warnings.clone_from(&warnings);
            Ok(result)
        };
        self.eval_into(args, allocate, Array::raw)
    }

    /// Allocates and computes each result on a device, where it stays. That is the device of the
    /// arguments, or else of the back end, or else the first NVIDIA GPU.
    pub fn eval_on_device(&self, args: &[Arg<'_>]) -> Result<Vec<DeviceArray>> {
        self.check_count(args.len())?;
        let places = args.iter().filter_map(|arg| match arg {
            Arg::Array(view) => Some(view.raw.place),
            _ => None,
        });
        let place = Some(self.code().place_for(places)?).filter(|&place| place != Place::Host);
        let place = place.unwrap_or(Place::FIRST_GPU);
        let allocate = |dtype, shape: &[usize]| DeviceArray::uninitialized(place, dtype, shape);
        self.eval_into(args, allocate, DeviceArray::raw)
    }

    fn eval_into<T>(
        &self,
        args: &[Arg<'_>],
        allocate: impl Fn(DType, &[usize]) -> Result<T>,
        raw: fn(&T) -> &RawView,
    ) -> Result<Vec<T>> {
        let results = self.result_types().iter().zip(self.shapes_for(args)?);
        let results =
            results.map(|(&dtype, shape)| allocate(dtype, &shape)).collect::<Result<Vec<_>>>()?;
        let outputs: Few<_> = results.iter().map(raw).collect();
        // SAFETY: the results are fresh allocations that nothing else refers to.
        unsafe { self.call(args, &outputs)? };
        drop(outputs);
        Ok(results)
    }

    /// Computes each result into its output, which has the result's type and a shape that the
    /// result broadcasts to.
    ///
    /// After an error, no output has been written, unless a GPU failed in mid-run. A short call on
    /// the CPU, on a few packed arrays of one shape, allocates nothing and takes no lock.
    pub fn run(&self, args: &[Arg<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        let outputs: Few<_> = outputs.iter().map(|output| &output.raw).collect();
        // SAFETY: each output is borrowed exclusively.
        unsafe { self.call(args, &outputs) }
    }

    /// # Safety
    ///
    /// The outputs are writable and disjoint, and nothing outside this call uses them.
    unsafe fn call(&self, args: &[Arg<'_>], outputs: &[&RawView]) -> Result<()> {
        self.check_count(args.len())?;
        self.check_outputs(outputs)?;
        if !self.0.has_parts {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.call_on_parts(args, outputs) };
        }
        self.check_wholes(args, outputs)?;
        let parts = self.0.plan.parts_of(&Few::from_iter(outputs.iter().copied().map(Some)));
        // SAFETY: the same holds for the parts, which share no byte.
        unsafe { self.call_on_parts(&self.split(args)?, &Few::from_iter(parts.iter().flatten())) }
    }

    /// # Safety
    ///
    /// As for [`call`](Self::call), which has checked the count of arguments and the outputs' types.
    #[inline]
    unsafe fn call_on_parts(&self, args: &[Arg<'_>], outputs: &[&RawView]) -> Result<()> {
        // SAFETY: the caller's promises are passed on.
        if self.0.plan.stages.len() == 1 && unsafe { self.reduce_at_once(args, outputs)? } {
            return Ok(());
        }
        if !self.is_elementwise() || args.iter().any(|arg| matches!(arg, Arg::Source(_))) {
            // SAFETY: the views vouch for their memory, and the schedule for types and shapes.
            return unsafe { self.schedule(args, outputs)?.run(outputs) };
        }
        let mut inputs = Few::new();
        for input in &self.0.plan.last.inputs {
            let view = self.array(input.source, args, outputs)?;
            self.check_fits(input, &view.layout.shape, outputs)?;
            inputs.push(view);
        }
        let scalars = self.scalars(args, None)?;
        // SAFETY: the views vouch for their memory, and types and shapes were checked above.
        unsafe { runtime::execute(&self.0.code[0], self.0.threads, &inputs, outputs, &scalars) }
    }

    fn check_count(&self, given: usize) -> Result<()> {
        let expected = self.0.declared.len();
        if given == expected {
            return Ok(());
        }
        let message = format!("the kernel was compiled for {expected} argument(s), not {given}");
        Err(Error::new(ErrorKind::Type, message))
    }

    fn check_outputs(&self, outputs: &[&RawView]) -> Result<()> {
        let types = self.result_types();
        if outputs.len() != types.len() {
            let message =
                format!("{} result(s) cannot fill {} output(s)", types.len(), outputs.len());
            return Err(Error::new(ErrorKind::Type, message));
        }
        for (output, &dtype) in outputs.iter().zip(types) {
            let given = output.layout.dtype;
            if given != dtype {
                let message = format!("the result is {dtype}, but its output is {given}");
                let help = format!("to convert it, wrap it in `{given}(...)`");
                return Err(Error::new(ErrorKind::Type, message).with_help(help));
            }
        }
        Ok(())
    }

    #[inline]
    fn array<'a>(
        &self,
        index: usize,
        args: &'a [Arg<'_>],
        outputs: &[&'a RawView],
    ) -> Result<&'a RawView> {
        let view = match &args[index] {
            Arg::Array(view) => &view.raw,
            Arg::Output(output) => {
                *outputs.get(*output).ok_or_else(|| parts::no_output(*output))?
            }
            other => return Err(self.wrong_type(index, other.arg_type().expect("it is no output"))),
        };
        self.check_type(index, view.dtype()).map(|()| view)
    }

    #[inline]
    fn check_type(&self, index: usize, given: DType) -> Result<()> {
        match ArgType::Array(given) == self.0.args[index].1 {
            true => Ok(()),
            false => Err(self.wrong_type(index, given)),
        }
    }

    /// The bits of the kernel's scalar parameters.
    #[inline]
    fn scalars(&self, args: &[Arg<'_>], warnings: Option<&mut Vec<Warning>>) -> Result<Few<u64>> {
        self.0.plan.prologue.scalars(&self.steps(args)?, warnings)
    }

    /// The weak numbers that the host computes from the arguments.
    #[inline]
    fn steps(&self, args: &[Arg<'_>]) -> Result<Few<Number>> {
        let number = |index: usize| match (&args[index], self.0.args[index].1) {
            (Arg::Number(number), expected) if number.arg_type() == expected => Ok(*number),
            (Arg::Number(number), ArgType::Float) if !number.arg_type().is_complex() => {
                Ok(Number::Float(plan::weak::to_f64(*number)))
            }
            (other, _) => Err(match other.arg_type() {
                Some(given) => self.wrong_type(index, given),
                None => self.wrong_type(index, "an output"),
            }),
        };
        self.0.plan.prologue.values(number)
    }

    #[cold]
    fn wrong_type(&self, index: usize, given: impl fmt::Display) -> Error {
        let (name, expected) =
            (&self.0.args[index].0, self.0.declared[self.whole_of(index).unwrap_or(0)]);
        Error::new(ErrorKind::Type, format!("`{name}` was compiled as {expected}, but is {given}"))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("expr", &self.0.graph.text)
            .field("args", &self.0.args)
            .field("backend", &self.backend())
            .finish_non_exhaustive()
    }
}

pub(crate) fn in_place_needs_run() -> Error {
    Error::new(ErrorKind::Value, "`Arg::Output` needs an output to read")
        .with_help("pass it to `Kernel::run`")
}
