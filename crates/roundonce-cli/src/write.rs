//! Runs the jobs into an output.

use crate::census::Census;
use crate::job::{Job, Tiled, Work};
use crate::stream::{Buffer, Workers};
use anyhow::Result;
use roundonce_files::{Tile, Writer};

pub fn write(
    writer: Writer,
    jobs: &[Job<'_>],
    workers: Workers,
    census: Option<&Census>,
) -> Result<()> {
    write_reductions(&writer, jobs, census)?;
    let groups = sharing_a_pass(jobs);
    let pass = |group: &Group<'_>| group[0].1.pass(&jobs[group[0].0].shape, workers);
    workers.run(&Vec::from_iter(groups.iter().map(pass)), |pass, tile, buffer| {
        let computed = groups[pass][0].1.tiles(tile, buffer)?;
        for &(number, work) in &groups[pass] {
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

/// Jobs, with their numbers, that one run of a kernel serves: a tuple's results of one shape.
type Group<'a> = Vec<(usize, &'a Tiled<'a>)>;

fn sharing_a_pass<'a>(jobs: &'a [Job<'a>]) -> Vec<Group<'a>> {
    let mut groups = Vec::<Group<'a>>::new();
    for (number, job) in jobs.iter().enumerate() {
        let Work::Tiled(work) = &job.work else { continue };
        let same_shape = |group: &Group<'_>| jobs[group[0].0].shape == job.shape;
        // A result after the first means that all the jobs are those of one tuple.
        match (work.result() > 0).then(|| groups.iter().position(same_shape)).flatten() {
            Some(group) => groups[group].push((number, work)),
            None => groups.push(vec![(number, work)]),
        }
    }
    groups
}
