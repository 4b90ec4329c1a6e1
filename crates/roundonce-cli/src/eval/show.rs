//! Results as text. Only what the shown elements depend on gets computed.

use super::job::{Job, Started};
use crate::common::digits::digits;
use crate::common::report::printable;
use crate::common::stream::{Buffer, Workers};
use anyhow::Result;
use roundonce_files::{Block, Grid};

/// An array of more elements than this is shortened, as in NumPy.
const MOST_SHOWN: usize = 1000;
/// What is left at each end of a shortened axis.
const EDGE: usize = 3;

/// Each result: a scalar as its value, an array as its type and shape over nested lists.
pub fn results(jobs: &[Job<'_>], workers: Workers) -> Result<String> {
    let (mut text, mut source) = (String::new(), Source::new(&jobs[0], workers)?);
    for job in jobs {
        source.started.choose(job);
        let elements = job.shape.iter().fold(1, |all: usize, &len| all.saturating_mul(len));
        let mut lists =
            Lists { job, shorten: elements > MOST_SHOWN, shown: 0, source: &mut source };
        if !job.shape.is_empty() {
            text += &format!("{} {:?}\n", job.dtype, job.shape);
        }
        text += &if elements == 0 { "[]".into() } else { lists.at(&[])? };
        text.push('\n');
    }
    Ok(text)
}

/// A line for each tensor, with its first values.
pub fn tensors(jobs: &[Job<'_>], workers: Workers) -> Result<String> {
    let mut text = String::new();
    for job in jobs {
        let name = printable(&job.name);
        if let Some(array) = job.copied()
            && array.element().dtype().is_none()
        {
            text += &format!("{name}  {} {:?}\n", array.element(), array.shape());
            continue;
        }
        let grid = Grid::contiguous(&job.shape, 2 * EDGE);
        let mut values = Vec::new();
        if grid.count() > 0 {
            values = Source::new(job, workers)?.values(job, &grid.block(0))?;
        }
        values.extend((grid.count() > 1).then(|| "...".into()));
        text += format!("{name}  {} {:?}  {}", job.dtype, job.shape, values.join(", ")).trim_end();
        text.push('\n');
    }
    Ok(text)
}

struct Source<'a> {
    started: Started<'a>,
    buffer: Buffer,
}

impl<'a> Source<'a> {
    fn new(job: &'a Job<'_>, workers: Workers) -> Result<Self> {
        Ok(Self { started: job.start(workers)?, buffer: Buffer::default() })
    }

    fn values(&mut self, job: &Job<'_>, block: &Block) -> Result<Vec<String>> {
        let elements = self.started.block(block, &mut self.buffer)?;
        Ok(elements.of(job).chunks(job.dtype.size()).map(|it| digits(job.dtype, it)).collect())
    }
}

struct Lists<'a, 'b> {
    job: &'a Job<'a>,
    shorten: bool,
    shown: usize,
    source: &'a mut Source<'b>,
}

impl Lists<'_, '_> {
    /// The part of the array whose leading indices are `index`.
    fn at(&mut self, index: &[usize]) -> Result<String> {
        let Some(&len) = self.job.shape.get(index.len()) else {
            return Ok(self.values(Vec::new(), 1)?.remove(0));
        };
        let is_row = index.len() + 1 == self.job.shape.len();
        let cut = self.shorten && len > 2 * EDGE;
        let (mut items, mut position) = (Vec::new(), 0);
        while position < len {
            // Many short axes are not shortened by their edges alone.
            if self.shown == MOST_SHOWN {
                items.push("...".into());
                break;
            }
            if cut && position == EDGE {
                items.push("...".into());
                position = len - EDGE;
            }
            let start = [index, &[position]].concat();
            if is_row {
                let count = if cut { EDGE } else { len }.min(MOST_SHOWN - self.shown);
                items.extend(self.values(start, count)?);
                position += count;
            } else {
                items.push(self.at(&start)?);
                position += 1;
            }
        }
        let separator =
            if is_row { ", ".into() } else { format!(",\n{}", " ".repeat(index.len() + 1)) };
        Ok(format!("[{}]", items.join(&separator)))
    }

    /// `count` elements of one row, from the index `start`.
    fn values(&mut self, start: Vec<usize>, count: usize) -> Result<Vec<String>> {
        self.shown += count;
        let shape =
            (1..=start.len()).map(|axis| if axis == start.len() { count } else { 1 }).collect();
        self.source.values(self.job, &Block::new(start, shape))
    }
}
