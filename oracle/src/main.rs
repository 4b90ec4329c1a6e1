//! Checks roundonce's math functions against CORE-MATH and MPFR. See the README beside this crate.

mod double;
mod format;
mod hardest;
mod journal;
mod library;
mod modes;
mod oracle;
mod pairs;
mod precise;
mod record;
mod sweep;
#[cfg(test)]
mod tests;

use journal::Journal;
use library::{Path, Tested};
use roundonce_check::math::Subject;
use std::process::ExitCode;

const USAGE: &str = "usage: roundonce-oracle check JOURNAL [FUNCTION[.FORMAT] | FORMAT]...
       roundonce-oracle modes VECTORS [FUNCTION[.FORMAT] | FORMAT]...
       roundonce-oracle record JOURNAL";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match run(&args) {
        Ok(passed) => u8::from(!passed).into(),
        Err(message) => {
            eprintln!("{message}");
            2.into()
        }
    }
}

fn run(args: &[String]) -> Result<bool, String> {
    let open = |path| Journal::open(path).map_err(|cause| format!("cannot use {path}: {cause}"));
    match args {
        [command, path, names @ ..] if command == "check" => {
            let (subjects, mut journal) = (subjects(names)?, open(path)?);
            let mut passed = true;
            for path in Path::ALL {
                for &subject in &subjects {
                    passed &= sweep::run(&mut journal, &Tested::new(subject, path));
                }
            }
            Ok(passed)
        }
        [command, vectors, names @ ..] if command == "modes" => {
            let check = |passed, subject| Ok(modes::check(subject, vectors.as_ref())? && passed);
            subjects(names)?.into_iter().try_fold(true, check)
        }
        [command, path] if command == "record" => {
            record::write(&open(path)?).map_err(|cause| format!("cannot record: {cause}"))?;
            Ok(true)
        }
        _ => Err(USAGE.into()),
    }
}

/// In the order given, or else all.
fn subjects(names: &[String]) -> Result<Vec<Subject>, String> {
    let mut subjects = Vec::new();
    for name in names {
        let is_meant =
            |subject: &Subject| subject.is_named(name) || subject.ty.to_string() == *name;
        let named: Vec<_> = Subject::all().filter(is_meant).collect();
        if named.is_empty() {
            return Err(format!("no function is named {name}"));
        }
        subjects.extend(named);
    }
    Ok(if names.is_empty() { Subject::all().collect() } else { subjects })
}
