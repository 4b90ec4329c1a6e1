//! The `roundonce` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    roundonce_cli::run(std::env::args_os()).into()
}
