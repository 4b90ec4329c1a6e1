//! From an expression and its bindings to the arrays of the output, before anything is written.

mod folding;
mod listing;
mod matching;
mod quantised;
mod quantising;

pub use folding::{FORMULA, folding};
pub use matching::{Reason, is_float};
pub use quantising::{Codes, dequantising, quantising};

use crate::common::report::{self, counted};
use crate::common::selection::Selection;
use crate::common::stream::Workers;
use crate::eval::binding::{Binding, Value};
use crate::eval::job::Job;
use crate::eval::side::Pattern;
use anyhow::{Context, Result, bail, ensure};
use matching::Matching;
use roundonce::{Arg, ArgType, Expr, Kernel, Options};
use roundonce_files::Quantisation;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Plan<'a> {
    pub jobs: Vec<Job<'a>>,
    /// The inputs' tensors that the output does not have.
    omitted: Vec<(&'a str, Reason)>,
    pub kind: Kind,
    /// Whether the head and the embedding are known to have been changed apart.
    pub unties: bool,
    pub quantisation: Quantisation,
}

/// What the jobs of a plan make together.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    /// The results of one evaluation over arrays and numbers.
    #[default]
    Results,
    /// A checkpoint with the names and shapes of its inputs.
    Model,
    /// A result for each tensor, in a shape of its own.
    Summary,
}

pub struct Planner<'a> {
    expr: &'a Expr,
    bindings: &'a [Binding],
    /// Those of a tuple's results for each tensor.
    names: &'a [Pattern],
    options: Options,
    workers: Workers,
    kernels: HashMap<Vec<ArgType>, Kernel>,
    /// Each is said once, however many kernels draw it.
    remarks: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(
        expr: &'a Expr,
        bindings: &'a [Binding],
        names: &'a [Pattern],
        options: Options,
        workers: Workers,
    ) -> Self {
        Self {
            expr,
            bindings,
            names,
            options,
            workers,
            kernels: HashMap::new(),
            remarks: HashSet::new(),
        }
    }

    /// A job for each tensor of the checkpoints, or without any, for each result. `rest` supplies
    /// the tensors that are not computed.
    pub fn plan(mut self, selection: &Selection, rest: Option<&str>) -> Result<Plan<'a>> {
        let model = |binding: &'a Binding| Some((binding.name.as_str(), binding.checkpoint()?));
        let models = Vec::from_iter(self.bindings.iter().filter(|it| it.is_used).filter_map(model));
        let find = |name: &str| {
            let found = self.bindings.iter().find(|it| it.name == name).and_then(model);
            found.with_context(|| {
                format!(
                    "--rest {} must name a checkpoint's variable, as `a` in a=model/",
                    report::printable(name)
                )
            })
        };
        let rest = rest.map(find).transpose()?;
        if models.is_empty() {
            ensure!(rest.is_none(), "--rest needs an expression that uses a checkpoint");
            ensure!(self.names.is_empty(), "--names needs an expression that uses a checkpoint");
            return Ok(Plan { jobs: self.results()?, ..Plan::default() });
        }
        let results = self.expr.result_count();
        ensure!(
            results == self.names.len().max(1),
            "the expression has {} for each tensor, so --names needs as many patterns, as in '*,*_scale' for two",
            counted(results as u64, "result")
        );
        let sides = Vec::from_iter(self.bindings.iter().filter_map(Binding::side));
        let mut matching = Matching::new(models, rest, &sides, selection)?;
        self.admit_complex(&mut matching);
        if self.summarises(&matching)? { self.summary(&matching) } else { self.model(&matching) }
    }

    /// Complex tensors are computed too, unless the expression has no meaning for them, as `bf16(a)` has none.
    fn admit_complex(&self, matching: &mut Matching<'a>) {
        for at in 0..matching.tensors.len() {
            let (name, reason) = matching.tensors[at];
            if reason != Some(Reason::NotFloat)
                || !matching.holders(name).all(|it| it.1.storage().0.is_complex())
            {
                continue;
            }
            match self.operands(name).is_ok_and(|operands| self.compile(&operands).is_ok()) {
                true => matching.tensors[at].1 = None,
                false => report::warning(&format!(
                    "the expression does not apply to {name:?}, which is complex"
                )),
            }
        }
    }

    fn results(&mut self) -> Result<Vec<Job<'a>>> {
        let operands = self.operands("")?;
        let kernel = self.kernel(&operands)?;
        let several = self.expr.result_count() > 1;
        let name =
            |result| if several { format!("result.{result}").into() } else { "result".into() };
        Job::compute(name, &kernel, &operands)
    }

    fn model(&mut self, matching: &Matching<'a>) -> Result<Plan<'a>> {
        let mut plan = Plan { kind: Kind::Model, ..Plan::default() };
        plan.jobs.reserve_exact(matching.tensors.len());
        for &(name, reason) in &matching.tensors {
            match (reason, reason.and_then(|_| matching.source(name))) {
                (Some(reason), Some((from, array))) if reason != Reason::Serves => {
                    plan.jobs.push(Job::copy(name, array, from, reason))
                }
                (Some(reason), _) => plan.omitted.push((name, reason)),
                (None, _) => {
                    let jobs = self.tensor(name)?;
                    let (shape, kept) = (&jobs[0].shape, shape_of(matching, name));
                    ensure!(
                        shape == kept,
                        "for the tensor {name:?}: the result has the shape {shape:?}, but the tensor keeps {kept:?}"
                    );
                    plan.jobs.extend(jobs);
                }
            }
        }
        matching.check_agreement(self.workers)?;
        let quantised = || {
            matching
                .those(Reason::Quantised)
                .filter_map(|name| Some((name, matching.source(name)?.1)))
        };
        let is_idle = matching.tensors.iter().all(|tensor| tensor.1.is_some());
        if is_idle && matching.those(Reason::Unserved).next().is_some() {
            bail!("no selected tensor has a side tensor, so the expression applies to none");
        } else if let Some((name, array)) = quantised().min_by_key(|it| is_float(it.1)) {
            let computed = matching.tensors.iter().filter(|it| it.1.is_none()).map(|it| it.0);
            let smallest = computed
                .min_by_key(|it| shape_of(matching, it).iter().product::<usize>().wrapping_sub(1));
            ensure!(
                smallest
                    .is_some_and(|it| matching.rest.is_some()
                        || self.keeps_shared_weights(it).unwrap_or(false)),
                "{name:?} is {}, and it would only be copied, which is not what the expression does\n  help: \
                 `roundonce dequantize` turns a model into floats, --side gives codes their scales, and \
                 --rest NAME copies them all the same",
                array.element()
            );
            let (count, element) = (counted(quantised().count() as u64, "tensor"), array.element());
            report::warning(&format!(
                "copying {count} unchanged, as quantised or of a type without arithmetic: {name:?} is {element}"
            ));
        } else if is_idle {
            report::warning(
                "no tensor is a float that is selected and in every checkpoint, so the expression applies to none",
            );
        }
        if matching.those(Reason::Serves).next().is_some()
            && plan.jobs.iter().all(|job| job.dtype.size() > 1)
        {
            plan.quantisation = Quantisation::None;
        }
        Ok(plan)
    }

    /// Whether a weight that all the checkpoints share stays about the same, as it does in a merge or a
    /// cast. Only then does a copy of codes stand for a result. It is tried in the place of `tensor`.
    fn keeps_shared_weights(&self, tensor: &str) -> Result<bool> {
        let (weight, mut operands) = ([-0.375_f32], self.operands(tensor)?);
        for (operand, binding) in operands.iter_mut().zip(self.bindings) {
            if binding.is_used && binding.checkpoint().is_some() {
                *operand = (&weight).into();
            }
        }
        let result = self.compile(&operands)?.eval(&operands)?.swap_remove(0);
        let args = [("result", (&result).into()), ("weight", (&weight).into())];
        Ok(roundonce::eval("all(abs(result/weight - 1) < 0.01)", &args)?.as_bytes() == [1])
    }

    /// Whether the expression describes the tensors, as `sum(a)` does, rather than making a new
    /// model of them, as `a / max(a)` does. It shows in what becomes of the floats' shapes.
    fn summarises(&mut self, matching: &Matching<'a>) -> Result<bool> {
        let mut keeps_shapes = false;
        for &(name, _) in matching.tensors.iter().filter(|tensor| tensor.1.is_none()) {
            let (job, shape) = (self.tensor(name)?.swap_remove(0), shape_of(matching, name));
            let size =
                |shape: &[usize]| shape.iter().fold(1, |n: usize, &m| n.saturating_mul(m.max(1)));
            if !job.reduces() {
                return Ok(false);
            } else if job.shape != shape {
                // A result that grows is a mistake in broadcasting, which has its own error.
                return Ok(job.shape.len() <= shape.len() && size(&job.shape) <= size(shape));
            }
            keeps_shapes |= size(shape) > 1 && !shape.contains(&0);
        }
        // An elementwise expression need not compile for the tensors that it would only copy.
        let kernel = |&(name, _): &(&str, _)| self.compile(&self.operands(name).ok()?).ok();
        Ok(!keeps_shapes && matching.tensors.iter().find_map(kernel).is_some_and(|it| it.reduces()))
    }

    /// A job for each selected tensor that has arithmetic. A copy would pass for a result here.
    fn summary(&mut self, matching: &Matching<'a>) -> Result<Plan<'a>> {
        ensure!(
            matching.rest.is_none(),
            "--rest has no place in a summary, whose results change shape; --skip GLOB leaves tensors out"
        );
        let (mut plan, mut opaque) = (Plan { kind: Kind::Summary, ..Plan::default() }, Vec::new());
        for &(name, reason) in &matching.tensors {
            let arrays = || matching.holders(name).map(|holder| holder.1);
            if let Some(reason @ (Reason::Unselected | Reason::Unserved | Reason::Serves)) = reason
            {
                plan.omitted.push((name, reason));
            } else if let Some(array) = arrays().find(|array| array.element().dtype().is_none()) {
                opaque.push((name, array.element()));
            } else {
                match self.tensor(name) {
                    // A mask of `bool` should not stop `max(abs(a - b))`.
                    Err(error) if is_type_error(&error) && !arrays().all(is_float) => {
                        opaque.extend(arrays().next().map(|it| (name, it.element())));
                    }
                    jobs => plan.jobs.extend(jobs?),
                }
            }
        }
        if let Some((name, element)) = opaque.first() {
            let count = counted(opaque.len() as u64, "tensor");
            report::warning(&format!(
                "leaving out {count}, as there is no such arithmetic in the type: {name:?} is {element}"
            ));
        }
        plan.omitted.extend(opaque.iter().map(|it| (it.0, Reason::NotFloat)));
        Ok(plan)
    }

    /// A job for each result.
    fn tensor(&mut self, name: &'a str) -> Result<Vec<Job<'a>>> {
        let names = self.names;
        let named =
            |result: usize| names.get(result).map_or(Cow::from(name), |it| it.of(name).into());
        let mut job = || {
            let operands = self.operands(name)?;
            let kernel = self.kernel(&operands)?;
            Job::compute(named, &kernel, &operands)
        };
        job().with_context(|| format!("for the tensor {name:?}"))
    }

    /// Each binding's value, where that of a checkpoint is its `tensor`.
    fn operands(&self, tensor: &str) -> Result<Vec<Arg<'a>>> {
        let models = self.bindings.iter().filter(|it| it.is_used).filter_map(Binding::checkpoint);
        let shape =
            || models.clone().find_map(|it| it.get(tensor)).map_or(&[][..], |it| it.shape());
        let checkpoints =
            self.bindings.iter().filter(|it| matches!(it.value, Value::Checkpoint(_)));
        let wholes = Vec::from_iter(checkpoints.map(|it| it.name.as_str()));
        let operand = |Binding { name, value, is_used }: &'a Binding| {
            let array = match value {
                // Its name may be the one that was misspelt.
                _ if !is_used => return Ok(Arg::from(0)),
                Value::Number(number) => return Ok(Arg::from(*number)),
                Value::Array(array) => array,
                Value::Checkpoint(model) => {
                    model.get(tensor).with_context(|| format!("`{name}` lacks it"))?
                }
                Value::Side(side) => {
                    let (array, whole) =
                        (side.of(tensor).with_context(|| format!("`{name}` lacks it"))?, shape());
                    // Broadcasting would pair a vector with the columns, though it is as likely meant for the rows.
                    ensure!(
                        array.elements() == 1
                            || array.shape().len() == whole.len()
                            || !self.expr.graph().broadcasts(name, &wholes),
                        "`{name}` has the shape {:?}, and the tensor {whole:?}; write {name}[:, None] for one value \
                         a row, or {name}[None, :] for one a column",
                        array.shape()
                    );
                    array
                }
                Value::PerTensor(it) => return it.value(tensor, shape()),
            };
            let element = array.element();
            ensure!(
                element.dtype().is_some(),
                "`{name}` is {element}, in which there is no arithmetic"
            );
            Ok(Arg::Source(array))
        };
        self.bindings.iter().map(operand).collect()
    }

    fn kernel(&mut self, operands: &[Arg<'_>]) -> Result<Kernel> {
        let types: Vec<_> = operands.iter().flat_map(Arg::arg_type).collect();
        if let Some(kernel) = self.kernels.get(&types) {
            return Ok(kernel.clone());
        }
        let kernel = self.compile(operands)?;
        for warning in kernel.warnings(operands)? {
            if self.remarks.insert(warning.to_string()) {
                report::warning_in(self.expr.text(), &warning);
            }
        }
        if let Some(notice) = kernel.notice().filter(|&it| self.remarks.insert(it.into())) {
            report::note(notice);
        }
        self.kernels.insert(types, kernel.clone());
        Ok(kernel)
    }

    fn compile(&self, operands: &[Arg<'_>]) -> roundonce::Result<Kernel> {
        let names = self.bindings.iter().map(|binding| binding.name.as_str());
        let types: Vec<_> = names.zip(operands.iter().flat_map(Arg::arg_type)).collect();
        self.expr.compile(&types, &self.options.clone().threads(self.workers.count()))
    }
}

/// The shape of a tensor that the models agree on.
fn shape_of<'a>(matching: &Matching<'a>, name: &str) -> &'a [usize] {
    matching.holders(name).next().map_or(&[], |holder| holder.1.shape())
}

fn is_type_error(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<roundonce::Error>()
        .is_some_and(|it| it.kind() == roundonce::ErrorKind::Type)
}
