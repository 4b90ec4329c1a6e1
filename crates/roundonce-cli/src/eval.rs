//! `roundonce eval`.

use crate::Status;
use crate::binding::{Binding, Value};
use crate::job::{Job, Tiled, Work};
use crate::plan::Planner;
use crate::semantics::Semantics;
use crate::stream::{Buffer, Workers};
use crate::{report, show};
use anyhow::{Result, bail, ensure};
use roundonce::{Backend, Expr};
use roundonce_files::{Entry, Metadata, Tile, Writer};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// Such as 'fma(t, b - a, a)'
    #[arg(allow_hyphen_values = true)]
    pub expr: String,
    /// VALUE is a number, x.npy, x.npz:key, m.safetensors:tensor, or a checkpoint (m.safetensors,
    /// an index or a model folder), over whose tensors the expression is mapped by name
    #[arg(value_name = "NAME=VALUE")]
    bindings: Vec<OsString>,
    /// The .npy or .safetensors file to write; without it the result is printed
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// What runs the kernel; `roundonce backends` lists them
    #[arg(long, value_name = "NAME", default_value = "auto")]
    backend: Backend,
    /// The most threads to use [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    semantics: Semantics,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Safetensors,
}

pub fn run(args: &Args) -> Result<Status> {
    let expr = Expr::parse(&args.expr)?;
    let output =
        args.output.as_deref().map(|path| format_of(path).map(|it| (path, it))).transpose()?;
    let bindings = load(&expr, &args.bindings)?;
    let checkpoint = bindings.iter().find_map(Binding::checkpoint);
    if let Some((path, Format::Npy)) = output {
        let advice = format!("{} can hold one array; write a .safetensors file", path.display());
        ensure!(
            checkpoint.is_none(),
            "the result is a checkpoint, and {advice}, or read one tensor as PATH:NAME"
        );
        ensure!(expr.result_count() == 1, "there are several results, and {advice}");
    }
    let options = args.semantics.options().backend(args.backend);
    let workers = Workers::new(args.threads.map(usize::from));
    let jobs = Planner::new(&expr, &bindings, options, workers).jobs()?;
    match (output, checkpoint) {
        (None, None) => report::print(show::results(&jobs)?)?,
        (None, Some(_)) => report::print(show::tensors(&jobs)?)?,
        (Some((path, Format::Npy)), _) => {
            write(Writer::npy(path, &entry(&jobs[0]))?, &jobs, workers)?
        }
        (Some((path, Format::Safetensors)), _) => {
            let entries: Vec<_> = jobs.iter().map(entry).collect();
            write(Writer::safetensors(path, &entries, &metadata(&bindings))?, &jobs, workers)?;
        }
    }
    Ok(Status::Success)
}

fn format_of(path: &Path) -> Result<Format> {
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("npy") => Ok(Format::Npy),
        Some(extension) if extension.eq_ignore_ascii_case("safetensors") => Ok(Format::Safetensors),
        _ => bail!("the output {} must end in .npy or .safetensors", path.display()),
    }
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

/// That of all the checkpoints; on a key that they disagree on, the first wins.
fn metadata(bindings: &[Binding]) -> Metadata {
    bindings
        .iter()
        .rev()
        .filter_map(Binding::checkpoint)
        .flat_map(|it| it.metadata().clone())
        .collect()
}

fn entry(job: &Job<'_>) -> Entry {
    match job.copied() {
        Some(array) => Entry::like(&job.name, array),
        None => Entry::new(&job.name, job.dtype, &job.shape),
    }
}

fn write(writer: Writer, jobs: &[Job<'_>], workers: Workers) -> Result<()> {
    write_reductions(&writer, jobs)?;
    let groups = sharing_a_pass(jobs);
    let pass = |group: &Group<'_>| group[0].1.pass(&jobs[group[0].0].shape, workers);
    workers.run(&Vec::from_iter(groups.iter().map(pass)), |pass, tile, buffer| {
        let group = &groups[pass];
        let results = group[0].1.tiles(tile, buffer)?;
        Ok(group
            .iter()
            .try_for_each(|&(job, work)| writer.write(job, tile, results[work.result()]))?)
    })?;
    Ok(writer.commit()?)
}

/// One at a time, so that only one set of operands is in memory.
fn write_reductions(writer: &Writer, jobs: &[Job<'_>]) -> Result<()> {
    let (mut buffer, mut results) = (Buffer::default(), Vec::new());
    for (number, job) in jobs.iter().enumerate() {
        let Work::Whole { reduction, result } = &job.work else { continue };
        // The rest of a tuple follows its first result.
        if *result == 0 {
            results.clear();
            results = reduction.results(&mut buffer)?;
        }
        if !job.shape.contains(&0) {
            writer.write(number, &Tile::whole(&job.shape), results[*result].as_bytes())?;
        }
    }
    Ok(())
}

/// Jobs, with their numbers, that one run of a kernel serves: a tuple's results of one shape.
type Group<'a> = Vec<(usize, &'a Tiled<'a>)>;

fn sharing_a_pass<'a>(jobs: &'a [Job<'a>]) -> Vec<Group<'a>> {
    let mut groups = Vec::<Group<'a>>::new();
    for (number, job) in jobs.iter().enumerate() {
        let Work::Tiled(work) = &job.work else { continue };
        let same_shape = |group: &Group<'_>| jobs[group[0].0].shape == job.shape;
        // A result after the first means that all the jobs are those of one tuple.
        match (work.result() > 0).then(|| groups.iter().position(same_shape)).flatten() {
            Some(group) => groups[group].push((number, work)),
            None => groups.push(vec![(number, work)]),
        }
    }
    groups
}
