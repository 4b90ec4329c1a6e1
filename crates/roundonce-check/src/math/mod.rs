//! Compares math functions with what an oracle recorded: hard cases, and digests of many results.

mod record;
mod sample;
mod scalar;
mod subject;

pub use record::{Case, Digests};
pub use scalar::scalar;
pub use subject::{BLOCK, Operands, Subject, digest};

use crate::{Failure, Fault, Report, Suite};
use roundonce_ir::{Math, Op, Rounding};
use std::num::NonZero;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

/// Fills in the results of one subject, from any thread.
pub type Implementation<'a> = dyn Fn(&Operands, &mut [u32]) -> Result<(), Fault> + Sync + 'a;

/// The blocks in one launch, which are enough to keep a GPU busy.
const BATCH: u32 = 16;

/// Which inputs to try, besides the hard cases.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// The subject's [sample](Subject::sample).
    Sample,
    /// All, on every processor. The calling thread reports the percentage that is done.
    All(&'a dyn Fn(u32)),
}

/// The operations that the suite compares with the interpreter. In the modes other than the default, two math
/// functions stand for all: the rest differ only in their own source, which [`Suite::math_samples`] checks.
pub(crate) fn tried_operations() -> Vec<Op> {
    let is_tried = |op: &Op| match *op {
        Op::Math(function, mode) => {
            mode == Rounding::NearestEven || matches!(function, Math::Exp2 | Math::Hypot)
        }
        _ => true,
    };
    Op::all().into_iter().filter(is_tried).collect()
}

impl Suite<'_> {
    /// Checks the sample of each function in each format to nearest even, and in one format in each other mode.
    /// The suite's seed chooses those, and more effort takes them all.
    pub fn math_samples(&self) -> Report {
        let is_drawn = |subject: &Subject| {
            let mut formats = Vec::from_iter(Subject::all().take(4).map(|it| it.ty));
            self.random(subject.function.name()).shuffle(&mut formats);
            let place = subject.in_other_modes().iter().position(|it| it == subject);
            self.effort > 1 || place.is_some_and(|place| formats[place] == subject.ty)
        };
        let others = Subject::all().flat_map(Subject::in_other_modes).filter(is_drawn);
        let chosen = self.share_of(Subject::all().chain(others), Subject::to_string);
        chosen.into_iter().map(|subject| self.math(subject, Extent::Sample)).sum()
    }

    /// [Checks](check) a math function on the back end.
    pub fn math(&self, subject: Subject, extent: Extent) -> Report {
        let report = match self.compile(&subject.kernel(), true) {
            Ok(kernel) => check(subject, extent, &|operands, results| {
                // SAFETY: it is the subject's kernel.
                unsafe { subject.run(&*kernel, operands, results) }
            }),
            Err(cause) => failed(subject, format!("does not compile: {cause}")),
        };
        Report { kernels: 1, ..report }
    }
}

/// Tries the subject's hard cases and then, if they are right, the inputs of `extent`.
///
/// Only the latter count as results. A digest does not tell how many of them are wrong.
pub fn check(subject: Subject, extent: Extent, implementation: &Implementation) -> Report {
    let compared = hard_cases(subject, implementation).and_then(|()| {
        let recorded = subject.recorded().ok_or("no digest is recorded")?;
        let (expected, (actual, results)) = match extent {
            Extent::Sample => (recorded.sample, sample(subject, implementation)?),
            Extent::All(progress) => {
                let expected = recorded.all.ok_or("no digest of all its inputs is recorded")?;
                (expected, sweep(subject, implementation, progress)?)
            }
        };
        if actual != expected {
            Err(format!("{results} results have the digest {actual:016x}, not {expected:016x}"))?;
        }
        Ok(Report { results, ..Report::default() })
    });
    compared.unwrap_or_else(|fault| failed(subject, fault.to_string()))
}

fn failed(subject: Subject, problem: String) -> Report {
    let failure = Failure { test: subject.to_string(), problem, module: String::new() };
    Report { failures: vec![failure], ..Report::default() }
}

fn hard_cases(subject: Subject, implementation: &Implementation) -> Result<(), Fault> {
    let cases: Vec<&Case> = subject.hard_cases().collect();
    let column = |i: usize| {
        subject.pack(&cases.iter().filter_map(|case| case.args.get(i).copied()).collect::<Vec<_>>())
    };
    let mut results = vec![0; cases.len() * subject.words()];
    implementation(&[column(0), column(1)], &mut results)?;
    match cases.iter().zip(subject.unpack(&results)).find(|(case, actual)| case.result != *actual) {
        Some((Case { args, result, .. }, actual)) => {
            Err(format!("{args:x?} gives {actual:x}, not {result:x}").into())
        }
        None => Ok(()),
    }
}

/// A digest, and the number of results in it.
type Sum = (u64, u64);

fn sample(subject: Subject, implementation: &Implementation) -> Result<Sum, Fault> {
    let mut results = vec![0; subject.sample_size() * subject.words()];
    implementation(&subject.sample(), &mut results)?;
    Ok((digest(0, &results), subject.sample_size() as u64))
}

fn sweep(
    subject: Subject,
    implementation: &Implementation,
    progress: &dyn Fn(u32),
) -> Result<Sum, Fault> {
    let (blocks, next) = (subject.blocks().ok_or("it has too many inputs")?, AtomicU32::new(0));
    let add = |a: Sum, b: Sum| (a.0.wrapping_add(b.0), a.1 + b.1);
    let work = |progress: &dyn Fn(u32)| -> Result<Sum, Fault> {
        let (mut sum, mut operands, mut results) = ((0, 0), Operands::default(), Vec::new());
        while let start = next.fetch_add(BATCH, Relaxed)
            && start < blocks
        {
            progress(100 * start / blocks);
            let batch = start..blocks.min(start + BATCH);
            operands.iter_mut().for_each(Vec::clear);
            batch.clone().for_each(|block| subject.append_block(block, &mut operands));
            results.resize(operands[0].len(), 0);
            implementation(&operands, &mut results).inspect_err(|_| next.store(blocks, Relaxed))?;
            for (block, results) in batch.zip(results.chunks(BLOCK)) {
                sum = add(sum, (digest(block, results), results.len() as u64));
            }
        }
        Ok(sum)
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let sum = thread::scope(|scope| {
        // A thread that the system refuses leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, || work(&|_| ())).ok();
        let helpers: Vec<_> =
            (1..threads.min((blocks / BATCH) as usize)).filter_map(spawn).collect();
        helpers.into_iter().try_fold(work(progress)?, |sum, helper| {
            Ok::<_, Fault>(add(sum, helper.join().map_err(|_| "a thread panicked")??))
        })
    })?;
    assert_eq!(sum.1, 1 << (subject.ty.bits() * subject.function.arity() as u32));
    Ok(sum)
}
