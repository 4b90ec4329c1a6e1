//! `roundonce header`.

mod function;
mod statement;

use crate::report;
use anyhow::{Context, Result};
use roundonce_core::Rounding;
use roundonce_files::AtomicFile;
use roundonce_math::entry_points::ENTRY_POINTS;
use statement::Statements;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, in place of standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let text = header()?;
    match &args.output {
        Some(path) => {
            let file = AtomicFile::create(path, text.len() as u64)?;
            file.write_at(0, text.as_bytes())?;
            file.commit()?;
        }
        None => report::print(text)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn header() -> Result<String> {
    let (mut statements, mut functions, mut overloads) =
        (Statements::default(), String::new(), String::new());
    for row in ENTRY_POINTS {
        functions += &function::define(row, &mut statements).context(row.name)?;
        overloads.extend(function::vector_overloads(row));
    }
    let define = |(number, mode): (usize, &Rounding)| {
        format!("#define ROUNDONCE_{} {number}", mode.name().to_uppercase())
    };
    let modes: Vec<_> = Rounding::ALL.iter().enumerate().map(define).collect();
    Ok(include_str!("roundonce.cuh.in")
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@MODES@", &modes.join("\n"))
        .replace("@TABLES@", &statements.tables())
        .replace("@FUNCTIONS@", &(functions + &overloads)))
}
