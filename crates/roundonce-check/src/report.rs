//! What a run found.

use crate::announce;
use std::fmt;

/// How many failures a report lists, and how many of those it shows with their kernel.
const LISTED: usize = 60;
const DETAILED: usize = 2;

/// One kernel that went wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Which test it belongs to.
    pub test: String,
    /// Its first wrong result, on one line.
    pub problem: String,
    /// Its text, where that helps to repeat the failure.
    pub module: String,
}

/// The counts and failures of a run. It displays its failures, one a line.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// How many kernels were compiled.
    pub kernels: u64,
    /// How many results were compared.
    pub results: u64,
    /// How many of those were wrong.
    pub wrong: u64,
    /// Each kernel that gave a wrong result, misbehaved or did not compile.
    pub failures: Vec<Failure>,
}

impl Report {
    /// Whether nothing went wrong.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// Adds the findings of another run.
    pub fn absorb(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.results += other.results;
        self.wrong += other.wrong;
        self.failures.extend(other.failures);
    }

    /// Panics, with the failures, unless results were compared and all were right.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(
            self.passed(),
            "{} of {} kernels failed\n{self}",
            self.failures.len(),
            self.kernels
        );
        assert_ne!(self.results, 0, "nothing was compared");
        announce(format_args!("{} results of {} kernels are right", self.results, self.kernels));
    }
}

impl std::iter::Sum for Report {
    fn sum<I: Iterator<Item = Self>>(reports: I) -> Self {
        let mut total = Self::default();
        reports.for_each(|report| total.absorb(report));
        total
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for failure in self.failures.iter().take(LISTED) {
            writeln!(f, "{}: {}", failure.test, failure.problem)?;
        }
        if self.failures.len() > LISTED {
            writeln!(f, "and {} more", self.failures.len() - LISTED)?;
        }
        let mut shown: Vec<_> = self.failures.iter().filter(|f| !f.module.is_empty()).collect();
        shown.sort_by_key(|failure| failure.module.len());
        for Failure { test, problem, module } in shown.into_iter().take(DETAILED) {
            write!(f, "\n# {test}: {problem}\n{module}")?;
        }
        Ok(())
    }
}
