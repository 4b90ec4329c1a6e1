//! One array of the output, and what gives any block of it.

use super::plan::Reason;
use crate::common::interrupt;
use crate::common::stream::{Buffer, Pass, Workers};
use anyhow::Result;
use roundonce::blocks::{Call, Computed, interruptible};
use roundonce::{Arg, DType, Expr, Kernel, Options};
use roundonce_files::{Array, Block, Entry};
use std::borrow::Cow;

pub struct Job<'a> {
    pub name: Cow<'a, str>,
    /// The type and shape of its elements: for an opaque array, bytes.
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub work: Work<'a>,
}

pub enum Work<'a> {
    Copy { array: &'a Array, from: &'a str, reason: Reason },
    Compute { kernel: Kernel, args: Vec<Arg<'a>>, result: usize },
}

/// A job that is ready to give its blocks.
pub enum Started<'a> {
    Copy(&'a Array),
    Compute(Box<Call<'a>>, usize),
}

/// One block of a job, in C order.
pub enum Elements<'a> {
    Copied(&'a [u8]),
    Computed(Box<Computed<'a>>),
}

impl<'a> Job<'a> {
    pub fn copy(name: &'a str, array: &'a Array, from: &'a str, reason: Reason) -> Self {
        let (dtype, shape) = array.storage();
        Self { name: name.into(), dtype, shape, work: Work::Copy { array, from, reason } }
    }

    /// A job for each of the kernel's results.
    pub fn compute(
        name: impl Fn(usize) -> Cow<'a, str>,
        kernel: &Kernel,
        args: &[Arg<'a>],
    ) -> Result<Vec<Self>> {
        let shapes = kernel.shapes_for(args)?;
        let job = |(result, (shape, &dtype))| {
            let work = Work::Compute { kernel: kernel.clone(), args: args.to_vec(), result };
            Self { name: name(result), dtype, shape, work }
        };
        Ok(shapes.into_iter().zip(kernel.result_types()).enumerate().map(job).collect())
    }

    /// A job for each result of an expression that is made for these arguments.
    pub fn of_text(
        name: impl Fn(usize) -> Cow<'a, str>,
        text: &str,
        args: Vec<(&str, Arg<'a>)>,
        options: &Options,
    ) -> Result<Vec<Self>> {
        let types =
            Vec::from_iter(args.iter().filter_map(|(name, arg)| Some((*name, arg.arg_type()?))));
        let kernel = Expr::parse(text)?.compile(&types, options)?;
        Self::compute(name, &kernel, &Vec::from_iter(args.into_iter().map(|it| it.1)))
    }

    pub fn bytes(&self) -> u64 {
        self.shape.iter().fold(self.dtype.size() as u64, |bytes, &len| bytes * len as u64)
    }

    pub fn entry(&self) -> Entry {
        match self.copied() {
            Some(array) => Entry::like(&self.name, array),
            None => Entry::new(&self.name, self.dtype, &self.shape),
        }
    }

    /// The array that it copies, if that is all it does.
    pub fn copied(&self) -> Option<&'a Array> {
        if let Work::Copy { array, .. } = self.work { Some(array) } else { None }
    }

    /// Its place in a tuple of results, or else 0.
    pub fn result(&self) -> usize {
        if let Work::Compute { result, .. } = self.work { result } else { 0 }
    }

    pub fn reduces(&self) -> bool {
        matches!(&self.work, Work::Compute { kernel, .. } if kernel.reduces())
    }

    /// Whether starting it reads no operand, and so keeps nothing that is computed from them.
    pub fn is_elementwise(&self) -> bool {
        !matches!(&self.work, Work::Compute { kernel, .. } if !kernel.is_elementwise())
    }

    pub fn start(&self, workers: Workers) -> Result<Started<'_>> {
        let (kernel, args) = match &self.work {
            Work::Copy { array, .. } => return Ok(Started::Copy(array)),
            Work::Compute { kernel, args, .. } => (kernel, args),
        };
        let stored = args
            .iter()
            .filter_map(|it| if let Arg::Source(it) = it { Some(it.dtype()) } else { None });
        let elements = workers.block_elements(stored.chain(kernel.result_types().iter().copied()));
        let call = interruptible(is_interrupted, || kernel.prepare(args, elements))?;
        Ok(Started::Compute(call.into(), self.result()))
    }
}

impl Started<'_> {
    pub fn pass(&self, shape: &[usize], workers: Workers) -> Pass {
        match self {
            Self::Copy(array) => workers.pass(shape, &[array]),
            Self::Compute(call, result) => Pass::new(call.grid(*result), shape),
        }
    }

    /// Moves on to another result of the same tuple.
    pub fn choose(&mut self, job: &Job<'_>) {
        if let Self::Compute(_, result) = self {
            *result = job.result();
        }
    }

    pub fn block<'b>(&'b self, block: &'b Block, buffer: &'b mut Buffer) -> Result<Elements<'b>> {
        Ok(match self {
            Self::Copy(array) => {
                let part =
                    buffer.parts(&[block.elements() * array.storage().0.size()])?.swap_remove(0);
                array.read(block, part)?;
                Elements::Copied(part)
            }
            Self::Compute(call, result) => {
                let computed = interruptible(is_interrupted, || {
                    call.compute(*result, block, &mut buffer.scratch)
                });
                Elements::Computed(computed?.into())
            }
        })
    }
}

impl Elements<'_> {
    /// Those of a job that was started, or of another result of the same shape.
    pub fn of(&self, job: &Job<'_>) -> &[u8] {
        match self {
            Self::Copied(bytes) => bytes,
            Self::Computed(computed) => computed.result(job.result()).expect("it has that shape"),
        }
    }
}

fn is_interrupted() -> bool {
    interrupt::check().is_err()
}
