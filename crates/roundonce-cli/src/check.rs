//! `roundonce check`.

use crate::report::{self, counted, printable};
use anyhow::{Result, anyhow, ensure};
use roundonce::{Backend, Fusion};
use roundonce_check::vectors::{self, VectorFile};
use roundonce_check::{BUFFER_LENGTH, Module, Part, Report, Suite};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// Vector files, or folders of them; without any, the built-in self-test runs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check only this back end (may be repeated); by default, each usable one
    #[arg(long = "backend", value_name = "NAME")]
    backends: Vec<Backend>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    for backend in &args.backends {
        backend
            .usable()
            .map_err(|reason| anyhow!("the {backend} back end is unusable: {reason}"))?;
    }
    let files = read_vectors(&args.paths)?;
    let mut passed = true;
    for &backend in if args.backends.is_empty() { Backend::ALL } else { &args.backends } {
        match backend.usable() {
            Ok(()) => passed &= check(backend, &files)?,
            Err(reason) => report::print(format!("skipped back end {backend}: {reason}\n"))?,
        }
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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
    ensure!(paths.is_empty() || !files.is_empty(), "nothing to check: every file was skipped");
    Ok(files)
}

/// Runs the files, or the self-test if there are none.
fn check(backend: Backend, files: &[VectorFile]) -> Result<bool> {
    let compile = |module: &Module, fused| {
        let fusion = if fused { Fusion::Always } else { Fusion::Never };
        roundonce::internal::compile(module, backend, fusion, BUFFER_LENGTH)
            .map_err(|error| error.to_string())
    };
    let suite = Suite::new(&compile);
    if !files.is_empty() {
        let mut report = Report::default();
        files.iter().for_each(|file| report.absorb(file.run(&suite)));
        return summarise(backend, &counted(files.len() as u64, "file"), "case", &report);
    }
    // The other parts would compare the interpreter with itself.
    let parts = if backend == Backend::Reference { &[Part::Files][..] } else { &Part::ALL };
    parts.iter().try_fold(true, |passed, &part| {
        Ok(summarise(backend, part.name(), "result", &suite.run(part))? && passed)
    })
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
