//! `roundonce eval`, and the subcommands that evaluate an expression of their own for each tensor.

mod binding;
mod census;
pub mod fold;
mod job;
pub mod merge;
mod output;
mod per_tensor;
mod plan;
pub mod quantize;
mod show;
mod side;
mod ties;
mod write;

pub use binding::check_name;

use crate::Status;
use crate::common::interrupt::{self, Deferral};
use crate::common::report;
use crate::common::selection::Selection;
use crate::common::semantics::Semantics;
use crate::common::stream::Workers;
use anyhow::{Context, Result};
use binding::{Binding, Value};
use census::Census;
use indicatif::DecimalBytes;
use job::Job;
use output::{Output, Recipe};
use plan::{Kind, Plan, Planner};
use roundonce::{Backend, Expr};
use roundonce_files::{Checkpoint, Metadata};
use std::collections::HashSet;
use std::ffi::OsString;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    /// Such as 'lerp(a, b, t)'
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
    /// A variable that broadcasts to each tensor, as scales do: the checkpoint NAME, or with a
    /// PATTERN such as '*_scale' the tensors that are so named; may be repeated
    #[arg(long, value_name = "NAME[=PATTERN]")]
    side: Vec<side::Request>,
    /// The names of a tuple's results for each tensor, as in '*,*_scale'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    names: Vec<side::Pattern>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    semantics: Semantics,
}

/// The options that have no bearing on the results.
#[derive(clap::Args)]
struct Running {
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
}

pub fn run(args: &Args) -> Result<Status> {
    let start = Instant::now();
    let expr = Expr::parse(&args.expr)?;
    let used = HashSet::from_iter(expr.variables());
    let given = args.bindings.iter().map(|it| Binding::load(it, &used)).collect::<Result<_>>()?;
    evaluate(args, &expr, given, start)
}

fn evaluate(args: &Args, expr: &Expr, given: Vec<Binding>, start: Instant) -> Result<Status> {
    let bindings = args.complete(expr, given)?;
    let rest = args.rest.as_deref();
    let output = args.output.resolve(&bindings, rest, expr.result_count())?;
    let options = args.semantics.options().backend(args.running.backend);
    let workers = args.running.workers();
    let plan =
        Planner::new(expr, &bindings, &args.names, options, workers).plan(&args.selection, rest)?;
    if let Some((rest, like)) = rest.zip(output.as_ref().and_then(Output::like))
        && args.output.like().is_none()
        && rest != like
    {
        report::note(&format!(
            "the side files are those of `{like}`; --like {rest} takes those of `{rest}`"
        ));
    }
    let metadata = |output: &Output<'_>| output.metadata(&args.recipe(), workers);
    args.running.finish(&plan, output, &bindings, metadata, start)
}

impl Running {
    fn workers(&self) -> Workers {
        Workers::new(self.threads.map(usize::from))
    }

    /// Describes the plan, prints its results or writes them.
    fn finish(
        &self,
        plan: &Plan<'_>,
        output: Option<Output<'_>>,
        bindings: &[Binding],
        metadata: impl FnOnce(&Output<'_>) -> Result<Metadata>,
        start: Instant,
    ) -> Result<Status> {
        let workers = self.workers();
        match output {
            _ if self.dry_run => {
                let files = output.map(|it| it.describe(plan)).transpose()?.unwrap_or_default();
                report::print(format!("{}{}\n{files}", plan.listing(), plan.counts()))?;
            }
            None if plan.kind != Kind::Results => {
                report::print(show::tensors(&plan.jobs, workers)?)?
            }
            None => report::print(show::results(&plan.jobs, workers)?)?,
            Some(output) => {
                let is_guarded = plan.kind == Kind::Model && !output.is_forced();
                let census = Census::new(bindings, !self.quiet, is_guarded);
                save(&output, &metadata(&output)?, plan, workers, &census)?;
                census.describe().inspect(|values| summarise(plan, values, start.elapsed()));
            }
        }
        Ok(Status::Success)
    }
}

/// Writes the output, and puts it in its place only if all went well.
fn save(
    output: &Output<'_>,
    metadata: &Metadata,
    plan: &Plan<'_>,
    workers: Workers,
    census: &Census,
) -> Result<()> {
    // Declared before the writer, so that it is dropped after it.
    let mut deferral = Some(Deferral::start());
    let writer = output.create(plan, metadata)?;
    deferral.take_if(|_| !writer.needs_dropping());
    write::write(&writer, &plan.jobs, workers, census)?;
    census.refuse_gains(&plan.jobs)?;
    writer.sync()?;
    interrupt::check()?;
    // Again, for a model that was saved there meanwhile.
    output.refuse_loss(plan)?;
    Ok(writer.commit()?)
}

impl Args {
    /// Checks the bindings, and adds those that the options and the expression imply.
    fn complete(&self, expr: &Expr, mut bindings: Vec<Binding>) -> Result<Vec<Binding>> {
        let named = [self.rest.as_deref(), self.output.like()];
        for Binding { name, value, .. } in
            bindings.iter_mut().filter(|it| !it.is_used && !named.contains(&Some(&it.name)))
        {
            report::warning(&format!("the expression does not use `{name}`"));
            // It has no say in the output.
            *value = Value::Number(0.into());
        }
        bindings.iter().filter_map(Binding::checkpoint).for_each(report::passed_over);
        let checkpoints = bindings.iter_mut().filter_map(|binding| match &mut binding.value {
            Value::Checkpoint(checkpoint) => Some(checkpoint),
            _ => None,
        });
        self.selection.apply(&mut Vec::from_iter(checkpoints))?;
        for binding in &bindings {
            let checked = binding.checkpoint().map_or(Ok(()), Checkpoint::refuse_adapter);
            checked.with_context(|| format!("`{}`", binding.name))?;
        }
        side::bind(&mut bindings, &self.side, expr)?;
        let like = self.output.template(&bindings)?.map(|(like, _)| like.to_owned());
        ties::stand_in(&mut bindings, &self.selection, self.rest.as_deref(), like.as_deref());
        bindings.extend(per_tensor::bindings(expr, &bindings));
        Ok(bindings)
    }

    fn recipe(&self) -> Recipe<'_> {
        let rest = self.rest.iter().map(|name| ["--rest".into(), name.clone()]);
        let names = self.names.iter().map(|it| ["--names".into(), it.text().into()]);
        let options = self.semantics.words(self.running.backend).chain(self.selection.words());
        let options =
            options.chain(rest).chain(self.side.iter().map(side::Request::words)).chain(names);
        Recipe { expression: &self.expr, options: options.flatten().collect() }
    }
}

fn summarise(plan: &Plan<'_>, values: &str, time: Duration) {
    let (bytes, seconds) = (plan.jobs.iter().map(Job::bytes).sum(), time.as_secs_f64());
    let [size, speed] = [bytes, (bytes as f64 / seconds) as u64].map(DecimalBytes);
    let tensors = plan.counts();
    report::done(&format!("{tensors}; {size} in {seconds:.2} s, {speed}/s; new values: {values}"));
}
