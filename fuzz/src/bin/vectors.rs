//! A file's name, a line break and any bytes as a vector file: refused, or cases that can be run.
#![no_main]

use roundonce_check::vectors::{Error, Subject, VectorFile};
use roundonce_check::{Suite, reference};
use roundonce_fuzz::scratch_file;
use roundonce_ir::{Op, Rounding};
use std::path::Path;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else { return };
    let (name, contents) = (String::from_utf8_lossy(&bytes[..end]), &bytes[end + 1..]);
    let path = Path::new(&*name);
    check(VectorFile::parse(path, &String::from_utf8_lossy(contents)));
    // Only `read` decodes UTF-16. The fuzzer's name must not choose where a file is written.
    if Subject::of(path).is_none() {
        check(VectorFile::read(&scratch_file("add.f16.txt", contents)));
    }
});

fn check(outcome: Result<VectorFile, Error>) {
    match outcome {
        Err(error) => assert!(!error.to_string().is_empty()),
        Ok(file) => {
            let arity = file.cases()[0].operands.len();
            assert!(file.cases().iter().all(|case| case.operands.len() == arity));
            // Math is slow to interpret.
            if !matches!(file.subject().op(Rounding::default()), Some(Op::Math(..))) {
                let report = file.run(&Suite::new(&reference));
                assert_eq!(report.failures.len() as u64, report.wrong, "{report}");
            }
        }
    }
}
