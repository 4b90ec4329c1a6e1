//! Runs the jobs into an output.

use super::census::Census;
use super::job::{Job, Tiled, Work};
use crate::common::stream::{Buffer, Workers};
use anyhow::Result;
use roundonce_files::{Tile, Writer};

pub fn write(
    writer: Writer,
    jobs: &[Job<'_>],
    workers: Workers,
    census: Option<&Census>,
) -> Result<()> {
    write_reductions(&writer, jobs, census)?;
    let leader = |number| sharing_a_pass(jobs, number).next().filter(|first| first.0 == number);
    let leaders = Vec::from_iter((0..jobs.len()).filter_map(leader));
    let pass = |&(number, work): &(usize, &Tiled<'_>)| work.pass(&jobs[number].shape, workers);
    workers.run(&Vec::from_iter(leaders.iter().map(pass)), |pass, tile, buffer| {
        let computed = leaders[pass].1.tiles(tile, buffer)?;
        for (number, work) in sharing_a_pass(jobs, leaders[pass].0) {
            let (job, elements) = (&jobs[number], computed.results[work.result()]);
            if let Some(census) = census.filter(|_| job.copied().is_none()) {
                census
                    .take((elements, job.dtype, tile.shape()), computed.operands.iter().cloned())?;
            }
            writer.write(number, tile, elements)?;
        }
        Ok(())
    })?;
    Ok(writer.commit()?)
}

/// One at a time, so that only one set of operands is in memory.
fn write_reductions(writer: &Writer, jobs: &[Job<'_>], census: Option<&Census>) -> Result<()> {
    let mut buffer = Buffer::default();
    for (first, job) in jobs.iter().enumerate() {
        let Work::Whole { reduction, result: 0 } = &job.work else { continue };
        let (results, operands) = reduction.results(&mut buffer)?;
        // The rest of a tuple follows its first result.
        for (number, result) in (first..).zip(&results).filter(|it| !it.1.shape().contains(&0)) {
            let (elements, shape) = (result.as_bytes(), result.shape());
            if let Some(census) = census {
                let alike = operands.iter().filter(|operand| operand.shape() == shape);
                census.take((elements, result.dtype(), shape), alike.cloned())?;
            }
            writer.write(number, &Tile::whole(shape), elements)?;
        }
    }
    Ok(())
}

/// The jobs, with their numbers, that one run of a kernel serves: a tuple's results of one shape.
fn sharing_a_pass<'a>(
    jobs: &'a [Job<'a>],
    number: usize,
) -> impl Iterator<Item = (usize, &'a Tiled<'a>)> {
    let tiled = |(number, job): (usize, &'a Job<'a>)| match &job.work {
        Work::Tiled(work) => Some((number, work)),
        Work::Whole { .. } => None,
    };
    // A result after the first means that all the jobs are those of one tuple.
    let is_tuple =
        jobs.iter().enumerate().next_back().and_then(tiled).is_some_and(|it| it.1.result() > 0);
    let candidates = if is_tuple { 0..jobs.len() } else { number..number + 1 };
    candidates
        .map(|it| (it, &jobs[it]))
        .filter(move |it| it.1.shape == jobs[number].shape)
        .filter_map(tiled)
}
