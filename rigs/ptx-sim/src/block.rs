//! Runs the threads of a block, each in turn as far as the next barrier.

use crate::code::Function;
use crate::machine::{Thread, Waiting};
use crate::{Error, Launch};

pub fn run<'a>(
    thread: &mut Thread<'a>,
    entry: &'a Function,
    launch: &Launch,
    block: u32,
) -> Result<(), Error> {
    thread.memory.shared.start_block();
    let mut waiting: Vec<Waiting> = Vec::new();
    loop {
        let mut earlier = std::mem::take(&mut waiting).into_iter();
        // Where the first thread to run has stopped: at a barrier, or else at the end.
        let mut meeting = None;
        // Last first, so that a kernel cannot pass by leaning on the order of its threads.
        for index in (0..launch.block).rev() {
            thread.special = [index, launch.block, block, launch.grid];
            thread.memory.shared.start_turn();
            let stopped = match earlier.next() {
                Some(state) => thread.resume(entry, state),
                None => thread.start(entry, launch.parameters),
            };
            let blame = |problem| Error {
                line: thread.line,
                message: format!("{problem}, in thread {index} of block {block}"),
            };
            let stopped = stopped.map_err(blame)?;
            let barrier = stopped.as_ref().map(|state| state.next);
            if *meeting.get_or_insert(barrier) != barrier {
                return Err(blame("not all threads reach the same barrier".into()));
            }
            waiting.extend(stopped);
        }
        if waiting.is_empty() {
            return Ok(());
        }
        thread.memory.shared.pass_barrier();
    }
}
