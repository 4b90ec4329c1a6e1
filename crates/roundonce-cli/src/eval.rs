//! `roundonce eval`.

use crate::Status;
use crate::binding::{Binding, Value};
use crate::job::Job;
use crate::output::{self, Recipe};
use crate::plan::Planner;
use crate::selection::Selection;
use crate::semantics::Semantics;
use crate::stream::Workers;
use crate::{report, show, write};
use anyhow::Result;
use roundonce::{Backend, Expr};
use std::collections::HashSet;
use std::ffi::OsString;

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
    let expr = Expr::parse(&args.expr)?;
    let bindings = load(&expr, &args.bindings)?;
    let output = args.output.resolve(&bindings, expr.result_count())?;
    let options = args.semantics.options().backend(args.backend);
    let workers = Workers::new(args.threads.map(usize::from));
    let jobs = Planner::new(&expr, &bindings, options, workers).jobs()?;
    match (output, bindings.iter().find_map(Binding::checkpoint)) {
        (None, None) => report::print(show::results(&jobs)?)?,
        (None, Some(_)) => report::print(show::tensors(&jobs)?)?,
        (Some(output), _) => {
            let recipe =
                Recipe { expression: &args.expr, options: args.selection.words().concat() };
            let writer = output.create(&Vec::from_iter(jobs.iter().map(Job::entry)), &recipe)?;
            write::write(writer, &jobs, workers)?;
        }
    }
    Ok(Status::Success)
}

fn load(expr: &Expr, arguments: &[OsString]) -> Result<Vec<Binding>> {
    let used: HashSet<_> = expr.variables().collect();
    let mut bindings = arguments.iter().map(|it| Binding::load(it)).collect::<Result<Vec<_>>>()?;
    for Binding { name, value } in bindings.iter_mut().filter(|it| !used.contains(it.name.as_str()))
    {
        report::warning(&format!("the expression does not use `{name}`"));
        // Its tensors have no say in the output, but its name may be the one that was misspelt.
        *value = Value::Number(0.into());
    }
    Ok(bindings)
}
