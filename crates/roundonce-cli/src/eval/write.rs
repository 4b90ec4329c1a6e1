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
    // The results of a tuple follow one another, and one run of its kernel serves those of one shape.
    let tuple = |number: usize| {
        let later = jobs[number + 1..].iter().take_while(|job| job.result() > 0).count();
        number - jobs[number].result()..number + 1 + later
    };
    let served =
        |number: usize| tuple(number).filter(move |&other| jobs[other].shape == jobs[number].shape);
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
    // Any other job is started alone, so that only its own partial results are in memory.
    let is_light = |number: usize| jobs[number].is_elementwise() && tuple(number).len() == 1;
    for alike in leaders.chunk_by(|&a, &b| is_light(a) && is_light(b) || tuple(a) == tuple(b)) {
        if is_light(alike[0]) {
            for batch in alike.chunks(MOST_STARTED) {
                interrupt::check()?;
                run(
                    batch,
                    &batch.iter().map(|&it| jobs[it].start(workers)).collect::<Result<Vec<_>>>()?,
                )?;
            }
            continue;
        }
        let mut started = [jobs[alike[0]].start(workers)?];
        for &leader in alike {
            started[0].choose(&jobs[leader]);
            run(&[leader], &started)?;
        }
    }
    Ok(())
}
