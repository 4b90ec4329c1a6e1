//! Runs NVIDIA's `ptxas` and `nvdisasm`.

use roundonce_ptx::{Chip, ENTRY};
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Bytes of PTX for one run of `ptxas`, which is slow to start.
const BATCH: usize = 1 << 19;

fn run(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}:\n{stderr}");
    (stdout, stderr)
}

/// Gives the machine code's file and the report of `ptxas`. The PTX stays beside it if that fails.
pub fn assemble(name: &str, text: &str, chip: Chip, optimisation: u8) -> (PathBuf, String) {
    let source = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{chip}.ptx"));
    let binary = source.with_extension("cubin");
    fs::write(&source, text).unwrap();
    let options =
        [format!("-arch={chip}"), format!("-O{optimisation}"), "--warning-as-error".into()];
    let (_, report) =
        run(Command::new("ptxas").arg("-v").args(options).arg(&source).arg("-o").arg(&binary));
    fs::remove_file(source).unwrap();
    (binary, report)
}

/// Joins modules into few, each of at least [`BATCH`] bytes, with their symbols made distinct.
pub fn batches(texts: &BTreeSet<String>) -> Vec<String> {
    let mut batches: Vec<String> = Vec::new();
    for (number, text) in texts.iter().enumerate() {
        let (header, items) = text.split_at(text.find("\n\n").unwrap());
        if batches.last().is_none_or(|batch| batch.len() >= BATCH) {
            batches.push(header.into());
        }
        let rename = |items: String, name| items.replace(name, &format!("m{number}_{name}"));
        *batches.last_mut().unwrap() +=
            &[ENTRY, "function", "table"].into_iter().fold(items.into(), rename);
    }
    batches
}

/// The opcodes of the optimised machine code.
pub fn opcodes(name: &str, text: &str, chip: Chip) -> Vec<String> {
    let (binary, _) = assemble(name, text, chip, 3);
    let (listing, _) = run(Command::new("nvdisasm").arg("--print-code").arg(binary));
    let opcode = |line: &str| {
        let mut words = line.trim().strip_prefix("/*")?.split_whitespace().skip(1);
        words.find(|word| !word.starts_with('@')).map(|word| word.trim_end_matches(';').to_owned())
    };
    // A product of the zero register is how `ptxas` loads some constants.
    listing.lines().filter(|line| !line.contains("-RZ, RZ")).filter_map(opcode).collect()
}

/// The size of the stack of a module's only function, once optimised.
pub fn stack_bytes(name: &str, text: &str, chip: Chip) -> usize {
    let (_, report) = assemble(name, text, chip, 3);
    let (before, _) = report.split_once(" bytes stack frame").expect(&report);
    before.split_whitespace().last().unwrap().parse().unwrap()
}
