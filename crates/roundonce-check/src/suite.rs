//! Compiles kernels with a back end and compares what they give.

use crate::launch::{Columns, Layout, launch};
use crate::{Failure, Random, Report, consecutive, files, layouts, matrix, programs, vectors};
use roundonce_ir::{Executable, Interpreter, Module, Role};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Compiles a well-formed module. The flag says whether `mul_add` rounds once.
pub type Backend<'a> = dyn Fn(&Module, bool) -> Result<Box<dyn Executable>, String> + Sync + 'a;

/// The reference interpreter as a [`Backend`].
pub fn reference(module: &Module, fused: bool) -> Result<Box<dyn Executable>, String> {
    Ok(Box::new(Interpreter::new(module.clone(), fused)))
}

/// The text in `CHECK_SEED`, which draws whatever a test samples.
pub fn seed() -> String {
    std::env::var("CHECK_SEED").unwrap_or_default()
}

/// One part of the built-in suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Kernels in text form with their expected results.
    Files,
    /// Every operation on every type, on arrays of edge values, near-ties and random bits.
    Operations,
    /// The same, with operands as scalar parameters.
    Scalars,
    /// The same, with operands as constants.
    Constants,
    /// Lengths, alignments, outputs in place, streaming and the caller's floating-point state.
    Layouts,
    /// Random programs with control flow and calls.
    Programs,
    /// Random programs with indexed buffers, atomics and local arrays.
    Memory,
}

impl Part {
    /// Every part.
    pub const ALL: [Self; 7] = [
        Self::Files,
        Self::Operations,
        Self::Scalars,
        Self::Constants,
        Self::Layouts,
        Self::Programs,
        Self::Memory,
    ];

    /// What it covers, in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "written kernels",
            Self::Operations => "operations",
            Self::Scalars => "scalar operands",
            Self::Constants => "constant operands",
            Self::Layouts => "layouts",
            Self::Programs => "random programs",
            Self::Memory => "indexed memory",
        }
    }
}

/// The tests for one back end.
#[derive(Clone)]
pub struct Suite<'a> {
    backend: &'a Backend<'a>,
    /// Multiplies the number of random values and programs.
    pub(crate) effort: usize,
    only: Option<String>,
    without: Option<&'a str>,
    share: usize,
    /// Which of the shares runs.
    turn: usize,
    /// It draws the shares and the samples.
    seed: String,
    pub(crate) sample: Option<usize>,
    trace: bool,
}

impl<'a> Suite<'a> {
    /// The suite at its usual size.
    pub fn new(backend: &'a Backend<'a>) -> Self {
        Self {
            backend,
            effort: 1,
            only: None,
            without: None,
            share: 1,
            turn: 0,
            seed: String::new(),
            sample: None,
            trace: false,
        }
    }

    /// Runs at most this many cases of each vector file of a math function in f64, which the seed
    /// chooses. Most such cases take the accurate path, which is slow to interpret or emulate.
    pub fn with_sample(self, sample: Option<usize>) -> Self {
        Self { sample, ..self }
    }

    /// The suite as these environment variables shape it:
    ///
    /// - `CHECK_EFFORT=N` takes N times as many random values and programs, and above 1, every
    ///   value of a 16-bit operand of a unary operation.
    /// - `CHECK_ONLY=TEXT` runs only the tests whose names contain the text.
    /// - `CHECK_SHARE=N` runs one test in N, where compiling or running is slow.
    /// - `CHECK_TURN=K`, from 0 to N - 1, says which one, so that N processes can divide the suite.
    /// - `CHECK_SEED=TEXT` draws other shares and samples. CI takes it from the commit.
    /// - `CHECK_SAMPLE=N` is [`with_sample`](Self::with_sample).
    /// - `CHECK_TRACE=1` prints each kernel before compiling it, to find one that crashes.
    ///
    /// # Panics
    /// If the effort, the share, the turn or the sample is not a number.
    pub fn from_env(backend: &'a Backend<'a>) -> Self {
        let variable = |name| std::env::var(name).ok();
        Self {
            backend,
            effort: variable("CHECK_EFFORT").map_or(1, |n| n.parse().expect("CHECK_EFFORT")),
            only: variable("CHECK_ONLY"),
            without: None,
            share: variable("CHECK_SHARE").map_or(1, |n| n.parse().expect("CHECK_SHARE")),
            turn: variable("CHECK_TURN").map_or(0, |n| n.parse().expect("CHECK_TURN")),
            seed: seed(),
            sample: variable("CHECK_SAMPLE").map(|n| n.parse().expect("CHECK_SAMPLE")),
            trace: variable("CHECK_TRACE").is_some(),
        }
    }

    /// Draws the samples by [`seed`], and takes nothing else from the environment.
    pub fn seeded(self) -> Self {
        Self { seed: seed(), ..self }
    }

    /// Leaves out the tests whose names contain this text.
    pub fn without(self, text: &'a str) -> Self {
        Self { without: Some(text), ..self }
    }

    /// Runs one part. Where the seed leaves its share empty, the next share runs.
    pub fn run(&self, part: Part) -> Report {
        let turns = (self.turn..self.share).chain(0..self.turn);
        let mut reports = turns.map(|turn| Self { turn, ..self.clone() }.run_share(part));
        reports.find(|report| report.kernels > 0).unwrap_or_default()
    }

    fn run_share(&self, part: Part) -> Report {
        match part {
            Part::Files => files::run(self),
            Part::Operations => matrix::arrays(self),
            Part::Scalars => matrix::scalars(self),
            Part::Constants => matrix::constants(self),
            Part::Layouts => layouts::run(self),
            Part::Programs => programs::run(self, false),
            Part::Memory => [programs::run(self, true), consecutive::run(self)].into_iter().sum(),
        }
    }

    fn is_wanted(&self, test: &str) -> bool {
        self.only.as_ref().is_none_or(|only| test.contains(only))
            && self.without.is_none_or(|text| !test.contains(text))
    }

    /// Whether a test of this name is among those that run.
    pub(crate) fn includes(&self, test: &str) -> bool {
        self.is_wanted(test) && self.random(test).below(self.share) == self.turn
    }

    /// Those of a list of tests that run. The first share is never empty.
    pub fn share_of<T>(
        &self,
        tests: impl IntoIterator<Item = T>,
        name: impl Fn(&T) -> String,
    ) -> Vec<T> {
        let mut tests = Vec::from_iter(tests.into_iter().filter(|it| self.is_wanted(&name(it))));
        self.random("share").shuffle(&mut tests);
        tests.into_iter().skip(self.turn).step_by(self.share).collect()
    }

    /// Runs the vector files in the folder that `VECTORS` names.
    ///
    /// # Panics
    /// If that folder or one of its files cannot be read.
    pub fn vector_files(&self) -> Report {
        let found = vectors::find(&[std::env::var_os("VECTORS").expect("VECTORS").into()]).unwrap();
        let files = self.share_of(found.runnable, |path| path.display().to_string());
        files.iter().map(|path| vectors::VectorFile::read(path).unwrap().run(self)).sum()
    }

    /// Random numbers that depend on a name and on the suite's seed.
    pub fn random(&self, name: &str) -> Random {
        Random::named(&format!("{}{name}", self.seed))
    }

    /// Compiles a module and runs its trials.
    pub(crate) fn test(
        &self,
        test: &str,
        module: &Module,
        fused: bool,
        trials: &[Trial],
    ) -> Report {
        if !self.includes(test) {
            return Report::default();
        }
        if self.trace {
            eprintln!("# {test}\n{module}");
        }
        let mut report = Report { kernels: 1, ..Report::default() };
        let problem = match self.compile(module, fused) {
            Err(cause) => Some(format!("does not compile: {cause}")),
            Ok(kernel) => trials.iter().fold(None, |first, trial| {
                let problem = trial.run(module, &*kernel, &mut report).err();
                first.or(problem)
            }),
        };
        report.failures.extend(problem.map(|problem| {
            let policy = if fused { "fused" } else { "unfused" };
            Failure {
                test: test.into(),
                problem,
                module: format!("# mul_add is {policy}\n{module}"),
            }
        }));
        report
    }

    pub(crate) fn compile(
        &self,
        module: &Module,
        fused: bool,
    ) -> Result<Box<dyn Executable>, String> {
        // Going on after a panic lets the report name the kernel that caused it.
        catch_unwind(AssertUnwindSafe(|| (self.backend)(module, fused))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            Err(format!("panic: {}", message.or(panic.downcast_ref().copied()).unwrap_or("")))
        })
    }
}

/// Values for every parameter, the expected ones for outputs, and the launches to try them in.
pub(crate) struct Trial {
    pub columns: Columns,
    pub layouts: Vec<Layout>,
}

impl Trial {
    /// A trial that expects what the interpreter gives. The columns of outputs are ignored.
    pub fn interpreted(
        module: &Module,
        fused: bool,
        mut columns: Columns,
        layouts: Vec<Layout>,
    ) -> Self {
        let count = layouts.iter().map(|layout| layout.count).max().unwrap_or(0);
        let interpreter = Interpreter::new(module.clone(), fused);
        let outputs = launch(&interpreter, &module.params, &columns, Layout::plain(count));
        for (index, values) in outputs.expect("the interpreter keeps to its outputs") {
            columns[index] = values;
        }
        Self { columns, layouts }
    }

    /// Counts the results, and describes the first problem.
    fn run(
        &self,
        module: &Module,
        kernel: &dyn Executable,
        report: &mut Report,
    ) -> Result<(), String> {
        for &layout in &self.layouts {
            let outputs = launch(kernel, &module.params, &self.columns, layout)
                .map_err(|problem| format!("{problem} ({layout})"))?;
            let mut problem = None;
            for (index, actual) in outputs {
                report.results += actual.len() as u64;
                let expected = &self.columns[index];
                for row in (0..actual.len()).filter(|&row| actual[row] != expected[row]) {
                    report.wrong += 1;
                    problem.get_or_insert((index, row, actual[row]));
                }
            }
            if let Some((index, row, actual)) = problem {
                let result = self.describe(module, index, row, actual);
                return Err(format!("{result} (element {row}; {layout})"));
            }
        }
        Ok(())
    }

    fn describe(&self, module: &Module, output: usize, row: usize, actual: u64) -> String {
        let hex = |index: usize, bits| {
            format!("{bits:#0w$x}", w = 2 + 2 * module.params[index].ty.size())
        };
        let expected = hex(output, self.columns[output][row]);
        let mut text = format!("@p{output} is {}, not {expected}", hex(output, actual));
        // An element of a buffer belongs to no one invocation.
        let shown = |role| {
            role == Role::Scalar
                || role == Role::Input && module.params[output].role == Role::Output
        };
        let operands = module.params.iter().enumerate().filter(|(_, param)| shown(param.role));
        for (position, (index, param)) in operands.enumerate() {
            let bits = self.columns[index][if param.role == Role::Scalar { 0 } else { row }];
            let lead = if position == 0 { ", for" } else { "" };
            text += &format!("{lead} @p{index}={}", hex(index, bits));
        }
        text
    }
}
