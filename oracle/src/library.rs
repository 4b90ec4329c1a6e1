//! The two paths under test.

use roundonce_check::math::{Operands, Subject, scalar};
use roundonce_cpu::{Code, Processor, Routine};
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Path {
    Jit,
    Scalar,
}

impl Path {
    /// The quicker one first.
    pub const ALL: [Self; 2] = [Self::Jit, Self::Scalar];
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Jit { "jit" } else { "scalar" })
    }
}

/// A subject on a path.
pub struct Tested {
    pub subject: Subject,
    pub path: Path,
    routine: Option<Routine>,
}

impl Tested {
    pub fn new(subject: Subject, path: Path) -> Self {
        let compile = || {
            let load = |processor| Code::compile(&subject.kernel(), true, processor).load();
            load(Processor::Avx512).or_else(|_| load(Processor::Avx2)).expect("the JIT runs here")
        };
        Self { subject, path, routine: (path == Path::Jit).then(compile) }
    }

    pub fn run(&self, operands: &Operands, results: &mut [u32]) {
        let Some(routine) = &self.routine else { return scalar(self.subject, operands, results) };
        // No format has this result, so a kernel that stores nothing cannot pass.
        results.fill(u32::MAX);
        // SAFETY: `new` compiled this subject's kernel.
        unsafe { self.subject.run(routine, operands, results) }.expect("CPU kernels do not fail");
    }

    /// Counts the results that are not as `expected`, and prints the first.
    pub fn count_wrong(&self, operands: &Operands, expected: &[u32], results: &mut [u32]) -> u64 {
        self.run(operands, results);
        if results == expected {
            return 0;
        }
        let [first, second, expected, results] =
            [&operands[0], &operands[1], expected, results].map(|words| self.subject.unpack(words));
        let wrong: Vec<_> = (0..results.len()).filter(|&i| results[i] != expected[i]).collect();
        let args: Vec<_> =
            [&first, &second].iter().filter_map(|column| column.get(wrong[0])).collect();
        let (Self { subject, path, .. }, actual, right) =
            (self, results[wrong[0]], expected[wrong[0]]);
        eprintln!(
            "{path} {subject}{args:x?} is {actual:x}, not {right:x}; {} wrong here",
            wrong.len()
        );
        wrong.len() as u64
    }
}
