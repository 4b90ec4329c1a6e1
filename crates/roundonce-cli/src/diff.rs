//! `roundonce diff`.

use crate::Status;
use crate::compare::{Difference, comparable, differences};
use crate::report::{self, counted, printable};
use crate::stream::Workers;
use anyhow::{Result, bail};
use roundonce_files::{Array, Checkpoint, Contents};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// x.npy, x.npz, x.npz:key, m.safetensors, m.safetensors:tensor, an index or a model folder
    a: PathBuf,
    /// What to compare it with; tensors are matched by name
    b: PathBuf,
}

enum Side {
    One(Array),
    Named(Checkpoint),
}

/// A name, and its tensor on each side that has one.
type Row<'a> = (&'a str, [Option<&'a Array>; 2]);

pub fn run(args: &Args) -> Result<Status> {
    let paths = [args.a.as_path(), &args.b];
    let sides = [open(paths[0])?, open(paths[1])?];
    let rows: Vec<Row> = match &sides {
        [Side::Named(a), Side::Named(b)] => {
            let extra = b.tensors().filter(|(name, _)| a.get(name).is_none());
            a.tensors().chain(extra).map(|(name, _)| (name, [a.get(name), b.get(name)])).collect()
        }
        [a, b] => vec![("array", [Some(only(a, paths[0])?), Some(only(b, paths[1])?)])],
    };
    let both = rows.iter().filter_map(|&(_, [a, b])| Some([a?, b?]));
    let pairs: Vec<_> = both.filter(|[a, b]| comparable(a, b)).collect();
    let mut measured = differences(&pairs, Workers::new(None))?.into_iter();

    let mut findings = Vec::new();
    for (name, arrays) in &rows {
        let finding = match *arrays {
            [Some(a), Some(b)] if comparable(a, b) => {
                measured.next().and_then(|found| describe(a, found))
            }
            [Some(a), Some(b)] => Some(format!(
                "{} {:?} against {} {:?}",
                a.element(),
                a.shape(),
                b.element(),
                b.shape()
            )),
            [a, _] => Some(format!("only in {}", paths[usize::from(a.is_none())].display())),
        };
        findings.extend(finding.map(|finding| (printable(name), finding)));
    }
    let width = findings.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(72);
    let mut text: String =
        findings.iter().map(|(name, finding)| format!("{name:width$}  {finding}\n")).collect();
    let tensors = counted(rows.len() as u64, "tensor");
    text += &match findings.len() {
        0 => format!("equal bits in {tensors}\n"),
        differing => format!("differences in {differing} of {tensors}\n"),
    };
    report::print(text)?;
    Ok(if findings.is_empty() { Status::Success } else { Status::Failure })
}

fn open(path: &Path) -> Result<Side> {
    Ok(match roundonce_files::open(path)? {
        Contents::Array(array) => Side::One(array),
        Contents::Checkpoint(checkpoint) => Side::Named(checkpoint),
        Contents::Archive(archive) => Side::Named(archive.checkpoint()?),
    })
}

fn only<'a>(side: &'a Side, path: &Path) -> Result<&'a Array> {
    let mut tensors = match side {
        Side::One(array) => return Ok(array),
        Side::Named(checkpoint) => checkpoint.tensors(),
    };
    let (count, path) = (tensors.len(), path.display());
    match tensors.next() {
        Some((_, array)) if count == 1 => Ok(array),
        _ => bail!(
            "{path} has {count} tensors and the other side is one array; name one, as in {path}:NAME"
        ),
    }
}

fn describe(array: &Array, Difference { count, nans, distance }: Difference) -> Option<String> {
    if count == 0 {
        return None;
    }
    let Some(dtype) = array.element().dtype() else {
        return Some(format!("{count} of {} bytes differ", array.bytes()));
    };
    let mut text = format!("{count} of {} differ", array.elements());
    match distance {
        _ if count == nans => {}
        0 => text += ", in the sign of zero",
        _ if dtype.is_float() => text += &format!(", by up to {}", counted(distance, "ulp")),
        _ => text += &format!(", by up to {distance}"),
    }
    if nans > 0 {
        text += &format!(", {nans} with a NaN");
    }
    Some(text)
}
