//! Runs the jobs into an output.

use crate::job::{Job, Tiled, Work};
use crate::stream::{Buffer, Workers};
use anyhow::Result;
use roundonce_files::{Tile, Writer};

pub fn write(writer: Writer, jobs: &[Job<'_>], workers: Workers) -> Result<()> {
    write_reductions(&writer, jobs)?;
    let groups = sharing_a_pass(jobs);
    let pass = |group: &Group<'_>| group[0].1.pass(&jobs[group[0].0].shape, workers);
    workers.run(&Vec::from_iter(groups.iter().map(pass)), |pass, tile, buffer| {
        let group = &groups[pass];
        let results = group[0].1.tiles(tile, buffer)?;
        Ok(group
            .iter()
            .try_for_each(|&(job, work)| writer.write(job, tile, results[work.result()]))?)
    })?;
    Ok(writer.commit()?)
}

/// One at a time, so that only one set of operands is in memory.
fn write_reductions(writer: &Writer, jobs: &[Job<'_>]) -> Result<()> {
    let (mut buffer, mut results) = (Buffer::default(), Vec::new());
    for (number, job) in jobs.iter().enumerate() {
        let Work::Whole { reduction, result } = &job.work else { continue };
        // The rest of a tuple follows its first result.
        if *result == 0 {
            results.clear();
            results = reduction.results(&mut buffer)?;
        }
        if !job.shape.contains(&0) {
            writer.write(number, &Tile::whole(&job.shape), results[*result].as_bytes())?;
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
