//! Vector files: operands and expected results of one operation, as raw bits.
//!
//! A file is named `<operation>.<format>.txt` and has one case a line:
//!
//! ```text
//! <rounding> <operand>... <expected> [flags]
//! ```

mod find;
mod parse;

use crate::launch::{Layout, launch};
use crate::matrix::Cell;
use crate::{Failure, Report, Suite};
pub use find::{Found, Skip, find};
use roundonce_ir::{DType, Op, Rounding};
use std::path::PathBuf;

/// Why vector files could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("cannot read {}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file or folder is not what it should be.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A line is not a case.
    #[error("{}:{line}: {problem}", path.display())]
    Line {
        /// The file.
        path: PathBuf,
        /// Counts from 1.
        line: usize,
        /// What is wrong with the line.
        problem: String,
    },
}

/// What a file's name says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    /// Such as `fma`, `sin` or `from_f64`.
    pub operation: String,
    /// The type of the operands. It differs from the result's only in a cast.
    pub operand: DType,
    /// The type of the result.
    pub result: DType,
}

impl Subject {
    /// The operation that runs a case with this mode, if kernels have one.
    pub fn op(&self, mode: Rounding) -> Option<Op> {
        let op = match self.operation.as_str() {
            "add" => Op::Add(mode),
            "sub" => Op::Sub(mode),
            "mul" => Op::Mul(mode),
            "div" => Op::Div(mode),
            "sqrt" => Op::Sqrt(mode),
            "fma" => Op::Fma(mode),
            "fmin" => Op::MinNumber,
            "fmax" => Op::MaxNumber,
            "minimum" => Op::Min,
            "maximum" => Op::Max,
            "rint" => Op::Round(Rounding::NearestEven),
            "round_away" => Op::Round(Rounding::NearestAway),
            name if name.starts_with("from_") => Op::Cast(self.result, mode),
            name => Op::Math(roundonce_ir::Math::from_name(name)?, mode),
        };
        (op.result_type(self.operand) == Some(self.result)).then_some(op)
    }
}

/// One line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// Counts from 1.
    pub line: usize,
    /// The rounding mode.
    pub rounding: Rounding,
    /// The bits of the operands.
    pub operands: Vec<u64>,
    /// The bits of the result; the canonical NaN where the file says `nan`.
    pub expected: u64,
    /// The exceptions, as a union of [`roundonce_core::soft::flag`]s, where the file gives them.
    pub flags: Option<u64>,
}

/// The cases of one file. All have the same number of operands.
#[derive(Clone, Debug)]
pub struct VectorFile {
    path: PathBuf,
    subject: Subject,
    cases: Vec<Case>,
}

impl VectorFile {
    /// What the cases test.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The cases, in order.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Runs the cases as one kernel for each rounding mode. Kernels raise no flags, so those are
    /// not compared. An operation that kernels lack gives an empty report.
    pub fn run(&self, suite: &Suite) -> Report {
        let mut report = Report::default();
        let chosen = self.chosen(suite);
        for mode in Rounding::ALL {
            let cases: Vec<&Case> =
                chosen.iter().copied().filter(|case| case.rounding == mode).collect();
            let Some(op) = self.subject.op(mode).filter(|_| !cases.is_empty()) else { continue };
            report.kernels += 1;
            match self.results(suite, op, &cases) {
                Ok(results) => self.compare(&cases, &results, &mut report),
                Err(problem) => report.failures.push(self.failure(cases[0], problem)),
            }
        }
        report
    }

    /// The cases that the suite's [sample](Suite::with_sample) leaves, in order.
    fn chosen(&self, suite: &Suite) -> Vec<&Case> {
        let mut cases: Vec<&Case> = self.cases.iter().collect();
        let is_math = matches!(self.subject.op(Rounding::NearestEven), Some(Op::Math(..)));
        if let Some(most) = suite.sample.filter(|_| is_math && self.subject.result == DType::F64) {
            suite.random(&self.subject.operation).shuffle(&mut cases);
            cases.truncate(most);
            cases.sort_by_key(|case| case.line);
        }
        cases
    }

    fn results(&self, suite: &Suite, op: Op, cases: &[&Case]) -> Result<Vec<u64>, String> {
        let module = Cell::new(op, self.subject.operand).kernel();
        let column = |position| cases.iter().map(|case| case.operands[position]).collect();
        let columns = (0..op.arity()).map(column).collect();
        let kernel = suite.compile(&module, true)?;
        Ok(launch(&*kernel, &module.params, &columns, Layout::plain(cases.len()))?.remove(0).1)
    }

    fn compare(&self, cases: &[&Case], results: &[u64], report: &mut Report) {
        let hex = |ty: DType, bits: u64| format!("{bits:0digits$x}", digits = 2 * ty.size());
        let Subject { operation, operand, result } = &self.subject;
        report.results += cases.len() as u64;
        for (case, &actual) in
            cases.iter().zip(results).filter(|(case, bits)| case.expected != **bits)
        {
            let operands: Vec<_> = case.operands.iter().map(|&bits| hex(*operand, bits)).collect();
            let [actual, expected] = [actual, case.expected].map(|bits| hex(*result, bits));
            let call = format!("{operation} {} {}", case.rounding, operands.join(" "));
            report.wrong += 1;
            report
                .failures
                .push(self.failure(case, format!("{call} gives {actual}, not {expected}")));
        }
    }

    fn failure(&self, case: &Case, problem: String) -> Failure {
        Failure {
            test: format!("{}:{}", self.path.display(), case.line),
            problem,
            module: String::new(),
        }
    }
}
