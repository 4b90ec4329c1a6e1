//! The `roundonce` command.

mod compare;
mod diff;
mod report;
mod stream;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Correctly rounded arithmetic over array files and model checkpoints.
#[derive(Parser)]
#[command(name = "roundonce", bin_name = "roundonce", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Say where and how far two array files differ; exit 0 if the bits are equal, else 1
    Diff(diff::Args),
}

/// The exit status for a mistake in the call or the input, as `clap` has it too.
const MISTAKE: u8 = 2;

fn main() -> ExitCode {
    // Past a limit on file size, a write should fail with a message rather than kill.
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code, and no other thread runs yet.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    let outcome = match Cli::parse().command {
        Command::Diff(args) => diff::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        report::error(&error);
        ExitCode::from(MISTAKE)
    })
}
