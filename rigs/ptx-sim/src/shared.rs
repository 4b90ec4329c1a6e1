//! The shared memory of a block, which finds races.
//!
//! Between two barriers each thread runs once, without a break. That is its *turn*, and turns are
//! numbered in order. Each byte notes the turns that used it, so two of them race exactly if they
//! differ and no barrier has been passed since the earlier one.

use crate::Fallible;
use std::ops::Range;

/// The turn of a byte that has had none.
const NEVER: u32 = 0;

pub struct Shared {
    bytes: Vec<u8>,
    last_write: Vec<u32>,
    /// The first read since a barrier. If that is the running thread's, no other has read the byte.
    first_read: Vec<u32>,
    turn: u32,
    /// The last turn before the latest barrier.
    settled: u32,
}

impl Shared {
    pub fn new(size: usize) -> Self {
        let (last_write, first_read) = (vec![NEVER; size], vec![NEVER; size]);
        Self { bytes: vec![0; size], last_write, first_read, turn: NEVER, settled: NEVER }
    }

    pub fn start_block(&mut self) {
        self.last_write.fill(NEVER);
        self.first_read.fill(NEVER);
        (self.turn, self.settled) = (NEVER, NEVER);
    }

    pub fn start_turn(&mut self) {
        self.turn += 1;
    }

    pub fn pass_barrier(&mut self) {
        self.settled = self.turn;
    }

    fn races_with(&self, turns: &[u32]) -> bool {
        turns.iter().any(|&turn| self.settled < turn && turn < self.turn)
    }

    pub fn read(&mut self, range: Range<usize>, into: &mut [u8]) -> Fallible<()> {
        let writes = &self.last_write[range.clone()];
        if writes.contains(&NEVER) {
            return Err("reads shared memory that was never written".into());
        }
        if self.races_with(writes) {
            return Err("a race: reads shared memory that another thread has just written".into());
        }
        for read in &mut self.first_read[range.clone()] {
            *read = if *read <= self.settled { self.turn } else { *read };
        }
        into.copy_from_slice(&self.bytes[range]);
        Ok(())
    }

    pub fn write(&mut self, range: Range<usize>, from: &[u8]) -> Fallible<()> {
        if self.races_with(&self.last_write[range.clone()]) {
            return Err("a race: writes shared memory that another thread has just written".into());
        }
        if self.races_with(&self.first_read[range.clone()]) {
            return Err("a race: writes shared memory that another thread has just read".into());
        }
        self.last_write[range.clone()].fill(self.turn);
        self.bytes[range].copy_from_slice(from);
        Ok(())
    }
}
