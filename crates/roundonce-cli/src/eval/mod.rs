//! `roundonce eval`.

mod binding;
mod census;
mod job;
mod output;
mod plan;
mod reduction;
mod show;
mod write;

pub use binding::check_name;

use crate::Status;
use crate::common::report;
use crate::common::selection::Selection;
use crate::common::semantics::Semantics;
use crate::common::stream::Workers;
use anyhow::Result;
use binding::{Binding, Value};
use census::Census;
use indicatif::DecimalBytes;
use job::Job;
use output::{Output, Recipe};
use plan::{Plan, Planner};
use roundonce::{Backend, Expr};
use std::collections::HashSet;
use std::ffi::OsString;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    /// Such as 'fma(t, b - a, a)'
    #[arg(allow_hyphen_values = true)]
    pub expr: String,
    /// VALUE is a number, x.npy, x.npz:key, m.safetensors:tensor, or a checkpoint (m.safetensors,
    /// an index or a model folder), over whose tensors the expression is mapped by name
    #[arg(value_name = "NAME=VALUE")]
    bindings: Vec<OsString>,
    #[command(flatten)]
    output: output::Args,
    #[command(flatten)]
    selection: Selection,
    /// The checkpoint that supplies every tensor that is not computed: unselected, unmatched or not
    /// a float. The expression need not use it
    #[arg(long, value_name = "NAME")]
    rest: Option<String>,
    /// Print what would become of each tensor, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print no summary after writing
    #[arg(short, long)]
    quiet: bool,
    /// What runs the kernel; `roundonce backends` lists them
    #[arg(long, value_name = "NAME", default_value = "auto")]
    backend: Backend,
    /// The most threads to use [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    semantics: Semantics,
}

pub fn run(args: &Args) -> Result<Status> {
    let start = Instant::now();
    let expr = Expr::parse(&args.expr)?;
    let bindings = args.load(&expr)?;
    let output = args.output.resolve(&bindings, expr.result_count())?;
    let options = args.semantics.options().backend(args.backend);
    let workers = Workers::new(args.threads.map(usize::from));
    let rest = args.rest.as_deref();
    let plan = Planner::new(&expr, &bindings, options, workers).plan(&args.selection, rest)?;
    if let Some((rest, like)) = rest.zip(output.as_ref().and_then(Output::like))
        && args.output.like().is_none()
        && rest != like
    {
        report::note(&format!(
            "the side files are those of `{like}`; --like {rest} takes those of `{rest}`"
        ));
    }
    let entries = || Vec::from_iter(plan.jobs.iter().map(Job::entry));
    match output {
        _ if args.dry_run => {
            let files = output.map(|it| it.describe(&entries())).transpose()?.unwrap_or_default();
            report::print(format!("{}{}\n{files}", plan.listing(), plan.counts()))?;
        }
        None if plan.is_mapped => report::print(show::tensors(&plan.jobs)?)?,
        None => report::print(show::results(&plan.jobs)?)?,
        Some(output) => {
            let writer = output.create(&entries(), &args.recipe())?;
            let census = (!args.quiet).then(Census::default);
            write::write(writer, &plan.jobs, workers, census.as_ref())?;
            census.inspect(|census| summarise(&plan, census, start.elapsed()));
        }
    }
    Ok(Status::Success)
}

impl Args {
    fn load(&self, expr: &Expr) -> Result<Vec<Binding>> {
        let used = HashSet::from_iter(expr.variables());
        let mut bindings =
            self.bindings.iter().map(|it| Binding::load(it, &used)).collect::<Result<Vec<_>>>()?;
        let named = [self.rest.as_deref(), self.output.like()];
        for Binding { name, value, .. } in
            bindings.iter_mut().filter(|it| !it.is_used && !named.contains(&Some(&it.name)))
        {
            report::warning(&format!("the expression does not use `{name}`"));
            // It has no say in the output.
            *value = Value::Number(0.into());
        }
        let checkpoints = bindings.iter_mut().filter_map(|binding| match &mut binding.value {
            Value::Checkpoint(checkpoint) => Some(checkpoint),
            _ => None,
        });
        self.selection.apply(&mut Vec::from_iter(checkpoints))?;
        Ok(bindings)
    }

    fn recipe(&self) -> Recipe<'_> {
        let rest = self.rest.iter().map(|name| ["--rest".into(), name.clone()]);
        let options = self.semantics.words(self.backend).chain(self.selection.words()).chain(rest);
        Recipe { expression: &self.expr, options: options.flatten().collect() }
    }
}

fn summarise(plan: &Plan<'_>, census: &Census, time: Duration) {
    let (bytes, seconds) = (plan.jobs.iter().map(Job::bytes).sum(), time.as_secs_f64());
    let [size, speed] = [bytes, (bytes as f64 / seconds) as u64].map(DecimalBytes);
    let (tensors, values) = (plan.counts(), census.describe());
    report::done(&format!("{tensors}; {size} in {seconds:.2} s, {speed}/s; new values: {values}"));
}
