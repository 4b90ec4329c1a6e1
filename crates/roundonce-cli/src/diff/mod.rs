//! `roundonce diff`.

mod element;
mod histogram;
mod json;
mod lanes;
mod measure;
mod order;
mod reduce;
mod scan;
mod tally;
mod text;

use crate::Status;
use crate::common::report;
use crate::common::selection::Selection;
use crate::common::stream::Workers;
use anyhow::{Result, bail, ensure};
use histogram::Histogram;
use measure::{Figures, measurable, measure};
use roundonce_files::{Array, Checkpoint, Contents};
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use tally::Tolerance;

#[derive(clap::Args)]
pub struct Args {
    /// x.npy, x.npz, x.npz:key, m.safetensors, m.safetensors:tensor, an index or a model folder
    a: PathBuf,
    /// The reference to compare it with; tensors are matched by name
    b: PathBuf,
    /// Accept values with |a - b| <= ATOL + RTOL * |b|; each is 0 unless given
    #[arg(long, value_parser = bound, allow_negative_numbers = true)]
    rtol: Option<f64>,
    /// The absolute part of that tolerance
    #[arg(long, value_parser = bound, allow_negative_numbers = true)]
    atol: Option<f64>,
    /// Accept values at most N steps apart, in the float type with fewer digits
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_ulp: Option<u64>,
    /// Accept a NaN against a NaN; with any of these four options, values decide and not bits
    #[arg(long)]
    equal_nan: bool,
    /// Print every tensor's figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
    /// The most threads to use; no figure depends on it [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

fn bound(text: &str) -> Result<f64, &'static str> {
    let valid = text.parse().ok().filter(|value| (0.0..f64::INFINITY).contains(value));
    valid.ok_or("a tolerance is a finite number, 0 or more")
}

impl Args {
    fn tolerance(&self) -> Option<Tolerance> {
        let Self { rtol, atol, max_ulp, equal_nan, .. } = *self;
        (rtol.or(atol).is_some() || max_ulp.is_some() || equal_nan).then(|| Tolerance {
            rtol: rtol.unwrap_or(0.0),
            atol: atol.unwrap_or(0.0),
            max_ulp,
            equal_nan,
        })
    }
}

/// All that was found.
struct Comparison<'a> {
    paths: [&'a Path; 2],
    tolerance: Option<Tolerance>,
    rows: Vec<Row<'a>>,
    /// Whether the rows are the outputs of a model's modules, in the order of execution.
    is_run: bool,
    histogram: Histogram,
}

struct Row<'a> {
    name: &'a str,
    arrays: [Option<&'a Array>; 2],
    /// If the values were compared.
    figures: Option<&'a Figures>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Equal,
    /// Not equal, but within the tolerance.
    Close,
    Different,
}

impl<'a> Row<'a> {
    fn both(&self) -> Option<[&'a Array; 2]> {
        Some([self.arrays[0]?, self.arrays[1]?])
    }

    fn is_measurable(&self) -> bool {
        self.both().is_some_and(measurable)
    }

    fn is_mixed(&self) -> bool {
        self.both().is_some_and(|[a, b]| a.element() != b.element())
    }

    fn is_opaque(&self) -> bool {
        self.arrays.iter().flatten().any(|array| measure::numeric(array).is_none())
    }

    fn has_floats(&self) -> bool {
        self.arrays.iter().flatten().any(|array| array.storage().0.is_float())
    }
}

impl<'a> Comparison<'a> {
    fn verdict(&self, row: &Row) -> Verdict {
        match row.figures.map(|it| it.counts) {
            Some(counts) if counts.failing > 0 => Verdict::Different,
            Some(counts) if counts.differing == 0 && !row.is_mixed() => Verdict::Equal,
            Some(_) if self.tolerance.is_some() => Verdict::Close,
            _ => Verdict::Different,
        }
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.rows.iter().filter(|row| self.verdict(row) == verdict).count()
    }

    /// The tensors with values that fail.
    fn failing(&self) -> impl Iterator<Item = (&Row<'a>, &'a Figures)> {
        let measured = self.rows.iter().filter_map(|row| Some((row, row.figures?)));
        measured.filter(|(_, figures)| figures.counts.failing > 0)
    }

    /// A NaN or an infinity on one side alone is worse than any error. The earliest wins a tie.
    fn worst(&self) -> Option<(&Row<'a>, &'a Figures)> {
        let badness = |figures: &Figures| (figures.counts.broken > 0, figures.relative_l2);
        let numbers = self.failing().filter(|(row, _)| !row.is_opaque());
        numbers.reduce(|worst, next| if badness(next.1) > badness(worst.1) { next } else { worst })
    }
}

pub fn run(args: &Args) -> Result<Status> {
    let paths = [args.a.as_path(), &args.b];
    let mut sides = [open(paths[0])?, open(paths[1])?];
    let mut checkpoints: Vec<_> = sides.iter_mut().filter_map(Side::checkpoint).collect();
    checkpoints.iter().for_each(|it| report::passed_over(it));
    args.selection.apply(&mut checkpoints)?;
    let mut rows = matched(&sides, paths, &args.selection)?;
    let is_run = follow_execution(&mut rows, &sides, paths, &args.selection)?;

    let pairs: Vec<_> = rows.iter().filter_map(Row::both).filter(|&it| measurable(it)).collect();
    let (tolerance, workers) = (args.tolerance(), Workers::new(args.threads.map(Into::into)));
    let (figures, histogram) = measure(&pairs, tolerance, workers)?;
    for (row, figures) in rows.iter_mut().filter(|row| row.is_measurable()).zip(&figures) {
        row.figures = Some(figures);
    }

    let comparison = Comparison { paths, tolerance, rows, is_run, histogram };
    if args.json {
        print(json::lines(&comparison))?;
    } else {
        print(text::lines(&comparison))?;
    }
    Ok(if comparison.count(Verdict::Different) == 0 { Status::Success } else { Status::Failure })
}

/// Prints in batches, since the whole may be larger than everything else in memory.
fn print(pieces: impl Iterator<Item = String>) -> Result<()> {
    let mut batch = String::new();
    for piece in pieces {
        batch += &piece;
        if batch.len() > 1 << 16 {
            report::print(std::mem::take(&mut batch))?;
        }
    }
    report::print(batch)
}

enum Side {
    One(Array),
    Named(Checkpoint),
}

impl Side {
    fn checkpoint(&mut self) -> Option<&mut Checkpoint> {
        if let Self::Named(checkpoint) = self { Some(checkpoint) } else { None }
    }
}

fn open(path: &Path) -> Result<Side> {
    Ok(match roundonce_files::open(path)? {
        Contents::Array(array) => Side::One(array),
        Contents::Checkpoint(checkpoint) => Side::Named(checkpoint),
        Contents::Archive(archive) => Side::Named(archive.checkpoint()?),
    })
}

/// A row for each selected name on either side, in natural order.
fn matched<'a>(
    sides: &'a [Side; 2],
    paths: [&Path; 2],
    wanted: &Selection,
) -> Result<Vec<Row<'a>>> {
    let [Side::Named(a), Side::Named(b)] = sides else {
        let [a, b] = [0, 1].map(|side| only(&sides[side], paths[side], wanted));
        return Ok(vec![Row { name: "array", arrays: [Some(a?), Some(b?)], figures: None }]);
    };
    let extra = b.tensors().filter(|(name, _)| a.get(name).is_none());
    let names = a.tensors().chain(extra).map(|(name, _)| name).filter(|name| wanted.selects(name));
    let row = |name| Row { name, arrays: [a.get(name), b.get(name)], figures: None };
    let mut rows: Vec<_> = names.map(row).collect();
    ensure!(
        !rows.is_empty() || a.tensors().len() + b.tensors().len() == 0,
        "--skip leaves no tensor to compare"
    );
    rows.sort_unstable_by(|left, right| order::natural(left.name, right.name));
    Ok(rows)
}

/// Puts the rows in the order that the reference ran in, or else the other side, if either says.
fn follow_execution(
    rows: &mut [Row],
    sides: &[Side; 2],
    paths: [&Path; 2],
    wanted: &Selection,
) -> Result<bool> {
    let mut ranks = HashMap::new();
    for (side, path) in sides.iter().zip(paths) {
        let Side::Named(checkpoint) = side else { continue };
        let names = order::of_execution(checkpoint, path)?.unwrap_or_default();
        ranks.extend(names.into_iter().map(|name| wanted.renamed(name)).zip(0..));
    }
    rows.sort_by_cached_key(|row| ranks.get(row.name).copied().unwrap_or(usize::MAX));
    Ok(!ranks.is_empty())
}

fn only<'a>(side: &'a Side, path: &Path, wanted: &Selection) -> Result<&'a Array> {
    let tensors: Vec<_> = match side {
        Side::One(array) => return Ok(array),
        Side::Named(all) => all.tensors().filter(|(name, _)| wanted.selects(name)).collect(),
    };
    let (count, path) = (tensors.len(), path.display());
    match tensors[..] {
        [(_, array)] => Ok(array),
        _ => bail!(
            "{path} has {count} tensors and the other side is one array; name one, as in {path}:NAME"
        ),
    }
}
