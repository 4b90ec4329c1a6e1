//! What the examples share.

use roundonce::{Backend, Options};
use std::error::Error;
use std::process::ExitCode;

/// Where to run. No result depends on it.
#[derive(clap::Args)]
pub struct Machine {
    /// The back end, one of those that `roundonce backends` lists
    #[arg(long, default_value_t = Backend::Auto)]
    backend: Backend,
    /// The most threads to use, or 0 for one on each processor
    #[arg(long, default_value_t = 0)]
    threads: usize,
}

impl Machine {
    pub fn options(&self) -> Options {
        Options::new().backend(self.backend).threads(self.threads)
    }
}

/// FNV-1a.
pub fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// Prints the hash of an example's result as its last line, or its error.
pub fn finish(run: impl FnOnce() -> Result<u64, Box<dyn Error>>) -> ExitCode {
    match run() {
        Ok(hash) => {
            println!("{hash:016x}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Each usable back end with one thread and with three, which split even a small launch.
/// OpenCL is left out, since its drivers take seconds to compile.
#[cfg(test)]
pub fn every_machine() -> impl Iterator<Item = Options> {
    let quick = Backend::ALL.iter().copied().filter(|it| !matches!(it, Backend::OpenCl(_)));
    let usable = quick.filter(|backend| backend.usable().is_ok());
    let machines = usable.flat_map(|backend| [1, 3].map(|threads| Machine { backend, threads }));
    machines.map(|machine| machine.options().grain(1))
}
