//! Clang compiles the suite's kernels for AMD's GPUs. Nothing is linked, or run on one.

use roundonce_check::{Executable, Module, Part, Report, Suite, reference};
use roundonce_opencl::Abilities;
use roundonce_opencl_c::{Code, Passing};
use std::io::Write;
use std::process::{Command, Stdio};

fn compile(source: &str, chip: &str) -> Result<(), String> {
    let mut clang = Command::new("clang-19")
        .args(["-x", "cl", "-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt", "-Werror"])
        // A random program may compare a value with itself.
        .arg("-Wno-tautological-compare")
        .args(["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={chip}"), "-nogpulib", "-O2"])
        .args(["-c", "-o", "-", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("clang-19 is installed");
    clang.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = clang.wait_with_output().unwrap();
    match output.status.success() && output.stdout.starts_with(b"\x7fELF") {
        true => Ok(()),
        false => Err(format!("{chip}: {:.500}", String::from_utf8_lossy(&output.stderr))),
    }
}

#[test]
#[ignore = "needs clang 19"]
fn the_suite_compiles() {
    let backend = |module: &Module, fused| -> Result<Box<dyn Executable>, String> {
        let code = Code::compile(module, fused, &Abilities::default()).unwrap();
        let source = code.source("run", Passing::Offsets);
        ["gfx942", "gfx1100"].into_iter().try_for_each(|chip| compile(&source, chip))?;
        reference(module, fused)
    };
    let suite = Suite::from_env(&backend);
    let parts = [Part::Files, Part::Operations, Part::Programs, Part::Memory];
    parts.map(|part| suite.run(part)).into_iter().sum::<Report>().assert_passed();
}
