//! Memory that launches use in turn, for tables of arguments and for local arrays.
//!
//! It is kept between launches, because freeing memory waits for the device.

use crate::event::Event;
use crate::{Buffer, Device, Result, Stream};

#[derive(Default)]
pub(crate) struct Workspace {
    buffer: Option<Buffer>,
    last_use: Option<Event>,
}

impl Workspace {
    /// Makes it at least this large, and gives its address.
    pub(crate) fn reserve(&mut self, device: &'static Device, bytes: usize) -> Result<u64> {
        let large_enough = self.buffer.take().filter(|buffer| buffer.size() >= bytes);
        let buffer = large_enough.map_or_else(|| Buffer::new(device, bytes), Ok)?;
        Ok(self.buffer.insert(buffer).address())
    }

    /// Orders what `work` queues on a stream after the last use, which may have been on another.
    pub(crate) fn lend(
        &mut self,
        stream: &Stream,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.last_use.as_ref().map_or(Ok(()), |event| stream.follow(event))?;
        let outcome = work();
        // Without an event, only freeing the buffer keeps the next launch off it.
        self.last_use = Some(stream.mark().inspect_err(|_| self.buffer = None)?);
        outcome
    }
}
