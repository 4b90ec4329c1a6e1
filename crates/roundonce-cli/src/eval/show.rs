//! Results as text. Without a reduction, only the elements that are shown get computed.

use super::job::{Job, Work};
use crate::common::digits::digits;
use crate::common::report::printable;
use crate::common::stream::Buffer;
use anyhow::Result;
use roundonce_files::{Tile, Tiling};

/// An array of more elements than this is shortened, as in NumPy.
const MOST_SHOWN: usize = 1000;
/// What is left at each end of a shortened axis.
const EDGE: usize = 3;

/// Each result: a scalar as its value, an array as its type and shape over nested lists.
pub fn results(jobs: &[Job<'_>]) -> Result<String> {
    let (mut text, mut source) = (String::new(), Source::default());
    for job in jobs {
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
pub fn tensors(jobs: &[Job<'_>]) -> Result<String> {
    let (mut text, mut source) = (String::new(), Source::default());
    for job in jobs {
        let name = printable(&job.name);
        if let Some(array) = job.copied()
            && array.element().dtype().is_none()
        {
            text += &format!("{name}  {} {:?}\n", array.element(), array.shape());
            continue;
        }
        let tiling = Tiling::contiguous(&job.shape, 2 * EDGE);
        let mut values = Vec::new();
        if tiling.count() > 0 {
            source.reduced.clear();
            values = source.values(job, &tiling.tile(0))?;
        }
        values.extend((tiling.count() > 1).then(|| "...".into()));
        text += format!("{name}  {} {:?}  {}", job.dtype, job.shape, values.join(", ")).trim_end();
        text.push('\n');
    }
    Ok(text)
}

#[derive(Default)]
struct Source {
    buffer: Buffer,
    /// The results of the reduction at hand, once one of its elements has been asked for.
    reduced: Vec<roundonce::Array>,
}

impl Source {
    /// The elements of a `tile` that is contiguous in C order.
    fn values(&mut self, job: &Job<'_>, tile: &Tile) -> Result<Vec<String>> {
        let size = job.dtype.size();
        let bytes = match &job.work {
            Work::Tiled(work) => work.tile(tile, &mut self.buffer)?,
            Work::Whole { reduction, result } => {
                if self.reduced.is_empty() {
                    self.reduced = reduction.results(&mut self.buffer)?.0;
                }
                let axes = tile.start().iter().zip(&job.shape);
                let first = axes.fold(0, |first, (index, len)| first * len + index);
                &self.reduced[*result].as_bytes()[first * size..][..tile.elements() * size]
            }
        };
        Ok(bytes.chunks(size).map(|it| digits(job.dtype, it)).collect())
    }
}

struct Lists<'a> {
    job: &'a Job<'a>,
    shorten: bool,
    shown: usize,
    source: &'a mut Source,
}

impl Lists<'_> {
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
        self.source.values(self.job, &Tile::new(start, shape))
    }
}
