//! The manual's page of operations lacks none.

use roundonce_ir::Math;

macro_rules! sources {
    ($($name:ident)*) => { [$(include_str!(concat!("../../src/dsl/", stringify!($name), ".rs"))),*] };
}

/// The method that a line of source declares, in full or as a row of a macro's table.
fn declared(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let rest = line.strip_prefix("pub fn ").or(line.contains(" = Op::").then_some(line))?;
    let (name, _) = rest.split_once(['(', '<'])?;
    name.chars().all(|c| c.is_ascii_lowercase() || c == '_').then_some(name)
}

#[test]
#[cfg_attr(windows, ignore = "the manual is behind a symbolic link, which Git may not make")]
fn every_operation_is_listed() {
    let code = include_str!("../../docs/kernel-operations.md").split('`').skip(1).step_by(2);
    let listed =
        Vec::from_iter(code.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_')));
    let sources = sources!(bf16 builder host integer math matrix memory random value vector);
    let methods = sources.iter().flat_map(|source| source.lines().filter_map(declared));
    let names = Vec::from_iter(methods.chain(Math::ALL.iter().map(|function| function.name())));
    assert!(names.len() > 130, "{}", names.len());
    let missing = Vec::from_iter(names.into_iter().filter(|name| !listed.contains(name)));
    assert_eq!(missing, [""; 0]);
}
