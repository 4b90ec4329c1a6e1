//! `roundonce check`.

use crate::Status;
use crate::common::report::{self, Progress, counted, printable};
use anyhow::{Result, anyhow, ensure};
use roundonce::{Backend, Expr, Fusion, Options, View};
use roundonce_check::math::{Extent, Subject};
use roundonce_check::products::{self, Product};
use roundonce_check::vectors::{self, VectorFile};
use roundonce_check::{BUFFER_LENGTH, Module, Part, Report, Suite};
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Vector files, or folders of them; without any, the built-in self-test runs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check only this back end (may be repeated); by default, each usable one but opencl
    #[arg(long = "backend", value_name = "NAME")]
    backends: Vec<Backend>,
    /// Run at most N cases, always the same, of each file of a math function in f64
    #[arg(long, value_name = "N", requires = "paths")]
    sample: Option<NonZeroUsize>,
    /// Try every input of these math functions, such as sin or sin.f16; by default, of all
    #[arg(long, value_name = "FUNCTION", num_args = 0.., conflicts_with = "paths")]
    exhaustive: Option<Vec<String>>,
}

enum Work {
    SelfTest,
    Files(Vec<VectorFile>),
    Exhaustive(Vec<Subject>),
}

pub fn run(args: &Args) -> Result<Status> {
    for backend in &args.backends {
        backend
            .usable()
            .map_err(|reason| anyhow!("the {backend} back end is unusable: {reason}"))?;
    }
    let work = match &args.exhaustive {
        Some(names) => Work::Exhaustive(subjects(names)?),
        None if args.paths.is_empty() => Work::SelfTest,
        None => Work::Files(read_vectors(&args.paths)?),
    };
    let mut verdicts = Vec::new();
    let too_slow =
        (args.exhaustive.is_some() && args.backends.is_empty()).then_some(Backend::Reference);
    for &backend in if args.backends.is_empty() { Backend::ALL } else { &args.backends } {
        let skip =
            |reason: &dyn Display| report::print(format!("skipped back end {backend}: {reason}\n"));
        if args.backends.is_empty() && matches!(backend, Backend::OpenCl(_)) {
            skip(&"a driver is slow to compile each kernel, so it runs only if named")?;
            continue;
        }
        match backend.usable() {
            Ok(()) if too_slow == Some(backend) => {
                skip(&"it takes hours for each f32 function, so it runs only if named")?
            }
            Ok(()) => verdicts.push(check(backend, &work, args.sample)?),
            Err(reason) => skip(&reason)?,
        }
    }
    ensure!(!verdicts.is_empty(), "nothing to check: every back end was skipped");
    Ok(if verdicts.contains(&false) { Status::Failure } else { Status::Success })
}

/// The functions and formats that the names mean, less those that have no digest of all inputs.
fn subjects(names: &[String]) -> Result<Vec<Subject>> {
    for name in names {
        ensure!(
            Subject::all().any(|subject| subject.is_named(name)),
            "`{}` is not a math function, such as sin, or one in a format, such as sin.f16",
            printable(name)
        );
    }
    let (complete, rest): (Vec<_>, Vec<_>) = Subject::all()
        .filter(|&subject| names.is_empty() || names.iter().any(|name| subject.is_named(name)))
        .partition(|subject| subject.recorded().is_some_and(|digests| digests.all.is_some()));
    for subject in rest {
        let bits = subject.ty.bits() * subject.function.arity() as u32;
        let reason = match subject.blocks() {
            Some(_) => "no digest is recorded".into(),
            None => format!("it has 2^{bits} inputs"),
        };
        report::print(format!("skipped function {subject}: {reason}\n"))?;
    }
    ensure!(!complete.is_empty(), "nothing to check: every function was skipped");
    Ok(complete)
}

/// Reads every file that can run, so that a mistake shows before any result, and names the rest.
fn read_vectors(paths: &[PathBuf]) -> Result<Vec<VectorFile>> {
    let found = vectors::find(paths)?;
    let files = found.runnable.iter().map(|path| VectorFile::read(path));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    for skip in &found.skipped {
        let line = format!("skipped file {}: {}", skip.path.display(), skip.reason);
        report::print(printable(&line) + "\n")?;
    }
    ensure!(!files.is_empty(), "nothing to check: every file was skipped");
    Ok(files)
}

fn check(backend: Backend, work: &Work, sample: Option<NonZeroUsize>) -> Result<bool> {
    let compile = |module: &Module, fused| {
        let fusion = if fused { Fusion::Always } else { Fusion::Never };
        backend.executable(module, fusion, BUFFER_LENGTH).map_err(|error| error.to_string())
    };
    let suite = Suite::new(&compile).with_sample(sample.map(NonZeroUsize::get));
    match work {
        Work::SelfTest => self_test(backend, &suite),
        Work::Files(files) => {
            let report = files.iter().map(|file| file.run(&suite)).sum();
            summarise(backend, &counted(files.len() as u64, "file"), "case", &report)
        }
        Work::Exhaustive(subjects) => subjects.iter().try_fold(true, |passed, &subject| {
            let progress = Progress::new(format!("{backend}: {subject}"));
            let report = suite.math(subject, Extent::All(&|percent| progress.show(percent)));
            drop(progress);
            Ok(summarise(backend, &subject.to_string(), "input", &report)? && passed)
        }),
    }
}

fn self_test(backend: Backend, suite: &Suite) -> Result<bool> {
    let run = |part: Part| summarise(backend, part.name(), "result", &suite.run(part));
    if backend == Backend::Reference {
        // The other parts would compare the interpreter with itself.
        return Ok(run(Part::Files)? & check_products(backend, 1 << 13)?);
    }
    let passed =
        Part::ALL.into_iter().try_fold(true, |passed, part| anyhow::Ok(run(part)? && passed))?;
    let passed = check_products(backend, usize::MAX)? && passed;
    Ok(summarise(backend, "math functions", "result", &suite.math_samples())? && passed)
}

/// Those of at most so many terms.
fn check_products(backend: Backend, most_terms: usize) -> Result<bool> {
    let multiply = |Product { dtype, result, shape: [m, k, n], factors }: &Product| {
        // The elements come and go as their bits, in the low end of a `u64`.
        let matrix = |bits: &[u64], shape: &[usize]| {
            roundonce::eval(
                &format!("bitcast({}(x), dtype={dtype})", dtype.unsigned()),
                &[("x", View::from(bits).reshape(shape)?.into())],
            )
        };
        let (a, b) = (matrix(&factors[0], &[*m, *k])?, matrix(&factors[1], &[*k, *n])?);
        let text =
            format!("u64(bitcast(matmul(a, b, dtype={result}), dtype={}))", result.unsigned());
        let args = [("a", a.view().into()), ("b", b.view().into())];
        Ok::<_, roundonce::Error>(
            Expr::parse(&text)?.eval(&args, &Options::new().backend(backend))?[0]
                .as_slice::<u64>()?
                .to_vec(),
        )
    };
    let report =
        products::run(most_terms, |product| multiply(product).map_err(|error| error.to_string()));
    summarise(backend, "matrix products", "result", &report)
}

fn summarise(backend: Backend, subject: &str, unit: &str, report: &Report) -> Result<bool> {
    let failures: String = report.to_string().lines().map(|line| printable(line) + "\n").collect();
    let verdict = match report.wrong {
        _ if report.passed() => "all right".into(),
        0 => format!("FAILED in {}", counted(report.failures.len() as u64, "kernel")),
        wrong => format!("{wrong} WRONG"),
    };
    let count = counted(report.results, unit);
    report::print(format!("{failures}{backend}: {subject}, {count}, {verdict}\n"))?;
    Ok(report.passed())
}
