//! Temporary memory on a device, which is kept for the next call.
//!
//! Allocating and freeing are slow there, and may wait for all queued work. Memory that comes back here may
//! still be in use by such work, so it is lent again only for the same queue, which runs in order.

use super::program::{Device, Memory};
use crate::{ErrorKind, Result};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What is kept, on all devices together.
const IDLE_BYTES: usize = 1 << 30;
const IDLE_BUFFERS: usize = 256;

/// Buffers with equal kinds can stand in for each other.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    device: usize,
    queue: usize,
    bytes: usize,
}

/// The buffers that nobody has, from the one that came back first.
fn idle() -> MutexGuard<'static, Vec<(Kind, Memory)>> {
    static IDLE: Mutex<Vec<(Kind, Memory)>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Loan(Option<(Kind, Memory)>);

impl Drop for Loan {
    fn drop(&mut self) {
        let mut surplus = Vec::new();
        let mut idle = idle();
        idle.extend(self.0.take_if(|it| it.0.bytes <= IDLE_BYTES));
        while idle.len() > IDLE_BUFFERS
            || idle.iter().map(|it| it.0.bytes).sum::<usize>() > IDLE_BYTES
        {
            surplus.push(idle.remove(0));
        }
        // Freeing may wait, so it happens outside the lock.
        drop(idle);
    }
}

/// Memory that only this thread's queue uses, until it is dropped.
pub(crate) fn borrow(device: &'static dyn Device, bytes: usize) -> Result<Memory> {
    // Coarse sizes let calls of nearly the same length share buffers.
    let bytes = bytes.max(1).next_multiple_of(bytes.next_power_of_two().div_ceil(16).max(256));
    let kind = Kind { device: std::ptr::from_ref(device).addr(), queue: device.queue(), bytes };
    let mut kept = idle();
    let found = kept.iter().rposition(|it| it.0 == kind).map(|at| kept.remove(at).1);
    drop(kept);
    let memory = found.map_or_else(|| making_room(|| device.allocate(bytes)), Ok)?;
    Ok(Memory { first: memory.first, _owner: Box::new(Loan(Some((kind, memory)))) })
}

/// Does some work, and if that finds no memory, frees what is kept and does it again.
pub(crate) fn making_room<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    work().or_else(|error| {
        if error.kind() != ErrorKind::Memory {
            return Err(error);
        }
        release_idle();
        work()
    })
}

/// Frees the temporary memory that is kept on every device.
pub fn release_idle() {
    let kept = std::mem::take(&mut *idle());
    drop(kept);
}
