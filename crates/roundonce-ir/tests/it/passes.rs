//! Runs each file in `tests/passes`: a module, `# after: <pass>...`, and the expected module.

use roundonce_ir::{DType, Module, Op, passes, verify};
use std::path::Path;

/// A target that computes nothing in the 16-bit formats, but converts them.
fn no_half_arithmetic(op: Op, ty: DType) -> bool {
    op.arithmetic_rounding().is_none() || !matches!(ty, DType::F16 | DType::Bf16)
}

fn apply(pass: &str, module: &mut Module) {
    match pass {
        "fuse" => *module = passes::resolve_mul_add(module, true),
        "unfuse" => *module = passes::resolve_mul_add(module, false),
        "fold_constants" => *module = passes::fold_constants(module),
        "share_subexpressions" => *module = passes::share_subexpressions(module),
        "remove_dead_code" => passes::remove_dead_code(module),
        "defer_nans" => passes::defer_nans(module),
        "lower" => *module = passes::lower(module, no_half_arithmetic),
        _ => panic!("no pass is named {pass}"),
    }
}

#[test]
fn files() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    let mut failures = String::new();
    for path in paths {
        let (name, text) = (path.display(), std::fs::read_to_string(&path).unwrap());
        let parse = |text: &str| text.parse::<Module>().unwrap_or_else(|e| panic!("{name}: {e}"));
        let (input, rest) = text.split_once("# after:").expect("an `# after:` line");
        let (passes, expected) = rest.split_once('\n').unwrap();
        let mut module = parse(input);
        for pass in passes.split_whitespace() {
            apply(pass, &mut module);
            verify(&module).unwrap_or_else(|error| panic!("{name}, {pass}: {error}\n{module}"));
        }
        // The padding keeps the line numbers of errors true.
        let expected = parse(&("\n".repeat(input.lines().count() + 1) + expected));
        if module.to_string() != expected.to_string() {
            failures += &format!("\n{name} gives\n{module}\nand not\n{expected}");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
