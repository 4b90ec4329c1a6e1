//! Runs C and C++ compilers on the headers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CRATE: &str = env!("CARGO_MANIFEST_DIR");
pub const STRICT: &str =
    "-Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Werror -pedantic-errors";

/// A folder for one test's files, which is removed afterwards.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }
}

/// A compiler's command line, with the headers on its path.
fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).arg(format!("-I{CRATE}/include"));
    command
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}: {}\n{out}{errors}", output.status);
    out.into()
}

/// Builds a program, and gives the command that runs it.
pub fn build(scratch: &Scratch, compiler: &str, source: &Path) -> Command {
    let program = scratch.path("program");
    output_of(command(compiler).arg(source).arg("-o").arg(&program));
    Command::new(program)
}

/// Checks that each expression is an error, and gives the compiler's messages.
///
/// One file holds them all, to save time. A template is refused only at its first use, so no two
/// may have the same types.
pub fn refusals(compiler: &str, prelude: &str, expressions: &[impl AsRef<str>]) -> String {
    let mut source = format!("{prelude}\n");
    for (i, expression) in expressions.iter().map(AsRef::as_ref).enumerate() {
        source += &format!("#line 1 \"case_{i}\"\nvoid case_{i}(void) {{ (void){expression}; }}\n");
    }
    let scratch = Scratch::new();
    let no_limit = if compiler.starts_with("g") { "" } else { "-ferror-limit=0" };
    let mut command = command(&format!("{compiler} -fsyntax-only -w {no_limit}"));
    let output = command.arg(scratch.put("refused", &source)).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(!output.status.success(), "{compiler} takes them all");
    for (i, expression) in expressions.iter().map(AsRef::as_ref).enumerate() {
        assert!(messages.contains(&format!("case_{i}:1:")), "{compiler} takes {expression}");
    }
    messages
}

/// Checks that each expression is one error, which says `message`.
pub fn refuses(compiler: &str, prelude: &str, expressions: &[impl AsRef<str>], message: &str) {
    let messages = refusals(compiler, prelude, expressions);
    let errors: Vec<_> = messages.lines().filter(|line| line.contains("error: ")).collect();
    let are_clear = errors.iter().all(|error| error.contains(message));
    assert!(are_clear && errors.len() == expressions.len(), "{compiler}:\n{messages}");
}
