//! The `roundonce` command, which the Python package carries too. Each subcommand has a module.
//!
//! Only the command is stable. This crate's Rust interface may change in any version.

mod backends;
mod check;
mod common;
mod compile;
mod diff;
mod eval;
mod header;
mod manual;

use clap::{Parser, Subcommand};
use common::report;
use std::ffi::OsString;

/// Correctly rounded arithmetic over array files and model checkpoints.
#[derive(Parser)]
#[command(name = "roundonce", bin_name = "roundonce", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Evaluate an expression over numbers, arrays or whole checkpoints
    Eval(eval::Args),
    /// Add a LoRA adapter to the weights of its base, rounding each once
    Fold(eval::fold::Args),
    /// Merge models by SLERP, TIES or DARE
    Merge(eval::merge::Args),
    /// Store a model's linear layers as FP8 or int8, with a scale for each row
    Quantize(eval::quantize::Args),
    /// Turn such a model's codes and scales back into floats
    Dequantize(eval::quantize::Conversion),
    /// Compile an expression for a target, to IR, assembly or an object file
    Compile(compile::Args),
    /// Say where and how far two arrays or checkpoints differ; exit 1 if they do
    Diff(diff::Args),
    /// Run vector files, or the built-in self-test, on each back end; exit 1 on a wrong result
    Check(check::Args),
    /// List each back end and OpenCL device: usable here or why not, and whether mul_add fuses
    Backends,
    /// Generate a header with the C library's functions for CUDA, HIP or OpenCL device code
    Header(header::Args),
    /// Print a script that completes the subcommands and options in a shell
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
    /// Print the man page, as in `roundonce man | man -l -`
    Man,
}

impl Command {
    /// The text that an error's place refers to.
    fn expression(&self) -> &str {
        match self {
            Self::Eval(eval::Args { expr, .. }) | Self::Compile(compile::Args { expr, .. }) => expr,
            _ => "",
        }
    }
}

enum Status {
    Success,
    /// The files differ, or a check failed.
    Failure,
    /// The call or the input is wrong, as `clap` has it too.
    Mistake,
}

/// Runs a command line, which starts with the program's name, and gives its exit status.
#[doc(hidden)]
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // Past a limit on file size, a write should fail with a message rather than kill.
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    common::memory::adapt_to_limits();
    let command = Cli::parse_from(arguments).command;
    let expression = command.expression().to_owned();
    let outcome = match command {
        Command::Eval(args) => eval::run(&args),
        Command::Fold(args) => eval::fold::run(&args),
        Command::Merge(args) => eval::merge::run(args),
        Command::Quantize(args) => eval::quantize::quantize(&args),
        Command::Dequantize(args) => eval::quantize::dequantize(&args),
        Command::Compile(args) => compile::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Backends => backends::run(),
        Command::Header(args) => header::run(&args),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
    };
    outcome.unwrap_or_else(|error| {
        report::error(&error, &expression);
        Status::Mistake
    }) as u8
}
