//! Runs the jobs into an output.

use super::census::Census;
use super::job::{Elements, Job, Started};
use crate::common::interrupt;
use crate::common::stream::Workers;
use anyhow::Result;
use roundonce_files::Writer;

/// The threads share the blocks of this many jobs at a time.
const MOST_STARTED: usize = 4096;

pub fn write(writer: &Writer, jobs: &[Job<'_>], workers: Workers, census: &Census) -> Result<()> {
    // The jobs that one run of a kernel serves are a tuple's results of one shape.
    let is_tuple = jobs.last().is_some_and(|job| job.result() > 0);
    let served = |number: usize| {
        let candidates = if is_tuple { 0..jobs.len() } else { number..number + 1 };
        candidates.filter(move |&other| jobs[other].shape == jobs[number].shape)
    };
    let leaders = Vec::from_iter((0..jobs.len()).filter(|&it| served(it).next() == Some(it)));
    let run = |leaders: &[usize], started: &[Started<'_>]| {
        let passes =
            leaders.iter().zip(started).map(|(&it, work)| work.pass(&jobs[it].shape, workers));
        workers.run(&Vec::from_iter(passes), |pass, block, buffer| {
            let elements = started[pass].block(block, buffer)?;
            for number in served(leaders[pass]) {
                let (job, bytes) = (&jobs[number], elements.of(&jobs[number]));
                if let Elements::Computed(computed) = &elements {
                    census.take(number, (bytes, job.dtype, block.shape()), computed)?;
                }
                writer.write(number, block, bytes)?;
            }
            Ok(())
        })
    };
    if is_tuple {
        let mut started = [jobs[0].start(workers)?];
        return leaders.iter().try_for_each(|&leader| {
            started[0].choose(&jobs[leader]);
            run(&[leader], &started)
        });
    }
    // Any other is started alone, so that only its own partial results are in memory.
    for alike in leaders.chunk_by(|&a, &b| jobs[a].is_elementwise() && jobs[b].is_elementwise()) {
        for batch in alike.chunks(MOST_STARTED) {
            interrupt::check()?;
            run(
                batch,
                &batch.iter().map(|&it| jobs[it].start(workers)).collect::<Result<Vec<_>>>()?,
            )?;
        }
    }
    Ok(())
}
