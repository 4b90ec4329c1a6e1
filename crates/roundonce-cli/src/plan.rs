//! From an expression and its bindings to the arrays of the output, before anything is written.

use crate::binding::{Binding, Value};
use crate::compare::{comparable, differences};
use crate::job::{Job, Operand, Work};
use crate::report::{self, counted, printable};
use crate::stream::Workers;
use anyhow::{Context, Result, bail, ensure};
use roundonce::{ArgType, DType, Expr, Kernel, Options};
use roundonce_files::{Array, Checkpoint, Mismatch};
use std::collections::{HashMap, HashSet};

/// A checkpoint, and the variable that stands for its tensors.
type Model<'a> = (&'a str, &'a Checkpoint);

pub struct Planner<'a> {
    expr: &'a Expr,
    bindings: &'a [Binding],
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
        options: Options,
        workers: Workers,
    ) -> Self {
        Self { expr, bindings, options, workers, kernels: HashMap::new(), remarks: HashSet::new() }
    }

    /// A job for each tensor of the checkpoints, or without any, for each result.
    pub fn jobs(mut self) -> Result<Vec<Job<'a>>> {
        let model = |binding: &'a Binding| Some((binding.name.as_str(), binding.checkpoint()?));
        let models: Vec<_> = self.bindings.iter().filter_map(model).collect();
        if models.is_empty() { self.results() } else { self.mapped(&models) }
    }

    fn results(&mut self) -> Result<Vec<Job<'a>>> {
        let operands = self.operands("")?;
        let kernel = self.kernel(&operands)?;
        let shapes = result_shapes(&kernel, &operands)?;
        let several = shapes.len() > 1;
        let job = |(result, shape)| {
            let name = if several { format!("result.{result}") } else { "result".into() };
            Job::compute(&name, &kernel, &operands, result, shape)
        };
        Ok(shapes.into_iter().enumerate().map(job).collect())
    }

    fn mapped(&mut self, models: &[Model<'a>]) -> Result<Vec<Job<'a>>> {
        let results = self.expr.result_count();
        ensure!(results == 1, "an expression over checkpoints has one result, not {results}");
        check_names_and_shapes(models)?;
        if self.summarises(models)? {
            return self.summary(models);
        }
        let (mut jobs, mut copied) = (Vec::new(), Vec::new());
        for (name, first) in models[0].1.tensors() {
            if named(models, name).all(is_float) {
                let job = self.tensor(name)?;
                let (shape, kept) = (&job.shape, first.shape());
                ensure!(
                    shape == kept,
                    "for the tensor {name:?}: the result has the shape {shape:?}, but the tensor keeps {kept:?}"
                );
                jobs.push(job);
            } else {
                jobs.push(Job::copy(name, first));
                copied.push((name, first));
            }
        }
        check_agreement(models, &copied, self.workers)?;
        let opaque: Vec<_> =
            copied.iter().filter(|(_, it)| it.element().dtype().is_none()).collect();
        if let Some((name, array)) = opaque.first() {
            let (count, element) = (counted(opaque.len() as u64, "tensor"), array.element());
            report::warning(&format!(
                "copying {count} unchanged, as there is no arithmetic in the type: {name:?} is {element}"
            ));
        } else if copied.len() == jobs.len() {
            report::warning("no tensor is a float, so the expression applies to none");
        }
        Ok(jobs)
    }

    /// Whether the expression describes the tensors, as `sum(a)` does, rather than making a new
    /// model of them, as `a / max(a)` does. It shows in what becomes of the floats' shapes.
    fn summarises(&mut self, models: &[Model<'a>]) -> Result<bool> {
        let tensors = || models[0].1.tensors();
        let mut keeps_shapes = false;
        for (name, first) in tensors().filter(|(name, _)| named(models, name).all(is_float)) {
            let job = self.tensor(name)?;
            if !matches!(job.work, Work::Whole { .. }) {
                return Ok(false);
            } else if job.shape != first.shape() {
                // A result that grows is a mistake in broadcasting, which has its own error.
                let size = |shape: &[usize]| {
                    shape.iter().fold(1, |n: usize, &m| n.saturating_mul(m.max(1)))
                };
                return Ok(job.shape.len() <= first.shape().len()
                    && size(&job.shape) <= size(first.shape()));
            }
            keeps_shapes |= first.elements() > 1;
        }
        // An elementwise expression need not compile for the tensors that it would only copy.
        let kernel = |(name, _)| self.compile(&self.operands(name).ok()?, 1).ok();
        Ok(!keeps_shapes && tensors().find_map(kernel).is_some_and(|kernel| kernel.reduces()))
    }

    /// A job for each tensor that has arithmetic. A copy would pass for a result here.
    fn summary(&mut self, models: &[Model<'a>]) -> Result<Vec<Job<'a>>> {
        let (mut jobs, mut opaque) = (Vec::new(), Vec::new());
        for (name, _) in models[0].1.tensors() {
            match named(models, name).find(|array| array.element().dtype().is_none()) {
                Some(array) => opaque.push((name, array.element())),
                None => match self.tensor(name) {
                    // A mask of `bool` should not stop `max(abs(a - b))`.
                    Err(error) if is_type_error(&error) && !named(models, name).all(is_float) => {
                        opaque.extend(named(models, name).next().map(|it| (name, it.element())));
                    }
                    job => jobs.push(job?),
                },
            }
        }
        if let Some((name, element)) = opaque.first() {
            let count = counted(opaque.len() as u64, "tensor");
            report::warning(&format!(
                "leaving out {count}, as there is no such arithmetic in the type: {name:?} is {element}"
            ));
        }
        Ok(jobs)
    }

    fn tensor(&mut self, name: &str) -> Result<Job<'a>> {
        let mut job = || {
            let operands = self.operands(name)?;
            let kernel = self.kernel(&operands)?;
            let shape = result_shapes(&kernel, &operands)?.swap_remove(0);
            anyhow::Ok(Job::compute(name, &kernel, &operands, 0, shape))
        };
        job().with_context(|| format!("for the tensor {name:?}"))
    }

    /// Each binding's value, where that of a checkpoint is its `tensor`.
    fn operands(&self, tensor: &str) -> Result<Vec<Operand<'a>>> {
        let operand = |Binding { name, value }: &'a Binding| {
            let array = match value {
                Value::Number(number) => return Ok(Operand::Number(*number)),
                Value::Array(array) => array,
                Value::Checkpoint(model) => {
                    model.get(tensor).with_context(|| format!("`{name}` lacks it"))?
                }
            };
            let element = array.element();
            ensure!(
                element.dtype().is_some(),
                "`{name}` is {element}, in which there is no arithmetic"
            );
            Ok(Operand::Stored(array))
        };
        self.bindings.iter().map(operand).collect()
    }

    fn kernel(&mut self, operands: &[Operand<'_>]) -> Result<Kernel> {
        let types: Vec<_> = operands.iter().map(|operand| operand.arg_type()).collect();
        if let Some(kernel) = self.kernels.get(&types) {
            return Ok(kernel.clone());
        }
        // Each worker reads, computes and writes tiles of its own, so a kernel keeps to one thread.
        // A reduction has no tiles, and takes them all.
        let mut kernel = self.compile(operands, 1)?;
        if kernel.reduces() {
            kernel = self.compile(operands, self.workers.count())?;
        }
        let stand_ins = operands.iter().map(|it| it.stand_in()).collect::<Result<Vec<_>, _>>()?;
        for warning in kernel.warnings(&stand_ins)? {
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

    fn compile(&self, operands: &[Operand<'_>], threads: usize) -> roundonce::Result<Kernel> {
        let names = self.bindings.iter().map(|binding| binding.name.as_str());
        let types: Vec<_> = names.zip(operands.iter().map(|it| it.arg_type())).collect();
        self.expr.compile(&types, &self.options.clone().threads(threads))
    }
}

/// The tensor of this name in each model.
fn named<'a>(models: &[Model<'a>], name: &str) -> impl Iterator<Item = &'a Array> {
    models.iter().filter_map(move |(_, model)| model.get(name))
}

fn is_float(array: &Array) -> bool {
    array.element().dtype().is_some_and(DType::is_float)
}

fn result_shapes(kernel: &Kernel, operands: &[Operand<'_>]) -> Result<Vec<Vec<usize>>> {
    let shapes = operands.iter().map(|operand| match operand {
        Operand::Stored(array) => array.shape(),
        _ => &[],
    });
    Ok(kernel.result_shapes(&Vec::from_iter(shapes))?)
}

fn check_names_and_shapes(models: &[Model<'_>]) -> Result<()> {
    let (a, first) = models[0];
    for &(b, other) in &models[1..] {
        let describe = |Mismatch { name, shapes }| match shapes {
            [Some(in_a), Some(in_b)] => (name, format!("{in_a:?} in `{a}`, {in_b:?} in `{b}`")),
            [in_a, _] => (name, format!("only in `{}`", if in_a.is_some() { a } else { b })),
        };
        let faults: Vec<_> = first.mismatches(other).into_iter().map(describe).collect();
        refuse(&format!("`{a}` and `{b}` do not have the same tensors"), &faults)?;
    }
    Ok(())
}

/// Checks that each model has the same bits as the first in the tensors that are `copied`.
fn check_agreement(
    models: &[Model<'_>],
    copied: &[(&str, &Array)],
    workers: Workers,
) -> Result<()> {
    let a = models[0].0;
    for &(b, other) in &models[1..] {
        let (mut names, mut pairs, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for (name, in_a, in_b) in
            copied.iter().filter_map(|&(name, it)| Some((name, it, other.get(name)?)))
        {
            if comparable(in_a, in_b) {
                names.push(name);
                pairs.push([in_a, in_b]);
            } else {
                faults.push((
                    name,
                    format!("{} in `{a}`, {} in `{b}`", in_a.element(), in_b.element()),
                ));
            }
        }
        for ((name, [array, _]), found) in
            names.into_iter().zip(&pairs).zip(differences(&pairs, workers)?)
        {
            if found.count > 0 {
                faults.push((name, format!("the {} values differ", array.element())));
            }
        }
        refuse(
            &format!("`{a}` and `{b}` disagree on tensors that are copied, not computed"),
            &faults,
        )?;
    }
    Ok(())
}

/// If any tensors are at fault, an error that lists the first few.
fn refuse(headline: &str, faults: &[(&str, String)]) -> Result<()> {
    const SHOWN: usize = 5;
    let line = |(name, fault): &(&str, String)| format!("\n  {}: {fault}", printable(name));
    let lines: String = faults.iter().take(SHOWN).map(line).collect();
    match faults.len() {
        0 => Ok(()),
        1..=SHOWN => bail!("{headline}:{lines}"),
        all => bail!("{headline}:{lines}\n  and {} more", all - SHOWN),
    }
}

fn is_type_error(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<roundonce::Error>()
        .is_some_and(|it| it.kind() == roundonce::ErrorKind::Type)
}
