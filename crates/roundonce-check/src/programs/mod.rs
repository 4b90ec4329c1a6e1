//! Random programs, against the interpreter.

mod generate;
mod shrink;

use crate::launch::Layout;
use crate::layouts::operands;
use crate::random::Random;
use crate::suite::Trial;
use crate::{Report, Suite};
pub use generate::{random_memory_program, random_program, steered_program};
use roundonce_ir::Module;

const PROGRAMS: usize = 400;
/// Shrinking compiles many times, so only the first failures get it.
const SHRUNK: usize = 3;

pub fn run(suite: &Suite, memory: bool) -> Report {
    let mut report = Report::default();
    let (kind, count, generate): (_, _, fn(u64) -> Module) = match memory {
        true => ("memory program", PROGRAMS / 2, random_memory_program),
        false => ("program", PROGRAMS, random_program),
    };
    for seed in 0..(count * suite.effort) as u64 {
        let name = format!("{kind} (seed {seed})");
        if !suite.includes(&name) {
            continue;
        }
        let (module, fused) = (generate(seed), seed % 2 == 0);
        let test = |module: &Module| suite.program(&name, module, fused);
        let mut outcome = test(&module);
        // Shrinking could take an index out of its range.
        if !memory && !outcome.passed() && report.failures.len() < SHRUNK {
            let smallest = test(&shrink::shrink(module, |smaller| !test(smaller).passed()));
            if !smallest.passed() {
                outcome.failures = smallest.failures;
            }
        }
        report.absorb(outcome);
    }
    report
}

impl Suite<'_> {
    /// Compares one generated program with the interpreter. The name seeds operands and layouts.
    pub fn program(&self, name: &str, module: &Module, fused: bool) -> Report {
        self.test(name, module, fused, &trials(module, fused, name))
    }
}

/// Several launches, so that branches on scalars go both ways.
fn trials(module: &Module, fused: bool, name: &str) -> Vec<Trial> {
    let mut random = Random::named(name);
    let trial = |longest: usize| {
        let count = random.below(longest + 1);
        let columns = operands(module, count, &mut random);
        let layouts = vec![Layout::plain(count), Layout::random(count, &mut random)];
        Trial::interpreted(module, fused, columns, layouts)
    };
    [200, 70, 8].map(trial).into()
}
