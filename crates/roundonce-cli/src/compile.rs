//! `roundonce compile`.

use crate::Status;
use crate::common::report;
use crate::common::semantics::Semantics;
use crate::eval::check_name;
use anyhow::{Context, Result, bail};
use roundonce::{ArgType, Emit, Expr, Target};
use roundonce_files::AtomicFile;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Such as 'lerp(a, b, t)'
    #[arg(allow_hyphen_values = true)]
    pub expr: String,
    /// TYPE is an array's element type, such as bf16, or float or int for a plain number
    #[arg(value_name = "NAME:TYPE", value_parser = parse_parameter)]
    parameters: Vec<(String, ArgType)>,
    /// x86-64-v3, x86-64-v4, aarch64, riscv64, sm_NN (NVIDIA), gfxNNN (AMD) or opencl
    #[arg(long)]
    target: Target,
    /// What to produce; asm is PTX for sm_NN, and OpenCL C for opencl
    #[arg(long, value_name = "ir|asm|object", default_value = "asm")]
    emit: Emit,
    /// The file to write, in place of standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    semantics: Semantics,
}

fn parse_parameter(text: &str) -> Result<(String, ArgType)> {
    let (name, ty) = text.split_once(':').context("write NAME:TYPE, as in a:bf16 or t:float")?;
    check_name(name)?;
    Ok((name.into(), ty.parse()?))
}

pub fn run(args: &Args) -> Result<Status> {
    let parameters: Vec<_> =
        args.parameters.iter().map(|(name, ty)| (name.as_str(), *ty)).collect();
    let (expr, options) = (Expr::parse(&args.expr)?, args.semantics.options());
    let code = expr.emit(&parameters, &options, args.target, args.emit)?;
    for warning in expr.warnings(&parameters, &options)? {
        report::warning_in(expr.text(), &warning);
    }
    match &args.output {
        Some(path) => {
            let file = AtomicFile::create(path, code.len() as u64)?;
            file.write_at(0, &code)?;
            file.commit()?;
        }
        None if args.emit == Emit::Object && io::stdout().is_terminal() => {
            bail!("an object file is not text; name a file for it with -o")
        }
        None => report::print(code)?,
    }
    Ok(Status::Success)
}
